/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Adds a run's attempts into its result, in memory that does not grow with their number. */
#ifndef CMSTRESS_RESULT_TALLY_H
#define CMSTRESS_RESULT_TALLY_H

#include "conn/conn.h"
#include "result/result.h"

/* A uniform sample of all that was offered. */
struct reservoir {
	struct sample samples[RESULT_SAMPLES];
	uint64_t offered;
};

/* A copy of a struct conn_result, with copies of the names that it only points to. */
struct kept_conn {
	struct conn_result conn;
	struct words client, peer;
};

struct pair_tally {
	struct pair pair;
	struct histogram connect;
};

struct tally {
	struct result *result;
	bool over_tcp; /* set by whoever learns that the device is iWARP's */
	uint64_t began_ns; /* 0 until the clock starts */
	uint64_t changed_ns; /* when the gauges last moved */
	double first_start_us, last_start_us;
	struct histogram steps[STEP_COUNT], timewaits[ROLE_COUNT];
	struct conn_result first_failed[RESULT_FAILURES]; /* of each of the result's failures */
	struct kept_conn slowest[RESULT_SLOW_ATTEMPTS]; /* that ended ok, the slowest first */
	size_t slowest_count;
	/* Attempts with retries are rare and important, so they are sampled separately. */
	struct reservoir plain, with_retries;
	uint64_t random;
	struct series series;
};

/* @tally must be all zeros. */
void tally_open(struct tally *tally, const struct plan *plan, uint64_t job);
void tally_start_clock(struct tally *tally);
/* @conn must have been through conn_result_join(). @pair may be NULL. */
void tally_add(struct tally *tally, struct pair_tally *pair, const struct conn_result *conn);
/* Notes where the connections are now, once the clock has started. */
void tally_sample(struct tally *tally, const struct census *census);
void tally_add_pair(struct tally *tally, struct pair_tally *pair);
/* Hands over the result, which has no verdict yet. The caller frees it. */
struct result *tally_close(struct tally *tally);

/* Adds to a time of the result, to the microsecond. */
static inline void seconds_add(double *seconds, uint64_t ns)
{
	*seconds = fmax(*seconds, 0) + real_of(microseconds(ns)) / 1e6;
}

#endif
