// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress verify --json. Its keys are in cmstress(5). */
#include "config.h"
#include "suite/formats.h"

static const char *const state_names[SCENARIO_STATES] = { "pending", "passed", "failed", "skipped",
							  "deviated" };

static json_t *write_reasons(const struct scenario_verdict *verdict)
{
	json_t *reasons = json_array();

	EACH(reason, verdict->reasons) {
		json_t *doc = json_object();

		doc_set(doc, "line", reason->line ? json_integer(reason->line) : json_null());
		doc_set(doc, "statement",
			doc_of_text(scenario_statement_at(verdict->scenario, reason->line)));
		doc_set(doc, "text", doc_of_text(reason->text));
		json_array_append_new(reasons, doc);
	}
	return reasons;
}

static json_t *write_verdict(const struct scenario_verdict *verdict)
{
	const struct scenario *scenario = verdict->scenario;
	json_t *doc = json_object(), *timeline = json_array();

	doc_set(doc, "name", doc_of_text(scenario->name));
	doc_set(doc, "subject", doc_of_text(scenario->subject));
	doc_set(doc, "path", doc_of_text(scenario->path));
	doc_set(doc, "kind", doc_of_text(scenario_kind_names[scenario->kind]));
	doc_set(doc, "purpose", doc_of_text(scenario->purpose));
	doc_set(doc, "checks", doc_of_text(scenario_checks_names[scenario->checks]));
	doc_set(doc, "suspect", doc_of_text(scenario->suspect));
	doc_set(doc, "todo", doc_of_text(verdict_todo(verdict)));
	doc_set(doc, "state", doc_of_text(state_names[verdict_state(verdict)]));
	doc_set(doc, "seconds", doc_of_number(verdict->seconds));
	doc_set(doc, "reasons", write_reasons(verdict));
	EACH(moment, verdict->ladder)
		json_array_append_new(timeline, fields_write(moment_fields, moment));
	doc_set(doc, "timeline", timeline);
	return doc;
}

void verdicts_write_json(FILE *out, const struct verdicts *verdicts)
{
	const struct totals totals = verdicts_total(verdicts->list, verdicts->count);
	json_t *doc = json_object(), *scenarios = json_array();

	doc_set(doc, "format", json_integer(RESULT_FORMAT));
	doc_set(doc, "version", json_string(PACKAGE_VERSION));
	doc_set(doc, "complete", json_boolean(verdicts->complete));
	for (enum scenario_state state = SCENARIO_PASSED; state < SCENARIO_STATES; state++)
		doc_set(doc, state_names[state], doc_of_number((double)totals.in_state[state]));
	for (size_t i = 0; i < verdicts->count; i++)
		json_array_append_new(scenarios, write_verdict(&verdicts->list[i]));
	doc_set(doc, "scenarios", scenarios);
	doc_write(out, doc);
}
