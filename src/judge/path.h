/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The paths of keys at which a result can have a number, such as "ends.client.cqs". */
#ifndef CMSTRESS_JUDGE_PATH_H
#define CMSTRESS_JUDGE_PATH_H

#include "base/text.h"

/* Sets @path to the result's spelling of @wanted. An error suggests the nearest path. */
int path_find(const char *wanted, struct words *path, struct error *err);

#endif
