// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Joins the client's and the server's record of each attempt into a struct conn_result. */
#include "client/peer.h"

static void number(const struct peer *peer, struct conn_result *conn, uint64_t attempt)
{
	const struct client *client = peer->client;
	const bool in_rounds = !plan_churns(&peer->plan);
	const uint64_t round = in_rounds ? attempt / peer->plan.connections : 0;
	const uint64_t in_round = attempt - round * peer->plan.connections;

	/* Attempts are dealt to the servers in turn. */
	conn->number = round * client->request->plan.connections + in_round * client->peer_count +
		       peer->index + 1;
	conn->round = round + 1;
}

/* @server is NULL if the server's record has not come, and never will. */
static void join(struct peer *peer, uint32_t slot, const struct end_record *server)
{
	struct client *client = peer->client;
	const struct run_request *request = client->request;
	struct pending *pending = &peer->pending[slot];
	struct conn_result conn = {
		.client = request->label ? request->label : client->self.host,
		.peer = peer->name.text,
		.over_tcp = client->tally.over_tcp,
		.other_record_lost = !server && peer->lost,
		.zero_unix_us = client->tally.result->began_unix_us,
		.zero_uptime_us[ROLE_CLIENT] = client->tally.began_ns / US,
	};
	struct end_record *own = &conn.end[ROLE_CLIENT], *other = &conn.end[ROLE_SERVER];

	if (plan_peer_reports(&peer->plan))
		conn.zero_uptime_us[ROLE_SERVER] =
			peer->server_epoch_us + (client->tally.began_ns - peer->ready_ns) / US;

	conn.ports[ROLE_CLIENT] =
		(struct port_account){ peer->end.resent, &peer->attributed[ROLE_CLIENT] };
	conn.ports[ROLE_SERVER] =
		(struct port_account){ peer->server_resent, &peer->attributed[ROLE_SERVER] };
	peer->unjoined--;
	end_take(&peer->end, slot, own);
	end_record_rebase(own, client->tally.began_ns, 0);
	if (server) {
		*other = *server;
		end_record_rebase(other, client->tally.began_ns, peer->ready_ns);
		conn_record_learn_timeout(&other->record, process_share_cm_timeout(&client->share));
	}
	spares_put(&peer->spare_records, pending->server);
	*pending = (struct pending){ .joined = own->record.attempt + 1 };
	number(peer, &conn, own->record.attempt);
	conn_result_join(&conn, &peer->plan);
	tally_add(&client->tally, &peer->tally, &conn);
	if (request->sinks.conn)
		request->sinks.conn(request->sinks.context, &conn);
}

void join_local(struct end *end, uint32_t slot)
{
	struct peer *peer = end->setup.owner;

	peer->unjoined++;
	peer->has_progressed = true;
	peer->pending[slot].ended_here = true;
	if (peer->pending[slot].server || !peer_has_control(peer))
		join(peer, slot, peer->pending[slot].server);
	else if (!control_add_done(&peer->control, slot, end_attempt_in(end, slot)))
		control_flush(&peer->control);
}

static bool server_settled(struct peer *peer, uint32_t slot, uint64_t attempt)
{
	struct pending *pending;

	if (end_attempt_in(&peer->end, slot) != attempt)
		return false;
	pending = &peer->pending[slot];
	if (pending->joined > attempt || pending->server)
		return false;
	if (pending->told_worker)
		return true;
	pending->told_worker = true;
	peer->has_progressed = true;
	return pending->ended_here || end_peer_settled(&peer->end, slot, attempt);
}

bool join_done(struct peer *peer, struct batch_reader batch)
{
	struct done done;

	while (batch_next_done(&batch, &done))
		if (!server_settled(peer, done.slot, done.attempt))
			return false;
	end_flush(&peer->end);
	return !batch.left;
}

bool join_records(struct peer *peer, struct batch_reader batch)
{
	struct end_record server;

	/* Repeats of the server's DREQ may have been traced since the tracer was last read. */
	if (peer->client->share.tracer)
		tracer_drain(peer->client->share.tracer);
	while (batch_next_record(&batch, &server)) {
		const uint32_t slot = server.record.slot;

		if (!server_settled(peer, slot, server.record.attempt))
			return false;
		peer->has_progressed = true;
		if (peer->pending[slot].ended_here) {
			join(peer, slot, &server);
		} else {
			peer->pending[slot].server =
				spares_take(&peer->spare_records, sizeof(server));
			*peer->pending[slot].server = server;
		}
	}
	end_flush(&peer->end);
	return !batch.left;
}

void join_rest(struct peer *peer)
{
	for (uint32_t slot = 0; peer->unjoined && slot < plan_slots(&peer->plan); slot++)
		if (peer->pending[slot].ended_here)
			join(peer, slot, NULL);
}
