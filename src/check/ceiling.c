// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "check/ceiling.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/cgroup.h"
#include "os/system.h"

#define SPARE_MAPS 64

void spare_maps_take(struct spare_maps *spare)
{
	const size_t page = (size_t)getpagesize();
	char *pages = mmap(NULL, SPARE_MAPS * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	spare->pages = pages == MAP_FAILED ? NULL : pages;
	/* Neighbours with the same protection would count as one. */
	for (size_t i = 1; spare->pages && i < SPARE_MAPS; i += 2)
		mprotect(pages + i * page, page, PROT_READ);
}

void spare_maps_release(struct spare_maps *spare)
{
	if (spare->pages)
		munmap(spare->pages, SPARE_MAPS * (size_t)getpagesize());
	spare->pages = NULL;
}

static bool name_qp_limit(int error, uint64_t qps, const struct device_facts *device, char *text,
			  size_t size)
{
	const uint64_t most_maps = system_read_number("/proc/sys/vm/max_map_count");
	const uint64_t maps = system_count_lines("/proc/self/maps");
	const uint64_t memlock = system_limit(RLIMIT_MEMLOCK), space = system_limit(RLIMIT_AS);

	if (maps != UNSET && maps + 2 * (uint64_t)SPARE_MAPS >= most_maps)
		snprintf(text, size,
			 "vm.max_map_count (%" PRIu64 ") was reached at %" PRIu64
			 " QPs: raise it with sysctl, or use --srq",
			 most_maps, qps);
	else if (error == -EAGAIN && !cgroup_rdma(device->name, "hca_object").left)
		snprintf(text, size,
			 "hca_object in rdma.max of the control group %s was reached at %" PRIu64
			 " QPs",
			 cgroup_rdma(device->name, "hca_object").group.text, qps);
	else if (qps + qps / 16 >= device->max_qp)
		snprintf(text, size, "max_qp of %s (%" PRIu64 ") was reached", device->name,
			 device->max_qp);
	else if (error == -ENOMEM && space != UINT64_MAX)
		snprintf(text, size, "memory ran out at %" PRIu64 " QPs, with ulimit -v at %s", qps,
			 units_bytes(space).text);
	else if (error == -ENOMEM && memlock != UINT64_MAX && !device->software)
		snprintf(text, size,
			 "memory ran out at %" PRIu64 " QPs, probably memlock (ulimit -l is %s)",
			 qps, units_bytes(memlock).text);
	else
		return false;
	return true;
}

bool ceiling_name(enum action action, int error, uint64_t qps, const struct device_facts *device,
		  char *text, size_t size)
{
	if (error == -EMFILE)
		snprintf(text, size, "descriptors ran out (ulimit -n is %" PRIu64 ")",
			 system_limit(RLIMIT_NOFILE));
	else if (action == ACTION_RESOLVE_ADDR && (error == -EADDRNOTAVAIL || error == -EADDRINUSE))
		snprintf(text, size,
			 "source ports ran out (net.ipv4.ip_local_port_range has %" PRIu64 ")",
			 system_source_ports());
	else if (action == ACTION_CREATE_QP && name_qp_limit(error, qps, device, text, size))
		return true;
	else if (error == -ENOMEM && (action == ACTION_CONNECT || action == ACTION_ACCEPT))
		snprintf(text, size,
			 "the kernel had no memory or address handle for a CM message: "
			 "narrow --window");
	else
		snprintf(text, size, "%s failed with %" PRIu64 " QPs in use: %s",
			 action_names[action], qps, strerror(-error));
	return false;
}
