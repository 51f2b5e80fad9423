// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cm/cma_header.h"

#include <string.h>

bool cm_gid_is_ipv4(const uint8_t *gid)
{
	static const uint8_t prefix[CM_IPV4_AT] = { [10] = 0xff, 0xff };

	return memcmp(gid, prefix, sizeof(prefix)) == 0;
}

/* A GID has ::ffff before an IPv4 address, but rdma_cm's header has only zeros there. */
static void set_address(struct cm_mad *request, enum cm_field field, const uint8_t *gid)
{
	uint8_t address[CM_GID_BYTES];

	memcpy(address, gid, sizeof(address));
	if (cm_gid_is_ipv4(gid))
		memset(address, 0, CM_IPV4_AT);
	cm_set_bytes(request, field, address, sizeof(address));
}

void cma_header_set_addresses(struct cm_mad *request, const uint8_t *source,
			      const uint8_t *destination)
{
	cm_set(request, CM_IP_VERSION, cm_gid_is_ipv4(destination) ? 4 : 6);
	set_address(request, CM_SOURCE_IP, source);
	set_address(request, CM_DESTINATION_IP, destination);
}

bool cm_req_is_usable(const struct cm_mad *req, bool on_gid)
{
	const uint64_t ip_version = cm_get(req, CM_IP_VERSION);

	if (cm_get(req, CM_TRANSPORT) || cm_get(req, CM_CMA_VERSION))
		return false;
	return on_gid || ip_version == 4 || ip_version == 6;
}
