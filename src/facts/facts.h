/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What an end knows of itself: its device, its checks, and what it saw during a run. */
#ifndef CMSTRESS_FACTS_FACTS_H
#define CMSTRESS_FACTS_FACTS_H

#include "facts/kernel_log.h"
#include "plan/plan.h"

enum transport { TRANSPORT_INFINIBAND, TRANSPORT_ROCE, TRANSPORT_IWARP };
/* As verbs numbers them. */
enum gid_type { GID_IB, GID_ROCE_V1, GID_ROCE_V2, GID_NOT_LISTED };

/* What a subnet administrator made of a query for a path. */
enum sa_answer {
	SA_GAVE_PATH,
	SA_HAS_NO_PATH, /* to the other port, though it has one to ours */
	SA_ABSENT, /* the port at the subnet manager's LID runs none */
	SA_REFUSES, /* one of those two */
	SA_SILENT,
	SA_NOT_ASKED
};

struct device_facts {
	char host[72], boot_id[40], kernel[72], version[24];
	char name[64], guid[24], firmware[64], address[72], gid[48];
	enum engine_kind engine;
	enum transport transport;
	enum gid_type gid_type;
	enum addressing addressing; /* what @address is */
	/* On InfiniBand, or UNSET. The P_Key is as in the port's table, with its membership bit. */
	uint64_t lid, pkey, sm_lid;
	char cable[16]; /* the Ethernet interface that carries an emulated InfiniBand port */
	uint64_t port, ack_delay;
	uint64_t mtu; /* in bytes, or UNSET */
	uint64_t max_qp, max_cqe, max_qp_wr, max_srq_wr, max_message;
	uint64_t max_initiator_depth, max_responder_resources;
	bool active, software;
	bool awaits_manager; /* it has an InfiniBand link, and is not active */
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

/* Counts of things that should not happen, by name. The last name is "other" if they overflow. */
struct oddities {
	struct {
		char name[48];
		uint64_t count;
	} list[32];
	size_t count;
};

/* What the kernel's memory kept growing by, which is 0 if it did not, and over how many ids. */
struct memory_growth {
	uint64_t bytes_per_id, ids;
};

/* What was not measured is UNSET. */
struct end_facts {
	bool known; /* in a result: whether that end reported */
	struct device_facts device;
	struct counters before, change;
	uint64_t from_us, to_us; /* when they were read, since this host booted */
	uint64_t dropped[FAULT_MESSAGE_COUNT];
	uint64_t qp_timeout, packet_lifetime, listeners;
	uint64_t cm_timeout; /* as the kernel was seen to have it, or as a REQ had it */
	uint64_t path_pkey, path_sl; /* of its connections, on InfiniBand */
	enum sa_answer sa_answer; /* asked after a run in which a lookup failed */
	uint64_t cqs, cq_entries, cq_resizes, cq_resizes_refused, flushed;
	uint64_t cq_shrinks_refused, cq_shrinks_accepted; /* to less than the CQ held */
	uint64_t repeated_requests, foreign_requests;
	uint64_t late_requests; /* first ones, read after the client had given the attempt up */
	uint64_t mad_queue_size, longest_backlog_us; /* the second, of our own unread CM events */
	uint64_t longest_stall_us, stuck_calls, cpu_us, peak_rss_kib, trace_lost;
	/* Of the worker with most: asleep inside calls, and unable to start an attempt for want of a slot. */
	uint64_t driver_wait_us, slot_wait_us;
	uint64_t leaked[RESOURCE_COUNT];
	struct memory_growth kernel_growth;
	struct oddities strays, async_events;
	char limit[256], limit_host[72]; /* the ceiling that was hit, and where */
	struct kernel_log kernel_log;

	/* Of an end with a CM of its own. */
	uint64_t repeated[FAULT_MESSAGE_COUNT], overruns;
	struct oddities ignored, unsent; /* packets, by why */
	int capture_error;
};

enum finding_level {
	FINDING_OK,
	FINDING_WARNING,
	FINDING_FAIL, /* the plan does not fit, but a run can show how far it gets */
	FINDING_FATAL,
};

struct finding {
	enum finding_level level;
	char name[48], found[200], needed[160], fix[320];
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

/* Whether @name is its DEVICE or DEVICE:PORT. */
bool device_is_named(const struct device_facts *device, const char *name);
/* Such as "Soft-RoCE". */
const char *device_kind(const struct device_facts *device);
void oddities_add(struct oddities *oddities, const char *name, uint64_t count);
void findings_add(struct findings *findings, enum finding_level level, const char *name,
		  const char *found, const char *needed, const char *fix);
void finding_describe(const struct finding *finding, char *text, size_t size);
/* The first finding that stops a run becomes @err. */
int findings_refuse(const struct findings *findings, struct error *err);

#endif
