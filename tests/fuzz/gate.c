// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A --require expression. What is accepted must be accepted again from a saved result. */
#include "judge/gate.h"

#include "fuzz.h"

void fuzz(char *text, size_t length)
{
	static struct gates gates, again;
	struct error err;

	gates.count = 0;
	if (gates_add(&gates, text, &err))
		return;
	for (const struct gate *gate = gates.list; gate < gates.list + gates.count; gate++) {
		again.count = 0;
		if (gates_add(&again, gate->text, &err) || again.count != 1 ||
		    again.list->count != gate->count || again.list->any->bound != gate->any->bound)
			abort();
	}
}
