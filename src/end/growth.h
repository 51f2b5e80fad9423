/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* When an end reads the kernel's memory, and which ids it holds that against. */
#ifndef CMSTRESS_END_GROWTH_H
#define CMSTRESS_END_GROWTH_H

#include "end/end.h"

/* Call it before the collected attempts are handed on, so that no next round can have begun. */
void growth_watch(struct end *end);

#endif
