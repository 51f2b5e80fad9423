/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One of the cmstress processes that a rank runs, and the lines that it sends. */
#ifndef CMSTRESS_CMD_MESH_PART_H
#define CMSTRESS_CMD_MESH_PART_H

#include <stdio.h>
#include <sys/types.h>

#include "base/base.h"

struct rank_part {
	pid_t pid;
	int fd;
	char *buffer;
	size_t length, room, used;
	uint64_t heard_ns;
	bool ended; /* it has closed its descriptor */
	int wait_status;
	struct error failure; /* the text is empty unless it failed */
};

/* Runs @words with MESH_PART_VARIABLE set to @name. A failure shows in @part. */
void part_start(struct rank_part *part, const char *name, char **words);
/*
 * Returns the next line without its newline, or NULL if none comes within @wait_ms. The line is
 * valid until the next call. An error line is not returned, but kept in @part->failure. A process
 * that is silent for longer than @patience_ns is killed.
 */
char *part_read(struct rank_part *part, int wait_ms, uint64_t patience_ns);
void part_write(const struct rank_part *part, const void *bytes, size_t length);
/* Sends @signal unless it is 0, and waits. It is killed if it takes longer than @patience_ns. */
void part_end(struct rank_part *part, int signal, uint64_t patience_ns);

#endif
