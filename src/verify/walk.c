// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/walk.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "verify/scenario.h"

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

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static int refuse_over(const char *path, const char *before, int limit, const char *after,
		       struct error *err)
{
	return refuse(path, words_format("expected %s %d %s", before, limit, after).text, err);
}

/* Counts the folder's entries, so that a folder over the limit is refused as a whole. */
static int enter_folder(struct walk *walk, FTS *tree, const FTSENT *folder, struct error *err)
{
	const FTSENT *child;

	if (folder->fts_level > WALK_MOST_DEPTH)
		return refuse_over(folder->fts_path, "folders at most", WALK_MOST_DEPTH, "deep",
				   err);
	child = fts_children(tree, 0);
	if (!child && errno)
		return refuse(folder->fts_path, strerror(errno), err);
	for (; child; child = child->fts_link)
		if (++walk->entries > WALK_MOST_ENTRIES)
			return refuse_over(folder->fts_path, "at most", WALK_MOST_ENTRIES,
					   "entries in all the folders", err);
	return 0;
}

static int add_entry(struct walk *walk, FTS *tree, FTSENT *entry, struct error *err)
{
	const char *path = entry->fts_path;
	const bool is_operand = entry->fts_level == FTS_ROOTLEVEL;
	const bool wanted = is_operand || has_suffix(entry->fts_name);
	struct stat found;

	/* Apart from "." and "..", hidden entries belong to an editor or to git. */
	if (!is_operand && entry->fts_name[0] == '.')
		return fts_set(tree, entry, FTS_SKIP);
	/* fts_read() does not say why a link cannot be followed, so ask again. */
	if (stat(path, &found)) {
		const bool is_broken_link = errno == ENOENT || errno == ELOOP;

		return wanted || !is_broken_link ? refuse(path, strerror(errno), err) : 0;
	}
	if (S_ISDIR(found.st_mode)) {
		if (!is_new(walk, &found))
			return fts_set(tree, entry, FTS_SKIP);
		return enter_folder(walk, tree, entry, err);
	}
	if (!wanted)
		return 0;
	/* Reading a FIFO or a device might never end. */
	if (!S_ISREG(found.st_mode))
		return refuse(path, "expected a regular file or a folder", err);
	if (!is_new(walk, &found))
		return 0;
	if (walk->paths.count == WALK_MOST_FILES)
		return refuse_over(path, "at most", WALK_MOST_FILES, "files", err);
	*LIST_ADD(walk->paths) = memory_check(strdup(path));
	return 0;
}

int walk_add(struct walk *walk, const char *path, struct error *err)
{
	const size_t paths_before = walk->paths.count;
	FTS *tree = fts_open((char *[]){ (char *)path, NULL }, FTS_LOGICAL | FTS_SEEDOT, by_name);
	int failed = 0;

	if (!tree)
		return refuse(path, strerror(errno), err);
	walk->met_again = 0;
	while (!failed) {
		FTSENT *entry = fts_read(tree);

		if (!entry) {
			failed = errno ? refuse(path, strerror(errno), err) : 0;
			break;
		}
		if (entry->fts_info != FTS_DP)
			failed = add_entry(walk, tree, entry, err);
	}
	fts_close(tree);
	/* An operand that adds nothing is fine if earlier operands had already named its files. */
	if (!failed && walk->paths.count == paths_before && !(paths_before && walk->met_again))
		return refuse(path, "expected a file named NAME" SCENARIO_SUFFIX " in this folder",
			      err);
	return failed;
}

void walk_free(struct walk *walk)
{
	EACH(path, walk->paths)
		free(*path);
	free(walk->paths.items);
	free(walk->seen.items);
}
