// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Gates and the verdict. */
#include <inttypes.h>
#include <string.h>

#include "report/report.h"
#include "result/histogram_codec.h"

#define IMPLIED_GATE "ok==100%"

double gate_measure(const struct gate *gate, const json_t *result)
{
	const double planned = doc_number(result, "attempts") + doc_number(result, "not_started");
	struct histogram histogram;

	if (gate->percentile >= 0) {
		if (!histogram_from_json(&histogram, doc_get(result, "%s", gate->path)) ||
		    !histogram.count)
			return NAN;
		return (double)histogram_percentile(&histogram, gate->percentile) * gate->scale;
	}
	if (gate->unit == GATE_SHARE)
		return planned > 0 ? 100 * doc_number(result, "%s", gate->path) / planned : NAN;
	return doc_number(result, "%s", gate->path) * gate->scale;
}

struct words gate_value_text(const struct gate *gate, double value)
{
	if (isnan(value))
		return words_format("not measured");
	if (gate->unit == GATE_TIME)
		return units_time(value);
	return words_format("%.10g%s", round(value * 1e4) / 1e4,
			    gate->unit == GATE_SHARE ? "%" :
			    gate->unit == GATE_RATE  ? "/s" :
						       "");
}

static void apply(json_t *result, const struct gate *gate, bool implied)
{
	const double value = gate_measure(gate, result);
	const bool passed = !isnan(value) && gate_holds(gate, value);
	const struct words observed = gate_value_text(gate, value);

	json_array_append_new(json_object_get(result, "gates"),
			      json_pack("{so sb so so sb}", "gate", doc_of_text(gate->text),
					"passed", passed, "value", doc_of_number(value), "observed",
					doc_of_text(observed.text), "implied", implied));
	if (passed)
		return;
	if (implied && doc_count(result, "failed"))
		doc_add_line(result, "problems", "%" PRIu64 " of %" PRIu64 " attempts failed",
			     doc_count(result, "failed"), doc_count(result, "attempts"));
	else if (implied && !doc_count(result, "not_started"))
		doc_add_line(result, "problems", "there were no attempts");
	else if (!implied)
		doc_add_line(result, "problems", "the gate %s failed: %s", gate->text,
			     observed.text);
}

static void check_injected(json_t *result)
{
	struct plan plan = { 0 };
	struct error ignored;

	/* Only the faults: the rest of the plan may be from another version. */
	for (const struct option_row *row = plan_options; row->name; row++) {
		struct words key = words_format("plan.%s", row->name);

		for (char *dash; (dash = strchr(key.text, '-'));)
			*dash = '_';
		if (row->kind == OPTION_CUSTOM && *doc_text(result, "%s", key.text))
			option_set(row, &plan, doc_text(result, "%s", key.text), &ignored);
	}
	for (enum cm_message message = 0; message < CM_MESSAGE_COUNT; message++)
		if (fault_drops(&plan.faults, message) &&
		    !doc_count(result, "dropped.%s", cm_message_names[message]))
			doc_add_line(result, "problems",
				     "the fault --drop %s was not injected: no such packet was "
				     "seen to be dropped",
				     cm_message_names[message]);
	for (int fault = 0; fault < FAULT_COUNT; fault++)
		if (plan.faults.share[fault] && !doc_count(result, "faults.%s", fault_names[fault]))
			doc_add_line(result, "problems",
				     "the fault %s was not injected: no attempt that it picked "
				     "reached that step",
				     fault_names[fault]);
}

static void check_completeness(json_t *result)
{
	const char *stopped = doc_text(result, "stopped");

	if (*stopped && strcmp(stopped, "signal") != 0)
		doc_add_line(result, "problems", "--%s stopped the run", stopped);
	if (doc_count(result, "not_started"))
		doc_add_line(result, "problems", "%" PRIu64 " attempts were never started",
			     doc_count(result, "not_started"));
	if (doc_count(result, "evidence.server_records_missing"))
		doc_add_line(result, "problems",
			     "the server's records of %" PRIu64 " attempts are missing",
			     doc_count(result, "evidence.server_records_missing"));
	if (doc_count(result, "leaked"))
		doc_add_line(result, "problems",
			     "the kernel still held %" PRIu64 " of our resources after teardown",
			     doc_count(result, "leaked"));
}

int report_judge(json_t *result, const struct gates *gates)
{
	const uint64_t signal = min_u64(doc_count(result, "signal"), 127);
	bool names_outcome = false, failed;
	struct error ignored;
	struct gate implied;

	doc_set(result, json_array(), "gates");
	doc_set(result, json_array(), "problems");
	json_array_extend(doc_get(result, "problems"), doc_get(result, "errors"));
	for (size_t i = 0; i < gates->count; i++)
		names_outcome |= gates->list[i].names_outcome;
	if (!names_outcome && !gate_read(&implied, IMPLIED_GATE, &ignored))
		apply(result, &implied, true);
	for (size_t i = 0; i < gates->count; i++)
		apply(result, &gates->list[i], false);
	check_completeness(result);
	check_injected(result);
	report_find_standout(result);
	report_diagnose(result);
	failed = json_array_size(doc_get(result, "problems"));
	doc_set(result, json_string(signal ? "interrupted" : failed ? "fail" : "pass"), "verdict");
	return signal ? STATUS_SIGNAL + (int)signal : failed ? STATUS_FAILED : STATUS_PASSED;
}

int report_saved_gates(const json_t *result, struct gates *gates, struct error *err)
{
	const json_t *saved = json_object_get(result, "gates");

	for (size_t i = 0; i < json_array_size(saved); i++) {
		const char *text = doc_text(json_array_get(saved, i), "gate");
		bool known = json_is_true(doc_get(json_array_get(saved, i), "implied"));

		for (size_t j = 0; j < gates->count; j++)
			known |= strcmp(gates->list[j].text, text) == 0;
		if (!known && gates_add(gates, text, err))
			return error_prefix(err, "a saved gate");
	}
	return 0;
}
