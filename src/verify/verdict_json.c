// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress verify --json. Its keys are in cmstress(5). */
#include "config.h"
#include "os/system.h"
#include "result/lines_json.h"
#include "verify/formats.h"

static json_t *write_reasons(const struct scenario *scenario, const struct scenario_try *try)
{
	json_t *reasons = json_array();

	EACH(reason, try->reasons) {
		json_t *doc = json_object();

		doc_set(doc, "line", reason->line ? json_integer(reason->line) : json_null());
		doc_set(doc, "statement",
			doc_of_text(scenario_statement_at(scenario, reason->line)));
		doc_set(doc, "text", doc_of_text(reason->text));
		json_array_append_new(reasons, doc);
	}
	return reasons;
}

static json_t *write_timeline(const struct scenario_try *try)
{
	json_t *timeline = json_array();

	EACH(step, try->ladder)
		json_array_append_new(timeline, fields_write(ladder_step_fields, step));
	return timeline;
}

static json_t *write_tries(const struct scenario_verdict *verdict)
{
	json_t *tries = json_array();

	EACH(try, verdict->tries) {
		json_t *doc = json_object();

		doc_set(doc, "repeat", doc_of_number((double)try->repeat));
		doc_set(doc, "state", doc_of_text(scenario_state_names[try->state]));
		doc_set(doc, "retried", json_boolean(try->retried));
		doc_set(doc, "seconds", doc_of_number(try->seconds));
		doc_set(doc, "lag_us", doc_of_number(real_of(microseconds(try->lag_ns))));
		doc_set(doc, "reasons", write_reasons(verdict->scenario, try));
		doc_set(doc, "caption", doc_of_text(try->caption.text));
		doc_set(doc, "timeline", write_timeline(try));
		json_array_append_new(tries, doc);
	}
	return tries;
}

static json_t *write_verdict(const struct scenario_verdict *verdict)
{
	const struct scenario *scenario = verdict->scenario;
	json_t *doc = json_object();

	doc_set(doc, "name", doc_of_text(scenario->name));
	doc_set(doc, "subject", doc_of_text(scenario->subject));
	doc_set(doc, "path", doc_of_text(scenario->path));
	doc_set(doc, "built_in", json_boolean(scenario->built_in));
	doc_set(doc, "kind", doc_of_text(scenario_kind_names[scenario->kind]));
	doc_set(doc, "purpose", doc_of_text(scenario->purpose));
	doc_set(doc, "checks", doc_of_text(scenario_checks_names[scenario->checks]));
	doc_set(doc, "suspect", doc_of_text(scenario->suspect));
	doc_set(doc, "todo", doc_of_text(verdict_todo(verdict)));
	doc_set(doc, "has_instead", json_boolean(scenario->has_instead));
	doc_set(doc, "state", doc_of_text(scenario_state_names[verdict->state]));
	doc_set(doc, "seconds", doc_of_number(verdict->seconds));
	doc_set(doc, "repeats", doc_of_number((double)verdict->repeats));
	doc_set(doc, "failed_repeats",
		doc_of_number((double)verdict->repeats_in_state[SCENARIO_FAILED]));
	doc_set(doc, "reasons", write_reasons(scenario, verdict->decisive));
	doc_set(doc, "notes", lines_write_json(&verdict->notes));
	doc_set(doc, "kernel_log",
		verdict->log ? fields_write(kernel_log_fields, verdict->log) : json_null());
	doc_set(doc, "timeline", write_timeline(verdict->decisive));
	doc_set(doc, "tries", write_tries(verdict));
	return doc;
}

void verdicts_write_json(FILE *out, const struct verdicts *verdicts)
{
	const struct totals totals = verdicts_total(verdicts->list, verdicts->count);
	json_t *doc = json_object(), *scenarios = json_array();

	doc_set(doc, "format", json_integer(RESULT_FORMAT));
	doc_set(doc, "version", json_string(PACKAGE_VERSION));
	doc_set(doc, "complete", json_boolean(!verdicts->stopped));
	doc_set(doc, "stopped", doc_of_text(verdicts->stopped));
	if (system_is_disturbed())
		doc_set(doc, "disturbed", json_integer(1));
	for (enum scenario_state state = SCENARIO_PASSED; state < SCENARIO_STATES; state++)
		doc_set(doc, scenario_state_names[state],
			doc_of_number((double)totals.in_state[state]));
	testbed_write_json(doc, verdicts->testbed);
	if (verdicts->others)
		doc_set(doc, "others", doc_of_text(verdicts->others));
	if (verdicts->not_reached && verdicts->not_reached->count)
		doc_set(doc, "not_reached", lines_write_json(verdicts->not_reached));
	if (verdicts->exploration)
		doc_set(doc, "exploration", json_incref(verdicts->exploration));
	for (size_t i = 0; i < verdicts->count; i++)
		json_array_append_new(scenarios, write_verdict(&verdicts->list[i]));
	doc_set(doc, "scenarios", scenarios);
	doc_write(out, doc);
}
