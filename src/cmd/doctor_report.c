// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cmd/doctor_report.h"

#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>

#include "check/host_check.h"
#include "os/system.h"

#define KERNEL_CHECK "kernel log"
/* Far below the 8 MiB that Linux gives by default since 5.16. */
#define SMALL_MEMLOCK (1 << 20)

struct row_sink {
	void (*take)(void *context, const struct doctor_row *row);
	void *context;
	struct line subject;
	const char *kind;
};

static void emit(const struct row_sink *sink, const char *check, enum probe_state state,
		 const char *found, const char *fix)
{
	char text[2 * sizeof(struct line)] = "";

	text_append(text, sizeof(text), "%s: %s%s%s", check, found, *fix ? ". Fix: " : "", fix);
	sink->take(sink->context,
		   &(struct doctor_row){ sink->subject.text, sink->kind, check, state, text });
}

static void emit_end(struct row_sink *sink, const struct checked_end *end)
{
	static const enum probe_state states[] = { [FINDING_OK] = PROBE_OK,
						   [FINDING_WARNING] = PROBE_WARNING,
						   [FINDING_FAIL] = PROBE_FAILED,
						   [FINDING_FATAL] = PROBE_FAILED };
	struct line line;

	sink->subject = line_format("%s %s, Linux %s", role_names[end->role], end->device.host,
				    end->device.kernel);
	sink->kind = role_names[end->role];
	for (const struct finding *finding = end->findings.list;
	     finding < end->findings.list + end->findings.count; finding++) {
		finding_describe(finding, line.text, sizeof(line.text));
		sink->take(sink->context,
			   &(struct doctor_row){ sink->subject.text, sink->kind, finding->name,
						 states[finding->level], line.text });
	}
}

static void emit_kernel_log(const struct row_sink *sink, const struct kernel_log *log)
{
	for (const struct kernel_report *report = log->reports; report < log->reports + log->count;
	     report++)
		emit(sink, KERNEL_CHECK, report->fails ? PROBE_FAILED : PROBE_WARNING,
		     kernel_report_describe(report).text, "");
	if (log->missed[0])
		emit(sink, KERNEL_CHECK, PROBE_SKIPPED, log->missed, "");
	else if (log->read && !log->count)
		emit(sink, KERNEL_CHECK, PROBE_OK, "neither kernel logged a warning or an error",
		     "");
}

static void emit_probe(struct row_sink *sink, const struct probe *probe)
{
	sink->subject = line_format("path to %s", probe->server.text);
	sink->kind = "path";
	EACH(answer, probe->answers)
		emit(sink, probe_step_names[answer->step], answer->state, answer->found,
		     answer->fix);
	emit_kernel_log(sink, &probe->kernel_log);
}

static void add_row(host_row_list *rows, const char *check, enum probe_state state,
		    const char *found, const char *fix)
{
	*LIST_ADD(*rows) = (struct host_row){ words_format("%s", check), state,
					      line_format("%s", found), line_format("%s", fix) };
}

void doctor_describe_host(const struct live_host *live, host_row_list *rows)
{
	const uint64_t memlock = system_limit(RLIMIT_MEMLOCK);

	if (memlock < SMALL_MEMLOCK)
		add_row(rows, "memlock", PROBE_WARNING,
			words_format("a program with these limits can register only %s",
				     units_bytes(memlock).text)
				.text,
			MEMLOCK_FIX);
	if (!live->is_whole)
		add_row(rows, "ids", PROBE_WARNING,
			"the kernel did not list the cm_ids of every device, so some may be "
			"missing here",
			"");
	EACH(group, live->listeners)
		add_row(rows, "listener", PROBE_OK, live_describe_listener(group).text, "");
	if (!live->listeners.count && live->is_whole)
		add_row(rows, "listener", PROBE_OK, "none", "");
	if (live->is_whole)
		add_row(rows, "connections", PROBE_OK,
			words_format("%zu up, and %" PRIu64 " stuck in a handshake or a close",
				     live->connected, live_host_stuck(live))
				.text,
			"");
	EACH(group, live->stuck)
		add_row(rows, "stuck", PROBE_WARNING, live_describe_stuck(group).text,
			live_advise(group).text);
	EACH(port, live->ports)
		add_row(rows, "resends", live_port_saw_resends(port) ? PROBE_WARNING : PROBE_OK,
			live_describe_resends(live, port).text,
			live_port_saw_resends(port) ? "to see with which peers, capture the CM "
						      "traffic and give it to 'cmstress report'" :
						      "");
}

void doctor_each_row(const struct doctor_report *report,
		     void (*take)(void *context, const struct doctor_row *row), void *context)
{
	struct row_sink sink = { .take = take, .context = context };

	for (size_t i = 0; i < report->end_count; i++)
		emit_end(&sink, &report->ends[i]);
	sink.subject = line_format("programs on this host");
	sink.kind = "programs";
	EACH(row, report->host_rows)
		emit(&sink, row->check.text, row->state, row->found.text, row->fix.text);
	if (report->refusal)
		take(context, &(struct doctor_row){ "server", "server", "control", PROBE_FAILED,
						    report->refusal });
	for (size_t i = 0; i < report->probe_count; i++)
		emit_probe(&sink, &report->probes[i]);
}

static void count_row(void *context, const struct doctor_row *row)
{
	((struct doctor_counts *)context)->in_state[row->state]++;
}

struct doctor_counts doctor_count(const struct doctor_report *report)
{
	struct doctor_counts counts = { { 0 } };

	doctor_each_row(report, count_row, &counts);
	return counts;
}

bool doctor_passes(const struct doctor_report *report)
{
	return !doctor_count(report).in_state[PROBE_FAILED];
}

static const char *verdict_of(const struct doctor_report *report)
{
	const bool is_alone = report->end_count < ROLE_COUNT && !report->refusal;
	struct doctor_report hosts_alone = *report;

	hosts_alone.probe_count = 0;
	if (!doctor_passes(&hosts_alone))
		return is_alone ? "FAIL: this host is not ready" :
				  "FAIL: a host is not ready for this run";
	for (size_t i = 0; i < report->probe_count; i++)
		if (kernel_log_fails(&report->probes[i].kernel_log))
			return "FAIL: a kernel logged a warning or an error";
	if (!doctor_passes(report))
		return "FAIL: the path does not work";
	if (report->probe_count)
		return "PASS: the hosts are ready for this run, and the path works";
	return is_alone ? "PASS: this host is ready" : "PASS: the hosts are ready for this run";
}

struct line doctor_conclusion(const struct doctor_report *report)
{
	const struct doctor_counts counts = doctor_count(report);

	return line_format("%s (%zu failed, %s)", verdict_of(report), counts.in_state[PROBE_FAILED],
			   text_count(counts.in_state[PROBE_WARNING], "warning", "warnings").text);
}

static void list_row(void *checks, const struct doctor_row *row)
{
	static const enum checklist_state states[] = { [PROBE_NOT_REACHED] = CHECKLIST_SKIPPED,
						       [PROBE_OK] = CHECKLIST_PASSED,
						       [PROBE_WARNING] = CHECKLIST_WARNED,
						       [PROBE_FAILED] = CHECKLIST_FAILED,
						       [PROBE_SKIPPED] = CHECKLIST_SKIPPED };
	struct checklist_item *item =
		checklist_add(checks, row->kind, row->check, states[row->state]);
	const size_t length = strlen(row->check);
	const bool is_named =
		!strncmp(row->text, row->check, length) && !strncmp(row->text + length, ": ", 2);

	item->purpose = line_format("%s", is_named ? row->text + length + 2 : row->text);
	if (row->state != PROBE_OK)
		item->reason = item->purpose;
}

void doctor_list_checks(const struct doctor_report *report, checklist *checks)
{
	doctor_each_row(report, list_row, checks);
}
