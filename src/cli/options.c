// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The options that are not part of a plan, and which subcommands take each option. */
#include <arpa/inet.h>
#include <string.h>

#include "cli/settings.h"
#include "cmd/mesh/pattern.h"

#define AT(member) offsetof(struct settings, member)
#define IN(command) (1U << COMMAND_##command)
#define CLIENTS (IN(RUN) | IN(DOCTOR) | IN(VERIFY) | IN(SWEEP) | IN(TIMEOUTS) | IN(WATCH))
#define SERVERS (IN(SERVER) | IN(BARE_SERVER))
#define PLANNERS (IN(RUN) | IN(BARE_SERVER) | IN(DOCTOR) | IN(SWEEP) | IN(MESH) | IN(WATCH))
#define REPORTERS (IN(RUN) | IN(BARE_SERVER) | IN(DOCTOR) | IN(REPORT) | IN(MESH))
#define EVERYWHERE (~0U)

const char *const command_names[] = { "timeouts", "doctor", "verify", "sweep", "report",
				      "compare",  "mesh",   "watch",  NULL };

static int read_allowed(void *field, const char *text, struct error *err)
{
	struct allowed *allowed = field;

	for (;; text++) {
		const struct words item = words_format("%.*s", (int)strcspn(text, ","), text);

		if (allowed->count == MOST_ALLOWED)
			return error_set(err, STATUS_USAGE, "there can be at most %d subnets",
					 MOST_ALLOWED);
		if (!subnet_read(item.text, &allowed->list[allowed->count++]))
			return error_set(err, STATUS_USAGE,
					 "'%s' is not an address or a subnet such as 192.0.2.0/24",
					 item.text);
		text += strcspn(text, ",");
		if (!*text)
			return 0;
	}
}

static int read_gid(void *field, const char *text, struct error *err)
{
	struct words *gid = field;
	struct words copy = words_format("%s", text);
	struct in6_addr parsed;

	*gid = words_format("%s", text_trim(copy.text));
	if (inet_pton(AF_INET6, gid->text, &parsed) != 1)
		return error_set(err, STATUS_USAGE,
				 "'%.60s' is not a GID such as fe80::2:c903:0:1491", text);
	return 0;
}

static int read_tolerance(void *field, const char *text, struct error *err)
{
	if (!units_read_share(text, field))
		return error_set(err, STATUS_USAGE, "'%.60s' is not a share from 0%% to 100%%",
				 text);
	return 0;
}

#define ROW(name_, kind_, argument_, member, scope_)                                        \
	.name = (name_), .kind = OPTION_##kind_, .argument = (argument_), .at = AT(member), \
	.scope = (scope_)
#define SWITCH(name_, member, scope_) ROW(name_, FLAG, NULL, member, scope_)

const struct option_row cli_options[] = {
	{ ROW("server", CUSTOM, "HOST,...", hosts, CLIENTS), .letter = 's', .read = hosts_add_list,
	  .help = "the server; with none, both ends are here" },
	{ ROW("hosts", TEXT, "FILE", hosts_file, CLIENTS),
	  .help = "a file that lists the servers" },
	{ SWITCH("listen", listen, SERVERS), .letter = 'l', .help = "be the server" },
	{ ROW("bind", TEXT, "WHERE", server.bind, CLIENTS | SERVERS | IN(MESH)), .letter = 'b',
	  .help = "local address, interface, subnet or DEVICE:PORT" },
	{ ROW("port", COUNT, "N", server.port, CLIENTS | SERVERS), .letter = 'p', .initial = "7471",
	  .max = UINT16_MAX, .help = "TCP control port; with --bare, the RDMA port" },
	{ ROW("key-file", TEXT, "FILE", key_file, CLIENTS | IN(SERVER)),
	  .help = "a secret that the server asks of its clients" },
	{ ROW("rdma-addr", TEXT, "ADDR", rdma_addr, CLIENTS),
	  .help = "RDMA address to use in place of the server's offer" },
	{ ROW("lid", COUNT, "N", lid, IN(RUN) | IN(SWEEP)), .min = 1, .max = 0xbfff,
	  .why_max = "higher LIDs are for multicast",
	  .help = "a bare peer's InfiniBand port, for --engine umad" },
	{ ROW("gid", CUSTOM, "GID", gid, IN(RUN) | IN(SWEEP)), .read = read_gid,
	  .help = "a bare peer's InfiniBand port, by its GID" },

	{ ROW("json", TEXT, "FILE", report.paths[OUTPUT_JSON],
	      REPORTERS | IN(SWEEP) | IN(VERIFY) | IN(WATCH) | IN(TIMEOUTS)),
	  .help = "write the result as JSON" },
	{ ROW("csv", TEXT, "FILE", report.paths[OUTPUT_CSV], REPORTERS),
	  .help = "write a row for each attempt" },
	{ ROW("html", TEXT, "FILE", report.paths[OUTPUT_HTML], REPORTERS | IN(VERIFY) | IN(SWEEP)),
	  .help = "write the report as a web page" },
	{ ROW("junit", TEXT, "FILE", report.paths[OUTPUT_JUNIT], REPORTERS | IN(VERIFY)),
	  .help = "write JUnit XML" },
	{ ROW("pcap", TEXT, "FILE", report.paths[OUTPUT_PCAP],
	      IN(RUN) | SERVERS | IN(VERIFY) | IN(SWEEP) | IN(TIMEOUTS)),
	  .help = "write the packets of a udp or umad end" },
	{ ROW("require", CUSTOM, "EXPR", report.gates, REPORTERS | IN(SWEEP) | IN(WATCH)),
	  .read = gates_add, .help = "fail unless EXPR holds: 'connect.p99<50ms'" },
	{ SWITCH("dry-run", dry_run, IN(RUN) | IN(BARE_SERVER) | IN(MESH)),
	  .help = "print the plan, its memory and its longest duration" },
	{ SWITCH("quiet", report.quiet, EVERYWHERE), .letter = 'q',
	  .help = "print no progress, and less of the rest" },
	{ SWITCH("verbose", report.verbose, EVERYWHERE), .letter = 'v',
	  .help = "print more detail, with ladder diagrams" },

	{ SWITCH("once", server.once, IN(SERVER)), .help = "exit after one run" },
	{ ROW("allow", CUSTOM, "CIDR", server.allowed, IN(SERVER)), .read = read_allowed,
	  .help = "serve only clients in this subnet" },
	{ SWITCH("allow-drop", server.allow_drop, IN(SERVER)),
	  .help = "let clients have this host drop CM packets" },
	{ SWITCH("allow-hang", server.allow_hang, IN(SERVER)),
	  .help = "let scenarios make calls that can hang this kernel" },
	{ SWITCH("allow-explore", server.allow_explore, IN(SERVER)),
	  .help = "let clients explore this kernel, which can crash a faulty one" },
	{ ROW("max-clients", COUNT, "N", server.max_clients, IN(SERVER)), .initial = "256",
	  .min = 1, .max = 65536, .help = "most runs to serve at once" },
	{ ROW("max-connections", COUNT, "N", server.max_connections, IN(SERVER)),
	  .initial = "4000k", .min = 1, .max = UINT64_C(1) << 40,
	  .help = "most connections, over all runs" },
	{ ROW("max-memory", BYTES, "BYTES", server.max_memory, IN(SERVER)), .min = 1,
	  .max = UINT64_C(1) << 50, .help = "most memory, over all runs (3/4 of what is free)" },
	{ ROW("max-delay", TIME, "T", server.max_delay_ns, IN(SERVER)), .initial = "168h",
	  .max = 366 * DAY, .help = "longest hold, lifetime, linger, delay or timeout" },
	{ ROW("max-line", BYTES, "BYTES", server.max_line, IN(SERVER)), .initial = "64K",
	  .min = 4096, .max = 16 << 20, .help = "longest control message" },
	{ ROW("max-idle", TIME, "T", server.max_idle_ns, IN(SERVER)), .initial = "10m",
	  .min = 2 * SECOND, .max = 366 * DAY, .help = "longest silence from a client" },

	{ ROW("ack-delay", EXPONENT, "EXP", ack_delay, IN(TIMEOUTS)), .initial = "15",
	  .help = "the devices' local_ca_ack_delay" },
	{ SWITCH("measure", measure, IN(TIMEOUTS)),
	  .help = "measure a server's timers for each exponent" },
	{ SWITCH("no-probe", no_probe, IN(DOCTOR) | IN(RUN)),
	  .help = "send no test traffic to look for a failure's cause" },
	{ ROW("interval", TIME, "T", interval_ns, IN(WATCH)), .initial = "10s", .min = 10 * MS,
	  .max = 366 * DAY, .help = "time between two runs against a host" },
	{ ROW("metrics", TEXT, "FILE", report.paths[OUTPUT_METRICS], IN(WATCH)),
	  .help = "keep a Prometheus text file up to date" },
	{ SWITCH("all", verify.all, IN(VERIFY)),
	  .help = "qualify the hosts: every test that they can run" },
	{ ROW("failed", TEXT, "RESULT", verify.failed, IN(VERIFY)),
	  .help = "run only what did not pass in a saved result" },
	{ SWITCH("list", verify.list, IN(VERIFY)), .help = "list the scenarios" },
	{ ROW("show", TEXT, "NAME", verify.show, IN(VERIFY)), .help = "print a scenario's file" },
	{ ROW("explore", TIME, "T", verify.explore_ns, IN(VERIFY)), .min = MS, .max = 366 * DAY,
	  .help = "try random calls, or with --engine random packets" },
	{ ROW("save", TEXT, "DIR", verify.save, IN(VERIFY)),
	  .help = "keep what exploring finds as scenario files" },
	{ ROW("from", COUNT, "N", sweep.from, IN(SWEEP)), .min = 1, .max = PLAN_MAX_CONNECTIONS,
	  .help = "first value to try" },
	{ ROW("to", COUNT, "N", sweep.to, IN(SWEEP)), .min = 1, .max = PLAN_MAX_CONNECTIONS,
	  .help = "highest value to try" },
	{ ROW("repeats", COUNT, "N", repeats, IN(VERIFY) | IN(SWEEP)), .max = 1000,
	  .help = "runs of each scenario (1), or of a sweep's best (2)" },
	{ SWITCH("vs", vs, IN(COMPARE)), .help = "stands between the runs of A and those of B" },
	{ ROW("rows", TEXT, "ROW[,ROW...]", rows, IN(COMPARE)),
	  .help = "show only these figures, and failures" },
	{ SWITCH("fail-on-regression", fail_on_regression, IN(COMPARE)),
	  .help = "exit 1 if B is worse than A" },
	{ ROW("tolerance", CUSTOM, "P%", tolerance, IN(COMPARE)), .initial = "10%",
	  .read = read_tolerance, .help = "how much worse a figure may get" },
	{ ROW("pattern", CHOICE, NULL, pattern, IN(MESH)), .initial = "all-to-all",
	  .choices = pattern_names, .help = "which ranks connect to which" },

	{ SWITCH("check-usage", check_usage, EVERYWHERE),
	  .help = "check the command line, and do nothing else" },
	{ SWITCH("help", help, EVERYWHERE), .letter = 'h',
	  .help = "print help; '--help all' lists every option" },
	{ SWITCH("version", version, EVERYWHERE), .letter = 'V',
	  .help = "print the version and the optional libraries" },
	{ 0 },
};

bool settings_takes(enum command command, const struct option_row *row)
{
	static const char *const kernel[] = { "expect-cm-timeout", "expect-cm-retries", NULL };
	static const char *const surroundings[] = { "peer-timeout",    "tos",
						    "resolve-timeout", "resolve-retries",
						    "addressing",      "pkey",
						    "roce-version",    NULL };
	unsigned int scope = row->scope;

	if (!scope) {
		scope = PLANNERS;
		if (text_find(kernel, row->name) >= 0)
			scope |= IN(TIMEOUTS) | IN(VERIFY);
		if (text_find(surroundings, row->name) >= 0)
			scope |= IN(VERIFY) | IN(TIMEOUTS);
		if (row->at == offsetof(struct plan, engine))
			scope |= IN(SERVER) | IN(VERIFY) | IN(TIMEOUTS);
		if (row->at == offsetof(struct plan, seed))
			scope |= IN(VERIFY);
		if (row->at == offsetof(struct plan, pkey))
			scope |= IN(SERVER);
	}
	return scope >> command & 1;
}
