// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * datagrams client|server LOCAL PEER COUNT: exchanges the five datagrams of COUNT connections, and
 * does nothing else. Each takes one call to send and one to receive. As in a run of cmstress, every
 * connection is made before the first is closed, with 64 in flight.
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROCE_PORT 4791
/* The transport headers, the MAD and the ICRC. */
#define PAYLOAD_BYTES (20 + 256 + 4)
#define WINDOW 64

enum message { REQ, REP, RTU, DREQ, DREP };

static int fd;
static struct sockaddr_in peer;
static uint8_t payload[PAYLOAD_BYTES];

static struct sockaddr_in address_of(const char *text)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(ROCE_PORT) };

	if (!inet_pton(AF_INET, text, &address.sin_addr))
		errx(2, "%s is not an IPv4 address", text);
	return address;
}

/* These are the options of the udp engine that change what a datagram costs. */
static void open_socket(const struct sockaddr_in *local)
{
	const int buffer = 32 << 20, yes = 1, never_fragment = IP_PMTUDISC_DO;

	fd = socket(AF_INET, SOCK_DGRAM, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &buffer, sizeof(buffer)) ||
	    setsockopt(fd, SOL_SOCKET, SO_NO_CHECK, &yes, sizeof(yes)) ||
	    setsockopt(fd, IPPROTO_IP, IP_MTU_DISCOVER, &never_fragment, sizeof(never_fragment)) ||
	    bind(fd, (const struct sockaddr *)local, sizeof(*local)))
		err(1, "cannot set up the socket");
}

static void put(enum message message)
{
	payload[0] = (uint8_t)message;
	if (sendto(fd, payload, sizeof(payload), 0, (struct sockaddr *)&peer, sizeof(peer)) < 0)
		err(1, "cannot send");
}

static enum message get(void)
{
	if (recv(fd, payload, sizeof(payload), 0) < 0)
		err(1, "cannot receive");
	return payload[0];
}

static void ask(enum message request, long count)
{
	long sent = 0;

	for (long answered = 0; answered < count; answered++) {
		for (; sent < count && sent < answered + WINDOW; sent++)
			put(request);
		if (get() == REP)
			put(RTU);
	}
}

static void answer(long count)
{
	puts("listening");
	fflush(stdout);
	for (long left = 3 * count; left > 0; left--) {
		const enum message message = get();

		if (message != RTU)
			put(message == REQ ? REP : DREP);
	}
}

int main(int argc, char **argv)
{
	struct sockaddr_in local;
	long count;

	if (argc != 5)
		errx(2, "usage: datagrams client|server LOCAL PEER COUNT");
	local = address_of(argv[2]);
	peer = address_of(argv[3]);
	count = strtol(argv[4], NULL, 10);
	open_socket(&local);
	if (!strcmp(argv[1], "server")) {
		answer(count);
	} else {
		ask(REQ, count);
		ask(DREQ, count);
	}
	return 0;
}
