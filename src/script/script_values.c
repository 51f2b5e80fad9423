// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The NAME=VALUE words of a statement. */
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "conn/conn.h"
#include "script/script.h"

#define REFUSE(...) error_set(err, STATUS_USAGE, __VA_ARGS__)
#define DATA PARAMETER_COUNT
#define WITH(parameter) (1U << (parameter))
#define NEGOTIATED                                                                        \
	(WITH(PARAMETER_RESPONDER_RESOURCES) | WITH(PARAMETER_INITIATOR_DEPTH) |          \
	 WITH(PARAMETER_RNR_RETRY) | WITH(PARAMETER_SRQ) | WITH(PARAMETER_FLOW_CONTROL) | \
	 WITH(PARAMETER_VENDOR_ID) | WITH(PARAMETER_ECE_OPTIONS) | WITH(DATA))

static const char *const port_space_names[] = { "tcp", "udp", "ipoib", "ib", NULL };
static const uint64_t port_spaces[] = { CM_PORT_SPACE_TCP, CM_PORT_SPACE_UDP, CM_PORT_SPACE_IPOIB,
					CM_PORT_SPACE_IB };

/* What a value may be. */
struct domain {
	const char *name;
	enum cm_form form;
	uint64_t largest; /* or the most bytes */
	bool is_status;
};

const struct value *script_value(const struct script *script, const struct statement *statement,
				 unsigned int name)
{
	EACH_VALUE(value, script, statement)
	if (value->name == name)
		return value;
	return NULL;
}

uint64_t script_port_space_of(const struct script *script, const struct statement *statement)
{
	const struct value *value = script_value(script, statement, PARAMETER_PORT_SPACE);

	return value ? value->choices[0] : CM_PORT_SPACE_TCP;
}

uint64_t script_port_space(const struct script *script)
{
	EACH(statement, script->statements)
		if (statement->kind == STATEMENT_CALL && statement->op == AGENT_LISTEN)
			return script_port_space_of(script, statement);
	return CM_PORT_SPACE_TCP;
}

int script_read_time(const char *text, struct relative_time *time, struct error *err)
{
	/* Here a bare number is far more likely to be meant as milliseconds than as seconds. */
	if (units_read_relative_time(text, time) && time->ns <= SCRIPT_LONGEST_TIME &&
	    !(time->ns && isdigit((unsigned char)text[strlen(text) - 1])))
		return 0;
	if (strcasestr(text, "response"))
		return REFUSE("expected [N*]response[+TIME], with N from 1 to %d and a TIME with "
			      "its unit, of up to an hour, not '%.40s'",
			      RELATIVE_TIME_RESPONSES, text);
	return REFUSE("expected a time with its unit, of up to an hour, such as 300ms or "
		      "response+300ms, not '%.40s'",
		      text);
}

int script_read_event(const char *text, enum conn_event_type *event, struct error *err)
{
	static const char prefix[] = "RDMA_CM_EVENT_";
	const char *name =
		strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
	struct nearest nearest = { "", 0 };

	for (*event = EVENT_CONNECT_REQUEST; *event <= EVENT_TIMEWAIT_EXIT; (*event)++) {
		if (text_same_name(name, conn_event_names[*event]))
			return 0;
		nearest_offer(&nearest, name, conn_event_names[*event]);
	}
	return REFUSE("expected an event, not '%.40s'; the nearest is %s", text, nearest.name);
}

/* The whole of the private data has no name here, since it could overwrite rdma_cm's addresses. */
static bool can_name(enum cm_message message, enum cm_field field)
{
	return field < CM_FIELD_COUNT && field != CM_PRIVATE_DATA && cm_has(message, field);
}

static int find_field(const struct statement *statement, const char *name, struct value *value,
		      struct domain *domain, struct error *err)
{
	const enum cm_field field = cm_field_named(name);
	struct nearest nearest = { "", 0 };

	if (can_name(statement->message, field)) {
		value->name = field;
		*domain = (struct domain){ cm_fields[field].name, cm_fields[field].form,
					   cm_is_number(field) ? cm_largest(field) :
								 cm_size(statement->message, field),
					   false };
		return 0;
	}
	for (enum cm_field other = 0; other < CM_FIELD_COUNT; other++)
		if (can_name(statement->message, other))
			nearest_offer(&nearest, name, cm_fields[other].name);
	for (enum cm_header header = 0; header < CM_HEADER_COUNT; header++)
		nearest_offer(&nearest, name, cm_header_rows[header].name);
	return REFUSE("expected a field of the %s, not '%.40s'; the nearest is '%s'",
		      cm_message_titles[statement->message], name, nearest.name);
}

static unsigned int parameters_of(const struct statement *statement)
{
	if (statement->kind == STATEMENT_EVENT)
		return (WITH(DATA + 1) - 1) & ~(WITH(PARAMETER_PORT_SPACE) | WITH(PARAMETER_TOS) |
						WITH(PARAMETER_WRONG_AH) | WITH(PARAMETER_BAD_LAP));
	if (statement->op == AGENT_LISTEN)
		return WITH(PARAMETER_PORT_SPACE);
	if (statement->op == AGENT_CONNECT)
		return NEGOTIATED | WITH(PARAMETER_RETRY_COUNT) | WITH(PARAMETER_PACKET_LIFETIME) |
		       WITH(PARAMETER_TOS) | WITH(PARAMETER_PORT_SPACE);
	if (statement->op == AGENT_ACCEPT)
		return NEGOTIATED;
	return statement->op == AGENT_REJECT ? WITH(DATA) : 0;
}

static size_t most_data(const struct script *script, const struct statement *statement)
{
	if (statement->kind == STATEMENT_CALL && statement->op == AGENT_CONNECT)
		return cm_size(script_port_space_of(script, statement) == CM_PORT_SPACE_TCP ?
				       CM_REQ :
				       CM_SIDR_REQ,
			       CM_DATA);
	return cm_size(statement->kind == STATEMENT_CALL && statement->op == AGENT_REJECT ? CM_REJ :
											    CM_REP,
		       CM_DATA);
}

static int find_parameter(const struct script *script, const struct statement *statement,
			  const char *name, struct value *value, struct domain *domain,
			  struct error *err)
{
	char known[256] = "";

	for (value->name = 0; value->name <= DATA; value->name++) {
		const char *candidate = value->name == DATA ? "data" : parameter_names[value->name];
		const enum cm_field field = cm_field_named(candidate);

		if (!(parameters_of(statement) & WITH(value->name)))
			continue;
		text_append(known, sizeof(known), ", %s", candidate);
		if (!text_same_name(candidate, name))
			continue;
		*domain = (struct domain){ candidate, CM_FORM_DECIMAL, cm_largest(CM_TIMEOUT),
					   value->name == PARAMETER_STATUS };
		if (value->name == DATA)
			*domain = (struct domain){ candidate, CM_FORM_DATA,
						   most_data(script, statement), false };
		else if (value->name == PARAMETER_ECE_OPTIONS)
			domain->largest = cm_largest(CM_ATTRIBUTE_MODIFIER);
		else if (value->name == PARAMETER_TOS)
			domain->largest = cm_largest(CM_TRAFFIC_CLASS);
		else if (field < CM_FIELD_COUNT && !domain->is_status)
			domain->largest = cm_largest(field);
		return 0;
	}
	return REFUSE("expected one of %s%s; not '%.40s'",
		      statement->kind == STATEMENT_EVENT ? "after" : "fails", known, name);
}

static bool read_status(const char *text, uint64_t *status)
{
	const bool negative = *text == '-';

	if (text_same_name(text + negative, "ETIMEDOUT")) {
		*status = (uint32_t)-ETIMEDOUT;
		return true;
	}
	if (!units_read_count(text + negative, status) || *status > INT32_MAX)
		return false;
	if (negative)
		*status = (uint32_t)(0 - *status);
	return true;
}

static bool read_number(const struct domain *domain, const char *text, uint64_t *number)
{
	const int answered = text_same_name(domain->name, cm_fields[CM_ANSWERS].name) ?
				     text_find(cm_answered_names, text) :
				     -1;
	const int space = text_same_name(domain->name, cm_fields[CM_PORT_SPACE].name) ?
				  text_find(port_space_names, text) :
				  -1;
	char *end;

	if (space >= 0) {
		*number = port_spaces[space];
		return true;
	}
	if (domain->is_status)
		return read_status(text, number);
	if (answered >= 0) {
		*number = (uint64_t)answered;
		return true;
	}
	/* All 64 bits count, and a leading 0 does not mean octal. */
	errno = 0;
	*number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	return *text >= '0' && *text <= '9' && !*end && !errno && *number <= domain->largest;
}

static int read_given(const struct statement *statement, const struct domain *domain, char *text,
		      struct value *value, struct error *err)
{
	const size_t most = statement->kind == STATEMENT_SEND || statement->kind == STATEMENT_CALL ?
				    1 :
				    SCRIPT_MOST_CHOICES;

	if (domain->form == CM_FORM_ADDRESS) {
		value->bytes.length = CM_GID_BYTES;
		if (inet_pton(AF_INET6, text, value->bytes.bytes) != 1)
			return REFUSE(
				"expected 16 bytes written as an IPv6 address for %s, not '%.40s'",
				domain->name, text);
		return 0;
	}
	if (domain->form == CM_FORM_DATA) {
		const uint64_t bytes = min_u64(domain->largest, sizeof(value->bytes.bytes));

		if (!units_read_hex(text, &value->bytes) || value->bytes.length > bytes)
			return REFUSE("expected up to %" PRIu64
				      " bytes of data, as pairs of hexadecimal digits",
				      bytes);
		return 0;
	}
	for (const char *choice; (choice = strsep(&text, "|"));) {
		if (value->choice_count == most)
			return REFUSE("expected at most %zu value%s for %s", most,
				      most > 1 ? "s" : "", domain->name);
		if (read_number(domain, choice, &value->choices[value->choice_count++]))
			continue;
		if (domain->is_status)
			return REFUSE("expected a status such as 28 or -110, not '%.40s'", choice);
		return REFUSE("expected a number from 0 to %" PRIu64 " for %s, not '%.40s'",
			      domain->largest, domain->name, choice);
	}
	return 0;
}

static int read_header(struct statement *statement, enum cm_header header, const char *text,
		       struct error *err)
{
	const struct cm_header_row *row = &cm_header_rows[header];
	const struct domain domain = { row->name, row->form, row->largest, false };
	const bool sends = statement->kind == STATEMENT_SEND;
	/* A socket sends no packet whose hop limit is 0. */
	const unsigned int least = sends && header == CM_GRH_HOP_LIMIT;
	uint64_t number;

	if (sends && !row->can_vary)
		return REFUSE("expected %s only in a '>' line: it cannot be set", row->name);
	if ((statement->headers.known | statement->any_headers) >> header & 1)
		return REFUSE("expected %s only once", row->name);
	if (!sends && text && text_same_name(text, "any")) {
		statement->any_headers |= 1U << header;
		return 0;
	}
	if (!text || !read_number(&domain, text, &number) || number < least)
		return REFUSE("expected '=' and one number from %u to %" PRIu32 " after %s", least,
			      row->largest, row->name);
	cm_header_set(&statement->headers, header, number);
	return 0;
}

static int read_value(struct script *script, struct statement *statement, const char *name,
		      char *text, struct error *err)
{
	const bool of_packet =
		statement->kind == STATEMENT_SEND || statement->kind == STATEMENT_PACKET;
	struct value value = { .kind = VALUE_GIVEN };
	struct domain domain = { .name = name };

	if (of_packet && cm_header_named(name) < CM_HEADER_COUNT)
		return read_header(statement, cm_header_named(name), text, err);
	if (statement->kind == STATEMENT_PACKET && text_same_name(name, "reserved")) {
		statement->any_reserved = true;
		return text && text_same_name(text, "any") ? 0 : REFUSE("expected reserved=any");
	}
	if (of_packet ? find_field(statement, name, &value, &domain, err) :
			find_parameter(script, statement, name, &value, &domain, err))
		return -1;
	if (!text || !*text)
		return REFUSE("expected '=' and a value after %s", domain.name);
	if (script_value(script, statement, value.name))
		return REFUSE("expected %s only once", domain.name);
	if (statement->kind == STATEMENT_CALL && value.name == PARAMETER_PORT_SPACE &&
	    text_find(port_space_names, text) < 0)
		return REFUSE("expected tcp, udp, ipoib or ib for port_space, not '%.40s'", text);
	if (statement->kind == STATEMENT_SEND && text_same_name(text, "wrong"))
		value.kind = VALUE_WRONG;
	else if ((statement->kind == STATEMENT_PACKET || statement->kind == STATEMENT_EVENT) &&
		 text_same_name(text, "any"))
		value.kind = VALUE_ANY;
	else if (read_given(statement, &domain, text, &value, err))
		return -1;
	*LIST_ADD(script->values) = value;
	statement->value_count++;
	return 0;
}

static bool is_sent(const struct statement *statement, enum cm_message message)
{
	return statement->kind == STATEMENT_SEND && statement->message == message;
}

static int read_word(struct script *script, struct statement *statement, char *word,
		     struct error *err)
{
	const char *name = strsep(&word, "=");

	if (statement->kind == STATEMENT_WATCH && word && text_same_name(name, "until"))
		return script_read_event(word, &statement->event, err);
	if (statement->kind == STATEMENT_SILENCE || statement->kind == STATEMENT_WAIT ||
	    statement->kind == STATEMENT_WATCH)
		return REFUSE("expected %s after the time, not '%.40s'",
			      statement->kind == STATEMENT_WATCH ? "only until=EVENT" : "nothing",
			      name);
	if (statement->kind == STATEMENT_ON)
		return REFUSE("expected nothing after the link layer, not '%.40s'", name);
	if (is_sent(statement, CM_REQ) && text_same_name(name, "alt_path")) {
		statement->has_alt_path = word && text_same_name(word, "primary");
		return statement->has_alt_path ? 0 :
						 REFUSE("expected alt_path=primary: any other path "
							"could name another host");
	}
	if (is_sent(statement, CM_SIDR_REQ) && word && text_same_name(word, "new") &&
	    cm_field_named(name) == CM_REQUEST_ID) {
		statement->is_new_request = true;
		return 0;
	}
	if (statement->kind == STATEMENT_CALL && !word && text_same_name(name, "fails")) {
		statement->fails = true;
		return 0;
	}
	if (!text_same_name(name, "after"))
		return read_value(script, statement, name, word, err);
	if (statement->kind == STATEMENT_SEND || statement->kind == STATEMENT_CALL)
		return REFUSE("expected no after= on a '<' line or a call: to delay it, put a "
			      "'wait' before it");
	if (!word)
		return REFUSE("expected '=' and a time after 'after'");
	if (statement_timer(statement) == CM_TIMER_NONE)
		return REFUSE(
			"expected no after= here: it applies only to a resent REQ, REP, DREQ or "
			"SIDR_REQ, and to the events UNREACHABLE, DISCONNECTED and TIMEWAIT_EXIT");
	return script_read_time(word, &statement->time, err);
}

static bool gives(const struct script *script, const struct statement *statement,
		  enum parameter parameter)
{
	const struct value *value = script_value(script, statement, parameter);

	return value && value->choices[0];
}

int script_read_values(struct script *script, struct statement *statement, char *words,
		       struct error *err)
{
	statement->first_value = script->values.count;
	for (char *word; (word = strsep(&words, " "));)
		if (*word && read_word(script, statement, word, err))
			return -1;
	if (statement->kind == STATEMENT_CALL && !gives(script, statement, PARAMETER_VENDOR_ID) &&
	    gives(script, statement, PARAMETER_ECE_OPTIONS))
		return REFUSE("expected a vendor_id other than 0 with ece_options, since "
			      "rdma_set_local_ece() requires one");
	return 0;
}
