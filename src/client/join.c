// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Joins the client's and the server's record of each attempt into a struct conn_result. */
#include <stdlib.h>

#include "base/memory.h"
#include "client/peer.h"
#include "os/system.h"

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

static void emit(struct peer *peer, uint32_t slot, struct end_record *own)
{
	struct client *client = peer->client;
	const struct run_request *request = client->request;
	struct pending *pending = &peer->pending[slot];
	struct conn_result conn = {
		.client = request->label ? request->label : client->self.host,
		.peer = peer->name.text,
		.over_tcp = client->tally.over_tcp,
		.other_record_lost = !pending->server && peer->lost,
		.zero_unix_us = client->tally.result->began_unix_us,
		.zero_uptime_us[ROLE_CLIENT] = client->tally.began_ns / US,
	};

	if (plan_peer_reports(&peer->plan))
		conn.zero_uptime_us[ROLE_SERVER] =
			peer->server_epoch_us + (client->tally.began_ns - peer->ready_ns) / US;

	conn.ports[ROLE_CLIENT] =
		(struct port_account){ peer->end.resent, &peer->attributed[ROLE_CLIENT] };
	conn.ports[ROLE_SERVER] =
		(struct port_account){ peer->server_resent, &peer->attributed[ROLE_SERVER] };
	end_record_rebase(own, client->tally.began_ns, 0);
	conn.end[ROLE_CLIENT] = *own;
	if (pending->server) {
		end_record_rebase(pending->server, client->tally.began_ns, peer->ready_ns);
		conn_record_learn_timeout(&pending->server->record,
					  process_share_cm_timeout(&client->share));
		conn.end[ROLE_SERVER] = *pending->server;
	}
	free(pending->server);
	*pending = (struct pending){ .joined = own->record.attempt + 1 };
	number(peer, &conn, own->record.attempt);
	conn_result_join(&conn, &peer->plan);
	tally_add(&client->tally, &peer->tally, &conn);
	if (request->sinks.conn)
		request->sinks.conn(request->sinks.context, &conn);
}

static void join(struct peer *peer, uint32_t slot)
{
	struct end_record own;

	peer->unjoined--;
	end_take(&peer->end, slot, &own);
	emit(peer, slot, &own);
}

void join_local(struct end *end, uint32_t slot)
{
	struct peer *peer = end->setup.owner;

	peer->unjoined++;
	peer->progress_ns = system_now_ns();
	peer->pending[slot].ended_here = true;
	if (peer->pending[slot].server || !peer_has_control(peer))
		join(peer, slot);
	else
		control_add_done(&peer->control, slot, end_attempt_in(end, slot));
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
	peer->progress_ns = system_now_ns();
	return pending->ended_here || end_peer_settled(&peer->end, slot, attempt);
}

bool join_done(struct peer *peer, const done_list *list)
{
	EACH(done, *list)
		if (done->slot > UINT32_MAX ||
		    !server_settled(peer, (uint32_t)done->slot, done->attempt))
			return false;
	end_flush(&peer->end);
	return true;
}

bool join_records(struct peer *peer, const record_list *list)
{
	/* Repeats of the server's DREQ may have been traced since the tracer was last read. */
	if (peer->client->share.tracer)
		tracer_drain(peer->client->share.tracer);
	EACH(end_record, *list) {
		struct pending *pending;

		if (!server_settled(peer, end_record->record.slot, end_record->record.attempt))
			return false;
		peer->progress_ns = system_now_ns();
		pending = &peer->pending[end_record->record.slot];
		pending->server = memory_new(1, sizeof(*end_record));
		*pending->server = *end_record;
		if (pending->ended_here)
			join(peer, end_record->record.slot);
	}
	end_flush(&peer->end);
	return true;
}

void join_rest(struct peer *peer)
{
	for (uint32_t slot = 0; peer->unjoined && slot < plan_slots(&peer->plan); slot++)
		if (peer->pending[slot].ended_here)
			join(peer, slot);
}
