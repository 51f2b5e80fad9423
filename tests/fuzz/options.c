// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A command line, with a word on each line. A plan that is accepted must suit a server too. */
#include "cli/settings.h"
#include "fuzz.h"
#include "plan/waits.h"

void fuzz(char *text, size_t length)
{
	static struct settings settings;
	char *words[65] = { NULL };
	struct error err;

	for (size_t i = 0; text && i + 1 < COUNT_OF(words); i++)
		words[i] = strsep(&text, "\n");
	if (!settings_parse(&settings, words, &err) && !settings.help && !settings.version &&
	    !settings.plan.bare) {
		struct hello hello = { .plan = settings.plan, .listeners = 1 };
		json_t *message = wire_hello(&hello);

		if (wire_read_hello(&hello, message, &err) ||
		    !(wait_run_seconds(&hello.plan, 31, 31) > 0))
			abort();
		json_decref(message);
	}
	settings_free(&settings);
}
