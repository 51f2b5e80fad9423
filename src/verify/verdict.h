/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The outcome of a scenario and of each try at it, and the batch that a runner is given. */
#ifndef CMSTRESS_VERIFY_VERDICT_H
#define CMSTRESS_VERIFY_VERDICT_H

#include "result/result.h"
#include "verify/command.h"
#include "verify/scenario.h"
#include "verify/testbed.h"

enum scenario_state {
	SCENARIO_PENDING,
	SCENARIO_PASSED,
	SCENARIO_FAILED,
	SCENARIO_SKIPPED,
	SCENARIO_DEVIATED, /* it failed in just the way that its "todo" excuses */
	SCENARIO_STATES,
};

extern const char *const scenario_state_names[SCENARIO_STATES];

struct reason {
	unsigned int line; /* of the statement that it is about, or 0 */
	char text[1000];
};

struct scenario_try {
	uint64_t repeat; /* from 1; the tries of one repeat share it */
	enum scenario_state state;
	bool retried; /* it proved nothing, so the next try replaces it */
	/* Why it failed. For a skip, the first is the reason and the rest are observations. */
	LIST_OF(struct reason) reasons;
	double seconds;
	uint64_t lag_ns; /* the most that a host was seen to be behind, or UNSET */
	ladder_steps ladder; /* may be empty */
	struct words caption; /* of the ladder, if that needs one */
};

struct scenario_verdict {
	const struct scenario *scenario;
	bool has_the_fix; /* the kernel is too new for the scenario's "todo" to excuse it */
	LIST_OF(struct scenario_try) tries;
	struct kernel_log *log; /* the reports that came while it ran, or NULL */
	line_list notes; /* what exploring has to say of it, below its reasons */

	/* verdict_conclude() sets these. */
	enum scenario_state state;
	const struct scenario_try *decisive; /* the try that gave it that state */
	uint64_t repeats, repeats_in_state[SCENARIO_STATES];
	double seconds;
};

/* Scenarios of one kind. A runner concludes each, unless a signal stops it. */
struct batch {
	const struct command_request *request;
	uint64_t repeats;
	struct testbed *testbed; /* for the runner to fill in */
	struct scenario_verdict *verdicts; /* pending, with only their scenarios set */
	size_t count;
	/* Call it after concluding verdicts, to have those printed. */
	void (*progress)(void *context);
	void *context;
};

/* Fails the try, and adds a reason such as "expected > DREP, observed nothing for 2 s". */
void try_fail(struct scenario_try *try, unsigned int line, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* Skips the try, and puts the reason before any others. */
void try_skip(struct scenario_try *try, const char *format, ...) PRINTF_LIKE(2, 3);
/*
 * Skips a failed try if the lab is disturbing the hosts. Call it for a failure that is neither a
 * kernel report, a stuck call nor a leak.
 */
void try_excuse_if_disturbed(struct scenario_try *try);

/* Adds a try in the passed state. The pointer is valid until the next is added. */
struct scenario_try *verdict_add_try(struct scenario_verdict *verdict);
/*
 * Returns whether the last try is among the first few in its state. Later ones keep no ladder, to
 * save memory.
 */
bool verdict_wants_ladder(const struct scenario_verdict *verdict);
/* Keeps the log's reports. A failing report also fails the last try, which must exist. */
void verdict_add_log(struct scenario_verdict *verdict, const struct kernel_log *log);
/* One failed try fails the scenario. With no try it stays pending. */
void verdict_conclude(struct scenario_verdict *verdict);
void verdict_free(struct scenario_verdict *verdict);

/* The known deviation that applies to the kernel under test, which may be empty. */
const char *verdict_todo(const struct scenario_verdict *verdict);

/* verdict_text.c. Each adds lines for a verdict that has been concluded. */
/* Why it failed: each statement with its reasons, and then what that points to. */
void verdict_explain(const struct scenario_verdict *verdict, line_list *lines);
/* How many repeats failed, and every try; nothing if there was only one. */
void verdict_list_tries(const struct scenario_verdict *verdict, line_list *lines);
/* The traces of the reports that failed it, and a line for each warning. */
void verdict_quote_log(const struct scenario_verdict *verdict, line_list *lines);
/* The decisive try's ladder as text, or with @all every one that was kept. */
void verdict_draw(const struct scenario_verdict *verdict, bool all, line_list *lines);
/* What goes above a try's ladder. It may be empty. */
struct line verdict_caption(const struct scenario_verdict *verdict, const struct scenario_try *try);

struct totals {
	size_t in_state[SCENARIO_STATES];
};

struct totals verdicts_total(const struct scenario_verdict *verdicts, size_t count);
/* "21 passed, 1 failed, 1 skipped" */
struct words totals_text(const struct totals *totals);
/* Returns the exit status. If every scenario was skipped, that is not a pass. */
enum status totals_status(const struct totals *totals);

#endif
