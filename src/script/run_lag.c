// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Decides whether measured lag explains a failure. Lag can make a timer look late, let a timer run
 * out before a statement that was to come first, and let a call overtake a packet. Lag cannot
 * change a field, make a timer early or lose a packet, so those failures stand however busy the
 * hosts are.
 */
#include "cm/timers.h"
#include "script/run_steps.h"

/* The timer that can have brought the entry, or NULL. A first transmission has none. */
static const struct kernel_timer *timer_of(const struct script_run *run,
					   const struct script_entry *entry)
{
	const enum cm_timer kind = timer_behind(entry);
	const struct kernel_timer *timer = &run->connections[entry->connection].timers[kind];

	if (kind == CM_TIMER_NONE || (entry->kind == ENTRY_HEARD && !timer->latest_ns))
		return NULL;
	return timer;
}

static bool is_stimulus(const struct script_entry *entry)
{
	return entry->kind == ENTRY_SENT ||
	       (entry->kind == ENTRY_CALL && entry->statement != SIZE_MAX);
}

/*
 * Returns the last packet or call that the script made on the entry's connection before it, or
 * NULL.
 */
static const struct script_entry *stimulus_before(const struct script_run *run,
						  const struct script_entry *entry)
{
	for (const struct script_entry *other = entry; other-- > run->entries.items;)
		if (is_stimulus(other) && other->connection == entry->connection)
			return other;
	return NULL;
}

static bool starts(const struct script_entry *stimulus, const struct script_conn *connection,
		   const struct kernel_timer *timer)
{
	if (stimulus->kind == ENTRY_SENT)
		return timer == &connection->timers[CM_TIMER_TIMEWAIT] &&
		       stimulus->at_ns == timer->latest_ns;
	if (timer == &connection->timers[CM_TIMER_HANDSHAKE])
		return stimulus->op == AGENT_ACCEPT || stimulus->op == AGENT_CONNECT;
	return stimulus->op == AGENT_DISCONNECT;
}

/* Whether the timer ran out while the packet or call that was to stop it was still on its way. */
static bool crossed(const struct script_run *run, const struct script_entry *entry,
		    const struct kernel_timer *timer)
{
	const struct script_entry *stimulus = stimulus_before(run, entry);

	return stimulus && !starts(stimulus, &run->connections[entry->connection], timer) &&
	       entry->at_ns <= stimulus->at_ns + entry->lag_ns;
}

/* Whether the failed statement would have ended before the timer, had the run not fallen behind. */
static bool fell_behind(const struct script_run *run, const struct script_entry *entry,
			const struct kernel_timer *timer)
{
	const struct statement *statement = script_run_statement_at(run, run->failed_statement);
	const bool ended = run->failed_statement >= run->script->statements.count;
	uint64_t ends_ns = run->failed_ns;

	if (!ended && statement->kind == STATEMENT_SILENCE)
		ends_ns = run->statement_began_ns + timing_length_ns(run, statement);
	else if (!ended && statement->kind != STATEMENT_SEND && statement->kind != STATEMENT_CALL)
		return false;
	return ends_ns <= entry->at_ns + (run->behind_ns - timer->behind_ns) + entry->lag_ns;
}

/*
 * Returns the entry of a timer that ran out only because of lag, or NULL. Only the first unexpected
 * timer can be that, and only if it ran out before anything else went wrong.
 */
static const struct script_entry *overtaking_timer(const struct script_run *run,
						   const struct script_entry *culprit)
{
	EACH(entry, run->entries) {
		const struct kernel_timer *timer = entry->open ? timer_of(run, entry) : NULL;

		if (!timer)
			continue;
		if (entry->at_ns + CM_EARLY_TOLERANCE < timer->due_ns || entry->late_ns)
			return NULL;
		if (culprit && entry->at_ns > culprit->at_ns + entry->lag_ns)
			return NULL;
		return crossed(run, entry, timer) || fell_behind(run, entry, timer) ? entry : NULL;
	}
	return NULL;
}

/*
 * Returns the packet that a call may have overtaken, or NULL. Packets and calls travel by different
 * ways, so a scenario keeps them in order with a pause, and lag can use that pause up.
 */
static const struct script_entry *overtaking_call(const struct script_run *run,
						  const struct script_entry *culprit)
{
	const struct script_entry *call =
		culprit->kind == ENTRY_CALL ? culprit : stimulus_before(run, culprit);
	const struct script_entry *packet;
	const struct statement *pause;

	if (!call || call->kind != ENTRY_CALL || call->statement == SIZE_MAX || !call->statement)
		return NULL;
	packet = call - 1;
	pause = script_run_statement_at(run, call->statement - 1);
	if (packet->kind != ENTRY_SENT ||
	    (pause->kind != STATEMENT_WAIT && pause->kind != STATEMENT_SILENCE))
		return NULL;
	return call->at_ns < packet->at_ns + packet->lag_ns ? packet : NULL;
}

static struct words excuse(const struct script_entry *entry, const char *effect)
{
	return words_format("a host was delayed by %s, which can %s", units_ns(entry->lag_ns).text,
			    effect);
}

struct words script_run_lag_excuse(const struct script_run *run)
{
	const struct script_entry *culprit =
		run->culprit < run->entries.count ? &run->entries.items[run->culprit] : NULL;
	const struct script_entry *entry;

	if (run->verdict != SCRIPT_WRONG && run->verdict != SCRIPT_MISTIMED &&
	    run->verdict != SCRIPT_MISSING)
		return words_format("%s", "");
	if (run->verdict == SCRIPT_MISSING && run->overran)
		return words_format("the client's socket buffer overflowed, which loses packets");
	if (culprit && culprit->late_ns && culprit->late_ns <= culprit->lag_ns)
		return excuse(culprit, "make a timer look late");
	entry = overtaking_timer(run, culprit);
	if (entry)
		return excuse(entry, "let a timer run out before the step that stops it");
	entry = culprit && run->verdict != SCRIPT_MISTIMED ? overtaking_call(run, culprit) : NULL;
	return entry ? excuse(entry, "let a call overtake a packet") : words_format("%s", "");
}
