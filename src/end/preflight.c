// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "end/preflight.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "os/gids.h"
#include "result/lines.h"

static bool is_given(const union address *address)
{
	return address->any.sa_family != AF_UNSPEC;
}

static bool has_device(struct preflight *preflight, const union address *address)
{
	return is_given(address) && local_port_use(&preflight->local_port, address) &&
	       local_port_suits(&preflight->local_port);
}

static bool takes_dialed(struct preflight *preflight)
{
	return has_device(preflight, &preflight->dialed) &&
	       local_port_is_allowed(&preflight->local_port);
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

/*
 * Chooses the port that a server offers. It tries the address that the client asked for, then the
 * address of the control connection, then one in a subnet of the client's. A client with -b may be
 * unable to reach the control connection's address, so that comes last unless they share a subnet.
 */
static bool find_offer(struct preflight *preflight)
{
	const struct rails *rails = &preflight->client_rails;

	return has_device(preflight, &preflight->asked) ||
	       ((!rails->bound || shares_subnet(&preflight->dialed, rails)) &&
		takes_dialed(preflight)) ||
	       (rails->count &&
		local_port_find_near(&preflight->local_port, rails->addresses, rails->count)) ||
	       takes_dialed(preflight);
}

/* The client's address that a server's port will probably hear from, or NULL. */
static const union address *likely_client(const struct preflight *preflight)
{
	const struct rails *rails = &preflight->client_rails;
	const union address *sole = NULL;

	for (size_t i = 0; i < rails->count; i++)
		if (shares_subnet(&preflight->local_port.address,
				  &(struct rails){ { rails->addresses[i] }, .count = 1 }))
			return &rails->addresses[i];
	/* On a routed fabric no subnet is shared, and only a client's sole address is certain. */
	for (size_t i = 0; i < rails->count; i++) {
		if (rails->addresses[i].any.sa_family !=
		    preflight->local_port.address.any.sa_family)
			continue;
		if (sole)
			return NULL;
		sole = &rails->addresses[i];
	}
	return sole;
}

/* A kernel answers in the version of the REQ, so only a client has a choice. */
static void choose_roce_version(struct preflight *preflight)
{
	struct device_facts *device = &preflight->local_port.device;
	const bool server_lacks_v2 = preflight->server.gid_type == GID_ROCE_V1;
	uint8_t gid[CM_GID_BYTES];

	address_to_gid(&preflight->local_port.address, gid);
	if (!engine_traits[preflight->plan.engine].chooses_gid_type ||
	    device->transport != TRANSPORT_ROCE)
		return;
	if (preflight->plan.roce_version != UNSET)
		device->gid_type = preflight->plan.roce_version == 1 ? GID_ROCE_V1 : GID_ROCE_V2;
	else if (server_lacks_v2 && gids_find(device, gid, GID_ROCE_V1) >= 0)
		device->gid_type = GID_ROCE_V1;
}

/* True if both ends use rdma_cm on InfiniBand, and the user has not chosen the addressing. */
static bool chooses_addressing(const struct preflight *preflight)
{
	union address gid;

	return preflight->server.name[0] && preflight->server.transport == TRANSPORT_INFINIBAND &&
	       preflight->plan.addressing == UNSET && !plan_has_userspace_cm(&preflight->plan) &&
	       !engine_traits[preflight->server.engine].userspace_cm &&
	       !(preflight->bind && address_read_gid(preflight->bind, 0, &gid));
}

static bool has_ipoib(const struct local_port *like)
{
	struct local_port local_port = *like;
	struct error ignored;

	local_port.filter.by_ip = true;
	local_port.filter.by_gid = false;
	return !local_port_find(&local_port, NULL, &ignored) && local_port_suits(&local_port);
}

/* Narrows what the user left open to suit the other end: transport, partition and addressing. */
static void follow_other_end(struct preflight *preflight)
{
	struct port_filter *filter = &preflight->local_port.filter;
	const struct device_facts *server = &preflight->server;
	const union address *toward = &preflight->toward;
	const bool has_offer = server->name[0];

	filter->infiniband = has_offer ? server->transport == TRANSPORT_INFINIBAND :
					 preflight->client_rails.only_infiniband;
	if (!filter->pkey)
		filter->pkey =
			has_offer ? or_default(server->pkey, 0) : preflight->client_rails.pkey;
	if (preflight->role == ROLE_SERVER || !is_given(toward))
		return;
	filter->by_gid |= address_is_gid(toward);
	if (has_offer && !filter->infiniband) {
		filter->by_ip = true;
	} else if (plan_has_userspace_cm(&preflight->plan)) {
		/* The userspace CM can reach a server's IP address from a port that has none. */
		filter->by_ip = false;
	} else if (!has_offer) {
		filter->by_ip = !filter->by_gid;
	} else if (chooses_addressing(preflight) && !address_is_gid(toward)) {
		/* Using GIDs would hide a missing route, and would ignore --rdma-addr. */
		filter->by_ip |= has_ipoib(&preflight->local_port) ||
				 strcmp(address_text(toward, false).text, server->address) != 0;
	}
}

/* If only one end has IPoIB, the other's may be broken, which a run by GID cannot show. */
static void warn_of_unused_ipoib(struct preflight *preflight)
{
	const bool server_has_it = preflight->server.addressing == ADDRESSING_IP;

	if (chooses_addressing(preflight) &&
	    preflight->local_port.device.addressing == ADDRESSING_GID &&
	    (server_has_it || has_ipoib(&preflight->local_port)))
		findings_add(
			&preflight->findings, FINDING_WARNING, "IPoIB",
			words_format("the %s has no IPoIB address, so the run connects by GID",
				     server_has_it ? "client" : "server")
				.text,
			"an address at both ends, or at neither",
			"give that host's IPoIB interface an address, or choose with --addressing");
}

static void check_engine_on_host(const struct local_port *local_port, struct findings *findings)
{
	host_checks_run(local_port->engine->host_checks, &(struct check_context){ 0 }, findings);
}

bool preflight_find_port(struct local_port *local_port, const union address *toward,
			 struct findings *findings)
{
	struct error err;
	char *fix;

	check_engine_on_host(local_port, findings);
	if (!local_port_find(local_port, toward, &err))
		return true;
	/* Most of these errors have the form of host_checks_explain(). */
	fix = strstr(err.text, FIX_LEAD);
	if (fix) {
		*fix = '\0';
		findings_add(findings, FINDING_FATAL, "address", err.text, "",
			     fix + strlen(FIX_LEAD));
	} else {
		findings_add(findings, FINDING_FATAL, "address",
			     "this host has no usable RDMA port", "one", err.text);
	}
	return false;
}

static void find_local_port(struct preflight *preflight, const union address *toward)
{
	preflight->local_port = local_port_for(&preflight->plan, preflight->bind);
	follow_other_end(preflight);
	if (!preflight->bind_is_clients && has_device(preflight, &preflight->asked) &&
	    !local_port_is_allowed(&preflight->local_port)) {
		preflight->refused = true;
		error_set(&preflight->err, STATUS_CANNOT_RUN,
			  "--rdma-addr %s is outside the server's -b %s",
			  address_text(&preflight->asked, false).text, preflight->bind);
	} else if (find_offer(preflight)) {
		check_engine_on_host(&preflight->local_port, &preflight->findings);
		preflight->located = true;
	} else if (preflight->thorough ||
		   (preflight->role == ROLE_SERVER && !preflight->plan.bare)) {
		/* A cmstress server always answers with findings. */
		preflight->located =
			preflight_find_port(&preflight->local_port, toward, &preflight->findings);
	} else {
		preflight->located =
			!local_port_find(&preflight->local_port, toward, &preflight->err);
		preflight->refused = !preflight->located;
	}
}

struct check_context preflight_context(const struct local_port *local_port)
{
	return (struct check_context){ .device = &local_port->device,
				       .local = &local_port->address,
				       .wanted_pkey = local_port->filter.pkey,
				       .wants_gid = local_port->filter.by_gid,
				       .engine_checks = local_port->engine->port_checks,
				       .ask_sa = local_port->engine->ask_sa };
}

static void check_host(struct preflight *preflight, const union address *toward)
{
	struct check_context context = { 0 };

	if (preflight->located)
		context = preflight_context(&preflight->local_port);
	context.plan = &preflight->plan;
	context.role = preflight->role;
	context.servers = preflight->servers;
	context.thorough = preflight->thorough;
	context.peer = toward ? toward : likely_client(preflight);
	host_checks_run_all(&context, &preflight->findings);
}

/*
 * A client runs one preflight for each server. They take turns, and the checks need pass only once.
 */
void preflight_run(void *data)
{
	static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
	static bool passed;
	struct preflight *preflight = data;
	const union address *toward = is_given(&preflight->toward) ? &preflight->toward : NULL;

	pthread_mutex_lock(&turn);
	find_local_port(preflight, toward);
	if (preflight->located)
		choose_roce_version(preflight);
	if (!passed && !preflight->refused) {
		check_host(preflight, toward);
		if (preflight->located)
			warn_of_unused_ipoib(preflight);
		preflight->refused = !preflight->thorough &&
				     findings_refuse(&preflight->findings, &preflight->err);
		passed = !preflight->refused;
	}
	pthread_mutex_unlock(&turn);
}

struct rails preflight_rails(const struct plan *plan, const char *bind)
{
	static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
	static struct rails rails;
	static bool known;
	const struct local_port like = { .engine = engine_for(plan), .filter.bind = bind };

	pthread_mutex_lock(&turn);
	/* With no RDMA device or -b to narrow the list, its addresses could mislead the server. */
	if (!known && (bind || engine_uses_device(like.engine)))
		rails = local_port_list_rails(&like);
	known = true;
	pthread_mutex_unlock(&turn);
	return rails;
}
