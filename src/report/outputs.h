/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The result files. An earlier one is replaced only by one that is complete. */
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
	bool keeps_part; /* it could not be completed, and its part file is of use even so */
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
/* Where engines are to add their packets, or NULL. */
const char *outputs_pcap(const struct outputs *outputs);
/* Call after writing to one, while errno still says why that failed. */
void output_check(struct output *output);
/* If the output of that @kind is open, calls @write(FILE *, @subject) on it and notes any error. */
#define OUTPUTS_WRITE(outputs, kind, write, subject)                                              \
	((outputs)->of[kind].file ?                                                               \
		 (write((outputs)->of[kind].file, subject), output_check(&(outputs)->of[kind])) : \
		 (void)0)
/* The same after a row of a table. A part file grows only by whole rows, in case of a kill. */
void output_end_row(struct output *output);
/* Hands over the rows so far, so that a long run can be followed in the part file. */
void output_flush_rows(struct output *output);
/* Waits for the reader of a stream to take all of it. */
int outputs_drain(FILE *file, const char *name, struct error *err);
/* Finishes those that can be, and reports the first that cannot. */
int outputs_commit(struct outputs *outputs, struct error *err);
void outputs_discard(struct outputs *outputs);
/* Judges @result, writes every format but the CSV rows, and commits. Returns the exit status, or -1. */
int outputs_report(struct outputs *outputs, struct result *result,
		   const struct report_request *request, struct error *err);
/* For a run that could not start, so that no earlier pass is left to be read. Returns -1. */
int outputs_report_failure(struct outputs *outputs, const struct plan *plan,
			   const struct report_request *request, const struct error *why);

#endif
