/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How far this process is from the limits of its control groups. Only cgroup v2 is read. */
#ifndef CMSTRESS_OS_CGROUP_H
#define CMSTRESS_OS_CGROUP_H

#include "base/text.h"

struct cgroup_room {
	uint64_t left; /* UNSET if no group has a limit */
	uint64_t limit;
	struct words group; /* the group whose limit is nearest */
};

struct cgroup_room cgroup_tasks(void);
/* Counts only anonymous memory as used, since the page cache can be reclaimed. */
struct cgroup_room cgroup_memory(void);
/* @resource is "hca_handle" or "hca_object". */
struct cgroup_room cgroup_rdma(const char *device, const char *resource);

#endif
