/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What cmstress doctor found. */
#ifndef CMSTRESS_SUITE_CHECKUP_H
#define CMSTRESS_SUITE_CHECKUP_H

#include "suite/probe.h"

struct checked_end {
	enum role role;
	struct device_facts device;
	struct findings findings;
};

struct checkup {
	const struct checked_end *ends;
	size_t end_count;
	const struct probe *probes;
	size_t probe_count;
	const char *refusal; /* why the servers could not be asked, or NULL */
};

bool checkup_passes(const struct checkup *checkup);
/* With @quiet, only what is wrong. */
void checkup_write_text(FILE *out, const struct checkup *checkup, bool quiet);
void checkup_write_json(FILE *out, const struct checkup *checkup);

#endif
