/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What an end reports of itself: its device, its preflight findings, and what it saw in a run. */
#ifndef CMSTRESS_FACTS_FACTS_H
#define CMSTRESS_FACTS_FACTS_H

#include "facts/kernel_log.h"
#include "facts/network.h"
#include "plan/plan.h"

enum transport { TRANSPORT_INFINIBAND, TRANSPORT_ROCE, TRANSPORT_IWARP };
/* As verbs numbers them. */
enum gid_type { GID_IB, GID_ROCE_V1, GID_ROCE_V2, GID_NOT_LISTED };

/* How the subnet administrator (SA) answered a path record query. */
enum sa_answer {
	SA_GAVE_PATH,
	SA_HAS_NO_PATH, /* no path to the peer's port, though it has one to ours */
	SA_ABSENT, /* no SA runs at the subnet manager's LID */
	SA_REFUSES, /* either SA_HAS_NO_PATH or SA_ABSENT */
	SA_SILENT,
	SA_NOT_ASKED
};

struct device_facts {
	char host[72], boot_id[40], kernel[72], version[24];
	char name[64], guid[24], firmware[64], address[72], gid[48];
	enum engine_kind engine;
	enum transport transport;
	enum gid_type gid_type;
	enum addressing addressing; /* whether @address is an IP address or a GID */
	/* On InfiniBand, or UNSET. The P_Key is as in the port's table, with its membership bit. */
	uint64_t lid, pkey, sm_lid;
	char cable[16]; /* the Ethernet interface that carries an emulated InfiniBand port */
	uint64_t port, ack_delay;
	uint64_t mtu; /* in bytes, or UNSET */
	uint64_t max_qp, max_cqe, max_qp_wr, max_srq_wr, max_message;
	uint64_t max_initiator_depth, max_responder_resources;
	bool active, software;
	bool awaits_manager; /* the InfiniBand link is up, but the port is not yet active */
	bool has_cm_timers; /* it resends CM messages and has a timewait, which iWARP does not */
};

enum counter_group {
	COUNTER_TX_MSGS,
	COUNTER_TX_RETRIES,
	COUNTER_RX_MSGS,
	COUNTER_RX_DUPLICATES,
	COUNTER_GROUPS
};

struct counters {
	bool known;
	uint64_t of[COUNTER_GROUPS][CM_MESSAGE_COUNT];
};

enum resource {
	RESOURCE_CM_ID,
	RESOURCE_QP,
	RESOURCE_CQ,
	RESOURCE_MR,

	RESOURCE_COUNT
};

/* Counts of unexpected events, by name. If there are too many names, the last is "other". */
struct named_counts {
	struct {
		char name[48];
		uint64_t count;
	} list[32];
	size_t count;
};

/* The steady growth of kernel memory for each cm_id, or 0, and over how many ids it was seen. */
struct memory_growth {
	uint64_t bytes_per_id, ids;
};

/* What one end observed during a run. A figure that was not measured is UNSET. */
struct end_facts {
	bool known; /* in a result: whether that end reported */
	struct device_facts device;
	struct counters before, change;
	uint64_t from_us, to_us; /* when the counters were read, since this host booted */
	uint64_t dropped[FAULT_MESSAGE_COUNT];
	uint64_t qp_timeout, packet_lifetime, listeners;
	uint64_t cm_timeout; /* the CM response timeout, as measured or as a REQ gave it */
	uint64_t path_pkey, path_sl; /* of its connections, on InfiniBand */
	enum sa_answer sa_answer; /* asked after a run in which a lookup failed */
	uint64_t cqs, cq_entries, cq_resizes, cq_resizes_refused, flushed;
	uint64_t cq_shrinks_refused, cq_shrinks_accepted; /* to fewer entries than it held */
	uint64_t repeated_requests, foreign_requests;
	uint64_t late_requests; /* new requests that were read after the client had given up */
	uint64_t mad_queue_size, longest_backlog_us; /* the backlog is of our unread CM events */
	uint64_t longest_stall_us, stuck_calls, cpu_us, peak_rss_kib, trace_lost;
	/*
	 * The longest that any one worker slept inside calls, and the longest that any one could
	 * not start an attempt because it had no free slot.
	 */
	uint64_t driver_wait_us, slot_wait_us;
	uint64_t leaked[RESOURCE_COUNT];
	struct memory_growth kernel_growth;
	struct named_counts strays, async_events;
	char limit[256], limit_host[72]; /* the ceiling that was hit, and where */
	struct kernel_log kernel_log;
	struct first_hop first_hop;
	struct observations observations;
	struct named_counts error_counters; /* by how much each grew during the run */
	uint64_t error_counters_read;

	/* The rest is only for an end that runs the userspace CM. */
	uint64_t repeated[FAULT_MESSAGE_COUNT], overruns;
	struct named_counts ignored, unsent; /* packets, counted by reason */
	int capture_error;
};

enum finding_level {
	FINDING_OK,
	FINDING_WARNING,
	FINDING_FAIL, /* the plan does not fit, but a run can show how far it gets */
	FINDING_FATAL,
};

/* What stands between a finding and its fix, in one line of text. */
#define FIX_LEAD ". Fix: "

struct finding {
	enum finding_level level;
	char name[48], found[256], needed[160], fix[320];
};

struct findings {
	struct finding list[32];
	size_t count;
};

extern const char *const transport_names[];
extern const char *const gid_type_names[];
extern const char *const sa_answer_names[];
extern const char *const resource_names[];
extern const char *const finding_level_names[];

/* Whether @name is the device's "DEVICE" or "DEVICE:PORT". */
bool device_is_named(const struct device_facts *device, const char *name);
/* Returns the kind of device for a report, such as "Soft-RoCE". */
const char *device_kind(const struct device_facts *device);
/* Whether its packets pass the host's firewall and qdiscs, as an adapter's do not. */
bool device_uses_ip_stack(const struct device_facts *device);
void named_counts_add(struct named_counts *counts, const char *name, uint64_t count);
/* Returns the sum of the counts whose names match the fnmatch(3) @pattern. */
uint64_t named_counts_sum(const struct named_counts *counts, const char *pattern);
void findings_add(struct findings *findings, enum finding_level level, const char *name,
		  const char *found, const char *needed, const char *fix);
/* Writes "NAME: FOUND (the run needs NEEDED). Fix: FIX", without the parts that are empty. */
void finding_describe(const struct finding *finding, char *text, size_t size);
/* Returns 0, or -1 with the first fatal finding in @err. */
int findings_refuse(const struct findings *findings, struct error *err);

#endif
