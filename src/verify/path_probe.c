// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/path_probe.h"

#include "judge/blockage.h"
#include "os/interfaces.h"
#include "os/system.h"

#define REQUESTS_IN_STEP 8
#define REQUEST_GAP (300 * MS)
#define CALL_PATIENCE (15 * SECOND)

static void call(struct path_probe *probe, enum agent_op op, uint64_t id, uint64_t now_ns)
{
	struct agent_request call = { .op = op, .id = id };

	parameters_init(&call.parameters);
	probe->open_calls++;
	probe->called_ns = now_ns;
	probe->call(probe->context, &call);
}

static bool is_our_id(const struct path_probe *probe, uint64_t id)
{
	return (uint32_t)id - probe->first_id < probe->ids;
}

/*
 * Only an answer to one of our REQs counts, since a resend for an earlier run proves only one
 * direction. Either the TID or the id will do, since a faulty kernel may get one of them wrong.
 */
void path_probe_receive(struct path_probe *probe, const struct cm_mad *mad)
{
	probe->answered |= is_our_id(probe, cm_get(mad, CM_TID)) ||
			   (mad->message != CM_REQ && is_our_id(probe, cm_get(mad, CM_REMOTE_ID)));
}

void path_probe_take_reply(struct path_probe *probe, const struct agent_reply *reply,
			   uint64_t now_ns)
{
	if (reply->event == EVENT_COUNT && probe->open_calls) {
		probe->open_calls--;
		probe->listener = probe->listener ? probe->listener : (uint16_t)reply->port;
	}
	if (reply->event != EVENT_CONNECT_REQUEST || probe->step != PROBING_LISTENER)
		return;
	probe->arrived = true;
	call(probe, AGENT_ACCEPT, reply->id, now_ns);
}

static void send_request(struct path_probe *probe, uint64_t now_ns)
{
	struct cm_mad req;

	/* Until there is a listener the port is 0, on which rdma_cm lets nobody listen. */
	cm_compose_req(&req, &probe->link->path, probe->listener);
	if (!probe->ids)
		probe->first_id = (uint32_t)system_random();
	cm_set(&req, CM_LOCAL_ID, probe->first_id + probe->ids);
	cm_set(&req, CM_TID, probe->first_id + probe->ids++);
	cm_set(&req, CM_GUID, CM_LOCAL_GUID | system_random());
	/* A REQ that cannot be sent goes unanswered, and is reported as that. */
	link_send(probe->link, &probe->link->peer, &req);
	probe->sent++;
	probe->due_ns = now_ns + REQUEST_GAP;
}

static void next_step(struct path_probe *probe, uint64_t now_ns)
{
	probe->sent = 0;
	if (probe->step == PROBING_NO_PORT && !probe->answered) {
		probe->step = PROBING_LISTENER;
		call(probe, AGENT_BIND, 0, now_ns);
		call(probe, AGENT_LISTEN, 0, now_ns);
	} else if (probe->step == PROBING_LISTENER) {
		probe->step = PROBE_FORGETTING;
		call(probe, AGENT_FORGET, 0, now_ns);
	} else {
		probe->step = PROBE_OVER;
	}
}

uint64_t path_probe_advance(struct path_probe *probe, uint64_t now_ns)
{
	/* The server's answer shows that its side of the scenarios has started. */
	if (!probe->called_ns)
		call(probe, AGENT_PING, 0, now_ns);
	while (probe->step != PROBE_OVER) {
		const bool awaits_answer = !probe->answered && probe->step != PROBE_FORGETTING;

		if (probe->open_calls && now_ns < probe->called_ns + CALL_PATIENCE)
			return probe->called_ns + CALL_PATIENCE;
		if (probe->open_calls) {
			probe->server_is_stuck = true;
			probe->step = PROBE_OVER;
		} else if (awaits_answer && now_ns < probe->due_ns) {
			return probe->due_ns;
		} else if (awaits_answer && probe->sent < REQUESTS_IN_STEP) {
			send_request(probe, now_ns);
		} else {
			next_step(probe, now_ns);
		}
	}
	return NEVER;
}

struct line path_probe_remedy(const struct plan *plan, const struct device_facts *client,
			      const union address *local, enum role sender)
{
	const struct words adapter = interface_rdma_adapter(address_interface(local).text);
	struct line remedy = { "" };

	if (plan->engine == ENGINE_UDP && adapter.text[0])
		text_append(remedy.text, sizeof(remedy.text),
			    "This host's RDMA adapter at %s may keep UDP port 4791 for itself: use "
			    "--engine umad, or a plain Ethernet port with -b. ",
			    adapter.text);
	text_append(remedy.text, sizeof(remedy.text), "%s",
		    blockage_cm_remedy(client->transport, plan->tos, role_names[sender]).text);
	return remedy;
}
