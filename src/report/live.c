// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/live.h"

#include <inttypes.h>
#include <string.h>

#include "result/facts_fields.h"

/* The most groups of stuck ids that a line of watch names. */
#define GROUPS_IN_LINE 3

static struct line owner_of(const struct live_group *group)
{
	if (group->pid == UNSET && !group->program.text[0])
		return line_format("a program in another pid namespace");
	if (group->pid == UNSET)
		return line_format("the kernel's %s", group->program.text);
	return line_format("%s (pid %" PRIu64 "%s)",
			   group->program.text[0] ? group->program.text : "a program", group->pid,
			   group->is_stopped ? ", stopped" : "");
}

struct line live_describe_listener(const struct live_group *group)
{
	return line_format("%s on %s, by %s", group->local.text, group->device.text,
			   owner_of(group).text);
}

static const struct {
	const char *what, *advice;
} waits[] = {
	[LIVE_RESOLVING] = { "has not found the address or path of",
			     "Run 'cmstress doctor --bare -p 0 -s HOST' against that peer" },
	[LIVE_AWAITS_ACCEPT] = { "does not accept or reject the request from",
				 "The kernel has the request. Find out why the program does not "
				 "read its CM events" },
	[LIVE_AWAITS_REPLY] = { "has not completed its connect to",
				"No reply has come, or the program has not read it. Run 'cmstress "
				"doctor --bare -p 0 -s HOST' against that peer, and 'cmstress "
				"doctor' on it" },
	[LIVE_AWAITS_DREP] = { "has a QP in the error state and has not finished closing its "
			       "connection to",
			       "Either its DREQ is unanswered, or it keeps a cm_id that failed or "
			       "was rejected. To tell which, run 'cmstress doctor' on that peer" },
	[LIVE_AWAITS_DISCONNECT] = { "has not answered the disconnect from",
				     "The kernel sends no DREP until the program calls "
				     "rdma_disconnect() or destroys the cm_id" },
};

struct line live_describe_stuck(const struct live_group *group)
{
	struct line line = line_format("%s %s %s", owner_of(group).text, waits[group->step].what,
				       group->peer.text);

	if (group->count > 1)
		LINE_APPEND(line, " and %" PRIu64 " more", group->count - 1);
	LINE_APPEND(line, ", at %s on %s, for %s or longer", group->local.text, group->device.text,
		    units_ns(group->seen_for_ns).text);
	return line;
}

struct line live_advise(const struct live_group *group)
{
	if (group->is_stopped)
		return line_format(
			"The process is stopped. To continue it, run 'kill -CONT %" PRIu64 "'",
			group->pid);
	return line_format("%s", waits[group->step].advice);
}

static struct line list_messages(const uint64_t *counts)
{
	struct line list = { "" };

	for (int message = 0; message < CM_MESSAGE_COUNT; message++)
		if (counts[message])
			LINE_APPEND(list, "%s%" PRIu64 " %s", list.text[0] ? ", " : "",
				    counts[message], cm_message_titles[message]);
	return list.text[0] ? list : line_format("none");
}

static bool awaits_answer(const struct live_host *host, const struct live_port *port)
{
	EACH(group, host->stuck)
		if ((group->step == LIVE_AWAITS_REPLY || group->step == LIVE_AWAITS_DREP) &&
		    strcmp(group->device.text, port->device.text) == 0)
			return true;
	return false;
}

struct line live_describe_resends(const struct live_host *host, const struct live_port *port)
{
	struct line line =
		line_format("in %s, %s:%" PRIu64 " counted %s of its own and %s from peers",
			    units_ns(host->window_ns).text, port->device.text, port->number,
			    list_messages(port->resent).text, list_messages(port->duplicates).text);

	if (awaits_answer(host, port))
		LINE_APPEND(line,
			    ". A stuck connection's resends are counted only when its wait ends");
	return line;
}

void live_write_text(FILE *out, const struct live_host *host)
{
	fprintf(out, "%s %zu listening, %zu connected, %" PRIu64 " stuck",
		units_date(host->unix_us, false).text, host->listeners.count, host->connected,
		live_host_stuck(host));
	if (!host->devices || !host->is_whole)
		fputs(host->devices ? "; the kernel did not list every cm_id" : "; no RDMA device",
		      out);
	EACH(port, host->ports)
		if (live_port_saw_resends(port))
			fprintf(out, "; resends: %s", live_describe_resends(host, port).text);
	for (size_t i = 0; i < min_u64(host->stuck.count, GROUPS_IN_LINE); i++)
		fprintf(out, "; %s", live_describe_stuck(&host->stuck.items[i]).text);
	fputc('\n', out);
}

#define OWNER struct live_group
static const struct field group_fields[] = {
	{ TEXT("device", device.text, NONE) },
	{ TEXT("program", program.text, NONE) },
	{ MEASURE("pid", pid, NONE) },
	{ FLAG("stopped", is_stopped) },
	{ CHOICE("step", step, NONE, live_step_names) },
	{ TEXT("local", local.text, NONE) },
	{ TEXT("peer", peer.text, NONE) },
	{ COUNT("count", count, NONE) },
	{ 0 },
};
#undef OWNER

#define OWNER struct live_port
static const struct field live_port_fields[] = {
	{ TEXT("device", device.text, NONE) },
	{ COUNT("port", number, NONE) },
	{ COUNT("resent.*", resent[0], NONE), .names = cm_message_names },
	{ COUNT("duplicates.*", duplicates[0], NONE), .names = cm_message_names },
	{ GROUP("counters", counters, NONE, counter_fields) },
	{ 0 },
};
#undef OWNER

#define OWNER struct live_host
static const struct field live_host_fields[] = {
	{ FLAG("complete", is_whole) },
	{ COUNT("connected", connected, NONE) },
	{ ITEMS("listeners", LIST, listeners, NONE, group_fields) },
	{ ITEMS("stuck", LIST, stuck, NONE, group_fields) },
	{ ITEMS("ports", LIST, ports, NONE, live_port_fields) },
	{ 0 },
};
#undef OWNER

json_t *live_to_json(const struct live_host *host)
{
	json_t *doc = fields_write(live_host_fields, host);

	doc_set(doc, "time", doc_of_text(units_date(host->unix_us, true).text));
	doc_set(doc, "seconds", doc_of_number((double)microseconds(host->window_ns) / 1e6));
	return doc;
}

void live_write_json(FILE *out, const struct live_host *host)
{
	json_t *doc = live_to_json(host);

	json_dumpf(doc, out, JSON_COMPACT);
	fputc('\n', out);
	json_decref(doc);
}
