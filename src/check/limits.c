// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Limits that a container, a unit or a batch system sets, and that most hosts do not have. */
#include <inttypes.h>

#include "check/host_check.h"
#include "os/cgroup.h"
#include "os/system.h"

/* A lookup's, and those that hand over output. */
#define SPARE_THREADS 2
/* A PD, a CQ, its channel and a memory region. */
#define OBJECTS_PER_WORKER 4

static bool has_few_tasks(const struct check_context *context, struct evidence_text *found)
{
	const struct cgroup_room room = cgroup_tasks();
	const uint64_t needed = context->servers * context->plan->workers + SPARE_THREADS;

	return room.left < needed && host_check_evidence(found,
							 "room for %" PRIu64 " of %" PRIu64
							 " threads under pids.max of %s",
							 room.left, needed, room.group.text);
}

static bool has_little_memory(const struct check_context *context, struct evidence_text *found)
{
	const struct cgroup_room room = cgroup_memory();

	return room.left < plan_memory_bytes(context->plan) &&
	       host_check_evidence(found, "%s left under memory.max of %s, for about %s",
				   units_bytes(room.left).text, room.group.text,
				   units_bytes(plan_memory_bytes(context->plan)).text);
}

static bool has_few_objects(const struct check_context *context, struct evidence_text *found)
{
	const uint64_t needed = plan_slots(context->plan) +
				OBJECTS_PER_WORKER * context->plan->workers * context->servers;
	struct cgroup_room room;

	if (!context->device || !plan_has_qps(context->plan))
		return false;
	room = cgroup_rdma(context->device->name, "hca_object");
	return room.left < needed &&
	       host_check_evidence(found,
				   "room for %" PRIu64 " of %" PRIu64
				   " objects on %s under rdma.max of %s",
				   room.left, needed, context->device->name, room.group.text);
}

static bool has_little_address_space(const struct check_context *context,
				     struct evidence_text *found)
{
	return system_limit(RLIMIT_AS) < plan_buffer_bytes(context->plan) &&
	       host_check_evidence(found, "a limit of %s, for %s of buffers",
				   units_bytes(system_limit(RLIMIT_AS)).text,
				   units_bytes(plan_buffer_bytes(context->plan)).text);
}

const struct host_check limit_checks[] = {
	{ "pids cgroup", FINDING_WARNING, has_few_tasks, "them all",
	  "raise it (TasksMax= in a unit, --pids-limit for a container), or lower --workers" },
	{ "memory cgroup", FINDING_WARNING, has_little_memory,
	  "that much, or the kernel kills the run",
	  "raise it (MemoryMax= in a unit, --memory for a container), or lower -c or -S" },
	{ "rdma cgroup", FINDING_FAIL, has_few_objects, "them all",
	  "raise hca_object there, lower -c, or use --no-qp" },
	{ "address space", FINDING_FATAL, has_little_address_space, "more",
	  "ulimit -v unlimited (LimitAS= in a unit)" },
	{ 0 },
};
