// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/capture_summary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cm/timers.h"

#define ROWS_SHOWN 8

#define ADD(line, ...) LINE_APPEND(line, __VA_ARGS__)

static void say_rest(const struct summary_sink *sink, const char *label, size_t count)
{
	if (count > ROWS_SHOWN)
		sink->line(sink->context, label,
			   words_format("and %zu more (--json has them all)", count - ROWS_SHOWN)
				   .text);
}

static void say_files(const struct capture_facts *facts, const struct summary_sink *sink)
{
	for (size_t i = 0; i < min_u64(facts->files.count, ROWS_SHOWN); i++) {
		const struct capture_source *file = &facts->files.items[i];
		struct line line = line_format("%s, %s", file->name,
					       text_count(file->packets, "packet", "packets").text);

		if (!isnan(file->clock_offset))
			ADD(line, "; its timestamps were shifted by %+.6f s", file->clock_offset);
		sink->line(sink->context, "capture", line.text);
	}
	say_rest(sink, "capture", facts->files.count);
}

/* Adds "COUNT WHAT" to a list, unless the count is 0. */
static void add_count(struct line *line, uint64_t count, const char *what)
{
	if (count)
		ADD(*line, "%s%" PRIu64 " %s", line->text[0] ? ", " : "", count, what);
}

static void say_if_any(const struct summary_sink *sink, const char *label, const struct line *line)
{
	if (line->text[0])
		sink->line(sink->context, label, line->text);
}

static void say_messages(const struct capture_facts *facts, const struct summary_sink *sink)
{
	struct line line = { "" }, rest = { "" };
	const char *joint = " over ";

	for (enum cm_message message = 0; message < CM_MESSAGE_COUNT; message++)
		add_count(&line, facts->messages[message], cm_message_titles[message]);
	for (size_t link = 0; capture_link_names[link]; link++) {
		if (!(facts->links >> link & 1))
			continue;
		ADD(line, "%s%s", joint, capture_link_names[link]);
		joint = " and ";
	}
	if (facts->sidr_refused)
		ADD(line, "; %" PRIu64 " of the SIDR_REPs were refusals", facts->sidr_refused);
	say_if_any(sink, "messages", &line);
	add_count(&rest, facts->copies, "seen twice");
	add_count(&rest, facts->other_rdma, "of other RDMA traffic");
	add_count(&rest, facts->too_short, "cut too short");
	add_count(&rest, facts->malformed, "malformed");
	say_if_any(sink, "left out", &rest);
}

static int busiest_first(const void *left, const void *right)
{
	const struct service_count *a = left, *b = right;
	int order = compare_u64(b->connections, a->connections);

	if (!order)
		order = strcmp(a->title, b->title);
	return order ? order : strcmp(a->server, b->server);
}

static void say_services(const struct capture_facts *facts, const struct summary_sink *sink)
{
	LIST_OF(struct service_count) sorted = { 0 };

	EACH(service, facts->services)
		*LIST_ADD(sorted) = *service;
	LIST_SORT(sorted, busiest_first);
	for (size_t i = 0; i < min_u64(sorted.count, ROWS_SHOWN); i++) {
		const struct service_count *service = &sorted.items[i];

		sink->line(sink->context, "service",
			   line_format("%s at %s: %" PRIu64 " of %" PRIu64 " established",
				       service->title, service->server, service->established,
				       service->connections)
				   .text);
	}
	say_rest(sink, "service", sorted.count);
	free(sorted.items);
}

void summary_capture_contents(const struct capture_facts *facts, const struct summary_sink *sink)
{
	say_files(facts, sink);
	say_messages(facts, sink);
	say_services(facts, sink);
}

static void add_exponent(struct line *line, const char *name, uint64_t exponent)
{
	if (exponent != UNSET)
		ADD(*line, "%s%s %" PRIu64 " (%s)", line->text[0] ? ", " : "", name, exponent,
		    units_time(cm_spec_seconds(min_u64(exponent, CM_MAX_EXPONENT))).text);
}

static struct line timers_text(const struct announced_timers *timers)
{
	struct line line = { "" };

	if (timers->timeout == timers->remote_timeout) {
		add_exponent(&line, "response timeout", timers->timeout);
	} else {
		add_exponent(&line, "local response timeout", timers->timeout);
		add_exponent(&line, "remote response timeout", timers->remote_timeout);
	}
	add_count(&line, or_default(timers->retries, 0), "retries");
	if (!timers->retries)
		ADD(line, ", no retries");
	if (timers->ack_timeout)
		add_exponent(&line, "ACK timeout", timers->ack_timeout);
	else
		ADD(line, ", ACK timeout 0 (infinite)");
	add_exponent(&line, "ACK delay", timers->ack_delay);
	add_exponent(&line, "service timeout", timers->service_timeout);
	return line;
}

/* Hosts that announce the same lie side by side, and share a line. */
static void say_timers(const struct capture_facts *facts, const struct summary_sink *sink)
{
	const struct announced_timers *rows = facts->timers.items;
	size_t lines = 0;

	for (size_t first = 0, end; first < facts->timers.count; first = end) {
		struct line line = line_format("%s", rows[first].host);

		for (end = first + 1; end < facts->timers.count; end++)
			if (announced_timers_compare(&rows[first], &rows[end]))
				break;
		if (end - first > 1)
			ADD(line, " and %s",
			    text_count(end - first - 1, "other host", "other hosts").text);
		ADD(line, ", in %ss: %s", cm_message_titles[rows[first].message],
		    timers_text(&rows[first]).text);
		if (lines++ < ROWS_SHOWN)
			sink->line(sink->context, "timers", line.text);
	}
	say_rest(sink, "timers", lines);
}

void summary_capture_details(const struct capture_facts *facts, const struct summary_sink *sink)
{
	struct line line = { "" };

	say_timers(facts, sink);
	add_count(&line, facts->undecided, "without an outcome");
	if (facts->undecided_resends)
		ADD(line, " (and their %s)",
		    text_count(facts->undecided_resends, "resend", "resends").text);
	add_count(&line, facts->begun_earlier, "without the REQ");
	add_count(&line, facts->still_open, "without a close");
	add_count(&line, facts->with_gaps, "with a gap in the handshake");
	add_count(&line, facts->one_way, "in one direction only");
	if (line.text[0])
		sink->line(sink->context, "incomplete",
			   line_format("connections: %s", line.text).text);
	if (facts->cut_short)
		sink->line(sink->context, "cut short",
			   line_format("%s, so later fields and private data are not known",
				       text_count(facts->cut_short, "CM packet", "CM packets").text)
				   .text);
	if (facts->address_proofs)
		sink->line(
			sink->context, "left out",
			line_format("%s that a cmstress client sent to prove its address",
				    text_count(facts->address_proofs, "request", "requests").text)
				.text);
}
