// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Whether the plan stays within the limits of this process, its control groups and the kernel. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "check/host_check.h"
#include "observe/counters.h"
#include "os/cgroup.h"
#include "os/system.h"

#define BASE_DESCRIPTORS 18
#define DESCRIPTORS_PER_WORKER 7
#define BASE_MAPS 500
/* A hardware QP's queues are pinned too. This is an estimate, since drivers differ. */
#define PINNED_PER_HARDWARE_QP 16384
#define LEAST_BYTES_PER_CQ_ENTRY 32
/* The kernel searches for a free source port one by one, which slows as they fill. */
#define MOST_PER_LISTENER 8192
/* Threads besides the workers, for name lookups and for writing output. */
#define SPARE_THREADS 2
/* A PD, a CQ, its channel and a memory region. */
#define OBJECTS_PER_WORKER 4

static struct words bytes_text(uint64_t bytes)
{
	return bytes == UINT64_MAX ? words_format("unlimited") : units_bytes(bytes);
}

/* Checks the sysctl that the row is named after. @advice is added to the fix. */
static void check_sysctl(struct check_context *check, uint64_t needed, const char *advice)
{
	struct pathname path = pathname_format("/proc/sys/%s", check->draft.name);
	uint64_t value;

	for (char *dot; (dot = strchr(path.text, '.'));)
		*dot = '/';
	value = system_read_number(path.text);
	check_fix(check, "run 'sysctl -w %s=%" PRIu64 "%s", check->draft.name, needed, advice);
	if (value != UNSET)
		check_at_least(check, value, needed);
}

static void check_descriptors(struct check_context *check)
{
	const struct plan *plan = check->plan;
	uint64_t needed =
		BASE_DESCRIPTORS + check->servers * (2 + DESCRIPTORS_PER_WORKER * plan->workers);

	if (plan->trace)
		needed += (uint64_t)sysconf(_SC_NPROCESSORS_CONF);
	if (!plan_has_qps(plan))
		needed += plan_slots(plan) / 4096 + check->servers;
	check_fix(check, "run 'ulimit -n %" PRIu64, needed);
	check_at_least(check, system_limit(RLIMIT_NOFILE), needed);
}

static bool is_hardware(const struct check_context *check)
{
	return check->device && !check->device->software;
}

/* Less than the run is sure to pin is fatal. Less than the estimate only draws a warning. */
static void check_memlock(struct check_context *check)
{
	const struct plan *plan = check->plan;
	const uint64_t limit = system_limit(RLIMIT_MEMLOCK);
	uint64_t least = plan_buffer_bytes(plan), estimate = least;

	if (is_hardware(check) && plan_has_qps(plan)) {
		least += or_default(plan->cq_size, CQ_USUAL_ENTRIES) * plan->workers *
			 LEAST_BYTES_PER_CQ_ENTRY;
		estimate = least + plan_slots(plan) * PINNED_PER_HARDWARE_QP;
	}
	if (limit < least)
		check->draft.level = FINDING_FATAL;
	check_needs(check, "%s%s", bytes_text(estimate).text,
		    is_hardware(check) ? ", by estimate" : "");
	check_report(check, limit >= estimate, "%s", bytes_text(limit).text);
}

static void check_memory(struct check_context *check)
{
	const uint64_t available = system_available_bytes();
	const uint64_t least = plan_buffer_bytes(check->plan);
	const uint64_t estimate = plan_memory_bytes(check->plan);

	if (available < least)
		check->draft.level = FINDING_FATAL;
	check_needs(check, "%s, by estimate", bytes_text(estimate).text);
	check_report(check, available >= max_u64(least, estimate), "%s",
		     bytes_text(available).text);
}

/* Soft-RoCE maps each queue. Hardware drivers mostly carve their queues from the heap. */
static void check_map_count(struct check_context *check)
{
	const struct plan *plan = check->plan;
	uint64_t needed = BASE_MAPS;

	if (!is_hardware(check) && plan_has_qps(plan))
		needed += plan_slots(plan) * (plan->srq ? 1 : 2);
	check_sysctl(check, needed, plan->srq ? "" : ", or use --srq");
}

uint64_t host_check_listeners(const struct plan *plan)
{
	const uint64_t ports = or_default(system_source_ports(), MOST_PER_LISTENER);
	const uint64_t each = max_u64(min_u64(ports / 3, MOST_PER_LISTENER), 1);

	if (plan->bare || plan_has_userspace_cm(plan))
		return 1;
	return min_u64(divide_up(divide_up(plan_slots(plan), plan->workers), each),
		       max_u64(min_u64(PLAN_MAX_LISTENERS, ports / 8) / plan->workers, 1));
}

static uint64_t all_listeners(const struct check_context *check)
{
	return host_check_listeners(check->plan) * check->plan->workers * check->servers;
}

static uint64_t in_flight(const struct plan *plan, uint64_t window, double rate)
{
	/* An open-loop run keeps few in flight, unless they come in bursts. */
	if (!window && rate > 0)
		return min_u64(plan->connections, plan->arrivals.burst);
	return window ? min_u64(window, plan->connections) : plan->connections;
}

static void check_source_ports(struct check_context *check)
{
	const struct plan *plan = check->plan;

	if (!plan_has_userspace_cm(plan) && check->role == ROLE_CLIENT &&
	    system_source_ports() != UNSET)
		check_at_least(check, system_source_ports(),
			       divide_up(plan_slots(plan), all_listeners(check)) + plan->workers);
}

static void check_backlog(struct check_context *check)
{
	const struct plan *plan = check->plan;
	const uint64_t connecting = in_flight(plan, plan->window, plan->rate);

	if (!plan_has_userspace_cm(plan) && (check->role == ROLE_SERVER || check->thorough))
		check_sysctl(check,
			     or_default(plan->backlog, divide_up(connecting, all_listeners(check))),
			     ", or lower --window");
}

static void check_mad_queue(struct check_context *check)
{
	const struct plan *plan = check->plan;
	const uint64_t size = counters_mad_queue_size();
	const uint64_t burst =
		max_u64(in_flight(plan, plan->window, plan->rate),
			in_flight(plan, plan->disconnect_window, plan->disconnect_rate));

	if (plan_has_userspace_cm(plan) || size == UNSET ||
	    (check->device && !check->device->has_cm_timers))
		return;
	check_fix(check,
		  "lower --window and --disconnect-window, or load "
		  "ib_core with recv_queue_size=%" PRIu64,
		  min_u64(burst, 8192));
	check_at_least(check, size, burst);
}

static void check_ipv4_neighbours(struct check_context *check)
{
	uint64_t entries;

	if (check->local && check->local->any.sa_family != AF_INET)
		return;
	entries = or_default(system_count_lines("/proc/net/arp"), 1) - 1;
	check_sysctl(check, entries + check->servers, " to enlarge the neighbour table");
}

static void check_ipv6_neighbours(struct check_context *check)
{
	if (check->local && check->local->any.sa_family == AF_INET6)
		check_sysctl(check, check->servers, " to enlarge the neighbour table");
}

static void check_cgroup_tasks(struct check_context *check)
{
	const struct cgroup_room room = cgroup_tasks();
	const uint64_t needed = check->servers * check->plan->workers + SPARE_THREADS;

	if (room.left < needed)
		check_fail(check,
			   "there is room for %" PRIu64 " of %" PRIu64
			   " threads under pids.max of %s",
			   room.left, needed, room.group.text);
}

static void check_cgroup_memory(struct check_context *check)
{
	const struct cgroup_room room = cgroup_memory();
	const uint64_t needed = plan_memory_bytes(check->plan);

	if (room.left < needed)
		check_fail(check, "%s is left under memory.max of %s, and the run takes about %s",
			   units_bytes(room.left).text, room.group.text, units_bytes(needed).text);
}

static void check_cgroup_objects(struct check_context *check)
{
	const uint64_t needed = plan_slots(check->plan) +
				OBJECTS_PER_WORKER * check->plan->workers * check->servers;
	struct cgroup_room room;

	if (!check->device || !plan_has_qps(check->plan))
		return;
	room = cgroup_rdma(check->device->name, "hca_object");
	if (room.left < needed)
		check_fail(check,
			   "there is room for %" PRIu64 " of %" PRIu64
			   " objects on %s under rdma.max of %s",
			   room.left, needed, check->device->name, room.group.text);
}

static void check_address_space(struct check_context *check)
{
	const uint64_t limit = system_limit(RLIMIT_AS), needed = plan_buffer_bytes(check->plan);

	if (limit < needed)
		check_fail(check, "the limit is %s, and the message buffers take %s",
			   units_bytes(limit).text, units_bytes(needed).text);
}

const struct host_check limit_checks[] = {
	{ "descriptors", FINDING_FATAL, check_descriptors, NULL, NULL },
	{ "memlock", FINDING_WARNING, check_memlock, NULL, MEMLOCK_FIX },
	{ "memory", FINDING_WARNING, check_memory, NULL, "lower -c or -S, or use --no-qp" },
	{ "vm.max_map_count", FINDING_FAIL, check_map_count, NULL, NULL },
	{ "source ports", FINDING_FAIL, check_source_ports, NULL,
	  "run \"sysctl -w net.ipv4.ip_local_port_range='1024 65535'\"" },
	{ "net.rdma_ucm.max_backlog", FINDING_WARNING, check_backlog, NULL, NULL },
	{ "MAD receive queue", FINDING_WARNING, check_mad_queue, NULL, NULL },
	{ "net.ipv4.neigh.default.gc_thresh3", FINDING_WARNING, check_ipv4_neighbours, NULL, NULL },
	{ "net.ipv6.neigh.default.gc_thresh3", FINDING_WARNING, check_ipv6_neighbours, NULL, NULL },
	{ "pids cgroup", FINDING_WARNING, check_cgroup_tasks, "all of them",
	  "raise pids.max (TasksMax= in a systemd unit, --pids-limit for a container), "
	  "or lower --workers" },
	{ "memory cgroup", FINDING_WARNING, check_cgroup_memory,
	  "that much, or the kernel will kill it",
	  "raise memory.max (MemoryMax= in a systemd unit, --memory for a container), or lower -c "
	  "or -S" },
	{ "rdma cgroup", FINDING_FAIL, check_cgroup_objects, "all of them",
	  "raise hca_object in that rdma.max, lower -c, or use --no-qp" },
	{ "address space", FINDING_FATAL, check_address_space, "a higher limit",
	  "run 'ulimit -v unlimited', or raise LimitAS= in the systemd unit" },
	{ 0 },
};

int host_check_descriptors(const struct plan *plan, uint64_t servers, struct error *err)
{
	static const struct host_check table[] = {
		{ "descriptors", FINDING_FATAL, check_descriptors, NULL, NULL },
		{ 0 },
	};
	struct findings findings = { .count = 0 };

	host_checks_run(table, &(struct check_context){ .plan = plan, .servers = servers },
			&findings);
	return findings_refuse(&findings, err);
}
