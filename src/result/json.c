// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The result file: a key on each line, and a table's rows on one line each. */
#include "report/report.h"

#define FLAGS (JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

static bool is_flat(const json_t *array)
{
	const json_t *first = json_array_get(array, 0);

	return json_is_number(first) || json_is_null(first) ||
	       (json_is_string(first) && json_string_length(first) < 16);
}

static void put(FILE *out, json_t *value, int depth) // NOLINT(misc-no-recursion)
{
	const char *key, *separator = "";
	json_t *item;
	size_t i;

	if (json_object_size(value)) {
		fputc('{', out);
		json_object_foreach(value, key, item) {
			json_t *name = json_string(key);

			fprintf(out, "%s\n%*s", separator, depth + 1, "");
			json_dumpf(name, out, FLAGS);
			json_decref(name);
			fputs(": ", out);
			put(out, item, depth + 1);
			separator = ",";
		}
		fprintf(out, "\n%*s}", depth, "");
	} else if (json_array_size(value) && !is_flat(value)) {
		fputc('[', out);
		json_array_foreach(value, i, item) {
			fprintf(out, "%s\n%*s", i ? "," : "", depth + 1, "");
			put(out, item, depth + 1);
		}
		fprintf(out, "\n%*s]", depth, "");
	} else {
		json_dumpf(value, out, FLAGS | JSON_COMPACT);
	}
}

void report_json(FILE *out, const json_t *result)
{
	put(out, (json_t *)result, 0);
	fputc('\n', out);
}
