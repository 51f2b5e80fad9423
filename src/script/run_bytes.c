// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Works out the fields of a kernel's packet that do not name its connection: from the call that
 * made it, the route of its id, the model, or its first copy. A field that none of those sets must
 * be 0, unless it is the kernel's to choose.
 */
#include <string.h>

#include "cm/timers.h"
#include "script/run_steps.h"

/* As a count of reads, this value asks librdmacm for the most that the device allows. */
#define DEVICE_MOST UINT8_MAX
/* rdma_cm's header has the IP version in the upper half of this byte, and nothing in the lower. */
#define IP_VERSION_AT 1
#define IP_VERSION_SPARE 0x0f

/*
 * Fields that the kernel or its vendor may choose. run_match.c checks some of them once their
 * values are known.
 */
static const enum cm_field chosen[] = {
	CM_TID,	    CM_LOCAL_ID,       CM_REQUEST_ID, CM_GUID,	      CM_PSN,
	CM_TIMEOUT, CM_REMOTE_TIMEOUT, CM_RETRIES,    CM_ACK_TIMEOUT, CM_SERVICE_TIMEOUT,

};

/* The fields that carry each parameter of a call. A REP has ECE's vendor byte by byte. */
static const struct {
	enum cm_field field;
	enum parameter parameter;
	unsigned int shift;
} carried[] = {
	{ CM_RESPONDER_RESOURCES, PARAMETER_RESPONDER_RESOURCES, 0 },
	{ CM_INITIATOR_DEPTH, PARAMETER_INITIATOR_DEPTH, 0 },
	{ CM_RETRY_COUNT, PARAMETER_RETRY_COUNT, 0 },
	{ CM_RNR_RETRY, PARAMETER_RNR_RETRY, 0 },
	{ CM_SRQ, PARAMETER_SRQ, 0 },
	{ CM_FLOW_CONTROL, PARAMETER_FLOW_CONTROL, 0 },
	{ CM_ATTRIBUTE_MODIFIER, PARAMETER_ECE_OPTIONS, 0 },
	{ CM_VENDOR_ID, PARAMETER_VENDOR_ID, 0 },
	{ CM_VENDOR_ID_HIGH, PARAMETER_VENDOR_ID, 16 },
	{ CM_VENDOR_ID_MIDDLE, PARAMETER_VENDOR_ID, 8 },
	{ CM_VENDOR_ID_LOW, PARAMETER_VENDOR_ID, 0 },
};

/* The fields that a request takes from its id's path record. */
static const struct {
	enum cm_field field;
	enum qp_attr attr;
} routed[] = {
	{ CM_PKEY, QP_PKEY },
	{ CM_MTU, QP_PATH_MTU },
	{ CM_LOCAL_LID, QP_SLID },
	{ CM_REMOTE_LID, QP_DLID },
	{ CM_FLOW_LABEL, QP_FLOW_LABEL },
	{ CM_RATE, QP_STATIC_RATE },
	{ CM_TRAFFIC_CLASS, QP_TRAFFIC_CLASS },
	{ CM_HOP_LIMIT, QP_HOP_LIMIT },
	{ CM_SL, QP_SL },
};

/* The packet as it should be. A field that is free has the value that came. */
struct ideal {
	const struct script_run *run;
	const struct script_entry *entry;
	struct cm_mad mad;
};

static void copy_field(struct cm_mad *to, const struct cm_mad *from, enum cm_field field)
{
	if (cm_is_number(field))
		cm_set(to, field, cm_get(from, field));
	else if (cm_has(to->message, field))
		cm_set_bytes(to, field, cm_bytes(from, field), cm_size(to->message, field));
}

static void leave_free(struct ideal *ideal, enum cm_field field)
{
	copy_field(&ideal->mad, &ideal->entry->mad, field);
}

/* A @value of UNSET leaves the field free. */
static void set(struct ideal *ideal, enum cm_field field, uint64_t value)
{
	cm_set(&ideal->mad, field, or_default(value, cm_get(&ideal->entry->mad, field)));
}

static const struct value *value_of(const struct script_run *run, const struct script_entry *call,
				    enum parameter parameter)
{
	return script_value(run->script, &run->script->statements.items[call->statement],
			    parameter);
}

static uint64_t given_to(const struct script_run *run, const struct script_entry *call,
			 enum parameter parameter)
{
	const struct value *value = value_of(run, call, parameter);

	return value ? value->choices[0] : UNSET;
}

static void take_data(struct ideal *ideal, const struct script_entry *call)
{
	const struct value *data = value_of(ideal->run, call, PARAMETER_COUNT);

	if (data)
		cm_set_bytes(&ideal->mad, CM_DATA, data->bytes.bytes, data->bytes.length);
}

static void take_parameters(struct ideal *ideal, const struct script_entry *call)
{
	for (size_t i = 0; i < COUNT_OF(carried); i++) {
		const enum cm_field field = carried[i].field;
		const uint64_t value =
			call ? or_default(given_to(ideal->run, call, carried[i].parameter), 0) : 0;
		const bool counts_reads =
			field == CM_RESPONDER_RESOURCES || field == CM_INITIATOR_DEPTH;

		set(ideal, field,
		    !call || (counts_reads && value == DEVICE_MOST) ? UNSET :
								      value >> carried[i].shift);
	}
	if (call)
		take_data(ideal, call);
	else
		leave_free(ideal, CM_DATA);
}

/* From cm_format_req(). */
static void take_route(struct ideal *ideal, const struct script_entry *call)
{
	static const struct qp_attrs unknown;
	const struct script_io *io = ideal->run->io;
	const struct qp_attrs *route = call ? &call->reply.qp : &unknown;
	const uint64_t hop_limit = qp_attr(route, QP_HOP_LIMIT);

	for (size_t i = 0; i < COUNT_OF(routed); i++)
		set(ideal, routed[i].field, qp_attr(route, routed[i].attr));
	set(ideal, CM_PORT, ideal->run->connections[ideal->entry->connection].port);
	set(ideal, CM_SOURCE_PORT, route->known ? call->reply.port : UNSET);
	set(ideal, CM_SUBNET_LOCAL, route->known ? hop_limit <= 1 : UNSET);
	if (!route->known)
		return;
	set(ideal, CM_ACK_TIMEOUT,
	    cm_ack_exponent(io->kernel_ack_delay, qp_attr(route, QP_PACKET_LIFETIME)));
	/* Across an InfiniBand router, the local LID may come from a second path record. */
	if (hop_limit > 1) {
		set(ideal, CM_LOCAL_LID, io->path.infiniband ? UNSET : CM_PERMISSIVE_LID);
		set(ideal, CM_REMOTE_LID, CM_PERMISSIVE_LID);
	}
	if (!io->path.infiniband && given_to(ideal->run, call, PARAMETER_TOS) != UNSET)
		set(ideal, CM_TRAFFIC_CLASS, given_to(ideal->run, call, PARAMETER_TOS));
}

static void make_request(struct ideal *ideal)
{
	const struct script_entry *call = history_call(ideal->run, ideal->entry, AGENT_CONNECT);

	take_parameters(ideal, call);
	take_route(ideal, call);
	/* cm_format_sidr_req() has no ECE. */
	if (ideal->mad.message == CM_SIDR_REQ)
		set(ideal, CM_ATTRIBUTE_MODIFIER, 0);
}

/* rdma_accept() of librdmacm 44 passes on the request's vendor, and not the program's. */
static void take_request_vendor(struct ideal *ideal)
{
	uint64_t vendor = 0;
	bool has_programs = true;

	EACH_EARLIER(event, ideal->run, ideal->entry)
		if (event->kind == ENTRY_EVENT && event->reply.event == EVENT_CONNECT_REQUEST &&
		    event->connection == ideal->entry->connection)
			vendor = or_default(event->reply.parameters.of[PARAMETER_VENDOR_ID], 0);
	for (size_t i = 0; i < COUNT_OF(carried); i++)
		if (carried[i].parameter == PARAMETER_VENDOR_ID)
			has_programs &= cm_get(&ideal->mad, carried[i].field) ==
					cm_get(&ideal->entry->mad, carried[i].field);
	for (size_t i = 0; i < COUNT_OF(carried) && !has_programs; i++)
		if (carried[i].parameter == PARAMETER_VENDOR_ID)
			set(ideal, carried[i].field, vendor >> carried[i].shift);
}

static void make_rep(struct ideal *ideal)
{
	take_parameters(ideal, history_call(ideal->run, ideal->entry, AGENT_ACCEPT));
	take_request_vendor(ideal);
}

static void make_mra(struct ideal *ideal)
{
	const struct script_conn *connection = &ideal->run->connections[ideal->entry->connection];

	set(ideal, CM_ANSWERS, kernel_is_active(connection) ? CM_ANSWERS_REP : CM_ANSWERS_REQ);
}

/* The model's input for a packet or a call that can bring a REJ, or CM_INPUT_COUNT. */
static enum cm_input rejecting_input(const struct script_entry *cause)
{
	if (cause->kind == ENTRY_SENT && cause->mad.message == CM_REQ)
		return CM_INPUT_REQ;
	if (cause->kind == ENTRY_SENT && cause->mad.message == CM_REP)
		return CM_INPUT_REP;
	if (cause->kind != ENTRY_CALL || cause->statement == SIZE_MAX)
		return CM_INPUT_COUNT;
	switch (cause->op) {
	case AGENT_ACCEPT:
		return CM_INPUT_ACCEPT;
	case AGENT_REJECT:
		return CM_INPUT_REJECT;
	case AGENT_ESTABLISH:
		return CM_INPUT_ESTABLISH;
	case AGENT_DESTROY:
		return CM_INPUT_DESTROY;
	default:
		return CM_INPUT_COUNT;
	}
}

/* Returns the REJ's reason if the model gives it for anything done so far, or else one that it does. */
static uint64_t likeliest_reason(const struct ideal *ideal)
{
	const uint64_t came = cm_get(&ideal->entry->mad, CM_REASON);
	uint64_t reason = came;

	EACH_EARLIER(cause, ideal->run, ideal->entry) {
		const enum cm_input input = rejecting_input(cause);

		if (input == CM_INPUT_COUNT || !history_concerns(cause, ideal->entry))
			continue;
		for (size_t i = 0; i < cm_model[input].count; i++) {
			const struct cm_row *row = &cm_model[input].rows[i];

			if (row->sends.message != CM_REJ)
				continue;
			if (row->sends.reason == came)
				return came;
			reason = row->sends.reason;
		}
	}
	return reason;
}

/*
 * Gives a REJ or a SIDR_REP the data of an rdma_reject() whose packet has yet to come. A request that we
 * sent just before the call may be refused before it or after, so then a packet with no data will
 * do too.
 */
static void take_reject_data(struct ideal *ideal)
{
	const struct cm_mad *came = &ideal->entry->mad;
	const struct script_entry *call = history_call(ideal->run, ideal->entry, AGENT_REJECT);

	if (!call)
		return;
	for (const struct script_entry *later = call; later < ideal->entry; later++)
		if (later->kind == ENTRY_HEARD && later->connection == call->connection &&
		    (cm_get(&later->mad, CM_REASON) == CM_REASON_CONSUMER ||
		     cm_get(&later->mad, CM_STATUS) == CM_SIDR_REJECT))
			return;
	if (call[-1].kind != ENTRY_SENT || !cm_has(call[-1].mad.message, CM_SOURCE_PORT) ||
	    memcmp(cm_bytes(came, CM_DATA), cm_bytes(&ideal->mad, CM_DATA),
		   cm_size(came->message, CM_DATA)) != 0)
		take_data(ideal, call);
}

static bool names_gid(uint64_t reason)
{
	return reason == CM_REASON_INVALID_GID || reason == CM_REASON_INVALID_ALT_GID;
}

/* The messages that the REJ may say it rejects, with a bit for each enum cm_answered. */
static unsigned int may_reject(const struct ideal *ideal, uint64_t reason)
{
	const struct script_conn *connection = &ideal->run->connections[ideal->entry->connection];
	const unsigned int req = 1U << CM_ANSWERS_REQ, rep = 1U << CM_ANSWERS_REP,
			   other = 1U << CM_ANSWERS_OTHER;
	const unsigned int of_packets =
		(history_last(ideal->run, ideal->entry, ENTRY_SENT, CM_REQ) ? req : 0) |
		(history_last(ideal->run, ideal->entry, ENTRY_SENT, CM_REP) ? rep : 0);

	if (reason == CM_REASON_TIMEOUT)
		return other;
	if (reason == CM_REASON_NO_LISTENER || names_gid(reason))
		return req;
	/* An id in timewait, and one that has sent its REP, reject no message in particular. */
	if (reason == CM_REASON_STALE || kernel_is_active(connection) ||
	    history_last(ideal->run, ideal->entry, ENTRY_HEARD, CM_REP))
		return of_packets | other;
	return req;
}

/* cm_issue_rej() takes any message for a REJ, so it answers a REQ with the bytes of ECE's vendor. */
static void name_no_id(struct ideal *ideal)
{
	const uint64_t came = cm_get(&ideal->entry->mad, CM_LOCAL_ID);

	set(ideal, CM_LOCAL_ID, 0);
	EACH_EARLIER(req, ideal->run, ideal->entry)
		if (req->kind == ENTRY_SENT && cm_get(&req->mad, CM_VENDOR_ID) == came)
			set(ideal, CM_LOCAL_ID, came);
}

static void make_rej(struct ideal *ideal)
{
	const struct cm_mad *came = &ideal->entry->mad;
	const uint64_t reason = likeliest_reason(ideal);
	const unsigned int answers = may_reject(ideal, reason);

	set(ideal, CM_REASON, reason);
	set(ideal, CM_ANSWERS,
	    answers >> cm_get(came, CM_ANSWERS) & 1 ? UNSET : (uint64_t)__builtin_ctz(answers));
	if (reason != CM_REASON_CONSUMER && cm_get(came, CM_ANSWERS) == CM_ANSWERS_REQ)
		name_no_id(ideal);
	if (reason == CM_REASON_TIMEOUT)
		cm_set_rej_guid(&ideal->mad, cm_get(came, CM_INFO));
	/* The additional information is then one of the port's GIDs, if the kernel could read it. */
	if (names_gid(reason) && cm_get(came, CM_INFO_LENGTH)) {
		set(ideal, CM_INFO_LENGTH, CM_GID_BYTES);
		leave_free(ideal, CM_INFO);
		cm_set_bytes(&ideal->mad, CM_MORE_INFO, cm_bytes(came, CM_MORE_INFO),
			     CM_GID_BYTES - sizeof(uint64_t));
	}
	if (reason == CM_REASON_CONSUMER)
		take_reject_data(ideal);
}

static void make_sidr_rep(struct ideal *ideal)
{
	const uint64_t status = cm_get(&ideal->entry->mad, CM_STATUS);

	if (status == CM_SIDR_REJECT)
		take_reject_data(ideal);
	if (status == CM_SIDR_SUCCESS)
		make_rep(ideal);
}

/* A message with no function here has only the fields that name its connection. */
static const struct {
	void (*make)(struct ideal *ideal);
	bool is_copied; /* when it is sent again, every byte is the same */
} makers[CM_MESSAGE_COUNT] = {
	[CM_REQ] = { make_request, true },
	[CM_MRA] = { make_mra, true },
	[CM_REJ] = { make_rej, false },
	[CM_REP] = { make_rep, true },
	[CM_DREQ] = { NULL, true },
	[CM_SIDR_REQ] = { make_request, true },
	[CM_SIDR_REP] = { make_sidr_rep, false },
};

static const struct cm_mad *first_copy(const struct script_run *run,
				       const struct script_entry *entry)
{
	static const enum cm_field names[] = { CM_TID, CM_LOCAL_ID, CM_REQUEST_ID, CM_ANSWERS };

	EACH_EARLIER(earlier, run, entry) {
		bool is_copy = earlier->kind == ENTRY_HEARD && !earlier->malformed &&
			       earlier->connection == entry->connection &&
			       earlier->mad.message == entry->mad.message;

		for (size_t i = 0; i < COUNT_OF(names) && is_copy; i++)
			is_copy = cm_get(&earlier->mad, names[i]) == cm_get(&entry->mad, names[i]);
		if (is_copy)
			return &earlier->mad;
	}
	return NULL;
}

void bytes_hold_rest(const struct script_run *run, const struct script_entry *entry,
		     struct usual *usual)
{
	const enum cm_message message = entry->mad.message;
	const struct cm_mad *copy = makers[message].is_copied ? first_copy(run, entry) : NULL;
	struct ideal ideal = { run, entry, { .message = message } };

	cm_mad_init(&ideal.mad, message);
	for (size_t i = 0; i < COUNT_OF(chosen); i++)
		leave_free(&ideal, chosen[i]);
	if (copy)
		ideal.mad = *copy;
	else if (makers[message].make)
		makers[message].make(&ideal);
	/* The private data is checked by its parts. */
	for (enum cm_field field = 0; field < CM_FIELD_COUNT; field++) {
		if (usual->checked[field] || !cm_has(message, field) || field == CM_PRIVATE_DATA)
			continue;
		copy_field(&usual->mad, &ideal.mad, field);
		usual->checked[field] = true;
	}
}

bool bytes_reserved_are_clear(const struct cm_mad *mad, struct mismatch *mismatch)
{
	uint8_t reserved[CM_MAD_BYTES];

	cm_reserved_bits(mad->message, reserved);
	if (cm_has(mad->message, CM_IP_VERSION))
		reserved[cm_bytes(mad, CM_PRIVATE_DATA) - mad->bytes + IP_VERSION_AT] =
			IP_VERSION_SPARE;
	for (size_t i = 0; i < CM_MAD_BYTES; i++)
		if (mad->bytes[i] & reserved[i])
			return match_differ(mismatch, words_format("reserved[%zu]", i).text,
					    words_format("0"),
					    words_format("%#x", mad->bytes[i] & reserved[i]));
	return true;
}
