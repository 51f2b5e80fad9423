// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * send-mads FROM SOURCES TO COUNT MESSAGE [FIELD=VALUE]...
 * Sends COUNT CM messages over loopback, from SOURCES addresses in turn that start at FROM.
 * Each has the next local id and QP number. The TTL is 9, the TOS 0x28, and the source port 50000.
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cm/compose.h"
#include "engine/mad/frame.h"

#define TTL 9
#define TOS 0x28
#define SOURCE_PORT 50000
/* A burst must fit in the receiver's socket. */
#define BURST 50
#define PAUSE_US 500

static uint32_t loopback_address(const char *text)
{
	struct in_addr address;

	if (inet_pton(AF_INET, text, &address) != 1 ||
	    ntohl(address.s_addr) >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET)
		errx(2, "%s is not a loopback address", text);
	return ntohl(address.s_addr);
}

static void set_field(struct cm_mad *mad, char *value)
{
	const enum cm_field field = cm_field_named(strsep(&value, "="));
	uint8_t gid[CM_GID_BYTES];

	if (field == CM_FIELD_COUNT || !value || !cm_has(mad->message, field))
		errx(2, "the message has no such field");
	if (cm_is_number(field))
		cm_set(mad, field, strtoull(value, NULL, 0));
	else if (inet_pton(AF_INET6, value, gid) == 1)
		cm_set_bytes(mad, field, gid, sizeof(gid));
	else
		errx(2, "%s is not an IPv6 address", value);
}

static void send_one(uint32_t from, uint32_t to, const struct cm_mad *mad)
{
	static const uint8_t gid[CM_GID_BYTES];
	static const int ttl = TTL, tos = TOS;
	const struct sockaddr_in source = { AF_INET, htons(SOURCE_PORT), { htonl(from) }, { 0 } };
	const struct sockaddr_in target = { AF_INET, htons(ROCE_PORT), { htonl(to) }, { 0 } };
	const int fd = socket(AF_INET, SOCK_DGRAM, 0);
	struct frame frame;

	frame_roce(&frame, &(struct frame_route){ .from_gid = gid, .to_gid = gid }, mad);
	if (fd < 0 || setsockopt(fd, IPPROTO_IP, IP_TTL, &ttl, sizeof(ttl)) ||
	    setsockopt(fd, IPPROTO_IP, IP_TOS, &tos, sizeof(tos)) ||
	    bind(fd, (const struct sockaddr *)&source, sizeof(source)) ||
	    sendto(fd, frame.bytes + frame.payload, FRAME_PAYLOAD_BYTES, 0,
		   (const struct sockaddr *)&target, sizeof(target)) < 0)
		err(1, "cannot send");
	close(fd);
}

int main(int argc, char **argv)
{
	const int message = argc < 6 ? -1 : text_find(cm_message_names, argv[5]);
	uint32_t from, to, sources;
	struct cm_mad mad;

	if (message < 0)
		errx(2, "usage: send-mads FROM SOURCES TO COUNT MESSAGE [FIELD=VALUE]...");
	from = loopback_address(argv[1]);
	sources = (uint32_t)min_u64(max_u64(strtoul(argv[2], NULL, 0), 1), UINT16_MAX);
	to = loopback_address(argv[3]);
	cm_mad_init(&mad, (enum cm_message)message);
	if (message == CM_REQ)
		cm_compose_req(&mad, &(struct cm_path){ 0 }, 0);
	for (int i = 6; i < argc; i++)
		set_field(&mad, argv[i]);
	for (uint32_t i = 0; i < strtoul(argv[4], NULL, 0); i++) {
		send_one(from + i % sources, to, &mad);
		cm_set(&mad, CM_LOCAL_ID, cm_get(&mad, CM_LOCAL_ID) + 1);
		cm_set(&mad, CM_QPN, cm_get(&mad, CM_QPN) + 1);
		if (i % BURST == BURST - 1)
			usleep(PAUSE_US);
	}
	return 0;
}
