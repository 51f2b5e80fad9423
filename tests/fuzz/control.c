// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A line of the control channel. What is read is written again. */
#include "control/wire.h"
#include "fuzz.h"

static int discard(const char *bytes, size_t length, void *context)
{
	return 0;
}

void fuzz(char *text, size_t length)
{
	static struct message message;

	if (wire_read(&message, text, length) && !message.unusable &&
	    wire_write(&message, discard, NULL))
		abort();
	wire_free(&message);
}
