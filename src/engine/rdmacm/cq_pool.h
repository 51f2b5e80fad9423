/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Shared CQs that always have room for every posted request to complete. */
#ifndef CMSTRESS_ENGINE_RDMACM_CQ_POOL_H
#define CMSTRESS_ENGINE_RDMACM_CQ_POOL_H

#include <infiniband/verbs.h>

#include "engine/engine.h"

#define MOST_CQS (1U << 18)

struct pooled_cq {
	struct ibv_cq *cq;
	uint32_t reserved;
	uint32_t released; /* by QPs that are gone, but whose completions may be unread */
};

struct cq_pool {
	struct ibv_comp_channel *channel;
	struct pooled_cq *cqs;
	uint32_t count, first_size, largest_size;
	bool resizes;
	/* --shrink-cq: how many completions to leave unpolled until the shrink is tried. */
	uint32_t to_shrink_under;
	struct end_facts *facts;
};

/* The functions that return int give 0 or a negative errno. */
int cq_pool_open(struct cq_pool *pool, struct ibv_context *verbs, const struct engine_setup *setup,
		 uint32_t entries_per_slot);
int cq_pool_reserve(struct cq_pool *pool, uint32_t entries, uint32_t *index);
/* Takes a CQ's event and arms it again. Drain afterwards, or a completion could be missed. */
int cq_pool_rearm(struct cq_pool *pool);

void cq_pool_release(struct cq_pool *pool, uint32_t index, uint32_t entries);
/* Like ibv_poll_cq. */
int cq_pool_poll(struct cq_pool *pool, uint32_t index, struct ibv_wc *completions, int most);
void cq_pool_close(struct cq_pool *pool);

#endif
