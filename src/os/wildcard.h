/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The files that a shell pattern matches. This takes the place of glob(3), which in glibc 2.36 frees
 * its names twice if memory runs out.
 */
#ifndef CMSTRESS_OS_WILDCARD_H
#define CMSTRESS_OS_WILDCARD_H

#include "base/list.h"

typedef LIST_OF(char *) wildcard_matches;

/* Returns the paths in order. A folder that cannot be read has no matches. */
wildcard_matches wildcard_find(const char *pattern);
void wildcard_free(wildcard_matches *matches);

#endif
