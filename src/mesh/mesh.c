// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress mesh: hands over to the MPI helper, which runs this again as each part of a rank. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "config.h"
#include "end/locate.h"
#include "mesh/lines.h"
#include "mesh/pattern.h"
#include "report/display.h"
#include "report/outputs.h"
#include "report/report.h"
#include "result/plan_codec.h"

#define HELPER "cmstress-mesh"

struct rank {
	FILE *to_helper;
	struct display display;
	bool wants_rows;
};

static int become_helper(const struct settings *settings, struct error *err)
{
	struct words pattern = words_format("%" PRIu64, settings->pattern);
	struct words patience = words_format("%" PRIu64, settings->plan.peer_timeout_ns);
	char self[PATH_MAX] = "", beside[PATH_MAX + sizeof(HELPER)], **words;
	size_t count = 0;

	if (!strstr(OPTIONAL_LIBRARIES, "MPI"))
		return error_set(err, STATUS_CANNOT_RUN,
				 "this cmstress was built without MPI, which mesh needs");
	while (settings->words[count])
		count++;
	words = calloc(count + 5, sizeof(char *));
	if (words && readlink("/proc/self/exe", self, sizeof(self) - 1) > 0) {
		snprintf(beside, sizeof(beside), "%.*s/" HELPER, (int)(strrchr(self, '/') - self),
			 self);
		memcpy(words, (char *[]){ beside, pattern.text, patience.text, self },
		       4 * sizeof(char *));
		memcpy(words + 4, settings->words, count * sizeof(char *));
		/* In the build tree the helper lies beside the program. */
		execv(beside, words);
		execv(PKGLIBEXECDIR "/" HELPER, words);
	}
	error_set(err, STATUS_CANNOT_RUN, "cannot run " PKGLIBEXECDIR "/" HELPER ": %s",
		  strerror(errno));
	free(words);
	return -1;
}

static void announce_port(uint16_t port)
{
	dprintf(MESH_FD, "%c%u\n", MESH_PORT, port);
}

static int be_server(struct settings *settings, struct error *err)
{
	struct server_settings *server = &settings->server;

	/* Its clients are the job's own ranks, whose plan the user has already chosen. */
	server->port = 0;
	server->quiet = server->allow_drop = true;
	server->max_clients = MOST_HOSTS;
	server->max_connections = server->max_memory = server->max_delay_ns = server->max_idle_ns =
		UINT64_MAX;
	server->listening = announce_port;
	return server_listen(server, err);
}

static void on_row(void *context, const struct row *row)
{
	const struct rank *rank = context;

	if (!rank->wants_rows)
		return;
	/* Whole lines only: the engine writes to the same descriptor. */
	fputc(MESH_ROW, rank->to_helper);
	report_csv_row(rank->to_helper, row);
	fflush(rank->to_helper);
}

static void on_progress(void *context, const struct progress *progress)
{
	display_progress(&((struct rank *)context)->display, progress);
}

static void on_findings(void *context, enum role role, const struct device_facts *device,
			const struct findings *findings)
{
	if (role == ROLE_CLIENT)
		display_findings(&((struct rank *)context)->display, role, findings);
}

static int read_orders(FILE *in, struct run_request *request, struct hosts *hosts,
		       struct words *label, uint64_t *rank)
{
	char line[512], *rest;

	while (fgets(line, sizeof(line), in) && line[0] != MESH_GO) {
		struct host host = { .port = 0 };

		if (line[0] == MESH_SELF) {
			request->job = strtoull(line + 1, &rest, 10);
			*rank = strtoull(rest, &rest, 10);
			*label = words_format("%s", text_trim(rest));
			continue;
		}
		host.port = (uint16_t)strtoul(line + 1, &rest, 10);
		rest = text_trim(rest);
		text_copy(host.label, sizeof(host.label), strsep(&rest, " "));
		text_copy(host.name, sizeof(host.name), rest ? rest : "");
		hosts->list = reallocarray(hosts->list, hosts->count + 1, sizeof(host));
		if (!hosts->list)
			return -1;
		hosts->list[hosts->count++] = host;
	}
	return feof(in) ? -1 : 0;
}

static int run_rank(const struct settings *settings, struct run_request *request, uint64_t number,
		    struct error *err)
{
	struct rank rank = { .to_helper = fdopen(MESH_FD, "w"),
			     .wants_rows = settings->outputs[OUTPUT_CSV] };
	/* Every rank's progress would drown the terminal. In a fan-in, rank 0 is no client. */
	const bool speaks = number == (settings->pattern == PATTERN_FAN_IN);
	json_t *result;

	if (!rank.to_helper)
		return error_set(err, STATUS_CANNOT_RUN, "out of memory");
	request->plan = settings->raw_plan;
	request->plan.connections = settings->plan.connections * request->hosts->count;
	request->plan.seed =
		or_default(request->plan.seed, request->job >> 21) + number * MOST_HOSTS;
	if (request->plan.connections > PLAN_MAX_CONNECTIONS)
		return error_set(err, STATUS_USAGE, "a rank can have at most %d connections",
				 PLAN_MAX_CONNECTIONS);
	if (plan_complete(&request->plan, err))
		return -1;
	display_init(&rank.display, settings->server.quiet || !speaks);
	request->barrier_fd = MESH_FD;
	request->sinks = (struct run_sinks){
		.row = on_row, .progress = on_progress, .findings = on_findings, .context = &rank
	};
	result = run_execute(request, err);
	display_end(&rank.display);
	if (!result)
		return -1;
	fputc(MESH_RESULT, rank.to_helper);
	json_dumpf(result, rank.to_helper, JSON_COMPACT);
	fputc('\n', rank.to_helper);
	json_decref(result);
	return fflush(rank.to_helper) ? STATUS_FAILED : STATUS_PASSED;
}

static int be_client(struct settings *settings, FILE *in, struct error *err)
{
	struct run_request request = settings_request(settings);
	struct words label = { "" };
	struct place place;
	uint64_t number = 0;

	if (locate(&place, settings->server.bind, NULL, err))
		return -1;
	dprintf(MESH_FD, "%c%s\n", MESH_ADDRESS, address_text(&place.address, true).text);
	if (read_orders(in, &request, &settings->hosts, &label, &number))
		return error_set(err, STATUS_CANNOT_RUN, "the list of peers did not come");
	request.label = label.text;
	return settings->hosts.count ? run_rank(settings, &request, number, err) : STATUS_PASSED;
}

struct gathering {
	json_t *sum, *errors;
	uint64_t lost_pairs;
};

static void take_line(struct gathering *gathering, struct output *csv, char *line, size_t length)
{
	struct error err;
	json_t *one;

	if (line[0] == MESH_ROW && csv->file) {
		fputs(line + 1, csv->file);
		output_check(csv);
	} else if (line[0] == MESH_ERROR) {
		gathering->lost_pairs += strtoull(line + 1, &line, 10);
		doc_add_line(gathering->errors, "errors", "%s", text_trim(line));
	} else if (line[0] == MESH_RESULT) {
		one = result_read(line + 1, length - 1, &err);
		if (!one)
			doc_add_line(gathering->errors, "errors", "a rank's result is unusable: %s",
				     err.text);
		else if (gathering->sum)
			result_merge(gathering->sum, one);
		else
			gathering->sum = json_incref(one);
		json_decref(one);
	}
}

static void complete(const struct gathering *gathering, const struct settings *settings)
{
	const uint64_t per_pair =
		or_default(plan_attempts(&settings->plan), settings->plan.connections);
	json_t *sum = gathering->sum, *errors = doc_get(gathering->errors, "errors"),
	       *plan = plan_to_json(&settings->plan);

	/* The ranks that failed come first: the other errors only follow from them. */
	json_array_extend(errors, doc_get(sum, "errors"));
	json_object_set(sum, "errors", errors);
	json_object_set(plan, "seed", doc_get(sum, "plan.seed"));
	json_object_set_new(sum, "plan", plan);
	json_object_del(sum, "plans_differ");
	doc_set(sum, json_string(pattern_names[settings->pattern]), "pattern");
	doc_set(sum, doc_of_count(doc_count(sum, "not_started") + gathering->lost_pairs * per_pair),
		"not_started");
	result_derive(sum);
}

static int be_report(const struct settings *settings, FILE *in, struct error *err)
{
	struct gathering gathering = { .errors = json_pack("{s[]}", "errors") };
	const json_t *errors = doc_get(gathering.errors, "errors");
	struct outputs outputs;
	char *line = NULL;
	size_t room = 0;
	int status = -1;

	if (!outputs_open(&outputs, settings, err)) {
		run_announce(settings);
		dprintf(MESH_FD, "%c\n", MESH_GO);
		if (outputs.of[OUTPUT_CSV].file)
			report_csv_header(outputs.of[OUTPUT_CSV].file);
		for (ssize_t length; (length = getline(&line, &room, in)) > 0;)
			take_line(&gathering, &outputs.of[OUTPUT_CSV], line, (size_t)length);
		if (gathering.sum) {
			complete(&gathering, settings);
			status = outputs_report(&outputs, gathering.sum, settings, err);
		} else {
			for (size_t i = 0; i < min_u64(json_array_size(errors), 10); i++)
				fprintf(stderr, "cmstress: %s\n",
					json_string_value(json_array_get(errors, i)));
			error_set(err, STATUS_CANNOT_RUN, "no rank could run");
		}
		outputs_discard(&outputs);
	}
	free(line);
	json_decref(gathering.sum);
	json_decref(gathering.errors);
	return status;
}

int command_mesh(struct settings *settings, struct error *err)
{
	const char *part = getenv(MESH_PART_VARIABLE);
	FILE *in;
	int status;

	if (settings->plan.qpn_base != UNSET)
		return error_set(err, STATUS_USAGE,
				 "ranks that share a host would share --qpn-base: leave it out");
	if (settings->check_usage)
		return STATUS_PASSED;
	if (settings->dry_run)
		return run_describe(settings);
	if (!part)
		return become_helper(settings, err);
	in = fdopen(dup(MESH_FD), "r");
	if (!in)
		return error_set(err, STATUS_USAGE, MESH_PART_VARIABLE " is for the helper alone");
	if (strcmp(part, "report") == 0) {
		status = be_report(settings, in, err);
	} else {
		status = strcmp(part, "server") == 0 ? be_server(settings, err) :
						       be_client(settings, in, err);
		if (status < 0)
			dprintf(MESH_FD, "%c%s\n", MESH_ERROR, err->text);
		status = status < 0 ? (int)err->status : status;
	}
	fclose(in);
	return status;
}
