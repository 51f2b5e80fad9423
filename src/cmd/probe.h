/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tries the path to servers in small runs, step by step, up to the first step that fails. */
#ifndef CMSTRESS_CMD_PROBE_H
#define CMSTRESS_CMD_PROBE_H

#include "client/client.h"

enum probe_step {
	PROBE_CONTROL,
	PROBE_NEIGHBOUR,
	PROBE_HANDSHAKE,
	PROBE_SMALL,
	PROBE_LARGE,
	PROBE_CLOSE,
	PROBE_STEPS
};
enum probe_state { PROBE_NOT_REACHED, PROBE_OK, PROBE_WARNING, PROBE_FAILED, PROBE_SKIPPED };

struct probe_answer {
	enum probe_step step;
	enum probe_state state;
	enum role from; /* whose packets did not arrive, or ROLE_COUNT */
	char found[640], fix[400];
};

struct probe {
	struct words server;
	LIST_OF(struct probe_answer) answers; /* of the steps that were reached */
	struct kernel_log kernel_log; /* of both ends, during its runs */
};

extern const char *const probe_step_names[], *const probe_state_names[];

/* Fills in a probe for each of the request's hosts. This process must not have opened a device. */
void probes_run(const struct run_request *request, struct probe *probes);
/* Makes it one that failed at its first step. */
void probe_fail_control(struct probe *probe, const char *why);

#endif
