// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "facts/kernel_log.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

bool kernel_log_fails(const struct kernel_log *log)
{
	for (size_t i = 0; i < log->count; i++)
		if (log->reports[i].fails)
			return true;
	return false;
}

/* The length of a number or an address at @text, or 0. */
static size_t number_length(const char *text)
{
	const size_t length = strspn(text, "0123456789abcdefx");

	for (size_t i = 0; i < length; i++)
		if (isdigit((unsigned char)text[i]))
			return length;
	return 0;
}

/* Repeats of one report differ in their CPU, PID and addresses, so numbers are ignored. */
static bool same_but_for_numbers(const char *a, const char *b)
{
	while (*a && *b) {
		const size_t in_a = number_length(a), in_b = number_length(b);

		if (in_a && in_b) {
			a += in_a;
			b += in_b;
		} else if (*a++ != *b++) {
			return false;
		}
	}
	return *a == *b;
}

static bool overlap(const struct kernel_report *a, const struct kernel_report *b)
{
	return a->uptime_us <= b->last_uptime_us && b->uptime_us <= a->last_uptime_us;
}

static bool is_repeat_of(const struct kernel_report *a, const struct kernel_report *b)
{
	/* Containers on one kernel have one boot ID and many names. */
	const bool same_kernel = a->boot_id[0] && b->boot_id[0] ?
					 strcmp(a->boot_id, b->boot_id) == 0 :
					 strcmp(a->host, b->host) == 0;

	/*
	 * A report that was read while the kernel was still printing it may lack its RDMA frames.
	 * So two that have the same time are one report, even if only one of them fails the run.
	 */
	return same_kernel && same_but_for_numbers(a->first_line, b->first_line) &&
	       (a->fails == b->fails || a->uptime_us == b->uptime_us);
}

static void fold(struct kernel_report *into, const struct kernel_report *from)
{
	const struct kernel_report before = *into;

	if (from->uptime_us < into->uptime_us ||
	    (from->uptime_us == into->uptime_us && strlen(from->text) > strlen(into->text)))
		*into = *from;
	into->count = overlap(&before, from) ? max_u64(before.count, from->count) :
					       before.count + from->count;
	into->last_uptime_us = max_u64(before.last_uptime_us, from->last_uptime_us);
	into->fails = before.fails || from->fails;
}

static void note_omitted_host(struct kernel_log *log, const char *host, size_t length)
{
	static const char more[] = "...";
	const char *at = log->omitted;

	while (*at) {
		const size_t listed = strcspn(at, " ");

		if ((listed == length && strncmp(at, host, length) == 0) || strcmp(at, more) == 0)
			return;
		at += listed + strspn(at + listed, " ");
	}
	if (strlen(log->omitted) + length + sizeof(more) + 2 > sizeof(log->omitted)) {
		host = more;
		length = strlen(more);
	}
	text_append(log->omitted, sizeof(log->omitted), "%s%.*s", log->omitted[0] ? " " : "",
		    (int)length, host);
}

static void insert(struct kernel_log *log, const struct kernel_report *report)
{
	size_t at = log->count;

	while (at && report->fails && !log->reports[at - 1].fails)
		at--;
	if (log->count == KERNEL_LOG_REPORTS) {
		const char *host =
			at == log->count ? report->host : log->reports[log->count - 1].host;

		note_omitted_host(log, host, strlen(host));
		if (at == log->count)
			return;
		log->count--;
	}
	memmove(&log->reports[at + 1], &log->reports[at], (log->count - at) * sizeof(*report));
	log->reports[at] = *report;
	log->count++;
}

void kernel_log_add(struct kernel_log *log, const struct kernel_report *report)
{
	struct kernel_report *known = log->reports, *const end = known + log->count;
	struct kernel_report folded;

	while (known < end && !is_repeat_of(known, report))
		known++;
	if (known == end) {
		insert(log, report);
	} else if (known->fails || !report->fails) {
		fold(known, report);
	} else {
		folded = *known;
		fold(&folded, report);
		memmove(known, known + 1, (size_t)(end - known - 1) * sizeof(*known));
		log->count--;
		insert(log, &folded);
	}
}

void kernel_log_merge(struct kernel_log *into, const struct kernel_log *from)
{
	into->read |= from->read;
	if (!into->missed[0])
		text_copy(into->missed, sizeof(into->missed), from->missed);
	for (size_t i = 0; i < from->count; i++)
		kernel_log_add(into, &from->reports[i]);
	for (const char *at = from->omitted; *at; at += strspn(at, " ")) {
		const size_t length = strcspn(at, " ");

		note_omitted_host(into, at, length);
		at += length;
	}
}

void kernel_log_miss(struct kernel_log *log, const char *host, const char *why)
{
	char text[sizeof(log->missed)] = "";

	if (log->missed[0])
		return;
	text_append(text, sizeof(text), "%s%s%s", host, *host ? ": " : "", why);
	text_copy(log->missed, sizeof(log->missed), text);
}

void kernel_log_keep_first_lines(struct kernel_log *log)
{
	for (size_t i = 0; i < log->count; i++)
		memset(log->reports[i].text, 0, sizeof(log->reports[i].text));
}

struct kernel_sentence kernel_report_describe(const struct kernel_report *report)
{
	struct kernel_sentence sentence = { "" };

	text_append(sentence.text, sizeof(sentence.text), "the kernel of %s logged%s%s: %s",
		    report->host,
		    report->count > 1 ? words_format(" %" PRIu64 " times", report->count).text : "",
		    report->fails ? "" : ", with no RDMA code in its call trace",
		    report->first_line);
	return sentence;
}

void kernel_report_quote(const struct kernel_report *report,
			 void (*line)(void *context, const char *text), void *context)
{
	char text[sizeof(report->text)], *rest;

	memcpy(text, report->text, sizeof(text));
	if (!text[0])
		line(context, report->first_line);
	for (char *one = strtok_r(text, "\n", &rest); one; one = strtok_r(NULL, "\n", &rest))
		line(context, one);
}
