// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* hold_ids ADDRESS COUNT: prints the peak KiB of a process that holds only resolved ids. */
#include <arpa/inet.h>
#include <err.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#define TIMEOUT_MS 2000

static int got(struct rdma_event_channel *channel, enum rdma_cm_event_type wanted)
{
	struct rdma_cm_event *event;

	return !rdma_get_cm_event(channel, &event) && event->event == wanted &&
	       !rdma_ack_cm_event(event);
}

int main(int argc, char **argv)
{
	struct sockaddr_in peer = { .sin_family = AF_INET, .sin_port = htons(1) };
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rusage usage;

	if (argc != 3 || !inet_pton(AF_INET, argv[1], &peer.sin_addr) || !channel)
		errx(2, "needs an IPv4 address, a count and an RDMA device");
	for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
		struct rdma_cm_id *id;

		if (rdma_create_id(channel, &id, NULL, RDMA_PS_TCP) ||
		    rdma_resolve_addr(id, NULL, (struct sockaddr *)&peer, TIMEOUT_MS) ||
		    !got(channel, RDMA_CM_EVENT_ADDR_RESOLVED) ||
		    rdma_resolve_route(id, TIMEOUT_MS) ||
		    !got(channel, RDMA_CM_EVENT_ROUTE_RESOLVED))
			err(1, "cannot resolve %s", argv[1]);
	}
	getrusage(RUSAGE_SELF, &usage);
	printf("%ld\n", usage.ru_maxrss);
	return 0;
}
