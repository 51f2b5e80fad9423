// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/leaks.h"

#include <inttypes.h>

static bool was_audited(const struct result *result, enum resource resource)
{
	for (enum role role = 0; role < ROLE_COUNT; role++)
		if (result->ends[role].known && result->ends[role].leaked[resource] == UNSET)
			return false;
	return true;
}

struct words leaks_audit_words(const struct result *result)
{
	static const char *const kinds[RESOURCE_COUNT] = { "cm_ids", "QPs", "CQs", "MRs" };
	struct words words = words_format("no leaked %s", kinds[RESOURCE_CM_ID]);

	if (result->leaked == UNSET)
		return words_format("leaks not audited");
	for (enum role role = 0; role < ROLE_COUNT; role++)
		if (result->ends[role].known && result->ends[role].leaked[RESOURCE_CM_ID] == UNSET)
			return words_format("leaks not audited at the %s", role_names[role]);
	for (enum resource resource = RESOURCE_QP; resource < RESOURCE_COUNT; resource++)
		if (was_audited(result, resource))
			LINE_APPEND(words, "%s%s", resource == RESOURCE_MR ? " or " : ", ",
				    kinds[resource]);
	if (!result->ends[ROLE_SERVER].known)
		LINE_APPEND(words, " at the client");
	return words;
}

static struct words growth_words(const struct memory_growth *growth)
{
	if (growth->bytes_per_id == UNSET)
		return words_format("memory was not judged");
	if (growth->bytes_per_id)
		return words_format("memory grew by %" PRIu64 " bytes for each cm_id",
				    growth->bytes_per_id);
	return words_format("memory did not keep growing over %" PRIu64 " cm_ids",
			    or_default(growth->ids, 0));
}

struct line leaks_kernel_memory(const struct result *result)
{
	struct line line = { "" };

	/* A merged result adds up the rounds of runs that may have had one each. */
	if (result->rounds <= result->merged && result->kernel_growth == UNSET)
		return line;
	for (enum role role = 0; role < ROLE_COUNT; role++)
		if (result->ends[role].known)
			LINE_APPEND(line, "%sthe %s's kernel %s", line.text[0] ? ", " : "",
				    role_names[role],
				    growth_words(&result->ends[role].kernel_growth).text);
	if (line.text[0] && result->ends[ROLE_CLIENT].kernel_growth.bytes_per_id == UNSET)
		LINE_APPEND(line, "; judging it takes about 15 rounds, 5000 cm_ids and 30 s");
	return line;
}
