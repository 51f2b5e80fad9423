/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A free list of blocks of one size, for one thread. It calls malloc only when more blocks are in
 * use than ever before. It starts as all zeros.
 */
#ifndef CMSTRESS_BASE_SPARES_H
#define CMSTRESS_BASE_SPARES_H

#include "base/base.h"

struct spares {
	struct spare *first;
};

/* The block holds whatever its last user left in it. free(3) may take the place of spares_put(). */
void *spares_take(struct spares *spares, size_t size) __attribute__((returns_nonnull));
/* Does nothing if @block is NULL. */
void spares_put(struct spares *spares, void *block);
void spares_free(struct spares *spares);

#endif
