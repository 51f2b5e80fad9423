// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "server/caller_proxy.h"

#include <string.h>

static void tell_client(const struct caller_proxy *proxy, const struct call_message *message)
{
	control_send(proxy->control, &(struct message){ .type = MESSAGE_CALLS, .calls = message });
}

/*
 * The client has proved only one address, and on InfiniBand its GID. So a default server offers no
 * other kind, since it could not tell where its answers would go.
 */
static void keep_proved_kinds(const struct caller_proxy *proxy, struct call_host *host)
{
	for (enum host_address kind = 0; kind < HOST_ADDRESSES; kind++)
		if (kind != host->usual && !(kind == HOST_GID && proxy->is_on_infiniband))
			host->addresses[kind].text[0] = '\0';
}

static void on_heard(void *owner, const struct call_message *message)
{
	const struct caller_proxy *proxy = owner;
	struct message gone = { .type = MESSAGE_ERROR };
	struct call_message offer;

	if (!message) {
		error_set(&gone.error, STATUS_CANNOT_RUN,
			  "the server's process that makes the scenario's calls has exited");
		control_send(proxy->control, &gone);
	} else if (message->kind == CALLS_HOST && !proxy->settings->allow_explore) {
		memcpy(&offer, message, call_message_size(message));
		keep_proved_kinds(proxy, &offer.host);
		tell_client(proxy, &offer);
	} else {
		tell_client(proxy, message);
	}
}

void caller_proxy_open(struct caller_proxy *proxy, const struct server_settings *settings,
		       const struct local_port *local_port, const struct validation *peer)
{
	struct caller_setup setup = { .ends = 1U << ROLE_SERVER,
				      .device = local_port->device,
				      .address = local_port->address,
				      .guards = peer->knows_client && !settings->allow_explore,
				      .peer_lid = peer->client.lid };

	memcpy(setup.peer_gid, peer->client.gid, sizeof(setup.peer_gid));
	proxy->settings = settings;
	proxy->control = peer->control;
	proxy->is_on_infiniband = local_port->device.transport == TRANSPORT_INFINIBAND;
	caller_open(&proxy->caller, &setup, peer->control->loop, on_heard, proxy);
}

static bool consents(const struct server_settings *settings, const struct call_start *start)
{
	if (settings->allow_explore)
		return start->patience_ms >= SECOND / MS &&
		       start->patience_ms <= CALL_PATIENCE / MS;
	return start->patience_ms == CALL_PATIENCE / MS && settings->is_built_in &&
	       settings->is_built_in(start->text);
}

bool caller_proxy_take(struct caller_proxy *proxy, const struct call_message *message)
{
	struct call_message refusal;

	if (message->kind != CALLS_START || consents(proxy->settings, &message->start))
		return caller_send(&proxy->caller, message);
	refusal.kind = CALLS_RESULT;
	refusal.round = message->round;
	refusal.result = (struct call_result){
		.verdict = CALLS_UNAVAILABLE,
		.text = "calls in any order can crash a faulty kernel, so without --allow-explore "
			"the server runs only its built-in call scenarios"
	};
	tell_client(proxy, &refusal);
	return true;
}
