/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Text inside XML and HTML, and JUnit's few elements. */
#ifndef CMSTRESS_REPORT_MARKUP_H
#define CMSTRESS_REPORT_MARKUP_H

#include "result/result.h"

/* Safe between tags and inside a quoted attribute. */
void markup_text(FILE *out, const char *text);

enum junit_state { JUNIT_PASSED, JUNIT_FAILED, JUNIT_SKIPPED };

struct junit_case {
	const char *name, *message; /* the message may be NULL */
	const line_list *reasons; /* which follow it; or NULL */
	enum junit_state state;
	double seconds;
	const line_list *body; /* the text inside its failure or skip; or NULL */
	const line_list *output; /* shown whatever its state; or NULL */
};

void junit_write(FILE *out, const char *suite, const struct junit_case *cases, size_t count);

struct junit_property {
	const char *name, *value;
};

/* As junit_write(), with the properties first in the suite. */
void junit_write_with(FILE *out, const char *suite, const struct junit_property *properties,
		      size_t property_count, const struct junit_case *cases, size_t count);
/* Only the <testsuite>, for a document that exists. */
void junit_write_suite(FILE *out, const char *suite, const struct junit_property *properties,
		       size_t property_count, const struct junit_case *cases, size_t count);

#endif
