/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a run tells its caller while it goes. */
#ifndef CMSTRESS_RESULT_SINKS_H
#define CMSTRESS_RESULT_SINKS_H

#include "host/facts.h"
#include "result/row.h"
#include "result/series.h"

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
	void (*row)(void *context, const struct row *row);
	void (*progress)(void *context, const struct progress *progress);
	void (*findings)(void *context, enum role role, const struct device_facts *device,
			 const struct findings *findings);
	void (*note)(void *context, const char *text);
	void *context;
};

#endif
