// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/tap.h"

#include <inttypes.h>
#include <linux/filter.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netpacket/packet.h>
#include <string.h>
#include <unistd.h>

#include "cm/headers.h"
#include "observe/error_counters.h"
#include "observe/firewall.h"
#include "observe/nldev.h"
#include "observe/observation.h"
#include "os/interfaces.h"

#define TAP_BYTES (8 << 20)

/* Where an IP version keeps the fields that matter here. RoCE has no options or extensions. */
struct ip_layout {
	uint16_t ethertype;
	uint32_t length, protocol, source, destination, address_bytes;
};

static struct ip_layout layout_of(const union address *address)
{
	if (address->any.sa_family == AF_INET)
		return (struct ip_layout){ ETH_P_IP,
					   sizeof(struct iphdr),
					   offsetof(struct iphdr, protocol),
					   offsetof(struct iphdr, saddr),
					   offsetof(struct iphdr, daddr),
					   sizeof(struct in_addr) };
	return (struct ip_layout){ ETH_P_IPV6,
				   sizeof(struct ip6_hdr),
				   offsetof(struct ip6_hdr, ip6_nxt),
				   offsetof(struct ip6_hdr, ip6_src),
				   offsetof(struct ip6_hdr, ip6_dst),
				   sizeof(struct in6_addr) };
}

/* Returns a socket that takes the IP headers of RoCE v2 packets on every interface, or -1. */
static int open_socket(const struct ip_layout *layout, uint16_t protocol)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)(SKF_AD_OFF + SKF_AD_PROTOCOL)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, layout->ethertype, 0, 5),
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, layout->protocol),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IPPROTO_UDP, 0, 3),
		BPF_STMT(BPF_LD | BPF_H | BPF_ABS, layout->length + 2),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ROCE_PORT, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, layout->length),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	const struct sock_fprog filter = { COUNT_OF(code), code };
	const struct sockaddr_ll everywhere = { .sll_family = AF_PACKET,
						.sll_protocol = htons(protocol) };
	const int fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return -1;
	/* Without CAP_NET_ADMIN the buffer stays small, and a long burst is only undercounted. */
	setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ TAP_BYTES }, sizeof(int));
	if (!setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) &&
	    !bind(fd, (const struct sockaddr *)&everywhere, sizeof(everywhere)))
		return fd;
	close(fd);
	return -1;
}

void tap_open(struct tap *tap, const struct device_facts *device, const union address *local)
{
	const struct ip_layout layout = layout_of(local);

	tap->taken_before = error_counters_read_one(device, "rcvd_pkts");
	tap->sent_before = error_counters_read_one(device, "sent_pkts");
	if (!device->software || device->transport != TRANSPORT_ROCE ||
	    engine_traits[device->engine].userspace_cm || tap->taken_before == UNSET)
		return;
	tap->wire_fd = open_socket(&layout, ETH_P_ALL);
	tap->stack_fd = tap->wire_fd < 0 ? -1 : open_socket(&layout, layout.ethertype);
	tap->is_open = tap->stack_fd >= 0;
	if (tap->wire_fd >= 0 && !tap->is_open)
		close(tap->wire_fd);
}

static union address address_at(const uint8_t *bytes, const union address *like)
{
	union address address = *like;

	memcpy(like->any.sa_family == AF_INET ? (void *)&address.v4.sin_addr :
						(void *)&address.v6.sin6_addr,
	       bytes, layout_of(like).address_bytes);
	return address;
}

struct tap_counts {
	/* The packets that were sent to our address, by how they came. */
	uint64_t proper, for_other_mac, on_other_interface, from_others;
	unsigned int other_ifindex;
	uint64_t left, left_for_peer; /* by our interface */
};

static struct tap_counts count_and_close(int fd, const union address *local,
					 const union address *peer, unsigned int ifindex)
{
	const struct ip_layout layout = layout_of(local);
	struct tap_counts counts = { 0 };
	uint8_t header[sizeof(struct ip6_hdr)];
	struct sockaddr_ll link = { 0 };
	socklen_t size = sizeof(link);

	for (; recvfrom(fd, header, sizeof(header), 0, (struct sockaddr *)&link, &size) > 0;
	     size = sizeof(link)) {
		const union address source = address_at(header + layout.source, local),
				    destination = address_at(header + layout.destination, local);

		if (link.sll_pkttype == PACKET_OUTGOING) {
			const bool is_ours = (unsigned int)link.sll_ifindex == ifindex;

			counts.left += is_ours;
			counts.left_for_peer += is_ours && address_same_host(&destination, peer);
			continue;
		}
		if (!address_same_host(&destination, local))
			continue;
		if (!address_same_host(&source, peer)) {
			counts.from_others++;
		} else if (link.sll_pkttype == PACKET_OTHERHOST) {
			counts.for_other_mac++;
		} else if ((unsigned int)link.sll_ifindex != ifindex) {
			counts.on_other_interface++;
			counts.other_ifindex = (unsigned int)link.sll_ifindex;
		} else {
			counts.proper++;
		}
	}
	close(fd);
	return counts;
}

static void note_misdelivery(const struct tap_counts *counts, const char *interface,
			     const char *peer, struct observations *observations)
{
	struct words other = { "" };
	struct observation seen;

	if (counts->on_other_interface) {
		if_indextoname(counts->other_ifindex, other.text);
		seen = observation_here(
			OBSERVED_MISDELIVERY,
			"that the RoCE packets from %s arrive on %s, but the RDMA port is on %s",
			peer, other.text, interface);
	} else {
		seen = observation_here(OBSERVED_MISDELIVERY,
					"that the RoCE packets from %s arrive for a MAC address or "
					"a VLAN that is not that of %s",
					peer, interface);
	}
	observations_add(observations, &seen);
}

static void note_rewriting(const char *peer, struct observations *observations)
{
	const struct observation seen = observation_here(
		OBSERVED_MISDELIVERY,
		"that RoCE packets arrive, but none from %s, and that its RDMA device accepts "
		"none. NAT causes that, because the ICRC covers the addresses",
		peer);

	observations_add(observations, &seen);
}

/* Returns false unless the device sits on a port of the bond or bridge that has its address. */
static bool note_lower_device(struct end_facts *facts)
{
	const char *device = facts->device.name, *upper = facts->first_hop.interface;
	const struct words lower = nldev_interface_of(device);
	struct observation seen;

	if (!lower.text[0] || strcmp(interface_master(lower.text).text, upper) != 0)
		return false;
	seen = observation_here(OBSERVED_MISDELIVERY,
				"that RoCE packets arrive on %s, but %s receives none, because it "
				"is attached to the member interface %s",
				upper, device, lower.text);
	observation_set_fix(&seen, "run 'rdma link del %s && rdma link add %s type rxe netdev %s'",
			    device, device, upper);
	observations_add(&facts->observations, &seen);
	return true;
}

static void judge_arrivals(const struct tap_counts *wire, const struct tap_counts *stack,
			   uint64_t taken, struct end_facts *facts)
{
	struct first_hop *hop = &facts->first_hop;
	const uint64_t strays = stack->for_other_mac + stack->on_other_interface;
	/* On the wire, a packet of another VLAN looks like one of ours. */
	const uint64_t proper = strays && !stack->proper ? 0 : wire->proper;
	const struct words evidence = words_format(
		"that %" PRIu64 " RoCE packets reached %s, that its RDMA device got %" PRIu64,
		proper, hop->interface, taken);

	hop->arrived = proper + strays;
	if (proper && !taken && note_lower_device(facts))
		return;
	if (taken < proper)
		firewall_note(FIREWALL_INCOMING, evidence.text, proper - taken, facts);
	else if (!proper && strays)
		note_misdelivery(stack, hop->interface, hop->peer, &facts->observations);
	else if (!proper && !taken && stack->from_others)
		note_rewriting(hop->peer, &facts->observations);
}

void tap_report(struct tap *tap, const union address *local, const union address *peer,
		struct end_facts *facts)
{
	struct tap_counts wire, stack;
	uint64_t sent, taken;
	unsigned int ifindex;

	if (!tap->is_open)
		return;
	ifindex = interface_of(local).index;
	sent = or_default(error_counters_read_one(&facts->device, "sent_pkts"), 0);
	wire = count_and_close(tap->wire_fd, local, peer, ifindex);
	stack = count_and_close(tap->stack_fd, local, peer, ifindex);
	taken = or_default(error_counters_read_one(&facts->device, "rcvd_pkts"), 0);
	tap->is_open = false;
	/* Packets between two ends on one port never reach its interface. */
	if (taken < tap->taken_before || sent < tap->sent_before || address_interface(peer).text[0])
		return;
	sent -= tap->sent_before;
	taken -= tap->taken_before;
	/* What the device sent and the interface did not, the device took itself. */
	taken -= min_u64(taken, sent - min_u64(sent, wire.left));
	judge_arrivals(&wire, &stack, taken, facts);
	facts->first_hop.left = wire.left_for_peer;
}
