// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress timeouts --measure --json. Its keys are in cmstress(5). */
#include <inttypes.h>

#include "config.h"
#include "result/lines_json.h"
#include "verify/readings.h"

/* A timer is tried a few times at most, so a file with more was not written by cmstress. */
#define MOST_TRIES 100

static const char *const state_names[] = { "not measured", "as predicted", "differs", "not judged",
					   NULL };

static json_t *write_measure(uint64_t measure)
{
	return doc_of_number(real_of(measure));
}

static json_t *write_reading(const struct reading *reading)
{
	json_t *doc = json_object();

	doc_set(doc, "exponent", write_measure(reading->exponent));
	doc_set(doc, "timer", doc_of_text(timer_names[reading->timer]));
	doc_set(doc, "state", doc_of_text(state_names[reading->state]));
	doc_set(doc, "predicted_us", write_measure(cm_kernel_ns(reading->exponent) / US));
	doc_set(doc, "measured_us", write_measure(microseconds(reading->length_ns)));
	doc_set(doc, "resends", write_measure(reading->resends));
	doc_set(doc, "destroy_us", write_measure(microseconds(reading->destroy_ns)));
	doc_set(doc, "remark", doc_of_text(reading->remark.text));
	doc_set(doc, "tries", lines_write_json(&reading->tries));
	return doc;
}

json_t *readings_to_json(const struct timer_readings *timers, const char *stopped)
{
	const bool passed = !stopped && readings_status(timers) == STATUS_PASSED;
	json_t *doc = json_object(), *readings = json_array();

	doc_set(doc, "timers", json_integer(RESULT_FORMAT));
	doc_set(doc, "version", json_string(PACKAGE_VERSION));
	doc_set(doc, "verdict", doc_of_text(verdict_names[passed ? VERDICT_PASS : VERDICT_FAIL]));
	doc_set(doc, "stopped", doc_of_text(stopped));
	testbed_write_json(doc, &timers->testbed);
	for (size_t i = 0; i < timers->count; i++)
		json_array_append_new(readings, write_reading(&timers->readings[i]));
	doc_set(doc, "readings", readings);
	return doc;
}

static struct line describe(const json_t *doc, bool as_predicted)
{
	const uint64_t predicted_us = doc_whole(json_object_get(doc, "predicted_us"));
	const uint64_t measured_us = doc_whole(json_object_get(doc, "measured_us"));
	struct line line = line_format("predicted %s", summary_us(predicted_us).text);

	if (measured_us != UNSET)
		LINE_APPEND(line, ", measured %s", summary_us(measured_us).text);
	else if (as_predicted)
		LINE_APPEND(line, ", which is too long to wait for; it did not expire early");
	return line;
}

static int list_reading(const json_t *doc, checklist *checks, struct error *err)
{
	static const char *const subjects[] = { "REP resend timer", "DREQ resend timer",
						"timewait timer" };
	static const enum checklist_state states[] = { [READING_NOT_MADE] = CHECKLIST_SKIPPED,
						       [READING_AS_PREDICTED] = CHECKLIST_PASSED,
						       [READING_DIFFERS] = CHECKLIST_FAILED,
						       [READING_INCONCLUSIVE] = CHECKLIST_SKIPPED };
	const int timer = text_find(timer_names, text_under(doc, "timer"));
	const int state = text_find(state_names, text_under(doc, "state"));
	const uint64_t exponent = doc_whole(json_object_get(doc, "exponent"));
	const json_t *tries = json_object_get(doc, "tries");
	const char *remark = text_under(doc, "remark");
	struct checklist_item *item;

	if (timer < 0 || state < 0 || exponent > CM_MAX_EXPONENT ||
	    json_array_size(tries) > MOST_TRIES)
		return error_set(
			err, STATUS_USAGE,
			"a reading has a wrong \"timer\", \"state\", \"exponent\" or \"tries\"");
	item = checklist_add(checks, subjects[timer],
			     words_format("exponent %" PRIu64, exponent).text, states[state]);
	item->purpose = describe(doc, state == READING_AS_PREDICTED);
	if (state != READING_AS_PREDICTED)
		text_copy(item->reason.text, sizeof(item->reason.text),
			  *remark ? remark : "it was not measured");
	lines_read_json(&item->details, tries);
	return 0;
}

int readings_list_checks(const json_t *doc, checklist *checks, struct error *err)
{
	const json_t *readings = json_object_get(doc, "readings");
	const size_t count = json_array_size(readings);

	if (!count || count > (size_t)(CM_MAX_EXPONENT + 1) * TIMER_COUNT)
		return error_set(err, STATUS_USAGE, "\"readings\" is not a list of timers");
	for (size_t i = 0; i < count; i++)
		if (list_reading(json_array_get(readings, i), checks, err))
			return -1;
	return 0;
}
