// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "server/agent_proxy.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "os/child.h"
#include "os/ib_ports.h"

/* Room for a few calls of every talk. The kernel grants no more than net.core.wmem_max. */
#define WANTED_BUFFER (1 << 20)
#define MOST_REFUSALS_LOGGED 64

static void *run_puppet(void *setup)
{
	puppet_serve(setup);
	return NULL;
}

static void on_notices(struct ev_loop *loop, ev_io *watcher, int events)
{
	const struct relay *relay = watcher->data;
	struct message message = { .type = MESSAGE_NOTICE };

	while (recv(watcher->fd, &message.notice, sizeof(message.notice), MSG_DONTWAIT) ==
	       sizeof(message.notice))
		control_send(relay->control, &message);
}

/* On the puppet's thread. The limit keeps a client from filling the log. */
static void log_refusal(void *context, const char *text)
{
	struct relay *relay = context;

	if (relay->refusals_logged == MOST_REFUSALS_LOGGED)
		return;
	relay->refusals_logged++;
	server_log(relay->settings, "%s: refused: %s", relay->client, text);
}

int relay_open(struct relay *relay, const struct plan *plan, const struct place *place,
	       const struct validation *peer, struct error *err)
{
	const union address *local = &place->address;
	struct device_facts device = place->device;
	const int buffer = WANTED_BUFFER;
	int pair[2];

	if (qpn_range_reserve(&relay->qpns, CALL_MOST_TALKS * CALL_MOST_IDS, err))
		return -1;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return error_set(err, STATUS_CANNOT_RUN, "cannot make a socket pair: %s",
				 strerror(errno));
	setsockopt(pair[0], SOL_SOCKET, SO_SNDBUF, &buffer, sizeof(buffer));
	relay->puppet = (struct puppet_setup){ .fd = pair[1],
					       .local = *local,
					       .peer = peer->address,
					       .peer_port = link_peer_of(&(struct ib_target){
						       peer->lid, peer->gid.text }),
					       .qpn_base = relay->qpns.base,
					       .resolve_ms = (int)(plan->resolve_timeout_ns / MS),
					       .allow_hang = relay->settings->allow_hang,
					       .refused = log_refusal,
					       .context = relay };
	if (address_is_link_local(&peer->address))
		relay->puppet.peer.v6.sin6_scope_id = local->v6.sin6_scope_id;
	if (device.transport == TRANSPORT_INFINIBAND)
		relay->puppet.local_gid = ib_port_use_gid(&device);
	if (address_is_gid(local) || address_is_gid(&peer->address))
		address_read_gid(peer->gid.text, device.pkey | CM_FULL_MEMBER, &relay->puppet.peer);
	if (thread_start(NULL, run_puppet, &relay->puppet, err))
		return -1;
	relay->control = peer->control;
	ev_io_init(&relay->notices, on_notices, pair[0], EV_READ);
	relay->notices.data = relay;
	ev_io_start(relay->control->loop, &relay->notices);
	return 0;
}

static void send_kernel_log(struct relay *relay)
{
	struct message message = { .type = MESSAGE_KERNEL_LOG, .kernel_log = { .count = 0 } };

	kernel_reader_take(relay->kernel_reader, &message.kernel_log);
	server_log_kernel(relay->settings, relay->client, &message.kernel_log);
	relay->kernel_failed |= kernel_log_fails(&message.kernel_log);
	if (!relay->shares_traces)
		kernel_log_keep_first_lines(&message.kernel_log);
	control_send(relay->control, &message);
}

bool relay_take(struct relay *relay, const struct message *message)
{
	if (message->type == MESSAGE_CALL)
		return send(relay->notices.fd, &message->call, sizeof(message->call),
			    MSG_DONTWAIT | MSG_NOSIGNAL) == sizeof(message->call);
	/* This thread answers, since the log matters most when a call is stuck. */
	if (message->type == MESSAGE_READ_LOG)
		send_kernel_log(relay);
	return message->type == MESSAGE_READ_LOG;
}
