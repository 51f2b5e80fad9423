// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "end/survey.h"

#include <pthread.h>

static bool is_given(const union address *address)
{
	return address->any.sa_family != AF_UNSPEC;
}

static void find_place(struct survey *survey, const union address *toward)
{
	struct words preferred = { "" };
	const char *wanted;

	for (size_t i = 0; i < COUNT_OF(survey->preferred) && !preferred.text[0]; i++)
		if (is_given(&survey->preferred[i]) &&
		    locate_address(&survey->place, &survey->preferred[i]))
			preferred = address_text(&survey->preferred[i], true);
	wanted = preferred.text[0] ? preferred.text : survey->bind;
	/* A cmstress server always answers with findings. */
	if (survey->thorough || (survey->role == ROLE_SERVER && !survey->plan.bare)) {
		survey->located = checks_locate(&survey->place, wanted, toward, &survey->findings);
	} else {
		survey->located = !locate(&survey->place, wanted, toward, &survey->err);
		survey->refused = !survey->located;
	}
}

/* A client has one for each server. They take turns, and the plan need pass only once. */
void survey_work(void *data)
{
	static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
	static bool passed;
	struct survey *survey = data;
	const union address *toward = is_given(&survey->toward) ? &survey->toward : NULL;

	pthread_mutex_lock(&turn);
	find_place(survey, toward);
	if (!passed && !survey->refused) {
		checks_run(&(struct check_subject){ &survey->plan, survey->role,
						    survey->located ? &survey->place : NULL, toward,
						    survey->servers, survey->thorough },
			   &survey->findings);
		survey->refused =
			!survey->thorough && findings_refuse(&survey->findings, &survey->err);
		passed = !survey->refused;
	}
	pthread_mutex_unlock(&turn);
}
