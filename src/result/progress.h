/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a run tells its caller while it goes. */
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
	/* Once nothing has changed for a while: what is awaited, and for how much longer at most. */
	struct words waiting_for;
	uint64_t patience_ns;
};

/* Each may be NULL. */
struct run_sinks {
	void (*conn)(void *context, const struct conn_result *conn);
	void (*progress)(void *context, const struct progress *progress);
	void (*findings)(void *context, enum role role, const struct device_facts *device,
			 const struct findings *findings);
	void (*note)(void *context, const char *text);
	/* While this holds, the run starts no more than its slots have room for. */
	bool (*is_behind)(void *context);
	void *context;
};
/* Begins one with the times and the gauges. @phase_began_ns is on the clock of system_now_ns(). */
struct progress progress_of(const struct tally *tally, const char *phase, uint64_t phase_began_ns);
/* If nothing has changed for a while, says what the connections await, and returns true. */
bool progress_name_wait(struct progress *progress, const struct tally *tally,
			const struct census *census, uint64_t next_alarm_ns);
void progress_set_patience(struct progress *progress, uint64_t until_ns);
bool sinks_are_behind(const struct run_sinks *sinks);
void sinks_note(const struct run_sinks *sinks, const char *text);

#endif
