/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What passes between the process that runs call scenarios and the caller at each end. */
#ifndef CMSTRESS_CALLS_MESSAGES_H
#define CMSTRESS_CALLS_MESSAGES_H

#include "calls/program.h"

#define CALL_TRACE_STEPS 48
/* A call has this long to return, and an event this long to come, unless a round says less. */
#define CALL_PATIENCE (15 * SECOND)

enum host_address { HOST_IPV4, HOST_IPV6, HOST_LINK_LOCAL, HOST_GID, HOST_ADDRESSES };

/* What one end offers to the other. */
struct call_host {
	struct words addresses[HOST_ADDRESSES]; /* of its RDMA port; empty where it has none */
	enum host_address usual; /* the kind that an ordinary run would use */
	uint64_t port_base, qpn_base;
};

/* How far an end has come through the statements outside any race, with the repeats counted. */
struct call_progress {
	uint64_t steps;
	uint64_t ports[CALL_MOST_NAMES]; /* of its ids that the other end connects to */
};

/* In order of precedence, for when the two ends differ. */
enum call_verdict {
	CALLS_PASSED,
	CALLS_STOPPED, /* because of the other end */
	CALLS_UNEXPECTED, /* a result or an event was not what the statement expects */
	CALLS_CRASHED, /* our own process died or deadlocked, which is not the kernel's fault */
	CALLS_UNAVAILABLE, /* a host lacks what a statement needs */
	CALLS_IMPOSSIBLE, /* an event or a response that no sound kernel gives */
	CALLS_LEAKED,
	CALLS_STUCK,
};

enum call_count {
	COUNT_CALLS,
	COUNT_EVENTS,
	COUNT_CONNECTIONS,
	COUNT_RACES,
	COUNT_LEFT_OUT, /* calls that would have met a known fault */
	CALL_COUNTS,
};

struct call_result {
	enum call_verdict verdict;
	uint64_t line; /* of the statement, or 0 */
	char text[400];
	char stack[1200]; /* of a call that is stuck: the kernel's functions, separated by spaces */
	uint64_t counts[CALL_COUNTS];
};

struct call_trace_step {
	uint64_t step, at_us;
	enum role end;
	struct words what;
	bool offending;
};

struct call_trace {
	struct call_trace_step steps[CALL_TRACE_STEPS];
	size_t count;
};

enum call_message_kind {
	CALLS_HOST, /* a caller describes its end; the other end's caller is then sent the same */
	CALLS_START,
	CALLS_PROGRESS,
	CALLS_STOP,
	CALLS_RESULT,
	CALLS_ASK_TRACE,
	CALLS_TRACE, /* the last calls and events of the last round */
};

struct call_start {
	uint64_t seed, patience_ms;
	char text[CALL_TEXT_BYTES];
};

/* A round is one run of one scenario. */
struct call_message {
	enum call_message_kind kind;
	uint64_t round;
	union {
		struct call_host host;
		struct call_start start;
		struct call_progress progress;
		struct call_result result;
		struct call_trace trace;
	};
};

extern const char *const call_count_names[];

/* How many of its bytes a message uses. */
size_t call_message_size(const struct call_message *message);

#endif
