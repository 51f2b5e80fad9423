// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/audit.h"

#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <rdma/rdma_netlink.h>
#include <unistd.h>

#include "base/memory.h"

struct query {
	const char *device;
	const pid_t *threads;
	size_t thread_count;
	int table; /* the attribute that lists the resources */
	uint64_t device_index, count;
};

static struct nlattr *attribute(struct nl_msg *message, int type)
{
	return nlmsg_find_attr(nlmsg_hdr(message), 0, type);
}

static int on_device(struct nl_msg *message, void *context)
{
	const struct nlattr *name = attribute(message, RDMA_NLDEV_ATTR_DEV_NAME);
	const struct nlattr *index = attribute(message, RDMA_NLDEV_ATTR_DEV_INDEX);
	struct query *query = context;

	if (name && index && nla_strcmp(name, query->device) == 0)
		query->device_index = nla_get_u32(index);
	return NL_OK;
}

static int on_resources(struct nl_msg *message, void *context)
{
	struct query *query = context;
	const struct nlattr *table = attribute(message, query->table);
	int left = table ? nla_len(table) : 0;

	for (const struct nlattr *entry = table ? nla_data(table) : NULL;
	     entry && nla_ok(entry, left); entry = nla_next(entry, &left)) {
		const struct nlattr *owner =
			nla_find(nla_data(entry), nla_len(entry), RDMA_NLDEV_ATTR_RES_PID);

		for (size_t i = 0; owner && i < query->thread_count; i++)
			query->count +=
				query->threads[i] && (pid_t)nla_get_u32(owner) == query->threads[i];
	}
	return NL_OK;
}

static bool dump(struct nl_sock *socket, int command, nl_recvmsg_msg_cb_t each, struct query *query)
{
	struct nl_msg *request = memory_check(nlmsg_alloc_simple(
		RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), NLM_F_REQUEST | NLM_F_DUMP));
	int error = nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, each, query);

	if (error >= 0 && query->device_index != UNSET)
		error = nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX,
				    (uint32_t)query->device_index);
	if (error >= 0)
		error = nl_send_auto(socket, request);
	if (error >= 0)
		error = nl_recvmsgs_default(socket);
	nlmsg_free(request);
	return error >= 0;
}

/* Counts the first @kind_count kinds of resource. */
static void audit(struct query query, uint64_t *held, int kind_count)
{
	static const struct {
		int command, table;
	} kinds[RESOURCE_COUNT] = {
		[RESOURCE_CM_ID] = { RDMA_NLDEV_CMD_RES_CM_ID_GET, RDMA_NLDEV_ATTR_RES_CM_ID },
		[RESOURCE_QP] = { RDMA_NLDEV_CMD_RES_QP_GET, RDMA_NLDEV_ATTR_RES_QP },
		[RESOURCE_CQ] = { RDMA_NLDEV_CMD_RES_CQ_GET, RDMA_NLDEV_ATTR_RES_CQ },
		[RESOURCE_MR] = { RDMA_NLDEV_CMD_RES_MR_GET, RDMA_NLDEV_ATTR_RES_MR },
	};
	struct nl_sock *socket = memory_check(nl_socket_alloc());

	for (int i = 0; i < kind_count; i++)
		held[i] = UNSET;
	nl_socket_disable_auto_ack(socket);
	if (!nl_connect(socket, NETLINK_RDMA))
		dump(socket, RDMA_NLDEV_CMD_GET, on_device, &query);
	for (int i = 0; i < kind_count && query.device_index != UNSET; i++) {
		query.table = kinds[i].table;
		query.count = 0;
		if (!dump(socket, kinds[i].command, on_resources, &query))
			break;
		held[i] = query.count;
	}
	nl_socket_free(socket);
}

void audit_thread(const char *device, uint64_t held[RESOURCE_COUNT])
{
	const pid_t thread = gettid();

	audit((struct query){ device, &thread, 1, .device_index = UNSET }, held, RESOURCE_COUNT);
}

uint64_t audit_cm_ids(const char *device, const pid_t *threads, size_t count)
{
	uint64_t held;

	audit((struct query){ device, threads, count, .device_index = UNSET }, &held, 1);
	return held;
}
