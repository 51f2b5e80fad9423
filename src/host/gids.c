// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "host/gids.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "host/system.h"

#define GID_BYTES 16
/* An address handle has 8 bits for the index. */
#define MOST_GIDS 256
/* An IPoIB hardware address is four bytes of flags and QP number, then the GID. */
#define IPOIB_PREFIX_BYTES 4

static bool read_entry(const struct device_facts *device, const char *folder, int index,
		       struct words *text)
{
	char path[256];

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/%" PRIu64 "/%s/%d",
		 device->name, device->port, folder, index);
	return system_read_line(path, text->text, sizeof(text->text));
}

int gids_find(const struct device_facts *device, const uint8_t gid[16], enum gid_type *type)
{
	struct words text;
	int found = -1;

	for (int i = 0; i < MOST_GIDS && read_entry(device, "gids", i, &text); i++) {
		uint8_t entry[GID_BYTES];

		if (inet_pton(AF_INET6, text.text, entry) != 1 ||
		    memcmp(entry, gid, GID_BYTES) != 0)
			continue;
		found = i;
		*type = GID_ROCE_V1;
		if (read_entry(device, "gid_attrs/types", i, &text) &&
		    strcmp(text.text, "RoCE v2") == 0) {
			*type = GID_ROCE_V2;
			break;
		}
	}
	return found;
}

bool gids_serve_ipoib(const uint8_t gid[16], const union address *address)
{
	char path[160];
	struct words text;
	struct blob hardware;

	snprintf(path, sizeof(path), "/sys/class/net/%s/address", address_interface(address).text);
	return system_read_line(path, text.text, sizeof(text.text)) &&
	       units_read_hex(text.text, &hardware) &&
	       hardware.length == IPOIB_PREFIX_BYTES + GID_BYTES &&
	       memcmp(hardware.bytes + IPOIB_PREFIX_BYTES, gid, GID_BYTES) == 0;
}
