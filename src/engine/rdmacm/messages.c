// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Message buffers, work requests and their completions. */
#include <search.h>
#include <string.h>
#include <sys/mman.h>

#include "conn/payload.h"
#include "engine/rdmacm/parts.h"

#define CHAIN 16
#define POLL_BATCH 64

/* A work request's id: send or receive, the link's generation and index, and a number. */
#define WR_SEND (UINT64_C(1) << 63)
#define WR_GENERATION_SHIFT 55
#define WR_LINK_SHIFT 30
#define WR_LINK_MASK ((UINT64_C(1) << 25) - 1)
#define WR_NUMBER_MASK ((UINT64_C(1) << WR_LINK_SHIFT) - 1)

_Static_assert(2 * PLAN_MAX_CONNECTIONS <= WR_LINK_MASK, "every slot must fit in a request's id");

static uint64_t wr_id_of(const struct fabric *fabric, const struct link *link, uint32_t number)
{
	return (uint64_t)link->generation << WR_GENERATION_SHIFT |
	       (uint64_t)(link - fabric->links) << WR_LINK_SHIFT | number;
}

static uint8_t *buffer_of(const struct fabric *fabric, uint64_t wr_id)
{
	const uint64_t depth = fabric->lane->pipeline;
	const uint64_t pipe = 2 * (wr_id >> WR_LINK_SHIFT & WR_LINK_MASK) + !!(wr_id & WR_SEND);

	return fabric->arena +
	       (pipe * depth + (wr_id & WR_NUMBER_MASK) % depth) * fabric->plan->size;
}

static struct ibv_sge segment_of(const struct fabric *fabric, uint64_t wr_id)
{
	return (struct ibv_sge){ (uintptr_t)buffer_of(fabric, wr_id), (uint32_t)fabric->plan->size,
				 fabric->mr->lkey };
}

/* An SRQ's buffers are the slots' receive buffers, but any connection may fill them. */
static int post_shared(const struct fabric *fabric, uint64_t wr_id)
{
	struct ibv_sge segment = segment_of(fabric, wr_id);
	struct ibv_recv_wr request = { .wr_id = wr_id,
				       .sg_list = &segment,
				       .num_sge = !!segment.length },
			   *bad;

	return -ibv_post_srq_recv(fabric->srq, &request, &bad);
}

static int open_srq(struct fabric *fabric, struct error *err)
{
	const uint64_t depth = fabric->lane->pipeline;
	const uint64_t count =
		min_u64(fabric->lane->slots * depth, fabric->setup.device->max_srq_wr);
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = (uint32_t)max_u64(count, 1),
						    .max_sge = 1 } };
	int error;

	fabric->srq = ibv_create_srq(fabric->pd, &attr);
	error = errno_if(!fabric->srq);
	for (uint64_t i = 0; fabric->srq && !error && i < count; i++)
		error = post_shared(
			fabric, wr_id_of(fabric, &fabric->links[i / depth], (uint32_t)(i % depth)));
	if (error)
		return error_set(err, STATUS_CANNOT_RUN, "cannot create and fill an SRQ: %s",
				 strerror(-error));
	return 0;
}

int messages_open(struct fabric *fabric, struct error *err)
{
	const size_t bytes =
		max_u64(2 * fabric->lane->pipeline * fabric->lane->slots * fabric->plan->size, 1);

	if (fabric->plan->messages) {
		void *arena = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				   -1, 0);

		if (arena == MAP_FAILED)
			return error_set(err, STATUS_CANNOT_RUN,
					 "cannot allocate %s of message buffers: %s",
					 units_bytes(bytes).text, strerror(errno));
		fabric->arena = arena;
		fabric->arena_bytes = bytes;
		fabric->mr = ibv_reg_mr(fabric->pd, arena, bytes, IBV_ACCESS_LOCAL_WRITE);
		if (!fabric->mr)
			return error_set(err, STATUS_CANNOT_RUN,
					 "cannot register %s of message buffers: %s. Is memlock "
					 "(ulimit -l) too low?",
					 units_bytes(bytes).text, strerror(errno));
	}
	return fabric->plan->srq ? open_srq(fabric, err) : 0;
}

void messages_close(struct fabric *fabric)
{
	if (fabric->srq)
		ibv_destroy_srq(fabric->srq);
	if (fabric->mr)
		ibv_dereg_mr(fabric->mr);
	if (fabric->arena)
		munmap(fabric->arena, fabric->arena_bytes);
}

int messages_post_receives(struct fabric *fabric, struct conn *conn)
{
	struct link *link = link_of(fabric, conn);
	const uint64_t wanted =
		min_u64(fabric->plan->messages, link->received + fabric->lane->pipeline);
	int error = 0;

	while (!fabric->srq && !error && link->posted < wanted) {
		struct ibv_recv_wr request, *bad;
		struct ibv_sge segment;

		request.wr_id = wr_id_of(fabric, link, link->posted++);
		segment = segment_of(fabric, request.wr_id);
		if (conn->half.faults & 1U << FAULT_BAD_KEY)
			segment.lkey ^= 0xff;
		request.next = NULL;
		request.sg_list = &segment;
		request.num_sge = !!segment.length;
		error = -ibv_post_recv(link->qp, &request, &bad);
	}
	return error;
}

/* Posted in chains, since some drivers make a system call for each post. */
int messages_post_sends(struct fabric *fabric, struct conn *conn)
{
	const struct plan *plan = fabric->plan;
	const struct link *link = link_of(fabric, conn);
	const uint32_t end = fabric->lane->send_up_to;
	struct ibv_send_wr requests[CHAIN], *bad;
	struct ibv_sge segments[CHAIN];
	int error = 0;

	for (uint32_t number = conn->half.sent, i = 0; !error && number < end;
	     number++, i = (i + 1) % CHAIN) {
		const uint64_t wr_id = wr_id_of(fabric, link, number) | WR_SEND;
		const bool signaled =
			(number + 1) % plan->signal_every == 0 || number + 1 == plan->messages;
		const bool ends_chain = number + 1 == end || i + 1 == CHAIN;

		payload_fill(buffer_of(fabric, wr_id), plan->size,
			     payload_key(fabric->setup.token, conn->half.attempt,
					 fabric->lane->role, number));
		segments[i] = segment_of(fabric, wr_id);
		requests[i] = (struct ibv_send_wr){
			.wr_id = wr_id,
			.next = ends_chain ? NULL : &requests[i + 1],
			.sg_list = &segments[i],
			.num_sge = !!plan->size,
			.opcode = IBV_WR_SEND,
			.send_flags = signaled ? IBV_SEND_SIGNALED : 0,
		};
		if (ends_chain)
			error = -ibv_post_send(link->qp, requests, &bad);
	}
	return error;
}

static bool is_shared(const struct fabric *fabric, const struct ibv_wc *completion)
{
	return fabric->srq && !(completion->wr_id & WR_SEND);
}

/* NULL if the QP is closed or gone. */
static struct link *owner_of(const struct fabric *fabric, const struct ibv_wc *completion)
{
	struct link *link = &fabric->links[completion->wr_id >> WR_LINK_SHIFT & WR_LINK_MASK];

	if (is_shared(fabric, completion)) {
		struct link **node = tfind(&completion->qp_num, &fabric->by_qpn, link_compare_qpn);

		link = node ? *node : NULL;
	} else if (link->generation != (uint8_t)(completion->wr_id >> WR_GENERATION_SHIFT)) {
		link = NULL;
	}
	return link && link->qp && !link->closed ? link : NULL;
}

static bool is_intact(const struct fabric *fabric, const struct conn *conn, uint32_t number,
		      const struct ibv_wc *completion)
{
	const enum role sender = fabric->lane->role == ROLE_CLIENT ? ROLE_SERVER : ROLE_CLIENT;

	/* Nothing is known of what a bare peer sends. */
	return fabric->plan->bare ||
	       (completion->byte_len == fabric->plan->size &&
		payload_matches(
			buffer_of(fabric, completion->wr_id), fabric->plan->size,
			payload_key(fabric->setup.token, conn->half.attempt, sender, number)));
}

/* Good completions of one connection, gathered so that it answers them with one post. */
struct gathered {
	size_t index;
	struct conn_event event;
};

static void hand_over(const struct fabric *fabric, struct gathered *gathered)
{
	if (gathered->event.received || gathered->event.completed)
		events_hand_over(fabric, &fabric->lane->conns[gathered->index], &gathered->event);
	*gathered = (struct gathered){ .event.type = EVENT_COMPLETIONS };
}

static void take(const struct fabric *fabric, struct link *link, const struct ibv_wc *completion,
		 struct gathered *gathered)
{
	const size_t index = (size_t)(link - fabric->links);
	struct conn *conn = &fabric->lane->conns[index];
	struct conn_event failure = { .type = EVENT_COMPLETION_ERROR,
				      .status = (int32_t)completion->status };

	if (gathered->index != index)
		hand_over(fabric, gathered);
	gathered->index = index;
	if (completion->status == IBV_WC_SUCCESS) {
		if (completion->wr_id & WR_SEND) {
			gathered->event.completed =
				(uint32_t)(completion->wr_id & WR_NUMBER_MASK) + 1;
			return;
		}
		if (is_intact(fabric, conn, link->received++, completion)) {
			gathered->event.received++;
			return;
		}
		failure = (struct conn_event){ .type = EVENT_WRONG_MESSAGE,
					       .status = (int32_t)link->received };
	}
	hand_over(fabric, gathered);
	events_hand_over(fabric, conn, &failure);
}

static bool read_batch(struct fabric *fabric, uint32_t cq)
{
	struct ibv_wc completions[POLL_BATCH];
	struct gathered gathered = { .event.type = EVENT_COMPLETIONS };
	const int count = cq_pool_poll(&fabric->cqs, cq, completions, POLL_BATCH);

	if (count < 0)
		oddities_add(&fabric->setup.facts->async_events, "ibv_poll_cq failed", 1);
	for (int i = 0; i < count; i++) {
		struct link *link = owner_of(fabric, &completions[i]);

		if (link)
			take(fabric, link, &completions[i], &gathered);
		else
			fabric->setup.facts->flushed +=
				completions[i].status == IBV_WC_WR_FLUSH_ERR;
		if (is_shared(fabric, &completions[i]) && post_shared(fabric, completions[i].wr_id))
			oddities_add(&fabric->setup.facts->async_events, "ibv_post_srq_recv failed",
				     1);
	}
	hand_over(fabric, &gathered);
	return count == POLL_BATCH;
}

bool fabric_read_completions(struct fabric *fabric)
{
	bool more = false;

	for (uint32_t cq = 0; cq < fabric->cqs.count; cq++)
		more |= read_batch(fabric, cq);
	return more;
}

void messages_catch_up(struct fabric *fabric, const struct link *link)
{
	/* Bounded, since other connections can keep the CQ from ever emptying. */
	int batches = fabric->cqs.cqs[link->cq].cq->cqe / POLL_BATCH + 1;

	while (batches-- && read_batch(fabric, link->cq))
		;
}
