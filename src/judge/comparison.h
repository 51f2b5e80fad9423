/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One figure of a result against a bound, such as "connect.p99<50ms". */
#ifndef CMSTRESS_JUDGE_COMPARISON_H
#define CMSTRESS_JUDGE_COMPARISON_H

#include "result/result.h"

#define RELATION_SIGNS "<>=!"

enum gate_relation { GATE_LE, GATE_GE, GATE_EQ, GATE_NE, GATE_LT, GATE_GT };
/* Each ratio is observed over predicted, for the DREQs of the end that closes. */
enum gate_figure {
	FIGURE_AT_PATH,
	FIGURE_PERCENTILE,
	FIGURE_GIVE_UP_RATIO,
	FIGURE_RETRY_LIMIT_RATIO
};

struct comparison {
	enum gate_figure figure;
	struct words path; /* of its key in result_fields, or empty */
	double percentile; /* of @step */
	enum step step;
	double scale; /* from the result's unit to seconds, or 1 */
	enum gate_unit unit;
	enum gate_relation relation;
	double bound; /* a share is in percent, a time in seconds */
	uint64_t covers; /* a bit for each outcome that this comparison judges */
};

/* Parses @text, and overwrites it in doing so. */
int comparison_read(struct comparison *comparison, char *text, struct error *err);
/* NAN if the result did not measure it. */
double comparison_measure(const struct comparison *comparison, const struct result *result);
struct words comparison_value_text(const struct comparison *comparison, double value);
/* False for NAN. */
bool comparison_holds(const struct comparison *comparison, double value);

#endif
