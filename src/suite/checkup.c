// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "suite/checkup.h"

#include "config.h"
#include "report/report.h"

struct counts {
	size_t misfits, blocked, warnings;
};

static struct counts count(const struct checkup *checkup)
{
	struct counts counts = { checkup->refusal != NULL, 0, 0 };

	for (const struct checked_end *end = checkup->ends;
	     end < checkup->ends + checkup->end_count; end++) {
		for (size_t i = 0; i < end->findings.count; i++) {
			counts.misfits += end->findings.list[i].level >= FINDING_FAIL;
			counts.warnings += end->findings.list[i].level == FINDING_WARNING;
		}
	}
	for (size_t i = 0; i < checkup->probe_count; i++) {
		EACH(answer, checkup->probes[i].answers) {
			counts.blocked += answer->state == PROBE_FAILED;
			counts.warnings += answer->state == PROBE_WARNING;
		}
	}
	return counts;
}

bool checkup_passes(const struct checkup *checkup)
{
	return !count(checkup).misfits && !count(checkup).blocked;
}

/* A heading waits for the first line under it. */
static void put_line(FILE *out, struct line *heading, const char *label, const char *text)
{
	if (heading->text[0])
		fprintf(out, "%s\n", heading->text);
	heading->text[0] = '\0';
	report_text_line(out, label, text);
}

static void put_end(FILE *out, const struct checked_end *end, bool quiet)
{
	static const char *const labels[] = { "  ok", "  warning", "  FAIL", "  FAIL" };
	struct line heading = { "" }, line;

	text_append(heading.text, sizeof(heading.text), "%s %s, Linux %s", role_names[end->role],
		    end->device.host, end->device.kernel);
	for (const struct finding *finding = end->findings.list;
	     finding < end->findings.list + end->findings.count; finding++) {
		finding_describe(finding, line.text, sizeof(line.text));
		if (!quiet || finding->level != FINDING_OK)
			put_line(out, &heading, labels[finding->level], line.text);
	}
}

static void put_probe(FILE *out, const struct probe *probe, bool quiet)
{
	static const char *const labels[] = {
		[PROBE_OK] = "  ok", "  warning", "  FAIL", "  skipped"
	};
	struct line heading = { "" };

	text_append(heading.text, sizeof(heading.text), "path to %s", probe->server.text);
	EACH(answer, probe->answers) {
		char text[2 * sizeof(struct line)] = "";

		text_append(text, sizeof(text), "%s: %s%s%s", probe_step_names[answer->step],
			    answer->found, *answer->fix ? ". Fix: " : "", answer->fix);
		if (!quiet || answer->state == PROBE_WARNING || answer->state == PROBE_FAILED)
			put_line(out, &heading, labels[answer->state], text);
	}
}

void checkup_write_text(FILE *out, const struct checkup *checkup, bool quiet)
{
	const struct counts counts = count(checkup);
	const char *verdict =
		checkup->probe_count ? "The plan fits, and the path works" : "The plan fits";

	for (size_t i = 0; i < checkup->end_count; i++)
		put_end(out, &checkup->ends[i], quiet);
	if (checkup->refusal)
		put_line(out, &(struct line){ "server" }, "  FAIL", checkup->refusal);
	for (size_t i = 0; i < checkup->probe_count; i++)
		put_probe(out, &checkup->probes[i], quiet);
	if (counts.blocked)
		verdict = "The path does not work";
	if (counts.misfits)
		verdict = "The plan does not fit";
	if (!quiet || counts.misfits + counts.blocked + counts.warnings)
		fprintf(out, "\n%s: %zu failed, %zu warnings.\n", verdict,
			counts.misfits + counts.blocked, counts.warnings);
}

#define OWNER struct checked_end
static const struct field checked_end_fields[] = {
	{ CHOICE("role", role, NONE, role_names) },
	{ GROUP("device", device, NONE, device_fields) },
	{ CUSTOM("findings", findings, NONE, findings_write, NULL) },
	{ 0 },
};
#undef OWNER

#define OWNER struct probe_answer
static const struct field answer_fields[] = {
	{ CHOICE("step", step, NONE, probe_step_names) },
	{ CHOICE("state", state, NONE, probe_state_names) },
	{ CHOICE("from", from, NONE, role_names), .nullable = true },
	{ TEXT("found", found, NONE) },
	{ TEXT("fix", fix, NONE) },
	{ 0 },
};
#undef OWNER

#define OWNER struct probe
static const struct field probe_fields[] = {
	{ TEXT("server", server.text, NONE) },
	{ ITEMS("steps", LIST, answers, NONE, answer_fields) },
	{ 0 },
};

void checkup_write_json(FILE *out, const struct checkup *checkup)
{
	const struct counts counts = count(checkup);
	json_t *ends = json_array(), *paths = json_array();

	for (size_t i = 0; i < checkup->end_count; i++)
		json_array_append_new(ends, fields_write(checked_end_fields, &checkup->ends[i]));
	for (size_t i = 0; i < checkup->probe_count; i++)
		json_array_append_new(paths, fields_write(probe_fields, &checkup->probes[i]));
	doc_write(out,
		  json_pack("{si ss ss sI sI so so so}", "doctor", RESULT_FORMAT, "version",
			    PACKAGE_VERSION, "verdict",
			    verdict_names[checkup_passes(checkup) ? VERDICT_PASS : VERDICT_FAIL],
			    "failed", (json_int_t)counts.misfits + (json_int_t)counts.blocked,
			    "warnings", (json_int_t)counts.warnings, "error",
			    doc_of_text(checkup->refusal), "ends", ends, "paths", paths));
}
