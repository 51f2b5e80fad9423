// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/gids.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <string.h>

#include "os/system.h"

#define GID_BYTES 16
/* An address handle has 8 bits for the index. */
#define MOST_GIDS 256
/* An IPoIB hardware address is four bytes of flags and QP number, then the GID. */
#define IPOIB_PREFIX_BYTES 4
/* The offset of the P_Key in the interface's broadcast address, whose GID contains it. */
#define IPOIB_PKEY_AT 8

struct words gids_read_port(const struct device_facts *device, const char *file)
{
	const struct pathname path = pathname_format(
		"/sys/class/infiniband/%s/ports/%" PRIu64 "/%s", device->name, device->port, file);
	struct words text;

	system_read_line(path.text, text.text, sizeof(text.text));
	return text;
}

static enum gid_type type_at(const struct device_facts *device, int index)
{
	const struct words file = words_format("gid_attrs/types/%d", index);

	return strcmp(gids_read_port(device, file.text).text, "RoCE v2") == 0 ? GID_ROCE_V2 :
										GID_ROCE_V1;
}

int gids_find(const struct device_facts *device, const uint8_t gid[16], enum gid_type type)
{
	for (int i = 0; i < MOST_GIDS; i++) {
		const struct words text = gids_read_port(device, words_format("gids/%d", i).text);
		uint8_t entry[GID_BYTES];

		if (inet_pton(AF_INET6, text.text, entry) != 1)
			break;
		if (memcmp(entry, gid, GID_BYTES) == 0 && type_at(device, i) == type)
			return i;
	}
	return -1;
}

static bool read_ipoib_address(const char *interface, const char *file, struct blob *hardware)
{
	const struct pathname path = pathname_format("/sys/class/net/%s/%s", interface, file);
	struct words text;

	return system_read_line(path.text, text.text, sizeof(text.text)) &&
	       units_read_hex(text.text, hardware) &&
	       hardware->length == IPOIB_PREFIX_BYTES + GID_BYTES;
}

uint64_t gids_ipoib_pkey(const uint8_t gid[16], const union address *address)
{
	const struct words interface = address_interface(address);
	struct blob own, broadcast;

	if (!read_ipoib_address(interface.text, "address", &own) ||
	    !read_ipoib_address(interface.text, "broadcast", &broadcast) ||
	    memcmp(own.bytes + IPOIB_PREFIX_BYTES, gid, GID_BYTES) != 0)
		return 0;
	return (uint64_t)broadcast.bytes[IPOIB_PKEY_AT] << 8 | broadcast.bytes[IPOIB_PKEY_AT + 1];
}
