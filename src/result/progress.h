/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A snapshot of a run in progress, for the progress line. */
#ifndef CMSTRESS_RESULT_PROGRESS_H
#define CMSTRESS_RESULT_PROGRESS_H

#include "result/tally.h"

struct progress {
	const char *phase;
	uint64_t elapsed_ns, phase_ns, round;
	uint64_t gauges[GAUGE_COUNT];
	/* How far the phase has come. @total is 0 if nothing can be counted. */
	uint64_t done, total;
	uint64_t left_ns; /* or UNSET */
	/* Set once the run has been idle for a while: what it awaits, and for how long at most. */
	struct words waiting_for;
	uint64_t patience_ns;
};

/* Returns a snapshot with its times and gauges set. @phase_began_ns is from system_now_ns(). */
struct progress progress_of(const struct tally *tally, const char *phase, uint64_t phase_began_ns);
/* If the gauges have not moved for a while, sets what is awaited and returns true. */
bool progress_name_wait(struct progress *progress, const struct tally *tally,
			const struct census *census, uint64_t next_alarm_ns);
void progress_set_patience(struct progress *progress, uint64_t until_ns);

#endif
