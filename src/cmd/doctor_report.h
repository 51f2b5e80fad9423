/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What cmstress doctor found. */
#ifndef CMSTRESS_CMD_DOCTOR_REPORT_H
#define CMSTRESS_CMD_DOCTOR_REPORT_H

#include "cmd/probe.h"
#include "report/checklist.h"
#include "report/live.h"
#include "report/outputs.h"

struct checked_end {
	enum role role;
	struct device_facts device;
	struct findings findings;
};

/* A row about the programs on this host. */
struct host_row {
	struct words check;
	enum probe_state state;
	struct line found, fix;
};

typedef LIST_OF(struct host_row) host_row_list;

struct doctor_report {
	const char *command;
	uint64_t began_unix_us; /* or 0 */
	const struct checked_end *ends;
	size_t end_count;
	const struct probe *probes;
	size_t probe_count;
	const struct live_host *live; /* NULL if a server was named, and in a saved report */
	host_row_list host_rows; /* what @live shows, in words */
	const char *refusal; /* why the servers could not be asked, or NULL */
};

/* One row of the report: a host check, a step of a path probe, or a kernel log report. */
struct doctor_row {
	const char *subject; /* the host or the path */
	const char *kind; /* of subject, with no names in it: "client", "server" or "path" */
	const char *check;
	enum probe_state state;
	const char *text; /* begins with the check's name */
};

struct doctor_counts {
	size_t in_state[PROBE_SKIPPED + 1];
};

void doctor_describe_host(const struct live_host *live, host_row_list *rows);
/* Calls @take for each row in order. The row's strings are valid only during that call. */
void doctor_each_row(const struct doctor_report *report,
		     void (*take)(void *context, const struct doctor_row *row), void *context);
struct doctor_counts doctor_count(const struct doctor_report *report);
bool doctor_passes(const struct doctor_report *report);
/* The verdict, with the numbers of failures and warnings. */
struct line doctor_conclusion(const struct doctor_report *report);

void doctor_list_checks(const struct doctor_report *report, checklist *checks);

/* doctor_formats.c. With @quiet, leaves out the checks that passed. */
void doctor_write_text(FILE *out, const struct doctor_report *report, bool quiet);
/* Writes each of the outputs that is open, other than JSON. */
void doctor_write_files(struct outputs *outputs, const struct doctor_report *report);

/* doctor_json.c */
json_t *doctor_to_json(const struct doctor_report *report);

struct saved_doctor {
	struct doctor_report report; /* points into the rest, so the struct must not move */
	LIST_OF(struct checked_end) ends;
	LIST_OF(struct probe) probes;
	struct line command, refusal;
};

/* @saved starts as zeros. Free it even if this fails. */
int saved_doctor_read(struct saved_doctor *saved, const json_t *doc, struct error *err);
void saved_doctor_free(struct saved_doctor *saved);

#endif
