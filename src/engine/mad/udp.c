// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* RoCE v2 from an ordinary UDP socket, which needs no RDMA device and no privilege. */
#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/in6.h>
#include <linux/sock_diag.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "engine/mad/frame.h"
#include "engine/mad/link.h"
#include "os/interfaces.h"
#include "os/port_owner.h"

/* The kernel grants no more than net.core.rmem_max. */
#define WANTED_BUFFER (32 << 20)
#define FLOW_LABEL_BITS 20

/* Room for the control messages that carry a traffic class and a hop limit. */
struct header_fields {
	_Alignas(struct cmsghdr) uint8_t bytes[2 * CMSG_SPACE(sizeof(int))];
};

struct incoming {
	union address source;
	struct iovec vector;
	struct header_fields fields;
	uint8_t payload[FRAME_PAYLOAD_BYTES];
};

/* What the last recvmmsg(2) returned. */
struct udp_inbox {
	struct mmsghdr messages[LINK_BATCH];
	struct incoming packets[LINK_BATCH];
	size_t count;
};

struct outgoing {
	union address address;
	struct iovec vector;
	struct frame frame;
};

static int require_device(struct error *err)
{
	return 0;
}

static int probe(const union address *address, struct device_facts *facts)
{
	uint8_t gid[CM_GID_BYTES];

	if (!address_interface(address).text[0])
		return -ENODEV;
	address_to_gid(address, gid);
	inet_ntop(AF_INET6, gid, facts->gid, sizeof(facts->gid));
	text_copy(facts->name, sizeof(facts->name), "udp");
	facts->port = ROCE_PORT;
	facts->transport = TRANSPORT_ROCE;
	facts->gid_type = GID_ROCE_V2;
	facts->active = true;
	return 0;
}

static int name_owner(struct error *err)
{
	static const char taken[] = "UDP port 4791 is in use by";
	const struct port_owner owner = port_owner_find(ROCE_PORT);

	if (owner.pid != UNSET)
		return error_set(err, STATUS_CANNOT_RUN,
				 "%s %s (process %" PRIu64
				 "), and only one run can use it. Wait for that process to end, or "
				 "choose another address with -b",
				 taken, owner.program.text, owner.pid);
	if (!owner.uid && !access("/sys/module/rdma_rxe", F_OK))
		return error_set(
			err, STATUS_CANNOT_RUN,
			"%s Soft-RoCE. As root, remove each of its links with 'rdma link delete' "
			"and run 'modprobe -r rdma_rxe'. To keep them, use another host, or a "
			"network namespace as the example own-kernel.sh does",
			taken);
	return error_set(err, STATUS_CANNOT_RUN,
			 "%s the kernel or another user's process. To see which, run 'ss -uanp "
			 "sport = 4791' as root",
			 taken);
}

static int set_option(const struct mad_link *link, int level, int name, int value)
{
	return setsockopt(link->fd, level, name, &value, sizeof(value));
}

struct socket_option {
	int family, level, name, value;
};

static int set_options(const struct mad_link *link)
{
	const struct cm_path *path = &link->path;
	const bool reads_headers = link->setup.pcap || link->setup.reads_headers;
	const struct socket_option options[] = {
		/* The ICRC covers the IPv4 id, which is 0 only on an unconnected socket that never fragments. */
		{ AF_INET, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO },
		/* RoCE sends no UDP checksums, and IPv6 would discard such packets. */
		{ AF_INET, SOL_SOCKET, SO_NO_CHECK, 1 },
		{ AF_INET6, IPPROTO_UDP, UDP_NO_CHECK6_RX, 1 },
		{ AF_INET6, IPPROTO_UDP, UDP_NO_CHECK6_TX, 1 },
		/* The headers must be those that the REQ announces and a capture shows. */
		{ AF_INET, IPPROTO_IP, IP_TOS, path->traffic_class },
		{ AF_INET, IPPROTO_IP, IP_TTL, path->hop_limit },
		{ AF_INET6, IPPROTO_IPV6, IPV6_TCLASS, path->traffic_class },
		{ AF_INET6, IPPROTO_IPV6, IPV6_UNICAST_HOPS, path->hop_limit },
		{ AF_INET6, IPPROTO_IPV6, IPV6_AUTOFLOWLABEL, 0 },
		{ AF_INET, IPPROTO_IP, IP_RECVTOS, reads_headers },
		{ AF_INET, IPPROTO_IP, IP_RECVTTL, reads_headers },
		{ AF_INET6, IPPROTO_IPV6, IPV6_FLOWINFO, reads_headers },
		{ AF_INET6, IPPROTO_IPV6, IPV6_RECVHOPLIMIT, reads_headers },
	};

	for (const struct socket_option *row = options; row < options + COUNT_OF(options); row++)
		if (row->family == link->setup.local.any.sa_family &&
		    set_option(link, row->level, row->name, row->value))
			return -1;
	return 0;
}

/* The kernel overwrites some of these members for each packet that it returns. */
static void prepare_inbox(struct udp_inbox *inbox, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct incoming *packet = &inbox->packets[i];

		packet->vector = (struct iovec){ packet->payload, sizeof(packet->payload) };
		inbox->messages[i].msg_hdr =
			(struct msghdr){ .msg_name = &packet->source,
					 .msg_namelen = sizeof(packet->source),
					 .msg_iov = &packet->vector,
					 .msg_iovlen = 1,
					 .msg_control = &packet->fields,
					 .msg_controllen = sizeof(packet->fields) };
	}
}

static int open_socket(struct mad_link *link, struct error *err)
{
	union address local = link->setup.local;

	link->fd = socket(local.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (link->fd >= 0) {
		link->inbox = memory_new(1, sizeof(*link->inbox));
		prepare_inbox(link->inbox, link->batch);
	}
	if (link->fd < 0 || set_option(link, SOL_SOCKET, SO_RCVBUF, WANTED_BUFFER) ||
	    set_options(link))
		return error_set(err, STATUS_CANNOT_RUN, "cannot set up a UDP socket: %s",
				 strerror(errno));
	/* Answers come to this port, whichever one we send from. */
	address_set_port(&local, ROCE_PORT);
	if (!bind(link->fd, &local.any, address_size(&local)))
		return 0;
	if (errno == EADDRINUSE)
		return name_owner(err);
	return error_set(err, STATUS_CANNOT_RUN, "cannot bind UDP port 4791 of %s: %s",
			 address_text(&local, true).text, strerror(errno));
}

static void close_socket(struct mad_link *link)
{
	close(link->fd);
	free(link->inbox);
}

/* Has a message go with the link's traffic class and hop limit, in place of the socket's. */
static void vary(struct msghdr *message, const struct mad_link *link, struct header_fields *fields)
{
	const bool ipv4 = ((const union address *)message->msg_name)->any.sa_family == AF_INET;
	const int types[] = { ipv4 ? IP_TOS : IPV6_TCLASS, ipv4 ? IP_TTL : IPV6_HOPLIMIT };
	const int values[] = { link->path.traffic_class, link->path.hop_limit };

	*fields = (struct header_fields){ { 0 } };
	for (size_t i = 0; i < COUNT_OF(types); i++) {
		struct cmsghdr *field =
			(struct cmsghdr *)(fields->bytes + i * CMSG_SPACE(sizeof(int)));

		field->cmsg_len = CMSG_LEN(sizeof(int));
		field->cmsg_level = ipv4 ? IPPROTO_IP : IPPROTO_IPV6;
		field->cmsg_type = types[i];
		memcpy(CMSG_DATA(field), &values[i], sizeof(int));
	}
	message->msg_control = fields;
	message->msg_controllen = sizeof(*fields);
}

static struct msghdr compose(struct outgoing *outgoing, const struct mad_link *link,
			     const struct link_packet *packet)
{
	const struct frame_route route = link_route(link, &packet->to);
	union address *address = &outgoing->address;
	struct frame *frame = &outgoing->frame;

	*address = address_of_gid(packet->to.gid);
	address_set_port(address, ROCE_PORT);
	if (address_is_link_local(address))
		address->v6.sin6_scope_id = link->setup.local.v6.sin6_scope_id;
	frame_roce(frame, &route, &packet->mad);
	icrc_seal(frame);
	outgoing->vector = (struct iovec){ frame->bytes + frame->payload, FRAME_PAYLOAD_BYTES };
	return (struct msghdr){ .msg_name = address,
				.msg_namelen = address_size(address),
				.msg_iov = &outgoing->vector,
				.msg_iovlen = 1 };
}

static int send_mads(struct mad_link *link, const struct link_packet *packets, size_t count)
{
	struct outgoing outgoing[LINK_BATCH];
	struct mmsghdr messages[LINK_BATCH];
	struct header_fields fields;
	int sent;

	for (size_t i = 0; i < count; i++) {
		messages[i] =
			(struct mmsghdr){ .msg_hdr = compose(&outgoing[i], link, &packets[i]) };
		if (link->is_varied)
			vary(&messages[i].msg_hdr, link, &fields);
	}
	sent = sendmmsg(link->fd, messages, (unsigned int)count, 0);
	return sent < 0 ? -errno : sent;
}

static void read_header_field(const struct cmsghdr *field, struct frame_route *route)
{
	const bool ipv4 = field->cmsg_level == IPPROTO_IP;
	uint32_t value = 0;

	memcpy(&value, CMSG_DATA(field), min_u64(field->cmsg_len - CMSG_LEN(0), sizeof(value)));
	if (field->cmsg_type == (ipv4 ? IP_TTL : IPV6_HOPLIMIT)) {
		route->hop_limit = (uint8_t)value;
	} else if (ipv4 && field->cmsg_type == IP_TOS) {
		route->traffic_class = *CMSG_DATA(field);
	} else if (!ipv4 && field->cmsg_type == IPV6_FLOWINFO) {
		route->traffic_class = (uint8_t)(ntohl(value) >> FLOW_LABEL_BITS);
		route->flow_label = ntohl(value) & ((1U << FLOW_LABEL_BITS) - 1);
	}
}

static void rebuild_frame(struct frame *frame, const struct mad_link *link, struct msghdr *message,
			  size_t length)
{
	const union address *source = message->msg_name;
	uint8_t gid[CM_GID_BYTES];
	struct frame_route route = { .from_gid = gid,
				     .to_gid = link->path.local_gid,
				     .source_port = address_port(source) };

	address_to_gid(source, gid);
	for (struct cmsghdr *field = CMSG_FIRSTHDR(message); field;
	     field = CMSG_NXTHDR(message, field))
		read_header_field(field, &route);
	frame_datagram(frame, &route, message->msg_iov->iov_base, length);
}

static void read_headers(struct cm_headers *headers, struct msghdr *message)
{
	const union address *source = message->msg_name;
	struct frame_route route = { .flow_label = 0 };

	for (struct cmsghdr *field = CMSG_FIRSTHDR(message); field;
	     field = CMSG_NXTHDR(message, field))
		read_header_field(field, &route);
	cm_header_set(headers, CM_GRH_TRAFFIC_CLASS, route.traffic_class);
	cm_header_set(headers, CM_GRH_HOP_LIMIT, route.hop_limit);
	if (source->any.sa_family == AF_INET6)
		cm_header_set(headers, CM_GRH_FLOW_LABEL, route.flow_label);
	frame_read_transport(headers, message->msg_iov->iov_base);
}

/* Returns the next packet, or NULL with errno set. */
static struct mmsghdr *next_message(struct mad_link *link)
{
	struct udp_inbox *inbox = link->inbox;

	if (!link->unread) {
		int count;

		prepare_inbox(inbox, inbox->count);
		count = recvmmsg(link->fd, inbox->messages, (unsigned int)link->batch,
				 MSG_DONTWAIT | MSG_TRUNC, NULL);
		link->unread = inbox->count = count < 0 ? 0 : (size_t)count;
	}
	return link->unread ? &inbox->messages[inbox->count - link->unread--] : NULL;
}

static enum link_arrival receive_mad(struct mad_link *link, struct link_peer *from,
				     struct cm_mad *mad, struct frame *frame)
{
	struct mmsghdr *next = next_message(link);
	struct msghdr *message;
	const uint8_t *payload;
	size_t length;

	if (!next)
		return errno == EAGAIN ? LINK_EMPTY : LINK_BROKEN;
	message = &next->msg_hdr;
	payload = message->msg_iov->iov_base;
	length = next->msg_len;
	if (frame)
		rebuild_frame(frame, link, message, length);
	if (!frame_is_for_cm(payload, length))
		return length < FRAME_TRANSPORT_BYTES ? LINK_SHORT : LINK_FOREIGN;
	if (link->setup.reads_headers && length >= FRAME_TRANSPORT_BYTES)
		read_headers(&link->heard, message);
	from->global = true;
	address_to_gid(message->msg_name, from->gid);
	/* The ICRC cannot be checked, since a socket does not show the IPv4 id. */
	return link_arrival_of(frame_decode(mad, payload, length));
}

static uint64_t overruns(const struct mad_link *link)
{
	uint32_t figures[SK_MEMINFO_VARS];
	socklen_t size = sizeof(figures);

	return getsockopt(link->fd, SOL_SOCKET, SO_MEMINFO, figures, &size) ?
		       UNSET :
		       figures[SK_MEMINFO_DROPS];
}

const struct link_ops udp_link = {
	.keeps_tids = true,
	.can_batch = true,
	.require_device = require_device,
	.probe = probe,
	.open = open_socket,
	.close = close_socket,
	.send = send_mads,
	.receive = receive_mad,
	.overruns = overruns,
};
