// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/modules.h"

#include <dirent.h>
#include <string.h>

#include "base/text.h"

/* Each name in @names has a space before it and after it. */
/* NOLINTNEXTLINE(misc-no-recursion): modules cannot depend on each other in a circle */
static void add_after_holders(struct module_names *names, const char *module)
{
	DIR *holders;

	if (strstr(names->text, words_format(" %s ", module).text))
		return;
	holders = opendir(pathname_format("/sys/module/%s/holders", module).text);
	if (!holders)
		return;
	for (const struct dirent *holder; (holder = readdir(holders));)
		if (holder->d_name[0] != '.')
			add_after_holders(names, holder->d_name);
	closedir(holders);
	text_append(names->text, sizeof(names->text), "%s ", module);
}

struct module_names modules_to_unload(const char *module)
{
	struct module_names spaced = { " " }, names;

	add_after_holders(&spaced, module);
	text_copy(names.text, sizeof(names.text), text_trim(spaced.text));
	return names;
}
