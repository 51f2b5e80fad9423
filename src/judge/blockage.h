/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the step that no connection of a run got past, with its direction and a remedy. */
#ifndef CMSTRESS_JUDGE_BLOCKAGE_H
#define CMSTRESS_JUDGE_BLOCKAGE_H

#include "result/result.h"

enum blocked_at {
	BLOCKED_AT_NEIGHBOUR,
	BLOCKED_AT_HANDSHAKE,
	BLOCKED_AT_MESSAGES,
	BLOCKED_AT_CLOSE,
	NOT_BLOCKED
};

struct blockage {
	enum blocked_at at;
	enum role from; /* whose packets did not arrive; ROLE_COUNT if that cannot be told */
	struct line what, remedy;
};

struct blockage result_blockage(const struct result *result);
/* What to check when CM messages from @sender, such as "client", do not arrive. */
struct line blockage_cm_remedy(enum transport transport, uint64_t tos, const char *sender);
/* Says why addresses or paths did not resolve on InfiniBand, and what to do. No full stop. */
struct line result_ib_lookup_advice(const struct result *result);

#endif
