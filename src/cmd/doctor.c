// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress doctor: whether a plan fits this host and the servers, and whether the paths work. */
#include <stdlib.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "client/child_run.h"
#include "cmd/checkup.h"
#include "cmd/cmd.h"
#include "end/checks.h"
#include "os/signals.h"
#include "os/system.h"

/* Shared with the child that asks the servers, since the probes need a parent that has opened no device. */
struct doctor_visit {
	size_t count, room;
	struct checked_end ends[];
};

static void keep_findings(void *context, enum role role, const struct device_facts *device,
			  const struct findings *findings)
{
	struct doctor_visit *visit = context;

	if (visit->count < visit->room)
		visit->ends[visit->count++] = (struct checked_end){ role, *device, *findings };
}

static void check_alone(const struct run_request *request, struct doctor_visit *visit)
{
	struct findings findings = { .count = 0 };
	struct local_port local_port = local_port_for(&request->plan, request->bind);
	const bool found = checks_locate(&local_port, NULL, &findings);
	const struct check_subject subject = {
		.plan = &request->plan,
		.role = ROLE_CLIENT,
		.local_port = found ? &local_port : NULL,
		.peer = found && !request->hosts->count ? &local_port.address : NULL,
		.servers = max_u64(request->hosts->count, 1),
		.thorough = true,
	};

	checks_run(&subject, &findings);
	if (!found)
		system_describe(&local_port.device);
	keep_findings(visit, ROLE_CLIENT, &local_port.device, &findings);
}

/* Returns whether they all answered. */
static bool ask_servers(const struct run_request *run, struct doctor_visit *visit,
			struct error *err)
{
	struct run_request request = *run;
	struct child_run child;

	request.dry = true;
	request.sinks = (struct run_sinks){ .findings = keep_findings, .context = visit };
	child_run_start(&child, &request);
	child_run_finish(&child);
	*err = child.err;
	result_free(child.result);
	return child.result != NULL;
}

static bool has_fatal(const struct doctor_visit *visit, enum role role)
{
	for (const struct checked_end *end = visit->ends; end < visit->ends + visit->count; end++)
		if (end->role == role && findings_refuse(&end->findings, &(struct error){ 0 }))
			return true;
	return false;
}

static bool saw_client(const struct doctor_visit *visit)
{
	for (size_t i = 0; i < visit->count; i++)
		if (visit->ends[i].role == ROLE_CLIENT)
			return true;
	return false;
}

static int examine(const struct suite_request *request, bool tries_path, struct doctor_visit *visit,
		   struct probe *probes, struct outputs *outputs)
{
	const struct run_request *run = &request->run;
	const size_t servers = run->hosts->count;
	struct checkup checkup = { .ends = visit->ends, .probes = probes };
	struct error why;
	const bool answered = (!servers && !run->rdma_addr) || ask_servers(run, visit, &why);

	for (size_t i = 0; i < servers; i++)
		probes[i].server = host_title(&run->hosts->list[i]);
	if (tries_path && servers == 1 && !answered && !run->plan.bare) {
		probe_fail_control(probes, why.text);
		checkup.probe_count = 1;
	} else if (!answered) {
		checkup.refusal = why.text;
	}
	/* One server of several that is down does not keep us from the rest. */
	if (tries_path && !has_fatal(visit, ROLE_CLIENT) &&
	    (servers > 1 || (answered && !has_fatal(visit, ROLE_SERVER)))) {
		probes_run(run, probes);
		checkup.probe_count = servers;
	}
	if (signals_stop())
		return STATUS_SIGNAL + signals_stop();
	signals_block(false);
	if (!saw_client(visit))
		check_alone(run, visit);
	checkup.end_count = visit->count;
	checkup_write_text(outputs->text, &checkup, request->report->quiet);
	checkup_write_files(outputs, &checkup);
	return checkup_passes(&checkup) ? STATUS_PASSED : STATUS_CANNOT_RUN;
}

int cmd_doctor(const struct suite_request *request, bool tries_path, struct error *err)
{
	const size_t servers = request->run.hosts->count, room = ROLE_COUNT * (servers + 1);
	const size_t size = sizeof(struct doctor_visit) + room * sizeof(struct checked_end);
	struct doctor_visit *visit =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct probe *probes = memory_new(servers + 1, sizeof(*probes));
	struct outputs outputs;
	int status = error_set(err, STATUS_CANNOT_RUN, "out of memory");

	if (request->only_check) {
		status = STATUS_PASSED;
	} else if (visit != MAP_FAILED && probes && !outputs_open(&outputs, request->report, err)) {
		visit->room = room;
		status = examine(request, tries_path, visit, probes, &outputs);
		if (status < STATUS_SIGNAL && outputs_commit(&outputs, err))
			status = -1;
		outputs_discard(&outputs);
	}
	for (size_t i = 0; probes && i < servers; i++)
		free(probes[i].answers.items);
	free(probes);
	if (visit != MAP_FAILED)
		munmap(visit, size);
	return status;
}
