// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/markup.h"

#include <math.h>
#include <string.h>

#include "report/report.h"

void markup_text(FILE *out, const char *text)
{
	char printable[4096];

	/* A line may have been cut in the middle of a character. */
	text_copy(printable, sizeof(printable), text);
	for (const char *at = printable; *at; at++) {
		if (strchr("<>&\"'", *at))
			fprintf(out, "&#%d;", *at);
		else
			fputc(*at, out);
	}
}

void junit_write(FILE *out, const char *suite, const struct junit_case *cases, size_t count)
{
	static const char *const elements[] = { NULL, "failure", "skipped" };
	size_t in_state[JUNIT_SKIPPED + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		in_state[cases[i].state]++;
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
		"<testsuite name=\"%s\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" "
		"skipped=\"%zu\">\n",
		suite, count, in_state[JUNIT_FAILED], in_state[JUNIT_SKIPPED]);
	for (size_t i = 0; i < count; i++) {
		fprintf(out, "<testcase classname=\"%s\" name=\"", suite);
		markup_text(out, cases[i].name);
		fprintf(out, "\" time=\"%.3f\">", fmax(cases[i].seconds, 0));
		if (cases[i].state != JUNIT_PASSED) {
			fprintf(out, "<%s message=\"", elements[cases[i].state]);
			markup_text(out, cases[i].message);
			fputs("\"/>", out);
		}
		fputs("</testcase>\n", out);
	}
	fputs("</testsuite>\n</testsuites>\n", out);
}

/* The run as a whole, then each gate. */
void report_junit(FILE *out, const json_t *result)
{
	const json_t *gates = json_object_get(result, "gates"),
		     *problems = json_object_get(result, "problems");
	char why[2048] = "";
	struct junit_case cases[MOST_GATES + 2] = {
		{ "run", why,
		  strcmp(doc_text(result, "verdict"), "pass") == 0 ? JUNIT_PASSED : JUNIT_FAILED,
		  doc_number(result, "seconds.total") }
	};
	size_t count = 1;

	text_append(why, sizeof(why), "%s", summary_headline(result).text);
	for (size_t i = 0; i < json_array_size(problems); i++)
		if (json_is_string(json_array_get(problems, i)))
			text_append(why, sizeof(why), "; %s",
				    json_string_value(json_array_get(problems, i)));
	for (size_t i = 0; i < json_array_size(gates) && count < COUNT_OF(cases); i++) {
		const json_t *gate = json_array_get(gates, i);

		cases[count++] = (struct junit_case){
			doc_text(gate, "gate"), doc_text(gate, "observed"),
			json_is_true(doc_get(gate, "passed")) ? JUNIT_PASSED : JUNIT_FAILED, 0
		};
	}
	junit_write(out, "cmstress", cases, count);
}
