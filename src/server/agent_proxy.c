// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "server/agent_proxy.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "os/child.h"
#include "os/ib_ports.h"

/* Room for a few requests of every scenario. The kernel grants no more than net.core.wmem_max. */
#define WANTED_BUFFER (1 << 20)
#define MOST_REFUSALS_LOGGED 64

static void *run_agent(void *setup)
{
	agent_serve(setup);
	return NULL;
}

static void on_replies(struct ev_loop *loop, ev_io *watcher, int events)
{
	const struct agent_proxy *proxy = watcher->data;
	struct message message = { .type = MESSAGE_AGENT_REPLY };

	while (recv(watcher->fd, &message.reply, sizeof(message.reply), MSG_DONTWAIT) ==
	       sizeof(message.reply))
		control_send(proxy->control, &message);
}

/* Runs on the agent's thread. The limit keeps a client from filling the log. */
static void log_refusal(void *context, const char *text)
{
	struct agent_proxy *proxy = context;

	if (proxy->refusals_logged == MOST_REFUSALS_LOGGED)
		return;
	proxy->refusals_logged++;
	server_log(proxy->settings, "%s: refused: %s", proxy->client, text);
}

int agent_proxy_open(struct agent_proxy *proxy, const struct plan *plan,
		     const struct local_port *local_port, const struct validation *peer,
		     struct error *err)
{
	const union address *local = &local_port->address;
	struct device_facts device = local_port->device;
	const int buffer = WANTED_BUFFER;
	int pair[2];

	if (qpn_range_reserve(&proxy->qpns, AGENT_MAX_RUNS * AGENT_MAX_IDS, err))
		return -1;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return error_set(err, STATUS_CANNOT_RUN, "cannot make a socket pair: %s",
				 strerror(errno));
	setsockopt(pair[0], SOL_SOCKET, SO_SNDBUF, &buffer, sizeof(buffer));
	proxy->agent = (struct agent_setup){ .fd = pair[1],
					     .local = *local,
					     .peer = peer->address,
					     .peer_port = peer->client,
					     .qpn_base = proxy->qpns.base,
					     .resolve_ms = (int)(plan->resolve_timeout_ns / MS),
					     .allow_hang = proxy->settings->allow_hang,
					     .refused = log_refusal,
					     .context = proxy };
	if (address_is_link_local(&peer->address))
		proxy->agent.peer.v6.sin6_scope_id = local->v6.sin6_scope_id;
	if (device.transport == TRANSPORT_INFINIBAND)
		proxy->agent.local_gid = ib_port_use_gid(&device);
	if (peer->knows_client && (address_is_gid(local) || address_is_gid(&peer->address)))
		proxy->agent.peer =
			address_of_ib_port(peer->client.gid, device.pkey | CM_FULL_MEMBER);
	if (thread_start(NULL, run_agent, &proxy->agent, err))
		return -1;
	proxy->control = peer->control;
	ev_io_init(&proxy->replies, on_replies, pair[0], EV_READ);
	proxy->replies.data = proxy;
	ev_io_start(proxy->control->loop, &proxy->replies);
	return 0;
}

bool agent_proxy_take(struct agent_proxy *proxy, const struct agent_request *request)
{
	return send(proxy->replies.fd, request, sizeof(*request), MSG_DONTWAIT | MSG_NOSIGNAL) ==
	       sizeof(*request);
}
