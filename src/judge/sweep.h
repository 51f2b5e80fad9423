/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a sweep found, and its file. */
#ifndef CMSTRESS_JUDGE_SWEEP_H
#define CMSTRESS_JUDGE_SWEEP_H

#include "result/result.h"

enum swept { SWEPT_RATE, SWEPT_WINDOW, SWEPT_CONNECTIONS };
enum limit_owner { LIMIT_OURS, LIMIT_SERVER, LIMIT_FABRIC, LIMIT_UNKNOWN };

struct sweep_step {
	uint64_t value;
	bool passed, repeat;
	struct line why;
	enum limit_owner limit;
	uint64_t attempts, ok, retries, connect_p50_us, connect_p99_us;
	double connects_per_second;
};

struct sweep_result {
	uint64_t format;
	enum swept swept;
	struct plan plan;
	struct line command; /* with the seed; empty in a result of release 1.1 or earlier */
	LIST_OF(struct sweep_step) steps;
	uint64_t best, lowest_failed;
	bool confirmed;
	double reached; /* the lowest rate of the runs at the best value */
	enum limit_owner limit; /* at the lowest that failed */
	struct error broken_by;
	struct kernel_log kernel_log; /* of all its runs */
	json_t *source; /* the file, if it was read from one */
};

extern const char *const swept_names[];

void sweep_init(struct sweep_result *sweep, enum swept swept, const struct plan *plan);
void sweep_free(struct sweep_result *sweep);
/* Returns a new last step, with nothing measured yet. */
struct sweep_step *sweep_add_step(struct sweep_result *sweep, uint64_t value);
/* Sets @reached and @limit from the steps. Trouble in a kernel log clears @confirmed. */
void sweep_derive(struct sweep_result *sweep);
void sweep_write(FILE *out, const struct sweep_result *sweep);
/* Returns 0, -1 on error, or 1 if @text is not a sweep's result. Free @sweep in any case. */
int sweep_read(struct sweep_result *sweep, const char *text, size_t length, struct error *err);

/* Says whose limit a failed or slow run met. @behind is true if it lagged its schedule. */
enum limit_owner result_limit_owner(const struct result *result, bool behind);

#endif
