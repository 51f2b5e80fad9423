// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A saved result, which is then merged, judged and rendered in every format. */
#include "fuzz.h"
#include "judge/parts.h"
#include "report/compare.h"
#include "report/report.h"

void fuzz(char *text, size_t length)
{
	static const char *const names[] = { "a", "b" };
	static struct gates gates;
	static FILE *nowhere;
	struct error err;
	struct result *results[] = { result_read(text, length, true, &err),
				     result_read(text, length, false, &err) };

	if (!results[0] || !results[1])
		return;
	nowhere = nowhere ? nowhere : fopen("/dev/null", "we");
	const struct compare_request pair = { .of = { { names, results, 1 },
						      { names + 1, results + 1, 1 } } };
	const struct compare_request runs = { .of = { { names, results, 2 },
						      { names, results, 2 } } };

	compare_pair(nowhere, &pair);
	compare_runs(nowhere, &runs);
	struct saved_part parts[] = { { names[0], results[0], NULL },
				      { names[1], results[1], NULL } };

	/* The length decides whether the second is a copy of the first, or another run. */
	results[1]->job += length % 2;
	results[0] = parts_merge(parts, COUNT_OF(parts), false, &err);
	result_free(parts[0].result);
	result_free(parts[1].result);
	if (!results[0])
		return;
	gates.count = 0;
	result_saved_gates(results[0], &gates, &err);
	result_judge(results[0], &gates);
	result_write(nowhere, results[0]);
	report_text(nowhere, results[0], true);
	report_html(nowhere, results[0]);
	report_junit(nowhere, results[0]);
	report_csv_saved(nowhere, results[0]);
	result_free(results[0]);
}
