// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "cli/clashes.h"
#include "cli/commands.h"
#include "cmd/mesh/mesh.h"
#include "cmd/qualify/child.h"
#include "config.h"
#include "engine/mad/capture.h"
#include "os/async_writer.h"
#include "os/system.h"
#include "report/report.h"
#include "verify/load.h"

static int command_server(struct settings *settings, struct error *err)
{
	const char *pcap = settings->report.paths[OUTPUT_PCAP];

	if (settings->check_usage)
		return STATUS_PASSED;
	/* A server may never end, so its runs add to the capture under its final name. */
	if (pcap && capture_reserve(pcap, err))
		return -1;
	settings->server.pcap = pcap;
	settings->server.is_built_in = scenarios_have_calls;
	return server_listen(&settings->server, err);
}

static int command_mesh(struct settings *settings, struct error *err)
{
	struct mesh_request request = { settings_request(settings), settings->server,
					&settings->report, (enum pattern)settings->pattern,
					settings->words };

	if (settings->plan.qpn_base != UNSET)
		return error_set(err, STATUS_USAGE,
				 "ranks that share a host would share --qpn-base: leave it out");
	if (settings->check_usage || settings->dry_run)
		return command_run(settings, err);
	return mesh_take_part(&request, err);
}

static int require_libraries(const struct settings *settings, struct error *err)
{
	/* With no server, verify only lists or refuses. */
	if (!plan_has_userspace_cm(&settings->plan) || settings->check_usage ||
	    (settings->command == COMMAND_VERIFY && !settings->hosts.count))
		return 0;
	return settings->report.paths[OUTPUT_PCAP] ? capture_require(err) : 0;
}

/*
 * Writes the reason why a command could not start to its output files. That is not done for a mesh,
 * whose ranks would all write the same files, or for watch and a server, which append to theirs.
 */
static int record_refusal(const struct settings *settings, const struct error *why)
{
	struct outputs outputs;
	struct error ignored;

	if (settings->check_usage || settings->dry_run || settings->command == COMMAND_MESH ||
	    settings->command == COMMAND_WATCH || settings->command == COMMAND_SERVER ||
	    outputs_open(&outputs, &settings->report, &ignored))
		return -1;
	if (outputs.of[OUTPUT_CSV].file)
		report_csv_header(outputs.of[OUTPUT_CSV].file);
	return outputs_report_failure(&outputs, &settings->plan, &settings->report, why);
}

static int run_command(struct settings *settings, struct error *err)
{
	const struct command_request request = { settings_request(settings), &settings->report,
						 settings->operands, settings->operand_count,
						 settings->check_usage };

	switch (settings->command) {
	case COMMAND_TIMEOUTS:
		return command_timeouts(settings, err);
	case COMMAND_DOCTOR:
		return cmd_doctor(&request, !settings->no_probe, err);
	case COMMAND_VERIFY:
		return command_verify(settings, &request, err);
	case COMMAND_SWEEP:
		return cmd_sweep(&request, &settings->sweep, err);
	case COMMAND_REPORT:
		return command_report(settings, err);
	case COMMAND_COMPARE:
		return command_compare(settings, err);
	case COMMAND_MESH:
		return command_mesh(settings, err);
	case COMMAND_WATCH:
		if (!settings->hosts.count)
			return cmd_watch_host(&request, settings->interval_ns, err);
		return cmd_watch(&request, settings->interval_ns, err);
	case COMMAND_SERVER:
		return command_server(settings, err);
	case COMMAND_RUN:
	case COMMAND_BARE_SERVER:
		break;
	}
	return command_run(settings, err);
}

static int dispatch(struct settings *settings, struct error *err)
{
	if (settings->help) {
		settings_help(async_stdout(), settings->command, settings->help_all);
		return STATUS_PASSED;
	}
	if (settings->version) {
		fprintf(async_stdout(), "%s\noptional libraries:%s\n", PACKAGE_STRING,
			NAMED_LIBRARIES);
		return STATUS_PASSED;
	}
	if (clashes_check(settings, err))
		return -1;
	if (settings_load_files(settings, err) || require_libraries(settings, err))
		return record_refusal(settings, err);
	system_raise_limits();
	/* These exist to report failed connections, so nothing may excuse those. */
	if (settings->command == COMMAND_SWEEP || settings->command == COMMAND_WATCH ||
	    settings->command == COMMAND_DOCTOR)
		system_ignore_disturbance();
	return run_command(settings, err);
}

static int parse_and_run(struct settings *settings, char **words, struct error *err)
{
	const bool is_part = *words && strcmp(*words, PART_ARGUMENT) == 0;

	if (settings_parse(settings, words + is_part, err))
		return -1;
	if (is_part) {
		settings->verify.is_part = true;
		settings->verify.plans_need_kernel = true;
		settings->report.quiet = true;
		settings->report.paths[OUTPUT_JSON] = "-";
	}
	return dispatch(settings, err);
}

int main(int argc, char **argv)
{
	static struct settings settings;
	struct error err;
	int status;

	/* A closed pipe or a size limit is an error to report, after an orderly teardown. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	/* Lets verbs free the objects of a device that has been unplugged. */
	setenv("RDMAV_ALLOW_DISASSOC_DESTROY", "1", 0);
	doc_watch_memory();
	async_writer_standard_streams();
	if (argc > 1 && strcmp(argv[1], "--lab-verdict") == 0)
		status = command_lab_verdict(argv + 2, &err);
	else
		status = parse_and_run(&settings, argv + (argc > 0), &err);
	if (status >= 0 && outputs_drain(async_stdout(), "to standard output", &err))
		status = -1;
	if (status < 0) {
		fprintf(async_stderr(), "cmstress: %s\n", err.text);
		status = (int)err.status;
	}
	async_writer_wait(async_stdout(), 0, NEVER);
	async_writer_wait(async_stderr(), 0, NEVER);
	settings_free(&settings);
	return status;
}
