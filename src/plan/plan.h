/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a run does. The client makes the plan, and both ends follow it. */
#ifndef CMSTRESS_PLAN_PLAN_H
#define CMSTRESS_PLAN_PLAN_H

#include "plan/fault.h"
#include "plan/option.h"

#define PLAN_MAX_CONNECTIONS 10000000
#define PLAN_MAX_WORKERS 64
#define PLAN_MAX_LISTENERS 256
#define PLAN_MAX_QPN 0xfffffe
/* The smallest CQ that is made when --cq-size is not given. */
#define CQ_USUAL_ENTRIES 4096

#define PLAN_USERSPACE_CM_NEEDS_SERVER                                                         \
	"--engine udp and umad replace the kernel's CM on this host, so they need a separate " \
	"server: give -s. To test this host's kernel from a network namespace, see "           \
	"the example own-kernel.sh"

enum engine_kind { ENGINE_RDMACM, ENGINE_UDP, ENGINE_UMAD };
enum addressing { ADDRESSING_IP, ADDRESSING_GID };
enum closer { CLOSER_CLIENT, CLOSER_SERVER, CLOSER_BOTH, CLOSER_NONE };
enum timewait_mode { TIMEWAIT_CHECK, TIMEWAIT_SKIP };
enum arrival_shape { ARRIVALS_EVEN, ARRIVALS_POISSON, ARRIVALS_BURST };

struct arrivals {
	enum arrival_shape shape;
	uint64_t burst;
};

/*
 * Each option of plan_options.c sets a member. A uint64_t whose option has no default is UNSET
 * until it is given. An option that is a choice is a uint64_t, which holds the enum in its comment.
 */
struct plan {
	uint64_t preset;
	bool bare, trace;
	/* enum engine_kind of this end, and of the other end once known. Neither is sent. */
	uint64_t engine, other_engine;
	uint64_t addressing; /* enum addressing */
	uint64_t pkey, roce_version;

	uint64_t connections, messages, size, signal_every, workers, backlog, cq_size;
	uint64_t first; /* enum role */
	bool managed_qp, no_qp, srq;
	uint64_t qpn_base, tos, initiator_depth, responder_resources;
	struct blob private_data;

	uint64_t window, disconnect_window;
	double rate, disconnect_rate;
	struct arrivals arrivals;
	uint64_t hold_ns, rounds, lifetime_ns, duration_ns, seed;

	uint64_t closer; /* enum closer */
	uint64_t timewait; /* enum timewait_mode */
	uint64_t linger_ns;

	uint64_t ack_timeout, packet_lifetime, retry_count, rnr_retry;
	uint64_t resolve_timeout_ns, resolve_retries;
	uint64_t connect_timeout_ns, disconnect_timeout_ns, peer_timeout_ns;
	/*
	 * The response timeout and retry count in the run's REQs, whichever CM builds them. The
	 * timeout is UNSET if a kernel chooses it, and it has yet to be measured.
	 */
	uint64_t cm_timeout, cm_retries;
	uint64_t asked_cm_timeout, asked_cm_retries; /* --cm-timeout and --cm-retries */

	/*
	 * If not 0, the default deadlines allow for only this many resends. It is not sent to the
	 * server.
	 */
	uint64_t resends_awaited;

	uint64_t deadline_ns, max_failures;

	struct faults faults;
	bool no_listener, shrink_cq;

	/* A server sets this if the client has not proved its address. It is not sent. */
	bool accepts_none;
};

extern const char *const closer_names[], *const engine_names[], *const addressing_names[];
extern const struct option_row plan_options[];

void plan_init(struct plan *plan);
/* Sets the options in @text, which are as on a command line: "-c 4 --trace". */
int plan_set_options(struct plan *plan, const char *text, struct error *err);
/* rules.c: fills in the defaults that depend on other settings, and refuses contradictions. */
int plan_complete(struct plan *plan, struct error *err);
/* Whether two plans differ in the option @row. Seeds, which are random unless given, never do. */
bool plan_differs(const struct plan *a, const struct plan *b, const struct option_row *row);
/* The part of @whole that goes to one of several servers. */
struct plan plan_share(const struct plan *whole, uint64_t index, uint64_t servers);
/*
 * The plan to send to the server. It leaves out the client's engine, and the drops and repeats that
 * the client's userspace CM makes by itself.
 */
struct plan plan_for_server(const struct plan *plan);

static inline bool plan_churns(const struct plan *plan)
{
	return plan->lifetime_ns != UNSET;
}

static inline bool plan_closes(const struct plan *plan, enum role role)
{
	return plan->closer == CLOSER_BOTH ||
	       plan->closer == (role == ROLE_CLIENT ? CLOSER_CLIENT : CLOSER_SERVER);
}

/* Attempts that can exist at once. Under churn, some are still in timewait. */
uint64_t plan_slots(const struct plan *plan);
/* Attempts in the whole run, or UNSET if only time ends it. */
uint64_t plan_attempts(const struct plan *plan);
/* Messages that one connection has in flight each way. */
uint64_t plan_pipeline(const struct plan *plan);
/* The memory that one end registers, and an estimate of all the memory that it needs. */
uint64_t plan_buffer_bytes(const struct plan *plan);
uint64_t plan_memory_bytes(const struct plan *plan);
/* Whether the end in @role can send @message in this run. */
bool plan_sends(const struct plan *plan, enum cm_message message, enum role role);
/* Whether netfilter is to drop @message as it arrives at @role. */
bool plan_drops_at(const struct plan *plan, enum cm_message message, enum role role);

/*
 * What each engine and a bare run can do. Code asks these questions, and compares an engine's
 * kind only to choose that engine's own code. rules.c has the options that they refuse.
 *
 * The userspace CM (udp and umad) has no QPs and one worker, and talks to one server. Since it
 * handles the MADs itself, it can choose a REQ's timers, and drop, repeat, count and capture MADs.
 *
 * In a bare run the other end is any rdma_cm program, so there is no control channel.
 */
struct engine_traits {
	bool userspace_cm; /* cmstress speaks the CM protocol, in place of the kernel's ib_cm */
	bool uses_device; /* it needs an RDMA device; otherwise any IP interface will do */
	bool chooses_gid_type; /* it can send from either a RoCE v1 or a RoCE v2 GID */
};

/* Indexed by enum engine_kind. */
extern const struct engine_traits engine_traits[];

static inline bool plan_has_userspace_cm(const struct plan *plan)
{
	return engine_traits[plan->engine].userspace_cm;
}

/* False until the server's offer has named its engine. A server is never told the client's. */
static inline bool plan_peer_has_userspace_cm(const struct plan *plan)
{
	return engine_traits[plan->other_engine].userspace_cm;
}

static inline bool plan_uses_only_kernels(const struct plan *plan)
{
	return !plan_has_userspace_cm(plan) && !plan_peer_has_userspace_cm(plan);
}

static inline bool plan_has_qps(const struct plan *plan)
{
	return !plan->no_qp && !plan_has_userspace_cm(plan);
}

/* Whether the other end sends its records and counters, so that a result has both views. */
static inline bool plan_peer_reports(const struct plan *plan)
{
	return !plan->bare;
}

/* Whether the other end follows this plan too: its phases, faults and message contents. */
static inline bool plan_peer_follows(const struct plan *plan)
{
	return !plan->bare;
}

/* Whether each REQ carries a struct request_tag, which names its run, attempt and slot. */
static inline bool plan_tags_requests(const struct plan *plan)
{
	return !plan->bare;
}

#endif
