/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Saved results as the parts of a report: each run counts once, and each failure is kept.
 * @new_gates says that --require replaces their gates, and with them what those gates found.
 */
#ifndef CMSTRESS_JUDGE_PARTS_H
#define CMSTRESS_JUDGE_PARTS_H

#include "result/result.h"

struct saved_part {
	const char *file;
	struct result *result;
	const char *held_by; /* the file that already has its runs, or NULL */
};

/* Makes a result that is reported on its own ready to be judged. */
int part_prepare_alone(const struct saved_part *part, bool new_gates, struct error *err);
/*
 * Returns their sum, ready to be judged, or NULL if two of them share only some of their runs.
 * It reorders @parts and sets held_by. A result that it takes over becomes NULL there.
 */
struct result *parts_merge(struct saved_part *parts, size_t count, bool new_gates,
			   struct error *err);

#endif
