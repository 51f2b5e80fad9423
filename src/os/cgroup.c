// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/cgroup.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

/* A number in one of a group's files: after @key, on the line that starts with @line. */
struct cgroup_reading {
	const char *file, *line, *key;
};

/* Finds the first line that begins with @start, and copies the remainder of it to @rest. */
static bool read_after(const char *path, const char *start, char *rest, size_t size)
{
	FILE *file = fopen(path, "re");
	char line[PATH_MAX];
	bool found = false;

	if (!file)
		return false;
	while (!found && fgets(line, sizeof(line), file))
		found = strncmp(line, start, strlen(start)) == 0;
	fclose(file);
	if (found)
		snprintf(rest, size, "%.*s", (int)strcspn(line + strlen(start), "\n"),
			 line + strlen(start));
	return found;
}

static uint64_t read_number(const char *group, const struct cgroup_reading *reading)
{
	const struct pathname path = pathname_format(CGROUP_ROOT "%s/%s", group, reading->file);
	char rest[PATH_MAX], *end;
	const char *at;
	uint64_t number;

	if (!read_after(path.text, reading->line, rest, sizeof(rest)) ||
	    !(at = strstr(rest, reading->key)))
		return UNSET;
	at += strlen(reading->key);
	number = strtoull(at, &end, 10);
	return end == at ? UNSET : number;
}

/* A limit also binds every descendant group, so this checks each group up to the root. */
static struct cgroup_room least_room(struct cgroup_reading limit, struct cgroup_reading use)
{
	struct cgroup_room least = { UNSET, UNSET, { "" } };
	char group[PATH_MAX], *slash;

	if (!read_after("/proc/self/cgroup", "0::", group, sizeof(group)))
		return least;
	do {
		const uint64_t most = read_number(group, &limit);
		const uint64_t left = most - min_u64(most, or_default(read_number(group, &use), 0));

		if (most != UNSET && left < least.left)
			least = (struct cgroup_room){ left, most,
						      words_format("%s", *group ? group : "/") };
		slash = strrchr(group, '/');
		if (slash)
			*slash = '\0';
	} while (slash);
	return least;
}

struct cgroup_room cgroup_tasks(void)
{
	return least_room((struct cgroup_reading){ "pids.max", "", "" },
			  (struct cgroup_reading){ "pids.current", "", "" });
}

struct cgroup_room cgroup_memory(void)
{
	return least_room((struct cgroup_reading){ "memory.max", "", "" },
			  (struct cgroup_reading){ "memory.stat", "anon ", "" });
}

struct cgroup_room cgroup_rdma(const char *device, const char *resource)
{
	const struct words line = words_format("%s ", device), key = words_format("%s=", resource);

	return least_room((struct cgroup_reading){ "rdma.max", line.text, key.text },
			  (struct cgroup_reading){ "rdma.current", line.text, key.text });
}
