// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Parses the command line. Long options must be spelt in full, so new ones break no script. */
#include "cli/settings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "os/system.h"
#include "server/limits.h"

#define MOST_OPTIONS 128
/* Connections that a bare server without -c can hold at once, if its host has the memory. */
#define BARE_SERVER_SLOTS 100000
#define VERIFY_REPEATS 1
#define SWEEP_REPEATS 2

struct parser {
	struct settings *settings;
	char **next;
	const struct option_row *given[MOST_OPTIONS];
	size_t given_count;
	struct error *err;
};

static const struct option_row *const tables[] = { cli_options, plan_options };

static int set(struct parser *parser, const struct option_row *row, const char *value)
{
	size_t i = 0;

	if (row->kind == OPTION_FLAG && value)
		return error_set(parser->err, STATUS_USAGE, "--%s takes no value", row->name);
	if (row->kind != OPTION_FLAG && !value && !(value = *parser->next))
		return error_set(parser->err, STATUS_USAGE, "--%s needs a value", row->name);
	parser->next += value && value == *parser->next;
	while (i < parser->given_count && parser->given[i] != row)
		i++;
	if (i < parser->given_count && strcmp(row->name, "vs") == 0)
		return error_set(parser->err, STATUS_USAGE,
				 "--vs is given twice, but there are only two sides");
	parser->given[i] = row;
	parser->given_count = max_u64(parser->given_count, i + 1);
	return option_set(row, row->scope ? (void *)parser->settings : &parser->settings->plan,
			  value ? value : "true", parser->err);
}

static int read_long(struct parser *parser, const char *word)
{
	const char *equals = strchr(word, '=');
	const struct words name = words_format("%.*s", (int)strcspn(word, "="), word);
	struct nearest nearest = { "", 0 };

	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		for (const struct option_row *row = tables[i]; row->name; row++) {
			if (text_same_name(row->name, name.text))
				return set(parser, row, equals ? equals + 1 : NULL);
			nearest_offer(&nearest, name.text, row->name);
		}
	}
	return error_set(parser->err, STATUS_USAGE, "there is no option --%s; the nearest is --%s",
			 name.text, nearest.name);
}

static int read_letters(struct parser *parser, const char *letters)
{
	for (; *letters; letters++) {
		const struct option_row *row = option_find_letter(cli_options, *letters);

		if (!row)
			row = option_find_letter(plan_options, *letters);
		if (!row)
			return error_set(parser->err, STATUS_USAGE,
					 "there is no option -%c; see cmstress --help", *letters);
		if (row->kind != OPTION_FLAG)
			return set(parser, row, letters[1] ? letters + 1 : NULL);
		if (set(parser, row, NULL))
			return -1;
	}
	return 0;
}

static int read_operand(struct parser *parser, const char *word)
{
	struct settings *settings = parser->settings;
	struct nearest nearest = { "", 0 };

	if (settings->command != COMMAND_RUN) {
		settings->operands[settings->operand_count++] = word;
		settings->operands_before_vs += !settings->vs;
		return 0;
	}
	for (int i = 0; command_names[i]; i++)
		nearest_offer(&nearest, word, command_names[i]);
	if (!nearest.distance) {
		settings->command = (enum command)text_find(command_names, nearest.name);
		return 0;
	}
	return error_set(
		parser->err, STATUS_USAGE,
		"there is no subcommand '%.60s'; the nearest is '%s'. A server is named with -s",
		word, nearest.name);
}

static int read_words(struct parser *parser)
{
	bool options_ended = false;
	int failed = 0;

	while (!failed && *parser->next) {
		const char *word = *parser->next++;

		if (options_ended || word[0] != '-' || !word[1])
			failed = read_operand(parser, word);
		else if (strcmp(word, "--") == 0)
			options_ended = true;
		else
			failed = word[1] == '-' ? read_long(parser, word + 2) :
						  read_letters(parser, word + 1);
	}
	return failed;
}

static int check_scopes(const struct parser *parser)
{
	const enum command command = parser->settings->command;

	for (size_t i = 0; i < parser->given_count; i++) {
		const struct option_row *row = parser->given[i];

		if (settings_takes(command, row))
			continue;
		if (command == COMMAND_SERVER)
			return error_set(parser->err, STATUS_USAGE,
					 "--%s is not for a server: the client holds the plan and "
					 "writes the report",
					 row->name);
		return error_set(parser->err, STATUS_USAGE, "--%s does not apply to %s", row->name,
				 command == COMMAND_RUN		? "a plain run" :
				 command == COMMAND_BARE_SERVER ? "a bare server" :
								  command_names[command]);
	}
	return 0;
}

static const char *bare_problem(const struct settings *settings)
{
	const struct plan *plan = &settings->plan;
	const uint64_t *share = plan->faults.share;
	const bool at_server = share[FAULT_REJECT] || share[FAULT_DELAY + DELAY_ACCEPT] ||
			       share[FAULT_ABORT + ABORT_REQ_RCVD] ||
			       share[FAULT_ABORT + ABORT_REP_SENT];

	if (settings->command == COMMAND_MESH)
		return "the ranks of a mesh are not bare";
	if (settings->command == COMMAND_BARE_SERVER) {
		if (plan->asked_cm_timeout != UNSET || plan->asked_cm_retries != UNSET)
			return "--cm-timeout and --cm-retries go in the REQ, so they are the "
			       "client's";
		if (fault_drops_any(&plan->faults) && !plan_has_own_cm(plan))
			return "a bare server cannot --drop: it does not know whose packets to "
			       "take";
		return plan->workers > 1 || plan_churns(plan) || or_default(plan->rounds, 1) > 1 ?
			       "a bare server has no --workers, --rounds or --lifetime; --hold is "
			       "how long it keeps a connection" :
			       NULL;
	}
	if (!settings->hosts.count && !settings->hosts_file)
		return "--bare needs -s or -l";
	if (settings->key_file)
		return "a bare peer has no control channel, and so no --key-file";
	if (settings->rdma_addr)
		return "with --bare, -s is the RDMA address";
	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++)
		if (fault_drops(&plan->faults, message) && !plan_has_own_cm(plan) &&
		    !plan_drops_at(plan, message, ROLE_CLIENT))
			return "a message is dropped where it arrives, and a bare server takes no "
			       "orders";
	return at_server ?
		       "that fault is the server's to commit, and a bare server takes no orders" :
		       NULL;
}

static const char *engine_problem(const struct settings *settings)
{
	const struct plan *plan = &settings->plan;
	const bool names_port = settings->lid != UNSET || settings->gid.text[0];

	if (names_port && (plan->engine != ENGINE_UMAD || !plan->bare))
		return "--lid and --gid are for --engine umad with --bare: a cmstress server names "
		       "its own port";
	if (names_port && plan->addressing == ADDRESSING_GID)
		return "with --addressing gid, -s is the peer's GID: leave out --lid and --gid";
	if (settings->lid != UNSET && settings->gid.text[0])
		return "--lid and --gid both name the peer's port: give one of them";
	if (!plan_has_own_cm(plan))
		return settings->report.paths[OUTPUT_PCAP] ?
			       "--pcap needs --engine udp or umad: the kernel does not show us its "
			       "packets" :
			       NULL;
	if (settings->command == COMMAND_MESH)
		return "a rank of a mesh is both a client and a server, which cannot share a CM of "
		       "our own";
	if ((settings->command == COMMAND_RUN || settings->command == COMMAND_SWEEP) &&
	    !settings->hosts.count && !settings->hosts_file)
		return PLAN_OWN_CM_NEEDS_SERVER;
	return NULL;
}

/* Quoted so that a shell would take it. */
static void keep_command_line(char *const *words, struct line *line)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_=+.,:/%@";

	text_copy(line->text, sizeof(line->text), "cmstress");
	for (; *words; words++) {
		const char *word = *words, *quote = *word && !word[strspn(word, plain)] ? "" : "'";

		text_append(line->text, sizeof(line->text), " %s", quote);
		for (const char *end; (end = strchr(word, '\'')); word = end + 1)
			text_append(line->text, sizeof(line->text), "%.*s'\\''", (int)(end - word),
				    word);
		text_append(line->text, sizeof(line->text), "%s%s", word, quote);
	}
}

static int complete(struct settings *settings, struct error *err)
{
	const enum command command = settings->command;
	const char *problem;

	if (command != COMMAND_REPORT)
		keep_command_line(settings->words, &settings->report.command);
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
	settings->verify.repeats = or_default(settings->repeats, VERIFY_REPEATS);
	settings->sweep.repeats = or_default(settings->repeats, SWEEP_REPEATS);
	if (command == COMMAND_WATCH)
		watch_fill_defaults(&settings->plan);
	settings->raw_plan = settings->plan;
	if (plan_complete(&settings->plan, err))
		return -1;
	if (command == COMMAND_BARE_SERVER && settings->bare_limit == UNSET)
		settings->plan.connections = limits_connections_that_fit(&settings->plan);
	problem = engine_problem(settings);
	if (!problem && settings->plan.bare)
		problem = bare_problem(settings);
	if (problem)
		return error_set(err, STATUS_USAGE, "%s", problem);
	if (command == COMMAND_WATCH && !settings->hosts.count && !settings->hosts_file)
		return error_set(err, STATUS_USAGE, "watch needs -s or --hosts");
	if (settings->verify.list || settings->verify.show)
		for (enum output_kind kind = 0; kind < OUTPUT_KINDS; kind++)
			if (settings->report.paths[kind])
				return error_set(
					err, STATUS_USAGE,
					"--list and --show run nothing, and so write no --%s",
					output_names[kind]);
	if (!settings->server.port && !settings->listen)
		return error_set(err, STATUS_USAGE,
				 "-p 0 is for a server, which then picks a free port");
	if ((command == COMMAND_DOCTOR || command == COMMAND_MESH || command == COMMAND_WATCH) &&
	    settings->operand_count)
		return error_set(err, STATUS_USAGE, "%s takes only options, not '%.60s'",
				 command_names[command], settings->operands[0]);
	return 0;
}

int settings_parse(struct settings *settings, char **words, struct error *err)
{
	struct parser parser = { .settings = settings, .next = words, .err = err };
	size_t count = 0;

	while (words[count])
		count++;
	*settings = (struct settings){ .command = COMMAND_RUN,
				       .words = words,
				       .operands = memory_new(count + 1, sizeof(char *)) };
	if (!settings->operands)
		return error_set(err, STATUS_CANNOT_RUN, "out of memory");
	options_init(cli_options, settings);
	plan_init(&settings->plan);
	if (read_words(&parser))
		return -1;
	if (settings->command == COMMAND_RUN && settings->listen)
		settings->command = settings->plan.bare ? COMMAND_BARE_SERVER : COMMAND_SERVER;
	if (settings->help || settings->version)
		return 0;
	return check_scopes(&parser) ? -1 : complete(settings, err);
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
	if (settings->hosts.count > 1 && plan_has_own_cm(&settings->plan))
		return error_set(err, STATUS_USAGE,
				 "--engine %s takes one server, and %zu were named",
				 engine_names[settings->plan.engine], settings->hosts.count);
	/* watch gives each host the whole plan. */
	if (settings->hosts.count > settings->plan.connections &&
	    settings->command != COMMAND_WATCH)
		return error_set(err, STATUS_USAGE,
				 "-c %" PRIu64 " cannot be spread over %zu servers",
				 settings->plan.connections, settings->hosts.count);
	return 0;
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
		.job = system_random(),
	};

	request.plan.seed = or_default(request.plan.seed, system_random() >> 21);
	return request;
}

void settings_free(struct settings *settings)
{
	hosts_free(&settings->hosts);
	free(settings->operands);
}
