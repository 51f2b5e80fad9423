/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Explains a failed path query to the subnet administrator (SA), and gives the remedy. */
#ifndef CMSTRESS_CHECK_SA_ADVICE_H
#define CMSTRESS_CHECK_SA_ADVICE_H

#include "facts/facts.h"

struct sa_advice {
	char what[200];
	const char *remedy;
};

static inline bool sa_is_at_fault(enum sa_answer answer)
{
	return answer != SA_GAVE_PATH && answer != SA_NOT_ASKED;
}

/* Call this only if sa_is_at_fault(@answer). @device is the port that made the query. */
struct sa_advice sa_advise(enum sa_answer answer, const struct device_facts *device);

#endif
