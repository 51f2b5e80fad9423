// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "caller/standing.h"

#include <fcntl.h>
#include <rdma/rdma_user_cm.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "caller/ucma_write.h"
#include "os/qpn_range.h"

/* Each end of each is a node of the tree. A round seldom has a tenth as many at once. */
#define CONNECTIONS 32
#define LOOKUP_MS 5000

static void must(int fd, const struct ucma_command *command)
{
	if (ucma_write(fd, command, FORM_USUAL))
		_exit(STATUS_CANNOT_RUN);
}

/* Waits for the next event, and returns the id that it names. */
static uint32_t expect_event(int fd, enum call_event type)
{
	struct rdma_ucm_get_event command = { 0 };
	struct rdma_ucm_event_resp event = { 0 };

	must(fd, REQUEST(GET_EVENT, command, event));
	if (event.event != type)
		_exit(STATUS_CANNOT_RUN);
	return event.id;
}

static uint32_t bound_id(int fd, const union address *address)
{
	struct rdma_ucm_create_id create = { .uid = 1, .ps = RDMA_PS_TCP };
	struct rdma_ucm_create_id_resp created = { 0 };
	struct rdma_ucm_bind bind = { .addr_size = (uint16_t)address_size(address) };

	must(fd, REQUEST(CREATE_ID, create, created));
	bind.id = created.id;
	memcpy(&bind.addr, address, bind.addr_size);
	must(fd, COMMAND(BIND, bind));
	return created.id;
}

static void connect_to(int fd, const union address *address,
		       const struct rdma_ucm_query_addr_resp *listener, uint32_t qpn)
{
	const uint32_t id = bound_id(fd, address);
	struct rdma_ucm_resolve_addr resolve = { .id = id,
						 .timeout_ms = LOOKUP_MS,
						 .dst_size = listener->src_size,
						 .dst_addr = listener->src_addr };
	struct rdma_ucm_resolve_route route = { .id = id, .timeout_ms = LOOKUP_MS };
	struct rdma_ucm_connect connect = { .id = id, .conn_param = { .qp_num = qpn, .valid = 1 } };
	struct rdma_ucm_accept accept = { .uid = 1,
					  .conn_param = { .qp_num = qpn + 1, .valid = 1 } };
	struct rdma_ucm_accept establish = { .id = id };

	must(fd, COMMAND(RESOLVE_ADDR, resolve));
	expect_event(fd, ON_ADDR_RESOLVED);
	must(fd, COMMAND(RESOLVE_ROUTE, route));
	expect_event(fd, ON_ROUTE_RESOLVED);
	must(fd, COMMAND(CONNECT, connect));
	accept.id = expect_event(fd, ON_CONNECT_REQUEST);
	must(fd, COMMAND(ACCEPT, accept));
	expect_event(fd, ON_CONNECT_RESPONSE);
	must(fd, COMMAND(ACCEPT, establish));
	expect_event(fd, ON_ESTABLISHED);
}

static void stand(const union address *address)
{
	const int fd = open(UCMA_DEVICE, O_RDWR | O_CLOEXEC);
	struct rdma_ucm_listen listen = { .id = bound_id(fd, address), .backlog = 1 };
	struct rdma_ucm_query query = { .id = listen.id, .option = RDMA_USER_CM_QUERY_ADDR };
	struct rdma_ucm_query_addr_resp listener = { 0 };
	struct rdma_ucm_destroy_id destroy = { .id = listen.id };
	struct rdma_ucm_destroy_id_resp destroyed;
	struct qpn_range qpns = { 0 };
	struct error err;

	if (qpn_range_reserve(&qpns, 2 * (uint64_t)CONNECTIONS, &err))
		return;
	must(fd, COMMAND(LISTEN, listen));
	must(fd, REQUEST(QUERY, query, listener));
	for (uint32_t i = 0; i < CONNECTIONS; i++)
		connect_to(fd, address, &listener, qpns.base + 2 * i);
	must(fd, REQUEST(DESTROY_ID, destroy, destroyed));
	expect_event(fd, ON_DEVICE_REMOVAL);
}

pid_t standing_start(const union address *address)
{
	const pid_t child = fork();

	if (child)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	stand(address);
	_exit(STATUS_PASSED);
}
