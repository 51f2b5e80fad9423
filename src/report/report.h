/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Judges a result, and renders it. */
#ifndef CMSTRESS_REPORT_REPORT_H
#define CMSTRESS_REPORT_REPORT_H

#include <stdio.h>

#include "result/gate.h"
#include "result/result.h"

/* judge.c */
/* NAN if the result did not measure it. */
double gate_measure(const struct gate *gate, const json_t *result);
struct words gate_value_text(const struct gate *gate, double value);
/* Sets the verdict, problems, gates and diagnosis. Returns the exit status. */
int report_judge(json_t *result, const struct gates *gates);
/* Adds the gates that a saved result was judged by, unless @gates has them. */
int report_saved_gates(const json_t *result, struct gates *gates, struct error *err);

/* diagnose.c */
void report_diagnose(json_t *result);

/* pairs.c */
/* For each host, [attempts in trouble, attempts planned] over the pairs that it is in. */
json_t *report_host_sums(const json_t *result);
/* Sets "standout_host". */
void report_find_standout(json_t *result);
/* The entries of "peers" with most trouble, then the slowest. Returns how many. */
size_t report_worst_pairs(const json_t *result, const json_t **worst, size_t most);

/* summary.c: the labelled lines that the text and the page share. */
#define SUMMARY_LINE_SIZE 1024

struct summary_sink {
	void (*line)(void *context, const char *label, const char *text);
	void *context;
};

struct words summary_headline(const json_t *result);
void summary_plan(const json_t *plan, const struct summary_sink *sink);
void summary_overview(const json_t *result, const struct summary_sink *sink);
void summary_details(const json_t *result, const struct summary_sink *sink);
void summary_failure(const json_t *group, char *line, size_t size);
struct words summary_us(const json_t *doc, const char *key);
/* "-" unless it is a number. */
struct words summary_number(double value);

/* The formats. */
void report_text(FILE *out, const json_t *result, bool verbose);
/* A label, and text folded to fit beside it. @context is the FILE. */
void report_text_line(void *context, const char *label, const char *text);
void report_json(FILE *out, const json_t *result);
void report_junit(FILE *out, const json_t *result);
void report_html(FILE *out, const json_t *result);
void report_csv_header(FILE *out);
void report_csv_row(FILE *out, const struct row *row);
/* The attempts that a saved result still holds: its failures and its sample. */
void report_csv_saved(FILE *out, const json_t *result);
/* Returns how many figures got worse by more than @tolerance, a share. */
size_t report_compare(FILE *out, const char *const names[2], json_t *const results[2],
		      uint64_t tolerance);

#endif
