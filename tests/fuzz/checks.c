// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A saved result of verify, doctor or timeouts, which is then joined, compared and rendered. */
#include "cmd/qualify/qualification.h"
#include "fuzz.h"

void fuzz(char *text, size_t length)
{
	static FILE *nowhere;
	struct qualification all = { .seed = UNSET };
	struct error err;
	json_t *doc = doc_parse(text, length, &err);
	int failed = doc ? 0 : -1;

	nowhere = nowhere ? nowhere : fopen("/dev/null", "we");
	/* Twice, so that the join has copies to drop. */
	for (int i = 0; i < 2 && !failed; i++)
		failed = qualification_read(&all, doc, &err);
	if (!failed && !qualification_join(&all, &err)) {
		qualification_report(&all, &(struct outputs){ .text = nowhere }, true, &err);
		qualification_write_html(nowhere, &all);
		qualification_compare(nowhere, &all, &all);
		doc_write(nowhere, qualification_to_json(&all));
	}
	qualification_free(&all);
	json_decref(doc);
}
