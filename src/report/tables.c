// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/tables.h"

#include <string.h>

#define MOST_PAIRS 20

static void put_heading(const struct table_sink *sink, const char *const *names, size_t count)
{
	struct words cells[TABLE_COLUMNS];

	for (size_t i = 0; i < count; i++)
		cells[i] = words_format("%s", names[i]);
	sink->row(sink->context, cells, count, true);
}

static bool is_fine_step(enum step step)
{
	return step == STEP_CONNECT_REPLY || step == STEP_CONNECT_ACCEPT || step == STEP_HOLD ||
	       step == STEP_DISCONNECT_DREP || step == STEP_TIMEWAIT;
}

void table_steps(const json_t *result, bool all, const struct table_sink *sink)
{
	static const char *const heading[] = { "step", "count", "min", "p50", "p90", "p99", "max" };
	bool begun = false;

	for (enum step step = 0; step < STEP_COUNT; step++) {
		const json_t *times = doc_get(result, "steps.%s", step_names[step]);
		struct words cells[COUNT_OF(heading)] = { words_format("%s", step_names[step]),
							  summary_number(
								  doc_number(times, "count")) };

		if (!doc_count(times, "count") || (!all && is_fine_step(step)))
			continue;
		if (!begun)
			put_heading(sink, heading, COUNT_OF(heading));
		begun = true;
		for (size_t i = 2; i < COUNT_OF(heading); i++)
			cells[i] = summary_us(times, words_format("%s_us", heading[i]).text);
		sink->row(sink->context, cells, COUNT_OF(cells), false);
	}
}

static bool shares_port(const json_t *result)
{
	const json_t *ports = json_object_get(result, "ports");

	for (size_t i = 0; i < json_array_size(ports); i++)
		if (json_array_size(doc_get(json_array_get(ports, i), "roles")) > 1)
			return true;
	return false;
}

void table_counters(const json_t *result, const struct table_sink *sink)
{
	static const char *const groups[] = { "sent", "resent", "rcvd", "dup" };
	struct words heading[TABLE_COLUMNS] = { words_format("counters") }, cells[TABLE_COLUMNS];
	bool begun = false;

	for (int message = 0; counter_message_names[message]; message++) {
		size_t count = 1;
		bool moved = false;

		cells[0] = words_format("%s", counter_message_names[message]);
		for (enum role role = 0; role < ROLE_COUNT; role++) {
			const json_t *counters = doc_get(result, "counters.%s", role_names[role]);
			const char *whose = role == ROLE_CLIENT && shares_port(result) ?
						    "both" :
						    role_names[role];

			for (int group = 0; json_is_object(counters) && group < COUNTER_GROUPS;
			     group++, count++) {
				const double value =
					doc_number(counters, "%s.%s", counter_group_names[group],
						   counter_message_names[message]);

				heading[count] = group ? words_format("%s", groups[group]) :
							 words_format("%s sent", whose);
				cells[count] = summary_number(value);
				moved |= value > 0;
			}
		}
		if (moved && !begun)
			sink->row(sink->context, heading, count, true);
		if (moved)
			sink->row(sink->context, cells, count, false);
		begun |= moved;
	}
}

const char *table_counting_note(const json_t *result)
{
	if (!json_is_object(doc_get(result, "counters.client")) &&
	    !json_is_object(doc_get(result, "counters.server")))
		return NULL;
	return "Sent includes resends, and the kernel counts a repeated RTU, DREP or MRA twice.";
}

const char *table_sharing_note(const json_t *result)
{
	if (!json_is_true(doc_get(result, "foreign_traffic")))
		return NULL;
	return "Something else used the port during the run, and the counters include it.";
}

void table_worst_pairs(const json_t *result, size_t most, const struct table_sink *sink)
{
	static const char *const heading[] = { "worst pairs", "attempts", "ok",
					       "not started", "retries",  "connect p99" };
	static const char *const keys[] = { NULL, "attempts", "outcomes.ok", "not_started",
					    "retries" };
	const json_t *worst[MOST_PAIRS];
	const size_t count = report_worst_pairs(result, worst, min_u64(most, MOST_PAIRS));

	if (count < 2)
		return;
	put_heading(sink, heading, COUNT_OF(heading));
	for (size_t i = 0; i < count; i++) {
		struct words cells[COUNT_OF(heading)] = { words_format(
			"%s > %s", doc_text(worst[i], "client"), doc_text(worst[i], "peer")) };

		for (size_t j = 1; j < COUNT_OF(keys); j++)
			cells[j] = summary_number(doc_number(worst[i], "%s", keys[j]));
		cells[COUNT_OF(keys)] = summary_us(worst[i], "connect_p99_us");
		sink->row(sink->context, cells, COUNT_OF(cells), false);
	}
}
