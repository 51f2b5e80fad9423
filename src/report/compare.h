/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Compares saved results, in a table narrow enough for a patch mail. */
#ifndef CMSTRESS_REPORT_COMPARE_H
#define CMSTRESS_REPORT_COMPARE_H

#include "result/result.h"

enum side { SIDE_A, SIDE_B, SIDES };

struct compare_request {
	struct {
		const char *const *names;
		struct result *const *results;
		size_t count;
	} of[SIDES];
	double tolerance; /* as a fraction */
	const char *rows; /* patterns separated by commas, or NULL for all */
};

struct compared {
	size_t worse; /* rows */
	const char *cannot_tell; /* why no slowdown could have shown, or NULL */
};

struct compared compare_pair(FILE *out, const struct compare_request *request);
struct compared compare_runs(FILE *out, const struct compare_request *request);

/* compare_rows.c: the rows that both kinds of comparison show. */
enum better { BETTER_HIGHER, BETTER_LOWER, BETTER_NEITHER };

struct figure {
	struct words label, path;
	double scale; /* to seconds; 0 for a count */
	enum better better;
	bool exact; /* any change for the worse counts, as a share of the attempts */
	bool always; /* shown even if it is 0 everywhere */
	bool outcome; /* counts an outcome, so --rows cannot leave it out */
};

struct figures {
	struct figure list[64];
	size_t count;
};

/* Fails if a pattern matches no row. */
int compare_check_rows(const char *patterns, struct error *err);
/* The rows that were chosen and have a value. */
struct figures compare_figures(const struct compare_request *request);
double figure_value(const struct figure *figure, const struct result *result);
struct words figure_text(const struct figure *figure, double value);
/* Whether a time, rate or retry count got worse by more than the tolerance. */
bool figure_is_worse(const struct figure *figure, double a, double b, double tolerance);
/* Prints what each side is, and where the plans differ. */
void compare_put_heading(FILE *out, const struct compare_request *request);

#endif
