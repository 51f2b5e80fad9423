/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Adds up rows, in memory that does not grow with their number. */
#ifndef CMSTRESS_RESULT_TALLY_H
#define CMSTRESS_RESULT_TALLY_H

#include "base/histogram.h"
#include "result/explain.h"

#define TALLY_GROUPS 64
#define TALLY_FAILED_ROWS 50
#define TALLY_SAMPLES 1500

/* A message that the CM resends, at the end that sends it. */
enum resender {
	RESENDER_REQ,
	RESENDER_REP,
	RESENDER_CLIENT_DREQ,
	RESENDER_SERVER_DREQ,
	RESENDER_COUNT
};

/* The extremes of a measure, valid once @count is not 0. */
struct range {
	uint64_t count, min, max;
};

struct timewait_tally {
	struct histogram lengths;
	struct range predicted_ms;
	uint64_t early, late, missing;
};

struct resend_tally {
	struct range gap_ns, predicted_ms, limit;
	uint64_t most_retries, early, late;
};

struct failure_group {
	struct row first;
	uint64_t count;
};

struct sample {
	uint64_t number, start_ns, connect_ns, close_ns, disconnect_ns, retries, dreq_retries;
	enum outcome outcome;
};

/* A uniform sample of all that was offered. */
struct reservoir {
	struct sample samples[TALLY_SAMPLES];
	uint64_t offered;
};

struct peer_tally {
	uint64_t attempts, outcomes[OUTCOME_COUNT], retries[RETRIED_COUNT], troubled;
	struct histogram connect;
};

struct tally {
	uint64_t attempts, established, outcomes[OUTCOME_COUNT];
	uint64_t sent[ROLE_COUNT], verified[ROLE_COUNT];
	uint64_t retries[RETRIED_COUNT], retries_known[RETRIED_COUNT], retried, traced;
	uint64_t dreq_repeats, from_timewait, stateless, crossed, closed, notified;
	uint64_t handshakes[ROLE_COUNT], server_saw, server_missing, clean_at_responder[ROLE_COUNT];
	uint64_t faults[FAULT_COUNT];
	struct range start_ns;
	struct histogram steps[STEP_COUNT];
	struct timewait_tally timewait[ROLE_COUNT];
	struct resend_tally resends[RESENDER_COUNT];

	struct failure_group groups[TALLY_GROUPS];
	struct row failed[TALLY_FAILED_ROWS];
	size_t group_count, failed_count;
	/* Attempts with retries are rare and matter, so they have their own. */
	struct reservoir plain, with_retries;
	uint64_t random;
};

extern const char *const resender_names[];

/* The row must have been joined, and the strings that it points at must outlive the tally. */
void tally_add(struct tally *tally, struct peer_tally *peer, const struct row *row);
uint64_t tally_failed(const struct tally *tally);
uint64_t tally_all_retries(const struct tally *tally);

#endif
