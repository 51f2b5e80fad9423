/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What verify writes: its scenarios, and their verdicts in each format. */
#ifndef CMSTRESS_VERIFY_FORMATS_H
#define CMSTRESS_VERIFY_FORMATS_H

#include "report/checklist.h"
#include "verify/load.h"
#include "verify/verdict.h"

/* listing.c */
void listing_write(FILE *out, const scenario_list *scenarios, bool verbose);
/* Prints the scenario's file, with '?' for anything that is not printable. */
void listing_show(FILE *out, const struct scenario *scenario);

/*
 * unreached.c. Writes the rows that neither the built-in scenarios nor those @listed reach. It
 * writes nothing for a list of chosen scenarios, unless one is the user's own packet scenario.
 */
int unreached_write(FILE *out, const scenario_list *listed, bool lists_all, struct error *err);

/* The verdicts that were reached. */
struct verdicts {
	const struct scenario_verdict *list;
	size_t count;
	const struct testbed *testbed;
	const char *stopped; /* why verify did not get to its end, or NULL */
	const line_list *not_reached; /* operands for the scenarios that were then left, or NULL */
	const char
		*others; /* how to run the built-in scenarios that need another client, or NULL */
	json_t *exploration; /* the seed, counts and findings of --explore, or NULL */
};

/* verdict_tap.c, in the order in which they are printed. @number counts from 1. */
/* Prints nothing unless the run is disturbed. */
void disturbance_write_tap(FILE *out);
void testbed_write_tap(FILE *out, const struct testbed *testbed);
void verdict_write_tap(FILE *out, const struct scenario_verdict *verdict, size_t number,
		       bool verbose);
void verdicts_end_tap(FILE *out, const struct verdicts *verdicts);

/* For other TAP output. The second fits a struct summary_sink whose context is the FILE. */
void tap_write_name(FILE *out, const char *name);
void tap_write_fact(void *out, const char *label, const char *text);

void verdicts_list_checks(const struct verdicts *verdicts, checklist *checks);
void verdicts_write_junit(FILE *out, const struct verdicts *verdicts);
void verdicts_write_json(FILE *out, const struct verdicts *verdicts);
void verdicts_write_html(FILE *out, const struct verdicts *verdicts);

#endif
