/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What this process's control groups leave it, in cgroup v2. */
#ifndef CMSTRESS_OS_CGROUP_H
#define CMSTRESS_OS_CGROUP_H

#include "base/text.h"

struct cgroup_room {
	uint64_t left; /* UNSET if no group has a limit */
	uint64_t limit;
	struct words group; /* whose limit leaves least */
};

struct cgroup_room cgroup_tasks(void);
/* Memory that is in use may be cache, so this counts only what cannot be reclaimed. */
struct cgroup_room cgroup_memory(void);
/* @resource is "hca_handle" or "hca_object". */
struct cgroup_room cgroup_rdma(const char *device, const char *resource);

#endif
