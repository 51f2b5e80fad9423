// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* One row for each attempt. */
#include <inttypes.h>
#include <string.h>

#include "report/report.h"
#include "result/attempt.h"

static void put_text(FILE *out, const char *text)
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

static void put_cells(FILE *out, const struct cells *cells)
{
	for (int column = 0; column < COLUMN_COUNT; column++) {
		if (cells->of[column].is_number)
			fprintf(out, "%" PRId64, cells->of[column].number);
		else if (cells->of[column].text)
			put_text(out, cells->of[column].text);
		fputc(column + 1 < COLUMN_COUNT ? ',' : '\n', out);
	}
}

void report_csv_header(FILE *out)
{
	for (int column = 0; column < COLUMN_COUNT; column++)
		fprintf(out, "%s%c", column_names[column], column + 1 < COLUMN_COUNT ? ',' : '\n');
}

void report_csv_row(FILE *out, const struct row *row)
{
	struct cells cells;

	row_to_cells(row, &cells);
	put_cells(out, &cells);
}

static bool is_listed(const json_t *failed, const json_t *sample)
{
	for (size_t i = 0; i < json_array_size(failed); i++)
		if (json_equal(doc_get(json_array_get(failed, i), "attempt"),
			       doc_get(sample, "attempt")) &&
		    json_equal(doc_get(json_array_get(failed, i), "outcome"),
			       doc_get(sample, "outcome")))
			return true;
	return false;
}

void report_csv_saved(FILE *out, const json_t *result)
{
	const json_t *failed = json_object_get(result, "failed_attempts");
	const json_t *columns = doc_get(result, "samples.columns"),
		     *rows = doc_get(result, "samples.rows");
	struct cells cells;

	for (size_t i = 0; i < json_array_size(failed); i++) {
		cells_from_json(&cells, json_array_get(failed, i));
		put_cells(out, &cells);
	}
	for (size_t i = 0; i < json_array_size(rows); i++) {
		json_t *sample = json_object();

		for (size_t j = 0; j < json_array_size(json_array_get(rows, i)); j++)
			json_object_set(sample, json_string_value(json_array_get(columns, j)),
					json_array_get(json_array_get(rows, i), j));
		cells_from_json(&cells, sample);
		if (!is_listed(failed, sample))
			put_cells(out, &cells);
		json_decref(sample);
	}
}
