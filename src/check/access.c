// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A device that the kernel has, and that cannot be used from here: as in containers and services. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "check/host_check.h"
#include "os/cgroup.h"
#include "os/system.h"

#define CM_NODE "/dev/infiniband/rdma_cm"

static struct words first_name(const char *pattern)
{
	struct words name = { "" };
	glob_t found;

	if (!glob(pattern, 0, NULL, &found))
		name = words_format("%s", basename(found.gl_pathv[0]));
	globfree(&found);
	return name;
}

static struct words first_device(void)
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

struct node {
	struct words device, path;
	int error;
};

/* The first verbs node for which @holds, or else rdma_cm's. */
static bool find_node(bool (*holds)(const struct node *), struct node *node)
{
	bool found = false;
	glob_t verbs;

	glob("/sys/class/infiniband_verbs/uverbs*", 0, NULL, &verbs);
	for (size_t i = 0; i < verbs.gl_pathc && !found; i++) {
		system_read_line(words_format("%s/ibdev", verbs.gl_pathv[i]).text,
				 node->device.text, sizeof(node->device.text));
		node->path = words_format("/dev/infiniband/%s", basename(verbs.gl_pathv[i]));
		node->error = open_error(node->path.text);
		found = holds(node);
	}
	globfree(&verbs);
	if (found)
		return true;
	*node = (struct node){ first_device(), { CM_NODE }, open_error(CM_NODE) };
	return node->device.text[0] && holds(node);
}

static bool lacks_uverbs(const struct check_context *context, struct evidence_text *found)
{
	return first_device().text[0] &&
	       !first_name("/sys/class/infiniband_verbs/uverbs*").text[0] &&
	       host_check_evidence(found, "%s exists, but the kernel offers it to no program",
				   first_device().text);
}

static bool lacks_ucm(const struct check_context *context, struct evidence_text *found)
{
	return first_device().text[0] && access("/sys/class/misc/rdma_cm", F_OK) &&
	       host_check_evidence(found, "%s exists, but the kernel offers rdma_cm to no program",
				   first_device().text);
}

static bool is_missing(const struct node *node)
{
	return node->error == ENOENT;
}

static bool is_forbidden(const struct node *node)
{
	return node->error == EACCES;
}

static bool is_filtered(const struct node *node)
{
	return node->error == EPERM;
}

static bool has_no_handle_left(const struct node *node)
{
	return !cgroup_rdma(node->device.text, "hca_handle").left;
}

static bool nodes_are_hidden(const struct check_context *context, struct evidence_text *found)
{
	struct node node;

	return find_node(is_missing, &node) &&
	       host_check_evidence(found, "%s exists, but its node %s is hidden from this process",
				   node.device.text, node.path.text);
}

static bool nodes_are_forbidden(const struct check_context *context, struct evidence_text *found)
{
	struct node node;

	return find_node(is_forbidden, &node) &&
	       host_check_evidence(found, "%s exists, but this user may not open %s",
				   node.device.text, node.path.text);
}

static bool nodes_are_filtered(const struct check_context *context, struct evidence_text *found)
{
	struct node node;

	return find_node(is_filtered, &node) &&
	       host_check_evidence(found, "%s exists, but this control group may not open %s",
				   node.device.text, node.path.text);
}

static bool handles_are_used_up(const struct check_context *context, struct evidence_text *found)
{
	struct node node;

	return find_node(has_no_handle_left, &node) &&
	       host_check_evidence(
		       found, "%s exists, but the control group %s has no hca_handle left for it",
		       node.device.text, cgroup_rdma(node.device.text, "hca_handle").group.text);
}

const struct host_check access_checks[] = {
	{ "ib_uverbs", FINDING_FATAL, lacks_uverbs, "the module", "modprobe ib_uverbs" },
	{ "rdma_ucm", FINDING_FATAL, lacks_ucm, "the module", "modprobe rdma_ucm" },
	{ "hidden nodes", FINDING_FATAL, nodes_are_hidden, "the nodes in /dev/infiniband",
	  "give a container --device /dev/infiniband, or take PrivateDevices= out of a unit" },
	{ "node permissions", FINDING_FATAL, nodes_are_forbidden, "access to the nodes",
	  "chmod a+rw /dev/infiniband/rdma_cm /dev/infiniband/uverbs*, as rdma-core's udev rules "
	  "do" },
	{ "device cgroup", FINDING_FATAL, nodes_are_filtered, "access to the nodes",
	  "give a container --device /dev/infiniband, not a volume; or give a unit DeviceAllow= "
	  "for it" },
	{ "rdma cgroup", FINDING_FATAL, handles_are_used_up, "a handle",
	  "raise hca_handle in that group's rdma.max" },
	{ 0 },
};

bool host_check_kernel_has_device(struct words *name)
{
	*name = first_device();
	return name->text[0];
}
