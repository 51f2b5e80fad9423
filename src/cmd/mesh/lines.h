/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What passes between a mesh rank's MPI helper and the three cmstress processes
 * that it runs: lines on MESH_FD, each starting with one of these letters.
 */
#ifndef CMSTRESS_CMD_MESH_LINES_H
#define CMSTRESS_CMD_MESH_LINES_H

#define MESH_FD 3
/* Says which of "server", "client" and "report" a process is. */
#define MESH_PART_VARIABLE "CMSTRESS_MESH_PART"

enum mesh_line {
	MESH_KEY = 'K', /* to the server and the client, first of all: the job's key */
	MESH_PORT = 'P', /* server: the TCP port that it listens on */
	MESH_ADDRESS = 'A', /* client: this rank's RDMA address */
	MESH_SELF = 'I', /* to the client: job, rank and label */
	MESH_TARGET = 'T', /* to the client: label, port and address, if the rank started */
	MESH_GO = 'G', /* to the client: start, or pass the barrier; from the report: ready */
	MESH_AT_BARRIER = 'B',
	MESH_HEARTBEAT = 'H',
	/* The remaining kinds of line are passed on to the report. */
	MESH_ROW = 'C', /* a line of CSV */
	MESH_RESULT = 'R', /* JSON */
	MESH_ERROR =
		'E', /* an error's text; the helper prefixes the number of pairs that were lost */
};

#endif
