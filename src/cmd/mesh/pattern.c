// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cmd/mesh/pattern.h"

const char *const pattern_names[] = { "all-to-all", "fan-in", "fan-out", "ring", NULL };

bool pattern_connects(enum pattern pattern, int client, int server, int ranks)
{
	if (client == server)
		return false;
	switch (pattern) {
	case PATTERN_FAN_IN:
		return server == 0;
	case PATTERN_FAN_OUT:
		return client == 0;
	case PATTERN_RING:
		return server == (client + 1) % ranks;
	case PATTERN_ALL_TO_ALL:
		break;
	}
	return true;
}
