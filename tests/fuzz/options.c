// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A command line, with a word on each line. A plan that is accepted must suit a server and a result. */
#include "cli/settings.h"
#include "fuzz.h"
#include "plan/waits.h"
#include "result/plan_codec.h"

void fuzz(char *text, size_t length)
{
	static struct settings settings;
	char *words[65] = { NULL };
	struct error err;

	for (size_t i = 0; text && i + 1 < COUNT_OF(words); i++)
		words[i] = strsep(&text, "\n");
	if (!settings_parse(&settings, words, &err) && !settings.help && !settings.version &&
	    !settings.plan.bare) {
		json_t *doc = plan_write_changes(&settings.plan);
		struct plan plan;

		if (plan_read_changes(&plan, doc, &err) ||
		    !(wait_run_seconds(&plan, (struct cm_timers){ 31, 31, 15 }, 31) > 0))
			abort();
		json_decref(doc);
		doc = plan_write(&settings.plan);
		if (plan_read(&plan, doc, &err))
			abort();
		json_decref(doc);
	}
	settings_free(&settings);
}
