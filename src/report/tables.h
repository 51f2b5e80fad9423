/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The tables that the text and the page share. */
#ifndef CMSTRESS_REPORT_TABLES_H
#define CMSTRESS_REPORT_TABLES_H

#include "report/report.h"

#define TABLE_COLUMNS 9

struct table_sink {
	/* The first row of a table is its heading. */
	void (*row)(void *context, const struct words *cells, size_t count, bool heading);
	void *context;
};

void table_steps(const struct result *result, bool all, const struct table_sink *sink);
void table_counters(const struct result *result, const struct table_sink *sink);
void table_worst_pairs(const struct result *result, size_t most, const struct table_sink *sink);
/* Footnotes to the table of counters. Each returns NULL if it does not apply. */
const char *table_counting_note(const struct result *result);
const char *table_sharing_note(const struct result *result);

#endif
