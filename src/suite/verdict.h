/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What came of a scenario, and the batch in which a runner is given several. */
#ifndef CMSTRESS_SUITE_VERDICT_H
#define CMSTRESS_SUITE_VERDICT_H

#include "result/result.h"
#include "suite/scenario.h"
#include "suite/suite.h"

enum scenario_state {
	SCENARIO_PENDING,
	SCENARIO_PASSED,
	SCENARIO_FAILED,
	SCENARIO_SKIPPED,
	SCENARIO_DEVIATED, /* failed, with a "todo". Runners leave this to verdict_state(). */
	SCENARIO_STATES,
};

struct reason {
	unsigned int line; /* of the statement that it is about, or 0 */
	char text[1000];
};

struct scenario_verdict {
	const struct scenario *scenario;
	enum scenario_state state;
	LIST_OF(struct reason) reasons; /* why it failed, or the one why it was skipped */
	bool has_the_fix; /* the kernel is too new for the scenario's "todo" to excuse it */
	double seconds;
	moment_list ladder; /* may be empty */
	struct words caption; /* of the ladder, if that needs one */
};

/* Scenarios of one kind. A runner sets the state of each, unless a signal stops it. */
struct batch {
	const struct suite_request *request;
	struct scenario_verdict *verdicts; /* pending, with only their scenarios set */
	size_t count;
	/* Call it whenever every verdict that is not pending is final, to have those printed. */
	void (*progress)(void *context);
	void *context;
};

/* Fails it, and adds a reason such as "expected > DREP, observed nothing for 2 s". */
void verdict_fail(struct scenario_verdict *verdict, unsigned int line, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* The reason replaces any others. */
void verdict_skip(struct scenario_verdict *verdict, const char *format, ...) PRINTF_LIKE(2, 3);
void verdict_free(struct scenario_verdict *verdict);

/* The known deviation that applies to the kernel under test, which may be empty. */
const char *verdict_todo(const struct scenario_verdict *verdict);
enum scenario_state verdict_state(const struct scenario_verdict *verdict);
/* Adds why it failed: each statement with its reasons, and then what that points to. */
void verdict_explain(const struct scenario_verdict *verdict, line_list *lines);
/* Adds the ladder as text, under its caption. */
void verdict_draw(const struct scenario_verdict *verdict, line_list *lines);

struct totals {
	size_t in_state[SCENARIO_STATES];
};

struct totals verdicts_total(const struct scenario_verdict *verdicts, size_t count);
/* "21 passed, 1 failed, 1 skipped" */
struct words totals_text(const struct totals *totals);
/* Skips alone are no pass. */
enum status totals_status(const struct totals *totals);

#endif
