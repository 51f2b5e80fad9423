// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Takes a run from its hello to the opening of its end, or of its agent proxy. */
#include <arpa/inet.h>

#include "base/memory.h"
#include "end/preflight.h"
#include "os/ib_ports.h"
#include "os/system.h"
#include "server/served.h"

#define UNSENT_PER_SLOT 640

/* Offers an address. The client answers with its own. */
static void on_preflight_done(void *owner, void *data, const struct error *err)
{
	const struct preflight *preflight = data;
	struct message message = { .type = MESSAGE_OFFER };
	struct served *served = owner;

	if (!preflight || preflight->refused) {
		served_refuse(served, preflight ? &preflight->err : err);
		return;
	}
	served->local_port = preflight->local_port;
	served->sent_offer = true;
	served->control.heard_ns = system_now_ns();
	served->control.silence_ns = preflight->plan.peer_timeout_ns;
	message.offer.findings = preflight->findings;
	if (preflight->located)
		message.offer.device = preflight->local_port.device;
	else
		system_describe(&message.offer.device);
	if (served->hello.dry)
		served_send_last(served, &message);
	else
		control_send(&served->control, &message);
}

void opening_take_hello(struct served *served, const struct hello *hello)
{
	static const struct async_call_kind kind = { PREFLIGHT_NAME, sizeof(struct preflight),
						     preflight_run, on_preflight_done };
	struct preflight preflight = { .plan = hello->plan,
				       .role = ROLE_SERVER,
				       .servers = 1,
				       .bind = served->settings->bind,
				       .client_rails = hello->rails,
				       .bind_is_clients = served->is_local,
				       .thorough = hello->dry };

	if (hello->wants_agent && hello->wants_caller &&
	    caller_fork(&served->calls.caller, &preflight.err)) {
		served_refuse(served, &preflight.err);
		return;
	}
	/*
	 * Start reading the kernel's log now. The proof of address brings the run's first REQ, and
	 * the kernel prints some warnings only once.
	 */
	served->share.kernel_reader = kernel_reader_open();
	served->hello = *hello;
	served->has_hello = served->control.sends_heartbeats = true;
	served->control.most_unsent += UNSENT_PER_SLOT * plan_slots(&hello->plan);
	if (hello->plan.addressing == ADDRESSING_GID)
		address_read_gid(hello->rdma_addr.text, 0, &preflight.asked);
	else
		address_read(hello->rdma_addr.text, &preflight.asked);
	preflight.dialed = served_address(served->control.fd, ROLE_SERVER);
	async_call_start(&served->async_call, served->loop, &kind, &preflight,
			 hello->plan.peer_timeout_ns, served);
}

static void open_agent_proxy(struct served *served)
{
	struct agent_proxy *proxy = &served->proxy;
	struct error err;

	proxy->settings = served->settings;
	proxy->client = served->client.text;
	if (agent_proxy_open(proxy, &served->hello.plan, &served->local_port, &served->validation,
			     &err)) {
		served_refuse(served, &err);
		return;
	}
	control_send(&served->control, &(struct message){ .type = MESSAGE_READY });
	server_log(served->settings, "%s: packet scenarios on %s", served->client.text,
		   served->local_port.device.address);
}

static void open_caller_proxy(struct served *served)
{
	control_send(&served->control, &(struct message){ .type = MESSAGE_READY });
	caller_proxy_open(&served->calls, served->settings, &served->local_port,
			  &served->validation);
	server_log(served->settings, "%s: call scenarios on %s", served->client.text,
		   served->local_port.device.address);
}

static void open_run(struct served *served)
{
	const struct plan *plan = &served->hello.plan;
	struct error err;

	served->client_done = memory_new(plan_slots(plan), sizeof(*served->client_done));
	served->held = memory_new(plan_slots(plan), sizeof(*served->held));
	served->ready.token = system_random();
	if (fault_drops_any(&plan->faults) && !plan_has_userspace_cm(plan) &&
	    address_same_host(&served->validation.address, &served->local_port.address)) {
		error_unsupported(
			&err, "--drop: both ends are on one port, where packets bypass netfilter");
		served_refuse(served, &err);
	} else {
		served_open_end(served);
	}
}

/*
 * The client has failed to prove its address, most likely because the path is broken. The run goes
 * ahead with no request accepted, since a record of the requests that arrive shows which direction
 * is broken.
 */
static void open_unproved_run(struct served *served)
{
	struct plan *plan = &served->hello.plan;
	struct error err;

	validation_explain(&served->validation, &err);
	if (served->hello.wants_agent || fault_drops_any(&plan->faults)) {
		served_refuse(served, &err);
		return;
	}
	server_log(served->settings, "%s: no request will be accepted: %s", served->client.text,
		   err.text);
	plan->accepts_none = true;
	served->ready.unproved = true;
	served->ready.answers_lost = served->validation.answers;
	open_run(served);
}

static void on_validated(void *owner, const struct error *err)
{
	struct served *served = owner;
	const struct link_peer *client = &served->validation.client;
	char gid[INET6_ADDRSTRLEN];

	if (!err && served->validation.proved && client->lid)
		server_log(served->settings, "%s: proved that it owns %s at LID %u",
			   served->client.text, inet_ntop(AF_INET6, client->gid, gid, sizeof(gid)),
			   (unsigned int)client->lid);
	if (err)
		served_refuse(served, err);
	else if (!served->validation.proved)
		open_unproved_run(served);
	else if (served->calls.caller.pid)
		open_caller_proxy(served);
	else if (served->hello.wants_agent)
		open_agent_proxy(served);
	else
		open_run(served);
}

/*
 * A client with no IPoIB address names its GID. If it uses the kernel's CM, it also asks for the
 * server to listen on a GID.
 */
static bool read_address(struct served *served, const struct open *open, union address *address)
{
	struct local_port *local_port = &served->local_port;

	if (!open->is_gid && !open->by_gid)
		return address_read(open->address.text, address);
	if (local_port->device.transport != TRANSPORT_INFINIBAND)
		return false;
	if (open->by_gid)
		local_port->address = ib_port_use_gid(&local_port->device);
	return address_read_gid(open->address.text, local_port->device.pkey | CM_FULL_MEMBER,
				address);
}

bool opening_take_address(struct served *served, const struct message *message)
{
	const union address source = served_address(served->control.fd, ROLE_CLIENT);
	struct validation *validation = &served->validation;

	if (!served->sent_offer || served->has_address)
		return false;
	served->has_address = true;
	*validation =
		(struct validation){ &served->control, .done = on_validated, .owner = served };
	if (!read_address(served, &message->open, &validation->address))
		return false;
	server_log(served->settings, "%s: asks to be reached at %s", served->client.text,
		   address_text(&validation->address, false).text);
	if (!address_is_gid(&validation->address) && !address_is_gid(&served->local_port.address) &&
	    validation->address.any.sa_family != served->local_port.address.any.sa_family)
		return false;
	/*
	 * The client of a local run or a mesh is our own process, and needs no proof. The proof's
	 * requests would also disturb a mesh's counters.
	 */
	if (served->is_local || served->settings->serves_own_job)
		open_run(served);
	else
		validation_start(validation, &served->hello.plan, &served->local_port, &source);
	return true;
}
