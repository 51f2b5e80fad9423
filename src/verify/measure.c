// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/measure.h"

#include <stdlib.h>

#include "base/memory.h"
#include "cm/timers.h"
#include "os/async_writer.h"
#include "os/signals.h"
#include "os/system.h"
#include "verify/readings.h"

static enum next_try on_tried(void *context, const struct job *job)
{
	struct timer_readings *timers = context;
	struct reading *reading = &timers->readings[job - timers->jobs];

	reading_judge(reading, &job->run);
	if (reading->remark.text[0] || job->tries > 1)
		lines_add(&reading->tries, "try %u: %s", job->tries,
			  reading->remark.text[0] ? reading->remark.text : "was as predicted");
	return reading->state == READING_INCONCLUSIVE && job->retries < RUNNER_MOST_RETRIES ?
		       NEXT_TRY_RETRY :
		       NEXT_TRY_NONE;
}

static void on_logged(void *context, const struct job *job, const struct kernel_log *log)
{
	struct timer_readings *timers = context;

	timers->readings[job - timers->jobs].logged |= kernel_log_fails(log);
}

static int prepare(struct timer_readings *timers, uint64_t exponents, struct error *err)
{
	for (uint64_t exponent = 0; exponent <= CM_MAX_EXPONENT; exponent++) {
		for (enum timer timer = 0; exponents >> exponent & 1 && timer < TIMER_COUNT;
		     timer++) {
			struct reading *reading = &timers->readings[timers->count];

			*reading = (struct reading){ timer,
						     exponent,
						     reading_retries_for(exponent),
						     .length_ns = UNSET,
						     .resends = UNSET,
						     .destroy_ns = UNSET };
			timers->jobs[timers->count++].script = &reading->script;
			if (reading_write_script(reading, err))
				return -1;
		}
	}
	return 0;
}

static int measure(const struct command_request *request, struct timer_readings *timers,
		   struct error *err)
{
	struct job_list job_list = { .jobs = timers->jobs,
				     .count = timers->count,
				     .at_once = AGENT_MAX_RUNS,
				     .tried = on_tried,
				     .logged = on_logged,
				     .context = timers,
				     .testbed = &timers->testbed };
	struct run_request run = request->run;
	const char *stopped = NULL;
	struct outputs outputs;
	struct error unwritten;
	int status, failed;

	if (outputs_open(&outputs, request->report, err))
		return -1;
	run.pcap = outputs_pcap(&outputs);
	if (!request->report->quiet)
		fprintf(async_stderr(),
			"cmstress: measuring the server's timers, which takes about %s\n",
			units_ns(LONGEST_WATCH).text);
	timers->testbed.began_unix_us = system_unix_us();
	timers->testbed.command = request->report->command.text;
	failed = script_runner_run(&run, &job_list, err);
	if (failed && !job_list.began)
		return outputs_report_failure(&outputs, &run.plan, request->report, err);
	readings_report(outputs.text, timers);
	status = readings_status(timers);
	if (failed || signals_stop())
		stopped = signals_stop() ? "interrupted" : err->text;
	OUTPUTS_WRITE(&outputs, OUTPUT_JSON, doc_write, readings_to_json(timers, stopped));
	if (outputs_commit(&outputs, failed ? &unwritten : err))
		return -1;
	if (failed && status == STATUS_FAILED)
		err->status = STATUS_FAILED;
	return failed ? -1 : status;
}

int measure_timers(const struct command_request *request, uint64_t exponents, struct error *err)
{
	struct timer_readings *timers = memory_new(1, sizeof(*timers));
	int status;

	status = prepare(timers, exponents, err) ? -1 : measure(request, timers, err);
	for (size_t i = 0; i < timers->count; i++) {
		script_run_free(&timers->jobs[i].run);
		script_free(&timers->readings[i].script);
		free(timers->readings[i].tries.items);
	}
	free(timers);
	return status;
}
