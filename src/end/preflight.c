// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "end/preflight.h"

#include <pthread.h>
#include <stdlib.h>

#include "os/gids.h"

static bool is_given(const union address *address)
{
	return address->any.sa_family != AF_UNSPEC;
}

static bool has_device(struct survey *survey, const union address *address)
{
	return is_given(address) && locate_address(&survey->place, address) &&
	       locate_suits(&survey->place);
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
				  &(struct rails){ { rails->addresses[i] }, .count = 1 }))
			return &rails->addresses[i];
	return NULL;
}

/* What the user has not chosen follows the other end. */
static void follow_other_end(const struct survey *survey, struct place_wish *wish)
{
	const struct device_facts *server = &survey->server;
	const bool has_offer = server->name[0];

	wish->infiniband = has_offer ? server->transport == TRANSPORT_INFINIBAND :
				       survey->client_rails.only_infiniband;
	if (!wish->pkey)
		wish->pkey = has_offer ? or_default(server->pkey, 0) : survey->client_rails.pkey;
	if (survey->role == ROLE_SERVER || !is_given(&survey->toward))
		return;
	wish->by_gid |= address_is_gid(&survey->toward);
	/* The userspace CM can write to a server's IP address from a port that has none. */
	if (has_offer && !wish->infiniband)
		wish->by_ip = true;
	else if (plan_has_own_cm(&survey->plan))
		wish->by_ip = false;
	else if (!has_offer)
		wish->by_ip = !wish->by_gid;
}

/* A kernel answers in the version of the REQ, so only a client has a choice. */
static void choose_roce_version(struct survey *survey)
{
	struct device_facts *device = &survey->place.device;
	const bool server_lacks_v2 = survey->server.gid_type == GID_ROCE_V1;
	uint8_t gid[CM_GID_BYTES];

	address_to_gid(&survey->place.address, gid);
	if (survey->plan.engine != ENGINE_UMAD || device->transport != TRANSPORT_ROCE)
		return;
	if (survey->plan.roce_version != UNSET)
		device->gid_type = survey->plan.roce_version == 1 ? GID_ROCE_V1 : GID_ROCE_V2;
	else if (server_lacks_v2 && gids_find(device, gid, GID_ROCE_V1) >= 0)
		device->gid_type = GID_ROCE_V1;
}

/* Two kernels on InfiniBand, where the user has left the addressing to us. */
static bool chooses_addressing(const struct survey *survey)
{
	union address gid;

	return survey->server.name[0] && survey->server.transport == TRANSPORT_INFINIBAND &&
	       survey->plan.addressing == UNSET && survey->plan.engine == ENGINE_RDMACM &&
	       survey->server.engine == ENGINE_RDMACM &&
	       !(survey->bind && address_read_gid(survey->bind, 0, &gid));
}

static bool has_ipoib(const struct place *like)
{
	struct place place = *like;
	struct error ignored;

	place.wish.by_ip = true;
	place.wish.by_gid = false;
	return !locate(&place, NULL, &ignored) && locate_suits(&place);
}

/* GIDs would hide a missing route, and would reach the offered port in place of an --rdma-addr. */
static bool must_go_by_ip(const struct survey *survey)
{
	return chooses_addressing(survey) && !address_is_gid(&survey->toward) &&
	       (has_ipoib(&survey->place) ||
		strcmp(address_text(&survey->toward, false).text, survey->server.address) != 0);
}

/* If only one end has IPoIB, the other's may be broken, which a run by GID cannot show. */
static void warn_of_unused_ipoib(struct survey *survey)
{
	const bool server_has_it = survey->server.addressing == ADDRESSING_IP;

	if (chooses_addressing(survey) && survey->place.device.addressing == ADDRESSING_GID &&
	    (server_has_it || has_ipoib(&survey->place)))
		findings_add(&survey->findings, FINDING_WARNING, "IPoIB",
			     words_format("no address at the %s, so the run goes by GID",
					  server_has_it ? "client" : "server")
				     .text,
			     "one at both ends, or at neither",
			     "give its interface an address, or choose with --addressing");
}

static void find_place(struct survey *survey, const union address *toward)
{
	survey->place = place_for(&survey->plan, survey->bind);
	follow_other_end(survey, &survey->place.wish);
	survey->place.wish.by_ip |= must_go_by_ip(survey);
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
	if (survey->located)
		choose_roce_version(survey);
	if (!passed && !survey->refused) {
		checks_run(&(struct check_subject){ &survey->plan, survey->role,
						    survey->located ? &survey->place : NULL,
						    toward ? toward : likely_client(survey),
						    survey->servers, survey->thorough },
			   &survey->findings);
		if (survey->located)
			warn_of_unused_ipoib(survey);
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
	const struct place like = { .engine = engine_for(plan), .wish.bind = bind };

	pthread_mutex_lock(&turn);
	/* With no device to narrow them down, any of its addresses could mislead. */
	if (!known && (bind || !like.engine->needs_no_device))
		rails = locate_rails(&like);
	known = true;
	pthread_mutex_unlock(&turn);
	return rails;
}
