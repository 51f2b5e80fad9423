// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The part of a result's page that says what was tested: the hosts, their kernels and the plan. */
#include <stdlib.h>
#include <string.h>

#include "report/html_sections.h"
#include "report/page.h"

#define HOSTS_SHOWN 12
#define KERNELS_SHOWN 20

static struct line stack_of(const struct device_facts *device)
{
	if (engine_traits[device->engine].userspace_cm)
		return line_format("cmstress's own CM, %s", device_kind(device));
	return line_format("Linux %s, %s", device->kernel, device_kind(device));
}

static void put_hosts_with(FILE *out, const struct result *result, const char *stack)
{
	struct line line = line_format("%s:", stack);
	line_list hosts = { 0 };

	EACH(device, result->devices) {
		if (strcmp(stack_of(&device->facts).text, stack) != 0 ||
		    lines_contain(&hosts, device->facts.host))
			continue;
		if (hosts.count == HOSTS_SHOWN) {
			LINE_APPEND(line, " and more");
			break;
		}
		LINE_APPEND(line, "%s %s", hosts.count ? "," : "", device->facts.host);
		lines_add(&hosts, "%s", device->facts.host);
	}
	page_line(out, "kernel", line.text);
	free(hosts.items);
}

/* The overview describes each end only if there are few. */
static void put_kernels(FILE *out, const struct result *result)
{
	line_list stacks = { 0 };

	if (result->devices.count <= ROLE_COUNT)
		return;
	EACH(device, result->devices) {
		const struct line stack = stack_of(&device->facts);

		if (lines_contain(&stacks, stack.text))
			continue;
		if (stacks.count == KERNELS_SHOWN) {
			page_line(out, "kernel", "and more, which --json has");
			break;
		}
		lines_add(&stacks, "%s", stack.text);
		put_hosts_with(out, result, stack.text);
	}
	free(stacks.items);
}

void html_tested(FILE *out, const struct result *result)
{
	fputs("<h2>What was tested</h2><dl>\n", out);
	summary_overview(result, &(struct summary_sink){ page_line, out });
	put_kernels(out, result);
	if (result->version[0])
		page_line(out, "cmstress", result->version);
	fputs("</dl>\n", out);
}
