/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Shared by the files that make up the fabric. Nothing else includes this. */
#ifndef CMSTRESS_ENGINE_RDMACM_PARTS_H
#define CMSTRESS_ENGINE_RDMACM_PARTS_H

#include <errno.h>
#include <rdma/rdma_cma.h>

#include "engine/engine.h"
#include "engine/rdmacm/cq_pool.h"

/* What the fabric holds for a connection. */
struct link {
	uint32_t qpn; /* first: the key of by_qpn */
	uint32_t cq, posted, received;
	struct rdma_cm_id *id;
	struct ibv_qp *qp;
	uint8_t generation; /* tells this QP's completions from those of the slot's last */
	bool closed;
};

struct fabric {
	struct fabric_setup setup;
	struct lane *lane;
	const struct plan *plan;
	struct link *links;
	bool managed_qp, removed;
	uint64_t qps;

	struct rdma_event_channel *channel;
	/* The listeners, or a client's one idle id, which hears of the device's removal. */
	struct rdma_cm_id **bound;
	size_t bound_count;
	struct rdma_cm_event *event; /* read, and not yet delivered */
	int event_errno;
	struct ibv_context *verbs;
	struct ibv_path_data path; /* with --packet-lifetime */

	struct ibv_pd *pd;
	struct cq_pool cqs;
	struct ibv_qp_attr init_attr; /* the same for every QP, so asked for once */
	int init_mask;

	/* For each slot, a pipeline of receive buffers and then one of send buffers. */
	uint8_t *arena;
	size_t arena_bytes;
	struct ibv_mr *mr;
	struct ibv_srq *srq;
	void *by_qpn; /* a tsearch(3) tree, since an SRQ's completion names only the QP */
};

static inline struct link *link_of(const struct fabric *fabric, const struct conn *conn)
{
	return &fabric->links[lane_index(fabric->lane, conn)];
}

/* For calls that return non-zero and set errno. */
static inline int errno_if(int failed)
{
	return !failed ? 0 : errno ? -errno : -EIO;
}

static inline int link_compare_qpn(const void *a, const void *b)
{
	return (int)*(const uint32_t *)a - (int)*(const uint32_t *)b;
}

/* qp.c */
int qp_create(struct fabric *fabric, struct conn *conn);
int qp_make_ready(struct fabric *fabric, struct conn *conn);
void qp_read_back_timeout(struct fabric *fabric, const struct link *link);
/* Against a bare peer, the QP timeout that the CM proposes is the exponent of timewait. */
void qp_learn_timewait(const struct fabric *fabric, struct conn *conn);
void qp_flush(const struct fabric *fabric, struct link *link);
int qp_destroy(struct fabric *fabric, struct link *link);

/* messages.c */
int messages_open(struct fabric *fabric, struct error *err);
void messages_close(struct fabric *fabric);
int messages_post_receives(struct fabric *fabric, struct conn *conn);
int messages_post_sends(struct fabric *fabric, struct conn *conn);
/* Delivers all that the connection's CQ holds. */
void messages_catch_up(struct fabric *fabric, const struct link *link);

/* path.c */
int path_prepare(struct fabric *fabric, struct error *err);

/* events.c: conn_handle() under the lane's lock. */
void events_hand_over(const struct fabric *fabric, struct conn *conn,
		      const struct conn_event *event);

#endif
