// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/ladder.h"

#define OWNER struct moment
const struct field moment_fields[] = {
	{ COUNT("at_us", at_us, NONE) },
	{ CHOICE("end", end, NONE, role_names) },
	{ TEXT("event", text, NONE) },
	{ FLAG("packet", packet), .sparse = true },
	{ FLAG("lost", lost), .sparse = true },
	{ FLAG("offending", offending), .sparse = true },
	{ 0 },
};

struct moment *ladder_add_event(moment_list *ladder, uint64_t at_ns, enum role end,
				const char *text)
{
	struct moment *moment = LIST_ADD(*ladder);

	moment->at_us = at_ns / US;
	moment->end = end;
	text_copy(moment->text, sizeof(moment->text), text);
	return moment;
}

struct moment *ladder_add_packet(moment_list *ladder, uint64_t at_ns, enum role from,
				 const char *text)
{
	struct moment *moment = ladder_add_event(ladder, at_ns, from, text);

	moment->packet = true;
	return moment;
}
