/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the scenario files under a folder, with limits on depth, entries and files. */
#ifndef CMSTRESS_VERIFY_WALK_H
#define CMSTRESS_VERIFY_WALK_H

#include <sys/types.h>

#include "base/list.h"

#define WALK_MOST_FILES 1000
#define WALK_MOST_ENTRIES 20000
#define WALK_MOST_DEPTH 16

struct file_identity {
	dev_t device;
	ino_t inode;
};

/* Start from { 0 }. The limits apply to all the walk_add() calls together. */
struct walk {
	LIST_OF(char *) paths;
	LIST_OF(struct file_identity) seen; /* so that nothing is visited twice */
	size_t entries, met_again;
};

/*
 * Adds @path if it is a regular file, or else each NAME.cms under it, in order of name. It follows
 * links, and skips hidden entries.
 */
int walk_add(struct walk *walk, const char *path, struct error *err);
void walk_free(struct walk *walk);

#endif
