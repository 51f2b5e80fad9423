/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What verify writes: its scenarios, and their verdicts in each format. */
#ifndef CMSTRESS_SUITE_FORMATS_H
#define CMSTRESS_SUITE_FORMATS_H

#include "suite/load.h"
#include "suite/verdict.h"

/* listing.c */
void listing_write(FILE *out, const scenario_list *scenarios, bool verbose);

/* verdict_tap.c. @number counts from 1. */
void verdict_write_tap(FILE *out, const struct scenario_verdict *verdict, size_t number,
		       bool verbose);

/* The verdicts that were reached. */
struct verdicts {
	const struct scenario_verdict *list;
	size_t count;
	bool complete; /* nothing stopped verify before the last */
};

void verdicts_write_junit(FILE *out, const struct verdicts *verdicts);
void verdicts_write_json(FILE *out, const struct verdicts *verdicts);
void verdicts_write_html(FILE *out, const struct verdicts *verdicts);

#endif
