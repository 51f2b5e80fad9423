// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "check/sa_advice.h"

#include <inttypes.h>

#include "cm/compose.h"

#define WHAT(...) text_append(advice.what, sizeof(advice.what), __VA_ARGS__)

struct sa_advice sa_advise(enum sa_answer answer, const struct device_facts *device)
{
	const unsigned int pkey = (uint16_t)(device->pkey | CM_FULL_MEMBER);
	struct sa_advice advice = { .what = "" };

	WHAT("the subnet manager at LID %" PRIu64 " ", device->sm_lid);
	if (answer == SA_ABSENT) {
		WHAT("has stopped, so no path can be looked up");
		advice.remedy = "Start it again, or start opensm on another host. 'sminfo' shows "
				"whether one answers";
	} else if (answer == SA_SILENT) {
		WHAT("does not answer path queries: it has stopped or hung, or is overloaded");
		advice.remedy = "Check it with 'sminfo' and in its log. If it is only busy, lower "
				"--window or raise --resolve-timeout";
	} else if (answer == SA_HAS_NO_PATH) {
		WHAT("knows no path to that port in partition %#06x", pkey);
		advice.remedy = "Check that the port is active and in that partition, and that one "
				"end is a full member. 'saquery -p' lists the paths";
	} else {
		WHAT("has stopped, or knows no path in partition %#06x, where this port is a "
		     "limited member",
		     pkey);
		advice.remedy =
			"Check it with 'sminfo', and check that the other port is a full member";
	}
	return advice;
}
