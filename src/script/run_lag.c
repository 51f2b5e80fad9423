// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Whether lag of our own explains a failure. Lag can make a timer look late, let a timer run out
 * before the statement that was to come first, and let a call overtake a packet. It cannot change
 * a field, make a timer early or lose a packet, so those failures stand however busy the hosts are.
 */
#include <errno.h>

#include "cm/timers.h"
#include "script/run_steps.h"

/* The timer that can have brought the entry, or NULL. */
static const struct kernel_timer *timer_behind(const struct talk *talk, const struct entry *entry)
{
	const struct connection *connection = &talk->connections[entry->connection];
	const enum cm_message message = entry->mad.message;
	const struct kernel_timer *timer =
		message == CM_DREQ ? &connection->dreq_timer : &connection->handshake_timer;

	if (entry->kind == ENTRY_HEARD &&
	    (message == CM_REQ || message == CM_REP || message == CM_DREQ))
		return timer->latest_ns ? timer : NULL;
	if (entry->kind != ENTRY_EVENT)
		return NULL;
	if (entry->notice.event == EVENT_TIMEWAIT_EXIT)
		return &connection->timewait;
	if (notice_status(&entry->notice) != -ETIMEDOUT)
		return NULL;
	return entry->notice.event == EVENT_DISCONNECTED ? &connection->dreq_timer :
							   &connection->handshake_timer;
}

static bool is_stimulus(const struct entry *entry)
{
	return entry->kind == ENTRY_SENT || (entry->kind == ENTRY_CALL && entry->cue != SIZE_MAX);
}

/* The last packet or call of the script on the entry's connection before the entry, or NULL. */
static const struct entry *stimulus_before(const struct talk *talk, const struct entry *entry)
{
	for (const struct entry *other = entry; other-- > talk->entries.items;)
		if (is_stimulus(other) && other->connection == entry->connection)
			return other;
	return NULL;
}

static bool starts(const struct entry *stimulus, const struct connection *connection,
		   const struct kernel_timer *timer)
{
	if (stimulus->kind == ENTRY_SENT)
		return stimulus->mad.message == CM_DREP && timer == &connection->timewait &&
		       stimulus->at_ns == timer->latest_ns;
	if (timer == &connection->handshake_timer)
		return stimulus->verb == VERB_ACCEPT || stimulus->verb == VERB_CONNECT;
	return stimulus->verb == VERB_DISCONNECT;
}

/* Whether the timer ran out while what was to stop it was still on its way. */
static bool crossed(const struct talk *talk, const struct entry *entry,
		    const struct kernel_timer *timer)
{
	const struct entry *stimulus = stimulus_before(talk, entry);

	return stimulus && !starts(stimulus, &talk->connections[entry->connection], timer) &&
	       entry->at_ns <= stimulus->at_ns + entry->lag_ns;
}

/* Whether the statement that failed would have been over by then, had the talk kept its schedule. */
static bool fell_behind(const struct talk *talk, const struct entry *entry,
			const struct kernel_timer *timer)
{
	const struct cue *cue = talk_cue_at(talk, talk->failed_cue);
	const bool ended = talk->failed_cue >= talk->script->cues.count;
	uint64_t ends_ns = talk->failed_ns;

	if (!ended && cue->kind == CUE_SILENCE)
		ends_ns = talk->cue_began_ns + timing_length_ns(talk, cue);
	else if (!ended && cue->kind != CUE_SEND && cue->kind != CUE_CALL)
		return false;
	return ends_ns <= entry->at_ns + (talk->behind_ns - timer->behind_ns) + entry->lag_ns;
}

/* Only the first timer counts, and only if it ran out before anything else went wrong. */
static const struct entry *overtaking_timer(const struct talk *talk, const struct entry *culprit)
{
	EACH(entry, talk->entries) {
		const struct kernel_timer *timer = entry->open ? timer_behind(talk, entry) : NULL;

		if (!timer)
			continue;
		if (entry->at_ns + CM_EARLY_TOLERANCE < timer->due_ns || entry->late_ns)
			return NULL;
		if (culprit && entry->at_ns > culprit->at_ns + entry->lag_ns)
			return NULL;
		return crossed(talk, entry, timer) || fell_behind(talk, entry, timer) ? entry :
											NULL;
	}
	return NULL;
}

/* Packets and calls go by different ways, so only a pause or an answer keeps them in order. */
static const struct entry *overtaking_call(const struct talk *talk, const struct entry *culprit)
{
	const struct entry *call =
		culprit->kind == ENTRY_CALL ? culprit : stimulus_before(talk, culprit);
	const struct entry *packet;
	const struct cue *pause;

	if (!call || call->kind != ENTRY_CALL || call->cue == SIZE_MAX || !call->cue)
		return NULL;
	packet = call - 1;
	pause = talk_cue_at(talk, call->cue - 1);
	if (packet->kind != ENTRY_SENT || (pause->kind != CUE_WAIT && pause->kind != CUE_SILENCE))
		return NULL;
	return call->at_ns < packet->at_ns + packet->lag_ns ? packet : NULL;
}

static struct words excuse(const struct entry *entry, const char *effect)
{
	return words_format("a host was %s behind, which can %s", units_ns(entry->lag_ns).text,
			    effect);
}

struct words talk_lag_excuse(const struct talk *talk)
{
	const struct entry *culprit =
		talk->culprit < talk->entries.count ? &talk->entries.items[talk->culprit] : NULL;
	const struct entry *entry;

	if (talk->verdict != TALK_WRONG && talk->verdict != TALK_MISTIMED &&
	    talk->verdict != TALK_MISSING)
		return words_format("%s", "");
	if (talk->verdict == TALK_MISSING && talk->overran)
		return words_format("our own socket overflowed, which loses packets");
	if (culprit && culprit->late_ns && culprit->late_ns <= culprit->lag_ns)
		return excuse(culprit, "make a timer look late");
	entry = overtaking_timer(talk, culprit);
	if (entry)
		return excuse(entry, "let a timer run out before a statement");
	entry = culprit && talk->verdict != TALK_MISTIMED ? overtaking_call(talk, culprit) : NULL;
	return entry ? excuse(entry, "let a call overtake a packet") : words_format("%s", "");
}
