// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/spares.h"

#include <stdlib.h>

#include "base/memory.h"

struct spare {
	struct spare *next;
};

void *spares_take(struct spares *spares, size_t size)
{
	struct spare *spare = spares->first;

	if (!spare)
		return memory_new(1, max_u64(size, sizeof(*spare)));
	spares->first = spare->next;
	return spare;
}

void spares_put(struct spares *spares, void *block)
{
	struct spare *spare = block;

	if (!spare)
		return;
	spare->next = spares->first;
	spares->first = spare;
}

void spares_free(struct spares *spares)
{
	while (spares->first)
		free(spares_take(spares, 0));
}
