// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/filename.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

/* The kernel's own limit. */
#define MOST_LINKS 40

/* Returns the path of @name in the directory of @path. The caller frees it. */
static char *beside(const char *path, const char *name)
{
	return memory_format("%.*s%s", (int)(basename(path) - path), path, name);
}

/* realpath() would fail on a file that does not exist yet, and on a link to one. */
char *filename_resolve(const char *name)
{
	char *path = memory_check(strdup(name));

	for (int links = 0; links < MOST_LINKS; links++) {
		char target[PATH_MAX] = "", *next;

		if (readlink(path, target, sizeof(target) - 1) <= 0)
			return path;
		next = *target == '/' ? memory_check(strdup(target)) : beside(path, target);
		free(path);
		path = next;
	}
	free(path);
	errno = ELOOP;
	return NULL;
}

static bool stat_folder(const char *path, struct stat *status)
{
	char *folder = beside(path, ".");
	const bool found = !stat(folder, status);

	free(folder);
	return found;
}

bool filename_same_entry(const char *a, const char *b)
{
	struct stat a_folder, b_folder;

	return strcmp(basename(a), basename(b)) == 0 && stat_folder(a, &a_folder) &&
	       stat_folder(b, &b_folder) && stat_same_file(&a_folder, &b_folder);
}

bool filename_is_open_as(const char *name, int fd)
{
	struct stat named, opened;

	return !stat(name, &named) && !fstat(fd, &opened) && stat_same_file(&named, &opened);
}

bool filename_is_stdout(const char *name)
{
	struct stat named;

	if (strcmp(name, "-") == 0)
		return true;
	/* Any number of outputs can share a terminal or /dev/null. */
	return !stat(name, &named) && !S_ISCHR(named.st_mode) &&
	       filename_is_open_as(name, STDOUT_FILENO);
}
