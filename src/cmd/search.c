// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cmd/search.h"

/* The search ends when the answer is known to within a tenth. */
#define RESOLUTION 10

uint64_t search_best(const struct value_search *search)
{
	return search->passed_count ? search->passed[search->passed_count - 1] : 0;
}

uint64_t search_next(const struct value_search *search)
{
	const uint64_t best = search_best(search), failed = search->lowest_failed;

	if (!best && !failed)
		return search->from;
	if (!best)
		return failed > search->least ? max_u64(failed / 2, search->least) : 0;
	if (!failed && best < search->to)
		return min_u64(2 * best, search->to);
	if (failed > best + max_u64(best / RESOLUTION, 1))
		return best + (failed - best) / 2;
	return search->confirmations < search->repeats ? best : 0;
}

void search_record(struct value_search *search, uint64_t value, bool passed)
{
	const bool repeat = value == search_best(search);

	search->confirmations = passed && repeat ? search->confirmations + 1 : 0;
	if (!passed) {
		search->lowest_failed = value;
		search->passed_count -= repeat;
	} else if (!repeat) {
		search->passed_count -= search->passed_count == SEARCH_REMEMBERED;
		search->passed[search->passed_count++] = value;
	}
}
