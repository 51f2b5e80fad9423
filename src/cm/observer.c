// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cm/observer.h"

#include <stdlib.h>

#include "base/memory.h"

struct cm_repeats {
	struct sends sends[CM_DIRECTIONS][CM_COUNTED_KINDS]; /* their counts leave out the first */
	uint32_t from_timewait, stateless;
};

void cm_observer_clear(struct cm_observer *observer)
{
	free(observer->repeats);
	*observer = (struct cm_observer){ 0 };
}

static bool has_seen_kind(const struct cm_observer *observer, enum cm_direction direction,
			  enum cm_counted kind)
{
	if (kind == CM_COUNTED_DREQ)
		return cm_observer_has_seen(observer, direction, CM_DREQ);
	return cm_observer_has_seen(observer, direction, CM_REQ) ||
	       cm_observer_has_seen(observer, direction, CM_REP) ||
	       cm_observer_has_seen(observer, direction, CM_SIDR_REQ);
}

static void count_repeat(struct cm_observer *observer, uint64_t now_ns, enum cm_direction direction,
			 enum cm_counted kind)
{
	/* An MRA changes the interval, so the gaps that follow one are not those of the usual timer. */
	const bool stretched =
		kind == CM_COUNTED_HANDSHAKE && cm_observer_has_seen(observer, CM_INBOUND, CM_MRA);
	struct sends *sends;

	if (!observer->repeats)
		observer->repeats = memory_new(1, sizeof(*observer->repeats));
	sends = &observer->repeats->sends[direction][kind];
	if (direction == CM_OUTBOUND && !stretched) {
		const uint64_t gap_ns =
			now_ns - (sends->count ? sends->last_ns : observer->first_sent_ns[kind]);

		sends->least_gap_ns =
			sends->most_gap_ns ? min_u64(sends->least_gap_ns, gap_ns) : gap_ns;
		sends->most_gap_ns = max_u64(sends->most_gap_ns, gap_ns);
	}
	sends->count++;
	sends->last_ns = now_ns;
}

/* Returns whether the message is one that a timer resends, and has passed before. */
static bool count(struct cm_observer *observer, uint64_t now_ns, enum cm_direction direction,
		  enum cm_message message)
{
	const enum cm_counted kind = message == CM_DREQ ? CM_COUNTED_DREQ : CM_COUNTED_HANDSHAKE;
	const bool is_counted = cm_timer_that_resends(message) != CM_TIMER_NONE;
	const bool is_repeat = is_counted && has_seen_kind(observer, direction, kind);

	if (is_repeat)
		count_repeat(observer, now_ns, direction, kind);
	else if (is_counted && direction == CM_OUTBOUND)
		observer->first_sent_ns[kind] = now_ns;
	observer->seen[direction] |= (uint16_t)(1U << message);
	return is_repeat;
}

/* The first DREQ may find its id gone too, so only as many DREPs count as there were repeats. */
static void count_answer(struct cm_observer *observer)
{
	struct cm_repeats *repeats = observer->repeats;

	if (!repeats || repeats->from_timewait + repeats->stateless ==
				repeats->sends[CM_INBOUND][CM_COUNTED_DREQ].count)
		return;
	if (observer->state == CM_STATE_TIMEWAIT)
		repeats->from_timewait++;
	else if (observer->state == CM_STATE_NO_ID)
		repeats->stateless++;
}

/* Returns the row by which a call, or the answer to a message, sends @message; or NULL. */
static const struct cm_row *row_that_sends(enum cm_state state, enum cm_message message,
					   unsigned int conditions, enum cm_input first_input)
{
	for (enum cm_input input = first_input; input <= CM_INPUT_DESTROY; input++) {
		const struct cm_row *row = cm_model_find(state, input, conditions);

		if (row->sends.message == message && !(row->flags & CM_FAILS))
			return row;
	}
	return NULL;
}

static enum cm_state state_after_sending(enum cm_state state, enum cm_message message,
					 unsigned int conditions)
{
	const struct cm_row *row = row_that_sends(state, message, conditions, CM_INPUT_REQ);

	/* If the state does not explain the message, then the observer has missed a step. */
	for (enum cm_state other = 0; !row && other < CM_STATE_COUNT; other++)
		row = row_that_sends(other, message, conditions, CM_INPUT_CONNECT);
	return row ? cm_row_next(row, state) : state;
}

/* Returns the timer that starts as the end enters @state. */
static enum cm_timer enter(struct cm_observer *observer, enum cm_state state)
{
	if (state == observer->state)
		return CM_TIMER_NONE;
	observer->state = (uint8_t)state;
	return cm_timer_in(state);
}

enum cm_timer cm_observe(struct cm_observer *observer, uint64_t now_ns, enum cm_direction direction,
			 enum cm_message message, unsigned int conditions)
{
	const enum cm_input input = cm_input_of(message);
	const bool is_repeat = count(observer, now_ns, direction, message);
	enum cm_timer started = CM_TIMER_NONE;

	if (direction == CM_INBOUND)
		return enter(observer,
			     cm_row_next(cm_model_find(observer->state, input, conditions),
					 observer->state));
	/* An idle id sends nothing, so the program has destroyed it. */
	if (observer->state == CM_STATE_IDLE)
		observer->state = CM_STATE_NO_ID;
	if (message == CM_DREP)
		count_answer(observer);
	/* A resend can cross its answer on the wire, so it says nothing about the state. */
	if (!is_repeat)
		started =
			enter(observer, state_after_sending(observer->state, message, conditions));
	return started == CM_TIMER_NONE ? cm_timer_that_resends(message) : started;
}

enum cm_timer cm_observe_timeout(struct cm_observer *observer, enum cm_event_type event)
{
	const struct cm_row *row = cm_timer_row_for(event);

	return row ? enter(observer, row->next) : CM_TIMER_NONE;
}

struct sends cm_observer_sends(const struct cm_observer *observer, enum cm_direction direction,
			       enum cm_counted kind)
{
	struct sends sends = { 0 };

	if (observer->repeats)
		sends = observer->repeats->sends[direction][kind];
	if (direction == CM_OUTBOUND)
		sends.first_ns = observer->first_sent_ns[kind];
	if (!sends.count)
		sends.last_ns = sends.first_ns;
	sends.count += has_seen_kind(observer, direction, kind);
	return sends;
}

struct cm_dreq_answers cm_observer_dreq_answers(const struct cm_observer *observer)
{
	const struct cm_repeats *repeats = observer->repeats;

	if (!repeats)
		return (struct cm_dreq_answers){ 0 };
	return (struct cm_dreq_answers){ repeats->sends[CM_INBOUND][CM_COUNTED_DREQ].count,
					 repeats->from_timewait, repeats->stateless };
}
