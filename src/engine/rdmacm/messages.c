// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Message buffers, work requests and their completions. */
#include <search.h>
#include <string.h>
#include <sys/mman.h>

#include "conn/payload.h"
#include "engine/rdmacm/parts.h"

#define CHAIN 16
#define VENDOR_MELLANOX 0x02c9
#define MOST_IN_COMPLETION 64

/*
 * A work request's id holds: send or receive, the QP's or SRQ's generation, a slot, and a number.
 */
#define WR_SEND (UINT64_C(1) << 63)
#define WR_GENERATION_SHIFT 55
#define WR_SLOT_SHIFT 30
#define WR_SLOT_MASK ((UINT64_C(1) << 25) - 1)
#define WR_NUMBER_MASK ((UINT64_C(1) << WR_SLOT_SHIFT) - 1)
#define WR_NO_OWNER (WR_SEND | WR_NUMBER_MASK)

_Static_assert(2 * PLAN_MAX_CONNECTIONS <= WR_SLOT_MASK, "every slot must fit in a request's id");

static uint64_t wr_id_of(const struct rdmacm_engine *engine, const struct cm_conn *conn,
			 uint32_t number)
{
	return (uint64_t)conn->generation << WR_GENERATION_SHIFT |
	       (uint64_t)slot_of(engine, conn) << WR_SLOT_SHIFT | number;
}

static uint8_t *buffer_of(const struct rdmacm_engine *engine, uint64_t wr_id)
{
	const uint64_t depth = engine->pipeline;
	const uint64_t pipe = 2 * (wr_id >> WR_SLOT_SHIFT & WR_SLOT_MASK) + !!(wr_id & WR_SEND);

	return engine->arena +
	       (pipe * depth + (wr_id & WR_NUMBER_MASK) % depth) * engine->plan->size;
}

static struct ibv_sge segment_of(const struct rdmacm_engine *engine, uint64_t wr_id)
{
	/* Never empty: siw refuses a receive with no segment, and mlx5 reads length 0 as 2 GiB. */
	return (struct ibv_sge){ (uintptr_t)buffer_of(engine, wr_id),
				 (uint32_t)max_u64(engine->plan->size, 1), engine->mr->lkey };
}

/* An SRQ's buffers are the slots' receive buffers, but any connection may fill them. */
static int post_shared(const struct rdmacm_engine *engine, uint64_t wr_id)
{
	struct ibv_sge segment = segment_of(engine, wr_id);
	struct ibv_recv_wr *bad, request = { .wr_id = wr_id, .sg_list = &segment, .num_sge = 1 };

	return -ibv_post_srq_recv(engine->srq, &request, &bad);
}

int messages_renew_srq(struct rdmacm_engine *engine)
{
	const uint64_t depth = engine->pipeline;
	const uint64_t count =
		min_u64(engine->setup.slots * depth, engine->setup.device->max_srq_wr);
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = (uint32_t)max_u64(count, 1),
						    .max_sge = 1 } };
	const uint64_t generation = (uint64_t)++engine->srq_generation << WR_GENERATION_SHIFT;
	int error = engine->srq ? -ibv_destroy_srq(engine->srq) : 0;

	if (error)
		return error;
	engine->srq = ibv_create_srq(engine->pd, &attr);
	error = errno_if(!engine->srq);
	for (uint64_t i = 0; engine->srq && !error && i < count; i++)
		error = post_shared(engine, generation | i / depth << WR_SLOT_SHIFT | i % depth);
	engine->srq_may_be_short = error != 0;
	return error;
}

/* mlx5 delivers a small message in its completion, and copies it out without using the key. */
static bool would_ignore_bad_key(const struct rdmacm_engine *engine)
{
	struct ibv_device_attr device;

	return engine->setup.role == ROLE_SERVER && engine->plan->faults.share[FAULT_BAD_KEY] &&
	       engine->plan->size <= MOST_IN_COMPLETION &&
	       !ibv_query_device(engine->verbs, &device) && device.vendor_id == VENDOR_MELLANOX;
}

int messages_open(struct rdmacm_engine *engine, struct error *err)
{
	const size_t bytes = max_u64(
		2 * (uint64_t)engine->pipeline * engine->setup.slots * engine->plan->size, 1);
	int error;

	if (would_ignore_bad_key(engine))
		return error_set(err, STATUS_CANNOT_RUN,
				 "--bad-key needs -S above %d on %s, which may not check the key "
				 "of a smaller message",
				 MOST_IN_COMPLETION, engine->setup.device->name);
	if (engine->plan->messages) {
		void *arena = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				   -1, 0);

		if (arena == MAP_FAILED)
			return error_set(err, STATUS_CANNOT_RUN,
					 "cannot allocate %s of message buffers: %s",
					 units_bytes(bytes).text, strerror(errno));
		engine->arena = arena;
		engine->arena_bytes = bytes;
		engine->mr = ibv_reg_mr(engine->pd, arena, bytes, IBV_ACCESS_LOCAL_WRITE);
		if (!engine->mr)
			return error_set(err, STATUS_CANNOT_RUN,
					 "cannot register %s of message buffers: %s. Is memlock "
					 "(ulimit -l) too low?",
					 units_bytes(bytes).text, strerror(errno));
	}
	error = engine->plan->srq ? messages_renew_srq(engine) : 0;
	if (error)
		return error_set(err, STATUS_CANNOT_RUN, "cannot create and fill an SRQ: %s",
				 strerror(-error));
	return 0;
}

void messages_close(struct rdmacm_engine *engine)
{
	if (engine->srq)
		ibv_destroy_srq(engine->srq);
	if (engine->mr)
		ibv_dereg_mr(engine->mr);
	if (engine->arena)
		munmap(engine->arena, engine->arena_bytes);
}

int messages_post_receives(struct rdmacm_engine *engine, struct cm_conn *conn)
{
	const uint64_t wanted = min_u64(engine->plan->messages, conn->received + engine->pipeline);
	int error = 0;

	while (!engine->srq && !error && conn->posted < wanted) {
		const uint64_t id = wr_id_of(engine, conn, conn->posted++);
		struct ibv_sge segment = segment_of(engine, id);
		struct ibv_recv_wr *bad,
			request = { .wr_id = id, .sg_list = &segment, .num_sge = 1 };

		if (conn->bad_key)
			segment.lkey ^= 0xff;
		error = -ibv_post_recv(conn->qp, &request, &bad);
	}
	return error;
}

/* Posted in chains, since some drivers make a system call for each post. */
int messages_post_sends(struct rdmacm_engine *engine, const struct cm_conn *conn, uint32_t from,
			uint32_t to)
{
	const struct plan *plan = engine->plan;
	struct ibv_send_wr requests[CHAIN], *bad;
	struct ibv_sge segments[CHAIN];
	int error = 0;

	for (uint32_t number = from, i = 0; !error && number < to; number++, i = (i + 1) % CHAIN) {
		const uint64_t wr_id = wr_id_of(engine, conn, number) | WR_SEND;
		const bool signaled =
			(number + 1) % plan->signal_every == 0 || number + 1 == plan->messages;
		const bool ends_chain = number + 1 == to || i + 1 == CHAIN;

		payload_fill(buffer_of(engine, wr_id), plan->size,
			     payload_key(engine->setup.token, conn->attempt, engine->setup.role,
					 number));
		segments[i] = segment_of(engine, wr_id);
		requests[i] = (struct ibv_send_wr){
			.wr_id = wr_id,
			.next = ends_chain ? NULL : &requests[i + 1],
			.sg_list = &segments[i],
			.num_sge = !!plan->size,
			.opcode = IBV_WR_SEND,
			.send_flags = signaled ? IBV_SEND_SIGNALED : 0,
		};
		if (plan->shrink_cq && number + 1 == plan->messages)
			requests[i].send_flags |= IBV_SEND_SOLICITED;
		if (ends_chain)
			error = -ibv_post_send(conn->qp, requests, &bad);
	}
	return error;
}

/*
 * The rkey is 1, since some adapters treat 0 as special. The write may cross a close and fail, so
 * its completion is ignored.
 */
void messages_post_empty_write(const struct cm_conn *conn)
{
	struct ibv_send_wr *bad,
		request = { .wr_id = WR_NO_OWNER, .opcode = IBV_WR_RDMA_WRITE, .wr.rdma.rkey = 1 };

	ibv_post_send(conn->qp, &request, &bad);
}

static bool is_shared(const struct rdmacm_engine *engine, const struct ibv_wc *completion)
{
	return engine->plan->srq && !(completion->wr_id & WR_SEND);
}

static bool has_generation(const struct ibv_wc *completion, uint32_t generation)
{
	return (uint8_t)(completion->wr_id >> WR_GENERATION_SHIFT) == generation;
}

/* NULL if the QP is closed or gone. */
static struct cm_conn *owner_of(const struct rdmacm_engine *engine, const struct ibv_wc *completion)
{
	struct cm_conn *conn = &engine->conns[completion->wr_id >> WR_SLOT_SHIFT & WR_SLOT_MASK];

	if (completion->wr_id == WR_NO_OWNER)
		return NULL;
	if (is_shared(engine, completion)) {
		struct cm_conn **node =
			tfind(&completion->qp_num, &engine->by_qpn, cm_conn_compare_qpn);

		conn = node && has_generation(completion, engine->srq_generation) ? *node : NULL;
	} else if (!has_generation(completion, conn->generation)) {
		conn = NULL;
	}
	return conn && conn->qp && !conn->closed ? conn : NULL;
}

static bool is_intact(const struct rdmacm_engine *engine, const struct cm_conn *conn,
		      const struct ibv_wc *completion)
{
	const enum role sender = engine->setup.role == ROLE_CLIENT ? ROLE_SERVER : ROLE_CLIENT;

	return !engine->setup.checks_messages ||
	       (completion->byte_len == engine->plan->size &&
		payload_matches(
			buffer_of(engine, completion->wr_id), engine->plan->size,
			payload_key(engine->setup.token, conn->attempt, sender, conn->received)));
}

bool messages_read_batch(struct rdmacm_engine *engine, uint32_t cq)
{
	struct event_batch *batch = &engine->batch;

	batch->next = 0;
	batch->count = cq_pool_poll(&engine->cqs, cq, batch->completions, POLL_BATCH);
	if (batch->count < 0)
		named_counts_add(&engine->setup.facts->async_events, "ibv_poll_cq failed", 1);
	return batch->count == POLL_BATCH;
}

/* Adds the completion to @event. Returns false if it needs an event of its own. */
static bool gather(const struct rdmacm_engine *engine, struct cm_conn *conn,
		   const struct ibv_wc *completion, struct engine_event *event)
{
	const bool first = event->slot == ENGINE_NO_SLOT, sent = completion->wr_id & WR_SEND;
	const bool succeeded = completion->status == IBV_WC_SUCCESS;
	struct conn_event *what = &event->what;
	bool good;

	if (!first && event->slot != slot_of(engine, conn))
		return false;
	good = succeeded && (sent || is_intact(engine, conn, completion));
	if (!first && !good)
		return false;
	event->slot = slot_of(engine, conn);
	if (!succeeded) {
		what->type = EVENT_COMPLETION_ERROR;
		what->status = (int32_t)completion->status;
	} else if (!good) {
		what->type = EVENT_WRONG_MESSAGE;
		what->status = (int32_t)++conn->received;
	} else if (sent) {
		what->completed = (uint32_t)(completion->wr_id & WR_NUMBER_MASK) + 1;
		conn->sent_all = what->completed == engine->plan->messages;
	} else {
		what->received++;
		conn->received++;
	}
	return true;
}

/* Good completions of one connection make one event, so that it answers them with one post. */
bool messages_next_event(struct rdmacm_engine *engine, struct engine_event *event)
{
	struct end_facts *facts = engine->setup.facts;
	struct event_batch *batch = &engine->batch;

	*event = (struct engine_event){ ENGINE_NO_SLOT, { .type = EVENT_COMPLETIONS } };
	for (; batch->next < batch->count && event->what.type == EVENT_COMPLETIONS; batch->next++) {
		const struct ibv_wc *completion = &batch->completions[batch->next];
		struct cm_conn *conn = owner_of(engine, completion);

		if (conn && !gather(engine, conn, completion, event))
			break;
		if (!conn && completion->status == IBV_WC_WR_FLUSH_ERR)
			facts->flushed++;
		if (is_shared(engine, completion) &&
		    has_generation(completion, engine->srq_generation) &&
		    post_shared(engine, completion->wr_id))
			named_counts_add(&facts->async_events, "ibv_post_srq_recv failed", 1);
	}
	return event->slot != ENGINE_NO_SLOT;
}
