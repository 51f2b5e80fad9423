/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a sound peer and a sound program do next with a connection. */
#ifndef CMSTRESS_VERIFY_EXPLORE_USUAL_STEP_H
#define CMSTRESS_VERIFY_EXPLORE_USUAL_STEP_H

#include "verify/explore/prediction.h"

/*
 * Where there is a choice, the step leads towards @target. If either way does, the kernel makes
 * the move when @kernel_first, and otherwise we do.
 */
struct conversation_step usual_step(const struct prediction *prediction, unsigned int connection,
				    enum cm_state target, bool kernel_first);

#endif
