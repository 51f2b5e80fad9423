// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Looks for what the kernel has kept of a round after all its ids were destroyed. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "caller/state.h"
#include "caller/ucma_write.h"
#include "observe/audit.h"
#include "os/system.h"
#include "os/wildcard.h"

#define MOST_LOOKS 10
#define LOOK_GAP_US 50000

/* /proc/net/igmp has a line for each interface, and under it an indented one for each group. */
int leftovers_group_users(const struct places *places, uint32_t group)
{
	FILE *file = fopen("/proc/net/igmp", "re");
	union padded_address address;
	unsigned long users = 0;
	char line[128], *rest;

	if (!file)
		return -errno;
	places_group(places, AF_INET, group, &address);
	while (fgets(line, sizeof(line), file))
		if (line[0] == '\t' &&
		    strtoul(line, &rest, 16) == address.address.v4.sin_addr.s_addr)
			users += strtoul(rest, NULL, 10);
	fclose(file);
	return (int)users;
}

static uint64_t count_memberships(const struct places *places)
{
	uint64_t users = 0;

	for (uint32_t group = 1; group <= CALL_GROUPS; group++) {
		const int count = leftovers_group_users(places, group);

		if (count > 0)
			users += (uint64_t)count;
	}
	return users;
}

void leftovers_note(struct call_round *round)
{
	round->group_users = count_memberships(round->places);
}

static uint64_t count_ids(const struct journal *journal)
{
	pid_t threads[JOURNAL_THREADS];

	for (size_t i = 0; i < JOURNAL_THREADS; i++)
		threads[i] = journal->threads[i].tid;
	return audit_cm_ids(journal->setup.device.name, threads, JOURNAL_THREADS);
}

/* rdma_get_request() loses the new id and its channel if it cannot make the QP. */
static bool holds_a_channel(void)
{
	struct stat device, file;
	bool holds = false;
	wildcard_matches found;

	if (stat(UCMA_DEVICE, &device))
		return false;
	found = wildcard_find("/proc/self/fd/*");
	for (size_t i = 0; i < found.count; i++)
		holds |= !stat(found.items[i], &file) && S_ISCHR(file.st_mode) &&
			 file.st_rdev == device.st_rdev;
	wildcard_free(&found);
	return holds;
}

/* Returns what is left, or NULL. */
static const char *find_leftover(struct call_round *round)
{
	if (or_default(count_ids(round->journal), 0) > round->leaked_ids)
		return "the kernel kept an id";
	EACH(bound, round->bound)
		if (ucma_port_is_taken(bound->ps, bound->port))
			return "a port stayed bound";
	if (round->has_joined && count_memberships(round->places) > round->group_users)
		return "a multicast membership was left behind";
	return NULL;
}

void leftovers_check(struct call_round *round)
{
	struct journal_thread *thread = &round->journal->threads[0];
	const char *leftover;

	/* The search reads lists that a faulty kernel may have left locked. */
	thread->call = (struct journal_entry){ .op = CALL_BIND_ADDR };
	thread->since_ns = system_now_ns();
	/* Another thread, or the other end if it is on this host, may still be closing a channel. */
	for (int looks = 1; (leftover = find_leftover(round)) && looks < MOST_LOOKS; looks++)
		usleep(LOOK_GAP_US);
	thread->since_ns = 0;
	if (!leftover)
		return;
	if (holds_a_channel())
		round->is_worn_out = true;
	else
		round_fail(round, CALLS_LEAKED, 0, "%s after all ids had been destroyed", leftover);
	/* What is left stays, and later rounds are not to be blamed for it. */
	round->leaked_ids = or_default(count_ids(round->journal), 0);
	leftovers_note(round);
}
