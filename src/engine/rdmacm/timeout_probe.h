/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Measures the kernel's CM response timeout, which rdma_cm shows nowhere.
 *
 * rdma_cm gives a SIDR_REQ the same timeout as a REQ, and the port counts the two apart. So the
 * probe sends a few to a listener of its own that never answers, and times their first resend.
 * A kernel that queues can hold that resend back, so a longer timeout counts only once the
 * port's count of timeouts has ruled the shorter ones out.
 * The requests leave before a run's first REQ, and so are resent before any of them.
 */
#ifndef CMSTRESS_ENGINE_RDMACM_TIMEOUT_PROBE_H
#define CMSTRESS_ENGINE_RDMACM_TIMEOUT_PROBE_H

#include <rdma/rdma_cma.h>

#include "engine/engine.h"

/* Reading a request's count of resends ends it. Each exponent from 20 to 24 may take a reading. */
#define TIMEOUT_PROBE_REQUESTS 5

/* All zeros is one that has stopped. */
struct timeout_probe {
	const struct engine_setup *setup;
	struct rdma_event_channel *channel;
	struct rdma_cm_id *listener, *requests[TIMEOUT_PROBE_REQUESTS];
	size_t request_count;
	union address local;
	uint64_t sent_ns, polled_ns, ended_ns;
	/* The age at which they were last known not to have been resent, or NEVER once one was. */
	uint64_t not_resent_ns;
	uint64_t candidate; /* the lowest exponent from 20 up that no reading has ruled out */
	uint64_t arrived_ns; /* the age by which they had arrived, or 0 */
	uint64_t received,
		duplicates; /* the port's counts; the second when a request was last ended */
	int lock_fd;
};

/* A probe that cannot start has stopped, and leaves the timeout unknown. */
void timeout_probe_start(struct timeout_probe *probe, const struct engine_setup *setup);
/* Call it before reading events. Once it has noted the timeout in the setup's facts, it stops. */
void timeout_probe_poll(struct timeout_probe *probe);
uint64_t timeout_probe_due_ns(const struct timeout_probe *probe);
void timeout_probe_stop(struct timeout_probe *probe);

#endif
