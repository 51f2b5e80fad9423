// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/ladder.h"

#define OWNER struct ladder_step
const struct field ladder_step_fields[] = {
	{ COUNT("at_us", at_us, NONE) },
	{ CHOICE("end", end, NONE, role_names) },
	{ TEXT("event", text, NONE) },
	{ FLAG("packet", packet), .sparse = true },
	{ FLAG("lost", lost), .sparse = true },
	{ FLAG("offending", offending), .sparse = true },
	{ 0 },
};

struct ladder_step *ladder_add_event(ladder_steps *ladder, uint64_t at_ns, enum role end,
				     const char *text)
{
	struct ladder_step *step = LIST_ADD(*ladder);

	step->at_us = at_ns / US;
	step->end = end;
	text_copy(step->text, sizeof(step->text), text);
	return step;
}

struct ladder_step *ladder_add_packet(ladder_steps *ladder, uint64_t at_ns, enum role from,
				      const char *text)
{
	struct ladder_step *step = ladder_add_event(ladder, at_ns, from, text);

	step->packet = true;
	return step;
}
