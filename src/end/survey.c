// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "end/survey.h"

#include <pthread.h>
#include <string.h>

static bool is_given(const union address *address)
{
	return address->any.sa_family != AF_UNSPEC;
}

/* Whether -b, which may name a port with several addresses, allows this one. */
static bool bind_allows(const struct place *place)
{
	struct subnet subnet;
	struct error ignored;
	struct place bound = *place;

	if (subnet_read(place->wanted, &subnet))
		return subnet_holds(&subnet, &place->address);
	return !locate(&bound, NULL, &ignored) && bound.device.port == place->device.port &&
	       strcmp(bound.device.name, place->device.name) == 0;
}

static bool has_device(struct survey *survey, const union address *address)
{
	return is_given(address) && locate_address(&survey->place, address);
}

static void find_place(struct survey *survey, const union address *toward)
{
	survey->place =
		(struct place){ .engine = engine_for(&survey->plan), .wanted = survey->bind };
	if (has_device(survey, &survey->asked) ||
	    (has_device(survey, &survey->dialed) &&
	     (!survey->bind || bind_allows(&survey->place)))) {
		checks_host(&survey->place, &survey->findings);
		survey->located = true;
	} else if (survey->thorough || (survey->role == ROLE_SERVER && !survey->plan.bare)) {
		/* A cmstress server always answers with findings. */
		survey->located = checks_locate(&survey->place, toward, &survey->findings);
	} else {
		survey->located = !locate(&survey->place, toward, &survey->err);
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
