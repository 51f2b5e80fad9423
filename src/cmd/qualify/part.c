// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Turns the JSON of a command into the checks and the state of a part. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cmd/doctor_report.h"
#include "cmd/qualify/qualification.h"
#include "judge/kernel_verdict.h"
#include "judge/parts.h"
#include "report/kernel_quote.h"
#include "result/lines_json.h"
#include "verify/readings.h"
#include "verify/saved.h"

/* The key that only such a result has, which for most is also the number of its format. */
static const char *const marks[] = { [SAVED_RUN] = "format",
				     [SAVED_VERIFY] = "scenarios",
				     [SAVED_DOCTOR] = "doctor",
				     [SAVED_TIMERS] = "timers",
				     [SAVED_QUALIFICATION] = "qualification" };

enum saved_kind saved_kind_of(const json_t *doc)
{
	for (enum saved_kind kind = SAVED_VERIFY; kind < COUNT_OF(marks); kind++)
		if (json_object_get(doc, marks[kind]))
			return kind;
	return SAVED_RUN;
}

int saved_check_format(const json_t *doc, struct error *err)
{
	const enum saved_kind kind = saved_kind_of(doc);
	const char *key = kind == SAVED_VERIFY ? "format" : marks[kind];
	const uint64_t format = doc_whole(json_object_get(doc, key));

	if (format == UNSET)
		return error_set(
			err, STATUS_USAGE,
			"it is not a cmstress result: \"%s\" is not the number of a format", key);
	if (format > RESULT_FORMAT)
		return error_set(err, STATUS_USAGE,
				 "it has format %" PRIu64
				 ", and this cmstress reads up to %d: open it with a later release",
				 format, RESULT_FORMAT);
	return 0;
}

struct part *qualification_add(struct qualification *all, enum part_kind kind)
{
	struct part *part = LIST_ADD(all->parts);

	part->kind = kind;
	part->testbed = memory_new(1, sizeof(*part->testbed));
	part->testbed->command = "";
	return part;
}

static void set_reason(struct part *part, const char *text)
{
	if (text && !part->reason.text[0])
		text_copy(part->reason.text, sizeof(part->reason.text), text);
}

static int take_verify(struct part *part, bool *is_complete, struct error *err)
{
	struct saved_verdicts *saved = memory_new(1, sizeof(*saved));
	const int failed = saved_verdicts_read(saved, part->result, err);

	if (!failed) {
		verdicts_list_checks(&saved->verdicts, &part->checks);
		*part->testbed = saved->testbed;
		testbed_warn(part->testbed, &part->cautions);
		set_reason(part, saved->verdicts.stopped);
		*is_complete = !saved->verdicts.stopped;
		lines_append(&part->unreached, &saved->not_reached);
		EACH(verdict, saved->list)
			if (verdict->state != SCENARIO_SKIPPED)
				lines_add(&part->ran, "%s",
					  scenario_operand(verdict->scenario).text);
	}
	saved_verdicts_free(saved);
	free(saved);
	return failed;
}

/* Whether doctor never got as far as the server, which has then neither passed nor failed. */
static bool misses_server(const struct saved_doctor *saved)
{
	EACH(end, saved->ends) {
		if (end->role == ROLE_SERVER)
			return false;
		if (!end->device.name[0])
			return true;
	}
	EACH(probe, saved->probes)
		EACH(answer, probe->answers)
			if (answer->step == PROBE_CONTROL && answer->state == PROBE_FAILED)
				return true;
	return saved->report.refusal != NULL;
}

static void turn_failures_into_reason(struct part *part)
{
	EACH(item, part->checks) {
		if (item->state != CHECKLIST_FAILED)
			continue;
		if (part->reason.text[0] && strcmp(part->reason.text, item->reason.text) != 0)
			lines_add(&part->cautions, "%s: %s: %s", item->subject, item->name,
				  item->reason.text);
		set_reason(part, item->reason.text);
	}
	checklist_free(&part->checks);
}

static int take_doctor(struct part *part, bool *is_complete, struct error *err)
{
	struct saved_doctor saved = { .report.command = "" };
	const int failed = saved_doctor_read(&saved, part->result, err);
	struct testbed *testbed = part->testbed;

	if (!failed) {
		doctor_list_checks(&saved.report, &part->checks);
		EACH(end, saved.ends)
			testbed->devices[end->role] = end->device;
		testbed->known = testbed->devices[ROLE_CLIENT].host[0] &&
				 testbed->devices[ROLE_SERVER].host[0];
		testbed->began_unix_us = saved.report.began_unix_us;
		EACH(probe, saved.probes)
			kernel_quote_lines(&probe->kernel_log, &part->cautions);
		*is_complete =
			json_object_get(part->result, "console_log") || !misses_server(&saved);
		if (!*is_complete)
			turn_failures_into_reason(part);
	}
	saved_doctor_free(&saved);
	return failed;
}

static void add_failure(struct part *part, const char *name, const char *reason)
{
	struct checklist_item *item =
		checklist_add(&part->checks, part_names[part->kind], name, CHECKLIST_FAILED);

	text_copy(item->reason.text, sizeof(item->reason.text), reason);
	item->purpose = item->reason;
}

static int take_timers(struct part *part, bool *is_complete, struct error *err)
{
	const char *stopped = text_under(part->result, "stopped");
	const char *error = text_under(part->result, "error");

	if (testbed_read_json(part->testbed, part->result, err) ||
	    readings_list_checks(part->result, &part->checks, err))
		return -1;
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct kernel_log *log = &part->testbed->logs[role];

		if (!kernel_log_fails(log))
			continue;
		add_failure(part, words_format("the %s's kernel log", role_names[role]).text,
			    kernel_report_describe(log->reports).text);
		kernel_quote_lines(log, &part->checks.items[part->checks.count - 1].details);
	}
	if (*error)
		add_failure(part, "lab", error);
	testbed_warn(part->testbed, &part->cautions);
	set_reason(part, stopped);
	*is_complete =
		!*stopped && !checklist_count(&part->checks, NULL).in_state[CHECKLIST_SKIPPED];
	if (!*is_complete)
		set_reason(part, "some timers could not be judged");
	return 0;
}

static void quote_report(const struct result *result, line_list *lines)
{
	char *text = NULL, *rest;
	size_t length;
	FILE *out = memory_check(open_memstream(&text, &length));

	report_text(out, result, false);
	fclose(out);
	for (rest = text; rest && *rest;)
		*LIST_ADD(*lines) = line_format("%s", strsep(&rest, "\n"));
	free(text);
}

static void list_run(struct part *part, const struct result *result)
{
	const bool passed = result->verdict == VERDICT_PASS;
	struct checklist_item *item = checklist_add(&part->checks, "run", part_names[part->kind],
						    passed ? CHECKLIST_PASSED : CHECKLIST_FAILED);

	item->seconds = result->seconds.total;
	item->purpose = summary_headline(result);
	if (!passed)
		item->reason = result->problems.count ? *result->problems.items : item->purpose;
	quote_report(result, &item->details);
	if (!passed && result->failed_attempts.count)
		checklist_add_ladder(item, "The first attempt that failed:",
				     &result->failed_attempts.items->timeline);
	EACH(line, result->unjudged)
		lines_add(&part->cautions, "not judged: %s", line->text);
	EACH(line, result->warnings)
		lines_add(&part->cautions, "warning: %s", line->text);
}

struct result *part_read_run(const json_t *doc, struct error *err)
{
	char *text = memory_check(json_dumps(doc, JSON_COMPACT | JSON_ENCODE_ANY));
	struct saved_part saved = { .file = "the run",
				    .result = result_read(text, strlen(text), false, err) };
	struct gates *gates = memory_new(1, sizeof(*gates));

	if (saved.result && !part_prepare_alone(&saved, false, err) &&
	    !result_saved_gates(saved.result, gates, err)) {
		result_judge(saved.result, gates);
	} else {
		result_free(saved.result);
		saved.result = NULL;
	}
	free(gates);
	free(text);
	return saved.result;
}

/* Whether a run had gone wrong before a signal stopped it. */
static bool failed_before_signal(const struct result *result)
{
	struct kernel_log *log = memory_new(1, sizeof(*log));
	bool logged;

	result_kernel_log(result, log);
	logged = kernel_log_fails(log);
	free(log);
	return logged || result->attempts > result->outcomes[OUTCOME_OK] +
						    result->outcomes[OUTCOME_INTERRUPTED];
}

/* A command that could not start leaves a run with no attempts, whatever the command was. */
static int take_run(struct part *part, bool *is_complete, struct error *err)
{
	struct result *result = part_read_run(part->result, err);

	if (!result)
		return -1;
	EACH(device, result->devices)
		part->testbed->devices[device->role] = device->facts;
	part->testbed->known = result->devices.count == ROLE_COUNT;
	part->testbed->began_unix_us = or_default(result->began_unix_us, 0);
	if (result->verdict == VERDICT_INTERRUPTED && !failed_before_signal(result))
		set_reason(part, "interrupted");
	else if (!result->attempts && !result->console_log.count && result->errors.count)
		set_reason(part, result->errors.items->text);
	else
		*is_complete = true;
	if (*is_complete)
		list_run(part, result);
	result_free(result);
	return 0;
}

int part_take_result(struct part *part, json_t *result, struct error *err)
{
	static int (*const takers[])(struct part *, bool *, struct error *) = {
		[SAVED_RUN] = take_run,
		[SAVED_VERIFY] = take_verify,
		[SAVED_DOCTOR] = take_doctor,
		[SAVED_TIMERS] = take_timers,
	};
	const enum saved_kind kind = saved_kind_of(result);
	struct check_counts counts;
	bool is_complete = false;

	if (kind == SAVED_QUALIFICATION)
		return error_set(err, STATUS_USAGE, "a part holds another result of verify --all");
	part->result = json_incref(result);
	if ((kind != SAVED_RUN && saved_check_format(result, err)) ||
	    takers[kind](part, &is_complete, err))
		return -1;
	counts = checklist_count(&part->checks, NULL);
	if (counts.in_state[CHECKLIST_FAILED])
		part->state = PART_FAILED;
	else if (!is_complete)
		part->state = PART_INCOMPLETE;
	else if (counts.in_state[CHECKLIST_SKIPPED] == part->checks.count)
		part->state = PART_SKIPPED;
	else
		part->state = PART_PASSED;
	if (part->state == PART_SKIPPED)
		set_reason(part, "every one of its checks was skipped");
	return 0;
}

void part_free(struct part *part)
{
	json_decref(part->result);
	checklist_free(&part->checks);
	free(part->testbed);
	free(part->details.items);
	free(part->cautions.items);
	free(part->operands.items);
	free(part->ran.items);
	free(part->unreached.items);
}

void qualification_free(struct qualification *all)
{
	EACH(part, all->parts)
		part_free(part);
	free(all->parts.items);
	free(all->commands.items);
}
