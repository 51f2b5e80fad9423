// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/attempt.h"

static const char *mark_text(const struct row *row, enum role role, enum mark mark)
{
	static const char *const texts[MARK_COUNT][ROLE_COUNT] = {
		[MARK_DUE] = { "due" },
		[MARK_START] = { "id created", "CONNECT_REQUEST" },
		[MARK_ADDR] = { "ADDR_RESOLVED" },
		[MARK_ROUTE] = { "ROUTE_RESOLVED" },
		[MARK_SENT] = { "REQ sent", "REP sent" },
		[MARK_REPLY] = { "REP received" },
		[MARK_ESTABLISHED] = { "established", "established" },
		[MARK_DATA] = { "messages done", "messages done" },
		[MARK_CLOSE] = { "DREP sent", "DREP sent" },
		[MARK_DISCONNECTED] = { "DISCONNECTED", "DISCONNECTED" },
		[MARK_TIMEWAIT] = { "TIMEWAIT_EXIT", "TIMEWAIT_EXIT" },
		[MARK_END] = { "id destroyed", "id destroyed" },
	};
	static const char *const over_tcp[MARK_COUNT][ROLE_COUNT] = {
		[MARK_SENT] = { "connect called", "accept called" },
		[MARK_REPLY] = { "accepted" },
		[MARK_CLOSE] = { "disconnect called", "disconnect called" },
	};
	const struct half *half = &row->end[role].half;

	if (row->over_tcp && over_tcp[mark][role])
		return over_tcp[mark][role];
	if (mark == MARK_CLOSE && half->flags & HALF_CLOSER)
		return "DREQ sent";
	if (mark == MARK_DISCONNECTED && half->outcome == OUTCOME_DREQ_TIMEOUT)
		return "DISCONNECTED with ETIMEDOUT";
	return texts[mark][role];
}

static void insert(struct attempt *attempt, uint64_t at_ns, enum role role, struct words event)
{
	size_t i = attempt->timeline.count;

	LIST_ADD(attempt->timeline);
	if (i == attempt->timeline.count)
		return;
	for (; i && attempt->timeline.items[i - 1].at_us > at_ns / US; i--)
		attempt->timeline.items[i] = attempt->timeline.items[i - 1];
	attempt->timeline.items[i] = (struct moment){ at_ns / US, role, event };
}

static void add_resends(struct attempt *attempt, enum role role, const char *message,
			const struct sends *sends)
{
	if (sends->count > 1)
		insert(attempt, sends->last_ns, role,
		       sends->limit ?
			       words_format(
				       "%s resent for the last time (%u of at most %u resends)",
				       message, sends->count - 1, sends->limit) :
			       words_format("%s resent for the last time (%u resends)", message,
					    sends->count - 1));
}

void attempt_add_timeline(struct attempt *attempt, const struct row *row)
{
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct half *half = &row->end[role].half;
		const struct traced *traced = &row->end[role].traced;

		for (enum mark mark = 0; mark < MARK_COUNT; mark++) {
			const char *text = mark_text(row, role, mark);

			if (half->at_ns[mark] && text)
				insert(attempt, half->at_ns[mark], role,
				       mark == MARK_END ?
					       words_format("%s: %s", text,
							    outcome_names[half->outcome]) :
					       words_format("%s", text));
		}
		add_resends(attempt, role, role == ROLE_CLIENT ? "REQ" : "REP", &traced->handshake);
		add_resends(attempt, role, "DREQ", &traced->dreq);
		if (traced->dreq_repeats)
			insert(attempt, half->at_ns[MARK_END], role,
			       words_format("had %u repeated DREQs: %u answered from timewait, %u "
					    "statelessly",
					    traced->dreq_repeats, traced->from_timewait,
					    traced->stateless));
	}
}
