// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A --require expression. What is accepted must be accepted again from a saved result. */
#include "result/gate.h"

#include "fuzz.h"

void fuzz(char *text, size_t length)
{
	struct gate gate, again;
	struct error err;

	if (!gate_read(&gate, text, &err) &&
	    (gate_read(&again, gate.text, &err) || again.bound != gate.bound))
		abort();
}
