// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "server/relay.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "host/child.h"

/* Room for a few calls of every talk. The kernel grants no more than net.core.wmem_max. */
#define WANTED_BUFFER (1 << 20)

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

int relay_open(struct relay *relay, struct control *control, const struct plan *plan,
	       const union address *local, const union address *peer, struct error *err)
{
	const int buffer = WANTED_BUFFER;
	int pair[2];

	if (qpn_range_reserve(&relay->qpns, CALL_MOST_TALKS * CALL_MOST_IDS, err))
		return -1;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return error_set(err, STATUS_CANNOT_RUN, "cannot make a socket pair: %s",
				 strerror(errno));
	setsockopt(pair[0], SOL_SOCKET, SO_SNDBUF, &buffer, sizeof(buffer));
	relay->puppet = (struct puppet_setup){ pair[1], *local, *peer, relay->qpns.base,
					       (int)(plan->resolve_timeout_ns / MS) };
	if (address_is_link_local(peer))
		relay->puppet.peer.v6.sin6_scope_id = local->v6.sin6_scope_id;
	if (thread_start(NULL, run_puppet, &relay->puppet, err))
		return -1;
	relay->control = control;
	ev_io_init(&relay->notices, on_notices, pair[0], EV_READ);
	relay->notices.data = relay;
	ev_io_start(control->loop, &relay->notices);
	return 0;
}

bool relay_call(const struct relay *relay, const struct call *call)
{
	return send(relay->notices.fd, call, sizeof(*call), MSG_DONTWAIT | MSG_NOSIGNAL) ==
	       sizeof(*call);
}
