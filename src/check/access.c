// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Why this process cannot use a device that the kernel has, as in a container or a service. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "check/host_check.h"
#include "os/cgroup.h"
#include "os/system.h"
#include "os/wildcard.h"

#define CM_NODE "/dev/infiniband/rdma_cm"

static struct words first_name(const char *pattern)
{
	struct words name = { "" };
	wildcard_matches found = wildcard_find(pattern);

	if (found.count)
		name = words_format("%s", basename(found.items[0]));
	wildcard_free(&found);
	return name;
}

struct words host_check_first_device(void)
{
	return first_name("/sys/class/infiniband/*");
}

static int open_error(const char *path)
{
	const int fd = open(path, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return errno;
	close(fd);
	return 0;
}

/* A file in /dev/infiniband, and the RDMA device behind it. */
struct node {
	struct words device, path;
};

/* For find_node(), in place of an errno: the control group has no hca_handle left. */
#define NO_HANDLE (-1)

static bool has_fault(const struct node *node, int fault)
{
	if (fault == NO_HANDLE)
		return !cgroup_rdma(node->device.text, "hca_handle").left;
	return open_error(node->path.text) == fault;
}

/* Finds a node that fails to open with the errno @fault. The verbs nodes come before rdma_cm's. */
static bool find_node(int fault, struct node *node)
{
	bool found = false;
	wildcard_matches verbs = wildcard_find("/sys/class/infiniband_verbs/uverbs*");

	for (size_t i = 0; i < verbs.count && !found; i++) {
		system_read_line(pathname_format("%s/ibdev", verbs.items[i]).text,
				 node->device.text, sizeof(node->device.text));
		node->path = words_format("/dev/infiniband/%s", basename(verbs.items[i]));
		found = has_fault(node, fault);
	}
	wildcard_free(&verbs);
	if (found)
		return true;
	*node = (struct node){ host_check_first_device(), { CM_NODE } };
	return node->device.text[0] && has_fault(node, fault);
}

static void check_uverbs(struct check_context *check)
{
	const struct words device = host_check_first_device();

	if (device.text[0] && !first_name("/sys/class/infiniband_verbs/uverbs*").text[0])
		check_fail(
			check,
			"%s exists, but the kernel has no uverbs interface for programs to use it",
			device.text);
}

static void check_ucm(struct check_context *check)
{
	const struct words device = host_check_first_device();

	if (device.text[0] && access("/sys/class/misc/rdma_cm", F_OK))
		check_fail(check, "%s exists, but the kernel has no rdma_cm interface for programs",
			   device.text);
}

static void check_nodes_visible(struct check_context *check)
{
	struct node node;

	if (find_node(ENOENT, &node))
		check_fail(check, "%s exists, but its device node %s is hidden from this process",
			   node.device.text, node.path.text);
}

static void check_node_permissions(struct check_context *check)
{
	struct node node;

	if (find_node(EACCES, &node))
		check_fail(check, "%s exists, but this user may not open %s", node.device.text,
			   node.path.text);
}

static void check_device_cgroup(struct check_context *check)
{
	struct node node;

	if (find_node(EPERM, &node))
		check_fail(check, "%s exists, but this control group may not open %s",
			   node.device.text, node.path.text);
}

static void check_handles(struct check_context *check)
{
	struct node node;

	if (find_node(NO_HANDLE, &node))
		check_fail(
			check, "%s exists, but the control group %s has no hca_handle left for it",
			node.device.text, cgroup_rdma(node.device.text, "hca_handle").group.text);
}

const struct host_check access_checks[] = {
	{ "ib_uverbs", FINDING_FATAL, check_uverbs, "the module ib_uverbs",
	  "run 'modprobe ib_uverbs'" },
	{ "rdma_ucm", FINDING_FATAL, check_ucm, "the module rdma_ucm", "run 'modprobe rdma_ucm'" },
	{ "hidden nodes", FINDING_FATAL, check_nodes_visible, "the nodes in /dev/infiniband",
	  "start the container with --device /dev/infiniband, or remove PrivateDevices= from the "
	  "systemd unit" },
	{ "node permissions", FINDING_FATAL, check_node_permissions, "access to the nodes",
	  "run 'chmod a+rw /dev/infiniband/rdma_cm /dev/infiniband/uverbs*', as rdma-core's udev "
	  "rules do" },
	{ "device cgroup", FINDING_FATAL, check_device_cgroup, "access to the nodes",
	  "start the container with --device /dev/infiniband instead of a volume, or add "
	  "DeviceAllow= for it to the systemd unit" },
	{ "rdma cgroup", FINDING_FATAL, check_handles, "a handle",
	  "raise hca_handle in that group's rdma.max" },
	{ 0 },
};
