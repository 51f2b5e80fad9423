// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Fills in the packets that a scenario sends, and works out which connection the kernel's are for.
 */
#include <string.h>

#include "cm/timers.h"
#include "script/run_steps.h"

#define FIRST_PORT 1024
/* Made-up QP numbers are far from those that a device gives its own QPs. */
#define FIRST_QPN 0xe00000
/* The InfiniBand specification reserves this management class, so no agent has it. */
#define RESERVED_CLASS 0x50

void packets_name_connections(struct script_run *run, uint64_t serial)
{
	uint64_t state = serial;

	/* Each run has a GUID of its own, so that its packets cannot disturb another connection. */
	run->guid = CM_LOCAL_GUID | random_next(&state) >> 11;
	run->kernel_timeout = CM_UPSTREAM_TIMEOUT;
	for (unsigned int i = 0; i < SCRIPT_CONNECTIONS; i++) {
		struct script_conn *connection = &run->connections[i];

		connection->kernel_role = ROLE_SERVER;
		connection->our_id = (uint32_t)random_next(&state) | 1;
		connection->request_id = connection->our_id;
		connection->our_qpn = FIRST_QPN + i;
		connection->port_space = CM_PORT_SPACE_TCP;
		connection->q_key = CM_UDP_Q_KEY;
		connection->port = (uint16_t)(FIRST_PORT + (serial * SCRIPT_CONNECTIONS + i) %
								   (UINT16_MAX - FIRST_PORT));
		connection->handshake_tid = random_next(&state);
		connection->our_dreq_tid = random_next(&state);
	}
}

static void compose_handshake(const struct script_run *run, const struct script_conn *connection,
			      enum cm_message message, struct cm_mad *mad)
{
	if (connection->handshake && packet_at(run, connection->handshake)->message == message) {
		*mad = *packet_at(run, connection->handshake);
		return;
	}
	if (message == CM_REQ)
		cm_compose_req(mad, &run->io->path, run->listener);
	else
		cm_compose_rep(mad, packet_at(run, connection->kernel_req));
	cm_set(mad, CM_PORT_SPACE, run->port_space);
	cm_set(mad, CM_SOURCE_PORT, connection->port);
	cm_set(mad, CM_GUID, run->guid);
	cm_set(mad, CM_QPN, connection->our_qpn);
}

static void compose_sidr(const struct script_run *run, const struct script_conn *connection,
			 enum cm_message message, struct cm_mad *mad)
{
	if (message == CM_SIDR_REQ) {
		cm_compose_sidr_req(mad, &run->io->path, run->port_space, run->listener);
		cm_set(mad, CM_REQUEST_ID, connection->request_id);
		cm_set(mad, CM_SOURCE_PORT, connection->port);
		return;
	}
	cm_compose_sidr_rep(mad, packet_at(run, connection->kernel_req), CM_SIDR_SUCCESS);
	cm_set(mad, CM_REQUEST_ID, connection->kernel_id);
	cm_set(mad, CM_QPN, connection->our_qpn);
	cm_set(mad, CM_Q_KEY, connection->q_key);
}

static enum cm_answered usually_answers(const struct script_conn *connection,
					enum cm_message message)
{
	if (message == CM_MRA)
		return kernel_is_active(connection) ? CM_ANSWERS_REQ : CM_ANSWERS_REP;
	if (kernel_is_active(connection))
		return kernel_knows_us(connection) ? CM_ANSWERS_OTHER : CM_ANSWERS_REQ;
	return cm_observer_has_seen(&connection->kernel, CM_OUTBOUND, CM_REP) ? CM_ANSWERS_REP :
										CM_ANSWERS_OTHER;
}

static void compose_usual(const struct script_run *run, const struct statement *statement,
			  struct cm_mad *mad)
{
	const struct script_conn *connection = &run->connections[statement->connection];
	const struct value *reason = script_value(run->script, statement, CM_REASON);

	cm_mad_init(mad, statement->message);
	if (statement->message == CM_REQ || statement->message == CM_REP)
		compose_handshake(run, connection, statement->message, mad);
	if (statement->message == CM_SIDR_REQ || statement->message == CM_SIDR_REP)
		compose_sidr(run, connection, statement->message, mad);
	if (statement->message == CM_LAP || statement->has_alt_path)
		cm_set_alt_path(mad, &run->io->path);
	if (statement->message == CM_LAP) {
		cm_set(mad, CM_QPN, connection->kernel_qpn);
		cm_set(mad, CM_REMOTE_TIMEOUT, CM_UPSTREAM_TIMEOUT);
	}
	cm_set(mad, CM_TID, connection->handshake_tid);
	cm_set(mad, CM_LOCAL_ID, connection->our_id);
	cm_set(mad, CM_REMOTE_ID, connection->kernel_id);
	cm_set(mad, CM_ANSWERS, usually_answers(connection, statement->message));
	cm_set(mad, CM_SERVICE_TIMEOUT, SCRIPT_SERVICE_TIMEOUT);
	cm_set(mad, CM_REASON, CM_REASON_CONSUMER);
	if (reason && reason->choices[0] == CM_REASON_TIMEOUT)
		cm_set_rej_guid(mad, run->guid);
	if (statement->message == CM_DREQ) {
		cm_set(mad, CM_TID, connection->our_dreq_tid);
		cm_set(mad, CM_QPN, connection->kernel_qpn);
	}
	if (statement->message == CM_DREP)
		cm_set(mad, CM_TID, connection->kernel_dreq_tid);
}

/*
 * Makes a field wrong in a way that names nobody else. The kernel numbers its ids in sequence, so a
 * change in a high bit names none of them. It sends that number in its own byte order
 * (cm_alloc_id_priv()), so a high bit of each order is changed. A port, a LID or an address with
 * one bit changed may be somebody's, so those become 0.
 */
static void spoil(struct cm_mad *mad, enum cm_field field)
{
	uint8_t bytes[CM_GID_BYTES];

	if (field == CM_PORT || field == CM_LOCAL_LID || field == CM_REMOTE_LID ||
	    field == CM_ALT_LOCAL_LID || field == CM_ALT_REMOTE_LID) {
		cm_set(mad, field, 0);
	} else if (field == CM_MGMT_CLASS) {
		cm_set(mad, field, RESERVED_CLASS);
	} else if (field == CM_REMOTE_ID || field == CM_REQUEST_ID) {
		cm_set(mad, field, cm_get(mad, field) ^ 0x40000040);
	} else if (cm_is_number(field)) {
		cm_set(mad, field, cm_get(mad, field) ^ (cm_largest(field) / 4 + 1));
	} else if (cm_fields[field].form == CM_FORM_DATA) {
		memcpy(bytes, cm_bytes(mad, field), sizeof(bytes));
		bytes[sizeof(bytes) - 1] ^= 0x40;
		cm_set_bytes(mad, field, bytes, sizeof(bytes));
	} else {
		cm_set_bytes(mad, field, NULL, 0);
	}
}

/* Applies the statement's values, and returns whether it made any field but the TID wrong. */
static bool override(struct script_run *run, const struct statement *statement, struct cm_mad *mad)
{
	struct script_conn *connection = &run->connections[statement->connection];
	const bool introduces = (statement->message == CM_REQ || statement->message == CM_REP) &&
				!connection->handshake;
	bool wrong = false;

	EACH_VALUE(value, run->script, statement)
	{
		const enum cm_field field = value->name;

		wrong |= value->kind == VALUE_WRONG && field != CM_TID;
		if (value->kind == VALUE_WRONG)
			spoil(mad, field);
		else if (!cm_is_number(field))
			cm_set_bytes(mad, field, value->bytes.bytes, value->bytes.length);
		else
			cm_set(mad, field, value->choices[0]);
		if (introduces && value->kind == VALUE_GIVEN && field == CM_LOCAL_ID)
			connection->our_id = (uint32_t)value->choices[0];
		if (introduces && value->kind == VALUE_GIVEN && field == CM_QPN)
			connection->our_qpn = (uint32_t)value->choices[0];
	}
	return wrong;
}

/* Whether our packet gets as far as the kernel's id of this connection. */
static bool reaches_kernel_id(const struct script_run *run, const struct script_conn *connection,
			      const struct cm_mad *mad)
{
	struct cm_mad decoded;

	if (cm_decode(&decoded, mad->bytes, CM_MAD_BYTES) != CM_DECODED ||
	    decoded.message != mad->message)
		return false;
	if (mad->message == CM_REQ)
		return true;
	/* Only its event shows that a SIDR_REQ has made an id, and it starts no timer. */
	if (mad->message == CM_SIDR_REQ)
		return false;
	if (cm_is_addressed_by_sender(mad))
		return cm_get(mad, CM_INFO) == run->guid &&
		       cm_get(mad, CM_LOCAL_ID) == connection->our_id;
	return cm_receivers_id(mad) == connection->kernel_id &&
	       cm_reaches_id(mad, kernel_knows_us(connection) ? connection->our_id : 0);
}

static void observe_sent(struct script_run *run, const struct script_entry *entry)
{
	struct script_conn *connection = &run->connections[entry->connection];
	const struct cm_mad *mad = &entry->mad;
	unsigned int conditions = cm_conditions_of(mad);
	enum cm_timer started;

	if (!reaches_kernel_id(run, connection, mad))
		return;
	if (mad->message == CM_DREQ && cm_get(mad, CM_QPN) != connection->kernel_qpn)
		conditions |= CM_IF_WRONG_QPN;
	if (mad->message == CM_LAP)
		conditions |= cm_alt_path_conditions(mad, run->io->path.remote_gid,
						     run->io->path.infiniband);
	started =
		cm_observe(&connection->kernel, entry->at_ns, CM_INBOUND, mad->message, conditions);
	if (started != CM_TIMER_NONE)
		timing_note_caused(run, entry, started);
}

void packets_compose(struct script_run *run, const struct statement *statement,
		     struct script_entry *entry)
{
	struct script_conn *connection = &run->connections[statement->connection];
	const enum cm_message handshake = kernel_is_active(connection) ? CM_REP : CM_REQ;
	const size_t number = (size_t)(entry - run->entries.items);
	struct cm_mad *mad = &entry->mad;
	bool wrong;

	if (statement->is_new_request) {
		uint64_t state = run->guid + connection->request_id;

		connection->request_id = (uint32_t)random_next(&state);
	}
	compose_usual(run, statement, mad);
	wrong = override(run, statement, mad);
	connection->last_sent = number;
	if (statement->message == CM_REQ && handshake == CM_REQ) {
		connection->handshake_tid = cm_get(mad, CM_TID);
		connection->port = (uint16_t)cm_get(mad, CM_SOURCE_PORT);
		connection->response_timeout = cm_get(mad, CM_TIMEOUT);
	}
	if (statement->message == CM_SIDR_REQ) {
		connection->last_sidr_req = number;
		if (!kernel_is_active(connection) && run->port_space != CM_PORT_SPACE_TCP) {
			connection->handshake_tid = cm_get(mad, CM_TID);
			connection->port = (uint16_t)cm_get(mad, CM_SOURCE_PORT);
		}
	}
	if (statement->message == CM_DREQ)
		connection->last_dreq = number;
	if (statement->message == handshake && !wrong && !connection->handshake)
		connection->handshake = number;
	observe_sent(run, entry);
}

/*
 * The kernel's REJ is kept from the observer, since it may answer a packet that never reached this
 * connection's id, and starts no timer that a statement could wait for. Only the REJ of a stale
 * REP matters: it shows that the kernel did not take that REP, and is still resending its REQ.
 */
static void forget_stale_rep(struct script_conn *connection, const struct script_entry *entry)
{
	if (!(cm_conditions_of(&entry->mad) & CM_IF_STALE) ||
	    connection->kernel.state != CM_STATE_REP_RCVD)
		return;
	cm_observer_clear(&connection->kernel);
	cm_observe(&connection->kernel, entry->at_ns, CM_OUTBOUND, CM_REQ, 0);
}

enum cm_timer packets_learn(struct script_run *run, const struct script_entry *entry)
{
	struct script_conn *connection = &run->connections[entry->connection];
	const struct cm_mad *mad = &entry->mad;

	if (mad->message == CM_REQ || mad->message == CM_SIDR_REQ) {
		connection->kernel_req = (size_t)(entry - run->entries.items);
		/* The sender of a REQ waits for as long as it allows the remote end to answer. */
		if (mad->message == CM_REQ)
			run->kernel_timeout = cm_get(mad, CM_REMOTE_TIMEOUT);
		connection->response_timeout = run->kernel_timeout;
		connection->handshake_tid = cm_get(mad, CM_TID);
	}
	if (mad->message == CM_SIDR_REP) {
		/* Any other SIDR_REP comes from an id that the program never saw. */
		if (!connection->open_sidr_req ||
		    sidr_req_answered_by(run, connection, mad) != connection->open_sidr_req)
			return CM_TIMER_NONE;
		connection->open_sidr_req = 0;
	}
	if (mad->message == CM_DREQ)
		connection->kernel_dreq_tid = cm_get(mad, CM_TID);
	if (!connection->kernel_id && mad->message != CM_REJ && mad->message != CM_DREP)
		connection->kernel_id = (uint32_t)cm_get(
			mad, mad->message == CM_SIDR_REQ ? CM_REQUEST_ID : CM_LOCAL_ID);
	if (mad->message == CM_REJ) {
		forget_stale_rep(connection, entry);
		return CM_TIMER_NONE;
	}
	/* A DREP with other ids answers a DREQ that did not reach this connection. */
	if (mad->message == CM_DREP && (cm_get(mad, CM_LOCAL_ID) != connection->kernel_id ||
					cm_get(mad, CM_REMOTE_ID) != connection->our_id))
		return CM_TIMER_NONE;
	return cm_observe(&connection->kernel, entry->at_ns, CM_OUTBOUND, mad->message,
			  cm_conditions_of(mad));
}

/*
 * Scores a packet by its TID and both its ids. No one of them is enough, since a faulty kernel may
 * get it wrong, and a scenario may give two connections the same id.
 */
static unsigned int likeness(const struct script_conn *connection, const struct cm_mad *mad)
{
	const uint32_t tid = (uint32_t)cm_get(mad, CM_TID);
	const uint64_t to = cm_get(mad, CM_REMOTE_ID), from = cm_get(mad, CM_LOCAL_ID);
	unsigned int points = 0;

	if (mad->message == CM_REQ || mad->message == CM_SIDR_REQ)
		return kernel_is_active(connection) && cm_get(mad, CM_PORT) == connection->port;
	if (tid == (uint32_t)connection->handshake_tid || tid == (uint32_t)connection->our_dreq_tid)
		points += 2;
	if (from && from == connection->kernel_id)
		points += 2;
	if (mad->message == CM_SIDR_REP)
		return points + (cm_get(mad, CM_REQUEST_ID) == connection->request_id);
	/* An id that the scenario chose may be another scenario's too. */
	if (to == connection->our_id && (points || to > UINT16_MAX))
		points++;
	return points;
}

unsigned int script_run_match_score(const struct script_run *run, const struct cm_mad *mad,
				    unsigned int *connection)
{
	unsigned int best = 0;

	for (unsigned int i = 0; i < SCRIPT_CONNECTIONS; i++) {
		const unsigned int points =
			has_begun(&run->connections[i]) ? likeness(&run->connections[i], mad) : 0;

		if (points > best) {
			best = points;
			*connection = i;
		}
	}
	return best;
}
