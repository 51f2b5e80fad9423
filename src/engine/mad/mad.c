// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Opens and closes the link and the userspace CM. */
#include "engine/mad/mad.h"

#include <stdlib.h>

#include "base/memory.h"
#include "cm/timers.h"
#include "engine/mad/parts.h"
#include "os/system.h"

/* The listeners' ports belong to no socket, so any numbers would do. */
#define FIRST_PORT 20000

static int check_link_available(enum engine_kind kind, const union address *address,
				struct device_facts *facts)
{
	facts->engine = kind;
	facts->ack_delay = CM_OWN_ACK_DELAY;
	facts->has_cm_timers = true;
	facts->max_qp = facts->max_cqe = UNSET;
	facts->max_initiator_depth = facts->max_responder_resources = UINT8_MAX;
	return link_for(kind)->probe(address, facts);
}

static int check_udp_available(const union address *address, struct device_facts *facts)
{
	return check_link_available(ENGINE_UDP, address, facts);
}

static int check_umad_available(const union address *address, struct device_facts *facts)
{
	return check_link_available(ENGINE_UMAD, address, facts);
}

static int require_udp(struct error *err)
{
	return udp_link.require_device(err);
}

static int require_umad(struct error *err)
{
	return umad_link.require_device(err);
}

static enum sa_answer ask_sa(const struct plan *plan, const struct device_facts *device)
{
	return umad_link.ask_sa(plan, device);
}

static void check_link_opens(struct check_context *check)
{
	const struct link_setup setup = { .plan = check->plan,
					  .device = check->device,
					  .local = *check->local };
	struct mad_link link;
	struct error err = { .text = "" };
	const bool opened = !link_open(&link, &setup, &err);

	link_close(&link);
	check_fix(check, "%s", err.text);
	check_report(check, opened,
		     opened ? "the userspace CM can use this port" :
			      "the userspace CM cannot use this port");
}

static const struct host_check port_checks[] = {
	{ "CM messages", FINDING_FATAL, check_link_opens, "sole use of the port's CM messages",
	  NULL },
	{ 0 },
};

/* As on a RoCE client of Linux, -a sets the path's lifetime too. */
static void prepare_req(struct mad_engine *engine)
{
	const struct plan *plan = engine->plan;
	struct cm_path path = engine->link.path;
	struct cm_mad *req = &engine->req;

	if (plan->ack_timeout != UNSET)
		path.packet_lifetime = cm_lifetime_of_ack(plan->ack_timeout);
	path.packet_lifetime = (uint8_t)or_default(plan->packet_lifetime, path.packet_lifetime);
	engine->packet_lifetime = path.packet_lifetime;
	engine->setup.facts->packet_lifetime = path.packet_lifetime;
	cm_compose_req(req, &path, 0);
	cm_set(req, CM_TIMEOUT, plan->cm_timeout);
	cm_set(req, CM_REMOTE_TIMEOUT, plan->cm_timeout);
	cm_set(req, CM_RETRIES, plan->cm_retries);
	cm_set(req, CM_ACK_TIMEOUT, or_default(plan->ack_timeout, cm_get(req, CM_ACK_TIMEOUT)));
	cm_set(req, CM_RETRY_COUNT, min_u64(plan->retry_count, cm_get(req, CM_RETRY_COUNT)));
	cm_set(req, CM_RNR_RETRY, plan->rnr_retry);
	cm_set(req, CM_INITIATOR_DEPTH, or_default(plan->initiator_depth, 1));
	cm_set(req, CM_RESPONDER_RESOURCES, or_default(plan->responder_resources, 1));
	engine_note_req(engine, req);
}

static void name_ports(const struct engine_setup *setup)
{
	for (size_t i = 0; i < setup->port_count; i++)
		if (!setup->ports[i])
			setup->ports[i] = (uint16_t)(FIRST_PORT + i);
	setup->facts->listeners = setup->plan->no_listener ? 0 : setup->port_count;
}

/* The delay of a --repeat copy runs from its original, which must therefore leave at once. */
static bool may_batch(const struct engine_setup *setup)
{
	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++)
		if (setup->plan->faults.repeat[message].share)
			return false;
	return setup->clock;
}

static int start(struct mad_engine *engine, struct error *err)
{
	const struct engine_setup *setup = &engine->setup;
	const struct link_setup link = { .plan = setup->plan,
					 .device = setup->device,
					 .local = setup->local,
					 .peer = setup->role == ROLE_CLIENT ? &setup->peer : NULL,
					 .target = setup->target,
					 .port = setup->ports[0],
					 .pcap = setup->pcap,
					 .batches = may_batch(setup) };

	engine->lookup = memory_new(setup->slots, sizeof(*engine->lookup));
	/* A random GUID keeps this run's ids and QP numbers apart from every other connection's. */
	cm_machine_init(&engine->machine, setup->slots, CM_LOCAL_GUID | system_random(),
			traffic_send, engine);
	if (link_open(&engine->link, &link, err))
		return -1;
	traffic_open(engine);
	if (setup->role == ROLE_CLIENT)
		prepare_req(engine);
	else
		name_ports(setup);
	return 0;
}

static void release(struct mad_engine *engine)
{
	traffic_close(engine);
	copies_free(engine);
	cm_machine_free(&engine->machine);
	free(engine->lookups.items);
	free(engine->lookup);
	free(engine);
}

static void *open_engine(const struct engine_setup *setup, struct error *err)
{
	struct mad_engine *engine = memory_new(1, sizeof(*engine));

	engine->setup = *setup;
	engine->plan = setup->plan;
	if (!start(engine, err))
		return engine;
	release(engine);
	return NULL;
}

static void close_engine(void *state)
{
	struct mad_engine *engine = state;

	outbox_flush(engine);
	engine->setup.facts->overruns = engine->link.ops->overruns(&engine->link);
	engine->setup.facts->capture_error = link_close(&engine->link);
	release(engine);
}

static void fds(const void *state, int fds[ENGINE_FDS])
{
	const struct mad_engine *engine = state;

	for (int i = 0; i < ENGINE_FDS; i++)
		fds[i] = i ? -1 : engine->link.fd;
}

static bool wake(void *state, int which)
{
	return true;
}

static uint64_t next_due_ns(const void *state)
{
	const struct mad_engine *engine = state;

	if (engine->lookups.count || link_has_unread(&engine->link))
		return 0;
	return min_u64(cm_next_due_ns(&engine->machine), copies_next_due_ns(engine));
}

#define OVER_ANY_LINK                                                                           \
	.port_checks = port_checks, .open = open_engine, .close = close_engine, .fds = fds,     \
	.wake = wake, .next_due_ns = next_due_ns, .perform = calls_perform, .poll = calls_poll, \
	.flush = calls_flush, .adopt = calls_adopt, .refuse = calls_refuse

const struct engine_ops udp_engine = { .kind = ENGINE_UDP,
				       .require_device = require_udp,
				       .probe = check_udp_available,
				       OVER_ANY_LINK };
const struct engine_ops umad_engine = { .kind = ENGINE_UMAD,
					.require_device = require_umad,
					.probe = check_umad_available,
					.ask_sa = ask_sa,
					OVER_ANY_LINK };
