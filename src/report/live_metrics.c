// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A look at the live host, in Prometheus's text format. */
#include <inttypes.h>

#include "report/live.h"

static void put_heading(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void put_gauge(FILE *out, const char *name, const char *help, double value)
{
	put_heading(out, name, "gauge", help);
	fprintf(out, "%s %.15g\n", name, value);
}

/* A program chooses its own name. It has no control characters by now. */
static void put_label(FILE *out, const char *before, const char *name, const char *value)
{
	fprintf(out, "%s%s=\"", before, name);
	for (; *value; value++)
		fprintf(out, *value == '"' || *value == '\\' ? "\\%c" : "%c", *value);
	fputc('"', out);
}

static void put_groups(FILE *out, const char *name, const char *help, const live_group_list *groups)
{
	put_heading(out, name, "gauge", help);
	EACH(group, *groups) {
		fputs(name, out);
		put_label(out, "{", "device", group->device.text);
		if (group->step == LIVE_LISTENING)
			put_label(out, ",", "address", group->local.text);
		else
			put_label(out, ",", "step", live_step_names[group->step]);
		put_label(out, ",", "program", group->program.text);
		put_label(out, ",", "pid",
			  group->pid == UNSET ? "" : words_format("%" PRIu64, group->pid).text);
		fprintf(out, "} %" PRIu64 "\n", group->count);
	}
}

static void put_counters(FILE *out, const struct live_host *host)
{
	static const char *const metrics[COUNTER_GROUPS][2] = {
		[COUNTER_TX_MSGS] = { "cmstress_host_cm_sent_total",
				      "CM messages that were sent." },
		[COUNTER_TX_RETRIES] = { "cmstress_host_cm_resent_total",
					 "CM messages that were sent again." },
		[COUNTER_RX_MSGS] = { "cmstress_host_cm_received_total",
				      "CM messages that were received." },
		[COUNTER_RX_DUPLICATES] = { "cmstress_host_cm_duplicates_total",
					    "CM messages that were received again." },
	};

	for (enum counter_group group = 0; group < COUNTER_GROUPS; group++) {
		put_heading(out, metrics[group][0], "counter", metrics[group][1]);
		EACH(port, host->ports) {
			for (int message = 0; message < CM_MESSAGE_COUNT; message++) {
				fputs(metrics[group][0], out);
				put_label(out, "{", "device", port->device.text);
				fprintf(out, ",port=\"%" PRIu64 "\",message=\"%s\"} %" PRIu64 "\n",
					port->number, cm_message_names[message],
					port->counters.of[group][message]);
			}
		}
	}
}

void live_write_metrics(FILE *out, const struct live_host *host)
{
	/* Until two looks have been compared, a count of 0 stuck connections would be a guess. */
	if (!host->window_ns)
		return;
	put_gauge(out, "cmstress_host_up",
		  "Whether the host has an RDMA device, and its cm_ids could be listed.",
		  host->devices && host->is_whole);
	put_gauge(out, "cmstress_host_last_look_timestamp_seconds", "When the host was last read.",
		  (double)host->unix_us / 1e6);
	put_gauge(out, "cmstress_host_connections", "Connections that are up.",
		  (double)host->connected);
	put_gauge(out, "cmstress_host_stuck_connections",
		  "Connections that are stuck in a handshake or a close.",
		  (double)live_host_stuck(host));
	put_groups(out, "cmstress_host_stuck", "Stuck connections, by program and step.",
		   &host->stuck);
	put_groups(out, "cmstress_host_listeners", "Listeners, by address and program.",
		   &host->listeners);
	put_counters(out, host);
}
