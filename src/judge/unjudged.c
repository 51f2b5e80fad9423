// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The checks that a run was meant to make and could not, which its verdict does not cover. */
#include <inttypes.h>
#include <math.h>

#include "judge/judge.h"

#define UNJUDGED(...) lines_add(&result->unjudged, __VA_ARGS__)

/* "the client", "the server" or @both; NULL for neither. */
static const char *ends_named(const bool at[ROLE_COUNT], const char *both)
{
	if (at[ROLE_CLIENT])
		return at[ROLE_SERVER] ? both : "the client";
	return at[ROLE_SERVER] ? "the server" : NULL;
}

static void timewaits(struct result *result)
{
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct timewait *end = &result->timewait.at[role];
		const uint64_t timed = end->lengths.count;

		if (end->untimed > timed)
			UNJUDGED("%" PRIu64 " of the %s's %" PRIu64 " timewaits could not be timed",
				 end->untimed, role_names[role], end->untimed + timed);
		else if (timed && end->early == UNSET)
			UNJUDGED("the %s's timewaits were not checked, because their length could "
				 "not be predicted",
				 role_names[role]);
	}
}

static void trace(struct result *result)
{
	const uint64_t traced = min_u64(result->retries.traced, result->attempts);
	uint64_t lost = 0;

	for (enum role role = 0; role < ROLE_COUNT; role++)
		lost += or_default(result->ends[role].trace_lost, 0);
	if (lost && result->attempts - traced > traced)
		UNJUDGED("%" PRIu64 " of %" PRIu64 " attempts could not be traced",
			 result->attempts - traced, result->attempts);
}

static void resends(struct result *result)
{
	for (size_t i = 0; i < RESENDER_COUNT; i++) {
		if (!isnan(result->resends[i].max_ms) &&
		    isnan(result->resends[i].predicted_max_ms)) {
			UNJUDGED("the resend intervals were not checked, because the CM response "
				 "timeout is not known (give --expect-cm-timeout)");
			return;
		}
	}
}

static void kernels(struct result *result)
{
	bool unread[ROLE_COUNT], partly_read[ROLE_COUNT], unaudited[ROLE_COUNT];

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct end_facts *end = &result->ends[role];
		const bool tested = result_uses_kernel_cm(result, role);

		unread[role] = tested && !end->kernel_log.read;
		partly_read[role] = tested && end->kernel_log.read && end->kernel_log.missed[0];
		unaudited[role] = tested && end->known && end->leaked[RESOURCE_CM_ID] == UNSET;
	}
	if (ends_named(unread, ""))
		UNJUDGED("the kernel log was not read at %s", ends_named(unread, "either end"));
	if (ends_named(partly_read, ""))
		UNJUDGED("part of the kernel log was not read at %s",
			 ends_named(partly_read, "each end"));
	if (ends_named(unaudited, ""))
		UNJUDGED("leaks were not audited at %s", ends_named(unaudited, "either end"));
}

void result_find_unjudged(struct result *result)
{
	result->unjudged.count = 0;
	if (result_is_disturbed(result))
		UNJUDGED("the lab disturbed the run, so failed connections were not judged");
	timewaits(result);
	trace(result);
	resends(result);
	kernels(result);
}
