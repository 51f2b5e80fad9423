// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "client/controls.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/small_run.h"
#include "cm/headers.h"
#include "judge/blockage.h"
#include "os/child.h"
#include "os/signals.h"
#include "os/system.h"

#define PING_BYTES 84
#define PING_PATIENCE SECOND
#define LARGEST_HOP_LIMIT 255
/* Longer than all the controls together, unless a kernel holds one up. */
#define HELPER_PATIENCE (45 * SECOND)

/* What an end saw in the runs that failed. */
struct tap_findings {
	struct observations observations;
	uint64_t arrived, left;
};

struct experiment {
	/* From the run that failed. */
	enum blocked_at at;
	struct device_facts client;
	struct first_hop hop;
	uint64_t large_bytes;
	bool server_has_userspace_cm;

	struct controls controls;
	struct tap_findings taps[ROLE_COUNT];
};

static enum answer answer_of(bool passed)
{
	return passed ? ANSWER_YES : ANSWER_NO;
}

/* The caller frees the result. It is NULL if the run could not start, or says nothing of the path. */
static struct result *run_to_end(const struct run_request *request)
{
	struct child_run child;

	if (signals_stop())
		return NULL;
	child_run_start(&child, request);
	child_run_finish(&child);
	if (!signals_stop())
		return child.result;
	result_free(child.result);
	return NULL;
}

static uint64_t larger_count(uint64_t one, uint64_t other)
{
	return one == UNSET || other == UNSET ? min_u64(one, other) : max_u64(one, other);
}

/* The first observation of each kind is enough, and the counts only show whether packets passed. */
static void join_taps(struct tap_findings *into, const struct tap_findings *from)
{
	const struct observations *seen = &from->observations;

	into->arrived = larger_count(into->arrived, from->arrived);
	into->left = larger_count(into->left, from->left);
	for (const struct observation *one = seen->list; one < seen->list + seen->count; one++)
		if (!observations_find(&into->observations, one->kind))
			observations_add(&into->observations, one);
}

static struct tap_findings taps_of(const struct end_facts *end)
{
	return (struct tap_findings){ end->observations, end->first_hop.arrived,
				      end->first_hop.left };
}

static void keep_taps(struct experiment *experiment, const struct result *result)
{
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct tap_findings found = taps_of(&result->ends[role]);

		if (result->ends[role].known)
			join_taps(&experiment->taps[role], &found);
	}
}

/* No program can listen on port 0, so only the other kernel sees this request. */
static enum answer try_no_listener(const struct run_request *whole, struct experiment *experiment,
				   uint64_t tos)
{
	struct run_request bare = *whole;
	struct host peer = { .port = 0 };
	struct hosts one = { .list = &peer, .count = 1 };
	enum answer answer = ANSWER_UNKNOWN;
	struct result *result;

	bare.plan.bare = true;
	bare.plan.tos = tos;
	bare.plan.private_data.length = 0;
	bare = small_run_request(&bare, (struct small_run){ .size = SMALL_MESSAGE_BYTES });
	text_copy(peer.name, sizeof(peer.name), experiment->hop.peer);
	bare.hosts = &one;
	bare.port = 0;
	bare.rdma_addr = NULL;
	bare.bind = experiment->client.address;
	result = run_to_end(&bare);
	if (result && small_run_was_refused(result))
		answer = ANSWER_YES;
	else if (result && result->evidence.handshakes_sent[ROLE_CLIENT])
		answer = ANSWER_NO;
	if (answer == ANSWER_NO && tos == whole->plan.tos)
		keep_taps(experiment, result);
	result_free(result);
	return answer;
}

/* Returns whether a message passed on any connection of a small run. */
static enum answer try_run(const struct run_request *whole, struct experiment *experiment,
			   struct small_run run)
{
	const struct run_request request = small_run_request(whole, run);
	struct result *result = run_to_end(&request);
	enum answer answer = ANSWER_UNKNOWN;

	if (!result)
		return answer;
	if (result->established)
		answer = answer_of(result->steps[STEP_DATA].count);
	if (!result->outcomes[OUTCOME_OK])
		keep_taps(experiment, result);
	result_free(result);
	return answer;
}

static enum answer try_echo(struct echo_request request, struct controls *controls)
{
	const struct echo_answer answer = echo_ask(&request);

	if (answer.error && !controls->icmp_error) {
		controls->icmp_error = answer.error;
		text_copy(controls->icmp_error_from, sizeof(controls->icmp_error_from),
			  address_text(&answer.reporter, false).text);
	}
	controls->round_trip_us =
		min_u64(controls->round_trip_us, microseconds(answer.round_trip_ns));
	return answer.failure ? ANSWER_UNKNOWN : answer_of(answer.round_trip_ns != UNSET);
}

/* Returns false if the path has no IP addresses. */
static bool make_ping(const struct run_request *whole, const struct experiment *experiment,
		      struct echo_request *ping)
{
	*ping = (struct echo_request){ .interface = experiment->hop.interface,
				       .tos = whole->plan.tos,
				       .hop_limit = UNSET,
				       .bytes = PING_BYTES,
				       .patience_ns = PING_PATIENCE };
	return ping->interface[0] && address_read(experiment->client.address, &ping->local) &&
	       address_read(experiment->hop.peer, &ping->peer);
}

static void try_pings(struct echo_request ping, struct controls *controls)
{
	controls->ping = try_echo(ping, controls);
	if (controls->ping != ANSWER_NO)
		return;
	/* A filter that refuses pings says nothing of RDMA's packets. */
	if (controls->icmp_error == ICMP_ERROR_PROHIBITED ||
	    controls->icmp_error == ICMP_ERROR_NO_PORT) {
		controls->icmp_error = ICMP_ERROR_NONE;
		controls->icmp_error_from[0] = '\0';
	} else if (controls->icmp_error == ICMP_ERROR_HOP_LIMIT) {
		ping.hop_limit = LARGEST_HOP_LIMIT;
		controls->ping_with_hop_limit_255 = try_echo(ping, controls);
	} else if (ping.tos != UNSET) {
		ping.tos = UNSET;
		controls->ping_without_tos = try_echo(ping, controls);
	}
}

/* A search by halves, with little patience since the round trip is known by now. */
static void find_largest_ping(struct echo_request ping, uint64_t mtu, struct controls *controls)
{
	uint64_t passes = ping.bytes, fails = mtu + 1;

	ping.patience_ns = 200 * MS + 4 * controls->round_trip_us * US;
	for (ping.bytes = mtu; passes + 1 < fails; ping.bytes = (passes + fails) / 2) {
		if (try_echo(ping, controls) == ANSWER_YES)
			passes = ping.bytes;
		else
			fails = ping.bytes;
	}
	controls->largest_ping = passes;
}

static void divide_handshake(const struct run_request *whole, struct experiment *experiment,
			     struct echo_request *ping)
{
	struct controls *controls = &experiment->controls;
	const struct device_facts *client = &experiment->client;

	/* A firewall treats each of iWARP's TCP ports apart, and a cmstress server picks its own. */
	if ((client->transport == TRANSPORT_IWARP && !whole->plan.bare) ||
	    client->addressing == ADDRESSING_GID)
		return;
	if (!experiment->server_has_userspace_cm)
		controls->no_listener = try_no_listener(whole, experiment, whole->plan.tos);
	if (controls->no_listener == ANSWER_NO && whole->plan.tos != UNSET)
		controls->no_listener_without_tos = try_no_listener(whole, experiment, UNSET);
	if (controls->no_listener == ANSWER_YES || client->transport != TRANSPORT_ROCE)
		return;
	if (ping && !controls->icmp_error) {
		ping->udp_port = ROCE_PORT;
		ping->patience_ns /= 2;
		try_echo(*ping, controls);
	}
	if (client->software && !whole->plan.bare && !whole->taps)
		try_run(whole, experiment, (struct small_run){ .size = SMALL_MESSAGE_BYTES });
}

static void divide_messages(const struct run_request *whole, struct experiment *experiment,
			    const struct echo_request *ping)
{
	struct controls *controls = &experiment->controls;
	const uint64_t size = small_run_planned_bytes(&whole->plan);

	controls->small_message =
		try_run(whole, experiment, (struct small_run){ .size = SMALL_MESSAGE_BYTES });
	if (controls->small_message != ANSWER_YES)
		return;
	if (small_run_timeout_differs(&whole->plan))
		controls->planned_timeout =
			try_run(whole, experiment, (struct small_run){ SMALL_MESSAGE_BYTES, true });
	if (controls->planned_timeout == ANSWER_NO || size <= SMALL_MESSAGE_BYTES)
		return;
	controls->large_message =
		try_run(whole, experiment,
			(struct small_run){ .size = min_u64(size, experiment->large_bytes) });
	if (controls->large_message == ANSWER_NO && ping && controls->ping == ANSWER_YES)
		find_largest_ping(*ping, experiment->hop.mtu, controls);
	/* The plan's own message again, so that the taps can say where its packets are lost. */
	if (controls->large_message == ANSWER_YES && experiment->client.software && !whole->taps)
		try_run(whole, experiment, (struct small_run){ size, true });
}

static void conduct(const struct run_request *whole, struct experiment *experiment)
{
	struct echo_request ping;
	const bool can_ping = make_ping(whole, experiment, &ping);

	experiment->controls.known = true;
	if (can_ping)
		try_pings(ping, &experiment->controls);
	if (experiment->at == BLOCKED_AT_HANDSHAKE)
		divide_handshake(whole, experiment, can_ping ? &ping : NULL);
	else if (experiment->at == BLOCKED_AT_MESSAGES && !whole->plan.bare)
		divide_messages(whole, experiment, can_ping ? &ping : NULL);
}

/* Returns false if @result does not call for controls. */
static bool prepare(const struct result *result, struct experiment *experiment)
{
	const struct device_facts *client = result_device(result, ROLE_CLIENT),
				  *server = result_device(result, ROLE_SERVER);
	const struct blockage blockage = result_blockage(result);

	if (!client || blockage.at >= BLOCKED_AT_CLOSE || result_path_changed(result) ||
	    (!blockage.is_total && blockage.at != BLOCKED_AT_MESSAGES) ||
	    result_is_disturbed(result) || signals_stop())
		return false;
	*experiment = (struct experiment){
		.at = blockage.at,
		.client = *client,
		.hop = result->ends[ROLE_CLIENT].first_hop,
		.large_bytes = small_run_large_bytes(result),
		.server_has_userspace_cm = server && engine_traits[server->engine].userspace_cm,
		.taps = { { .arrived = UNSET, .left = UNSET },
			  { .arrived = UNSET, .left = UNSET } },
	};
	fields_init(controls_fields, &experiment->controls);
	return true;
}

static void add_to_result(const struct experiment *experiment, struct result *result)
{
	result->controls = experiment->controls;
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		struct end_facts *end = &result->ends[role];
		struct tap_findings all = taps_of(end);

		join_taps(&all, &experiment->taps[role]);
		end->observations = all.observations;
		end->first_hop.arrived = all.arrived;
		end->first_hop.left = all.left;
	}
}

void controls_run(const struct run_request *request, struct result *result)
{
	struct experiment experiment;

	if (!prepare(result, &experiment))
		return;
	conduct(request, &experiment);
	add_to_result(&experiment, result);
}

/* The helper waits for one byte, which says that the experiment is ready. */
static void serve(int fd, const struct run_request *request, struct experiment *experiment)
{
	char byte;

	signals_block(true);
	if (read(fd, &byte, 1) == 1)
		conduct(request, experiment);
	_exit(STATUS_PASSED);
}

void controls_helper_start(struct controls_helper *helper, const struct run_request *request)
{
	struct error ignored;
	int pair[2];

	*helper = (struct controls_helper){ .fd = -1 };
	/* The userspace CM keeps its port for as long as its process lives. */
	if (request->hosts->count != 1 || plan_has_userspace_cm(&request->plan) ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair))
		return;
	helper->fd = pair[0];
	helper->experiment = memory_new_shared(sizeof(*helper->experiment));
	helper->pid = child_fork(pair[1], STDERR_FILENO, &ignored);
	if (!helper->pid)
		serve(pair[1], request, helper->experiment);
	close(pair[1]);
}

/* Returns false if a signal or the deadline came first. */
static bool await_helper(int fd)
{
	const uint64_t until_ns = system_now_ns() + HELPER_PATIENCE;

	while (signals_await(0) == STOP_NONE && system_now_ns() < until_ns)
		if (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 100) > 0)
			return true;
	return false;
}

void controls_helper_finish(struct controls_helper *helper, const struct run_request *request,
			    struct result *result)
{
	bool has_ended = false;

	if (helper->fd < 0)
		return;
	if (helper->pid > 0 && result && prepare(result, helper->experiment) &&
	    write(helper->fd, "", 1) == 1) {
		sinks_note(&request->sinks, "running a few follow-up probes to find the cause; "
					    "press Ctrl-C to skip them");
		has_ended = await_helper(helper->fd);
	}
	if (has_ended)
		add_to_result(helper->experiment, result);
	if (helper->pid > 0) {
		kill(helper->pid, SIGKILL);
		waitpid(helper->pid, NULL, 0);
	}
	close(helper->fd);
	munmap(helper->experiment, sizeof(*helper->experiment));
}
