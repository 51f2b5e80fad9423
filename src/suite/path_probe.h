/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells a kernel that was rightly silent from a dead path, by a REQ that every CM rejects. */
#ifndef CMSTRESS_SUITE_PATH_PROBE_H
#define CMSTRESS_SUITE_PATH_PROBE_H

#include "engine/mad/link.h"

/* Starts as all zeros. */
struct path_probe {
	bool answered; /* some packet of ours, in a scenario or in the probe */
	unsigned int sent;
	uint64_t due_ns;
};

void path_probe_hear(struct path_probe *probe, const struct cm_mad *mad);
/* Sends nothing once there was an answer. Returns when to call it again, or NEVER if it is over. */
uint64_t path_probe_advance(struct path_probe *probe, struct mad_link *link, uint64_t now_ns);

#endif
