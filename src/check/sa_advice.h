/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a subnet administrator's answer shows, and what to do about it. */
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

/* For an answer that is at fault. @device is the port that asked. */
struct sa_advice sa_advise(enum sa_answer answer, const struct device_facts *device);

#endif
