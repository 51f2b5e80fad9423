// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/markup.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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

void markup_lines(FILE *out, const line_list *lines)
{
	EACH(line, *lines) {
		markup_text(out, line->text);
		fputc('\n', out);
	}
}

struct junit_case *junit_add_case(struct junit_suite *suite, const char *name,
				  enum junit_state state)
{
	struct junit_case *one = LIST_ADD(suite->cases);

	text_copy(one->name, sizeof(one->name), name);
	one->state = state;
	return one;
}

void junit_add_property(void *suite, const char *name, const char *value)
{
	struct junit_property *property = LIST_ADD(((struct junit_suite *)suite)->properties);

	property->name = words_format("%s", name);
	text_copy(property->value.text, sizeof(property->value.text), value);
}

static void put_properties(FILE *out, const struct junit_suite *suite)
{
	if (!suite->properties.count)
		return;
	fputs("<properties>\n", out);
	EACH(property, suite->properties) {
		fprintf(out, "<property name=\"%s\" value=\"", property->name.text);
		markup_text(out, property->value.text);
		fputs("\"/>\n", out);
	}
	fputs("</properties>\n", out);
}

static void put_case(FILE *out, const char *suite, const struct junit_case *one)
{
	const char *element = one->state == JUNIT_FAILED ? "failure" : "skipped";

	fprintf(out, "<testcase classname=\"%s\" name=\"", suite);
	markup_text(out, one->name);
	fprintf(out, "\" time=\"%.3f\">", fmax(one->seconds, 0));
	if (one->state != JUNIT_PASSED) {
		fprintf(out, "<%s message=\"", element);
		EACH(reason, one->reasons) {
			fputs(reason == one->reasons.items ? "" : "; ", out);
			markup_text(out, reason->text);
		}
		fputs("\">", out);
		markup_lines(out, &one->body);
		fprintf(out, "</%s>", element);
	}
	if (one->output.count) {
		fputs("<system-out>", out);
		markup_lines(out, &one->output);
		fputs("</system-out>", out);
	}
	fputs("</testcase>\n", out);
}

void junit_write_suite(FILE *out, struct junit_suite *suite)
{
	size_t in_state[JUNIT_SKIPPED + 1] = { 0 };

	EACH(one, suite->cases)
		in_state[one->state]++;
	fprintf(out,
		"<testsuite name=\"%s\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" "
		"skipped=\"%zu\">\n",
		suite->name, suite->cases.count, in_state[JUNIT_FAILED], in_state[JUNIT_SKIPPED]);
	put_properties(out, suite);
	EACH(one, suite->cases) {
		put_case(out, suite->name, one);
		free(one->reasons.items);
		free(one->body.items);
		free(one->output.items);
	}
	fputs("</testsuite>\n", out);
	free(suite->cases.items);
	free(suite->properties.items);
}

void junit_begin(FILE *out)
{
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n", out);
}

void junit_end(FILE *out)
{
	fputs("</testsuites>\n", out);
}

void junit_write(FILE *out, struct junit_suite *suite)
{
	junit_begin(out);
	junit_write_suite(out, suite);
	junit_end(out);
}
