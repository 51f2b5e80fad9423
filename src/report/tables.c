// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/tables.h"

#include "observe/counters.h"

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

void table_steps(const struct result *result, bool all, const struct table_sink *sink)
{
	static const char *const heading[] = { "step", "count", "min", "p50", "p90", "p99", "max" };
	bool begun = false;

	for (enum step step = 0; step < STEP_COUNT; step++) {
		const struct times *times = &result->steps[step];
		const struct words cells[] = { words_format("%s", step_names[step]),
					       summary_count(times->count),
					       summary_us(times->min_us),
					       summary_us(times->p50_us),
					       summary_us(times->p90_us),
					       summary_us(times->p99_us),
					       summary_us(times->max_us) };

		if (!times->count ||
		    (step == STEP_DISCONNECT_DREP && result_is_on(result, TRANSPORT_IWARP)) ||
		    (!all && is_fine_step(step)))
			continue;
		if (!begun)
			put_heading(sink, heading, COUNT_OF(heading));
		begun = true;
		sink->row(sink->context, cells, COUNT_OF(cells), false);
	}
}

static bool shares_port(const struct result *result)
{
	EACH(port, result->ports)
		if (port->roles == (1U << ROLE_CLIENT | 1U << ROLE_SERVER))
			return true;
	return false;
}

/* A client with the kernel's CM sends itself SIDR_REQs to measure the response timeout. */
static bool sent_timeout_probe(const struct result *result)
{
	return result->plan.cm_timeout == UNSET && result_uses_kernel_cm(result, ROLE_CLIENT);
}

void table_counters(const struct result *result, const struct table_sink *sink)
{
	static const char *const groups[] = { "sent", "resent", "rcvd", "dup" };
	struct words heading[TABLE_COLUMNS] = { words_format("counters") }, cells[TABLE_COLUMNS];
	bool begun = false;

	for (int message = 0; cm_message_names[message]; message++) {
		size_t count = 1;
		bool moved = false;

		if (sent_timeout_probe(result) &&
		    (message == COUNTER_SIDR_REQ || message == COUNTER_SIDR_REP))
			continue;
		cells[0] = words_format("%s", cm_message_names[message]);
		for (enum role role = 0; role < ROLE_COUNT; role++) {
			const struct counters *counters = &result->counters[role];
			const char *whose = role == ROLE_CLIENT && shares_port(result) ?
						    "both" :
						    role_names[role];

			for (int group = 0; counters->known && group < COUNTER_GROUPS;
			     group++, count++) {
				const uint64_t value = counters->of[group][message];

				heading[count] = group ? words_format("%s", groups[group]) :
							 words_format("%s sent", whose);
				cells[count] = summary_count(value);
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

const char *table_counting_note(const struct result *result)
{
	if (!result->counters[ROLE_CLIENT].known && !result->counters[ROLE_SERVER].known)
		return NULL;
	return "Sent includes resends, and the kernel counts a repeated RTU, DREP or MRA twice.";
}

const char *table_sharing_note(const struct result *result)
{
	if (result->foreign_traffic != ANSWER_YES)
		return NULL;
	return "Something else used the port during the run, and the counters include it.";
}

void table_worst_pairs(const struct result *result, size_t most, const struct table_sink *sink)
{
	static const char *const heading[] = { "worst pairs", "attempts", "ok",
					       "not started", "retries",  "connect p99" };
	const struct pair *worst[MOST_PAIRS];
	const size_t count = result_worst_pairs(result, worst, min_u64(most, MOST_PAIRS));

	if (count < 2)
		return;
	put_heading(sink, heading, COUNT_OF(heading));
	for (size_t i = 0; i < count; i++) {
		const struct pair *pair = worst[i];
		const struct words cells[] = { words_format("%s > %s", pair->client.text,
							    pair->peer.text),
					       summary_count(pair->attempts),
					       summary_count(pair->outcomes[OUTCOME_OK]),
					       summary_count(pair->not_started),
					       summary_count(pair->retries),
					       summary_us(pair->connect_p99_us) };

		sink->row(sink->context, cells, COUNT_OF(cells), false);
	}
}
