// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cmd/checkup.h"

#define KERNEL_CHECK "kernel log"

struct row_sink {
	void (*take)(void *context, const struct checkup_row *row);
	void *context;
	struct line subject;
};

static void give(const struct row_sink *sink, const char *check, enum probe_state state,
		 const char *found, const char *fix)
{
	char text[2 * sizeof(struct line)] = "";

	text_append(text, sizeof(text), "%s: %s%s%s", check, found, *fix ? ". Fix: " : "", fix);
	sink->take(sink->context, &(struct checkup_row){ sink->subject.text, check, state, text });
}

static void give_end(struct row_sink *sink, const struct checked_end *end)
{
	static const enum probe_state states[] = { [FINDING_OK] = PROBE_OK,
						   [FINDING_WARNING] = PROBE_WARNING,
						   [FINDING_FAIL] = PROBE_FAILED,
						   [FINDING_FATAL] = PROBE_FAILED };
	struct line line;

	sink->subject.text[0] = '\0';
	text_append(sink->subject.text, sizeof(sink->subject.text), "%s %s, Linux %s",
		    role_names[end->role], end->device.host, end->device.kernel);
	for (const struct finding *finding = end->findings.list;
	     finding < end->findings.list + end->findings.count; finding++) {
		finding_describe(finding, line.text, sizeof(line.text));
		sink->take(sink->context,
			   &(struct checkup_row){ sink->subject.text, finding->name,
						  states[finding->level], line.text });
	}
}

static void give_kernel_log(const struct row_sink *sink, const struct kernel_log *log)
{
	for (const struct kernel_report *report = log->reports; report < log->reports + log->count;
	     report++)
		give(sink, KERNEL_CHECK, report->fails ? PROBE_FAILED : PROBE_WARNING,
		     kernel_report_describe(report).text, "");
	if (log->missed[0])
		give(sink, KERNEL_CHECK, PROBE_SKIPPED, log->missed, "");
	else if (log->read && !log->count)
		give(sink, KERNEL_CHECK, PROBE_OK, "no trouble was logged", "");
}

static void give_probe(struct row_sink *sink, const struct probe *probe)
{
	sink->subject.text[0] = '\0';
	text_append(sink->subject.text, sizeof(sink->subject.text), "path to %s",
		    probe->server.text);
	EACH(answer, probe->answers)
		give(sink, probe_step_names[answer->step], answer->state, answer->found,
		     answer->fix);
	give_kernel_log(sink, &probe->kernel_log);
}

void checkup_each_row(const struct checkup *checkup,
		      void (*take)(void *context, const struct checkup_row *row), void *context)
{
	struct row_sink sink = { take, context, { "" } };

	for (size_t i = 0; i < checkup->end_count; i++)
		give_end(&sink, &checkup->ends[i]);
	if (checkup->refusal)
		take(context,
		     &(struct checkup_row){ "server", "control", PROBE_FAILED, checkup->refusal });
	for (size_t i = 0; i < checkup->probe_count; i++)
		give_probe(&sink, &checkup->probes[i]);
}

static void count_row(void *context, const struct checkup_row *row)
{
	((struct checkup_counts *)context)->in_state[row->state]++;
}

struct checkup_counts checkup_count(const struct checkup *checkup)
{
	struct checkup_counts counts = { { 0 } };

	checkup_each_row(checkup, count_row, &counts);
	return counts;
}

bool checkup_passes(const struct checkup *checkup)
{
	return !checkup_count(checkup).in_state[PROBE_FAILED];
}

static const char *verdict_of(const struct checkup *checkup)
{
	struct checkup hosts_alone = *checkup;

	hosts_alone.probe_count = 0;
	if (!checkup_passes(&hosts_alone))
		return "The plan does not fit";
	for (size_t i = 0; i < checkup->probe_count; i++)
		if (kernel_log_fails(&checkup->probes[i].kernel_log))
			return "A kernel logged trouble";
	if (!checkup_passes(checkup))
		return "The path does not work";
	return checkup->probe_count ? "The plan fits, and the path works" : "The plan fits";
}

struct words checkup_conclusion(const struct checkup *checkup)
{
	const struct checkup_counts counts = checkup_count(checkup);

	return words_format("%s: %zu failed, %zu warning%s.", verdict_of(checkup),
			    counts.in_state[PROBE_FAILED], counts.in_state[PROBE_WARNING],
			    counts.in_state[PROBE_WARNING] == 1 ? "" : "s");
}
