// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A plain run, a bare one, and --dry-run. */
#include <inttypes.h>

#include "cli/commands.h"
#include "cm/timers.h"
#include "plan/waits.h"
#include "report/display.h"
#include "report/outputs.h"
#include "report/report.h"
#include "result/plan_codec.h"

/* Soft-RoCE's, and usual on hardware. It stands in until a device has been asked. */
#define USUAL_ACK_DELAY 15
#define WORTH_ANNOUNCING (30 * SECOND)

struct watcher {
	struct display display;
	struct output *csv;
};

static void on_row(void *context, const struct row *row)
{
	struct output *csv = ((struct watcher *)context)->csv;

	if (csv->file && !csv->error) {
		report_csv_row(csv->file, row);
		output_check(csv);
	}
}

static void on_progress(void *context, const struct progress *progress)
{
	struct watcher *watcher = context;

	/* So that a long run can be followed in FILE.part. */
	if (watcher->csv->file) {
		fflush(watcher->csv->file);
		output_check(watcher->csv);
	}
	display_progress(&watcher->display, progress);
}

static void on_findings(void *context, enum role role, const struct device_facts *device,
			const struct findings *findings)
{
	display_findings(&((struct watcher *)context)->display, role, findings);
}

static void on_note(void *context, const char *text)
{
	display_note(&((struct watcher *)context)->display, text);
}

void run_announce(const struct settings *settings)
{
	const struct plan *plan = &settings->plan;
	const uint64_t lifetime = wait_planned_lifetime(plan);
	const uint64_t timewait_ns = cm_kernel_ns(cm_ack_exponent(USUAL_ACK_DELAY, lifetime));
	const uint64_t interval_ns = cm_resend_interval_ns(ROLE_CLIENT, lifetime, plan->cm_timeout);
	const bool by_path = plan->packet_lifetime != UNSET;

	if (timewait_ns < WORTH_ANNOUNCING)
		return;
	fprintf(stderr,
		"cmstress: %s %" PRIu64 " makes timewait last %s%s, %s. A lost REQ or DREQ is "
		"resent after %s and given up after %s.\n",
		by_path ? "--packet-lifetime" : "-a",
		by_path ? plan->packet_lifetime : plan->ack_timeout, units_ns(timewait_ns).text,
		by_path ? "" : " on RoCE",
		plan->timewait == TIMEWAIT_CHECK ?
			"and the run waits for it unless you give --timewait skip" :
			"which the run will not wait for",
		units_ns(interval_ns).text,
		units_ns(cm_give_up_ns(interval_ns, plan->cm_retries)).text);
}

int run_describe(const struct settings *settings)
{
	const struct plan *plan = &settings->plan;
	const uint64_t lifetime = wait_planned_lifetime(plan);
	json_t *doc = plan_to_json(plan);
	char line[SUMMARY_LINE_SIZE] = "";

	summary_plan(doc, &(struct summary_sink){ report_text_line, stdout });
	json_decref(doc);
	text_append(line, sizeof(line),
		    "about %s at each end (estimate), of which %s is locked for messages",
		    units_bytes(plan_memory_bytes(plan)).text,
		    units_bytes(plan_buffer_bytes(plan)).text);
	report_text_line(stdout, "memory", line);
	line[0] = '\0';
	text_append(line, sizeof(line),
		    "%s if every wait ran to its deadline, assuming a packet lifetime of %" PRIu64
		    ". One handshake gets %s and one DREQ %s. --deadline sets a shorter bound",
		    units_time(wait_run_seconds(plan, lifetime, USUAL_ACK_DELAY)).text, lifetime,
		    units_ns(wait_connect_ns(plan, ROLE_CLIENT, lifetime)).text,
		    units_ns(wait_disconnect_ns(plan, ROLE_CLIENT, lifetime)).text);
	report_text_line(stdout, "longest", line);
	return STATUS_PASSED;
}

int command_run(struct settings *settings, struct error *err)
{
	struct run_request request = settings_request(settings);
	struct outputs outputs;
	struct watcher watcher = { .csv = &outputs.of[OUTPUT_CSV] };
	json_t *result;
	int status;

	if (settings->check_usage)
		return STATUS_PASSED;
	run_announce(settings);
	if (settings->dry_run)
		return run_describe(settings);
	if (outputs_open(&outputs, settings, err))
		return -1;
	if (watcher.csv->file)
		report_csv_header(watcher.csv->file);
	display_init(&watcher.display, settings->server.quiet);
	request.sinks = (struct run_sinks){ on_row, on_progress, on_findings, on_note, &watcher };
	result = run_execute(&request, err);
	display_end(&watcher.display);
	if (!result) {
		outputs_discard(&outputs);
		return -1;
	}
	status = outputs_report(&outputs, result, settings, err);
	json_decref(result);
	return status;
}
