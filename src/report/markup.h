/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Text inside XML and HTML, and JUnit's few elements. */
#ifndef CMSTRESS_REPORT_MARKUP_H
#define CMSTRESS_REPORT_MARKUP_H

#include "result/result.h"

/* Safe between tags and inside a quoted attribute. */
void markup_text(FILE *out, const char *text);
/* Writes each line with markup_text(), and a newline after it. */
void markup_lines(FILE *out, const line_list *lines);

enum junit_state { JUNIT_PASSED, JUNIT_FAILED, JUNIT_SKIPPED };

struct junit_case {
	char name[320];
	enum junit_state state;
	double seconds;
	line_list reasons; /* joined into the message of its failure or skip */
	line_list body; /* the text inside its failure or skip */
	line_list output; /* shown whatever its state */
};

struct junit_property {
	struct words name;
	struct line value;
};

/* Start with only the name set. The suite owns its cases and their lines. */
struct junit_suite {
	const char *name;
	LIST_OF(struct junit_property) properties;
	LIST_OF(struct junit_case) cases;
};

/* Returns the new case, which stays valid until the next is added. */
struct junit_case *junit_add_case(struct junit_suite *suite, const char *name,
				  enum junit_state state);
/* Fits a struct summary_sink whose context is the suite. */
void junit_add_property(void *suite, const char *name, const char *value);
/* Writes a whole document, and frees the suite's contents. */
void junit_write(FILE *out, struct junit_suite *suite);
/* The same, but writes only the <testsuite> element, for an existing document. */
void junit_write_suite(FILE *out, struct junit_suite *suite);
/* The start and the end of a document with several suites. */
void junit_begin(FILE *out);
void junit_end(FILE *out);

#endif
