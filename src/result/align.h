/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The two ends' clocks agree only roughly, so a message can seem to arrive before it was sent. */
#ifndef CMSTRESS_RESULT_ALIGN_H
#define CMSTRESS_RESULT_ALIGN_H

#include "result/conn_result.h"

/* Shifts the times in @conn just enough to put each cause before its effect. For display only. */
void align_ends(struct conn_result *conn);

#endif
