/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Adds a failure to a finished report of a run, verify, doctor or sweep. */
#ifndef CMSTRESS_REPORT_AMEND_H
#define CMSTRESS_REPORT_AMEND_H

#include "result/result.h"

/* What the lab saw from outside its guests. */
struct amendment {
	line_list errors; /* such as a guest that stopped */
	struct kernel_log log;
};

struct amend_ops {
	bool (*passes)(const char *text);
	/* Whether the report has this line of a kernel's log already. */
	bool (*quotes)(const char *text, const char *line);
	/* Writes @text again with the failure added. Returns false if it is not such a report. */
	bool (*write)(FILE *out, const char *text, const struct amendment *amendment);
};

extern const struct amend_ops amend_json, amend_junit, amend_html;

/* Returns a line for each kernel report and each error. The caller frees them. */
line_list amendment_problems(const struct amendment *amendment);

#endif
