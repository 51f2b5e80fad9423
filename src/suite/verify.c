// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress verify: runs the scenarios and prints TAP. */
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "report/markup.h"
#include "report/outputs.h"
#include "report/report.h"
#include "suite/expect.h"
#include "suite/scenarios.h"
#include "suite/trial.h"

#define MOST_SCENARIOS 32
#define MESSAGE_SIZE 3072

struct verdict {
	const struct scenario *scenario;
	struct trial trial;
	enum junit_state state;
	char message[MESSAGE_SIZE];
	size_t passed_over;
	double seconds;
};

struct suite {
	const struct settings *settings;
	FILE *tap;
	bool iwarp;
	struct verdict verdicts[MOST_SCENARIOS];
	size_t count, reported;
};

static int choose(struct suite *suite, struct error *err)
{
	const struct settings *settings = suite->settings;
	bool wanted[MOST_SCENARIOS] = { false };

	for (size_t i = 0; i < settings->operand_count; i++) {
		struct nearest nearest = { "", 0 };

		for (size_t j = 0; j < scenario_count; j++) {
			nearest_offer(&nearest, settings->operands[i], scenarios[j].name);
			wanted[j] |= text_same_name(settings->operands[i], scenarios[j].name);
		}
		if (nearest.distance)
			return error_set(err, STATUS_USAGE,
					 "there is no scenario '%.60s'; the nearest is '%s'",
					 settings->operands[i], nearest.name);
	}
	for (size_t j = 0; j < scenario_count; j++)
		if (wanted[j] || !settings->operand_count)
			suite->verdicts[suite->count++].scenario = &scenarios[j];
	return 0;
}

/* The scenario's options, on top of the few that the user may give. */
static int plan_for(const struct settings *settings, const char *options, struct plan *plan,
		    struct error *err)
{
	struct settings *own = malloc(sizeof(*own));
	char text[256], *words[32], *rest = text;
	size_t count = 0;
	int failed;

	if (!own)
		return error_set(err, STATUS_CANNOT_RUN, "out of memory");
	text_copy(text, sizeof(text), options);
	while ((words[count] = strsep(&rest, " ")))
		count++;
	failed = settings_parse(own, words, err);
	*plan = own->plan;
	plan->seed = 1;
	for (const struct option_row *row = plan_options; !failed && row->name; row++) {
		char value[OPTION_TEXT_SIZE];

		if (settings_takes(COMMAND_VERIFY, row) && option_get(row, &settings->plan, value))
			failed = option_set(row, plan, value, err);
	}
	settings_free(own);
	free(own);
	return failed;
}

static void start(const struct suite *suite, struct verdict *verdict, size_t run)
{
	struct run_request request = settings_request(suite->settings);
	struct error err;

	if (plan_for(suite->settings, verdict->scenario->runs[run].plan, &request.plan, &err))
		verdict->trial = (struct trial){ .pid = -1, .fd = -1, .err = err };
	else
		trial_start(&verdict->trial, &request);
}

static void skip(struct verdict *verdict, const char *reason)
{
	verdict->state = JUNIT_SKIPPED;
	text_copy(verdict->message, sizeof(verdict->message), reason);
}

static void explain(struct verdict *verdict, json_t *result, const char *plan)
{
	const json_t *groups = json_object_get(result, "failures");

	verdict->state = JUNIT_FAILED;
	for (size_t i = 0; i < min_u64(json_array_size(groups), 3); i++) {
		const json_t *group = json_array_get(groups, i);

		text_append(verdict->message, MESSAGE_SIZE, "%.0f %s (%s); ",
			    doc_number(group, "count"), doc_text(group, "outcome"),
			    doc_text(group, "detail"));
	}
	text_append(verdict->message, MESSAGE_SIZE, "plan: %s", plan);
}

static void finish(struct verdict *verdict, size_t run)
{
	const struct scenario *scenario = verdict->scenario;
	struct trial *trial = &verdict->trial;

	trial_finish(trial);
	verdict->seconds += trial->seconds;
	if (!trial->result) {
		skip(verdict, trial->err.text);
		verdict->state = trial->err.unsupported ? JUNIT_SKIPPED : JUNIT_FAILED;
		return;
	}
	expect_check(trial->result, scenario->runs[run].expect, verdict->message, MESSAGE_SIZE,
		     &verdict->passed_over);
	if (scenario->skip_if && expect_holds(trial->result, scenario->skip_if))
		skip(verdict, scenario->skip_reason);
	else if (verdict->message[0])
		explain(verdict, trial->result, scenario->runs[run].plan);
	json_decref(trial->result);
}

static void put_comment(FILE *tap, const char *text)
{
	for (const char *end; *text; text = end + (*end ? 2 : 0)) {
		end = strstr(text, "; ");
		end = end ? end : text + strlen(text);
		fprintf(tap, "#   %.*s\n", (int)(end - text), text);
	}
}

static void report(struct suite *suite, const struct verdict *verdict)
{
	const bool skipped = verdict->state == JUNIT_SKIPPED;

	if (trial_signal())
		return;
	fprintf(suite->tap, "%sok %zu - %s%s%s\n", verdict->state == JUNIT_FAILED ? "not " : "",
		++suite->reported, verdict->scenario->name, skipped ? " # SKIP " : "",
		skipped ? verdict->message : "");
	if (verdict->state == JUNIT_FAILED)
		put_comment(suite->tap, verdict->message);
	if (verdict->passed_over)
		fprintf(suite->tap, "#   %zu counter checks were left out: %s\n",
			verdict->passed_over,
			suite->iwarp ? "iWARP has none" : "something else used the port");
	if (suite->settings->verbose)
		fprintf(suite->tap, "#   took %s\n", units_time(verdict->seconds).text);
	fflush(suite->tap);
}

static bool can_run(const struct suite *suite, struct verdict *verdict)
{
	if (suite->iwarp && !verdict->scenario->on_iwarp)
		skip(verdict, "iWARP does not use the InfiniBand CM");
	return verdict->state == JUNIT_PASSED && !trial_signal();
}

static void run_all(struct suite *suite)
{
	struct verdict *verdict = suite->verdicts, *const end = verdict + suite->count;

	for (; verdict < end && !verdict->scenario->slow; verdict++) {
		for (size_t run = 0; run < SCENARIO_RUNS && verdict->scenario->runs[run].plan &&
				     can_run(suite, verdict);
		     run++) {
			start(suite, verdict, run);
			finish(verdict, run);
		}
		report(suite, verdict);
	}
	for (struct verdict *slow = verdict; slow < end; slow++)
		if (can_run(suite, slow))
			start(suite, slow, 0);
	for (; verdict < end; verdict++) {
		if (verdict->trial.pid)
			finish(verdict, 0);
		report(suite, verdict);
	}
}

/* A missing device or server must be an error, not a reason to skip everything. */
static int probe(struct suite *suite, struct error *err)
{
	struct run_request request = settings_request(suite->settings);
	struct trial trial;

	request.plan.connections = 1;
	request.plan.deadline_ns = SECOND;
	request.plan.timewait = TIMEWAIT_SKIP;
	trial_start(&trial, &request);
	trial_finish(&trial);
	*err = trial.err;
	if (!trial.result)
		return -1;
	suite->iwarp = strcmp(doc_text(trial.result, "timewait.status"), "not applicable") == 0;
	json_decref(trial.result);
	return 0;
}

static int conclude(const struct suite *suite, struct outputs *outputs, struct error *err)
{
	struct junit_case cases[MOST_SCENARIOS];
	size_t in_state[JUNIT_SKIPPED + 1] = { 0 };

	for (size_t i = 0; i < suite->reported; i++) {
		const struct verdict *verdict = &suite->verdicts[i];

		cases[i] = (struct junit_case){ verdict->scenario->name, verdict->message,
						verdict->state, verdict->seconds };
		in_state[verdict->state]++;
	}
	if (trial_signal())
		fputs("Bail out! interrupted\n", suite->tap);
	fprintf(suite->tap, "# %zu passed, %zu failed, %zu skipped\n", in_state[JUNIT_PASSED],
		in_state[JUNIT_FAILED], in_state[JUNIT_SKIPPED]);
	if (outputs->of[OUTPUT_JUNIT].file)
		junit_write(outputs->of[OUTPUT_JUNIT].file, "cmstress.verify", cases,
			    suite->reported);
	if (outputs_commit(outputs, err))
		return -1;
	if (trial_signal())
		return STATUS_SIGNAL + trial_signal();
	return in_state[JUNIT_FAILED] ? STATUS_FAILED :
	       in_state[JUNIT_PASSED] ? STATUS_PASSED :
					STATUS_CANNOT_RUN;
}

static void list(const struct suite *suite)
{
	for (size_t i = 0; i < suite->count; i++) {
		const struct scenario *scenario = suite->verdicts[i].scenario;

		printf("%-25s %s\n", scenario->name, scenario->purpose);
		for (size_t run = 0;
		     suite->settings->verbose && run < SCENARIO_RUNS && scenario->runs[run].plan;
		     run++)
			printf("    plan:   %s\n    expect: %s\n", scenario->runs[run].plan,
			       scenario->runs[run].expect);
	}
}

int command_verify(struct settings *settings, struct error *err)
{
	static struct suite suite;
	struct outputs outputs;

	suite.settings = settings;
	if (choose(&suite, err))
		return -1;
	if (settings->list && !settings->check_usage)
		list(&suite);
	if (settings->list || settings->check_usage)
		return STATUS_PASSED;
	if (outputs_open(&outputs, settings, err))
		return -1;
	if (probe(&suite, err)) {
		outputs_discard(&outputs);
		return -1;
	}
	suite.tap = outputs.text;
	fprintf(suite.tap, "1..%zu\n", suite.count);
	run_all(&suite);
	return conclude(&suite, &outputs, err);
}
