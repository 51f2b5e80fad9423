// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* One row for each attempt. */
#include "report/csv.h"

#include <inttypes.h>
#include <string.h>

#include "report/report.h"

void report_csv_text(FILE *out, const char *text)
{
	/* A spreadsheet would run a cell that starts with one of these as a formula. */
	const bool formula = *text && strchr("=+-@", text[strspn(text, " ")]);
	const bool quoted = formula || strpbrk(text, ",;\"");

	fputs(formula ? "\"'" : quoted ? "\"" : "", out);
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', out);
		fputc(*text, out);
	}
	fputs(quoted ? "\"" : "", out);
}

static void put_attempt(FILE *out, const struct attempt *attempt)
{
	EACH_MEMBER(column, column_fields) {
		const double number = field_number(column.field, member_in(column, attempt));
		const char *text = field_text(column.field, member_in(column, attempt));

		if (!isnan(number))
			fprintf(out, "%" PRId64, (int64_t)number);
		else if (text)
			report_csv_text(out, text);
		fputc(member_after(column).field->key ? ',' : '\n', out);
	}
}

void report_csv_header(FILE *out)
{
	EACH_MEMBER(column, column_fields)
		fprintf(out, "%s%c", member_key(column).text,
			member_after(column).field->key ? ',' : '\n');
}

void report_csv_row(FILE *out, const struct conn_result *conn)
{
	struct attempt attempt;

	attempt_from_conn_result(&attempt, conn);
	put_attempt(out, &attempt);
}

static bool is_listed(const struct result *result, const struct sample *sample)
{
	EACH(attempt, result->failed_attempts)
		if (attempt->number == sample->number && attempt->outcome == sample->outcome)
			return true;
	return false;
}

void report_csv_saved(FILE *out, const struct result *result)
{
	EACH(attempt, result->failed_attempts)
		put_attempt(out, attempt);
	EACH(sample, result->samples) {
		struct attempt attempt;

		attempt_init(&attempt);
		attempt.number = sample->number;
		attempt.outcome = sample->outcome;
		attempt.start_us = sample->start_us;
		attempt.step_us[STEP_CONNECT] = sample->connect_us;
		attempt.step_us[STEP_DISCONNECT] = sample->disconnect_us;
		attempt.retries[RETRIED_DREQ] = sample->dreq_retries;
		if (!is_listed(result, sample))
			put_attempt(out, &attempt);
	}
}
