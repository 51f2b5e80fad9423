// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/base.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

const char *const role_names[] = { "client", "server", NULL };

int error_set(struct error *err, enum status status, const char *format, ...)
{
	char text[sizeof(err->text)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	err->status = status;
	err->unsupported = false;
	err->at_server = false;
	err->busy = false;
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

uint64_t random_next(uint64_t *state)
{
	uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
	return bits ^ (bits >> 31);
}
