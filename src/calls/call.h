/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The words of a call scenario: its calls, their arguments, and rdma_cm's events. */
#ifndef CMSTRESS_CALLS_CALL_H
#define CMSTRESS_CALLS_CALL_H

#include "base/units.h"

#define CALL_CHANNELS 4
#define CALL_PORTS 12
#define CALL_GROUPS 4
#define CALL_QPNS 256 /* that a scenario can name */

enum call_op {
	CALL_CREATE_ID,
	CALL_CREATE_EP,
	CALL_DESTROY_ID,
	CALL_DESTROY_EP,
	CALL_BIND_ADDR,
	CALL_RESOLVE_ADDR,
	CALL_RESOLVE_ROUTE,
	CALL_LISTEN,
	CALL_GET_REQUEST,
	CALL_CONNECT,
	CALL_ACCEPT,
	CALL_REJECT,
	CALL_REJECT_ECE,
	CALL_ESTABLISH,
	CALL_NOTIFY,
	CALL_DISCONNECT,
	CALL_JOIN_MULTICAST,
	CALL_LEAVE_MULTICAST,
	CALL_SET_OPTION,
	CALL_MIGRATE_ID,
	CALL_INIT_QP_ATTR,
	CALL_SET_LOCAL_ECE,
	CALL_GET_REMOTE_ECE,
	CALL_GET_LOCAL_ADDR,
	CALL_GET_PEER_ADDR,
	CALL_GET_DEVICES,
	CALL_QUERY,
	CALL_CREATE_QP,
	CALL_CREATE_QP_EX,
	CALL_DESTROY_QP,
	CALL_MODIFY_QP,
	CALL_QUERY_QP,
	CALL_POST_RECV,
	CALL_SEND,
	CALL_RECEIVE,
	CALL_MEMBERSHIP,
	CALL_GET_CM_EVENT,
	CALL_PAUSE_EVENTS,
	CALL_RESUME_EVENTS,
	CALL_CLOSE_CHANNEL,
	CALL_EVENT,
	CALL_SILENCE,
	CALL_WAIT,
	/* The statements below name no id. */
	CALL_RACE,
	CALL_WITH,
	CALL_REPEAT,
	CALL_END,
	CALL_OP_COUNT,
};

enum call_argument {
	ARG_AT,
	ARG_VIA,
	ARG_CHANNEL,
	ARG_PS,
	ARG_QP_TYPE,
	ARG_ID,
	ARG_TO,
	ARG_FAMILY,
	ARG_ADDRESS,
	ARG_PORT,
	ARG_FROM,
	ARG_FROM_FAMILY,
	ARG_FROM_PORT,
	ARG_TIMEOUT_MS,
	ARG_BACKLOG,
	ARG_RESPONDER_RESOURCES,
	ARG_INITIATOR_DEPTH,
	ARG_RETRY_COUNT,
	ARG_RNR_RETRY,
	ARG_SRQ,
	ARG_FLOW_CONTROL,
	ARG_QPN,
	ARG_QPN_HIGH,
	ARG_QKEY,
	ARG_DATA,
	ARG_LENGTH,
	ARG_REASON,
	ARG_VENDOR_ID,
	ARG_OPTIONS,
	ARG_TYPE,
	ARG_BY,
	ARG_STATE,
	ARG_GROUP,
	ARG_FLAGS,
	ARG_OPTION,
	ARG_VALUE,
	ARG_FLAW,
	ARG_WHAT,
	ARG_FORM,
	ARG_ERRNO,
	ARG_STATUS,
	ARG_TRAFFIC_CLASS,
	ARG_FLOW_LABEL,
	ARG_SL,
	ARG_MAX_RD_ATOMIC,
	ARG_MAX_DEST_RD_ATOMIC,
	ARG_ACK_TIMEOUT,
	ARG_MIN_RNR_TIMER,
	ARG_ACCESS,
	ARG_PATHS,
	ARG_USERS,
	ARG_COUNT,
};

#define ARG_BIT(argument) (UINT64_C(1) << (argument))

/* How an id's calls reach the kernel: through librdmacm, or as commands written to rdma_ucm. */
enum call_via { VIA_LIBRARY, VIA_KERNEL, VIA_COUNT };

enum call_address {
	ADDRESS_OWN,
	ADDRESS_ANY,
	ADDRESS_LOOPBACK,
	ADDRESS_LINK_LOCAL,
	ADDRESS_UNSCOPED, /* the link-local address, with no interface */
	ADDRESS_MAPPED, /* the IPv4 address, as ::ffff:a.b.c.d */
	ADDRESS_OTHER, /* of another interface of this host */
	ADDRESS_ABSENT, /* one that no host answers for */
	ADDRESS_UNROUTABLE,
};

/* Forms of a command that librdmacm never writes. */
enum call_form {
	FORM_USUAL,
	FORM_IP, /* the older command, which takes only IP addresses */
	FORM_BAD_COMMAND, /* most of the command is in memory that cannot be read */
	FORM_BAD_RESPONSE, /* the response is to go to memory that cannot be written */
	FORM_SHORT_COMMAND,
	FORM_SHORT_RESPONSE,
	FORM_BAD_SIZE, /* an address with a wrong size, or parameters that are not marked valid */
};

enum call_flaw { FLAW_NONE, FLAW_FLAGS, FLAW_SGID, FLAW_PKEY, FLAW_MTU };
enum call_query { QUERY_ADDR, QUERY_PATH, QUERY_GID, QUERY_UNKNOWN, QUERY_ROUTE };
enum call_qp_maker { QP_BY_LIBRARY, QP_BY_VERBS };

/* ARG_OPTION holds the level in its high byte and the option's number in its low one. */
#define CALL_OPTION_PATH 0x101
/* ARG_TO is an enum role, or this plus the number of a name. */
#define CALL_TO_NAME ROLE_COUNT
/* The ARG_CHANNEL of a synchronous id. */
#define CALL_NO_CHANNEL 0

/* As the kernel numbers them. */
enum call_event {
	ON_ADDR_RESOLVED,
	ON_ADDR_ERROR,
	ON_ROUTE_RESOLVED,
	ON_ROUTE_ERROR,
	ON_CONNECT_REQUEST,
	ON_CONNECT_RESPONSE,
	ON_CONNECT_ERROR,
	ON_UNREACHABLE,
	ON_REJECTED,
	ON_ESTABLISHED,
	ON_DISCONNECTED,
	ON_DEVICE_REMOVAL,
	ON_MULTICAST_JOIN,
	ON_MULTICAST_ERROR,
	ON_ADDR_CHANGE,
	ON_TIMEWAIT_EXIT,
	ON_UNKNOWN,
};

/* What a statement gives, or what a call or an event reported. */
struct call_values {
	uint64_t known; /* an ARG_BIT for each */
	uint32_t of[ARG_COUNT];
	struct blob data;
};

enum call_expectation { MUST_SUCCEED, MUST_FAIL, MAY_FAIL };

struct call {
	enum call_op op;
	enum call_expectation expectation;
	unsigned int line, name;
	enum call_event event;
	uint64_t time_ns; /* of a wait or a silence */
	uint64_t times; /* of a repeat */
	size_t to_next; /* for race, with and repeat: the distance to the next "with" or the "end" */
	struct call_values values;
};

struct call_kind {
	const char *name;
	uint64_t takes,
		reports; /* ARG_BITs: what goes into the call, and what it is held against */
	unsigned int vias; /* a bit for each enum call_via that has it */
};

struct call_choice {
	const char *name;
	uint32_t value;
};

struct call_argument_kind {
	const char *name;
	const struct call_choice *choices; /* ends with one that has no name; or NULL */
	uint32_t most; /* the largest number that it takes, or 0 if it takes only @choices */
	bool needs_kernel; /* librdmacm has no way to pass it */
};

extern const struct call_kind call_kinds[CALL_OP_COUNT];
extern const struct call_argument_kind call_argument_kinds[ARG_COUNT];
extern const char *const call_event_names[];

static inline bool call_creates(enum call_op op)
{
	return op == CALL_CREATE_ID || op == CALL_CREATE_EP;
}

static inline bool call_is_on_qp(enum call_op op)
{
	return op >= CALL_CREATE_QP && op <= CALL_RECEIVE;
}

static inline bool call_has(const struct call_values *values, enum call_argument argument)
{
	return values->known & ARG_BIT(argument);
}

static inline uint32_t call_value(const struct call *call, enum call_argument argument,
				  uint32_t otherwise)
{
	return call_has(&call->values, argument) ? call->values.of[argument] : otherwise;
}

static inline void call_set(struct call_values *values, enum call_argument argument, uint32_t value)
{
	values->known |= ARG_BIT(argument);
	values->of[argument] = value;
}

/* Keeps as much of the private data as a struct blob holds. */
void call_set_data(struct call_values *values, const void *data, size_t length);
const char *call_event_name(enum call_event event);
/* Such as "EINVAL", for a positive errno. */
struct words call_errno_name(int error);
/* Such as "ps=udp". */
struct words call_describe_value(const struct call_values *values, enum call_argument argument);
/* Returns the first argument that @call expects and that differs in @seen, or ARG_COUNT. */
enum call_argument call_first_difference(const struct call *call, const struct call_values *seen);

#endif
