// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Opens and closes what an engine's connections share. */
#include "engine/rdmacm/rdmacm.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "engine/rdmacm/parts.h"
#include "observe/audit.h"

static int refuse(struct error *err, const char *what)
{
	return error_set(err, STATUS_CANNOT_RUN, "cannot %s: %s", what, strerror(errno));
}

static int bind_one(struct rdmacm_engine *engine, uint16_t *port, struct error *err)
{
	union address address = engine->setup.local;
	struct rdma_cm_id **id = &engine->bound[engine->bound_count];

	if (rdma_create_id(engine->channel, id, NULL, RDMA_PS_TCP))
		return refuse(err, "create an rdma_cm id");
	engine->bound_count++;
	address_set_port(&address, *port);
	if (rdma_bind_addr(*id, &address.any))
		return refuse(err, *port ? words_format("bind RDMA port %u", *port).text :
					   "bind a free RDMA port (net.ipv4.ip_local_port_range)");
	if (!(*id)->verbs)
		return error_set(err, STATUS_CANNOT_RUN, "the local address has no RDMA device");
	engine->verbs = (*id)->verbs;
	engine->lid_mask = path_lid_mask(*id);
	*port = ntohs(rdma_get_src_port(*id));
	return 0;
}

static int listen_on(struct rdmacm_engine *engine, uint16_t *port, struct error *err)
{
	const uint16_t wanted = *port;
	/* 0 asks for the kernel's cap. */
	const int backlog = (int)or_default(engine->plan->backlog, 0);

	for (int tries = 1;; tries++) {
		if (bind_one(engine, port, err))
			return -1;
		if (engine->plan->no_listener)
			return 0;
		if (!rdma_listen(engine->bound[engine->bound_count - 1], backlog))
			break;
		/* On iWARP, TCP may be using the port that rdma_cm chose. */
		if (errno == EADDRINUSE && wanted && engine->iwarp)
			return error_set(err, STATUS_CANNOT_RUN,
					 "cannot listen for RDMA connections: port %u is in use, "
					 "and iWARP shares its ports with TCP. 'ss -tanp sport = "
					 ":%u' shows the program",
					 wanted, wanted);
		if (errno != EADDRINUSE || wanted || tries == PORT_TRIES)
			return refuse(err, "listen for RDMA connections");
		rdma_destroy_id(engine->bound[--engine->bound_count]);
		*port = 0;
	}
	engine->setup.facts->listeners++;
	return 0;
}

static int bind_all(struct rdmacm_engine *engine, struct error *err)
{
	uint16_t any_port = 0;

	if (engine->setup.role == ROLE_CLIENT)
		return bind_one(engine, &any_port, err);
	for (size_t i = 0; i < engine->setup.port_count; i++)
		if (listen_on(engine, &engine->setup.ports[i], err))
			return -1;
	return 0;
}

static int open_verbs(struct rdmacm_engine *engine, struct error *err)
{
	engine->pd = ibv_alloc_pd(engine->verbs);
	if (!engine->pd)
		return refuse(err, "allocate a protection domain");
	if (cq_pool_open(&engine->cqs, engine->verbs, &engine->setup, qp_cq_entries(engine)))
		return refuse(err, "create a completion channel");
	return messages_open(engine, err);
}

static int start(struct rdmacm_engine *engine, struct error *err)
{
	engine->conns = memory_new(engine->setup.slots, sizeof(*engine->conns));
	engine->bound = memory_new(engine->setup.port_count, sizeof(struct rdma_cm_id *));
	engine->channel = rdma_create_event_channel();
	if (!engine->channel || fcntl(engine->channel->fd, F_SETFL, O_NONBLOCK))
		return refuse(err, "open an rdma_cm event channel");
	if (bind_all(engine, err))
		return -1;
	if (fcntl(engine->verbs->async_fd, F_SETFL, O_NONBLOCK))
		return refuse(err, "read the device's events");
	if (engine->setup.role == ROLE_CLIENT && engine->plan->packet_lifetime != UNSET &&
	    path_prepare(engine, err))
		return -1;
	if (!engine->plan->no_qp && open_verbs(engine, err))
		return -1;
	if (engine->setup.measures_cm_timeout)
		timeout_probe_start(&engine->timeout_probe, &engine->setup);
	return 0;
}

static void release(struct rdmacm_engine *engine)
{
	timeout_probe_stop(&engine->timeout_probe);
	messages_close(engine);
	cq_pool_close(&engine->cqs);
	if (engine->pd)
		ibv_dealloc_pd(engine->pd);
	while (engine->bound_count)
		rdma_destroy_id(engine->bound[--engine->bound_count]);
	if (engine->channel)
		rdma_destroy_event_channel(engine->channel);
	free(engine->bound);
	free(engine->conns);
	free(engine);
}

static void *open_engine(const struct engine_setup *setup, struct error *err)
{
	struct rdmacm_engine *engine = memory_new(1, sizeof(*engine));

	engine->setup = *setup;
	engine->plan = setup->plan;
	engine->pipeline = (uint32_t)plan_pipeline(setup->plan);
	engine->iwarp = setup->device->transport == TRANSPORT_IWARP;
	/* An iWARP driver moves the QP itself, in step with its TCP connection. */
	engine->managed_qp = engine->plan->managed_qp || engine->iwarp;
	if (engine->iwarp && setup->device->software && setup->role == ROLE_CLIENT)
		engine->nudges = MOST_NUDGES;
	engine->nudge_due_ns = NEVER;
	if (setup->device->transport == TRANSPORT_INFINIBAND)
		address_set_traffic_class(&engine->setup.local,
					  (uint8_t)or_default(setup->plan->tos, 0));
	if (!start(engine, err))
		return engine;
	release(engine);
	return NULL;
}

static void close_engine(void *state)
{
	struct rdmacm_engine *engine = state;
	const struct engine_setup setup = engine->setup;

	if (engine->lookup_failed && setup.device->transport == TRANSPORT_INFINIBAND)
		setup.facts->sa_answer = path_ask_sa(setup.plan, setup.device, setup.target.gid);
	release(engine);
	audit_thread(setup.device->name, setup.facts->leaked);
}

static void fds(const void *state, int fds[ENGINE_FDS])
{
	const struct rdmacm_engine *engine = state;

	fds[SOURCE_CM] = engine->channel->fd;
	fds[SOURCE_CQ] = engine->cqs.channel ? engine->cqs.channel->fd : -1;
	fds[SOURCE_ASYNC] = engine->verbs->async_fd;
}

/* The kernel keeps all the other timers. */
static uint64_t next_due_ns(const void *state)
{
	const struct rdmacm_engine *engine = state;

	return min_u64(engine->nudge_due_ns, timeout_probe_due_ns(&engine->timeout_probe));
}

static enum sa_answer ask_sa(const struct plan *plan, const struct device_facts *device)
{
	return path_ask_sa(plan, device, NULL);
}

const struct engine_ops rdmacm_engine = {
	.require_device = device_require_any,
	.host_checks = device_host_checks,
	.probe = device_describe,
	.ask_sa = ask_sa,
	.open = open_engine,
	.close = close_engine,
	.fds = fds,
	.wake = events_wake,
	.next_due_ns = next_due_ns,
	.perform = actions_perform,
	.poll = events_poll,
	.adopt = events_adopt,
	.refuse = events_refuse,
	.request_path = events_request_path,
};
