// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/ib_ports.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "cm/compose.h"
#include "os/gids.h"

/* sysfs writes LIDs and P_Keys in hexadecimal, and a state as "2: INIT". */
static uint64_t read_number(const struct device_facts *device, const char *file)
{
	const struct words text = gids_read_port(device, file);

	return text.text[0] ? strtoull(text.text, NULL, 0) : UNSET;
}

static size_t list_device(const char *name, union address *ports, size_t most)
{
	struct device_facts device = { .port = 1 };
	size_t count = 0;

	text_copy(device.name, sizeof(device.name), name);
	for (; count < most && read_number(&device, "state") != UNSET; device.port++)
		if (strcmp(gids_read_port(&device, "link_layer").text, "Ethernet") != 0)
			count += address_read_gid(gids_read_port(&device, "gids/0").text, 0,
						  &ports[count]);
	return count;
}

size_t ib_ports_list(union address ports[IB_MOST_PORTS])
{
	struct dirent **devices = NULL;
	const int device_count = scandir("/sys/class/infiniband", &devices, NULL, versionsort);
	size_t count = 0;

	for (int i = 0; i < device_count; i++) {
		count += list_device(devices[i]->d_name, ports + count, IB_MOST_PORTS - count);
		free(devices[i]);
	}
	free(devices);
	return count;
}

bool ib_ports_or_interfaces_have(const union address *address)
{
	union address ports[IB_MOST_PORTS];

	if (!address_is_gid(address))
		return address_interface(address).text[0];
	for (size_t left = ib_ports_list(ports); left; left--)
		if (address_same_host(&ports[left - 1], address))
			return true;
	return false;
}

uint64_t ib_port_pkey(const struct device_facts *device, int index)
{
	return read_number(device, words_format("pkeys/%d", index).text);
}

int ib_port_pkey_index(const struct device_facts *device, uint64_t pkey)
{
	uint64_t entry;
	int limited = -1;

	for (int i = 0; (entry = ib_port_pkey(device, i)) != UNSET; i++) {
		if (cm_same_partition(entry, 0) || (pkey && !cm_same_partition(entry, pkey)))
			continue;
		if (entry & CM_FULL_MEMBER)
			return i;
		if (limited < 0)
			limited = i;
	}
	return limited;
}

void ib_port_describe(struct device_facts *device, uint64_t pkey)
{
	const uint64_t state = read_number(device, "state");

	device->awaits_manager = state == PORT_INIT || state == PORT_ARMED;
	device->lid = read_number(device, "lid");
	device->sm_lid = read_number(device, "sm_lid");
	device->pkey = ib_port_pkey(device, ib_port_pkey_index(device, pkey));
}

union address ib_port_use_gid(struct device_facts *device)
{
	union address address = { .any.sa_family = AF_UNSPEC };

	/*
	 * Set the full-member bit even for a limited member, as IPoIB does. A server warns of a
	 * REQ without it.
	 */
	address_read_gid(device->gid, or_default(device->pkey, 0) | CM_FULL_MEMBER, &address);
	device->addressing = ADDRESSING_GID;
	text_copy(device->address, sizeof(device->address), device->gid);
	return address;
}
