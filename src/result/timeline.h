/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An attempt's life at both ends, in order of time. */
#ifndef CMSTRESS_RESULT_TIMELINE_H
#define CMSTRESS_RESULT_TIMELINE_H

#include "result/row.h"

#define TIMELINE_MOST (ROLE_COUNT * (MARK_COUNT + 3))

struct moment {
	uint64_t at_ns;
	enum role role;
	struct words what;
};

/* Returns how many moments there are. */
size_t timeline_of(const struct row *row, struct moment moments[TIMELINE_MOST]);

#endif
