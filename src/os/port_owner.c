// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/port_owner.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/system.h"
#include "os/wildcard.h"

enum column { COLUMN_LOCAL = 1, COLUMN_UID = 7, COLUMN_INODE = 9, COLUMNS };

/* Returns the inode of the first socket in that table with the port, or 0. */
static uint64_t find_socket(const char *table, uint16_t port, uint64_t *uid)
{
	const struct words suffix = words_format(":%04X", port);
	FILE *file = fopen(table, "re");
	uint64_t inode = 0;
	char line[512];

	while (file && !inode && fgets(line, sizeof(line), file)) {
		char *columns[COLUMNS], *rest;

		for (int i = 0; i < COLUMNS; i++)
			columns[i] = strtok_r(i ? NULL : line, " ", &rest);
		if (!columns[COLUMN_INODE] || !strstr(columns[COLUMN_LOCAL], suffix.text))
			continue;
		*uid = strtoull(columns[COLUMN_UID], NULL, 10);
		inode = strtoull(columns[COLUMN_INODE], NULL, 10);
	}
	if (file)
		fclose(file);
	return inode;
}

static uint64_t find_process(uint64_t inode)
{
	const struct words wanted = words_format("socket:[%" PRIu64 "]", inode);
	uint64_t pid = UNSET;
	wildcard_matches found = wildcard_find("/proc/[0-9]*/fd/*");

	for (size_t i = 0; i < found.count && pid == UNSET; i++) {
		struct words target = { "" };

		if (readlink(found.items[i], target.text, sizeof(target.text) - 1) > 0 &&
		    strcmp(target.text, wanted.text) == 0)
			pid = strtoull(found.items[i] + strlen("/proc/"), NULL, 10);
	}
	wildcard_free(&found);
	return pid;
}

struct port_owner port_owner_find(uint16_t port)
{
	struct port_owner owner = { UNSET, UNSET, { "" } };
	uint64_t inode = find_socket("/proc/net/udp", port, &owner.uid);

	if (!inode)
		inode = find_socket("/proc/net/udp6", port, &owner.uid);
	if (inode)
		owner.pid = find_process(inode);
	if (owner.pid != UNSET)
		system_read_line(pathname_format("/proc/%" PRIu64 "/comm", owner.pid).text,
				 owner.program.text, sizeof(owner.program.text));
	return owner;
}
