// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress doctor: whether a plan fits this host and the server, and what to change. */
#include "cli/commands.h"
#include "end/checks.h"
#include "host/signals.h"
#include "host/system.h"
#include "report/report.h"

struct visit {
	size_t at_level[FINDING_FATAL + 1];
	bool saw_client;
};

static void put_findings(void *context, enum role role, const struct device_facts *device,
			 const struct findings *findings)
{
	static const char *const labels[] = { "  ok", "  warning", "  FAIL", "  FAIL" };
	struct visit *visit = context;

	if (*device->host)
		printf("%s %s, Linux %s\n", role_names[role], device->host, device->kernel);
	else
		printf("%s\n", role_names[role]);
	visit->saw_client |= role == ROLE_CLIENT;
	for (size_t i = 0; i < findings->count; i++) {
		char text[1024];

		finding_describe(&findings->list[i], text, sizeof(text));
		report_text_line(stdout, labels[findings->list[i].level], text);
		visit->at_level[findings->list[i].level]++;
	}
}

static void check_alone(const struct settings *settings, struct visit *visit)
{
	struct findings findings = { .count = 0 };
	struct place place = { .engine = engine_for(&settings->plan),
			       .wanted = settings->server.bind };
	const bool found = checks_locate(&place, NULL, &findings);
	const struct check_subject subject = { &settings->plan,
					       ROLE_CLIENT,
					       found ? &place : NULL,
					       found && !settings->hosts.count ? &place.address :
										 NULL,
					       max_u64(settings->hosts.count, 1),
					       true };

	checks_run(&subject, &findings);
	system_describe(&place.device);
	put_findings(visit, ROLE_CLIENT, &place.device, &findings);
}

int command_doctor(struct settings *settings, struct error *err)
{
	struct run_request request = settings_request(settings);
	struct visit visit = { .saw_client = false };
	const bool asks_server = settings->hosts.count || settings->rdma_addr;
	struct result *answer = NULL;
	size_t failures;

	if (settings->check_usage)
		return STATUS_PASSED;
	request.dry = true;
	request.sinks = (struct run_sinks){ .findings = put_findings, .context = &visit };
	if (asks_server)
		answer = run_execute(&request, err);
	signals_block(false);
	if (!visit.saw_client)
		check_alone(settings, &visit);
	if (asks_server && !answer) {
		puts("server");
		report_text_line(stdout, "  FAIL", err->text);
	}
	failures = visit.at_level[FINDING_FAIL] + visit.at_level[FINDING_FATAL] +
		   (asks_server && !answer);
	result_free(answer);
	printf("\nThe plan %s: %zu failed, %zu warnings.\n", failures ? "does not fit" : "fits",
	       failures, visit.at_level[FINDING_WARNING]);
	return failures ? STATUS_CANNOT_RUN : STATUS_PASSED;
}
