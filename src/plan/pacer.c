// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "plan/pacer.h"

#include <math.h>

static void step(struct pacer *pacer, uint64_t arrivals)
{
	if (pacer->rate == 0)
		return;
	pacer->index += arrivals;
	if (pacer->arrivals.shape != ARRIVALS_POISSON) {
		const uint64_t into_burst = pacer->index % max_u64(pacer->arrivals.burst, 1);

		pacer->offset_seconds = (double)(pacer->index - into_burst) / pacer->rate;
		return;
	}
	while (arrivals--) {
		const double uniform = (double)((random_next(&pacer->random) >> 11) + 1) * 0x1p-53;

		pacer->offset_seconds -= log(uniform) / pacer->rate;
	}
}

void pacer_start(struct pacer *pacer, double rate, struct arrivals arrivals, uint64_t seed,
		 uint64_t first, uint64_t stride, uint64_t now_ns)
{
	*pacer = (struct pacer){
		.rate = rate,
		.arrivals = arrivals,
		.random = seed,
		.began_ns = now_ns,
		.stride = stride,
	};
	step(pacer, first);
}

uint64_t pacer_due_ns(const struct pacer *pacer)
{
	if (pacer->rate == 0)
		return 0;
	return pacer->began_ns + (uint64_t)fmin(pacer->offset_seconds * 1e9, 0x1p62);
}

void pacer_advance(struct pacer *pacer)
{
	step(pacer, pacer->stride);
}
