// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/markup.h"

#include <math.h>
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

static void put_message(FILE *out, const struct junit_case *one)
{
	markup_text(out, one->message ? one->message : "");
	for (size_t i = 0; one->reasons && i < one->reasons->count; i++) {
		fputs(i || one->message ? "; " : "", out);
		markup_text(out, one->reasons->items[i].text);
	}
}

static void put_body(FILE *out, const line_list *body)
{
	for (size_t i = 0; body && i < body->count; i++) {
		markup_text(out, body->items[i].text);
		fputc('\n', out);
	}
}

static void put_properties(FILE *out, const struct junit_property *properties, size_t count)
{
	if (!count)
		return;
	fputs("<properties>\n", out);
	for (size_t i = 0; i < count; i++) {
		fputs("<property name=\"", out);
		markup_text(out, properties[i].name);
		fputs("\" value=\"", out);
		markup_text(out, properties[i].value);
		fputs("\"/>\n", out);
	}
	fputs("</properties>\n", out);
}

void junit_write_suite(FILE *out, const char *suite, const struct junit_property *properties,
		       size_t property_count, const struct junit_case *cases, size_t count)
{
	static const char *const elements[] = { NULL, "failure", "skipped" };
	size_t in_state[JUNIT_SKIPPED + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		in_state[cases[i].state]++;
	fprintf(out,
		"<testsuite name=\"%s\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" "
		"skipped=\"%zu\">\n",
		suite, count, in_state[JUNIT_FAILED], in_state[JUNIT_SKIPPED]);
	put_properties(out, properties, property_count);
	for (size_t i = 0; i < count; i++) {
		fprintf(out, "<testcase classname=\"%s\" name=\"", suite);
		markup_text(out, cases[i].name);
		fprintf(out, "\" time=\"%.3f\">", fmax(cases[i].seconds, 0));
		if (cases[i].state != JUNIT_PASSED) {
			fprintf(out, "<%s message=\"", elements[cases[i].state]);
			put_message(out, &cases[i]);
			fputs("\">", out);
			put_body(out, cases[i].body);
			fprintf(out, "</%s>", elements[cases[i].state]);
		}
		if (cases[i].output) {
			fputs("<system-out>", out);
			put_body(out, cases[i].output);
			fputs("</system-out>", out);
		}
		fputs("</testcase>\n", out);
	}
	fputs("</testsuite>\n", out);
}

void junit_write_with(FILE *out, const char *suite, const struct junit_property *properties,
		      size_t property_count, const struct junit_case *cases, size_t count)
{
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n", out);
	junit_write_suite(out, suite, properties, property_count, cases, count);
	fputs("</testsuites>\n", out);
}

void junit_write(FILE *out, const char *suite, const struct junit_case *cases, size_t count)
{
	junit_write_with(out, suite, NULL, 0, cases, count);
}
