// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "caller/standing.h"

#include <fcntl.h>
#include <poll.h>
#include <rdma/rdma_user_cm.h>
#include <string.h>
#include <unistd.h>

#include "caller/ucma_write.h"
#include "os/child.h"
#include "os/qpn_range.h"

/*
 * Each end of each standing connection is a node in the kernel's tree of remote ids. A round seldom
 * has a tenth as many at once.
 */
#define CONNECTIONS 32
#define LOOKUP_MS 5000
/*
 * A round waits this long for the standing connections, which is less than the other end waits for
 * the round.
 */
#define START_MS 1500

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

static uint32_t bound_id(int fd, const union address *address,
			 struct rdma_ucm_query_addr_resp *bound)
{
	struct rdma_ucm_create_id create = { .uid = 1, .ps = RDMA_PS_TCP };
	struct rdma_ucm_create_id_resp created = { 0 };
	struct rdma_ucm_bind bind = { .addr_size = (uint16_t)address_size(address) };
	struct rdma_ucm_query query = { .option = RDMA_USER_CM_QUERY_ADDR };

	must(fd, REQUEST(CREATE_ID, create, created));
	bind.id = query.id = created.id;
	memcpy(&bind.addr, address, bind.addr_size);
	must(fd, COMMAND(BIND, bind));
	must(fd, REQUEST(QUERY, query, *bound));
	return created.id;
}

static void destroy_id(int fd, uint32_t id)
{
	struct rdma_ucm_destroy_id destroy = { .id = id };
	struct rdma_ucm_destroy_id_resp destroyed;

	must(fd, REQUEST(DESTROY_ID, destroy, destroyed));
}

/* The range from which the kernel chooses ports may have been widened to hold the run's own. */
static uint32_t id_on_spare_port(int fd, const struct standing_place *place,
				 struct rdma_ucm_query_addr_resp *bound)
{
	for (;;) {
		const uint32_t id = bound_id(fd, &place->address, bound);
		union address address;

		memcpy(&address, &bound->src_addr, sizeof(address));
		if (address_port(&address) < place->first_port ||
		    address_port(&address) > place->last_port)
			return id;
		destroy_id(fd, id);
	}
}

static void connect_to(int fd, const struct standing_place *place,
		       const struct rdma_ucm_query_addr_resp *listener, uint32_t qpn)
{
	struct rdma_ucm_query_addr_resp bound = { 0 };
	const uint32_t id = id_on_spare_port(fd, place, &bound);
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

static void stand(const struct standing_place *place, int ready_fd)
{
	const int fd = open(UCMA_DEVICE, O_RDWR | O_CLOEXEC);
	struct rdma_ucm_query_addr_resp listener = { 0 };
	struct rdma_ucm_listen listen = { .id = id_on_spare_port(fd, place, &listener),
					  .backlog = 1 };
	struct qpn_range qpns = { 0 };
	struct error err;

	if (qpn_range_reserve(&qpns, 2 * (uint64_t)CONNECTIONS, &err))
		return;
	must(fd, COMMAND(LISTEN, listen));
	for (uint32_t i = 0; i < CONNECTIONS; i++)
		connect_to(fd, place, &listener, qpns.base + 2 * i);
	destroy_id(fd, listen.id);
	close(ready_fd);
	expect_event(fd, ON_DEVICE_REMOVAL);
}

pid_t standing_start(const struct standing_place *place)
{
	struct error err;
	int ready[2];
	pid_t child;

	if (pipe2(ready, O_CLOEXEC))
		return -1;
	child = child_fork(ready[1], STDERR_FILENO, &err);
	if (!child) {
		stand(place, ready[1]);
		_exit(STATUS_PASSED);
	}
	close(ready[1]);
	poll(&(struct pollfd){ ready[0], POLLIN, 0 }, 1, START_MS);
	close(ready[0]);
	return child;
}
