// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/drops.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/system.h"

/* Matches a RoCE v2 MAD to QP 1 by class and attribute. Offsets are bits from the UDP header. */
#define CM_PACKET "udp dport 4791 @th,104,24 1 @th,232,8 7 @th,352,16 %#x"

/*
 * The same match on the lab's emulated InfiniBand cable, with offsets from the LRH. Its frames
 * always have room for a GRH.
 */
#define CM_FRAME "ether type 0x88b5 @nh,424,24 1 @nh,552,8 7 @nh,672,16 %#x"

static struct words new_table_name(const char *family)
{
	return words_format("%s cmstress_%" PRIx64, family, system_random());
}

int drops_check_available(struct error *err)
{
	struct netfilter *netfilter = netfilter_open(err);
	const struct words add =
		words_format("add table %s { flags owner; }", new_table_name("inet").text);
	const bool works = netfilter && netfilter_run(netfilter, add.text, err);

	netfilter_close(netfilter);
	return works ? 0 : -1;
}

static int lock_pair(struct drops *drops, uint64_t job, const struct drop_path *path,
		     struct error *err)
{
	/* A cable joins just two ports, so its name identifies the pair at any addresses. */
	const struct words here =
		*path->cable ? words_format("%s", path->cable) : address_text(path->local, false);
	const struct words there =
		*path->cable ? words_format("its other end") : address_text(path->peer, false);
	char name[2 * sizeof(here.text) + 32];

	/*
	 * Lock the pair under this job's name first. If that is taken, another run of the same job
	 * already holds the pair's general lock, and we may share it.
	 */
	for (int own_job = 1; own_job >= 0; own_job--) {
		int lock_fd;

		snprintf(name, sizeof(name), "cmsd%" PRIx64 " %s %s", own_job ? job : 0, here.text,
			 there.text);
		lock_fd = system_lock_name(name);
		if (lock_fd >= 0)
			drops->locks[drops->lock_count++] = lock_fd;
		else if (lock_fd != -EADDRINUSE)
			return error_set(err, STATUS_CANNOT_RUN,
					 "cannot reserve this pair of addresses for --drop: %s",
					 strerror(-lock_fd));
		else if (own_job)
			return 0;
		else
			return error_set(err, STATUS_CANNOT_RUN,
					 "another run is already dropping packets between %s and "
					 "%s, and a drop rule cannot tell the two runs' packets "
					 "apart. Wait for that run to end",
					 here.text, there.text);
	}
	return 0;
}

/* Selects the first N matching packets, or an exact share of them that is evenly spaced. */
static void write_selection(FILE *out, const struct drop *drop)
{
	uint64_t divisor = WHOLE_SHARE, rest = drop->share, taken, among;

	if (drop->first) {
		fprintf(out, "numgen inc mod 4000000000 < %" PRIu64, drop->first);
		return;
	}
	while (rest) {
		const uint64_t remainder = divisor % rest;

		divisor = rest;
		rest = remainder;
	}
	taken = drop->share / divisor;
	among = WHOLE_SHARE / divisor;
	if (taken == among)
		return;
	fprintf(out, "numgen inc mod %" PRIu64 " {", among);
	for (uint64_t i = 0; i < taken; i++)
		fprintf(out, "%s %" PRIu64, i ? "," : "", i * among / taken);
	fputs(" }", out);
}

/*
 * No peer's text can reach nftables: the rule has only numbers and addresses that this process
 * formatted, and the kernel's name for the cable.
 */
static void write_match(FILE *out, const struct drop_path *path, unsigned int attribute)
{
	const char *family = path->local->any.sa_family == AF_INET6 ? "ip6" : "ip";

	if (*path->cable)
		fprintf(out, "type filter hook ingress device \"%s\" priority -300\n" CM_FRAME " ",
			path->cable, attribute);
	else
		fprintf(out,
			"type filter hook input priority -300\n%s saddr %s %s daddr %s " CM_PACKET
			" ",
			family, address_text(path->peer, false).text, family,
			address_text(path->local, false).text, attribute);
}

static void write_rules(FILE *out, const struct drops *drops, const struct drop_path *path)
{
	fprintf(out, "table %s {\nflags owner\n", drops->table.text);
	for (int message = 0; message < FAULT_MESSAGE_COUNT; message++) {
		const char *name = fault_message_names[message];

		if (drops->dropped[message] == UNSET)
			continue;
		fprintf(out, "counter dropped_%s {}\nchain drop_%s {\n", name, name);
		write_match(out, path, (unsigned int)(CM_ATTRIBUTE_REQ + message));
		write_selection(out, &drops->rules[message]);
		fprintf(out, " counter name dropped_%s drop\n}\n", name);
	}
	fputs("}\n", out);
}

static int add_rules(struct drops *drops, const struct drop_path *path, struct error *err)
{
	char *text = NULL;
	size_t length;
	FILE *out = memory_check(open_memstream(&text, &length));
	bool added;

	drops->table = new_table_name(*path->cable ? "netdev" : "inet");
	write_rules(out, drops, path);
	memory_check(fclose(out) ? NULL : text);
	drops->netfilter = netfilter_open(err);
	added = drops->netfilter && netfilter_run(drops->netfilter, text, err);
	free(text);
	return added ? 0 : error_prefix(err, "--drop");
}

int drops_open(struct drops *drops, const struct plan *plan, enum role role, uint64_t job,
	       const struct drop_path *path, struct error *err)
{
	bool any = false;

	*drops = (struct drops){ 0 };
	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++) {
		const bool here = plan_drops_at(plan, message, role);

		drops->dropped[message] = here ? 0 : UNSET;
		if (here)
			drops->rules[message] = plan->faults.drop[message];
		any |= here;
	}
	if (!fault_drops_any(&plan->faults) || !plan_uses_only_kernels(plan))
		return 0;
	if (lock_pair(drops, job, path, err))
		return -1;
	return any ? add_rules(drops, path, err) : 0;
}

bool drops_pending(const struct drops *drops)
{
	for (int message = 0; drops->netfilter && message < FAULT_MESSAGE_COUNT; message++)
		if (drops->rules[message].first)
			return true;
	return false;
}

void drops_update(struct drops *drops)
{
	static const char key[] = "packets ";

	for (int message = 0; drops->netfilter && message < FAULT_MESSAGE_COUNT; message++) {
		const char *name = fault_message_names[message], *table = drops->table.text,
			   *output;
		struct drop *rule = &drops->rules[message];
		char command[512];
		struct error err;

		if (!rule->first && !rule->share)
			continue;
		snprintf(command, sizeof(command), "list counter %s dropped_%s", table, name);
		output = netfilter_run(drops->netfilter, command, &err);
		output = output ? strstr(output, key) : NULL;
		if (output)
			drops->dropped[message] = strtoull(output + strlen(key), NULL, 10);
		if (!rule->first || drops->dropped[message] < rule->first)
			continue;
		snprintf(command, sizeof(command), "flush chain %s drop_%s", table, name);
		if (netfilter_run(drops->netfilter, command, &err))
			rule->first = 0;
	}
}

void drops_close(struct drops *drops)
{
	netfilter_close(drops->netfilter);
	drops->netfilter = NULL;
	while (drops->lock_count)
		close(drops->locks[--drops->lock_count]);
}
