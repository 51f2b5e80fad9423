// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/health.h"

#include <inttypes.h>

#include "judge/kernel_verdict.h"
#include "report/report.h"

void health_add(struct health *health, const struct result *result, uint64_t now_unix_us)
{
	health->passed = result->verdict == VERDICT_PASS;
	health->warnings = result->warnings.count;
	health->ended_unix_us = now_unix_us;
	if (health->passed) {
		health->passes++;
		health->last_pass_unix_us = now_unix_us;
	} else {
		health->failures++;
	}
	health->retries += or_default(result->retries.total, 0);
	for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		health->outcomes[outcome] += result->outcomes[outcome];
	health->connect_p50_us = result->steps[STEP_CONNECT].p50_us;
	health->connect_max_us = result->steps[STEP_CONNECT].max_us;
}

void health_write_text(FILE *out, const struct health *health, const struct result *result)
{
	fprintf(out, "%s %s %s: %" PRIu64 " of %" PRIu64 " ok",
		units_date(health->ended_unix_us, false).text, health->host.text,
		health->passed ? "pass" : "FAIL", result->outcomes[OUTCOME_OK],
		result_planned(result));
	if (health->connect_p50_us != UNSET)
		fprintf(out, ", connect %s", summary_us(health->connect_p50_us).text);
	if (or_default(result->retries.total, 0))
		fprintf(out, ", %" PRIu64 " retries", result->retries.total);
	if (result->problems.count)
		fprintf(out, "; %s", result->problems.items->text);
	EACH(line, result->unjudged)
		fprintf(out, "; %s", line->text);
	EACH(line, result->warnings)
		fprintf(out, "; warning: %s", line->text);
	if (result->diagnosis.count)
		fprintf(out, "; %s", result->diagnosis.items->text);
	fputc('\n', out);
}

static json_t *write_lines(const line_list *lines)
{
	json_t *list = json_array();

	EACH(line, *lines)
		json_array_append_new(list, doc_of_text(line->text));
	return list;
}

void health_write_json(FILE *out, const struct health *health, const struct result *result)
{
	json_t *doc = json_pack(
		"{ss ss ss s{}}", "time", units_date(health->ended_unix_us, true).text, "host",
		health->host.text, "verdict", verdict_names[result->verdict], "outcomes");
	struct kernel_log log = { 0 };

	for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		if (result->outcomes[outcome] || outcome == OUTCOME_OK)
			doc_set(doc, words_format("outcomes.%s", outcome_names[outcome]).text,
				doc_of_number((double)result->outcomes[outcome]));
	doc_set(doc, "attempts", doc_of_number((double)result->attempts));
	doc_set(doc, "retries", doc_of_number(real_of(result->retries.total)));
	doc_set(doc, "connect_p50_us", doc_of_number(real_of(health->connect_p50_us)));
	doc_set(doc, "connect_max_us", doc_of_number(real_of(health->connect_max_us)));
	doc_set(doc, "problems", write_lines(&result->problems));
	doc_set(doc, "warnings", write_lines(&result->warnings));
	doc_set(doc, "unjudged", write_lines(&result->unjudged));
	doc_set(doc, "diagnosis", write_lines(&result->diagnosis));
	result_kernel_log(result, &log);
	if (log.count || log.missed[0])
		doc_set(doc, "kernel_log", fields_write(kernel_log_fields, &log));
	json_dumpf(doc, out, JSON_COMPACT);
	fputc('\n', out);
	json_decref(doc);
}

enum metric {
	METRIC_UP,
	METRIC_WARNINGS,
	METRIC_LAST_RUN,
	METRIC_LAST_PASS,
	METRIC_CONNECT_MEDIAN,
	METRIC_CONNECT_MAX,
	METRIC_RETRIES,
	METRIC_RUNS,
	METRIC_ATTEMPTS,
	METRIC_COUNT
};

static const struct {
	const char *name, *type, *help;
} metrics[METRIC_COUNT] = {
	{ "cmstress_up", "gauge", "Whether the last run passed." },
	{ "cmstress_warnings", "gauge", "How many warnings the last run gave." },
	{ "cmstress_last_run_timestamp_seconds", "gauge", "When the last run ended." },
	{ "cmstress_last_pass_timestamp_seconds", "gauge", "When a run last passed." },
	{ "cmstress_connect_median_seconds", "gauge",
	  "The median handshake time of the last run." },
	{ "cmstress_connect_max_seconds", "gauge", "The longest handshake time of the last run." },
	{ "cmstress_retries_total", "counter", "CM messages that were resent." },
	{ "cmstress_runs_total", "counter", "Runs, by verdict." },
	{ "cmstress_attempts_total", "counter", "Connection attempts, by outcome." },
};

/* A host list admits no quote, backslash or line break, so a name needs no escaping here. */
static void put_sample(FILE *out, enum metric metric, const struct health *health,
		       const char *labels, double value)
{
	if (!isnan(value))
		fprintf(out, "%s{host=\"%s\"%s} %.15g\n", metrics[metric].name, health->host.text,
			labels, value);
}

static void put_samples(FILE *out, enum metric metric, const struct health *health)
{
	const double plain[] = {
		[METRIC_UP] = health->passed,
		[METRIC_WARNINGS] = (double)health->warnings,
		[METRIC_LAST_RUN] = (double)health->ended_unix_us / 1e6,
		[METRIC_LAST_PASS] = health->passes ? (double)health->last_pass_unix_us / 1e6 : NAN,
		[METRIC_CONNECT_MEDIAN] = real_of(health->connect_p50_us) / 1e6,
		[METRIC_CONNECT_MAX] = real_of(health->connect_max_us) / 1e6,
		[METRIC_RETRIES] = (double)health->retries,
	};

	if (metric == METRIC_RUNS) {
		put_sample(out, metric, health, ",verdict=\"pass\"", (double)health->passes);
		put_sample(out, metric, health, ",verdict=\"fail\"", (double)health->failures);
	} else if (metric == METRIC_ATTEMPTS) {
		for (int i = 0; i < OUTCOME_COUNT; i++)
			put_sample(out, metric, health,
				   words_format(",outcome=\"%s\"", outcome_names[i]).text,
				   (double)health->outcomes[i]);
	} else {
		put_sample(out, metric, health, "", plain[metric]);
	}
}

void health_write_metrics(FILE *out, const struct health *hosts, size_t count)
{
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
		fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", metrics[metric].name,
			metrics[metric].help, metrics[metric].name, metrics[metric].type);
		for (size_t i = 0; i < count; i++)
			if (hosts[i].ended_unix_us)
				put_samples(out, metric, &hosts[i]);
	}
}
