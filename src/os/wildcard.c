// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/wildcard.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* @folder is empty or ends in a slash, and @end is what follows @part in the pattern. */
static void add_matches(wildcard_matches *matches, const char *folder, const char *part,
			const char *end)
{
	DIR *entries;

	if (!strpbrk(part, "*?[\\")) {
		char *path = memory_format("%s%s%s", folder, part, end);
		struct stat file;

		if (lstat(path, &file))
			free(path);
		else
			*LIST_ADD(*matches) = path;
		return;
	}
	entries = opendir(*folder ? folder : ".");
	if (!entries && errno == ENOMEM)
		memory_check(NULL);
	if (!entries)
		return;
	for (const struct dirent *entry; (entry = readdir(entries));)
		if (!fnmatch(part, entry->d_name, FNM_PERIOD))
			*LIST_ADD(*matches) = memory_format("%s%s%s", folder, entry->d_name, end);
	closedir(entries);
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

wildcard_matches wildcard_find(const char *pattern)
{
	char *parts = memory_format("%s", pattern), *rest = parts;
	wildcard_matches matches = { 0 };

	*LIST_ADD(matches) = memory_format("%s", "");
	while (rest) {
		const char *part = strsep(&rest, "/");
		wildcard_matches folders = matches;

		matches = (wildcard_matches){ 0 };
		EACH(folder, folders)
			add_matches(&matches, *folder, part, rest ? "/" : "");
		wildcard_free(&folders);
	}
	free(parts);
	LIST_SORT(matches, compare_paths);
	return matches;
}

void wildcard_free(wildcard_matches *matches)
{
	EACH(path, *matches)
		free(*path);
	free(matches->items);
}
