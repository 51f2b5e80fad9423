// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/base.h"

#include "base/text.h"

const char *const role_names[] = { "client", "server", NULL };

int error_set(struct error *err, enum status status, const char *format, ...)
{
	char text[sizeof(err->text)] = "";
	va_list args;

	va_start(args, format);
	text_vappend(text, sizeof(text), format, args);
	va_end(args);
	err->status = status;
	err->unsupported = false;
	err->at_server = false;
	err->busy = false;
	err->crashed = false;
	text_copy(err->text, sizeof(err->text), text);
	return -1;
}

int error_prefix(struct error *err, const char *context)
{
	struct error prefixed;

	error_set(&prefixed, err->status, "%s: %s", context, err->text);
	text_copy(err->text, sizeof(err->text), prefixed.text);
	return -1;
}

int error_unsupported(struct error *err, const char *text)
{
	error_set(err, STATUS_CANNOT_RUN, "%s", text);
	err->unsupported = true;
	return -1;
}
