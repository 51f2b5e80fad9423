// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Brings a peer to the start of its run: looks up its name, proves the key, sends the hello, takes
 * the server's offer of an address, checks this host, and proves the client's address.
 */
#include <inttypes.h>

#include "check/host_check.h"
#include "client/peer.h"
#include "end/path_challenge.h"
#include "os/ib_ports.h"
#include "os/system.h"

struct lookup {
	struct host host; /* its name is empty for the server on this host */
	const char *rdma_addr, *bind; /* or NULL */
	struct plan plan;
	union address addresses[MOST_ADDRESSES], target;
	struct rails rails;
	int count;
	struct error err;
};

static void show_findings(const struct peer *peer, enum role role,
			  const struct device_facts *device, const struct findings *findings)
{
	const struct run_sinks *sinks = &peer->client->request->sinks;

	if (sinks->findings && findings->count)
		sinks->findings(sinks->context, role, device, findings);
}

static void run_bare(struct peer *peer)
{
	struct ready ready = { .token = system_random(), .port_count = peer->plan.workers };

	for (size_t i = 0; i < ready.port_count; i++)
		ready.ports[i] = address_port(&peer->target);
	peer_run(peer, &ready);
}

static void ask_to_open(struct peer *peer)
{
	/* A link-local address means nothing without one of this host's own interfaces. */
	if (address_is_link_local(&peer->target))
		peer->target.v6.sin6_scope_id = peer->local_port.address.v6.sin6_scope_id;
	peer->state = PEER_AWAIT_READY;
	control_send(
		&peer->control,
		&(struct message){ .type = MESSAGE_OPEN,
				   .open = { words_format("%s", peer->local_port.device.address),
					     address_is_gid(&peer->local_port.address),
					     address_is_gid(&peer->target) } });
}

/* A kernel whose port has no IP address can reach only a GID, in its own partition. */
static void aim_at_gid(struct peer *peer)
{
	if (peer->has_offer && address_is_gid(&peer->local_port.address) &&
	    !plan_has_userspace_cm(&peer->plan))
		peer->target = ib_port_use_gid(&peer->offer.device);
	if (address_is_gid(&peer->target))
		peer->target.ib.sib_pkey = peer->local_port.address.ib.sib_pkey;
}

/*
 * Checks that the two ends fit each other, and adds what is wrong to the server's findings. It
 * fails if the run could not work, unless only the findings are wanted.
 */
static int compare_ends(struct peer *peer, const struct preflight *preflight, struct error *err)
{
	const struct check_context context = { .plan = &peer->plan,
					       .device = &preflight->local_port.device,
					       .server_device = &peer->offer.device };

	if (preflight->located && peer->offer.device.name[0])
		host_checks_run(pair_checks, &context, &peer->offer.findings);
	return preflight->thorough ? 0 : findings_refuse(&peer->offer.findings, err);
}

static void on_preflight_done(void *owner, void *data, const struct error *err)
{
	const struct preflight *preflight = data;
	struct peer *peer = owner;
	struct error unlike;

	if (preflight)
		show_findings(peer, ROLE_CLIENT,
			      preflight->located ? &preflight->local_port.device :
						   &peer->client->self,
			      &preflight->findings);
	if (!preflight || preflight->refused) {
		peer_fail_here(peer, preflight ? &preflight->err : err);
	} else if (compare_ends(peer, preflight, &unlike)) {
		peer_fail(peer, &unlike);
	} else {
		peer->local_port = preflight->local_port;
		aim_at_gid(peer);
		show_findings(peer, ROLE_SERVER, &peer->offer.device, &peer->offer.findings);
		if (preflight->thorough)
			peer_finish(peer);
		else if (peer->plan.bare)
			run_bare(peer);
		else
			ask_to_open(peer);
	}
	peer->client->changed(peer->client);
}

/* Checks this host's limits against the whole plan, not against one server's share of it. */
static void start_preflight(struct peer *peer)
{
	static const struct async_call_kind kind = { PREFLIGHT_NAME, sizeof(struct preflight),
						     preflight_run, on_preflight_done };
	const struct run_request *request = peer->client->request;
	struct preflight preflight = { .plan = request->plan,
				       .role = ROLE_CLIENT,
				       .servers = peer->client->peer_count,
				       .bind = request->bind,
				       .toward = peer->target,
				       .server = peer->offer.device,
				       .thorough = request->dry };

	preflight.plan.other_engine = peer->plan.other_engine;
	peer->state = PEER_CHECKING;
	async_call_start(&peer->async_call, peer->client->loop, &kind, &preflight,
			 peer->plan.peer_timeout_ns, peer);
}

/* A server with the userspace CM has no QPs. It has refused the plan if -C asked for messages. */
static void adapt_to_server(struct peer *peer)
{
	peer->plan.other_engine = peer->offer.device.engine;
	if (!plan_peer_has_userspace_cm(&peer->plan))
		return;
	peer->plan.messages = 0;
	if (peer->client->peer_count == 1 && peer->client->tally.result)
		peer->client->tally.result->plan.messages = 0;
}

static int on_offer(struct peer *peer, const struct message *message, struct error *err)
{
	const union address *dialed =
		&peer->dial.addresses[max_u64((uint64_t)peer->dial.tried, 1) - 1];
	const struct run_request *request = peer->client->request;

	if (wire_expect(message, MESSAGE_OFFER, err))
		return -1;
	peer->offer = message->offer;
	peer->has_offer = peer->control.sends_heartbeats = true;
	adapt_to_server(peer);
	if (peer->offer.device.addressing == ADDRESSING_GID) {
		const union address offered = ib_port_use_gid(&peer->offer.device);

		if (request->rdma_addr && !address_same_host(&offered, &peer->target))
			return error_set(err, STATUS_CANNOT_RUN,
					 "the server has no port with --rdma-addr %s in this "
					 "partition. It offers %s",
					 request->rdma_addr, peer->offer.device.gid);
		peer->target = offered;
	} else if (!request->rdma_addr) {
		if (!address_read(peer->offer.device.address, &peer->target) && !request->dry)
			return error_set(err, STATUS_CANNOT_RUN,
					 "the server offered no valid RDMA address");
		if (address_is_link_local(&peer->target) && address_is_link_local(dialed))
			peer->target.v6.sin6_scope_id = dialed->v6.sin6_scope_id;
	}
	if (request->dry)
		control_close(&peer->control);
	start_preflight(peer);
	return 0;
}

static void on_secret_fetched(void *owner, void *data, const struct error *err)
{
	const struct path_challenge *challenge = data;
	struct peer *peer = owner;

	if (!challenge || challenge->failed) {
		peer_fail_here(peer, challenge ? &challenge->err : err);
	} else {
		peer->state = PEER_AWAIT_READY;
		peer->unproved = !challenge->secret;
		control_send(&peer->control, &(struct message){ .type = MESSAGE_PATH_RESPONSE,
								.secret = challenge->secret });
	}
	peer->client->changed(peer->client);
}

static int on_path_challenge(struct peer *peer, const struct message *message, struct error *err)
{
	static const struct async_call_kind kind = { PATH_CHALLENGE_NAME,
						     sizeof(struct path_challenge),
						     path_challenge_fetch, on_secret_fetched };
	const struct path_challenge challenge = { .plan = peer->plan,
						  .local_port = peer->local_port,
						  .peer = peer->target,
						  .server_gid = words_format(
							  "%s", peer->offer.device.gid),
						  .port = (uint16_t)message->port };

	if (peer->state != PEER_AWAIT_READY || peer->challenged || message->unusable)
		return error_set(err, STATUS_CANNOT_RUN, "the server broke the control protocol");
	peer->challenged = true;
	peer->state = PEER_CHECKING;
	async_call_start(&peer->async_call, peer->client->loop, &kind, &challenge,
			 path_challenge_patience_ns(&peer->plan) + peer->plan.peer_timeout_ns,
			 peer);
	return 0;
}

static int on_ready(struct peer *peer, const struct message *message, struct error *err)
{
	const struct ready *ready = &message->ready;

	peer->ready_ns = system_now_ns();
	if (peer->state != PEER_AWAIT_READY)
		return error_set(err, STATUS_CANNOT_RUN, "the server broke the control protocol");
	if (wire_expect(message, MESSAGE_READY, err))
		return -1;
	peer->server_epoch_us = ready->epoch_us;
	peer->unproved = ready->unproved;
	peer->answers_lost = ready->answers_lost;
	if (peer->client->ready_for_calls) {
		peer->client->ready_for_calls(peer);
		return 0;
	}
	if (!ready->port_count || ready->port_count % peer->plan.workers)
		return error_set(err, STATUS_CANNOT_RUN,
				 "the server named %zu RDMA ports for %" PRIu64 " workers",
				 ready->port_count, peer->plan.workers);
	peer_run(peer, ready);
	return 0;
}

static void say_hello(struct peer *peer)
{
	const struct run_request *request = peer->client->request;
	struct message message = { .type = MESSAGE_HELLO,
				   .hello = { .plan = plan_for_server(&peer->plan),
					      .listeners = host_check_listeners(&peer->plan),
					      .job = request->job,
					      .dry = request->dry,
					      .probe = request->probe,
					      .taps = request->taps,
					      .explores = request->explores,
					      .wants_caller = request->wants_caller,
					      .rails = peer->rails,
					      .wants_agent = peer->client->ready_for_calls != NULL,
					      .messages_optional =
						      request->raw_plan.messages == UNSET } };

	if (request->rdma_addr)
		message.hello.rdma_addr = address_text(&peer->target, false);
	control_send(&peer->control, &message);
}

static void on_greeting(struct control *control, const struct message *message)
{
	struct peer *peer = control->owner;
	struct error err = message->error;
	int failed;

	/* A server that refuses the plan lacks a feature or has a limit, which is not a failure. */
	if (peer->state == PEER_AWAIT_OFFER)
		err.unsupported = message->type != MESSAGE_ERROR || !message->denied;
	if (message->other_protocol)
		failed = wire_expect(message, message->type, &err);
	else if (message->type == MESSAGE_ERROR)
		failed = error_prefix(&err, "the server refused");
	else if (peer->state == PEER_AWAIT_OFFER)
		failed = on_offer(peer, message, &err);
	else if (message->type == MESSAGE_PATH_CHALLENGE)
		failed = on_path_challenge(peer, message, &err);
	else
		failed = on_ready(peer, message, &err);
	if (failed)
		peer_fail(peer, &err);
	peer->client->changed(peer->client);
}

static void on_challenge(struct control *control, const struct message *message)
{
	struct peer *peer = control->owner;
	struct error err = message->error;

	if (message->type == MESSAGE_CHALLENGE && !message->unusable) {
		control->message = on_greeting;
		control_send(control,
			     &(struct message){ .type = MESSAGE_PROOF,
						.proof = key_proof(&peer->client->request->key,
								   &message->challenge) });
		say_hello(peer);
		return;
	}
	if (message->type == MESSAGE_ERROR && !message->other_protocol)
		error_prefix(&err, "the server refused");
	else
		wire_expect(message, MESSAGE_CHALLENGE, &err);
	peer_fail(peer, &err);
	peer->client->changed(peer->client);
}

static void on_dialed(void *owner, int fd, const struct error *err)
{
	struct peer *peer = owner;
	/* The server on this host is our own child, and asks for no key. */
	const bool knocks = peer->client->request->key.is_set && peer->dial.count;

	if (err) {
		peer_fail(peer, err);
	} else if (knocks) {
		peer_attach(peer, fd, on_challenge);
		control_send(&peer->control, &(struct message){ .type = MESSAGE_KNOCK });
	} else {
		peer_attach(peer, fd, on_greeting);
		say_hello(peer);
	}
	peer->client->changed(peer->client);
}

/* Returns how many addresses the name has, or -1. */
static int resolve_rdma_address(struct lookup *lookup, const char *name, union address *addresses,
				int most)
{
	if (lookup->plan.addressing != ADDRESSING_GID)
		return address_resolve(name, addresses, most, &lookup->err);
	if (address_read_gid(name, 0, addresses))
		return 1;
	return error_set(&lookup->err, STATUS_USAGE,
			 "--addressing gid needs a GID such as fe80::2:c903:0:1491, not '%.60s'. "
			 "'ibv_devinfo -v' shows a port's",
			 name);
}

static void look_up(void *data)
{
	struct lookup *lookup = data;

	if (lookup->host.name[0] && lookup->plan.bare)
		lookup->count = resolve_rdma_address(lookup, lookup->host.name, lookup->addresses,
						     MOST_ADDRESSES);
	else if (lookup->host.name[0])
		lookup->count = address_resolve(lookup->host.name, lookup->addresses,
						MOST_ADDRESSES, &lookup->err);
	if (lookup->count >= 0 && lookup->rdma_addr &&
	    resolve_rdma_address(lookup, lookup->rdma_addr, &lookup->target, 1) < 0)
		lookup->count = -1;
	if (lookup->count > 0 && !lookup->plan.bare)
		lookup->rails = preflight_rails(&lookup->plan, lookup->bind);
}

static void on_looked_up(void *owner, void *data, const struct error *err)
{
	const struct lookup *lookup = data;
	struct peer *peer = owner;
	struct dial *dial = &peer->dial;

	if (!lookup || lookup->count < 0) {
		on_dialed(peer, -1, lookup ? &lookup->err : err);
		return;
	}
	*dial = (struct dial){ .loop = peer->client->loop,
			       .count = lookup->count,
			       .patience_ns = peer->plan.peer_timeout_ns,
			       .done = on_dialed,
			       .owner = peer };
	for (int i = 0; i < dial->count; i++) {
		dial->addresses[i] = lookup->addresses[i];
		address_set_port(&dial->addresses[i], lookup->host.port ?
							      lookup->host.port :
							      peer->client->request->port);
	}
	peer->target = peer->plan.bare ? dial->addresses[0] : lookup->target;
	peer->rails = lookup->rails;
	if (peer->plan.bare)
		start_preflight(peer);
	else if (dial->count)
		dial_start(dial);
	else
		on_dialed(peer, peer->local_fd, NULL);
}

void peer_start(struct peer *peer, const struct host *host)
{
	static const struct async_call_kind kind = {
		"the lookup of the server's name and this host's RDMA device",
		sizeof(struct lookup), look_up, on_looked_up
	};
	struct lookup lookup = { .rdma_addr = peer->client->request->rdma_addr,
				 .bind = peer->client->request->bind,
				 .plan = peer->plan };

	if (host)
		lookup.host = *host;
	if (host && !host->name[0]) {
		error_set(&lookup.err, STATUS_CANNOT_RUN,
			  "the server process of that rank did not start");
		on_dialed(peer, -1, &lookup.err);
	} else if (lookup.rdma_addr || host) {
		async_call_start(&peer->async_call, peer->client->loop, &kind, &lookup,
				 peer->plan.peer_timeout_ns, peer);
	} else {

		on_looked_up(peer, &lookup, NULL);
	}
}
