/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * cmstress mesh. It executes the MPI helper, which runs cmstress again as each rank's server,
 * client and report process.
 */
#ifndef CMSTRESS_CMD_MESH_MESH_H
#define CMSTRESS_CMD_MESH_MESH_H

#include "client/client.h"
#include "cmd/mesh/pattern.h"
#include "report/outputs.h"
#include "server/server.h"

struct mesh_request {
	struct run_request run; /* of one pair */
	struct server_settings server;
	const struct report_request *report;
	enum pattern pattern;
	char **words; /* the whole command line */
};

/* Returns the exit status, or -1 with @err set. */
int mesh_take_part(struct mesh_request *mesh, struct error *err);
/* gather.c: the part that makes the report, from the lines of all the ranks. */
int mesh_gather(const struct mesh_request *mesh, FILE *in, struct error *err);

#endif
