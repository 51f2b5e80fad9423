// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Goes through a script's statements. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "conn/conn.h"
#include "script/run_steps.h"

/* For what should come at once. It is less than the usual resend interval, which must not do in its place. */
#define PATIENCE (2 * SECOND)
#define CALL_PATIENCE (15 * SECOND)
/* After the last statement, for what should not come. */
#define LAST_SILENCE (150 * MS)
/* With any more in a kernel's REQ, one resend takes longer than the minute that a server allows between calls. */
#define LARGEST_RESPONSE_TIMEOUT 23
/* A step that has been taken, as opposed to the time until which it waits. */
#define DONE 0

const struct cue *talk_cue_at(const struct talk *talk, size_t index)
{
	return &talk->script->cues.items[min_u64(index, talk->script->cues.count - 1)];
}

static struct entry *add_entry(struct talk *talk, enum entry_kind kind, unsigned int connection,
			       uint64_t now_ns)
{
	struct entry *entry = LIST_ADD(talk->entries);

	*entry = (struct entry){ .kind = kind,
				 .connection = connection,
				 .at_ns = now_ns,
				 .lag_ns = timing_recent_lag_ns(talk, now_ns),
				 .open = kind != ENTRY_SENT,
				 .cue = SIZE_MAX };
	return entry;
}

static struct entry *place_call(struct talk *talk, unsigned int connection, struct call *call,
				uint64_t now_ns)
{
	struct entry *entry = add_entry(talk, ENTRY_CALL, connection, now_ns);

	entry->verb = call->verb;
	call->talk = talk->number;
	talk->stage->call(talk->stage->context, call);
	return entry;
}

static void own_call(struct talk *talk, enum verb verb, enum talk_state state, uint64_t now_ns)
{
	struct call call = { .verb = verb };

	parameters_init(&call.parameters);
	talk->state = state;
	place_call(talk, 0, &call, now_ns);
}

void talk_begin(struct talk *talk, const struct script *script, const struct talk_stage *stage,
		uint64_t number, uint64_t serial, uint64_t now_ns)
{
	*talk = (struct talk){ .script = script,
			       .stage = stage,
			       .number = number,
			       .began_ns = now_ns,
			       .stepped_ns = now_ns,
			       .culprit = SIZE_MAX };
	packets_name_connections(talk, serial);
	own_call(talk, VERB_BIND, TALK_BINDING, now_ns);
}

void talk_free(struct talk *talk)
{
	free(talk->entries.items);
	talk->entries.list = (struct list){ 0 };
}

/* Only the first failure counts. The caller says what was expected, and may say more of what was observed. */
static bool fail(struct talk *talk, enum talk_verdict verdict, size_t cue,
		 const struct entry *culprit)
{
	if (talk->verdict != TALK_PASSED)
		return false;
	talk->verdict = verdict;
	talk->failed_cue = cue;
	talk->line = talk_cue_at(talk, cue)->line;
	talk->expected[0] = talk->observed[0] = '\0';
	if (!culprit)
		return true;
	talk->culprit = (size_t)(culprit - talk->entries.items);
	talk_describe(culprit, talk->observed, sizeof(talk->observed));
	return true;
}

#define EXPECTED(talk, ...) text_append((talk)->expected, sizeof((talk)->expected), __VA_ARGS__)
#define OBSERVED(talk, ...)          \
	((talk)->observed[0] = '\0', \
	 text_append((talk)->observed, sizeof((talk)->observed), __VA_ARGS__))

static struct entry *first_open(const struct talk *talk, enum entry_kind kind,
				unsigned int connection)
{
	EACH(entry, talk->entries)
		if (entry->open && entry->kind == kind &&
		    (kind == ENTRY_CALL || entry->connection == connection))
			return entry;
	return NULL;
}

uint64_t talk_oldest_call_ns(const struct talk *talk)
{
	const struct entry *call = first_open(talk, ENTRY_CALL, 0);

	return call ? call->at_ns : NEVER;
}

/* After a failure, an event that was on its way may still show that a timer had run out. */
static bool takes_more(struct talk *talk, enum entry_kind kind)
{
	if (talk->entries.count < TALK_MOST_ENTRIES)
		return talk->verdict == TALK_PASSED ? talk->state < TALK_FORGETTING :
						      kind == ENTRY_EVENT;
	if (fail(talk, TALK_WRONG, talk->cue, NULL)) {
		EXPECTED(talk, "at most %d packets and events", TALK_MOST_ENTRIES);
		OBSERVED(talk, "more");
	}
	return false;
}

void talk_hear(struct talk *talk, unsigned int connection, const struct cm_mad *mad,
	       uint64_t now_ns)
{
	if (takes_more(talk, ENTRY_HEARD))
		add_entry(talk, ENTRY_HEARD, connection, now_ns)->mad = *mad;
}

/* It takes the place of an earlier failure, since that one might be excused. */
void talk_hear_malformed(struct talk *talk, unsigned int connection, const struct cm_mad *mad,
			 const char *flaw, uint64_t now_ns)
{
	struct entry *entry;

	if (talk->verdict == TALK_MALFORMED || talk->verdict == TALK_STUCK)
		return;
	entry = add_entry(talk, ENTRY_HEARD, connection, now_ns);
	entry->mad = *mad;
	entry->malformed = true;
	talk->verdict = TALK_PASSED;
	fail(talk, TALK_MALFORMED, talk->cue, entry);
	EXPECTED(talk, "only well-formed packets");
	OBSERVED(talk, "one with %s", flaw);
}

void talk_cut_short(struct talk *talk, const char *why, uint64_t now_ns)
{
	if (fail(talk, TALK_CANNOT_RUN, talk->cue, NULL))
		text_copy(talk->observed, sizeof(talk->observed), why);
	if (talk->state != TALK_FORGETTING)
		talk->failed_ns = now_ns;
	talk->state = TALK_OVER;
	talk->ended_ns = now_ns;
}

static void give_id(struct connection *connection, const struct notice *notice)
{
	connection->has_id = true;
	connection->id = notice->id;
	connection->kernel_qpn = (uint32_t)notice->qpn;
}

static void on_return(struct talk *talk, struct entry *call, const struct notice *notice,
		      uint64_t now_ns)
{
	const uint64_t round_trip_us = (now_ns - call->at_ns) / US;
	const int32_t status = notice_status(notice);
	const bool should_fail = call->cue != SIZE_MAX && talk_cue_at(talk, call->cue)->fails;

	call->open = false;
	call->notice = *notice;
	talk_note_lag(talk, (round_trip_us - min_u64(round_trip_us, notice->took_us)) * US, now_ns);
	if (call->verb == VERB_BIND)
		talk->listener = (uint16_t)notice->port;
	if (call->verb == VERB_CONNECT && !status)
		give_id(&talk->connections[call->connection], notice);
	if (status &&
	    (call->verb == VERB_BIND || (call->verb == VERB_CONNECT && status == -EHOSTUNREACH))) {
		if (fail(talk, TALK_CANNOT_RUN, talk->cue, NULL))
			OBSERVED(talk, "the server %s: %s",
				 call->verb == VERB_BIND ? "has no RDMA port for it" :
							   "finds no route to this host",
				 strerror(-status));
	} else if (status == -EPERM) {
		if (fail(talk, TALK_CANNOT_RUN, talk->cue, NULL))
			OBSERVED(talk, "the server refuses a call that can hang its kernel; start "
				       "it with --allow-hang");
	} else if (!status == should_fail &&
		   fail(talk, TALK_WRONG, or_default(call->cue, talk->cue), call)) {
		EXPECTED(talk, "%s to %s", verb_names[call->verb],
			 should_fail ? "fail" : "succeed");
		OBSERVED(talk, "%s", status ? strerror(-status) : "success");
	}
}

/* A connection keeps the last id that it was given. Events of an earlier one are strays of the first. */
static unsigned int owner_of(const struct talk *talk, const struct notice *notice)
{
	for (unsigned int i = 0; i < SCRIPT_CONNECTIONS; i++) {
		const struct connection *connection = &talk->connections[i];

		if (notice->event == EVENT_CONNECT_REQUEST ?
			    connection->begun && connection->port == notice->port :
			    connection->has_id && connection->id == notice->id)
			return i;
	}
	return 0;
}

void talk_notice(struct talk *talk, const struct notice *notice, uint64_t now_ns)
{
	struct entry *call = first_open(talk, ENTRY_CALL, 0);

	if (notice->event == EVENT_COUNT && call)
		on_return(talk, call, notice, now_ns);
	else if (notice->event != EVENT_COUNT && takes_more(talk, ENTRY_EVENT))
		add_entry(talk, ENTRY_EVENT, owner_of(talk, notice), now_ns)->notice = *notice;
}

static const struct entry *first_unexpected(const struct talk *talk)
{
	EACH(entry, talk->entries)
		if (entry->open && entry->kind != ENTRY_CALL)
			return entry;
	return NULL;
}

static bool is_quiet(struct talk *talk, const char *when)
{
	const struct entry *entry = first_unexpected(talk);

	if (entry && fail(talk, TALK_WRONG, talk->cue, entry))
		EXPECTED(talk, "nothing %s", when);
	return !entry;
}

static uint64_t await_calls(struct talk *talk, uint64_t now_ns)
{
	const struct entry *call = first_open(talk, ENTRY_CALL, 0);
	const char *name;

	if (!call)
		return DONE;
	name = call->verb == VERB_FORGET ? "rdma_destroy_id()" : verb_names[call->verb];
	if (talk->waits_for_another)
		return NEVER;
	if (now_ns < call->at_ns + CALL_PATIENCE)
		return call->at_ns + CALL_PATIENCE;
	if (fail(talk, TALK_STUCK, or_default(call->cue, talk->cue), call)) {
		EXPECTED(talk, "%s to return", name);
		OBSERVED(talk, "no return for %s", units_ns(CALL_PATIENCE).text);
	} else {
		text_append(talk->observed, sizeof(talk->observed), "; and then %s did not return",
			    name);
		talk->verdict = TALK_STUCK;
	}
	talk->state = TALK_OVER;
	return NEVER;
}

static void make_call(struct talk *talk, const struct cue *cue, uint64_t now_ns)
{
	struct connection *connection = &talk->connections[cue->connection];
	struct call call = { .verb = cue->verb, .id = connection->id, .port = connection->port };

	parameters_init(&call.parameters);
	EACH_VALUE(value, talk->script, cue)
	{
		if (value->name == PARAMETER_COUNT)
			call.parameters.data = value->bytes;
		else
			call.parameters.of[value->name] = value->choices[0];
	}
	if (cue->verb == VERB_CONNECT) {
		connection->begun = connection->kernel_is_active = true;
		connection->packet_lifetime = call.parameters.of[PARAMETER_PACKET_LIFETIME];
	}
	if (cue->verb == VERB_DESTROY)
		connection->has_id = false;
	place_call(talk, cue->connection, &call, now_ns)->cue = talk->cue;
}

static void cause(struct talk *talk, const struct cue *cue, uint64_t now_ns)
{
	struct cm_mad mad;

	if (!is_quiet(talk, "before this line"))
		return;
	if (!talk->was_causing) {
		talk->cause_ns = now_ns;
		talk->behind_at_cause_ns = talk->behind_ns;
	}
	if (cue->kind == CUE_CALL) {
		make_call(talk, cue, now_ns);
		return;
	}
	packets_compose(talk, cue, &mad, now_ns);
	add_entry(talk, ENTRY_SENT, cue->connection, now_ns)->mad = mad;
	talk->stage->send(talk->stage->context, &mad);
}

static void take(struct talk *talk, struct entry *entry, uint64_t earliest_ns)
{
	struct connection *connection = &talk->connections[entry->connection];
	const enum cm_message message =
		entry->kind == ENTRY_HEARD ? entry->mad.message : CM_MESSAGE_COUNT;
	const enum conn_event_type event =
		entry->kind == ENTRY_EVENT ? entry->notice.event : EVENT_COUNT;

	entry->open = false;
	if (entry->kind == ENTRY_HEARD)
		packets_learn(connection, &entry->mad);
	if (message == CM_REQ || message == CM_REP)
		connection->handshake_timer = timing_started_by(talk, entry, earliest_ns, false);
	if (message == CM_DREQ)
		connection->dreq_timer = timing_started_by(talk, entry, earliest_ns, false);
	if (!connection->timewait.latest_ns &&
	    ((message == CM_DREP && cm_get(&entry->mad, CM_LOCAL_ID) == connection->kernel_id &&
	      cm_get(&entry->mad, CM_REMOTE_ID) == connection->our_id) ||
	     (event == EVENT_DISCONNECTED && notice_status(&entry->notice))))
		connection->timewait = timing_started_by(talk, entry, earliest_ns, true);
	if (event != EVENT_CONNECT_REQUEST)
		return;
	give_id(connection, &entry->notice);
	connection->kernel_id = 0;
	connection->kernel_dreq_tid = 0;
	connection->had_rep = connection->had_mra = false;
	connection->handshake_timer = connection->dreq_timer = connection->timewait =
		(struct kernel_timer){ 0 };
}

static void say_expected(struct talk *talk, const struct cue *cue, const char *with)
{
	EXPECTED(talk, "%s%s", match_subject(cue).text, with);
	if (cue_has_time(cue))
		EXPECTED(talk, " after %s", units_ns(timing_length_ns(talk, cue)).text);
	if (cue > talk->script->cues.items && cue[-1].kind == CUE_EITHER)
		EXPECTED(talk, " or another branch");
}

static void fail_timer(struct talk *talk, const struct entry *entry)
{
	const struct cue *cue = talk_cue_at(talk, entry->cue);

	fail(talk, TALK_MISTIMED, entry->cue, entry);
	say_expected(talk, cue, "");
	OBSERVED(talk, "%s after %s", match_subject(cue).text, units_ns(entry->after_ns).text);
}

/* Where lag may have made it late, the talk goes on, since the rest may show a failure of its own. */
static void judge_timer(struct talk *talk, const struct cue *cue, struct entry *entry)
{
	const struct window window = timing_window(talk, cue);

	entry->cue = talk->cue;
	entry->after_ns =
		entry->at_ns - min_u64(entry->at_ns, timing_start_of(talk, cue).latest_ns);
	entry->late_ns = entry->at_ns - min_u64(entry->at_ns, window.latest_ns);
	if (entry->at_ns < window.earliest_ns || entry->late_ns > entry->lag_ns)
		fail_timer(talk, entry);
	else
		take(talk, entry, window.earliest_ns);
}

static void judge(struct talk *talk, const struct cue *cue, struct entry *entry)
{
	struct mismatch mismatch;

	if (!match_entry(talk, cue, entry, &mismatch)) {
		fail(talk, TALK_WRONG, talk->cue, entry);
		say_expected(talk, cue, mismatch.expected.text);
		if (mismatch.observed.text[0])
			OBSERVED(talk, "%s%s", match_subject(cue).text, mismatch.observed.text);
	} else if (!cue_has_time(cue)) {
		take(talk, entry, talk->cause_ns);
	} else {
		judge_timer(talk, cue, entry);
	}
}

static struct entry *candidate_for(const struct talk *talk, const struct cue *cue)
{
	return first_open(talk, cue->kind == CUE_PACKET ? ENTRY_HEARD : ENTRY_EVENT,
			  cue->connection);
}

/* It waits a while past "late", so as to say how late. */
static uint64_t gives_up_ns(struct talk *talk, const struct cue *cue)
{
	if (cue->kind == CUE_SILENCE)
		return talk->cue_began_ns + timing_length_ns(talk, cue) + talk->lag_ns;
	if (!cue_has_time(cue))
		return talk->cue_began_ns + PATIENCE + talk->lag_ns;
	return timing_start_of(talk, cue).latest_ns + talk_latest_ns(timing_length_ns(talk, cue)) +
	       PATIENCE + talk->lag_ns;
}

/* What came in its place is likely to be the cause. */
static void miss(struct talk *talk, const struct cue *cue, uint64_t waited_ns)
{
	const struct entry *other = first_unexpected(talk);
	char instead[sizeof(talk->observed)];

	fail(talk, TALK_MISSING, talk->cue, other);
	text_copy(instead, sizeof(instead), talk->observed);
	say_expected(talk, cue, "");
	OBSERVED(talk, "no %s for %s%s%s", cue->kind == CUE_PACKET ? "packet" : "event",
		 units_ns(waited_ns).text, other ? ", but " : "", instead);
}

static uint64_t expect(struct talk *talk, const struct cue *cue, uint64_t now_ns)
{
	struct entry *entry = candidate_for(talk, cue);
	const uint64_t since_ns =
		cue_has_time(cue) ? timing_start_of(talk, cue).latest_ns : talk->cue_began_ns;

	if (entry)
		judge(talk, cue, entry);
	else if (now_ns < gives_up_ns(talk, cue))
		return gives_up_ns(talk, cue);
	else
		miss(talk, cue, now_ns - since_ns);
	return DONE;
}

/* Takes the first branch whose first statement has been met. Failing that, a silent one, or the first. */
static uint64_t choose(struct talk *talk, uint64_t now_ns)
{
	size_t fallback = talk->cue;
	uint64_t until_ns = 0;

	for (size_t at = talk->cue; talk_cue_at(talk, at)->kind != CUE_END;
	     at += talk_cue_at(talk, at)->to_next) {
		const struct cue *head = talk_cue_at(talk, at + 1);
		const struct entry *entry =
			head->kind == CUE_SILENCE ? NULL : candidate_for(talk, head);
		struct mismatch mismatch;

		if (entry && match_entry(talk, head, entry, &mismatch)) {
			talk->cue = at;
			return DONE;
		}
		if (head->kind == CUE_SILENCE)
			fallback = at;
		until_ns = max_u64(until_ns, gives_up_ns(talk, head));
	}
	if (talk_cue_at(talk, fallback + 1)->kind == CUE_SILENCE)
		until_ns = gives_up_ns(talk, talk_cue_at(talk, fallback + 1));
	if (now_ns < until_ns)
		return until_ns;
	talk->cue = fallback;
	return DONE;
}

static bool watch_is_over(struct talk *talk, const struct cue *cue)
{
	EACH(entry, talk->entries) {
		if (!entry->open || entry->kind == ENTRY_CALL)
			continue;
		take(talk, entry, talk->cause_ns);
		if (entry->kind == ENTRY_EVENT && entry->notice.event == cue->event)
			return true;
	}
	return false;
}

static uint64_t watch(struct talk *talk, const struct cue *cue, uint64_t now_ns)
{
	const uint64_t ends_ns = talk->cue_began_ns + timing_length_ns(talk, cue) + talk->lag_ns;

	if (watch_is_over(talk, cue))
		return DONE;
	if (now_ns < ends_ns)
		return ends_ns;
	if (cue->event != EVENT_COUNT && !cue->may_not_come &&
	    fail(talk, TALK_MISSING, talk->cue, NULL)) {
		EXPECTED(talk, "%s within %s", conn_event_names[cue->event],
			 units_ns(timing_length_ns(talk, cue)).text);
		OBSERVED(talk, "no such event");
	}
	return DONE;
}

static uint64_t perform(struct talk *talk, const struct cue *cue, uint64_t now_ns)
{
	const uint64_t length_ns = timing_length_ns(talk, cue);
	const uint64_t ends_ns = talk->cue_began_ns + length_ns;

	switch (cue->kind) {
	case CUE_SEND:
	case CUE_CALL:
		cause(talk, cue, now_ns);
		break;
	case CUE_PACKET:
	case CUE_EVENT:
		return expect(talk, cue, now_ns);
	case CUE_SILENCE:
		return is_quiet(talk, words_format("for %s", units_ns(length_ns).text).text) &&
				       now_ns < ends_ns ?
			       ends_ns :
			       DONE;
	case CUE_WAIT:
		return now_ns < ends_ns ? ends_ns : DONE;
	case CUE_WATCH:
		return watch(talk, cue, now_ns);
	case CUE_EITHER:
		return choose(talk, now_ns);
	case CUE_OR:
		while (talk_cue_at(talk, talk->cue)->kind != CUE_END)
			talk->cue += talk_cue_at(talk, talk->cue)->to_next;
		break;
	case CUE_END:
		break;
	}
	return DONE;
}

/* What "response" comes to is known only now, and a faulty kernel could make it hours. */
static bool can_wait_for(struct talk *talk, const struct cue *cue)
{
	const struct connection *connection = &talk->connections[cue->connection];
	const bool is_absurd = connection->kernel_is_active &&
			       connection->response_timeout > LARGEST_RESPONSE_TIMEOUT;

	if (cue->time.responses == 0 ||
	    (!is_absurd && timing_length_ns(talk, cue) <= SCRIPT_LONGEST_TIME))
		return true;
	if (fail(talk, TALK_CANNOT_RUN, talk->cue, NULL))
		OBSERVED(talk,
			 "%s REQ has a response timeout of %" PRIu64
			 ", so line %zu would wait %s; the limit is %s",
			 connection->kernel_is_active ? "the kernel's" : "our",
			 connection->response_timeout, cue->line,
			 units_ns(timing_length_ns(talk, cue)).text,
			 is_absurd ?
				 words_format("a timeout of %d", LARGEST_RESPONSE_TIMEOUT).text :
				 "an hour");
	return false;
}

/* rdma_cm does not look at the IP header of a REQ for a listener on a GID. */
static bool can_send(struct talk *talk, const struct cue *cue)
{
	if (cue->kind != CUE_SEND || !talk->stage->path.by_gid)
		return true;
	EACH_VALUE(value, talk->script, cue)
	{
		if (value->name < CM_CMA_VERSION || value->name > CM_DESTINATION_IP)
			continue;
		if (fail(talk, TALK_CANNOT_RUN, talk->cue, NULL))
			OBSERVED(talk,
				 "line %zu needs a listener on an IP address, and the server has "
				 "none in this partition",
				 cue->line);
		return false;
	}
	return true;
}

/* An "either" waits for the first statements of all its branches. */
static bool can_wait(struct talk *talk, const struct cue *cue)
{
	if (cue->kind != CUE_EITHER)
		return can_wait_for(talk, cue);
	for (; cue->kind != CUE_END; cue += cue->to_next)
		if (!can_wait_for(talk, cue + 1))
			return false;
	return true;
}

/*
 * Calls in a row on one id go at once, so that a short timer cannot run out between them.
 * Any other statement waits until they have returned.
 */
static uint64_t run_cue(struct talk *talk, uint64_t now_ns)
{
	const struct cue *cue = talk_cue_at(talk, talk->cue);
	const bool goes_at_once =
		cue->kind == CUE_CALL && talk->connections[cue->connection].has_id;
	uint64_t until_ns = goes_at_once ? DONE : await_calls(talk, now_ns);

	if (until_ns != DONE)
		return until_ns;
	if (!talk->cue_began_ns) {
		talk->cue_began_ns = now_ns;
		timing_end_step(talk, 0, now_ns);
	}
	until_ns = can_send(talk, cue) && can_wait(talk, cue) ? perform(talk, cue, now_ns) : DONE;
	if (until_ns != DONE || talk->verdict != TALK_PASSED)
		return until_ns;
	if (cue->kind != CUE_EITHER)
		timing_end_step(talk, or_default(timing_length_ns(talk, cue), 0), now_ns);
	talk->was_causing = cue->kind == CUE_SEND || cue->kind == CUE_CALL;
	/* A branch has been waiting since its "either". */
	if (cue->kind != CUE_EITHER)
		talk->cue_began_ns = 0;
	talk->cue++;
	return DONE;
}

/* A timer that only lag kept within its bounds was not shown to be right. */
static bool was_on_time(struct talk *talk)
{
	EACH(entry, talk->entries) {
		if (entry->late_ns) {
			fail_timer(talk, entry);
			return false;
		}
	}
	return true;
}

/* After the last statement: a short silence, then a ping, which brings any event still on its way. */
static uint64_t wind_down(struct talk *talk, uint64_t now_ns)
{
	const uint64_t until_ns = await_calls(talk, now_ns);

	if (until_ns != DONE)
		return until_ns;
	if (!talk->cue_began_ns) {
		talk->cue_began_ns = now_ns;
		timing_end_step(talk, 0, now_ns);
	}
	if (talk->state == TALK_RUNNING && now_ns < talk->cue_began_ns + LAST_SILENCE)
		return talk->cue_began_ns + LAST_SILENCE;
	if (talk->state == TALK_RUNNING)
		own_call(talk, VERB_PING, TALK_SETTLING, now_ns);
	else if (is_quiet(talk, "after the last line") && was_on_time(talk))
		own_call(talk, VERB_FORGET, TALK_FORGETTING, now_ns);
	return DONE;
}

uint64_t talk_advance(struct talk *talk, uint64_t now_ns)
{
	uint64_t until_ns = DONE;

	while (until_ns == DONE && talk->state != TALK_OVER) {
		if (talk->verdict != TALK_PASSED && talk->state != TALK_FORGETTING) {
			talk->failed_ns = now_ns;
			own_call(talk, VERB_FORGET, TALK_FORGETTING, now_ns);
		}
		if (talk->state == TALK_RUNNING && talk->cue < talk->script->cues.count) {
			until_ns = run_cue(talk, now_ns);
		} else if (talk->state == TALK_RUNNING || talk->state == TALK_SETTLING) {
			until_ns = wind_down(talk, now_ns);
		} else {
			until_ns = await_calls(talk, now_ns);
			if (until_ns == DONE)
				talk->state =
					talk->state == TALK_BINDING ? TALK_RUNNING : TALK_OVER;
		}
	}
	talk->ended_ns = now_ns;
	return talk->state == TALK_OVER ? NEVER : until_ns;
}
