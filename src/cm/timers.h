/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The CM's timer arithmetic, as drivers/infiniband/core/cm.c does it. */
#ifndef CMSTRESS_CM_TIMERS_H
#define CMSTRESS_CM_TIMERS_H

#include "base/base.h"

#define CM_MAX_EXPONENT 31
/* The largest default of any kernel known, for bounds made before a path exists. */
#define CM_ASSUMED_LIFETIME 18
/* rdma_cm's response timeout in upstream Linux, and so in the REQs of the userspace CM. */
#define CM_UPSTREAM_TIMEOUT 20
/* The largest of any rdma_cm known, which is NVIDIA's, for bounds made before it is measured. */
#define CM_LONGEST_KNOWN_TIMEOUT 22
/* This timeout resends after about a minute. Nothing waits longer than that to measure one. */
#define CM_LONGEST_MEASURED_TIMEOUT 24
/* Kernel timers count jiffies, so they can appear to fire this much too soon. */
#define CM_EARLY_TOLERANCE (20 * MS)
/* A message that leaves within this time of its call need not have its timers moved. */
#define CM_PROMPT_SEND MS
#define CM_MISSING_AFTER (10 * SECOND)
/* A kernel with MAD flow control lets this many REQs and DREQs await answers at once. */
#define CM_OUTSTANDING_OF(queue_size) ((queue_size) / 4)
#define CM_USUAL_QUEUE_SIZE 512
#define CM_LEAST_OUTSTANDING CM_OUTSTANDING_OF(64)

/* What decides a connection's resends. The first two are exponents. */
struct cm_timers {
	uint8_t packet_lifetime, timeout, retries;
};

/* What the specification makes of an exponent: 4.096 us x 2^exponent. */
double cm_spec_seconds(uint64_t exponent);
/* What the kernel makes of it, 4.6% less (cm_convert_to_ms). */
uint64_t cm_kernel_ns(uint64_t exponent);
/* The exponent of timewait, from the other end's ACK delay (cm_ack_timeout). */
uint64_t cm_ack_exponent(uint64_t ack_delay, uint64_t packet_lifetime);
/*
 * The packet lifetime that a server derives from a REQ's ACK timeout, and a RoCE client from its
 * own.
 */
uint8_t cm_lifetime_of_ack(uint64_t ack_timeout);
/* The time between two transmissions of a REQ, REP or DREQ by @role. */
uint64_t cm_resend_interval_ns(enum role role, uint64_t packet_lifetime, uint64_t response_timeout);
/* The same, once an MRA has come (cm_mra_handler). */
uint64_t cm_interval_after_mra_ns(uint64_t service_timeout, uint64_t packet_lifetime);
uint64_t cm_give_up_ns(uint64_t interval_ns, uint64_t retries);
/* Whether a timer of some exponent, of a second or more, can run out at this age. */
bool cm_timer_may_end(uint64_t age_ns);
/*
 * Infers the response timeout of a message that had been resent @resends times at the age @age_ns,
 * and not yet at @not_resent_ns. Returns UNSET if more than one timeout fits.
 */
uint64_t cm_timeout_of_resends(uint64_t resends, uint64_t age_ns, uint64_t not_resent_ns);
/* The kernel's timer wheel rounds a delay up by as much as an eighth. */
uint64_t cm_rounded_up_ns(uint64_t nominal_ns);
/* The same, with a second more for a busy host. */
uint64_t cm_late_after_ns(uint64_t nominal_ns);

#endif
