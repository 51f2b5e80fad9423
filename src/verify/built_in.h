/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The files under scenarios/, which embed.sh compiles into the program. */
#ifndef CMSTRESS_VERIFY_BUILT_IN_H
#define CMSTRESS_VERIFY_BUILT_IN_H

#include <stddef.h>

struct built_in_file {
	const char *path; /* SUBJECT/NAME.cms */
	const unsigned char *bytes;
	size_t length;
};

/* Sorted by path. The last entry has a NULL path. */
extern const struct built_in_file built_in_files[];

#endif
