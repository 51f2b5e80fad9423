/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The output files. An existing file is replaced only by a complete one. */
#ifndef CMSTRESS_REPORT_OUTPUTS_H
#define CMSTRESS_REPORT_OUTPUTS_H

#include <sys/types.h>

#include "judge/gate.h"

enum output_kind {
	OUTPUT_JSON,
	OUTPUT_CSV,
	OUTPUT_HTML,
	OUTPUT_JUNIT,
	OUTPUT_PCAP,
	OUTPUT_METRICS,
	OUTPUT_KINDS
};

/* A regular file has this after its name until it is complete. */
#define OUTPUT_PART_SUFFIX ".part"

/* The option that names each. */
extern const char *const output_names[OUTPUT_KINDS];

struct report_request {
	const char *paths[OUTPUT_KINDS]; /* NULL if not wanted */
	struct gates gates;
	bool verbose, quiet;
	struct line command; /* that made the run; empty for a saved one */
};

struct output {
	const char *name;
	char *path, *part; /* NULL unless it is a regular file */
	FILE *file;
	int error;
	off_t rows_end; /* of a part file, how much of it is whole rows */
	bool keeps_part; /* it could not be completed, but its part file is still useful */
};

struct outputs {
	struct output of[OUTPUT_KINDS];
	FILE *text; /* standard error, if a file has taken standard output */
};

/*
 * Opens them all before the run, so that a bad path costs nothing. A file that another process
 * holds with flock() is refused. The caller has made sure that no two are the same file.
 */
int outputs_open(struct outputs *outputs, const struct report_request *request, struct error *err);
/* Returns the path to which engines append their packets, or NULL. */
const char *outputs_pcap(const struct outputs *outputs);
/* Records a write error. Call it right after writing, while errno is still valid. */
void output_check(struct output *output);
/* If the output of that @kind is open, calls @write(FILE *, @subject) on it and notes any error. */
#define OUTPUTS_WRITE(outputs, kind, write, subject)                                              \
	((outputs)->of[kind].file ?                                                               \
		 (write((outputs)->of[kind].file, subject), output_check(&(outputs)->of[kind])) : \
		 (void)0)
/* Call after each CSV row. A part file grows by whole rows, in case we are killed. */
void output_end_row(struct output *output);
/* Flushes the rows so far, so that a long run can be followed in the part file. */
void output_flush_rows(struct output *output);
/* Waits for the reader of a stream to take all of it. */
int outputs_drain(FILE *file, const char *name, struct error *err);
/* Completes and closes every output that it can, and reports the first failure. */
int outputs_commit(struct outputs *outputs, struct error *err);
void outputs_discard(struct outputs *outputs);
/*
 * Judges @result, writes every format except the CSV rows, and commits. Returns the exit status, or
 * -1.
 */
int outputs_report(struct outputs *outputs, struct result *result,
		   const struct report_request *request, struct error *err);
/*
 * Writes a failed result for a run that could not start, so that nobody reads an earlier pass from
 * the same files. Returns -1.
 */
int outputs_report_failure(struct outputs *outputs, const struct plan *plan,
			   const struct report_request *request, const struct error *why);

#endif
