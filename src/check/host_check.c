// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "check/host_check.h"

#include <stdarg.h>
#include <stdio.h>

bool host_check_evidence(struct evidence_text *found, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(found->text, sizeof(found->text), format, args);
	va_end(args);
	return true;
}

void host_checks_run(const struct host_check *table, const struct check_context *context,
		     struct findings *findings)
{
	struct evidence_text found;

	for (const struct host_check *row = table; row->name; row++)
		if (row->is_seen(context, &found))
			findings_add(findings, row->level, row->name, found.text, row->needed,
				     row->fix);
}

int host_checks_explain(const struct host_check *table, const struct check_context *context,
			struct error *err)
{
	struct evidence_text found;

	for (const struct host_check *row = table; row->name; row++)
		if (row->is_seen(context, &found))
			return error_set(err, STATUS_CANNOT_RUN, "%s. Fix: %s", found.text,
					 row->fix);
	return 0;
}
