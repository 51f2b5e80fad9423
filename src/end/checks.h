/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Whether a plan fits this host. Every run asks, and so does cmstress doctor. */
#ifndef CMSTRESS_END_CHECKS_H
#define CMSTRESS_END_CHECKS_H

#include "end/locate.h"
#include "plan/plan.h"

struct check_subject {
	const struct plan *plan;
	enum role role;
	const struct local_port *local_port; /* NULL if there is none */
	const union address *peer; /* NULL if not known */
	uint64_t servers;
	bool thorough; /* also probe what the plan does not need */
};

void checks_run(const struct check_subject *subject, struct findings *findings);
/* Comes before all else: libraries that lack descriptors blame the name or the device. */
int checks_require_descriptors(const struct plan *plan, uint64_t servers, struct error *err);
/* What the place's engine needs of the host. */
void checks_host(const struct local_port *local_port, struct findings *findings);
/* Like locate(), but a failure is a finding. */
bool checks_locate(struct local_port *local_port, const union address *toward,
		   struct findings *findings);
/* For each worker: enough that no listener's source ports come near running out. */
uint64_t checks_listeners(const struct plan *plan);

#endif
