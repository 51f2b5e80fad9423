/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The statements of one step: what is sent or called, and what the model says must come of it. */
#ifndef CMSTRESS_VERIFY_EXPLORE_STEP_TEXT_H
#define CMSTRESS_VERIFY_EXPLORE_STEP_TEXT_H

#include "result/lines.h"
#include "verify/explore/prediction.h"

/* Each takes the prediction from before the step, and returns an empty line if there is none. */
struct line step_text_stimulus(const struct prediction *prediction,
			       const struct conversation_step *step,
			       const struct step_effect *effect);
struct line step_text_packet(const struct prediction *prediction,
			     const struct conversation_step *step,
			     const struct step_effect *effect);
struct line step_text_event(const struct prediction *prediction,
			    const struct conversation_step *step, const struct step_effect *effect);

#endif
