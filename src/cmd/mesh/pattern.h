/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which ranks of a mesh connect to which. */
#ifndef CMSTRESS_CMD_MESH_PATTERN_H
#define CMSTRESS_CMD_MESH_PATTERN_H

#include "base/base.h"

enum pattern { PATTERN_ALL_TO_ALL, PATTERN_FAN_IN, PATTERN_FAN_OUT, PATTERN_RING };

extern const char *const pattern_names[];

bool pattern_connects(enum pattern pattern, int client, int server, int ranks);

#endif
