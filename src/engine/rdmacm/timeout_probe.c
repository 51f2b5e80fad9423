// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/rdmacm/timeout_probe.h"

#include <endian.h>
#include <unistd.h>

#include "cm/timers.h"
#include "engine/rdmacm/parts.h"
#include "observe/counters.h"
#include "os/ib_ports.h"
#include "os/system.h"

#define POLL_GAP (100 * MS)
/* Used while a resend may be due, so that it is seen before any event that follows from it. */
#define SHORT_POLL_GAP MS
/* The probes of processes that started together are resent within this time of each other. */
#define ENDING_GAP (250 * MS)
#define LOOKUP_MS 1000
/*
 * Some kernels let only so many requests await an answer, and would queue REQs behind the probes.
 */
#define MOST_PROBES_ON_HOST 8

static uint64_t count(const struct timeout_probe *probe, enum counter_group group)
{
	return counters_read(probe->setup->device, group, COUNTER_SIDR_REQ);
}

static bool await_event(const struct timeout_probe *probe, enum rdma_cm_event_type wanted)
{
	struct rdma_cm_event *event;
	bool came;

	if (rdma_get_cm_event(probe->channel, &event))
		return false;
	came = event->event == wanted;
	rdma_ack_cm_event(event);
	return came;
}

static union address own_address(const struct timeout_probe *probe, uint16_t port)
{
	union address address = probe->local;

	address_set_port(&address, port);
	if (address_is_gid(&address))
		address.ib.sib_sid = htobe64((uint64_t)RDMA_PS_UDP << 16 | port);
	return address;
}

/* Builds the path to our own port by hand, so that the probe adds no load on the SA. */
static int set_own_path(const struct timeout_probe *probe, struct rdma_cm_id *id)
{
	const struct rdma_ib_addr *own = &id->route.addr.addr.ibaddr;
	const uint16_t lid = htons((uint16_t)probe->setup->device->lid);
	const struct ibv_sa_path_rec path = { .dgid = own->sgid,
					      .sgid = own->sgid,
					      .dlid = lid,
					      .slid = lid,
					      /* A port that requires a GRH gets one only so. */
					      .hop_limit = 1,
					      .reversible = 1,
					      .pkey = own->pkey,
					      .mtu = IBV_MTU_256 };
	struct ibv_path_data data = path_with_lifetime(&path, 0);

	return rdma_set_option(id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, &data, sizeof(data));
}

static bool prepare_request(struct timeout_probe *probe)
{
	union address from = own_address(probe, 0),
		      to = own_address(probe, ntohs(rdma_get_src_port(probe->listener)));
	struct rdma_cm_id **id = &probe->requests[probe->request_count];

	if (rdma_create_id(probe->channel, id, NULL, RDMA_PS_UDP))
		return false;
	probe->request_count++;
	if (rdma_resolve_addr(*id, &from.any, &to.any, LOOKUP_MS) ||
	    !await_event(probe, RDMA_CM_EVENT_ADDR_RESOLVED))
		return false;
	if (probe->setup->device->transport == TRANSPORT_INFINIBAND ?
		    set_own_path(probe, *id) :
		    rdma_resolve_route(*id, LOOKUP_MS))
		return false;
	return await_event(probe, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

static bool send_requests(struct timeout_probe *probe)
{
	union address local = own_address(probe, 0);

	if (rdma_create_id(probe->channel, &probe->listener, NULL, RDMA_PS_UDP) ||
	    rdma_bind_addr(probe->listener, &local.any))
		return false;
	while (probe->request_count < TIMEOUT_PROBE_REQUESTS)
		if (!prepare_request(probe))
			return false;
	if (rdma_listen(probe->listener, TIMEOUT_PROBE_REQUESTS))
		return false;
	probe->received = count(probe, COUNTER_RX_MSGS);
	probe->duplicates = count(probe, COUNTER_RX_DUPLICATES);
	probe->sent_ns = probe->polled_ns = system_now_ns();
	for (size_t i = 0; i < probe->request_count; i++)
		if (rdma_connect(probe->requests[i], &(struct rdma_conn_param){ .qp_num = 0 }))
			return false;
	return probe->duplicates != UNSET;
}

/* A limited member cannot reach itself, so use a partition in which the port is a full member. */
static bool find_own_address(const struct engine_setup *setup, union address *address)
{
	struct device_facts device = *setup->device;

	*address = setup->local;
	if (device.transport != TRANSPORT_INFINIBAND)
		return true;
	ib_port_describe(&device, 0);
	*address = ib_port_use_gid(&device);
	return device.pkey != UNSET && device.pkey & CM_FULL_MEMBER;
}

void timeout_probe_start(struct timeout_probe *probe, const struct engine_setup *setup)
{
	int lock_fd = -EADDRINUSE;
	union address local;

	if (!find_own_address(setup, &local))
		return;
	for (int i = 0; i < MOST_PROBES_ON_HOST && lock_fd == -EADDRINUSE; i++)
		lock_fd = system_lock_name(words_format("cmstress timeout probe %d", i).text);
	if (lock_fd < 0)
		return;
	*probe = (struct timeout_probe){ setup, rdma_create_event_channel(), .local = local,
					 .candidate = CM_UPSTREAM_TIMEOUT, .lock_fd = lock_fd };
	if (!probe->channel || !send_requests(probe))
		timeout_probe_stop(probe);
}

void timeout_probe_stop(struct timeout_probe *probe)
{
	while (probe->request_count)
		rdma_destroy_id(probe->requests[--probe->request_count]);
	if (probe->listener)
		rdma_destroy_id(probe->listener);
	if (probe->channel)
		rdma_destroy_event_channel(probe->channel);
	if (probe->setup)
		close(probe->lock_fd);
	*probe = (struct timeout_probe){ .setup = NULL };
}

/*
 * Destroys one request and returns its number of resends, which the port counts only then. Returns
 * UNSET if some other request ended at the same moment.
 */
static uint64_t end_request(struct timeout_probe *probe)
{
	const uint64_t sent = count(probe, COUNTER_TX_MSGS),
		       resent = count(probe, COUNTER_TX_RETRIES);
	uint64_t resends;

	rdma_destroy_id(probe->requests[--probe->request_count]);
	resends = count(probe, COUNTER_TX_RETRIES) - resent;
	return count(probe, COUNTER_TX_MSGS) - sent == resends + 1 ? resends : UNSET;
}

/* Whether the requests' timers would have run out by @age_ns, if the candidate were the timeout. */
static bool is_past_candidate(const struct timeout_probe *probe, uint64_t age_ns)
{
	const uint64_t longest_ns = cm_rounded_up_ns(cm_kernel_ns(probe->candidate));

	return probe->arrived_ns && age_ns > probe->arrived_ns + longest_ns + POLL_GAP;
}

/* Called when the candidate's time is up, or the port saw a resend, which may be another's. */
static void take_reading(struct timeout_probe *probe, uint64_t age_ns)
{
	const uint64_t resends = end_request(probe);
	const uint64_t exponent =
		cm_timeout_of_resends(resends, system_now_ns() - probe->sent_ns,
				      probe->not_resent_ns == NEVER ? 0 : probe->not_resent_ns);

	probe->not_resent_ns = resends ? NEVER : age_ns;
	while (!resends && is_past_candidate(probe, age_ns))
		probe->candidate++;
	/* A request that waited long in the kernel's queue started its timer late. */
	if (exponent <= probe->candidate && probe->arrived_ns < cm_kernel_ns(exponent) / 3)
		probe->setup->facts->cm_timeout = exponent;
	if (exponent != UNSET || !probe->request_count ||
	    probe->candidate > CM_LONGEST_MEASURED_TIMEOUT)
		timeout_probe_stop(probe);
}

void timeout_probe_poll(struct timeout_probe *probe)
{
	const uint64_t now_ns = probe->setup ? system_now_ns() : 0;
	const uint64_t age_ns = now_ns - probe->sent_ns;
	uint64_t duplicates;

	if (!probe->setup ||
	    now_ns < probe->polled_ns + (cm_timer_may_end(age_ns) ? SHORT_POLL_GAP : POLL_GAP))
		return;
	probe->polled_ns = now_ns;
	if (!probe->arrived_ns &&
	    count(probe, COUNTER_RX_MSGS) - probe->received >= TIMEOUT_PROBE_REQUESTS)
		probe->arrived_ns = age_ns;
	duplicates = count(probe, COUNTER_RX_DUPLICATES);
	if ((duplicates != probe->duplicates || is_past_candidate(probe, age_ns)) &&
	    now_ns >= probe->ended_ns + ENDING_GAP) {
		probe->duplicates = duplicates;
		probe->ended_ns = now_ns;
		take_reading(probe, age_ns);
	} else if (age_ns > cm_late_after_ns(cm_kernel_ns(CM_LONGEST_MEASURED_TIMEOUT))) {
		timeout_probe_stop(probe);
	} else if (duplicates == probe->duplicates && probe->not_resent_ns != NEVER) {
		probe->not_resent_ns = age_ns;
	}
}

uint64_t timeout_probe_due_ns(const struct timeout_probe *probe)
{
	return probe->setup ? probe->polled_ns + POLL_GAP : NEVER;
}
