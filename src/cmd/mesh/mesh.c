// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cmd/mesh/mesh.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "cmd/mesh/lines.h"
#include "config.h"
#include "control/key_transfer.h"
#include "end/local_port.h"
#include "os/async_writer.h"
#include "report/display.h"
#include "report/report.h"

#define HELPER "cmstress-mesh"
#ifdef HAVE_MPI
#define BUILT_WITH_MPI true
#else
#define BUILT_WITH_MPI false
#endif

struct rank_request {
	FILE *to_helper;
	struct display display;
	bool wants_rows;
};

static int become_helper(const struct mesh_request *mesh, struct error *err)
{
	struct words pattern = words_format("%u", mesh->pattern);
	struct words patience = words_format("%" PRIu64, mesh->run.plan.peer_timeout_ns);
	char self[PATH_MAX] = "", beside[PATH_MAX + sizeof(HELPER)], **words;
	size_t count = 0;

	if (!BUILT_WITH_MPI)
		return error_set(err, STATUS_CANNOT_RUN,
				 "this cmstress was built without MPI, which mesh needs");
	while (mesh->words[count])
		count++;
	words = memory_new(count + 5, sizeof(char *));
	if (readlink("/proc/self/exe", self, sizeof(self) - 1) > 0) {
		snprintf(beside, sizeof(beside), "%.*s/" HELPER, (int)(strrchr(self, '/') - self),
			 self);
		memcpy(words, (char *[]){ beside, pattern.text, patience.text, self },
		       4 * sizeof(char *));
		memcpy(words + 4, mesh->words, count * sizeof(char *));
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

static int be_server(struct mesh_request *mesh, struct error *err)
{
	struct server_settings *server = &mesh->server;

	server->port = 0;
	server->quiet = true;
	server->allow_drop = fault_drops_any(&mesh->run.plan.faults);
	server->max_clients = MOST_HOSTS;
	server->max_idle_ns = max_u64(server->max_idle_ns, mesh->run.plan.peer_timeout_ns);
	/* With a key, only the job's own ranks can connect, so the usual limits are lifted. */
	if (server->key.is_set) {
		server->max_connections = server->max_delay_ns = UINT64_MAX;
		server->max_memory = UNSET - 1;
		server->serves_own_job = true;
	}
	/* Ranks that share a host all start at once, and can keep each other waiting. */
	server->least_patience_ns = mesh->run.plan.peer_timeout_ns;
	server->listening = announce_port;
	return server_listen(server, err);
}

static void on_row(void *context, const struct conn_result *conn)
{
	const struct rank_request *rank = context;

	if (!rank->wants_rows)
		return;
	fputc(MESH_ROW, rank->to_helper);
	report_csv_row(rank->to_helper, conn);
}

static void tell_helper(const struct rank_request *rank, enum mesh_line letter)
{
	fprintf(rank->to_helper, "%c\n", letter);
	fflush(rank->to_helper);
}

static void at_barrier(void *context)
{
	tell_helper(context, MESH_AT_BARRIER);
}

static bool is_behind(void *context)
{
	return async_writer_backlog(((struct rank_request *)context)->to_helper) >
	       ASYNC_WRITER_ROW_BYTES;
}

static void on_progress(void *context, const struct progress *progress)
{
	tell_helper(context, MESH_HEARTBEAT);
	display_progress(&((struct rank_request *)context)->display, progress);
}

static void on_findings(void *context, enum role role, const struct device_facts *device,
			const struct findings *findings)
{
	if (role == ROLE_CLIENT)
		display_findings(&((struct rank_request *)context)->display, role, device->host,
				 findings);
}

static int read_targets(FILE *in, struct run_request *request, struct hosts *hosts,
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
		hosts->list = memory_resize(hosts->list, hosts->count + 1, sizeof(host));
		hosts->list[hosts->count++] = host;
	}
	return feof(in) ? -1 : 0;
}

static int run_rank(const struct mesh_request *mesh, struct run_request *request, uint64_t number,
		    struct error *err)
{
	struct rank_request rank = { .to_helper = async_writer_open(MESH_FD),
				     .wants_rows = mesh->report->paths[OUTPUT_CSV] };
	/* Only the first client shows progress. In a fan-in that is rank 1. */
	const bool shows_progress = number == (mesh->pattern == PATTERN_FAN_IN);
	struct result *result;

	if (!rank.to_helper)
		return error_set(err, STATUS_CANNOT_RUN, "cannot write to the MPI helper: %s",
				 strerror(errno));
	request->plan = mesh->run.raw_plan;
	request->plan.connections = mesh->run.plan.connections * request->hosts->count;
	request->plan.seed =
		or_default(request->plan.seed, request->job >> 21) + number * MOST_HOSTS;
	if (request->plan.connections > PLAN_MAX_CONNECTIONS)
		return error_set(err, STATUS_USAGE, "a rank can have at most %d connections",
				 PLAN_MAX_CONNECTIONS);
	if (plan_complete(&request->plan, err))
		return -1;
	display_init(&rank.display, mesh->server.quiet || !shows_progress);
	request->at_barrier = at_barrier;
	request->barrier_fd = MESH_FD;
	request->sinks = (struct run_sinks){ .conn = on_row,
					     .progress = on_progress,
					     .findings = on_findings,
					     .is_behind = is_behind,
					     .context = &rank };
	result = run_execute(request, err);
	display_end(&rank.display);
	if (!result) {
		async_writer_wait(rank.to_helper, 0, NEVER);
		return -1;
	}
	fputc(MESH_RESULT, rank.to_helper);
	result_write_line(rank.to_helper, result);
	result_free(result);
	return async_writer_wait(rank.to_helper, 0, NEVER) ? STATUS_FAILED : STATUS_PASSED;
}

static int be_client(struct mesh_request *mesh, FILE *in, struct error *err)
{
	struct run_request request = mesh->run;
	struct hosts hosts = { 0 };
	struct words label = { "" };
	struct local_port local_port = { .engine = engine_default(),
					 .filter = { mesh->server.bind, .by_ip = true } };
	uint64_t number = 0;
	int status;

	if (local_port_find(&local_port, NULL, err))
		return -1;
	dprintf(MESH_FD, "%c%s\n", MESH_ADDRESS, address_text(&local_port.address, true).text);
	if (read_targets(in, &request, &hosts, &label, &number))
		return error_set(err, STATUS_CANNOT_RUN,
				 "this rank did not get its list of peers from the MPI helper");
	request.label = label.text;
	request.hosts = &hosts;
	status = hosts.count ? run_rank(mesh, &request, number, err) : STATUS_PASSED;
	hosts_free(&hosts);
	return status;
}

static void take_key(struct mesh_request *mesh, FILE *in)
{
	char line[sizeof(struct key_text) + 2];
	const bool came = fgets(line, sizeof(line), in) && line[0] == MESH_KEY;

	mesh->server.key = mesh->run.key = key_read(came ? line + 1 : "");
}

int mesh_take_part(struct mesh_request *mesh, struct error *err)
{
	const char *part = getenv(MESH_PART_VARIABLE);
	FILE *in;
	int status;

	if (!part)
		return become_helper(mesh, err);
	in = fdopen(dup(MESH_FD), "r");
	if (!in)
		return error_set(err, STATUS_USAGE,
				 MESH_PART_VARIABLE
				 " is set, but only the MPI helper may set it. Unset it");
	if (strcmp(part, "report") == 0) {
		status = mesh_gather(mesh, in, err);
	} else {
		take_key(mesh, in);
		status = strcmp(part, "server") == 0 ? be_server(mesh, err) :
						       be_client(mesh, in, err);
		if (status < 0)
			dprintf(MESH_FD, "%c%s\n", MESH_ERROR, err->text);
		status = status < 0 ? (int)err->status : status;
	}
	fclose(in);
	return status;
}
