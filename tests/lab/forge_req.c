// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Sends one REQ that cmstress would refuse to: it has the longest timers, and can name another
 * address for its answers.
 * usage: forge-req FROM TO NAMED PORT [HEX_DATA]
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/units.h"
#include "engine/mad/link.h"
#include "os/system.h"

int main(int argc, char **argv)
{
	static struct device_facts device = { .transport = TRANSPORT_ROCE };
	struct link_setup setup = { .device = &device };
	struct blob data = { .length = 0 };
	union address to, named;
	struct mad_link link;
	struct cm_path path;
	struct cm_mad req;
	struct error err;
	struct plan plan;

	if (argc < 5 || !address_read(argv[1], &setup.local) || !address_read(argv[2], &to) ||
	    !address_read(argv[3], &named) || (argc > 5 && !units_read_hex(argv[5], &data)))
		return STATUS_USAGE;
	plan_init(&plan);
	plan.engine = ENGINE_UDP;
	setup.plan = &plan;
	setup.peer = &to;
	if (link_open(&link, &setup, &err)) {
		puts(err.text);
		return STATUS_CANNOT_RUN;
	}
	path = link.path;
	address_to_gid(&named, path.local_gid);
	address_to_gid(&named, path.local_ip);
	cm_compose_req(&req, &path, (uint16_t)strtoul(argv[4], NULL, 10));
	cm_set(&req, CM_LOCAL_ID, system_random());
	cm_set(&req, CM_GUID, system_random());
	cm_set(&req, CM_TIMEOUT, cm_largest(CM_TIMEOUT));
	cm_set_bytes(&req, CM_DATA, data.bytes, data.length);
	return link_send(&link, &link.peer, &req) || link_close(&link);
}
