// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Opens and closes what a lane's connections share. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "engine/rdmacm/parts.h"

static int refuse(struct error *err, const char *what)
{
	return error_set(err, STATUS_CANNOT_RUN, "cannot %s: %s", what, strerror(errno));
}

static int bind_one(struct fabric *fabric, uint16_t *port, struct error *err)
{
	struct sockaddr_in6 address = fabric->setup.local;
	struct rdma_cm_id **id = &fabric->bound[fabric->bound_count];

	if (rdma_create_id(fabric->channel, id, NULL, RDMA_PS_TCP))
		return refuse(err, "create an rdma_cm id");
	fabric->bound_count++;
	address.sin6_port = htons(*port);
	if (rdma_bind_addr(*id, (struct sockaddr *)&address))
		return refuse(err, *port ? words_format("bind RDMA port %u", *port).text :
					   "bind a free RDMA port (net.ipv4.ip_local_port_range)");
	if (!(*id)->verbs)
		return error_set(err, STATUS_CANNOT_RUN, "the address has no RDMA device");
	fabric->verbs = (*id)->verbs;
	*port = ntohs(rdma_get_src_port(*id));
	return 0;
}

static int bind_all(struct fabric *fabric, struct error *err)
{
	const struct plan *plan = fabric->plan;
	uint16_t any_port = 0;

	if (fabric->lane->role == ROLE_CLIENT)
		return bind_one(fabric, &any_port, err);
	for (size_t i = 0; i < fabric->setup.port_count; i++) {
		if (bind_one(fabric, &fabric->setup.ports[i], err))
			return -1;
		/* 0 asks for the kernel's cap. */
		if (!plan->no_listener &&
		    rdma_listen(fabric->bound[i], (int)or_default(plan->backlog, 0)))
			return refuse(err, "listen for RDMA connections");
		fabric->setup.facts->listeners += !plan->no_listener;
	}
	return 0;
}

static int open_verbs(struct fabric *fabric, struct error *err)
{
	fabric->pd = ibv_alloc_pd(fabric->verbs);
	if (!fabric->pd)
		return refuse(err, "allocate a protection domain");
	if (cq_pool_open(&fabric->cqs, fabric->verbs, (uint32_t)fabric->plan->cq_size,
			 (uint32_t)fabric->setup.device->max_cqe))
		return refuse(err, "create a completion channel");
	return messages_open(fabric, err);
}

static int start(struct fabric *fabric, struct error *err)
{
	fabric->links = calloc(fabric->lane->slots, sizeof(*fabric->links));
	fabric->bound = calloc(fabric->setup.port_count, sizeof(struct rdma_cm_id *));
	if (!fabric->links || !fabric->bound)
		return refuse(err, "allocate memory for the connections");
	fabric->channel = rdma_create_event_channel();
	if (!fabric->channel || fcntl(fabric->channel->fd, F_SETFL, O_NONBLOCK))
		return refuse(err, "open an rdma_cm event channel");
	if (bind_all(fabric, err))
		return -1;
	if (fcntl(fabric->verbs->async_fd, F_SETFL, O_NONBLOCK))
		return refuse(err, "read the device's events");
	if (fabric->lane->role == ROLE_CLIENT && fabric->plan->packet_lifetime != UNSET &&
	    path_prepare(fabric, err))
		return -1;
	return fabric->plan->no_qp ? 0 : open_verbs(fabric, err);
}

struct fabric *fabric_open(const struct fabric_setup *setup, struct error *err)
{
	struct fabric *fabric = calloc(1, sizeof(*fabric));

	if (!fabric) {
		refuse(err, "allocate memory");
		return NULL;
	}
	fabric->setup = *setup;
	fabric->lane = setup->lane;
	fabric->plan = setup->lane->plan;
	/* An iWARP driver moves the QP itself, in step with its TCP connection. */
	fabric->managed_qp =
		fabric->plan->managed_qp || setup->device->transport == TRANSPORT_IWARP;
	if (!start(fabric, err))
		return fabric;
	fabric_close(fabric);
	return NULL;
}

void fabric_close(struct fabric *fabric)
{
	struct end_facts *facts = fabric->setup.facts;

	facts->cqs = fabric->cqs.count;
	facts->cq_resizes = fabric->cqs.resizes;
	facts->cq_resizes_refused = fabric->cqs.cannot_resize;
	for (uint32_t i = 0; i < fabric->cqs.count; i++)
		facts->cq_entries += (uint64_t)fabric->cqs.cqs[i].cq->cqe;
	messages_close(fabric);
	cq_pool_close(&fabric->cqs);
	if (fabric->pd)
		ibv_dealloc_pd(fabric->pd);
	while (fabric->bound_count)
		rdma_destroy_id(fabric->bound[--fabric->bound_count]);
	if (fabric->channel)
		rdma_destroy_event_channel(fabric->channel);
	free(fabric->bound);
	free(fabric->links);
	free(fabric);
}

int fabric_fd(const struct fabric *fabric, enum fabric_source source)
{
	if (source == FABRIC_CQ)
		return fabric->cqs.channel ? fabric->cqs.channel->fd : -1;
	return source == FABRIC_CM ? fabric->channel->fd : fabric->verbs->async_fd;
}

bool fabric_device_removed(const struct fabric *fabric)
{
	return fabric->removed;
}

uint64_t fabric_qps(const struct fabric *fabric)
{
	return fabric->qps;
}
