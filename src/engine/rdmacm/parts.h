/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Shared by the files that make up the engine. Nothing else includes this. */
#ifndef CMSTRESS_ENGINE_RDMACM_PARTS_H
#define CMSTRESS_ENGINE_RDMACM_PARTS_H

#include <errno.h>
#include <rdma/rdma_cma.h>

#include "engine/engine.h"
#include "engine/rdmacm/cq_pool.h"
#include "engine/rdmacm/timeout_probe.h"

#define POLL_BATCH 64
#define MOST_NUDGES 7U
#define PORT_TRIES 16

enum source { SOURCE_CM, SOURCE_CQ, SOURCE_ASYNC };

struct padded_data {
	uint8_t bytes[UINT8_MAX];
};

/* What the engine holds for a connection. There can be millions. */
struct cm_conn {
	uint32_t qpn; /* first: the key of by_qpn */
	uint32_t posted, received;
	uint32_t cq : 18, nudges_left : 3;
	uint32_t generation : 8; /* tells this QP's completions from those of earlier QPs */
	bool closed : 1, bad_key : 1, sent_all : 1;
	uint64_t attempt;
	struct rdma_cm_id *id;
	struct ibv_qp *qp;
};

/* Completions that were polled, and are being turned into events. */
struct event_batch {
	struct ibv_wc completions[POLL_BATCH];
	int next, count;
	uint32_t next_cq, empty_cqs; /* how many in a row had nothing more */
};

/* A DISCONNECTED that waits for its connection's completions to be delivered. */
struct postponed {
	struct engine_event event;
	uint32_t generation;
	int batches_left;
	bool waiting;
};

struct rdmacm_engine {
	struct engine_setup setup;
	const struct plan *plan;
	struct cm_conn *conns;
	uint32_t pipeline;
	bool iwarp, managed_qp;
	uint32_t nudges; /* extra send queue entries, for siw.c's empty writes */
	uint64_t nudge_due_ns;

	struct rdma_event_channel *channel;
	/* A server's listeners. A client binds one idle id, to be told if the device is removed. */
	struct rdma_cm_id **bound;
	size_t bound_count;
	struct rdma_cm_id *request; /* neither adopted nor refused yet */
	uint16_t lid_mask;
	uint8_t event_data[UINT8_MAX];
	struct postponed postponed;
	struct ibv_context *verbs;
	struct ibv_path_data path; /* with --packet-lifetime */
	struct timeout_probe timeout_probe;
	bool lookup_failed;

	struct ibv_pd *pd;
	struct cq_pool cqs;
	struct event_batch batch;
	struct ibv_qp_attr init_attr; /* the same for every QP, so asked for once */
	int init_mask;
	struct qp_attrs sample;

	/* For each slot, a pipeline of receive buffers and then one of send buffers. */
	uint8_t *arena;
	size_t arena_bytes;
	struct ibv_mr *mr;
	struct ibv_srq *srq;
	uint8_t srq_generation;
	bool srq_may_be_short;
	void *by_qpn; /* a tsearch(3) tree, since an SRQ's completion names only the QP */
};

static inline uint32_t slot_of(const struct rdmacm_engine *engine, const struct cm_conn *conn)
{
	return (uint32_t)(conn - engine->conns);
}

/* Converts the result of a call that returns non-zero and sets errno to 0 or a negative errno. */
static inline int errno_if(int failed)
{
	return !failed ? 0 : errno ? -errno : -EIO;
}

static inline int cm_conn_compare_qpn(const void *a, const void *b)
{
	return (int)*(const uint32_t *)a - (int)*(const uint32_t *)b;
}

/* device.c */
int device_require_any(struct error *err);
extern const struct host_check device_host_checks[];
/* The engine's probe(). librdmacm keeps the device open from the first call on. */
int device_describe(const union address *address, struct device_facts *facts);

/* actions.c */
int actions_perform(void *state, struct engine_call *call);

/* events.c */
enum conn_event_type events_type_of(enum rdma_cm_event_type type);
enum engine_poll events_poll(void *state, enum engine_queue queue, struct engine_event *event);
bool events_wake(void *state, int which);
void events_adopt(void *state, uint32_t slot);
void events_refuse(void *state, const void *data, uint8_t length);
struct link_peer events_request_path(const void *state);

/* qp.c */
uint32_t qp_cq_entries(const struct rdmacm_engine *engine);
int qp_create(struct rdmacm_engine *engine, struct cm_conn *conn, struct engine_call *call);
int qp_make_ready(struct rdmacm_engine *engine, const struct cm_conn *conn);
void qp_read_back_timeout(struct rdmacm_engine *engine, const struct cm_conn *conn);
/*
 * Returns the length of timewait, whose exponent is the QP timeout that the CM proposes. Returns 0
 * unless the setup has @learns_timewait and the CM gives that timeout.
 */
uint32_t qp_learn_timewait_ms(const struct rdmacm_engine *engine, const struct cm_conn *conn);
void qp_flush(const struct rdmacm_engine *engine, struct cm_conn *conn);
int qp_destroy(struct rdmacm_engine *engine, struct cm_conn *conn);

/* qp_read.c */
/* Reads what rdma_init_qp_attr() gives an RC id for INIT, RTR and RTS, up to the first failure. */
void qp_read_attrs(struct rdma_cm_id *id, struct qp_attrs *attrs);
/* Puts a path record's fields into the attributes that they will become. */
void qp_read_route(const struct ibv_sa_path_rec *path, struct qp_attrs *attrs);
/* Returns NULL unless the attempt is in the sample, and the CM still has attributes for it. */
const struct qp_attrs *qp_sample(struct rdmacm_engine *engine, struct rdma_cm_id *id,
				 uint64_t attempt);

/* messages.c */
int messages_open(struct rdmacm_engine *engine, struct error *err);
void messages_close(struct rdmacm_engine *engine);
/* Replaces the SRQ with a full one. No QP may be using it. */
int messages_renew_srq(struct rdmacm_engine *engine);
int messages_post_receives(struct rdmacm_engine *engine, struct cm_conn *conn);
int messages_post_sends(struct rdmacm_engine *engine, const struct cm_conn *conn, uint32_t from,
			uint32_t to);
void messages_post_empty_write(const struct cm_conn *conn);
/* Replaces the batch, which must be used up. Returns true if the CQ may hold more. */
bool messages_read_batch(struct rdmacm_engine *engine, uint32_t cq);
/* False once the batch is used up. */
bool messages_next_event(struct rdmacm_engine *engine, struct engine_event *event);

static inline const struct ibv_sa_path_rec *path_of(const struct rdma_cm_id *id)
{
	return id->route.num_paths ? id->route.path_rec : NULL;
}

/* path.c */
/*
 * Whether the request @id, which came to a listener on @local, is in the partition of @pkey. A
 * listener on an IP address hears only its own partition, but one on a GID hears all of the port's.
 */
bool path_is_in_partition(const struct rdma_cm_id *id, const union address *local, uint64_t pkey);
/* Sets an option of one byte on @id, unless @value is UNSET. Returns 0 or a negative errno. */
int path_set_option(struct rdma_cm_id *id, int option, uint64_t value);
/* Resolves synchronously, so @id must have no channel. Returns 0 or a negative errno. */
int path_look_up(struct rdma_cm_id *id, union address local, union address peer, int timeout_ms,
		 bool with_route);
/* Makes an id with no channel, and waits for its route. Leaves no id if it fails. */
int path_resolve(const struct rdmacm_engine *engine, uint16_t port, struct rdma_cm_id **id);
struct ibv_path_data path_with_lifetime(const struct ibv_sa_path_rec *path, uint64_t lifetime);
/* The bits of a LID that tell one port from another on this id's subnet. 0 on RoCE. */
uint16_t path_lid_mask(const struct rdma_cm_id *id);
/* Where the kernel sends this id's messages. All zeros if it has no path, as on iWARP. */
struct link_peer path_peer(const struct rdma_cm_id *id, uint16_t lid_mask);
int path_prepare(struct rdmacm_engine *engine, struct error *err);
int path_set(const struct rdmacm_engine *engine, struct rdma_cm_id *id);
/* Queries the SA for the path to @peer_gid or, if that is NULL, to the device's own port. */
enum sa_answer path_ask_sa(const struct plan *plan, const struct device_facts *device,
			   const char *peer_gid);

/* ip_header.c */
/*
 * rdma_cm reads the start of a REQ's private data as an IP header, even for an id with a GID. So
 * this prepends a header that has no IP version, and has @port as its source port. @param then
 * points into @padded.
 */
void ip_header_add(struct rdma_conn_param *param, uint16_t port, struct padded_data *padded);
/* Takes that header off a request's data. Returns its source port. */
uint16_t ip_header_strip(struct rdma_conn_param *param);

/* siw.c */
void siw_pad_offsets(struct ibv_context *verbs);
void siw_await_answer(struct rdmacm_engine *engine, struct cm_conn *conn);
/* Posts an empty write on each connection that is still unanswered, if nudge_due_ns has passed. */
void siw_nudge(struct rdmacm_engine *engine);

#endif
