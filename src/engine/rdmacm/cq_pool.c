// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/rdmacm/cq_pool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "base/memory.h"

int cq_pool_open(struct cq_pool *pool, struct ibv_context *verbs, const struct engine_setup *setup,
		 uint32_t entries_per_slot)
{
	const uint64_t for_all =
		max_u64((uint64_t)setup->slots * entries_per_slot, CQ_USUAL_ENTRIES);

	*pool = (struct cq_pool){
		.channel = ibv_create_comp_channel(verbs),
		.first_size = (uint32_t)min_u64(or_default(setup->plan->cq_size, for_all),
						setup->device->max_cqe),
		.largest_size = (uint32_t)setup->device->max_cqe,
		/*
		 * Resize only with --cq-size. If a resize is refused, bnxt_re unmaps the ring that
		 * is in use.
		 */
		.resizes = setup->plan->cq_size != UNSET,
		.facts = setup->facts,
	};
	if (setup->plan->shrink_cq && setup->role == ROLE_SERVER)
		pool->to_shrink_under = (uint32_t)setup->plan->messages;
	return !pool->channel || fcntl(pool->channel->fd, F_SETFL, O_NONBLOCK) ? -errno : 0;
}

static bool is_unsupported(int error)
{
	return error == EOPNOTSUPP || error == ENOSYS;
}

/* A driver may round the size up, past what it would accept if asked. */
static uint32_t size_of(const struct cq_pool *pool, const struct pooled_cq *cq)
{
	return (uint32_t)min_u64((uint64_t)cq->cq->cqe, pool->largest_size);
}

static bool grow(struct cq_pool *pool, struct pooled_cq *cq, uint32_t entries)
{
	const uint64_t needed = (uint64_t)cq->reserved + entries;
	const uint64_t size =
		min_u64(max_u64(2 * (uint64_t)size_of(pool, cq), needed), pool->largest_size);
	const int before = cq->cq->cqe;

	if (!pool->resizes || pool->facts->cq_resizes_refused || size < needed)
		return false;
	if (ibv_resize_cq(cq->cq, (int)size)) {
		pool->facts->cq_resizes_refused++;
		return false;
	}
	pool->facts->cq_resizes++;
	pool->facts->cq_entries += (uint64_t)(cq->cq->cqe - before);
	return true;
}

static int add(struct cq_pool *pool, uint32_t entries)
{
	struct ibv_context *verbs = pool->channel->context;
	struct pooled_cq *cqs = memory_resize(pool->cqs, pool->count + 1, sizeof(*cqs));
	uint64_t size = pool->first_size;
	struct ibv_cq *cq;

	pool->cqs = cqs;
	if (pool->count == MOST_CQS)
		return -ENOSPC;
	if (pool->count && pool->resizes)
		size = 2 * (uint64_t)size_of(pool, &cqs[pool->count - 1]);
	size = min_u64(max_u64(size, entries), pool->largest_size);
	errno = 0;
	cq = ibv_create_cq(verbs, (int)size, NULL, pool->channel, 0);
	if (!cq)
		return errno ? -errno : -ENOMEM;
	cqs[pool->count++] = (struct pooled_cq){ .cq = cq };
	pool->facts->cqs++;
	pool->facts->cq_entries += (uint64_t)cq->cqe;
	/* --shrink-cq cannot work on a device that cannot resize a CQ, such as siw. */
	if (pool->to_shrink_under && is_unsupported(abs(ibv_resize_cq(cq, cq->cqe)))) {
		pool->facts->cq_resizes_refused++;
		pool->to_shrink_under = 0;
	}
	return -ibv_req_notify_cq(cq, pool->to_shrink_under > 0);
}

int cq_pool_reserve(struct cq_pool *pool, uint32_t entries, uint32_t *index)
{
	uint32_t i = 0;

	while (i < pool->count && pool->cqs[i].reserved + entries > size_of(pool, &pool->cqs[i]))
		i++;
	if (i == pool->count && i && grow(pool, &pool->cqs[i - 1], entries)) {
		i--;
	} else if (i == pool->count) {
		const int error = add(pool, entries);

		if (error)
			return error;
	}
	pool->cqs[i].reserved += entries;
	*index = i;
	return 0;
}

void cq_pool_release(struct cq_pool *pool, uint32_t index, uint32_t entries)
{
	pool->cqs[index].released += entries;
}

/*
 * Tries to shrink the CQ below the completions that it holds, which a driver must refuse. The
 * client solicits an event only with its last message, so by the first event they are all in the
 * CQ. A device may round the size up so that they fit, or may not resize at all.
 */
static void try_to_shrink(struct cq_pool *pool, struct ibv_cq *cq)
{
	const int before = cq->cqe;
	const int error = abs(ibv_resize_cq(cq, (int)divide_up(pool->to_shrink_under, 4)));

	if (is_unsupported(error))
		pool->facts->cq_resizes_refused++;
	else if (error)
		pool->facts->cq_shrinks_refused++;
	else if ((uint32_t)cq->cqe < pool->to_shrink_under)
		pool->facts->cq_shrinks_accepted++;
	if (!error)
		ibv_resize_cq(cq, before);
	pool->to_shrink_under = 0;
}

int cq_pool_rearm(struct cq_pool *pool)
{
	struct ibv_cq *cq;
	void *context;

	if (ibv_get_cq_event(pool->channel, &cq, &context))
		return errno == EAGAIN || errno == EINTR ? 0 : -errno;
	ibv_ack_cq_events(cq, 1);
	if (pool->to_shrink_under)
		try_to_shrink(pool, cq);
	return -ibv_req_notify_cq(cq, 0);
}

int cq_pool_poll(struct cq_pool *pool, uint32_t index, struct ibv_wc *completions, int most)
{
	struct pooled_cq *cq = &pool->cqs[index];
	int count;

	if (pool->to_shrink_under)
		return 0;
	count = ibv_poll_cq(cq->cq, most, completions);
	if (count >= 0 && count < most) {
		cq->reserved -= cq->released;
		cq->released = 0;
	}
	return count;
}

void cq_pool_close(struct cq_pool *pool)
{
	while (pool->count)
		ibv_destroy_cq(pool->cqs[--pool->count].cq);
	if (pool->channel)
		ibv_destroy_comp_channel(pool->channel);
	free(pool->cqs);
	*pool = (struct cq_pool){ 0 };
}
