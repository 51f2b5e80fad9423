/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A condition on a result, such as "connect.p99<50ms". */
#ifndef CMSTRESS_RESULT_GATE_H
#define CMSTRESS_RESULT_GATE_H

#include "result/result.h"

#define MOST_GATES 64

enum gate_relation { GATE_LE, GATE_GE, GATE_EQ, GATE_NE, GATE_LT, GATE_GT };

struct gate {
	char text[128];
	struct words path; /* of its key in result_fields */
	double percentile; /* of @step, or negative */
	enum step step;
	double scale; /* from the result's unit to seconds, or 1 */
	enum gate_unit unit;
	enum gate_relation relation;
	double bound; /* a share is in percent, a time in seconds */
	uint64_t covers; /* a bit for each outcome on which it is the judge */
};

struct gates {
	struct gate list[MOST_GATES];
	size_t count;
};

int gate_read(struct gate *gate, const char *text, struct error *err);
/* Also takes ".any.json.path" as the metric. For built-in expectations, not for users. */
int gate_read_any(struct gate *gate, const char *text, struct error *err);
/* NAN if the result did not measure it. */
double gate_measure(const struct gate *gate, const struct result *result);
struct words gate_value_text(const struct gate *gate, double value);
/* False for NAN. */
bool gate_holds(const struct gate *gate, double value);
/* For an option row, whose field is a struct gates. */
int gates_add(void *field, const char *text, struct error *err);

#endif
