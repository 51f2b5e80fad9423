/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Why messages had to be resent, or were slow: loss, overload, a kernel's queue, or delay. */
#ifndef CMSTRESS_JUDGE_LOSS_H
#define CMSTRESS_JUDGE_LOSS_H

#include "result/result.h"

enum loss_cause { LOSS_NONE, LOSS_OURS, LOSS_OVERLOAD, LOSS_PATH };

/* The loss_diagnose functions add lines to the diagnosis. */
void loss_diagnose_queues(struct result *result);
void loss_diagnose_delay(struct result *result);
void loss_diagnose(struct result *result);
/* Adds a warning for loss that shows as neither a failure nor a retry. */
void loss_warn(struct result *result);

enum loss_cause loss_cause(const struct result *result);

#endif
