// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Refuses a scenario file that could reach a third party or leave a kernel stuck. */
#include <string.h>

#include "cm/compose.h"
#include "cm/timers.h"
#include "script/script.h"

#define REFUSE(...) error_set(err, STATUS_USAGE, __VA_ARGS__)
/* A device's GUID begins with its maker's OUI, in which RoCE flips this bit. */
#define OUI_SHIFT 40
#define LOCAL_BIT 0x020000
#define LONGEST_HANG (10 * SECOND)

static bool is_zero(const struct blob *address)
{
	static const uint8_t zeros[CM_GID_BYTES];

	return memcmp(address->bytes, zeros, sizeof(zeros)) == 0;
}

static bool may_be_a_device(uint64_t guid)
{
	return guid >> OUI_SHIFT & ~(uint64_t)LOCAL_BIT;
}

/* The number that a statement gives for a field, or @usual if it gives none. */
static uint64_t given(const struct script *script, const struct statement *statement,
		      enum cm_field field, uint64_t usual)
{
	const struct value *value = script_value(script, statement, field);

	return value && value->kind == VALUE_GIVEN ? value->choices[0] : usual;
}

/* Returns whom the value could reach, or NULL if nobody. Sets @allowed to the safe values. */
static const char *third_party(const struct script *script, const struct statement *statement,
			       const struct value *value, const char **allowed)
{
	const uint64_t number = value->choices[0];

	if (cm_fields[value->name].form == CM_FORM_ADDRESS) {
		*allowed = "::";
		return is_zero(&value->bytes) ? NULL : "another host";
	}
	switch (value->name) {
	case CM_LOCAL_LID:
	case CM_REMOTE_LID:
		*allowed = "0, 65535";
		return number && number != CM_PERMISSIVE_LID ? "another host" : NULL;
	case CM_ALT_LOCAL_LID:
	case CM_ALT_REMOTE_LID:
		*allowed = "0";
		return number ? "another host" : NULL;
	case CM_PORT:
		*allowed = "0";
		return number ? "another service" : NULL;
	case CM_PORT_SPACE:
		/* The listener's port number may be somebody else's in another port space. */
		*allowed = "that of the listener, such as 0x106,";
		return number != script_port_space(script) ? "another service" : NULL;
	case CM_MGMT_CLASS:
		*allowed = "7";
		return number != CM_CLASS ? "another service" : NULL;
	case CM_ATTRIBUTE:
		/* Private data would then be read as the addresses of another kind of message. */
		*allowed = "its own, one outside 0x10 to 0x1a,";
		return number >= CM_ATTRIBUTE_REQ && number < CM_ATTRIBUTE_REQ + CM_MESSAGE_COUNT &&
				       number != CM_ATTRIBUTE_REQ + (uint64_t)statement->message ?
			       "another host or service" :
			       NULL;
	case CM_INFO:
	case CM_GUID:
		/* A REJ for a timeout finds its connection by the GUID in its info. */
		if (value->name == CM_INFO &&
		    given(script, statement, CM_REASON, 0) != CM_REASON_TIMEOUT)
			return NULL;
		*allowed = "a GUID whose first three bytes are 000000 or 020000,";
		return may_be_a_device(number) ? "another host's connection" : NULL;
	default:
		return NULL;
	}
}

static int refuse_names(const struct script *script, const struct statement *statement,
			struct error *err)
{
	EACH_VALUE(value, script, statement)
	{
		const char *allowed = "";
		const char *named = value->kind == VALUE_GIVEN ?
					    third_party(script, statement, value, &allowed) :
					    NULL;

		if (named)
			return REFUSE("expected %s or 'wrong' for %s: this value could name %s, "
				      "which a scenario must not reach",
				      allowed, cm_fields[value->name].name, named);
	}
	return 0;
}

/* An upper bound on a connection's resending, whichever of our packets the kernel took. */
struct resending {
	uint64_t timeout, retries, ack_timeout;
	uint64_t service_timeout; /* of an MRA for the REP, or UNSET */
	enum cm_state state; /* REQ_SENT or REP_SENT while the kernel may be resending, or NO_ID */
	bool may_be_answered; /* since then, the script has sent a REP or waited for an event */
	bool has_wrong_id; /* a REQ had local_id=wrong, so that value names a connection too */
	bool is_open; /* it has surely had its accept or connect, so another accept sends no REP */
	struct cm_mad req; /* our first REQ, of which later ones are copies */
	bool has_req;
};

static uint64_t most_of(const struct script *script, const struct statement *statement,
			enum cm_field field, uint64_t usual)
{
	return script_value(script, statement, field) ?
		       given(script, statement, field, cm_largest(field)) :
		       usual;
}

static bool has_wrong(const struct script *script, const struct statement *statement,
		      enum cm_field field)
{
	const struct value *value = script_value(script, statement, field);

	return value && value->kind == VALUE_WRONG;
}

static void note_req(const struct script *script, const struct statement *statement,
		     struct resending *most)
{
	static const enum cm_field fields[] = { CM_TIMEOUT, CM_RETRIES, CM_ACK_TIMEOUT };
	uint64_t *const mosts[] = { &most->timeout, &most->retries, &most->ack_timeout };
	const bool is_wrong = has_wrong(script, statement, CM_LOCAL_ID);

	for (size_t i = 0; i < COUNT_OF(fields); i++) {
		const uint64_t value =
			most_of(script, statement, fields[i], cm_get(&most->req, fields[i]));

		*mosts[i] = max_u64(*mosts[i], value);
		if (!most->has_req && !is_wrong)
			cm_set(&most->req, fields[i], value);
	}
	most->has_req |= !is_wrong;
	most->has_wrong_id |= is_wrong;
}

static uint64_t resending_ns(const struct resending *most)
{
	uint64_t interval_ns = cm_kernel_ns(most->timeout);

	if (most->service_timeout != UNSET)
		interval_ns = max_u64(interval_ns, cm_kernel_ns(most->service_timeout) +
							   cm_kernel_ns(most->ack_timeout));
	return cm_give_up_ns(interval_ns, most->retries);
}

static bool is_call(const struct statement *statement, enum agent_op op)
{
	return statement->kind == STATEMENT_CALL && statement->op == op;
}

/* After the handshake an accept or an establish only fails, and a scenario may check that. */
static bool call_can_hang(const struct statement *statement, const struct resending *most)
{
	if (statement->kind != STATEMENT_CALL ||
	    (statement->op != AGENT_REJECT && most->may_be_answered))
		return false;
	return agent_op_can_hang(statement->op, most->state);
}

static bool may_reach_id(const struct script *script, const struct statement *statement,
			 const struct resending *most)
{
	if (statement->kind != STATEMENT_SEND || has_wrong(script, statement, CM_REMOTE_ID))
		return false;
	return most->has_wrong_id || !has_wrong(script, statement, CM_LOCAL_ID);
}

/* No call can leave a SIDR_REQ or a SIDR_REP running, so those do not count. */
static bool starts_resending(const struct script *script, const struct statement *statement,
			     const struct resending *most)
{
	if (is_call(statement, AGENT_CONNECT))
		return script_port_space_of(script, statement) == CM_PORT_SPACE_TCP;
	return is_call(statement, AGENT_ACCEPT) && !most->is_open &&
	       script_port_space(script) == CM_PORT_SPACE_TCP;
}

/*
 * Linux does not cancel its REQ or REP when a call rejects the connection, nor before 5.18 on a
 * DREQ that follows an MRA. rdma_destroy_id() then waits for the last resend.
 */
static int refuse_hang(const struct script *script, const struct statement *statement,
		       struct resending *most, struct error *err)
{
	const bool sends = may_reach_id(script, statement, most);
	const bool rejects = call_can_hang(statement, most);
	const bool closes =
		sends && statement->message == CM_DREQ && most->service_timeout != UNSET;

	if (rejects && most->state == CM_STATE_REQ_SENT)
		return REFUSE("expected an event between 'connect' and '%s': the kernel would go "
			      "on resending its REQ for over a minute, and block the server",
			      agent_op_names[statement->op]);
	if ((rejects || closes) && most->state == CM_STATE_REP_SENT &&
	    resending_ns(most) > LONGEST_HANG)
		return REFUSE("expected shorter timers or fewer retries: after this line a kernel "
			      "can go on resending its REP for %s, and block the server. "
			      "The limit is %s",
			      units_ns(resending_ns(most)).text, units_ns(LONGEST_HANG).text);
	if (statement->kind == STATEMENT_SEND && statement->message == CM_REQ)
		note_req(script, statement, most);
	if (sends && statement->message == CM_MRA && most->state == CM_STATE_REP_SENT &&
	    given(script, statement, CM_ANSWERS, CM_ANSWERS_REP) == CM_ANSWERS_REP)
		most->service_timeout = max_u64(
			or_default(most->service_timeout, 0),
			most_of(script, statement, CM_SERVICE_TIMEOUT, SCRIPT_SERVICE_TIMEOUT));
	if (starts_resending(script, statement, most)) {
		most->state =
			statement->op == AGENT_CONNECT ? CM_STATE_REQ_SENT : CM_STATE_REP_SENT;
		most->may_be_answered = false;
	}
	if (statement->kind == STATEMENT_EVENT ||
	    (sends && statement->message == CM_REP && most->state == CM_STATE_REQ_SENT))
		most->may_be_answered = true;
	return 0;
}

bool script_has_bad_lap(const struct script *script)
{
	EACH(statement, script->statements)
		if (statement->kind == STATEMENT_SEND && statement->message == CM_LAP &&
		    script_value(script, statement, CM_ALT_REMOTE_GID))
			return true;
	return false;
}

int script_refuse_harm(const struct script *script, size_t *line, struct error *err)
{
	static const struct cm_path path = { .packet_lifetime = CM_ASSUMED_LIFETIME };
	struct resending connections[SCRIPT_CONNECTIONS];
	size_t depth = 0;

	for (size_t i = 0; i < SCRIPT_CONNECTIONS; i++) {
		connections[i] = (struct resending){ .service_timeout = UNSET };
		cm_compose_req(&connections[i].req, &path, 0);
	}
	EACH(statement, script->statements) {
		struct resending *most = &connections[statement->connection];

		*line = statement->line;
		if (statement->kind == STATEMENT_SEND && refuse_names(script, statement, err))
			return -1;
		if (refuse_hang(script, statement, most, err))
			return -1;
		if (!depth &&
		    (is_call(statement, AGENT_CONNECT) || is_call(statement, AGENT_ACCEPT)))
			most->is_open = true;
		/* A new request may come with this event, or on any connection during a watch. */
		if (statement->kind == STATEMENT_EVENT && statement->event == EVENT_CONNECT_REQUEST)
			most->is_open = false;
		for (size_t i = 0; statement->kind == STATEMENT_WATCH && i < SCRIPT_CONNECTIONS;
		     i++) {
			connections[i].is_open = false;
			connections[i].may_be_answered = true;
		}
		depth += statement->kind == STATEMENT_EITHER;
		depth -= statement->kind == STATEMENT_END;
		/* An event ends the handshake, but one in a branch need not come. */
		if (statement->kind == STATEMENT_EVENT && !depth) {
			most->state = CM_STATE_NO_ID;
			most->service_timeout = UNSET;
		}
	}
	return 0;
}
