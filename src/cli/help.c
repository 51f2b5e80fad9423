// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* --help, which fits on a screen, and --help all. The options' own lines come from their tables. */
#include <string.h>

#include "cli/settings.h"
#include "report/ladder.h"

#define USAGE_COLUMNS 24
#define TEXT_COLUMNS 53

struct topic {
	const char *introduction; /* ends with the examples */
	const char *options; /* the names of those that matter most */
	const char *page;
};

static const struct topic topics[] = {
	[COMMAND_RUN] = { "cmstress tests the InfiniBand and RoCE connection manager (CM).\n\n"
			  "  cmstress -l                      start the server, on the other host\n"
			  "  cmstress verify --all -s HOST    qualify both hosts, with one "
			  "verdict\n"
			  "  cmstress -s HOST -c 3000         open 3000 connections, and close "
			  "them\n"
			  "  cmstress doctor -s HOST          find out why connections fail\n"
			  "  cmstress report FILE             read a saved result or a packet "
			  "capture\n"
			  "  cmstress compare OLD NEW         show what changed between two "
			  "results\n"
			  "  cmstress-lab verify --all        test a kernel in QEMU, with no "
			  "adapter\n\n"
			  "The other subcommands are sweep, watch, mesh and timeouts.\n",
			  "server listen bind connections messages size rate window hold drop "
			  "require json html verbose",
			  "cmstress(1) and cmstress-guide(7)" },
	[COMMAND_SERVER] = { "The server answers cmstress clients. Each client decides what is "
			     "run.\n\n"
			     "  cmstress -l                               serve any client\n"
			     "  cmstress -l --key-file key                serve only those with "
			     "the secret\n"
			     "  cmstress -l --allow-drop --allow-explore  allow more tests, on a "
			     "test host\n",
			     "bind port key-file allow allow-drop allow-hang allow-explore once "
			     "max-connections max-memory quiet",
			     "cmstress(1)" },
	[COMMAND_BARE_SERVER] = { "A bare server accepts connections from any rdma_cm program.\n\n"
				  "  cmstress -l --bare -p 7174       listen on RDMA port 7174\n",
				  "bind port connections private-data reject engine deadline json",
				  "cmstress(1)" },
	[COMMAND_VERIFY] = { "verify checks a kernel's CM against scenarios whose right outcome is "
			     "known.\n\n"
			     "  cmstress verify --all -s HOST --json r.json  qualify both hosts\n"
			     "  cmstress verify --failed r.json -s HOST      run what did not "
			     "pass\n"
			     "  cmstress verify -s HOST --engine udp         run the packet "
			     "scenarios\n"
			     "  cmstress verify -s HOST reject mine/         run one, and a folder "
			     "of yours\n"
			     "  cmstress verify -s HOST --explore 1m         look for new faults\n",
			     "server all failed engine list show repeats explore seed save json "
			     "html junit verbose",
			     "cmstress-verify(1)" },
	[COMMAND_DOCTOR] = { "doctor says why connections fail, or whether a run would.\n\n"
			     "  cmstress doctor                       check this host and its "
			     "programs\n"
			     "  cmstress doctor -s HOST -c 3000       check both hosts, and the "
			     "path\n"
			     "  cmstress doctor -s HOST --bare -p 0   check the path to any RDMA "
			     "host\n",
			     "server bind port bare connections size tos no-probe json html junit "
			     "quiet",
			     "cmstress-doctor(1)" },
	[COMMAND_REPORT] = { "report reads saved results or packet captures, and writes them in "
			     "any format.\n\n"
			     "  cmstress report r.json --html r.html       make a page of a "
			     "result\n"
			     "  cmstress report a.json b.json --json all.json   join several "
			     "results\n"
			     "  cmstress report cm.pcap                    judge any program's CM "
			     "traffic\n",
			     "json html junit csv require verbose", "cmstress-report(1)" },
	[COMMAND_COMPARE] = { "compare shows what changed from the saved result A to the saved "
			      "result B.\n\n"
			      "  cmstress compare old.json new.json             two runs, or two "
			      "of verify\n"
			      "  cmstress compare old-*.json --vs new-*.json    tell a change from "
			      "noise\n",
			      "vs fail-on-regression tolerance rows", "cmstress-report(1)" },
	[COMMAND_SWEEP] = { "sweep finds the highest rate, window or number of connections that "
			    "passes.\n\n"
			    "  cmstress sweep rate -s HOST --require 'connect.p99<50ms'\n"
			    "  cmstress sweep connections -s HOST --to 100k\n",
			    "server from to repeats require connections messages json html",
			    "cmstress-sweep(1)" },
	[COMMAND_WATCH] = { "watch monitors other hosts with small runs, or this host's own "
			    "connections.\n\n"
			    "  cmstress watch --metrics cm.prom                   watch this host\n"
			    "  cmstress watch -s HOST,HOST --metrics cm.prom      watch other "
			    "hosts\n",
			    "server hosts interval duration metrics json require connections "
			    "key-file",
			    "cmstress-watch(1)" },
	[COMMAND_MESH] = { "mesh makes many hosts connect to each other at once.\n\n"
			   "  mpirun -n 16 cmstress mesh -c 100 --html mesh.html\n",
			   "pattern bind connections messages size rate require json html",
			   "cmstress-mesh(1)" },
	[COMMAND_TIMEOUTS] = { "timeouts shows what the CM's timeout exponents mean in time.\n\n"
			       "  cmstress timeouts 14 20                            two "
			       "exponents, or else all\n"
			       "  cmstress timeouts --measure -s HOST --engine udp   measure a "
			       "server's timers\n",
			       "measure server engine ack-delay expect-cm-timeout json",
			       "cmstress-verify(1)" },
};

/* The first ten are those of cmstress(1), and the rest are the subcommands. */
static const struct {
	const char *heading, *options;
} sections[] = {
	{ "Addresses", "server hosts listen bind addressing pkey port key-file rdma-addr tos" },
	{ "Engine", "engine lid gid roce-version" },
	{ "Work",
	  "connections messages size first signal-every managed-qp no-qp qpn-base srq cq-size "
	  "workers backlog initiator-depth responder-resources preset bare private-data" },
	{ "Pace", "window disconnect-window rate disconnect-rate arrivals seed hold rounds "
		  "lifetime duration" },
	{ "Closing", "closer timewait linger" },
	{ "Timers", "ack-timeout packet-lifetime cm-timeout cm-retries retry-count rnr-retry "
		    "resolve-timeout resolve-retries connect-timeout disconnect-timeout "
		    "peer-timeout expect-cm-timeout expect-cm-retries" },
	{ "Stopping", "deadline max-failures no-probe" },
	{ "Faults", "delay reject abort bad-key stale-qpn no-listener shrink-cq drop repeat" },
	{ "Output",
	  "json csv html junit pcap trace require dry-run quiet verbose check-usage help version" },
	{ "Server", "allow allow-drop allow-hang allow-explore once max-clients max-connections "
		    "max-memory max-delay max-line max-idle" },
	{ "verify", "all failed list show repeats explore save" },
	{ "timeouts", "ack-delay measure" },
	{ "sweep", "from to" },
	{ "compare", "vs rows fail-on-regression tolerance" },
	{ "watch", "interval metrics" },
	{ "mesh", "pattern" },
};

static void put_option(FILE *out, const struct option_row *row)
{
	struct words usage = row->letter ? words_format("-%c, --%s", row->letter, row->name) :
					   words_format("    --%s", row->name);
	struct line text = line_format("%s", row->help), part;

	if (row->argument)
		LINE_APPEND(usage, " %s", row->argument);
	for (size_t i = 0; row->choices && row->choices[i]; i++)
		LINE_APPEND(usage, "%c%s", i ? '|' : ' ', row->choices[i]);
	if (row->initial)
		LINE_APPEND(text, " (%s)", row->initial);
	if (strlen(usage.text) > USAGE_COLUMNS) {
		fprintf(out, "  %s\n", usage.text);
		usage.text[0] = '\0';
	}
	for (const char *rest = text.text; *rest; usage.text[0] = '\0') {
		rest = ladder_fold(rest, TEXT_COLUMNS, &part);
		fprintf(out, "  %-*s %s\n", USAGE_COLUMNS, usage.text, part.text);
	}
}

/* With no subcommand, help is for all of them. */
static void put_options(FILE *out, enum command command, const char *heading, const char *names)
{
	struct line copy = line_format("%s", names);

	for (char *rest = copy.text; rest;) {
		const char *name = strsep(&rest, " ");
		const struct option_row *row = option_find(cli_options, name);

		if (!row)
			row = option_find(plan_options, name);
		if (command != COMMAND_RUN && !settings_takes(command, row))
			continue;
		if (heading)
			fprintf(out, "\n%s:\n", heading);
		heading = NULL;
		put_option(out, row);
	}
}

void settings_help(FILE *out, enum command command, bool all)
{
	const struct topic *topic = &topics[command];

	fputs(topic->introduction, out);
	if (!all) {
		put_options(out, command, "Common options", topic->options);
		fprintf(out, "\n'--help all' lists every option. See also %s.\n", topic->page);
		return;
	}
	for (size_t i = 0; i < COUNT_OF(sections); i++)
		put_options(out, command, sections[i].heading, sections[i].options);
	fprintf(out,
		"\nDefaults are in brackets. Times take us, ms, s, m or h; counts take k; and "
		"bytes\n"
		"take KiB, MiB or GiB. See also %s.\n",
		topic->page);
}
