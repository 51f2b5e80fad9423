// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Holds a packet or an event against the statement that expects it. */
#include <inttypes.h>
#include <string.h>

#include "cm/timers.h"
#include "conn/conn.h"
#include "script/run_steps.h"

static struct words label_of(unsigned int connection)
{
	return connection ? words_format("%c: ", 'a' + connection) : words_format("%s", "");
}

struct words match_subject(const struct statement *statement)
{
	return words_format("%s%s", label_of(statement->connection).text,
			    statement->kind == STATEMENT_PACKET ?
				    cm_message_titles[statement->message] :
				    conn_event_names[statement->event]);
}

void script_describe_entry(const struct script_entry *entry, char *text, size_t size)
{
	const int32_t status = agent_reply_status(&entry->reply);
	size_t used;

	text_copy(text, size, label_of(entry->connection).text);
	used = strlen(text);
	if (entry->malformed) {
		text_append(text, size, "a malformed packet");
	} else if (entry->kind == ENTRY_SENT || entry->kind == ENTRY_HEARD) {
		cm_describe(&entry->mad, text + used, size - used);
	} else if (entry->kind == ENTRY_CALL) {
		text_append(text, size, "%s", agent_op_names[entry->op]);
		if (entry->open || status)
			text_append(text, size, " (%s)",
				    entry->open ? "did not return" : strerror(-status));
	} else {
		text_append(text, size, "%s", conn_event_names[entry->reply.event]);
		if (status)
			text_append(text, size, " status=%" PRId32, status);
	}
}

static void hold_to(struct usual *usual, enum cm_field field, uint64_t value)
{
	cm_set(&usual->mad, field, value);
	usual->checked[field] = cm_has(usual->mad.message, field);
}

static void usual_req(const struct script_run *run, const struct script_conn *connection,
		      struct usual *usual)
{
	static const enum cm_field addresses[] = { CM_PORT_SPACE, CM_TRANSPORT,	    CM_LOCAL_GID,
						   CM_REMOTE_GID, CM_CMA_VERSION,   CM_IP_VERSION,
						   CM_SOURCE_IP,  CM_DESTINATION_IP };
	const struct cm_path *ours = &run->io->path;
	struct cm_path theirs = *ours;

	memcpy(theirs.local_gid, ours->remote_gid, CM_GID_BYTES);
	memcpy(theirs.remote_gid, ours->local_gid, CM_GID_BYTES);
	memcpy(theirs.local_ip, ours->remote_ip, CM_GID_BYTES);
	memcpy(theirs.remote_ip, ours->local_ip, CM_GID_BYTES);
	if (usual->mad.message == CM_REQ)
		cm_compose_req(&usual->mad, &theirs, 0);
	else
		cm_compose_sidr_req(&usual->mad, &theirs, connection->port_space, connection->port);
	for (size_t i = 0; i < COUNT_OF(addresses); i++)
		usual->checked[addresses[i]] = cm_has(usual->mad.message, addresses[i]);
}

/* The path does not show whether the kernel's port is a full member of the partition. */
static void usual_sidr_req(const struct script_run *run, const struct script_conn *connection,
			   const struct cm_mad *mad, struct usual *usual)
{
	hold_to(usual, CM_PKEY,
		(run->io->path.pkey & ~(uint64_t)CM_FULL_MEMBER) |
			(cm_get(mad, CM_PKEY) & CM_FULL_MEMBER));
	if (connection->kernel_id)
		hold_to(usual, CM_REQUEST_ID, connection->kernel_id);
}

/* Only a SIDR_REP that succeeds has a QP. The Q_Key of RDMA_PS_IPOIB is the subnet's choice. */
static void usual_sidr_rep(const struct script_run *run, const struct script_conn *connection,
			   const struct cm_mad *mad, struct usual *usual)
{
	static const enum cm_field fields[] = { CM_TID, CM_REQUEST_ID, CM_PORT_SPACE, CM_PORT,
						CM_Q_KEY };
	const uint64_t status = cm_get(mad, CM_STATUS);

	cm_compose_sidr_rep(&usual->mad, packet_at(run, sidr_req_answered_by(run, connection, mad)),
			    status);
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		usual->checked[fields[i]] = true;
	hold_to(usual, CM_STATUS, CM_SIDR_SUCCESS);
	hold_to(usual, CM_QPN, status == CM_SIDR_SUCCESS ? connection->kernel_qpn : 0);
	if (status == CM_SIDR_SUCCESS && run->port_space == CM_PORT_SPACE_IPOIB)
		hold_to(usual, CM_Q_KEY, cm_get(mad, CM_Q_KEY));
}

/*
 * Returns our packet that @mad answers, or NULL. A DREP or a REJ copies its ids from the packet
 * that it answers, even if the scenario made those ids wrong.
 */
static const struct cm_mad *answered_by(const struct script_run *run,
					const struct script_conn *connection,
					const struct cm_mad *mad)
{
	const enum cm_message rejected =
		cm_get(mad, CM_ANSWERS) == CM_ANSWERS_REQ ? CM_REQ : CM_REP;

	if (mad->message == CM_DREP && connection->last_dreq)
		return packet_at(run, connection->last_dreq);
	if (mad->message == CM_REJ && cm_get(mad, CM_ANSWERS) != CM_ANSWERS_OTHER &&
	    connection->last_sent && packet_at(run, connection->last_sent)->message == rejected)
		return packet_at(run, connection->last_sent);
	return NULL;
}

static void usual_names(const struct script_run *run, const struct script_conn *connection,
			const struct cm_mad *mad, struct usual *usual)
{
	const struct cm_mad *answered = answered_by(run, connection, mad);
	const bool is_first = mad->message == CM_REQ || mad->message == CM_SIDR_REQ ?
				      !connection->kernel_id :
				      mad->message == CM_DREQ && !connection->kernel_dreq_tid;

	if (connection->kernel_id)
		hold_to(usual, CM_LOCAL_ID, connection->kernel_id);
	hold_to(usual, CM_REMOTE_ID, kernel_knows_us(connection) ? connection->our_id : 0);
	if (!is_first)
		hold_to(usual, CM_TID,
			mad->message == CM_DREQ ? connection->kernel_dreq_tid :
						  connection->handshake_tid);
	if (!answered)
		return;
	hold_to(usual, CM_TID, cm_get(answered, CM_TID));
	hold_to(usual, CM_LOCAL_ID, cm_get(answered, CM_REMOTE_ID));
	hold_to(usual, CM_REMOTE_ID, cm_get(answered, CM_LOCAL_ID));
	/* The end that rejects a REQ need not have given it an id. */
	usual->checked[CM_LOCAL_ID] = answered->message != CM_REQ;
}

static void find_usual(const struct script_run *run, const struct script_conn *connection,
		       const struct cm_mad *mad, struct usual *usual)
{
	const uint64_t guid = run->io->kernel_guid;

	*usual = (struct usual){ .checked = { false } };
	cm_mad_init(&usual->mad, mad->message);
	if (mad->message == CM_REQ || mad->message == CM_SIDR_REQ)
		usual_req(run, connection, usual);
	usual_names(run, connection, mad, usual);
	hold_to(usual, CM_QPN,
		mad->message == CM_DREQ ? connection->our_qpn : connection->kernel_qpn);
	if (mad->message == CM_SIDR_REQ)
		usual_sidr_req(run, connection, mad, usual);
	if (mad->message == CM_SIDR_REP)
		usual_sidr_rep(run, connection, mad, usual);
	hold_to(usual, CM_ACK_DELAY, run->io->kernel_ack_delay);
	if (kernel_is_active(connection) && connection->packet_lifetime != UNSET)
		hold_to(usual, CM_ACK_TIMEOUT,
			cm_ack_exponent(run->io->kernel_ack_delay, connection->packet_lifetime));
	if (guid != UNSET)
		hold_to(usual, CM_GUID, guid);
	if (guid != UNSET && cm_get(mad, CM_REASON) == CM_REASON_TIMEOUT)
		hold_to(usual, CM_INFO, guid);
	if (!run->io->keeps_tids)
		cm_set(&usual->mad, CM_TID,
		       (cm_get(mad, CM_TID) & ~(uint64_t)UINT32_MAX) |
			       (uint32_t)cm_get(&usual->mad, CM_TID));
}

static bool is_among(const struct value *value, uint64_t number)
{
	for (size_t i = 0; i < value->choice_count; i++)
		if (value->choices[i] == number)
			return true;
	return false;
}

static bool field_differs(const struct cm_mad *wanted, const struct cm_mad *mad,
			  enum cm_field field)
{
	if (cm_is_number(field))
		return cm_get(wanted, field) != cm_get(mad, field);
	return memcmp(cm_bytes(wanted, field), cm_bytes(mad, field),
		      cm_size(mad->message, field)) != 0;
}

static struct words choices_text(const struct value *value,
				 struct words (*text)(unsigned int, uint64_t))
{
	struct words words = { "" };

	for (size_t i = 0; i < value->choice_count; i++)
		text_append(words.text, sizeof(words.text), "%s%s", i ? "|" : "",
			    text(value->name, value->choices[i]).text);
	return words;
}

static struct words field_text(unsigned int field, uint64_t number)
{
	return cm_number_text((enum cm_field)field, number);
}

static bool match_packet(const struct script_run *run, const struct statement *statement,
			 const struct script_entry *entry, struct mismatch *mismatch)
{
	const struct cm_mad *mad = &entry->mad;
	struct usual usual;

	find_usual(run, &run->connections[statement->connection], mad, &usual);
	bytes_hold_rest(run, entry, &usual);
	EACH_VALUE(value, run->script, statement)
	{
		const enum cm_field field = value->name;

		usual.checked[field] = value->kind == VALUE_GIVEN && !cm_is_number(field);
		if (usual.checked[field])
			cm_set_bytes(&usual.mad, field, value->bytes.bytes, value->bytes.length);
		else if (value->kind == VALUE_GIVEN && !is_among(value, cm_get(mad, field)))
			return match_differ(mismatch, cm_fields[field].name,
					    choices_text(value, field_text),
					    cm_value_text(mad, field));
	}
	/* A SIDR_REP's other fields follow from its status, so a wrong one is named first. */
	if (usual.checked[CM_STATUS] && field_differs(&usual.mad, mad, CM_STATUS))
		return match_differ(mismatch, cm_fields[CM_STATUS].name,
				    cm_value_text(&usual.mad, CM_STATUS),
				    cm_value_text(mad, CM_STATUS));
	for (enum cm_field field = 0; field < CM_FIELD_COUNT; field++)
		if (usual.checked[field] && field_differs(&usual.mad, mad, field))
			return match_differ(mismatch, cm_fields[field].name,
					    cm_value_text(&usual.mad, field),
					    cm_value_text(mad, field));
	return (statement->any_reserved || bytes_reserved_are_clear(mad, mismatch)) &&
	       headers_match(run, statement, entry, mismatch);
}

static struct words parameter_text(unsigned int parameter, uint64_t number)
{
	if (number == UNSET)
		return words_format("none");
	if (parameter == PARAMETER_STATUS)
		return words_format("%" PRId32, (int32_t)(uint32_t)number);
	if (parameter == PARAMETER_VENDOR_ID || parameter == PARAMETER_ECE_OPTIONS)
		return cm_number_text(CM_VENDOR_ID, number);
	return cm_number_text(parameter == PARAMETER_QPN || parameter == PARAMETER_Q_KEY ?
				      CM_QPN :
				      CM_RETRY_COUNT,
			      number);
}

static struct words data_text(const struct blob *data)
{
	struct cm_mad carrier;

	cm_mad_init(&carrier, CM_RTU);
	cm_set_bytes(&carrier, CM_DATA, data->bytes, data->length);
	return cm_value_text(&carrier, CM_DATA);
}

/* An event pads its data with zeros. */
static bool same_data(const struct blob *a, const struct blob *b)
{
	for (size_t i = 0; i < max_u64(a->length, b->length); i++)
		if ((i < a->length ? a->bytes[i] : 0) != (i < b->length ? b->bytes[i] : 0))
			return false;
	return true;
}

static bool match_event(const struct script_run *run, const struct statement *statement,
			const struct agent_reply *reply, struct mismatch *mismatch)
{
	const struct parameters *seen = &reply->parameters;
	const bool always_has_status =
		statement->event == EVENT_REJECTED || statement->event == EVENT_UNREACHABLE ||
		statement->event == EVENT_CONNECT_ERROR || statement->event == EVENT_ADDR_ERROR;
	const uint64_t wrong_ah = or_default(seen->of[PARAMETER_WRONG_AH], AH_NONE);

	EACH_VALUE(value, run->script, statement)
	{
		if (value->kind == VALUE_ANY)
			continue;
		if (value->name == PARAMETER_COUNT && !same_data(&value->bytes, &seen->data))
			return match_differ(mismatch, "data", data_text(&value->bytes),
					    data_text(&seen->data));
		if (value->name < PARAMETER_COUNT && !is_among(value, seen->of[value->name]))
			return match_differ(mismatch, parameter_names[value->name],
					    choices_text(value, parameter_text),
					    parameter_text(value->name, seen->of[value->name]));
	}
	if (agent_reply_status(reply) && !always_has_status &&
	    !script_value(run->script, statement, PARAMETER_STATUS))
		return match_differ(mismatch, "status", words_format("0"),
				    words_format("%" PRId32, agent_reply_status(reply)));
	if (wrong_ah != AH_NONE && wrong_ah < AH_FIELD_COUNT) {
		mismatch->expected = words_format(" with the ah_attr of its route");
		mismatch->observed =
			words_format(" with another ah_attr.%s", ah_field_names[wrong_ah]);
		return false;
	}
	return true;
}

bool match_entry(const struct script_run *run, const struct statement *statement,
		 const struct script_entry *entry, struct mismatch *mismatch)
{
	*mismatch = (struct mismatch){ { "" }, { "" } };
	if (statement->kind == STATEMENT_PACKET)
		return entry->mad.message == statement->message &&
		       match_packet(run, statement, entry, mismatch);
	return entry->reply.event == statement->event &&
	       match_event(run, statement, &entry->reply, mismatch);
}

struct flaw script_find_flaw(struct cm_mad *mad, bool is_short)
{
	static const enum cm_field header[] = { CM_BASE_VERSION, CM_MGMT_CLASS, CM_VERSION,
						CM_METHOD, CM_ATTRIBUTE };
	const uint64_t attribute = cm_get(mad, CM_ATTRIBUTE);
	const bool is_known =
		attribute >= CM_ATTRIBUTE_REQ && attribute < CM_ATTRIBUTE_REQ + CM_MESSAGE_COUNT;
	struct cm_mad right;

	/* Most messages have both ids in the same place. */
	mad->message = is_known ? (enum cm_message)(attribute - CM_ATTRIBUTE_REQ) : CM_RTU;
	if (is_short)
		return (struct flaw){ words_format("fewer than %d bytes", CM_MAD_BYTES), false };
	cm_mad_init(&right, mad->message);
	for (size_t i = 0; i < COUNT_OF(header); i++) {
		const enum cm_field field = header[i];

		if (field_differs(&right, mad, field))
			return (struct flaw){ words_format("%s=%s", cm_fields[field].name,
							   cm_value_text(mad, field).text),
					      field == CM_MGMT_CLASS };
	}
	return (struct flaw){ words_format("a wrong length or transport header"), false };
}
