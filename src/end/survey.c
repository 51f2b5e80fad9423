// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "end/survey.h"

#include <pthread.h>
#include <stdlib.h>

static bool is_given(const union address *address)
{
	return address->any.sa_family != AF_UNSPEC;
}

static bool has_device(struct survey *survey, const union address *address)
{
	return is_given(address) && locate_address(&survey->place, address);
}

static bool takes_dialed(struct survey *survey)
{
	return has_device(survey, &survey->dialed) && locate_allows(&survey->place);
}

static bool shares_subnet(const union address *address, const struct rails *rails)
{
	struct local_address *list;
	const size_t count = address_list_local(&list);
	bool shared = false;

	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < rails->count; j++)
			shared |= address_same_host(&list[i].address, address) &&
				  address_is_on_link(&list[i], &rails->addresses[j]);
	free(list);
	return shared;
}

/* A client that was not bound to a port follows its routes to what it dialled. */
static bool find_offer(struct survey *survey)
{
	const struct rails *rails = &survey->client_rails;

	return has_device(survey, &survey->asked) ||
	       ((!rails->bound || shares_subnet(&survey->dialed, rails)) && takes_dialed(survey)) ||
	       (rails->count && locate_near(&survey->place, rails->addresses, rails->count)) ||
	       takes_dialed(survey);
}

/* The client's address that a server's port will probably hear from, or NULL. */
static const union address *likely_client(const struct survey *survey)
{
	const struct rails *rails = &survey->client_rails;

	for (size_t i = 0; i < rails->count; i++)
		if (shares_subnet(&survey->place.address,
				  &(struct rails){ { rails->addresses[i] }, 1, false }))
			return &rails->addresses[i];
	return NULL;
}

static void find_place(struct survey *survey, const union address *toward)
{
	survey->place =
		(struct place){ .engine = engine_for(&survey->plan), .wanted = survey->bind };
	if (!survey->bind_is_clients && has_device(survey, &survey->asked) &&
	    !locate_allows(&survey->place)) {
		survey->refused = true;
		error_set(&survey->err, STATUS_CANNOT_RUN,
			  "--rdma-addr %s is outside the server's -b %s",
			  address_text(&survey->asked, false).text, survey->bind);
	} else if (find_offer(survey)) {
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
						    survey->located ? &survey->place : NULL,
						    toward ? toward : likely_client(survey),
						    survey->servers, survey->thorough },
			   &survey->findings);
		survey->refused =
			!survey->thorough && findings_refuse(&survey->findings, &survey->err);
		passed = !survey->refused;
	}
	pthread_mutex_unlock(&turn);
}

struct rails survey_rails(const struct plan *plan, const char *bind)
{
	static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
	static struct rails rails;
	static bool known;
	const struct place like = { .engine = engine_for(plan), .wanted = bind };

	pthread_mutex_lock(&turn);
	/* With no device to narrow them down, any of its addresses could mislead. */
	if (!known && (bind || !like.engine->needs_no_device))
		rails.count = locate_all(&like, rails.addresses, COUNT_OF(rails.addresses));
	if (!known)
		rails.bound = bind != NULL;
	known = true;
	pthread_mutex_unlock(&turn);
	return rails;
}
