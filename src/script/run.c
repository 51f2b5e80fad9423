// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Carries out a scenario's statements in turn, and records what the kernel does meanwhile. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "conn/conn.h"
#include "script/run_steps.h"

/*
 * How long to wait for an answer that needs no timer. The wait is less than the usual resend
 * interval, so that a resend cannot pass for a first answer.
 */
#define PATIENCE (2 * SECOND)
#define CALL_PATIENCE (15 * SECOND)
/* How long to listen after the last statement, for packets that should not come. */
#define LAST_SILENCE (150 * MS)
/* A server allows a minute between calls. With a larger timeout, one resend would take longer. */
#define LARGEST_RESPONSE_TIMEOUT 23
/* The functions below return the time until which they must wait, or this if they are done. */
#define DONE 0

const struct statement *script_run_statement_at(const struct script_run *run, size_t index)
{
	return &run->script->statements.items[min_u64(index, run->script->statements.count - 1)];
}

static struct script_entry *add_entry(struct script_run *run, enum script_entry_kind kind,
				      unsigned int connection, uint64_t now_ns)
{
	struct script_entry *entry = LIST_ADD(run->entries);

	*entry = (struct script_entry){ .kind = kind,
					.connection = connection,
					.at_ns = now_ns,
					.lag_ns = timing_recent_lag_ns(run, now_ns),
					.open = kind != ENTRY_SENT,
					.statement = SIZE_MAX };
	return entry;
}

static struct script_entry *make_call(struct script_run *run, unsigned int connection,
				      struct agent_request *call, uint64_t now_ns)
{
	struct script_entry *entry = add_entry(run, ENTRY_CALL, connection, now_ns);

	entry->op = call->op;
	call->run = run->number;
	run->io->call(run->io->context, call);
	return entry;
}

static void own_call(struct script_run *run, enum agent_op op, enum script_state state,
		     uint64_t now_ns)
{
	struct agent_request call = { .op = op };

	parameters_init(&call.parameters);
	if (op == AGENT_BIND) {
		call.parameters.of[PARAMETER_PORT_SPACE] = run->port_space;
		call.parameters.of[PARAMETER_BAD_LAP] =
			run->io->path.infiniband && script_has_bad_lap(run->script);
	}
	run->state = state;
	make_call(run, 0, &call, now_ns);
}

void script_run_begin(struct script_run *run, const struct script *script,
		      const struct script_io *io, uint64_t number, uint64_t serial, uint64_t now_ns)
{
	*run = (struct script_run){ .script = script,
				    .io = io,
				    .number = number,
				    .port_space = script_port_space(script),
				    .began_ns = now_ns,
				    .stepped_ns = now_ns,
				    .culprit = SIZE_MAX };
	packets_name_connections(run, serial);
	own_call(run, AGENT_BIND, SCRIPT_BINDING, now_ns);
}

void script_run_free(struct script_run *run)
{
	for (size_t i = 0; i < SCRIPT_CONNECTIONS; i++)
		cm_observer_clear(&run->connections[i].kernel);
	free(run->entries.items);
	run->entries.list = (struct list){ 0 };
}

/*
 * Records a failure, and returns false if there was an earlier one, which stands. The caller then
 * adds what was expected, and may reword what was observed.
 */
static bool fail(struct script_run *run, enum script_verdict verdict, size_t statement,
		 const struct script_entry *culprit)
{
	if (run->verdict != SCRIPT_PASSED)
		return false;
	run->verdict = verdict;
	run->failed_statement = statement;
	run->line = script_run_statement_at(run, statement)->line;
	run->expected[0] = run->observed[0] = '\0';
	if (!culprit)
		return true;
	run->culprit = (size_t)(culprit - run->entries.items);
	script_describe_entry(culprit, run->observed, sizeof(run->observed));
	return true;
}

#define EXPECTED(run, ...) text_append((run)->expected, sizeof((run)->expected), __VA_ARGS__)
#define OBSERVED(run, ...)          \
	((run)->observed[0] = '\0', \
	 text_append((run)->observed, sizeof((run)->observed), __VA_ARGS__))

static struct script_entry *first_open(const struct script_run *run, enum script_entry_kind kind,
				       unsigned int connection)
{
	EACH(entry, run->entries)
		if (entry->open && entry->kind == kind &&
		    (kind == ENTRY_CALL || entry->connection == connection))
			return entry;
	return NULL;
}

uint64_t script_run_oldest_call_ns(const struct script_run *run)
{
	const struct script_entry *call = first_open(run, ENTRY_CALL, 0);

	return call ? call->at_ns : NEVER;
}

/*
 * Whether to record another packet or event. Events are still recorded after a failure, because one
 * that was on its way may show that a timer had run out.
 */
static bool takes_more(struct script_run *run, enum script_entry_kind kind)
{
	if (run->entries.count < SCRIPT_MOST_ENTRIES)
		return run->verdict == SCRIPT_PASSED ? run->state < SCRIPT_FORGETTING :
						       kind == ENTRY_EVENT;
	if (fail(run, SCRIPT_WRONG, run->statement, NULL)) {
		EXPECTED(run, "at most %d packets and events", SCRIPT_MOST_ENTRIES);
		OBSERVED(run, "more");
	}
	return false;
}

void script_run_receive(struct script_run *run, unsigned int connection, const struct cm_mad *mad,
			const struct cm_headers *headers, uint64_t now_ns)
{
	struct script_entry *entry;

	if (!takes_more(run, ENTRY_HEARD))
		return;
	entry = add_entry(run, ENTRY_HEARD, connection, now_ns);
	entry->mad = *mad;
	if (headers)
		entry->headers = *headers;
}

/* A malformed packet replaces an earlier failure, since lag or a "todo" might excuse that one. */
void script_run_receive_malformed(struct script_run *run, unsigned int connection,
				  const struct cm_mad *mad, const char *flaw, uint64_t now_ns)
{
	struct script_entry *entry;

	if (run->verdict == SCRIPT_MALFORMED || run->verdict == SCRIPT_STUCK)
		return;
	entry = add_entry(run, ENTRY_HEARD, connection, now_ns);
	entry->mad = *mad;
	entry->malformed = true;
	run->verdict = SCRIPT_PASSED;
	fail(run, SCRIPT_MALFORMED, run->statement, entry);
	EXPECTED(run, "only well-formed packets");
	OBSERVED(run, "one with %s", flaw);
}

void script_run_cut_short(struct script_run *run, const char *why, uint64_t now_ns)
{
	if (fail(run, SCRIPT_CANNOT_RUN, run->statement, NULL))
		text_copy(run->observed, sizeof(run->observed), why);
	if (run->state != SCRIPT_FORGETTING)
		run->failed_ns = now_ns;
	run->state = SCRIPT_OVER;
	run->ended_ns = now_ns;
}

static void give_id(struct script_conn *connection, const struct agent_reply *reply)
{
	connection->has_id = true;
	connection->id = reply->id;
	connection->kernel_qpn = (uint32_t)reply->qpn;
	if (connection->port_space == CM_PORT_SPACE_IPOIB)
		connection->q_key = (uint32_t)reply->parameters.of[PARAMETER_Q_KEY];
}

static void on_return(struct script_run *run, struct script_entry *call,
		      const struct agent_reply *reply, uint64_t now_ns)
{
	const uint64_t round_trip_us = (now_ns - call->at_ns) / US;
	const int32_t status = agent_reply_status(reply);
	const bool should_fail =
		call->statement != SIZE_MAX && script_run_statement_at(run, call->statement)->fails;

	call->open = false;
	call->reply = *reply;
	script_run_note_lag(run, (round_trip_us - min_u64(round_trip_us, reply->took_us)) * US,
			    now_ns);
	if (call->op == AGENT_BIND)
		run->listener = (uint16_t)reply->port;
	if (call->op == AGENT_CONNECT && !status)
		give_id(&run->connections[call->connection], reply);
	if (status && status != -EPERM &&
	    (call->op == AGENT_BIND || (call->op == AGENT_CONNECT && status == -EHOSTUNREACH))) {
		if (fail(run, SCRIPT_CANNOT_RUN, run->statement, NULL))
			OBSERVED(run, "the server %s: %s; run 'cmstress doctor' on the server",
				 call->op == AGENT_BIND ?
					 "has no RDMA port for the scenario's listener" :
					 "finds no route to the client",
				 strerror(-status));
	} else if (status == -EPERM) {
		if (fail(run, SCRIPT_CANNOT_RUN, run->statement, NULL))
			OBSERVED(run,
				 "the server refuses a %s that can hang its kernel; start the "
				 "server with --allow-hang",
				 call->op == AGENT_BIND ? "LAP" : "call");
	} else if (!status == should_fail &&
		   fail(run, SCRIPT_WRONG, or_default(call->statement, run->statement), call)) {
		EXPECTED(run, "%s to %s", agent_op_names[call->op],
			 should_fail ? "fail" : "succeed");
		OBSERVED(run, "%s", status ? strerror(-status) : "success");
	}
}

/*
 * Returns the connection that an event is for. A connection keeps only the last id that it was
 * given, so an event of an earlier id counts as an unexpected one on connection a.
 */
static unsigned int owner_of(const struct script_run *run, const struct agent_reply *reply)
{
	for (unsigned int i = 0; i < SCRIPT_CONNECTIONS; i++) {
		const struct script_conn *connection = &run->connections[i];

		if (reply->event == EVENT_CONNECT_REQUEST ?
			    has_begun(connection) && connection->port == reply->port :
			    connection->has_id && connection->id == reply->id)
			return i;
	}
	return 0;
}

void script_run_take_reply(struct script_run *run, const struct agent_reply *reply, uint64_t now_ns)
{
	struct script_entry *call = first_open(run, ENTRY_CALL, 0);

	if (reply->event == EVENT_COUNT && call)
		on_return(run, call, reply, now_ns);
	else if (reply->event != EVENT_COUNT && takes_more(run, ENTRY_EVENT))
		add_entry(run, ENTRY_EVENT, owner_of(run, reply), now_ns)->reply = *reply;
}

static const struct script_entry *first_unexpected(const struct script_run *run)
{
	EACH(entry, run->entries)
		if (entry->open && entry->kind != ENTRY_CALL)
			return entry;
	return NULL;
}

static bool is_quiet(struct script_run *run, const char *when)
{
	const struct script_entry *entry = first_unexpected(run);

	if (entry && fail(run, SCRIPT_WRONG, run->statement, entry))
		EXPECTED(run, "nothing %s", when);
	return !entry;
}

static uint64_t await_calls(struct script_run *run, uint64_t now_ns)
{
	const struct script_entry *call = first_open(run, ENTRY_CALL, 0);
	const char *name;

	if (!call)
		return DONE;
	name = call->op == AGENT_FORGET ? "rdma_destroy_id()" : agent_op_names[call->op];
	if (run->waits_for_another)
		return NEVER;
	if (now_ns < call->at_ns + CALL_PATIENCE)
		return call->at_ns + CALL_PATIENCE;
	if (fail(run, SCRIPT_STUCK, or_default(call->statement, run->statement), call)) {
		EXPECTED(run, "%s to return", name);
		OBSERVED(run, "no return for %s", units_ns(CALL_PATIENCE).text);
	} else {
		text_append(run->observed, sizeof(run->observed), "; and then %s did not return",
			    name);
		run->verdict = SCRIPT_STUCK;
	}
	run->state = SCRIPT_OVER;
	return NEVER;
}

static void run_call(struct script_run *run, const struct statement *statement, uint64_t now_ns)
{
	struct script_conn *connection = &run->connections[statement->connection];
	struct agent_request call = { .op = statement->op,
				      .id = connection->id,
				      .port = connection->port };

	parameters_init(&call.parameters);
	EACH_VALUE(value, run->script, statement)
	{
		if (value->name == PARAMETER_COUNT)
			call.parameters.data = value->bytes;
		else
			call.parameters.of[value->name] = value->choices[0];
	}
	if (statement->op == AGENT_CONNECT) {
		connection->kernel_role = ROLE_CLIENT;
		connection->port_space = agent_request_port_space(&call);
		connection->packet_lifetime = call.parameters.of[PARAMETER_PACKET_LIFETIME];
	}
	if (statement->op == AGENT_DESTROY)
		connection->has_id = false;
	make_call(run, statement->connection, &call, now_ns)->statement = run->statement;
}

static void cause(struct script_run *run, const struct statement *statement, uint64_t now_ns)
{
	struct script_entry *entry;

	if (!is_quiet(run, "before this line"))
		return;
	if (!run->was_causing) {
		run->cause_ns = now_ns;
		run->behind_at_cause_ns = run->behind_ns;
	}
	if (statement->kind == STATEMENT_CALL) {
		run_call(run, statement, now_ns);
		return;
	}
	entry = add_entry(run, ENTRY_SENT, statement->connection, now_ns);
	packets_compose(run, statement, entry);
	entry->headers = statement->headers;
	run->io->send(run->io->context, &entry->mad, &entry->headers);
}

/* Each request has a new id in the kernel, even if an earlier one was made on this connection. */
static void take_request(const struct script_run *run, struct script_conn *connection,
			 const struct script_entry *entry)
{
	const enum cm_message request = run->port_space == CM_PORT_SPACE_TCP ? CM_REQ : CM_SIDR_REQ;

	connection->open_sidr_req = request == CM_SIDR_REQ ? connection->last_sidr_req : 0;
	give_id(connection, &entry->reply);
	connection->kernel_id = 0;
	connection->kernel_dreq_tid = 0;
	memset(connection->timers, 0, sizeof(connection->timers));
	cm_observer_clear(&connection->kernel);
	cm_observe(&connection->kernel, entry->at_ns, CM_INBOUND, request, 0);
}

/* Marks a packet or an event as expected. A timer that it started did so at @earliest_ns or later. */
static void take(struct script_run *run, struct script_entry *entry, uint64_t earliest_ns)
{
	struct script_conn *connection = &run->connections[entry->connection];
	enum cm_timer started = CM_TIMER_NONE;

	entry->open = false;
	if (entry->kind == ENTRY_HEARD)
		started = packets_learn(run, entry);
	else if (entry->reply.event == EVENT_CONNECT_REQUEST)
		take_request(run, connection, entry);
	else if (timer_behind(entry) != CM_TIMER_NONE)
		started = cm_observe_timeout(&connection->kernel,
					     cm_event_type_of(entry->reply.event));
	if (started != CM_TIMER_NONE)
		timing_note_started(run, entry, started, earliest_ns);
}

static void say_expected(struct script_run *run, const struct statement *statement,
			 const char *with)
{
	EXPECTED(run, "%s%s", match_subject(statement).text, with);
	if (statement_has_time(statement))
		EXPECTED(run, " after %s", units_ns(timing_length_ns(run, statement)).text);
	if (statement > run->script->statements.items && statement[-1].kind == STATEMENT_EITHER)
		EXPECTED(run, " or another branch");
}

static void fail_timer(struct script_run *run, const struct script_entry *entry)
{
	const struct statement *statement = script_run_statement_at(run, entry->statement);

	fail(run, SCRIPT_MISTIMED, entry->statement, entry);
	say_expected(run, statement, "");
	OBSERVED(run, "%s after %s", match_subject(statement).text, units_ns(entry->after_ns).text);
}

/*
 * If lag may be what made the entry late, the run goes on, since a later statement may show a
 * failure that lag cannot explain. was_on_time() comes back to the entry at the end.
 */
static void judge_timer(struct script_run *run, const struct statement *statement,
			struct script_entry *entry)
{
	const struct window window = timing_window(run, statement);

	entry->statement = run->statement;
	entry->after_ns =
		entry->at_ns - min_u64(entry->at_ns, timing_start_of(run, statement).latest_ns);
	entry->late_ns = entry->at_ns - min_u64(entry->at_ns, window.latest_ns);
	if (entry->at_ns < window.earliest_ns || entry->late_ns > entry->lag_ns)
		fail_timer(run, entry);
	else
		take(run, entry, window.earliest_ns);
}

static void judge_qp(struct script_run *run, const struct statement *statement,
		     const struct script_entry *entry)
{
	struct qp_mismatch mismatch;

	if (qp_is_right(run, entry, &mismatch) || !fail(run, SCRIPT_WRONG, run->statement, entry))
		return;
	EXPECTED(run, "%s, and %s=%s from rdma_init_qp_attr()", match_subject(statement).text,
		 mismatch.name, mismatch.expected.text);
	OBSERVED(run, "%s, and %s=%s", match_subject(statement).text, mismatch.name,
		 mismatch.observed.text);
}

static void judge(struct script_run *run, const struct statement *statement,
		  struct script_entry *entry)
{
	struct mismatch mismatch;

	if (!match_entry(run, statement, entry, &mismatch)) {
		fail(run, SCRIPT_WRONG, run->statement, entry);
		say_expected(run, statement, mismatch.expected.text);
		if (mismatch.observed.text[0])
			OBSERVED(run, "%s%s", match_subject(statement).text,
				 mismatch.observed.text);
	} else if (!statement_has_time(statement)) {
		take(run, entry, run->cause_ns);
	} else {
		judge_timer(run, statement, entry);
	}
	judge_qp(run, statement, entry);
}

static struct script_entry *candidate_for(const struct script_run *run,
					  const struct statement *statement)
{
	return first_open(run, statement->kind == STATEMENT_PACKET ? ENTRY_HEARD : ENTRY_EVENT,
			  statement->connection);
}

/*
 * When to stop waiting. The wait goes on for a while after the packet or event is late, so that a
 * failure can say how late it was.
 */
static uint64_t gives_up_ns(struct script_run *run, const struct statement *statement)
{
	if (statement->kind == STATEMENT_SILENCE)
		return run->statement_began_ns + timing_length_ns(run, statement) + run->lag_ns;
	if (!statement_has_time(statement))
		return run->statement_began_ns + PATIENCE + run->lag_ns;
	return timing_start_of(run, statement).latest_ns +
	       script_latest_ns(timing_length_ns(run, statement)) + PATIENCE + run->lag_ns;
}

/* Fails for want of a packet or event. Whatever came in its place is named as the likely cause. */
static void miss(struct script_run *run, const struct statement *statement, uint64_t waited_ns)
{
	const struct script_entry *other = first_unexpected(run);
	char instead[sizeof(run->observed)];

	fail(run, SCRIPT_MISSING, run->statement, other);
	text_copy(instead, sizeof(instead), run->observed);
	say_expected(run, statement, "");
	OBSERVED(run, "no %s for %s%s%s", statement->kind == STATEMENT_PACKET ? "packet" : "event",
		 units_ns(waited_ns).text, other ? ", but " : "", instead);
}

static uint64_t expect(struct script_run *run, const struct statement *statement, uint64_t now_ns)
{
	struct script_entry *entry = candidate_for(run, statement);
	const uint64_t since_ns = statement_has_time(statement) ?
					  timing_start_of(run, statement).latest_ns :
					  run->statement_began_ns;

	if (entry)
		judge(run, statement, entry);
	else if (now_ns < gives_up_ns(run, statement))
		return gives_up_ns(run, statement);
	else
		miss(run, statement, now_ns - since_ns);
	return DONE;
}

static bool is_met(const struct script_run *run, const struct statement *head)
{
	const struct script_entry *entry;
	struct mismatch mismatch;

	if (head->kind == STATEMENT_ON)
		return head->infiniband == run->io->path.infiniband;
	entry = head->kind == STATEMENT_SILENCE ? NULL : candidate_for(run, head);
	return entry && match_entry(run, head, entry, &mismatch);
}

/*
 * Chooses a branch of an "either": the first that names this link layer, or whose opening packet or
 * event has come. If none comes, it takes the branch that opens with a silence, or else the first.
 */
static uint64_t choose(struct script_run *run, uint64_t now_ns)
{
	size_t fallback = run->statement;
	uint64_t until_ns = 0;

	for (size_t at = run->statement; script_run_statement_at(run, at)->kind != STATEMENT_END;
	     at += script_run_statement_at(run, at)->to_next) {
		const struct statement *head = script_run_statement_at(run, at + 1);

		if (is_met(run, head)) {
			run->statement = at;
			return DONE;
		}
		if (head->kind == STATEMENT_ON)
			continue;
		/* The other link layer's branch would skip the scenario, and so hide what is missing. */
		if (head->kind == STATEMENT_SILENCE ||
		    script_run_statement_at(run, fallback + 1)->kind == STATEMENT_ON)
			fallback = at;
		until_ns = max_u64(until_ns, gives_up_ns(run, head));
	}
	if (script_run_statement_at(run, fallback + 1)->kind == STATEMENT_SILENCE)
		until_ns = gives_up_ns(run, script_run_statement_at(run, fallback + 1));
	if (now_ns < until_ns)
		return until_ns;
	run->statement = fallback;
	return DONE;
}

static bool watch_is_over(struct script_run *run, const struct statement *statement)
{
	EACH(entry, run->entries) {
		if (!entry->open || entry->kind == ENTRY_CALL)
			continue;
		take(run, entry, run->cause_ns);
		if (entry->kind == ENTRY_EVENT && entry->reply.event == statement->event)
			return true;
	}
	return false;
}

static uint64_t watch(struct script_run *run, const struct statement *statement, uint64_t now_ns)
{
	const uint64_t ends_ns =
		run->statement_began_ns + timing_length_ns(run, statement) + run->lag_ns;

	if (watch_is_over(run, statement))
		return DONE;
	if (now_ns < ends_ns)
		return ends_ns;
	if (statement->event != EVENT_COUNT && !statement->may_not_come &&
	    fail(run, SCRIPT_MISSING, run->statement, NULL)) {
		EXPECTED(run, "%s within %s", conn_event_names[statement->event],
			 units_ns(timing_length_ns(run, statement)).text);
		OBSERVED(run, "no such event");
	}
	return DONE;
}

static uint64_t perform(struct script_run *run, const struct statement *statement, uint64_t now_ns)
{
	const uint64_t length_ns = timing_length_ns(run, statement);
	const uint64_t ends_ns = run->statement_began_ns + length_ns;

	switch (statement->kind) {
	case STATEMENT_SEND:
	case STATEMENT_CALL:
		cause(run, statement, now_ns);
		break;
	case STATEMENT_PACKET:
	case STATEMENT_EVENT:
		return expect(run, statement, now_ns);
	case STATEMENT_SILENCE:
		return is_quiet(run, words_format("for %s", units_ns(length_ns).text).text) &&
				       now_ns < ends_ns ?
			       ends_ns :
			       DONE;
	case STATEMENT_WAIT:
		return now_ns < ends_ns ? ends_ns : DONE;
	case STATEMENT_WATCH:
		return watch(run, statement, now_ns);
	case STATEMENT_ON:
		if (!is_met(run, statement) && fail(run, SCRIPT_CANNOT_RUN, run->statement, NULL))
			OBSERVED(run, "line %zu needs %s; use a server with that link layer",
				 statement->line, statement->infiniband ? "InfiniBand" : "RoCE");
		break;
	case STATEMENT_EITHER:
		return choose(run, now_ns);
	case STATEMENT_OR:
		while (script_run_statement_at(run, run->statement)->kind != STATEMENT_END)
			run->statement += script_run_statement_at(run, run->statement)->to_next;
		break;
	case STATEMENT_END:
		break;
	}
	return DONE;
}

/*
 * The length of "response" is known only once the REQ has gone by, and a faulty kernel could make
 * it hours.
 */
static bool can_wait_for(struct script_run *run, const struct statement *statement)
{
	const struct script_conn *connection = &run->connections[statement->connection];
	const bool is_absurd = kernel_is_active(connection) &&
			       connection->response_timeout > LARGEST_RESPONSE_TIMEOUT;

	if (statement->time.responses == 0 ||
	    (!is_absurd && timing_length_ns(run, statement) <= SCRIPT_LONGEST_TIME))
		return true;
	if (fail(run, SCRIPT_CANNOT_RUN, run->statement, NULL))
		OBSERVED(run,
			 "%s REQ has a response timeout of %" PRIu64
			 ", so line %zu would wait %s; the limit is %s",
			 kernel_is_active(connection) ? "the kernel's" : "the scenario's",
			 connection->response_timeout, statement->line,
			 units_ns(timing_length_ns(run, statement)).text,
			 is_absurd ?
				 words_format("a timeout of %d", LARGEST_RESPONSE_TIMEOUT).text :
				 "an hour");
	return false;
}

/* rdma_cm does not look at the IP header of a REQ for a listener on a GID. */
static bool can_send(struct script_run *run, const struct statement *statement)
{
	if (statement->kind != STATEMENT_SEND || !run->io->path.by_gid)
		return true;
	EACH_VALUE(value, run->script, statement)
	{
		if (value->name < CM_CMA_VERSION || value->name > CM_DESTINATION_IP)
			continue;
		if (fail(run, SCRIPT_CANNOT_RUN, run->statement, NULL))
			OBSERVED(run,
				 "line %zu needs a listener on an IP address, and the server has "
				 "none in this partition; give the server an IPoIB address there",
				 statement->line);
		return false;
	}
	return true;
}

/* An "either" waits for the first statements of all its branches. */
static bool can_wait(struct script_run *run, const struct statement *statement)
{
	if (statement->kind != STATEMENT_EITHER)
		return can_wait_for(run, statement);
	for (; statement->kind != STATEMENT_END; statement += statement->to_next)
		if (!can_wait_for(run, statement + 1))
			return false;
	return true;
}

/*
 * Calls in a row on one id are sent without waiting for their returns, so that a short timer cannot
 * run out between them. Any other statement waits until all calls have returned.
 */
static uint64_t run_statement(struct script_run *run, uint64_t now_ns)
{
	const struct statement *statement = script_run_statement_at(run, run->statement);
	const bool goes_at_once =
		statement->kind == STATEMENT_CALL && run->connections[statement->connection].has_id;
	uint64_t until_ns = goes_at_once ? DONE : await_calls(run, now_ns);

	if (until_ns != DONE)
		return until_ns;
	if (!run->statement_began_ns) {
		run->statement_began_ns = now_ns;
		timing_end_step(run, 0, now_ns);
	}
	until_ns = can_send(run, statement) && can_wait(run, statement) ?
			   perform(run, statement, now_ns) :
			   DONE;
	if (until_ns != DONE || run->verdict != SCRIPT_PASSED)
		return until_ns;
	if (statement->kind != STATEMENT_EITHER)
		timing_end_step(run, or_default(timing_length_ns(run, statement), 0), now_ns);
	run->was_causing = statement->kind == STATEMENT_SEND || statement->kind == STATEMENT_CALL;
	/* The first statement of a branch counts its time from the "either". */
	if (statement->kind != STATEMENT_EITHER)
		run->statement_began_ns = 0;
	run->statement++;
	return DONE;
}

/*
 * Fails the run if a timer was late, even if lag can explain that, since such a timer has not been
 * shown to be right.
 */
static bool was_on_time(struct script_run *run)
{
	EACH(entry, run->entries) {
		if (entry->late_ns) {
			fail_timer(run, entry);
			return false;
		}
	}
	return true;
}

/*
 * After the last statement comes a short silence, and then a ping, whose return flushes out any
 * event that is still on its way.
 */
static uint64_t wind_down(struct script_run *run, uint64_t now_ns)
{
	const uint64_t until_ns = await_calls(run, now_ns);

	if (until_ns != DONE)
		return until_ns;
	if (!run->statement_began_ns) {
		run->statement_began_ns = now_ns;
		timing_end_step(run, 0, now_ns);
	}
	if (run->state == SCRIPT_RUNNING && now_ns < run->statement_began_ns + LAST_SILENCE)
		return run->statement_began_ns + LAST_SILENCE;
	if (run->state == SCRIPT_RUNNING)
		own_call(run, AGENT_PING, SCRIPT_SETTLING, now_ns);
	else if (is_quiet(run, "after the last line") && was_on_time(run))
		own_call(run, AGENT_FORGET, SCRIPT_FORGETTING, now_ns);
	return DONE;
}

uint64_t script_run_advance(struct script_run *run, uint64_t now_ns)
{
	uint64_t until_ns = DONE;

	while (until_ns == DONE && run->state != SCRIPT_OVER) {
		if (run->verdict != SCRIPT_PASSED && run->state != SCRIPT_FORGETTING) {
			run->failed_ns = now_ns;
			own_call(run, AGENT_FORGET, SCRIPT_FORGETTING, now_ns);
		}
		if (run->state == SCRIPT_RUNNING &&
		    run->statement < run->script->statements.count) {
			until_ns = run_statement(run, now_ns);
		} else if (run->state == SCRIPT_RUNNING || run->state == SCRIPT_SETTLING) {
			until_ns = wind_down(run, now_ns);
		} else {
			until_ns = await_calls(run, now_ns);
			if (until_ns == DONE)
				run->state =
					run->state == SCRIPT_BINDING ? SCRIPT_RUNNING : SCRIPT_OVER;
		}
	}
	run->ended_ns = now_ns;
	return run->state == SCRIPT_OVER ? NEVER : until_ns;
}
