/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What watch keeps about each host, in constant memory, and its output formats. */
#ifndef CMSTRESS_REPORT_HEALTH_H
#define CMSTRESS_REPORT_HEALTH_H

#include "result/result.h"

struct health {
	struct words host;
	uint64_t passes, failures, retries, outcomes[OUTCOME_COUNT];
	uint64_t last_pass_unix_us; /* or 0 */
	/* Of the last run. */
	bool passed;
	uint64_t warnings, ended_unix_us, connect_p50_us, connect_max_us;
};

/* @result has been judged. */
void health_add(struct health *health, const struct result *result, uint64_t now_unix_us);
/* Each writes one line about @result, the run that was added last. */
void health_write_text(FILE *out, const struct health *health, const struct result *result);
void health_write_json(FILE *out, const struct health *health, const struct result *result);
/* Prometheus's text format. Hosts that have had no run yet are left out. */
void health_write_metrics(FILE *out, const struct health *hosts, size_t count);

#endif
