/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which file a name stands for, whatever links and spellings lead to it. */
#ifndef CMSTRESS_OS_FILENAME_H
#define CMSTRESS_OS_FILENAME_H

#include <stdbool.h>
#include <sys/stat.h>

/*
 * Follows @name, if it is a symbolic link, to the file that opening it would write, which need
 * not exist yet. The caller frees the path. Returns NULL with errno set on failure.
 */
char *filename_resolve(const char *name);
/* Whether two resolved paths are one name in one folder. */
bool filename_same_entry(const char *a, const char *b);
/* Whether @fd is open on the file that @name leads to. */
bool filename_is_open_as(const char *name, int fd);
/* Whether an output of this name goes to standard output: "-", or the file or pipe behind it. */
bool filename_is_stdout(const char *name);

static inline bool stat_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

#endif
