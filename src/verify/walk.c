// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* NOLINTBEGIN(misc-no-recursion): no deeper than WALK_MOST_DEPTH */
#include "verify/walk.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "verify/scenario.h"

typedef LIST_OF(char *) path_list;

static int refuse(const char *path, const char *why, struct error *err)
{
	return error_set(err, STATUS_USAGE, "%.400s: %s", path, why);
}

static bool is_new(struct walk *walk, const struct stat *found)
{
	EACH(seen, walk->seen) {
		if (seen->device == found->st_dev && seen->inode == found->st_ino) {
			walk->met_again++;
			return false;
		}
	}
	*LIST_ADD(walk->seen) = (struct file_identity){ found->st_dev, found->st_ino };
	return true;
}

static bool has_suffix(const char *path)
{
	const char *dot = strrchr(path, '.');

	return dot && text_same_name(dot, SCENARIO_SUFFIX);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static int read_entries(struct walk *walk, DIR *folder, const char *path, path_list *entries,
			struct error *err)
{
	const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";

	for (;;) {
		const struct dirent *entry;
		char *inner;

		errno = 0;
		entry = readdir(folder);
		if (!entry)
			return errno ? refuse(path, strerror(errno), err) : 0;
		if (++walk->entries > WALK_MOST_ENTRIES)
			return refuse(path,
				      words_format("expected at most %d entries in all the folders",
						   WALK_MOST_ENTRIES)
					      .text,
				      err);
		/* Beside "." and "..", these are an editor's or git's. */
		if (entry->d_name[0] == '.')
			continue;
		if (asprintf(&inner, "%s%s%s", path, slash, entry->d_name) < 0)
			return error_set(err, STATUS_CANNOT_RUN, "out of memory");
		*LIST_ADD(*entries) = inner;
	}
}

static int add(struct walk *walk, const char *path, int depth, struct error *err);

static int add_folder(struct walk *walk, const char *path, int depth, struct error *err)
{
	path_list entries = { 0 };
	DIR *folder;
	int failed;

	if (depth > WALK_MOST_DEPTH)
		return refuse(
			path,
			words_format("expected folders at most %d deep", WALK_MOST_DEPTH).text,
			err);
	folder = opendir(path);
	if (!folder)
		return refuse(path, strerror(errno), err);
	failed = read_entries(walk, folder, path, &entries, err);
	closedir(folder);
	LIST_SORT(entries, by_name);
	EACH(entry, entries) {
		if (!failed)
			failed = add(walk, *entry, depth + 1, err);
		free(*entry);
	}
	free(entries.items);
	return failed;
}

static int add_file(struct walk *walk, const char *path, struct error *err)
{
	if (walk->paths.count == WALK_MOST_FILES)
		return refuse(path, words_format("expected at most %d files", WALK_MOST_FILES).text,
			      err);
	*LIST_ADD(walk->paths) = memory_check(strdup(path));
	return 0;
}

static int add(struct walk *walk, const char *path, int depth, struct error *err)
{
	const bool wanted = !depth || has_suffix(path);
	struct stat found;

	if (stat(path, &found)) {
		const bool leads_nowhere = errno == ENOENT || errno == ELOOP;

		return wanted || !leads_nowhere ? refuse(path, strerror(errno), err) : 0;
	}
	if (S_ISDIR(found.st_mode))
		return is_new(walk, &found) ? add_folder(walk, path, depth, err) : 0;
	if (!wanted)
		return 0;
	/* Reading a FIFO or a device might never end. */
	if (!S_ISREG(found.st_mode))
		return refuse(path, "expected a regular file or a folder", err);
	return is_new(walk, &found) ? add_file(walk, path, err) : 0;
}

int walk_add(struct walk *walk, const char *path, struct error *err)
{
	const size_t paths_before = walk->paths.count;

	walk->met_again = 0;
	if (add(walk, path, 0, err))
		return -1;
	/* It is no mistake if all that it holds was named before. */
	if (walk->paths.count == paths_before && !(paths_before && walk->met_again))
		return refuse(path, "expected a file named NAME" SCENARIO_SUFFIX " in it", err);
	return 0;
}

void walk_free(struct walk *walk)
{
	EACH(path, walk->paths)
		free(*path);
	free(walk->paths.items);
	free(walk->seen.items);
}
/* NOLINTEND(misc-no-recursion) */
