// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Hosts with several ports or rails, and neighbours that were set by hand. */
#include <net/if_arp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "check/host_check.h"
#include "os/system.h"

/* An interface on whose subnet @address lies: @interface if @same, else any other. Or "". */
static struct words interface_on_link(const union address *address, const char *interface,
				      bool same)
{
	struct local_address *list;
	const size_t count = address_list_local(&list);
	struct words name = { "" };

	for (size_t i = 0; i < count; i++)
		if ((strcmp(list[i].interface, interface) == 0) == same &&
		    address_is_on_link(&list[i], address))
			name = words_format("%s", list[i].interface);
	free(list);
	return name;
}

static bool is_far(const struct check_context *context)
{
	return !address_interface(context->peer).text[0] && !address_is_link_local(context->peer);
}

static bool is_on_other_rail(const struct check_context *context, struct evidence_text *found)
{
	const struct words ours = address_interface(context->local);
	const struct words other = interface_on_link(context->peer, ours.text, false);

	return is_far(context) && other.text[0] &&
	       !interface_on_link(context->peer, ours.text, true).text[0] &&
	       host_check_evidence(found, "%s on %s, but the other end's %s in the subnet of %s",
				   context->device->address, ours.text,
				   address_text(context->peer, false).text, other.text);
}

/* The kernel takes the higher of the interface's value and that for all. */
static uint64_t ipv4_setting(const char *interface, const char *name)
{
	return max_u64(
		or_default(system_read_number(
				   words_format("/proc/sys/net/ipv4/conf/all/%s", name).text),
			   0),
		or_default(system_read_number(
				   words_format("/proc/sys/net/ipv4/conf/%s/%s", interface, name)
					   .text),
			   0));
}

static bool has_arp_flux(const struct check_context *context, struct evidence_text *found)
{
	const struct words ours = address_interface(context->local);
	const struct words other = interface_on_link(context->local, ours.text, false);

	/* An address's label, as in eth0:1, is no interface. */
	return is_far(context) && context->local->any.sa_family == AF_INET && other.text[0] &&
	       !strchr(other.text, ':') && !strchr(ours.text, ':') &&
	       !ipv4_setting(other.text, "arp_ignore") && !ipv4_setting(other.text, "arp_filter") &&
	       host_check_evidence(found, "%s and %s in one subnet, and either answers ARP for %s",
				   ours.text, other.text, context->device->address);
}

static bool has_static_neighbour(const struct check_context *context, struct evidence_text *found)
{
	struct arpreq entry = { .arp_flags = 0 };
	const uint8_t *mac = (const uint8_t *)entry.arp_ha.sa_data;
	const int fd = context->peer->any.sa_family == AF_INET ?
			       socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0) :
			       -1;
	bool is_static;

	if (fd < 0)
		return false;
	memcpy(&entry.arp_pa, &context->peer->v4, sizeof(context->peer->v4));
	text_copy(entry.arp_dev, sizeof(entry.arp_dev), address_interface(context->local).text);
	is_static = !ioctl(fd, SIOCGARP, &entry) && entry.arp_flags & ATF_PERM &&
		    entry.arp_ha.sa_family == ARPHRD_ETHER;
	close(fd);
	return is_static && host_check_evidence(found, "%s fixed at %02x:%02x:%02x:%02x:%02x:%02x",
						address_text(context->peer, false).text, mac[0],
						mac[1], mac[2], mac[3], mac[4], mac[5]);
}

const struct host_check route_checks[] = {
	{ "rails", FINDING_WARNING, is_on_other_rail,
	  "both ends on one rail, or a route between the rails",
	  "choose ports of one subnet with -b at each end" },
	{ "ARP flux", FINDING_WARNING, has_arp_flux, "each port to answer only for itself",
	  "sysctl -w net.ipv4.conf.all.arp_ignore=1, and give each interface a routing table of "
	  "its own" },
	{ "static neighbour", FINDING_WARNING, has_static_neighbour,
	  "it to be that port's MAC address", "if it is not, remove it with 'ip neigh del'" },
	{ 0 },
};
