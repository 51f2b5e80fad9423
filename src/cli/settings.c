// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Completes and checks the settings that parse.c has read, and makes a run's request of them. */
#include "cli/settings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "os/system.h"
#include "plan/rules.h"
#include "result/command_line.h"
#include "server/limits.h"

/* Connections that a bare server without -c can hold at once, if its host has the memory. */
#define BARE_SERVER_SLOTS 100000
#define VERIFY_REPEATS 1
#define SWEEP_REPEATS 2

static int check_rules(const struct settings *settings, struct error *err)
{
	const enum command command = settings->command;
	const struct invocation asked = {
		.is_mesh = command == COMMAND_MESH,
		.is_bare_server = command == COMMAND_BARE_SERVER,
		.is_run = command == COMMAND_RUN || command == COMMAND_SWEEP,
		.names_server = settings->hosts.count || settings->hosts_file,
		.has_lid = settings->lid != UNSET,
		.has_gid = settings->gid.text[0],
		.has_pcap = settings->report.paths[OUTPUT_PCAP],
		.has_key = settings->key_file,
		.has_rdma_addr = settings->rdma_addr,
	};

	return rules_check_invocation(&settings->plan, &asked, err);
}

static int check_qualifying(const struct settings *settings, struct error *err)
{
	const struct verify_choices *verify = &settings->verify;
	const char *option = verify->failed ? "--failed" : "--all";

	if (verify->list || verify->show)
		return error_set(err, STATUS_USAGE, "%s does not go with --list or --show", option);
	if (verify->failed && settings->operand_count)
		return error_set(
			err, STATUS_USAGE,
			"--failed takes its scenarios from the result, so leave out '%.60s'",
			settings->operands[0]);
	if (plan_has_userspace_cm(&settings->plan) && !settings->hosts.count &&
	    !settings->hosts_file)
		return error_set(err, STATUS_USAGE, "%s", PLAN_USERSPACE_CM_NEEDS_SERVER);
	return 0;
}

static int check_exploring(const struct settings *settings, struct error *err)
{
	const struct verify_choices *verify = &settings->verify;

	if (verify->all || verify->failed)
		return check_qualifying(settings, err);
	if (verify->explore_ns == UNSET) {
		if (verify->save || settings->plan.seed != UNSET)
			return error_set(err, STATUS_USAGE,
					 "verify takes %s only with --explore or --all",
					 verify->save ? "--save" : "--seed");
		return 0;
	}
	if (settings->operand_count)
		return error_set(err, STATUS_USAGE,
				 "--explore makes its own scenarios, so leave out '%.60s'",
				 settings->operands[0]);
	if (verify->list || verify->show || settings->repeats != UNSET)
		return error_set(err, STATUS_USAGE,
				 "--explore does not go with --list, --show or --repeats");
	return 0;
}

int settings_complete(struct settings *settings, struct error *err)
{
	const enum command command = settings->command;

	if (command != COMMAND_REPORT)
		settings->report.command = command_line_of((const char *const *)settings->words);
	settings->server.quiet = settings->report.quiet;
	settings->server.engine = settings->plan.engine;
	settings->server.pkey = or_default(settings->plan.pkey, 0);
	settings->bare_limit = settings->plan.connections;
	if (command == COMMAND_BARE_SERVER) {
		settings->plan.connections =
			or_default(settings->plan.connections, BARE_SERVER_SLOTS);
		settings->plan.workers = max_u64(settings->plan.workers, 1);
	}
	if (command == COMMAND_VERIFY && !settings->repeats)
		return error_set(err, STATUS_USAGE, "--repeats: a scenario must run at least once");
	if (command == COMMAND_VERIFY && check_exploring(settings, err))
		return -1;
	settings->verify.repeats = or_default(settings->repeats, VERIFY_REPEATS);
	settings->sweep.repeats = or_default(settings->repeats, SWEEP_REPEATS);
	if (command == COMMAND_WATCH)
		watch_fill_defaults(&settings->plan);
	settings->raw_plan = settings->plan;
	if (plan_complete(&settings->plan, err))
		return -1;
	if (command == COMMAND_BARE_SERVER && settings->bare_limit == UNSET)
		settings->plan.connections = limits_connections_that_fit(&settings->plan);
	if (check_rules(settings, err))
		return -1;
	if (command == COMMAND_WATCH && !settings->hosts.count && !settings->hosts_file &&
	    (settings->report.gates.count || settings->rdma_addr))
		return error_set(err, STATUS_USAGE,
				 "watch with no -s or --hosts makes no runs, so it takes no %s",
				 settings->rdma_addr ? "--rdma-addr" : "--require");
	if (settings->verify.list || settings->verify.show)
		for (enum output_kind kind = 0; kind < OUTPUT_KINDS; kind++)
			if (settings->report.paths[kind])
				return error_set(
					err, STATUS_USAGE,
					"--list and --show run nothing, and so write no --%s",
					output_names[kind]);
	if (!settings->server.port && !settings->listen &&
	    !(command == COMMAND_DOCTOR && settings->plan.bare))
		return error_set(
			err, STATUS_USAGE,
			"-p 0 is for a server, which then picks a free port, or for doctor --bare");
	if ((command == COMMAND_DOCTOR || command == COMMAND_MESH || command == COMMAND_WATCH) &&
	    settings->operand_count)
		return error_set(err, STATUS_USAGE, "%s takes only options, not '%.60s'",
				 command_names[command], settings->operands[0]);
	return 0;
}

/* Each server needs a connection, so the default -c grows with their number. */
static int spread_connections(struct settings *settings, struct error *err)
{
	const size_t servers = settings->hosts.count;

	/* watch gives each host the whole plan. */
	if (servers <= settings->plan.connections || settings->command == COMMAND_WATCH)
		return 0;
	if (settings->raw_plan.connections != UNSET)
		return error_set(err, STATUS_USAGE,
				 "-c %" PRIu64 " cannot be spread over %zu servers",
				 settings->plan.connections, servers);
	settings->raw_plan.connections = servers;
	settings->plan = settings->raw_plan;
	return plan_complete(&settings->plan, err);
}

int settings_load_files(struct settings *settings, struct error *err)
{
	if (settings->key_file && key_load(&settings->server.key, settings->key_file, err))
		return error_prefix(err, words_format("--key-file %s", settings->key_file).text);
	if (settings->hosts_file) {
		size_t length;
		char *text = system_read_file(settings->hosts_file, HOSTS_FILE_BYTES, &length, err);
		const int failed =
			text ? hosts_add_file_text(&settings->hosts, text, length, err) : -1;

		free(text);
		if (failed)
			return error_prefix(err, settings->hosts_file);
	}
	if (settings->hosts.count > 1 &&
	    (settings->rdma_addr || settings->command == COMMAND_VERIFY))
		return error_set(err, STATUS_USAGE, "%s is for one server, and %zu were named",
				 settings->rdma_addr ? "--rdma-addr" : "verify",
				 settings->hosts.count);
	if (settings->hosts.count > 1 && plan_has_userspace_cm(&settings->plan))
		return error_set(err, STATUS_USAGE,
				 "--engine %s takes one server, and %zu were named",
				 engine_names[settings->plan.engine], settings->hosts.count);
	return spread_connections(settings, err);
}

struct run_request settings_request(const struct settings *settings)
{
	struct run_request request = {
		.plan = settings->plan,
		.raw_plan = settings->raw_plan,
		.hosts = &settings->hosts,
		.bind = settings->server.bind,
		.rdma_addr = settings->rdma_addr,
		.key = settings->server.key,
		.target = { settings->lid, settings->gid.text[0] ? settings->gid.text : NULL },
		.port = (uint16_t)settings->server.port,
		.probe = settings->verify.is_part,
		.job = system_random(),
	};

	request.plan.seed = or_default(request.plan.seed, system_random() >> 21);
	return request;
}

void settings_free(struct settings *settings)
{
	hosts_free(&settings->hosts);
	free(settings->operands);
	free(settings->given.items);
}
