/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What timeouts --measure saw of each timer, and the table that it prints. */
#ifndef CMSTRESS_VERIFY_READINGS_H
#define CMSTRESS_VERIFY_READINGS_H

#include "cm/timers.h"
#include "report/checklist.h"
#include "verify/script_runner.h"

/* How long any one timer is watched. */
#define LONGEST_WATCH (40 * SECOND)

enum timer { TIMER_REP, TIMER_DREQ, TIMER_TIMEWAIT, TIMER_COUNT };

extern const char *const timer_names[];

enum reading_state {
	READING_NOT_MADE,
	READING_AS_PREDICTED,
	READING_DIFFERS,
	READING_INCONCLUSIVE, /* cmstress itself ran late, which could explain what it saw */
};

/* One timer with one exponent, as its last try saw it. What was not seen is UNSET. */
struct reading {
	enum timer timer;
	uint64_t exponent, retries;
	struct script script;
	enum reading_state state;
	uint64_t length_ns, resends, destroy_ns;
	bool ran_out; /* the kernel gave up, or timewait ended */
	struct line remark; /* why it is not as predicted */
	line_list tries; /* a line for each, unless the first was as predicted */
	bool logged; /* a kernel logged a report that fails, during any try */
};

struct timer_readings {
	struct reading readings[(CM_MAX_EXPONENT + 1) * TIMER_COUNT];
	struct job jobs[(CM_MAX_EXPONENT + 1) * TIMER_COUNT];
	size_t count;
	struct testbed testbed;
};

/* timer_script.c. Returns the retry count to put in the REQ for that exponent. */
uint64_t reading_retries_for(uint64_t exponent);
/* Fills in the script for the reading's timer, exponent and retries. */
int reading_write_script(struct reading *reading, struct error *err);
/* timer_judge.c. Sets the reading's state and measurements from one run of its script. */
void reading_judge(struct reading *reading, const struct script_run *run);
/* Prints the table. */
void readings_report(FILE *out, const struct timer_readings *timers);
int readings_status(const struct timer_readings *timers);

/* readings_json.c. @stopped says why measuring did not get to its end, or is NULL. */
json_t *readings_to_json(const struct timer_readings *timers, const char *stopped);
/* Adds a check for each timer of a saved result. */
int readings_list_checks(const json_t *doc, checklist *checks, struct error *err);

#endif
