// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Builds the ladder of an attempt in an ordinary run, from the marks in its records. */
#include <string.h>

#include "result/align.h"
#include "result/attempt.h"
#include "result/lines.h"
#include "result/losses.h"

/*
 * Beside its marks an end can have an RTU or a REJ, two resent messages, repeated DREQs, and the
 * DREP that answered the last of those.
 */
#define MOST_STEPS (ROLE_COUNT * (MARK_COUNT + 5))

struct timed_step {
	uint64_t at_ns;
	enum role end;
	struct words text;
	bool packet, offending;
	enum loss_evidence loss;
};

/* Sorted by time in nanoseconds. A ladder keeps only microseconds. */
struct timed_steps {
	struct timed_step list[MOST_STEPS];
	size_t count;
	struct losses losses;
};

/* No loss is seen directly, so each says what it was inferred from. */
static const char *const loss_notes[] = {
	[EVIDENCE_NONE] = "",
	[EVIDENCE_READ_LATE] = " (read late, or lost)",
	[EVIDENCE_TIMEOUT] = " (loss inferred from a timeout)",
	[EVIDENCE_RESEND] = " (loss inferred from a resend)",
};

static const char *mark_text(const struct conn_result *conn, enum role role, enum mark mark)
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
	const struct conn_record *record = &conn->end[role].record;

	if (conn->over_tcp && over_tcp[mark][role])
		return over_tcp[mark][role];
	if (mark == MARK_CLOSE && record->flags & RECORD_CLOSER)
		return "DREQ sent";
	if (mark == MARK_DISCONNECTED && record->outcome == OUTCOME_DREQ_TIMEOUT)
		return "DISCONNECTED with ETIMEDOUT";
	return texts[mark][role];
}

static void insert(struct timed_steps *steps, struct timed_step step)
{
	size_t i = steps->count++;

	for (; i && steps->list[i - 1].at_ns > step.at_ns; i--)
		steps->list[i] = steps->list[i - 1];
	steps->list[i] = step;
}

static void add_packet(struct timed_steps *steps, uint64_t at_ns, enum role from, struct words text,
		       enum loss_evidence loss)
{
	const struct timed_step step = {
		.at_ns = at_ns, .end = from, .text = text, .packet = true, .loss = loss
	};

	if (at_ns)
		insert(steps, step);
}

static enum cm_message handshake_of(enum role role)
{
	return role == ROLE_CLIENT ? CM_REQ : CM_REP;
}

static enum cm_message message_at(const struct conn_record *record, enum role role, enum mark mark)
{
	if (mark == MARK_SENT)
		return handshake_of(role);
	return record->flags & RECORD_CLOSER ? CM_DREQ : CM_DREP;
}

static void add_mark(struct timed_steps *steps, const struct conn_result *conn, enum role role,
		     enum mark mark)
{
	const struct conn_record *record = &conn->end[role].record;
	const char *text = mark_text(conn, role, mark);
	struct timed_step step = { .at_ns = record->at_ns[mark], .end = role };

	if (!step.at_ns || !text)
		return;
	step.packet = !conn->over_tcp && (mark == MARK_SENT || mark == MARK_CLOSE);
	if (step.packet)
		step.loss = steps->losses.first[message_at(record, role, mark)];
	if (mark == MARK_END) {
		step.text = words_format("%s: %s", text, outcome_names[record->outcome]);
		step.offending = conn->outcome != OUTCOME_OK && role == conn->decided_by;
	} else {
		step.text = words_format("%s", text);
	}
	insert(steps, step);
}

/* The RTU and the REJ have no marks, but another mark is set right after each is sent. */
static void add_unmarked_packets(struct timed_steps *steps, const struct conn_record *record,
				 enum role role)
{
	if (role == ROLE_CLIENT)
		add_packet(steps, record->at_ns[MARK_ESTABLISHED], role, words_format("RTU sent"),
			   steps->losses.first[CM_RTU]);
	else if (record->outcome == OUTCOME_REJECTED && record->cause == CAUSE_PLANNED)
		add_packet(steps, record->at_ns[MARK_DESTROY], role, words_format("REJ sent"),
			   steps->losses.first[CM_REJ]);
}

static void add_resends(struct timed_steps *steps, enum role role, enum cm_message message,
			const struct sends *sends)
{
	const struct words limit = words_format(" of at most %u", sends->limit);

	if (sends->count > 1)
		add_packet(steps, sends->last_ns, role,
			   words_format("%s resent for the last time (%u%s resends)",
					cm_message_titles[message], sends->count - 1,
					sends->limit ? limit.text : ""),
			   steps->losses.last[message]);
}

/* The CM answers a repeated DREQ by itself, so no record has the time of that DREP. */
static void add_repeated_drep(struct timed_steps *steps, const struct conn_result *conn,
			      enum role role)
{
	const struct end_record *closer = &conn->end[!role];
	const uint64_t resend_ns = closer->traced.dreq.last_ns;

	if (steps->losses.first[CM_DREP] == EVIDENCE_RESEND &&
	    closer->record.flags & RECORD_CLOSER && closer->record.outcome == OUTCOME_OK &&
	    closer->record.at_ns[MARK_DISCONNECTED] > resend_ns + 1)
		add_packet(steps, resend_ns + 1, role,
			   words_format("DREP sent again (inferred, not timed)"), EVIDENCE_NONE);
}

/* The total of the repeated DREQs follows the last of them, which can outlive this end's id. */
static void add_repeats(struct timed_steps *steps, const struct conn_result *conn, enum role role)
{
	const struct traced *traced = &conn->end[role].traced;
	struct timed_step step = { .end = role };

	if (!traced->dreq_repeats)
		return;
	step.at_ns = max_u64(conn->end[role].record.at_ns[MARK_END],
			     conn->end[!role].traced.dreq.last_ns + 1);
	step.text = words_format(
		"had %s: %u answered from timewait, %u statelessly",
		text_count(traced->dreq_repeats, "repeated DREQ", "repeated DREQs").text,
		traced->from_timewait, traced->stateless);
	insert(steps, step);
}

/* Orders marks with equal times: a responder sees DISCONNECTED before it sends its DREP. */
static enum mark mark_in_turn(const struct conn_record *record, enum mark mark)
{
	if (record->flags & RECORD_CLOSER)
		return mark;
	if (mark == MARK_CLOSE)
		return MARK_DISCONNECTED;
	return mark == MARK_DISCONNECTED ? MARK_CLOSE : mark;
}

static void add_end(struct timed_steps *steps, const struct conn_result *conn, enum role role)
{
	const struct conn_record *record = &conn->end[role].record;
	const struct traced *traced = &conn->end[role].traced;

	for (enum mark mark = 0; mark < MARK_COUNT; mark++) {
		/* Steps with equal times keep this order, and the RTU must follow the REP. */
		if (mark == MARK_ESTABLISHED && !conn->over_tcp)
			add_unmarked_packets(steps, record, role);
		add_mark(steps, conn, role, mark_in_turn(record, mark));
	}
	add_resends(steps, role, handshake_of(role), &traced->handshake);
	add_resends(steps, role, CM_DREQ, &traced->dreq);
	add_repeated_drep(steps, conn, role);
	add_repeats(steps, conn, role);
}

static uint64_t unless_zero(uint64_t value)
{
	return value ? value : UNSET;
}

/* Compares two attempts, ignoring their times and so the order of their steps. */
bool attempts_are_alike(const struct attempt *a, const struct attempt *b)
{
	if (a->outcome != b->outcome || a->timeline.count != b->timeline.count ||
	    strcmp(a->detail, b->detail) != 0 || strcmp(a->peer.text, b->peer.text) != 0)
		return false;
	EACH(step, a->timeline) {
		bool found = false;

		EACH(other, b->timeline)
			found |= step->end == other->end && strcmp(step->text, other->text) == 0;
		if (!found)
			return false;
	}
	return true;
}

void attempt_add_timeline(struct attempt *attempt, const struct conn_result *conn)
{
	struct timed_steps steps = { .count = 0 };
	struct conn_result aligned = *conn;

	align_ends(&aligned);
	steps.losses = losses_find(&aligned);
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		add_end(&steps, &aligned, role);
		attempt->comm_id[role] = unless_zero(conn->end[role].traced.comm_id);
		attempt->zero_uptime_us[role] = unless_zero(conn->zero_uptime_us[role]);
	}
	attempt->zero_unix_us = unless_zero(conn->zero_unix_us);
	for (const struct timed_step *step = steps.list; step < steps.list + steps.count; step++) {
		struct ladder_step *added = ladder_add_event(&attempt->timeline, step->at_ns,
							     step->end, step->text.text);

		LINE_APPEND(*added, "%s", loss_notes[step->loss]);
		added->packet = step->packet;
		added->lost = loss_is_shown(step->loss);
		added->offending = step->offending;
	}
}
