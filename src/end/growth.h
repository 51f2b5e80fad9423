/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Decides when to sample the kernel's memory, and counts the ids that could explain its growth. */
#ifndef CMSTRESS_END_GROWTH_H
#define CMSTRESS_END_GROWTH_H

#include "end/end.h"

/* Call this before handing on the collected attempts, since that can start the next round. */
void growth_watch(struct end *end);

#endif
