/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What a verdict covers: each check that result_judge() makes, and how it came out for one result.
 * A check counts as made only if the result holds what it measured. A new rule in judge/ needs a
 * check here; until it has one, its failure shows under "Other".
 */
#ifndef CMSTRESS_REPORT_CHECKS_H
#define CMSTRESS_REPORT_CHECKS_H

#include "result/result.h"

/* In the order in which a report lists them. */
enum check_state {
	CHECK_FAILED,
	CHECK_WARNED, /* it found something that does not fail the result */
	CHECK_PASSED,
	CHECK_PARTLY_JUDGED, /* it found nothing, in the part that it could see */
	CHECK_NOT_JUDGED,
	CHECK_STATES
};

struct result_check {
	const char *name;
	enum check_state state;
	struct line finding; /* whole sentences: what was found, or why nothing was judged */
};

typedef LIST_OF(struct result_check) result_checks;

/* @result has been judged. The caller frees the items. */
result_checks checks_of(const struct result *result);

#endif
