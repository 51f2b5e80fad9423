// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The ladder of an attempt in an ordinary run, from the moments that its ends noted. */
#include <string.h>

#include "result/align.h"
#include "result/attempt.h"

/* Beside its marks an end can have an RTU or a REJ, two resent messages, and repeated DREQs. */
#define MOST_RUNGS (ROLE_COUNT * (MARK_COUNT + 4))

struct rung {
	uint64_t at_ns;
	enum role end;
	struct words text;
	bool packet, offending;
};

/* In order of time, which here is still finer than a ladder's. */
struct rungs {
	struct rung list[MOST_RUNGS];
	size_t count;
};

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

static void insert(struct rungs *rungs, struct rung rung)
{
	size_t i = rungs->count++;

	for (; i && rungs->list[i - 1].at_ns > rung.at_ns; i--)
		rungs->list[i] = rungs->list[i - 1];
	rungs->list[i] = rung;
}

static void add_packet(struct rungs *rungs, uint64_t at_ns, enum role from, struct words text)
{
	if (at_ns)
		insert(rungs,
		       (struct rung){ .at_ns = at_ns, .end = from, .text = text, .packet = true });
}

static void add_mark(struct rungs *rungs, const struct row *row, enum role role, enum mark mark)
{
	const struct half *half = &row->end[role].half;
	const char *text = mark_text(row, role, mark);
	struct rung rung = { .at_ns = half->at_ns[mark], .end = role };

	if (!rung.at_ns || !text)
		return;
	rung.packet = !row->over_tcp && (mark == MARK_SENT || mark == MARK_CLOSE);
	if (mark == MARK_END) {
		rung.text = words_format("%s: %s", text, outcome_names[half->outcome]);
		rung.offending = row->outcome != OUTCOME_OK && role == row->decided_by;
	} else {
		rung.text = words_format("%s", text);
	}
	insert(rungs, rung);
}

/* These have no mark of their own, but one is made straight after the call that sends them. */
static void add_unmarked_packets(struct rungs *rungs, const struct half *half, enum role role)
{
	if (role == ROLE_CLIENT)
		add_packet(rungs, half->at_ns[MARK_ESTABLISHED], role, words_format("RTU sent"));
	else if (half->outcome == OUTCOME_REJECTED && half->cause == CAUSE_PLANNED)
		add_packet(rungs, half->at_ns[MARK_DESTROY], role, words_format("REJ sent"));
}

static void add_resends(struct rungs *rungs, enum role role, const char *message,
			const struct sends *sends)
{
	const struct words limit = words_format(" of at most %u", sends->limit);

	if (sends->count > 1)
		add_packet(rungs, sends->last_ns, role,
			   words_format("%s resent for the last time (%u%s resends)", message,
					sends->count - 1, sends->limit ? limit.text : ""));
}

/* Marks can have one time, and a responder hears the DREQ before it closes. */
static enum mark mark_in_turn(const struct half *half, enum mark mark)
{
	if (half->flags & HALF_CLOSER)
		return mark;
	if (mark == MARK_CLOSE)
		return MARK_DISCONNECTED;
	return mark == MARK_DISCONNECTED ? MARK_CLOSE : mark;
}

static void add_end(struct rungs *rungs, const struct row *row, enum role role)
{
	const struct half *half = &row->end[role].half;
	const struct traced *traced = &row->end[role].traced;
	struct rung repeats = { .at_ns = half->at_ns[MARK_END], .end = role };

	if (!row->over_tcp)
		add_unmarked_packets(rungs, half, role);
	for (enum mark mark = 0; mark < MARK_COUNT; mark++)
		add_mark(rungs, row, role, mark_in_turn(half, mark));
	add_resends(rungs, role, role == ROLE_CLIENT ? "REQ" : "REP", &traced->handshake);
	add_resends(rungs, role, "DREQ", &traced->dreq);
	if (!traced->dreq_repeats)
		return;
	repeats.text =
		words_format("had %u repeated DREQs: %u answered from timewait, %u statelessly",
			     traced->dreq_repeats, traced->from_timewait, traced->stateless);
	insert(rungs, repeats);
}

static uint64_t unless_zero(uint64_t value)
{
	return value ? value : UNSET;
}

/* Alike but for their times, and so for how the two ends interleave. */
bool attempts_are_alike(const struct attempt *a, const struct attempt *b)
{
	if (a->outcome != b->outcome || a->timeline.count != b->timeline.count ||
	    strcmp(a->detail, b->detail) != 0 || strcmp(a->peer.text, b->peer.text) != 0)
		return false;
	EACH(moment, a->timeline) {
		bool found = false;

		EACH(other, b->timeline)
			found |=
				moment->end == other->end && strcmp(moment->text, other->text) == 0;
		if (!found)
			return false;
	}
	return true;
}

void attempt_add_timeline(struct attempt *attempt, const struct row *row)
{
	struct rungs rungs = { .count = 0 };
	struct row aligned = *row;

	align_ends(&aligned);
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		add_end(&rungs, &aligned, role);
		attempt->comm_id[role] = unless_zero(row->end[role].traced.comm_id);
		attempt->zero_uptime_us[role] = unless_zero(row->zero_uptime_us[role]);
	}
	attempt->zero_unix_us = unless_zero(row->zero_unix_us);
	for (const struct rung *rung = rungs.list; rung < rungs.list + rungs.count; rung++) {
		struct moment *moment = ladder_add_event(&attempt->timeline, rung->at_ns, rung->end,
							 rung->text.text);

		moment->packet = rung->packet;
		moment->offending = rung->offending;
	}
}
