// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "check/host_check.h"

#include <stdarg.h>
#include <stdio.h>

bool trouble_shown_by(struct evidence_text *found, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(found->text, sizeof(found->text), format, args);
	va_end(args);
	return true;
}

void troubles_find(const struct trouble *table, const struct scene *scene,
		   struct findings *findings)
{
	struct evidence_text found;

	for (const struct trouble *row = table; row->name; row++)
		if (row->is_seen(scene, &found))
			findings_add(findings, row->level, row->name, found.text, row->needed,
				     row->fix);
}

int troubles_explain(const struct trouble *table, const struct scene *scene, struct error *err)
{
	struct evidence_text found;

	for (const struct trouble *row = table; row->name; row++)
		if (row->is_seen(scene, &found))
			return error_set(err, STATUS_CANNOT_RUN, "%s. Fix: %s", found.text,
					 row->fix);
	return 0;
}
