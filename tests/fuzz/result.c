// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A saved result, which is then merged, judged and rendered in every format. */
#include "fuzz.h"
#include "report/report.h"

void fuzz(char *text, size_t length)
{
	static const char *const names[] = { "a", "b" };
	static struct gates gates;
	static FILE *nowhere;
	struct error err;
	json_t *results[] = { result_read(text, length, &err), NULL };

	if (!results[0])
		return;
	nowhere = nowhere ? nowhere : fopen("/dev/null", "we");
	results[1] = json_deep_copy(results[0]);
	report_compare(nowhere, names, results, 0);
	result_merge(results[0], results[1]);
	result_derive(results[0]);
	gates.count = 0;
	report_saved_gates(results[0], &gates, &err);
	report_judge(results[0], &gates);
	report_text(nowhere, results[0], true);
	report_html(nowhere, results[0]);
	report_junit(nowhere, results[0]);
	report_csv_saved(nowhere, results[0]);
	json_decref(results[0]);
	json_decref(results[1]);
}
