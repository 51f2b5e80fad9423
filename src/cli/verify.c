// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress verify: tells plain verify from --all and --failed, and prepares those two. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/commands.h"
#include "cmd/qualify/run.h"
#include "os/async_writer.h"
#include "os/input.h"

/* Sorts the options that every part needs, by whether another client would give them too. */
static void pass_options_on(const struct settings *settings, operand_list *of_server,
			    operand_list *of_client)
{
	static const char *const server[] = { "server",	  "hosts",     "port",
					      "key-file", "rdma-addr", "addressing",
					      "pkey",	  "tos",       NULL };
	static const char *const client[] = { "bind",
					      "engine",
					      "roce-version",
					      "peer-timeout",
					      "resolve-timeout",
					      "resolve-retries",
					      "expect-cm-timeout",
					      "expect-cm-retries",
					      NULL };

	EACH(given, settings->given) {
		const struct option_row *row = given->row;
		operand_list *words = text_find(server, row->name) >= 0 ? of_server : of_client;

		if (words == of_client && text_find(client, row->name) < 0)
			continue;
		operands_add(words, row->letter ? words_format("-%c", row->letter).text :
						  words_format("--%s", row->name).text);
		operands_add(words, given->value);
	}
}

/* A mistake in the user's own scenarios must not wait until the parts before them have run. */
static int check_own_scenarios(const struct command_request *request, struct error *err)
{
	scenario_list scenarios = { 0 };
	int failed = 0;

	if (request->operand_count)
		failed = scenarios_load(&scenarios, request->operands, request->operand_count,
					SCENARIO_PLAN, err);
	scenarios_free(&scenarios);
	return failed;
}

static int check_repeatable(const char *option, const char *path, struct error *err)
{
	if (!path || input_is_repeatable(path))
		return 0;
	return error_set(
		err, STATUS_USAGE,
		"each part of verify --all reads %s again, so %s must be a file and not a pipe",
		option, path);
}

static int qualify(const struct settings *settings, const struct command_request *request,
		   const struct qualification *earlier, struct error *err)
{
	operand_list of_server = { 0 }, of_client = { 0 };
	int status;

	if (settings->report.paths[OUTPUT_PCAP])
		return error_set(err, STATUS_USAGE,
				 "the parts of verify --all are separate commands, which cannot "
				 "share a --pcap: give it to one part's own command");
	if (check_repeatable("--hosts", settings->hosts_file, err) ||
	    check_repeatable("--key-file", settings->key_file, err) ||
	    check_own_scenarios(request, err))
		return -1;
	if (request->only_check)
		return STATUS_PASSED;
	pass_options_on(settings, &of_server, &of_client);
	status = qualify_run(&(struct qualify_request){ request, &settings->verify, &of_server,
							&of_client, earlier },
			     err);
	operands_free(&of_server);
	operands_free(&of_client);
	return status;
}

static json_t *read_earlier(const char *path, struct error *err)
{
	size_t length;
	char *text = saved_read_text(path, NULL, &length, err);
	json_t *doc = text ? doc_parse(text, length, err) : NULL;

	free(text);
	return doc;
}

/* With no -s both ends would be on this host, and a pass would say nothing of the server. */
static int check_server_named(const struct settings *settings, const struct qualification *earlier,
			      struct error *err)
{
	EACH(part, earlier->parts) {
		const struct device_facts *devices = part->testbed->devices;

		if (!settings->hosts.count && part->testbed->known &&
		    strcmp(devices[ROLE_CLIENT].host, devices[ROLE_SERVER].host) != 0)
			return error_set(err, STATUS_USAGE,
					 "it tested the server %s: name a server with -s",
					 devices[ROLE_SERVER].host);
	}
	return 0;
}

static int rerun_scenarios(const struct settings *settings, const struct command_request *request,
			   const json_t *doc, struct error *err)
{
	struct saved_verdicts *saved = memory_new(1, sizeof(*saved));
	struct verify_choices choices = settings->verify;
	struct command_request again = *request;
	operand_list operands = { 0 };
	int status = -1;

	if (saved_verdicts_read(saved, doc, err) || !saved_verdicts_unpassed(saved, &operands)) {
		error_set(err, STATUS_USAGE,
			  "%s does not name scenarios to run again, since it %s. Repeat its "
			  "command, which 'cmstress report' shows",
			  input_title(choices.failed),
			  saved->verdicts.exploration ? "is the result of exploring" :
							"ended outside any scenario");
	} else {
		choices.plans_need_kernel =
			!engine_traits[saved->testbed.devices[ROLE_CLIENT].engine].userspace_cm;
		again.operands = (const char *const *)operands.items;
		again.operand_count = operands.count;
		status = verify_run(&again, &choices, err);
	}
	operands_free(&operands);
	saved_verdicts_free(saved);
	free(saved);
	return status;
}

static int rerun(const struct settings *settings, const struct command_request *request,
		 json_t *doc, struct qualification *earlier, struct error *err)
{
	const struct verify_choices *choices = &settings->verify;
	const char *title = input_title(choices->failed);
	const enum saved_kind kind = saved_kind_of(doc);

	if (kind != SAVED_VERIFY && kind != SAVED_QUALIFICATION)
		return error_set(err, STATUS_USAGE,
				 "%s holds no scenarios or parts: --failed takes the --json result "
				 "of a verify that ran",
				 title);
	if (kind == SAVED_VERIFY && (choices->all || choices->save ||
				     choices->explore_ns != UNSET || settings->plan.seed != UNSET))
		return error_set(err, STATUS_USAGE,
				 "%s is not a result of verify --all, so leave out --all, "
				 "--explore, --save and --seed",
				 title);
	if (qualification_read(earlier, doc, err) || qualification_join(earlier, err) ||
	    check_server_named(settings, earlier, err))
		return error_prefix(err, title);
	if (qualification_has_unpassed(earlier) && kind == SAVED_VERIFY)
		return rerun_scenarios(settings, request, doc, err);
	if (qualification_has_unpassed(earlier))
		return qualify(settings, request, earlier, err);
	fprintf(async_stderr(),
		"cmstress: everything in %s passed, so nothing was run. This is its report.\n",
		title);
	return saved_checks_render(title, doc, &settings->report, err);
}

int command_verify(struct settings *settings, const struct command_request *request,
		   struct error *err)
{
	const char *path = settings->verify.failed;
	struct qualification earlier = { .seed = UNSET };
	json_t *doc;
	int status;

	if (!path && settings->verify.all)
		return qualify(settings, request, NULL, err);
	if (!path)
		return verify_run(request, &settings->verify, err);
	if (request->only_check)
		return STATUS_PASSED;
	doc = read_earlier(path, err);
	if (!doc)
		return error_prefix(err, input_title(path));
	status = rerun(settings, request, doc, &earlier, err);
	qualification_free(&earlier);
	json_decref(doc);
	return status;
}
