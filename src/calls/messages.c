// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "calls/messages.h"

#include <string.h>

const char *const call_count_names[] = { "calls", "events",	    "connections",
					 "races", "calls_left_out", NULL };

size_t call_message_size(const struct call_message *message)
{
	const size_t header = offsetof(struct call_message, host);

	switch (message->kind) {
	case CALLS_HOST:
		return header + sizeof(message->host);
	case CALLS_START:
		return offsetof(struct call_message, start.text) + strlen(message->start.text) + 1;
	case CALLS_PROGRESS:
		return header + sizeof(message->progress);
	case CALLS_RESULT:
		return header + sizeof(message->result);
	case CALLS_TRACE:
		return header + sizeof(message->trace);
	case CALLS_STOP:
	case CALLS_ASK_TRACE:
		break;
	}
	return header;
}
