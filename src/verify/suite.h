/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The subcommands that make many runs. Each returns the exit status, or -1 with @err set. */
#ifndef CMSTRESS_VERIFY_SUITE_H
#define CMSTRESS_VERIFY_SUITE_H

#include "client/client.h"
#include "report/outputs.h"

struct suite_request {
	struct run_request run;
	const struct report_request *report;
	const char *const *operands;
	size_t operand_count;
	bool only_check; /* the operands */
};

struct verify_choices {
	bool list;
	const char *show; /* or NULL */
	uint64_t repeats; /* how many times each scenario runs */
};

struct sweep_range {
	uint64_t from, to; /* may be UNSET */
	uint64_t repeats;
};

/* The operands name built-in scenarios, their subjects, files or folders. */
int suite_verify(const struct suite_request *request, const struct verify_choices *choices,
		 struct error *err);
/* The operand names what is swept. */
int suite_sweep(const struct suite_request *request, const struct sweep_range *range,
		struct error *err);
int suite_doctor(const struct suite_request *request, bool tries_path, struct error *err);
/* The plan's --duration is that of the whole watch. */
int suite_watch(const struct suite_request *request, uint64_t interval_ns, struct error *err);
/* Makes what the user left unsaid a canary's: a small run, which ends soon whatever happens. */
void watch_fill_defaults(struct plan *plan);

#endif
