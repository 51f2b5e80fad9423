/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Measures the kernel's CM response timeout, which rdma_cm shows nowhere.
 *
 * rdma_cm gives a SIDR_REQ the same timeout as a REQ, and the port counts the two separately. So
 * the probe sends a few SIDR_REQs to a listener of its own that never answers, and times their
 * first resend. They leave before a run's first REQ, and so are resent before any REQ is.
 *
 * A kernel that queues requests can delay that resend. So a timeout is accepted only after the
 * port's count of retries has ruled out the shorter ones.
 */
#ifndef CMSTRESS_ENGINE_RDMACM_TIMEOUT_PROBE_H
#define CMSTRESS_ENGINE_RDMACM_TIMEOUT_PROBE_H

#include <rdma/rdma_cma.h>

#include "engine/engine.h"

/* Reading a request's resends destroys it, and each exponent from 20 to 24 may need a reading. */
#define TIMEOUT_PROBE_REQUESTS 5

/* A probe that is all zeros has stopped. */
struct timeout_probe {
	const struct engine_setup *setup;
	struct rdma_event_channel *channel;
	struct rdma_cm_id *listener, *requests[TIMEOUT_PROBE_REQUESTS];
	size_t request_count;
	union address local;
	uint64_t sent_ns, polled_ns, ended_ns;
	/*
	 * The requests' greatest age with no resend seen, or NEVER once one was. It settles a
	 * reading that would fit two exponents. Unlike @candidate, it also advances between
	 * readings.
	 */
	uint64_t not_resent_ns;
	uint64_t candidate; /* the lowest exponent from 20 up that no reading has ruled out */
	uint64_t arrived_ns; /* the requests' age when the port had received them all, or 0 */
	/* The port's counts: @received at the start, and @duplicates at the last reading. */
	uint64_t received, duplicates;
	int lock_fd;
};

/* A probe that cannot start has stopped, and leaves the timeout unknown. */
void timeout_probe_start(struct timeout_probe *probe, const struct engine_setup *setup);
/* Call it before reading events. Once it has noted the timeout in the setup's facts, it stops. */
void timeout_probe_poll(struct timeout_probe *probe);
uint64_t timeout_probe_due_ns(const struct timeout_probe *probe);
void timeout_probe_stop(struct timeout_probe *probe);

#endif
