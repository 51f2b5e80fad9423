// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "calls/call.h"

#include <infiniband/ib.h>
#include <inttypes.h>
#include <rdma/rdma_cma.h>
#include <string.h>

#define A(name) ARG_BIT(ARG_##name)
#define LIBRARY (1U << VIA_LIBRARY)
#define KERNEL (1U << VIA_KERNEL)
#define BOTH (LIBRARY | KERNEL)

#define AN_ADDRESS (A(FAMILY) | A(ADDRESS) | A(PORT))
#define A_SOURCE (A(FROM) | A(FROM_FAMILY) | A(FROM_PORT))
#define PARAMETERS                                                                              \
	(A(RESPONDER_RESOURCES) | A(INITIATOR_DEPTH) | A(RETRY_COUNT) | A(RNR_RETRY) | A(SRQ) | \
	 A(FLOW_CONTROL) | A(QPN) | A(QKEY) | A(DATA))
#define A_VECTOR (A(TRAFFIC_CLASS) | A(FLOW_LABEL) | A(SL))
#define ATTRIBUTES                                                                  \
	(A(MAX_RD_ATOMIC) | A(MAX_DEST_RD_ATOMIC) | A(RETRY_COUNT) | A(RNR_RETRY) | \
	 A(ACK_TIMEOUT) | A(MIN_RNR_TIMER) | A(ACCESS) | A(QKEY) | A(QPN) | A_VECTOR)

const struct call_kind call_kinds[CALL_OP_COUNT] = {
	[CALL_CREATE_ID] = { "create_id", A(AT) | A(VIA) | A(CHANNEL) | A(PS) | A(QP_TYPE), 0,
			     BOTH },
	[CALL_CREATE_EP] = { "create_ep", A(AT) | A(PS) | A(TO) | AN_ADDRESS, 0, LIBRARY },
	[CALL_DESTROY_ID] = { "destroy_id", 0, 0, BOTH },
	[CALL_DESTROY_EP] = { "destroy_ep", 0, 0, LIBRARY },
	[CALL_BIND_ADDR] = { "bind_addr", AN_ADDRESS, 0, BOTH },
	[CALL_RESOLVE_ADDR] = { "resolve_addr", A(TO) | AN_ADDRESS | A_SOURCE | A(TIMEOUT_MS), 0,
				BOTH },
	[CALL_RESOLVE_ROUTE] = { "resolve_route", A(TIMEOUT_MS), 0, BOTH },
	[CALL_LISTEN] = { "listen", A(BACKLOG), 0, BOTH },
	[CALL_GET_REQUEST] = { "get_request", A(ID), 0, LIBRARY },
	[CALL_CONNECT] = { "connect", PARAMETERS | A(QPN_HIGH) | A(LENGTH), 0, BOTH },
	[CALL_ACCEPT] = { "accept", PARAMETERS | A(QPN_HIGH) | A(LENGTH), 0, BOTH },
	[CALL_REJECT] = { "reject", A(DATA) | A(LENGTH) | A(REASON), 0, BOTH },
	[CALL_REJECT_ECE] = { "reject_ece", A(DATA) | A(LENGTH), 0, BOTH },
	[CALL_ESTABLISH] = { "establish", 0, 0, BOTH },
	[CALL_NOTIFY] = { "notify", A(TYPE), 0, BOTH },
	[CALL_DISCONNECT] = { "disconnect", 0, 0, BOTH },
	[CALL_JOIN_MULTICAST] = { "join_multicast", A(GROUP) | A(FAMILY) | A(FLAGS), 0, BOTH },
	[CALL_LEAVE_MULTICAST] = { "leave_multicast", A(GROUP) | A(FAMILY), 0, BOTH },
	[CALL_SET_OPTION] = { "set_option", A(OPTION) | A(VALUE) | A(LENGTH) | A(FLAW), 0, BOTH },
	[CALL_MIGRATE_ID] = { "migrate_id", A(CHANNEL), 0, BOTH },
	[CALL_INIT_QP_ATTR] = { "init_qp_attr", A(STATE), ATTRIBUTES, BOTH },
	[CALL_SET_LOCAL_ECE] = { "set_local_ece", A(VENDOR_ID) | A(OPTIONS), 0, BOTH },
	[CALL_GET_REMOTE_ECE] = { "get_remote_ece", 0, A(VENDOR_ID) | A(OPTIONS), BOTH },
	[CALL_GET_LOCAL_ADDR] = { "get_local_addr", AN_ADDRESS, 0, BOTH },
	[CALL_GET_PEER_ADDR] = { "get_peer_addr", A(TO) | AN_ADDRESS, 0, BOTH },
	[CALL_GET_DEVICES] = { "get_devices", 0, 0, LIBRARY },
	[CALL_QUERY] = { "query", A(WHAT), A(PATHS), KERNEL },
	[CALL_CREATE_QP] = { "create_qp", A(BY) | A(SRQ), 0, BOTH },
	[CALL_CREATE_QP_EX] = { "create_qp_ex", A(SRQ), 0, LIBRARY },
	[CALL_DESTROY_QP] = { "destroy_qp", 0, 0, BOTH },
	[CALL_MODIFY_QP] = { "modify_qp", A(STATE), 0, LIBRARY },
	[CALL_QUERY_QP] = { "query_qp", 0, A(STATE) | ATTRIBUTES, LIBRARY },
	[CALL_POST_RECV] = { "post_recv", 0, 0, LIBRARY },
	[CALL_SEND] = { "send", A(DATA), 0, LIBRARY },
	[CALL_RECEIVE] = { "receive", 0, A(DATA), LIBRARY },
	[CALL_MEMBERSHIP] = { "membership", A(GROUP), A(USERS), BOTH },
	[CALL_GET_CM_EVENT] = { "get_cm_event", A(CHANNEL), 0, BOTH },
	[CALL_PAUSE_EVENTS] = { "pause_events", A(CHANNEL), 0, BOTH },
	[CALL_RESUME_EVENTS] = { "resume_events", A(CHANNEL), 0, BOTH },
	[CALL_CLOSE_CHANNEL] = { "close_channel", A(CHANNEL), 0, BOTH },
	[CALL_EVENT] = { "event", A(ID), A(STATUS) | PARAMETERS | A_VECTOR, BOTH },
	[CALL_SILENCE] = { "silence", 0, 0, BOTH },
	[CALL_WAIT] = { "wait", 0, 0, BOTH },
	[CALL_RACE] = { "race", 0, 0, 0 },
	[CALL_WITH] = { "with", 0, 0, 0 },
	[CALL_REPEAT] = { "repeat", 0, 0, 0 },
	[CALL_END] = { "end", 0, 0, 0 },
};

#define CHOICES(...) ((const struct call_choice[]){ __VA_ARGS__, { NULL, 0 } })

static const struct call_choice ends[] = { { "client", ROLE_CLIENT },
					   { "server", ROLE_SERVER },
					   { NULL, 0 } };
static const struct call_choice families[] = {
	{ "ipv4", AF_INET }, { "ipv6", AF_INET6 }, { "gid", AF_IB }, { NULL, 0 }
};
static const struct call_choice addresses[] = {
	{ "own", ADDRESS_OWN },
	{ "any", ADDRESS_ANY },
	{ "loopback", ADDRESS_LOOPBACK },
	{ "link-local", ADDRESS_LINK_LOCAL },
	{ "unscoped", ADDRESS_UNSCOPED },
	{ "mapped", ADDRESS_MAPPED },
	{ "other", ADDRESS_OTHER },
	{ "absent", ADDRESS_ABSENT },
	{ "unroutable", ADDRESS_UNROUTABLE },
	{ NULL, 0 },
};

const struct call_argument_kind call_argument_kinds[ARG_COUNT] = {
	[ARG_AT] = { "at", ends, 0, false },
	[ARG_VIA] = { "via", CHOICES({ "library", VIA_LIBRARY }, { "kernel", VIA_KERNEL }), 0,
		      false },
	[ARG_CHANNEL] = { "channel", CHOICES({ "none", CALL_NO_CHANNEL }), CALL_CHANNELS, false },
	[ARG_PS] = { "ps",
		     CHOICES({ "tcp", RDMA_PS_TCP }, { "udp", RDMA_PS_UDP },
			     { "ipoib", RDMA_PS_IPOIB }, { "ib", RDMA_PS_IB }),
		     UINT16_MAX, false },
	[ARG_QP_TYPE] = { "qp_type",
			  CHOICES({ "rc", IBV_QPT_RC }, { "uc", IBV_QPT_UC }, { "ud", IBV_QPT_UD },
				  { "xrc-send", IBV_QPT_XRC_SEND },
				  { "xrc-recv", IBV_QPT_XRC_RECV }),
			  UINT8_MAX, true },
	[ARG_ID] = { "id", NULL, 0, false },
	[ARG_TO] = { "to", ends, 0, false },
	[ARG_FAMILY] = { "family", families, UINT16_MAX, false },
	[ARG_ADDRESS] = { "address", addresses, 0, false },
	[ARG_PORT] = { "port", NULL, CALL_PORTS, false },
	[ARG_FROM] = { "from", addresses, 0, false },
	[ARG_FROM_FAMILY] = { "from_family", families, UINT16_MAX, false },
	[ARG_FROM_PORT] = { "from_port", NULL, CALL_PORTS, false },
	[ARG_TIMEOUT_MS] = { "timeout_ms", NULL, UINT32_MAX, false },
	[ARG_BACKLOG] = { "backlog", NULL, UINT32_MAX, false },
	[ARG_RESPONDER_RESOURCES] = { "responder_resources", NULL, UINT8_MAX, false },
	[ARG_INITIATOR_DEPTH] = { "initiator_depth", NULL, UINT8_MAX, false },
	[ARG_RETRY_COUNT] = { "retry_count", NULL, UINT8_MAX, false },
	[ARG_RNR_RETRY] = { "rnr_retry", NULL, UINT8_MAX, false },
	[ARG_SRQ] = { "srq", NULL, UINT8_MAX, false },
	[ARG_FLOW_CONTROL] = { "flow_control", NULL, UINT8_MAX, false },
	[ARG_QPN] = { "qpn", NULL, CALL_QPNS - 1, false },
	[ARG_QPN_HIGH] = { "qpn_high", NULL, UINT8_MAX, false },
	[ARG_QKEY] = { "qkey", NULL, UINT32_MAX, false },
	[ARG_DATA] = { "data", NULL, 0, false },
	[ARG_LENGTH] = { "length", NULL, UINT32_MAX, false },
	[ARG_REASON] = { "reason", NULL, UINT8_MAX, true },
	[ARG_VENDOR_ID] = { "vendor_id", NULL, UINT32_MAX, false },
	[ARG_OPTIONS] = { "options", NULL, UINT32_MAX, false },
	[ARG_TYPE] = { "type",
		       CHOICES({ "comm-est", IBV_EVENT_COMM_EST },
			       { "path-mig", IBV_EVENT_PATH_MIG }),
		       UINT32_MAX, false },
	[ARG_BY] = { "by", CHOICES({ "library", QP_BY_LIBRARY }, { "verbs", QP_BY_VERBS }), 0,
		     false },
	[ARG_STATE] = { "state",
			CHOICES({ "reset", IBV_QPS_RESET }, { "init", IBV_QPS_INIT },
				{ "rtr", IBV_QPS_RTR }, { "rts", IBV_QPS_RTS },
				{ "error", IBV_QPS_ERR }),
			UINT32_MAX, false },
	[ARG_GROUP] = { "group", NULL, CALL_GROUPS, false },
	[ARG_FLAGS] = { "flags",
			CHOICES({ "full", RDMA_MC_JOIN_FLAG_FULLMEMBER },
				{ "send-only", RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER }),
			UINT16_MAX, false },
	[ARG_OPTION] = { "option",
			 CHOICES({ "tos", RDMA_OPTION_ID_TOS },
				 { "reuseaddr", RDMA_OPTION_ID_REUSEADDR },
				 { "afonly", RDMA_OPTION_ID_AFONLY },
				 { "ack-timeout", RDMA_OPTION_ID_ACK_TIMEOUT },
				 { "path", CALL_OPTION_PATH }),
			 UINT16_MAX, false },
	[ARG_VALUE] = { "value", NULL, UINT32_MAX, false },
	[ARG_FLAW] = { "flaw",
		       CHOICES({ "flags", FLAW_FLAGS }, { "sgid", FLAW_SGID },
			       { "pkey", FLAW_PKEY }, { "mtu", FLAW_MTU }),
		       0, false },
	[ARG_WHAT] = { "what",
		       CHOICES({ "addr", QUERY_ADDR }, { "path", QUERY_PATH }, { "gid", QUERY_GID },
			       { "unknown", QUERY_UNKNOWN }, { "route", QUERY_ROUTE }),
		       0, false },
	[ARG_FORM] = { "form",
		       CHOICES({ "ip", FORM_IP }, { "bad-command", FORM_BAD_COMMAND },
			       { "bad-response", FORM_BAD_RESPONSE },
			       { "short-command", FORM_SHORT_COMMAND },
			       { "short-response", FORM_SHORT_RESPONSE },
			       { "bad-size", FORM_BAD_SIZE }),
		       0, true },
	[ARG_ERRNO] = { "errno", NULL, 0, false },
	[ARG_STATUS] = { "status", NULL, INT32_MAX, false },
	[ARG_TRAFFIC_CLASS] = { "traffic_class", NULL, UINT8_MAX, false },
	[ARG_FLOW_LABEL] = { "flow_label", NULL, UINT32_MAX, false },
	[ARG_SL] = { "sl", NULL, UINT8_MAX, false },
	[ARG_MAX_RD_ATOMIC] = { "max_rd_atomic", NULL, UINT8_MAX, false },
	[ARG_MAX_DEST_RD_ATOMIC] = { "max_dest_rd_atomic", NULL, UINT8_MAX, false },
	[ARG_ACK_TIMEOUT] = { "ack_timeout", NULL, UINT8_MAX, false },
	[ARG_MIN_RNR_TIMER] = { "min_rnr_timer", NULL, UINT8_MAX, false },
	[ARG_ACCESS] = { "access", NULL, UINT32_MAX, false },
	[ARG_PATHS] = { "paths", NULL, UINT8_MAX, false },
	[ARG_USERS] = { "users", NULL, UINT32_MAX, false },
};

const char *const call_event_names[] = { "ADDR_RESOLVED",
					 "ADDR_ERROR",
					 "ROUTE_RESOLVED",
					 "ROUTE_ERROR",
					 "CONNECT_REQUEST",
					 "CONNECT_RESPONSE",
					 "CONNECT_ERROR",
					 "UNREACHABLE",
					 "REJECTED",
					 "ESTABLISHED",
					 "DISCONNECTED",
					 "DEVICE_REMOVAL",
					 "MULTICAST_JOIN",
					 "MULTICAST_ERROR",
					 "ADDR_CHANGE",
					 "TIMEWAIT_EXIT",
					 NULL };

void call_set_data(struct call_values *values, const void *data, size_t length)
{
	call_set(values, ARG_DATA, 0);
	values->data.length = data ? (uint8_t)min_u64(length, sizeof(values->data.bytes)) : 0;
	if (values->data.length)
		memcpy(values->data.bytes, data, values->data.length);
}

const char *call_event_name(enum call_event event)
{
	return event < ON_UNKNOWN ? call_event_names[event] : "an unknown event";
}

struct words call_errno_name(int error)
{
	const char *name = strerrorname_np(error);

	return name ? words_format("%s", name) : words_format("errno %d", error);
}

struct words call_describe_value(const struct call_values *values, enum call_argument argument)
{
	const struct call_argument_kind *kind = &call_argument_kinds[argument];
	const uint32_t value = values->of[argument];
	char hex[BLOB_HEX_SIZE];

	if (!call_has(values, argument))
		return words_format("no %s", kind->name);
	if (argument == ARG_DATA) {
		units_hex(&values->data, hex);
		return words_format("data=%s", hex);
	}
	if (argument == ARG_STATUS && (int32_t)value < 0)
		return words_format("status=-%s", call_errno_name((int)(0 - value)).text);
	for (const struct call_choice *choice = kind->choices; choice && choice->name; choice++)
		if (choice->value == value)
			return words_format("%s=%s", kind->name, choice->name);
	return words_format("%s=%" PRIu32, kind->name, value);
}

/* InfiniBand pads private data with zeros, and iWARP does not. */
static bool same_but_for_padding(const struct blob *a, const struct blob *b)
{
	for (size_t i = 0; i < max_u64(a->length, b->length); i++)
		if ((i < a->length ? a->bytes[i] : 0) != (i < b->length ? b->bytes[i] : 0))
			return false;
	return true;
}

enum call_argument call_first_difference(const struct call *call, const struct call_values *seen)
{
	const uint64_t expected = call->values.known & call_kinds[call->op].reports;

	for (enum call_argument argument = 0; argument < ARG_COUNT; argument++) {
		if (!(expected & ARG_BIT(argument)))
			continue;
		if (!call_has(seen, argument) || seen->of[argument] != call->values.of[argument])
			return argument;
		if (argument == ARG_DATA && !same_but_for_padding(&call->values.data, &seen->data))
			return argument;
	}
	return ARG_COUNT;
}
