// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress doctor: whether a plan fits this host and the servers, and whether the paths work. */
#include <stdlib.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "client/child_run.h"
#include "cmd/cmd.h"
#include "cmd/doctor_report.h"
#include "end/preflight.h"
#include "os/signals.h"
#include "os/system.h"

/* Longer than upstream rdma_cm's time between two transmissions. */
#define RESEND_WINDOW (6 * SECOND)

/*
 * The findings of each end, in memory shared with the child that asks the servers. A child does the
 * asking because the path probes need a parent that has not opened a device.
 */
struct checked_ends {
	size_t count, room;
	struct checked_end ends[];
};

static void keep_findings(void *context, enum role role, const struct device_facts *device,
			  const struct findings *findings)
{
	struct checked_ends *checked = context;

	if (checked->count < checked->room)
		checked->ends[checked->count++] = (struct checked_end){ role, *device, *findings };
}

static void check_alone(const struct run_request *request, struct checked_ends *checked)
{
	struct findings findings = { .count = 0 };
	struct local_port local_port = local_port_for(&request->plan, request->bind);
	const bool found = preflight_find_port(&local_port, NULL, &findings);
	struct check_context context = { 0 };

	if (found)
		context = preflight_context(&local_port);
	context.plan = &request->plan;
	context.role = ROLE_CLIENT;
	context.servers = max_u64(request->hosts->count, 1);
	context.thorough = true;
	context.peer = request->hosts->count ? NULL : context.local;
	host_checks_run_all(&context, &findings);
	if (!found)
		system_describe(&local_port.device);
	keep_findings(checked, ROLE_CLIENT, &local_port.device, &findings);
}

/* Returns whether they all answered. */
static bool ask_servers(const struct run_request *run, struct checked_ends *checked,
			struct error *err)
{
	struct run_request request = *run;
	struct child_run child;

	request.dry = true;
	request.sinks = (struct run_sinks){ .findings = keep_findings, .context = checked };
	child_run_start(&child, &request);
	child_run_finish(&child);
	*err = child.err;
	result_free(child.result);
	return child.result != NULL;
}

static bool has_fatal(const struct checked_ends *checked, enum role role)
{
	for (const struct checked_end *end = checked->ends; end < checked->ends + checked->count;
	     end++)
		if (end->role == role && findings_refuse(&end->findings, &(struct error){ 0 }))
			return true;
	return false;
}

static bool saw_client(const struct checked_ends *checked)
{
	for (size_t i = 0; i < checked->count; i++)
		if (checked->ends[i].role == ROLE_CLIENT)
			return true;
	return false;
}

/* An id that waits is resent for only every few seconds, so the window is then longer. */
static struct live_host look_at_host(void)
{
	struct live_host first = live_host_look(&(struct live_host){ 0 }), last = { 0 };

	signals_block(true);
	if (first.devices &&
	    signals_sleep_until(first.at_ns + (first.ids.count ? RESEND_WINDOW : LIVE_STUCK_AFTER)))
		last = live_host_look(&first);
	live_host_free(&first);
	return last;
}

static int conclude(const struct command_request *request, struct checked_ends *checked,
		    struct doctor_report *report, struct outputs *outputs)
{
	if (signals_stop())
		return STATUS_SIGNAL + signals_stop();
	signals_block(false);
	if (!saw_client(checked))
		check_alone(&request->run, checked);
	report->end_count = checked->count;
	doctor_write_text(outputs->text, report, request->report->quiet);
	OUTPUTS_WRITE(outputs, OUTPUT_JSON, doc_write, doctor_to_json(report));
	doctor_write_files(outputs, report);
	return doctor_passes(report) ? STATUS_PASSED : STATUS_CANNOT_RUN;
}

static int examine(const struct command_request *request, bool tries_path,
		   struct checked_ends *checked, struct probe *probes, struct outputs *outputs)
{
	const struct run_request *run = &request->run;
	const size_t servers = run->hosts->count;
	struct doctor_report report = { .command = request->report->command.text,
					.began_unix_us = system_unix_us(),
					.ends = checked->ends,
					.probes = probes };
	struct live_host live = { 0 };
	struct error why;
	int status;
	const bool answered = (!servers && !run->rdma_addr) || ask_servers(run, checked, &why);

	for (size_t i = 0; i < servers; i++)
		probes[i].server = host_title(&run->hosts->list[i]);
	if (tries_path && servers == 1 && !answered && !run->plan.bare) {
		probe_fail_control(probes, why.text);
		report.probe_count = 1;
	} else if (!answered) {
		report.refusal = why.text;
	}
	/* If one of several servers is down, the paths to the rest are still probed. */
	if (tries_path && !has_fatal(checked, ROLE_CLIENT) &&
	    (servers > 1 || (answered && !has_fatal(checked, ROLE_SERVER)))) {
		probes_run(run, probes);
		report.probe_count = servers;
	}
	if (!servers)
		live = look_at_host();
	report.live = live.devices ? &live : NULL;
	if (report.live)
		doctor_describe_host(&live, &report.host_rows);
	status = conclude(request, checked, &report, outputs);
	free(report.host_rows.items);
	live_host_free(&live);
	return status;
}

int cmd_doctor(const struct command_request *request, bool tries_path, struct error *err)
{
	const size_t servers = request->run.hosts->count, room = ROLE_COUNT * (servers + 1);
	const size_t size = sizeof(struct checked_ends) + room * sizeof(struct checked_end);
	struct checked_ends *checked;
	struct probe *probes;
	struct outputs outputs;
	int status = -1;

	if (request->only_check)
		return STATUS_PASSED;
	checked = memory_new_shared(size);
	checked->room = room;
	probes = memory_new(servers + 1, sizeof(*probes));
	if (!outputs_open(&outputs, request->report, err)) {
		status = examine(request, tries_path, checked, probes, &outputs);
		if (status < STATUS_SIGNAL && outputs_commit(&outputs, err))
			status = -1;
		outputs_discard(&outputs);
	}
	for (size_t i = 0; i < servers; i++)
		free(probes[i].answers.items);
	free(probes);
	munmap(checked, size);
	return status;
}
