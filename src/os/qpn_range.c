// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/qpn_range.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "os/host_lock.h"

#define BLOCK 4096
/* The last block holds the multicast QP number. */
#define HIGHEST_BLOCK (0x1000000 / BLOCK - 2)
#define LOWEST_BLOCK (QPN_RANGE_LOWEST / BLOCK)

static void unlock_blocks(struct qpn_range *range)
{
	while (range->count)
		close(range->locks[--range->count]);
}

int qpn_range_reserve(struct qpn_range *range, uint64_t numbers, struct error *err)
{
	const uint64_t blocks = divide_up(numbers, BLOCK);

	*range = (struct qpn_range){ .locks = memory_new(blocks, sizeof(int)) };
	for (uint32_t block = HIGHEST_BLOCK; block >= LOWEST_BLOCK; block--) {
		const int lock_fd =
			host_lock_take(words_format("cmstress-qpn-%" PRIu32, block).text);

		if (lock_fd < 0 && lock_fd != -EADDRINUSE)
			return error_set(err, STATUS_CANNOT_RUN, "cannot reserve QP numbers: %s",
					 strerror(-lock_fd));
		if (lock_fd < 0) {
			unlock_blocks(range);
			continue;
		}
		range->locks[range->count++] = lock_fd;
		range->base = block * BLOCK;
		if (range->count == blocks)
			return 0;
	}
	return error_set(err, STATUS_CANNOT_RUN,
			 "cannot reserve %" PRIu64
			 " consecutive QP numbers, because other runs on this host hold too many",
			 numbers);
}

void qpn_range_release(struct qpn_range *range)
{
	unlock_blocks(range);
	free(range->locks);
	range->locks = NULL;
}
