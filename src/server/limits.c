// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "server/limits.h"

#include <inttypes.h>

#include "cm/timers.h"
#include "observe/tracer.h"
#include "os/cgroup.h"
#include "os/system.h"
#include "plan/waits.h"

/* An estimate for a run's process, before its connections. */
#define BYTES_PER_RUN (1 << 20)

struct load limits_load_of(const struct plan *plan)
{
	const uint64_t trace =
		plan->trace && !plan_has_userspace_cm(plan) ? tracer_buffer_bytes() : 0;

	return (struct load){ 1, plan_slots(plan),
			      BYTES_PER_RUN + plan_memory_bytes(plan) + trace };
}

uint64_t limits_free_memory(void)
{
	return min_u64(system_available_bytes(), cgroup_memory().left);
}

static uint64_t default_max_memory(uint64_t free_memory)
{
	return free_memory / 4 * 3;
}

uint64_t limits_connections_that_fit(const struct plan *plan)
{
	const uint64_t each = divide_up(plan_memory_bytes(plan), plan->connections);

	return min_u64(plan->connections,
		       max_u64(default_max_memory(limits_free_memory()) / each, 1));
}

static int past_limit(struct error *err, const char *what, const char *asked, const char *option,
		      const char *limit)
{
	return error_set(err, STATUS_CANNOT_RUN, "%s would be %s, and the server's --%s is %s",
			 what, asked, option, limit);
}

static int check_room(const struct server_settings *settings, const struct plan *plan,
		      const struct load *others, struct error *err)
{
	const struct load own = limits_load_of(plan);
	const uint64_t connections = others->connections + own.connections;
	const uint64_t memory = others->memory + own.memory;
	const uint64_t most_memory =
		or_default(settings->max_memory, default_max_memory(settings->free_memory));
	const struct words memory_limit = words_format(
		"%s%s", units_bytes(most_memory).text,
		settings->max_memory == UNSET ? ", which is 3/4 of what its host has free" : "");

	if (others->runs >= settings->max_clients)
		return error_set(err, STATUS_CANNOT_RUN,
				 "the server is busy: its --max-clients is %" PRIu64,
				 settings->max_clients);
	if (connections > settings->max_connections)
		return past_limit(err, "the connections of all runs",
				  words_format("%" PRIu64, connections).text, "max-connections",
				  words_format("%" PRIu64, settings->max_connections).text);
	if (memory > most_memory)
		return past_limit(err, "the memory of all runs", units_bytes(memory).text,
				  "max-memory", memory_limit.text);
	return 0;
}

/* --max-delay limits a timer only if the client's options made it longer than its default. */
static uint64_t if_longer(uint64_t ns, uint64_t usual_ns)
{
	return ns > usual_ns ? ns : 0;
}

static uint64_t longest_timer_ns(const struct plan *plan)
{
	const struct cm_timers timers = wait_planned_timers(plan);
	struct plan usual;
	uint64_t interval_ns;

	plan_init(&usual);
	interval_ns = if_longer(
		cm_resend_interval_ns(ROLE_CLIENT, timers.packet_lifetime, timers.timeout),
		cm_resend_interval_ns(ROLE_CLIENT, CM_ASSUMED_LIFETIME, CM_LONGEST_KNOWN_TIMEOUT));
	return max_u64(interval_ns, if_longer(plan->resolve_timeout_ns, usual.resolve_timeout_ns));
}

/* A delay of "never" lasts until the other end gives up. */
static uint64_t delay_ns(const struct plan *plan, enum delay_step step)
{
	const struct cm_timers timers = wait_planned_timers(plan);

	if (!plan->faults.share[FAULT_DELAY + step] || plan->faults.delay_ns[step] != NEVER)
		return fault_finite_delay_ns(&plan->faults, step);
	return step == DELAY_DREP ? wait_disconnect_ns(plan, ROLE_CLIENT, timers) :
				    wait_connect_ns(plan, ROLE_CLIENT, timers);
}

static uint64_t longest_delay_ns(const struct plan *plan)
{
	const uint64_t times_ns[] = { plan->hold_ns,
				      plan->linger_ns,
				      plan->lifetime_ns,
				      plan->connect_timeout_ns,
				      plan->disconnect_timeout_ns,
				      longest_timer_ns(plan) };
	uint64_t longest = 0;

	for (size_t i = 0; i < COUNT_OF(times_ns); i++)
		longest = max_u64(longest, or_default(times_ns[i], 0));
	for (enum delay_step step = 0; step < DELAY_COUNT; step++)
		longest = max_u64(longest, delay_ns(plan, step));
	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++)
		longest = max_u64(longest, plan->faults.repeat[message].delay_ns);
	return longest;
}

int limits_check(const struct server_settings *settings, const struct plan *plan,
		 const struct load *others, struct error *err)
{
	struct error alone;

	if (check_room(settings, plan, others, err)) {
		err->busy = !check_room(settings, plan, &(struct load){ 0 }, &alone);
		return -1;
	}
	if (longest_delay_ns(plan) > settings->max_delay_ns)
		return past_limit(err, "a hold, delay or timeout",
				  units_ns(longest_delay_ns(plan)).text, "max-delay",
				  units_ns(settings->max_delay_ns).text);
	if (plan->peer_timeout_ns > settings->max_idle_ns)
		return past_limit(err, "--peer-timeout", units_ns(plan->peer_timeout_ns).text,
				  "max-idle", units_ns(settings->max_idle_ns).text);
	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++)
		if (plan_drops_at(plan, message, ROLE_SERVER) && !settings->allow_drop)
			return error_unsupported(err, words_format("--drop %s needs a server that "
								   "was started with --allow-drop",
								   fault_message_names[message])
							      .text);
	return 0;
}

/*
 * The estimate can be too low: drivers differ, and the kernel's timewait records outlive their
 * connections.
 */
int limits_check_memory(const struct server_settings *settings, struct error *err)
{
	const uint64_t left = settings->max_memory == UNSET ? limits_free_memory() : UNSET;

	if (left >= settings->free_memory / 8)
		return 0;
	return error_set(
		err, STATUS_FAILED,
		"the server's host has only %s of memory left. It had %s before its runs began",
		units_bytes(left).text, units_bytes(settings->free_memory).text);
}

int limits_check_standstill(const struct server_settings *settings, uint64_t since_ns,
			    uint64_t usual_ns, struct error *err)
{
	const uint64_t still_ns = system_now_ns() - since_ns;

	if (still_ns <= usual_ns || still_ns - usual_ns <= settings->max_delay_ns)
		return 0;
	return error_set(err, STATUS_FAILED,
			 "the run has made no progress for %s, and the server's --max-delay is %s",
			 units_ns(still_ns).text, units_ns(settings->max_delay_ns).text);
}
