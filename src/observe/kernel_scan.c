// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/kernel_scan.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_LINE 1024
/* Most reports have no closing line, so a report also ends after a pause or at a time limit. */
#define LONGEST_PAUSE_US UINT64_C(1000000)
#define LONGEST_REPORT_US UINT64_C(10000000)
/*
 * cm_destroy_id() used to wait 10 s before it logged a timeout. From this release it waits for the
 * id's retries times its timeout, which is no time at all for a listener or a REQ with no retries.
 */
#define DESTROY_WAIT_VARIES_SINCE "6.19"

enum form_kind {
	FORM_TRACED, /* a stack trace follows, which shows the subsystem at fault */
	FORM_ONE_TASK, /* the same, but a second trace belongs to another task */
	FORM_SEQUEL, /* as FORM_TRACED, but it can continue a report that has no trace yet */
	FORM_PREFIXED, /* as FORM_TRACED, unless a program wrote it to /dev/kmsg */
	FORM_LEAK, /* a single line in which the RDMA stack reports a leaked reference */
	FORM_DESTROY_WAIT, /* as FORM_LEAK, on a kernel that logs it only after a long wait */
};

struct report_form {
	const char *pattern;
	enum form_kind kind;
};

/*
 * The first pattern that matches the whole line wins. The patterns must not match the similar
 * words in which a user program's crash is logged.
 */
static const struct report_form forms[] = {
	/* drivers/infiniband/core: cm.c, cache.c, restrack.c */
	{ "*cm_destroy_id_wait_timeout: cm_id=*", FORM_DESTROY_WAIT },
	{ "*GID entry ref leak for *", FORM_LEAK },
	{ "*BUG: RESTRACK detected leak*", FORM_LEAK },
	{ "*restrack: * is not freed*", FORM_LEAK },
	/* drivers/infiniband/sw/rdmavt/qp.c */
	{ "*: QP memory leak! *", FORM_LEAK },
	/*
	 * net/core/dev.c. A leaked GID holds a reference to its netdev, but so do unrelated leaks
	 * that occur with containers. So only an IPoIB interface counts as an RDMA leak.
	 */
	{ "unregister_netdevice: waiting for ib* to become free*", FORM_LEAK },
	{ "unregister_netdevice: waiting for * to become free*", FORM_TRACED },
	/* kernel/hung_task.c, kernel/watchdog.c, kernel/rcu */
	{ "INFO: task * blocked *for more than *", FORM_ONE_TASK },
	{ "*watchdog: BUG: soft lockup*", FORM_ONE_TASK },
	{ "*watchdog: *Watchdog detected hard LOCKUP*", FORM_ONE_TASK },
	{ "rcu: INFO: *detected *stall*", FORM_TRACED },
	{ "INFO: rcu_*detected *stall*", FORM_TRACED },
	/* kernel/panic.c, lockdep, KASAN, KCSAN, KFENCE, KMSAN, page faults, atomic sleeps */
	{ "WARNING:*", FORM_TRACED },
	{ "BUG:*", FORM_TRACED },
	{ "*: WARNING:*", FORM_PREFIXED },
	{ "*: BUG:*", FORM_PREFIXED },
	{ "BUG *(*): *", FORM_TRACED }, /* mm/slub.c */
	{ "UBSAN: *", FORM_TRACED },
	{ "INFO: trying to register non-static key*", FORM_TRACED },
	{ "kmemleak: * new suspected memory leaks*", FORM_TRACED },
	/* lib/refcount.c, lib/list_debug.c */
	{ "refcount_t: *", FORM_TRACED },
	{ "list_add corruption*", FORM_TRACED },
	{ "list_add double add*", FORM_TRACED },
	{ "list_del corruption*", FORM_TRACED },
	{ "Kernel panic - *", FORM_TRACED },
	/* An oops, on x86, arm64 and powerpc. */
	{ "Unable to handle kernel *", FORM_TRACED },
	{ "kernel BUG at *", FORM_SEQUEL },
	{ "Oops*", FORM_SEQUEL },
	{ "general protection fault*", FORM_SEQUEL },
	{ "Internal error: *", FORM_SEQUEL },
	{ "*: [0-9a-f][0-9a-f][0-9a-f][0-9a-f] \\[#[0-9]*\\]*", FORM_SEQUEL },
	{ 0 },
};

static const char *const last_lines[] = { "---\\[ end *", "Showing all locks held*", NULL };

/* Lines that are left out of a quoted report, as they are useless without the kernel image. */
static const char *const clutter[] = {
	"R[A-Z0-9][A-Z0-9]: [0-9a-f]*",
	"[CD]R[0-9]: *",
	"[CFG]S: *",
	"PKRU: *",
	"Code: *",
	"x[0-9][0-9 ]: *",
	"<*>",
	"====*",
	"----*",
	"",
	NULL,
};

/*
 * The modules of the RDMA stack and its drivers, then their functions, in case they are built in.
 */
static const char *const rdma_modules[] = {
	"*rdma*", "ib_*", "*_ib",   "iw_*",	 "siw",		"bnxt_re", "qedr",
	"hfi1",	  "efa",  "rtrs_*", "hns_roce*", "usnic_verbs", NULL,
};
static const char *const rdma_functions[] = {
	"*rdma*", "ib_*",  "iw_cm_*",	"iwcm_*",    "cm_*",	"ucma_*", "uverbs_*",
	"rxe_*",  "siw_*", "mlx4_ib_*", "mlx5_ib_*", "ipoib_*", NULL,
};
/* Source files, work queues and locks. */
static const char *const rdma_locations[] = {
	"*drivers/infiniband/*",   "*include/rdma/*",
	"Workqueue: *rdma*",	   "Workqueue: ib[-_]*",
	"Workqueue: iw_cm*",	   "Workqueue: rxe_*",
	"Workqueue: infiniband *", "Workqueue: gid-cache-wq *",
	"BUG *rdma*(*): *",	   NULL,
};

static bool matches(const char *const *patterns, const char *text)
{
	for (; *patterns; patterns++)
		if (fnmatch(*patterns, text, 0) == 0)
			return true;
	return false;
}

static const struct report_form *form_of(const char *line, bool from_program)
{
	for (const struct report_form *form = forms; form->pattern; form++)
		if (!(from_program && form->kind == FORM_PREFIXED) &&
		    fnmatch(form->pattern, line, 0) == 0)
			return form;
	return NULL;
}

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

/* A frame is "function+0x1c/0x90", and then " [module]" unless the function is built in. */
static bool frame_is_rdma(const char *line, const char *offset)
{
	const char *name = offset, *after = offset + strcspn(offset, " ");

	if (starts_with(after, " ["))
		return matches(rdma_modules,
			       words_format("%.*s", (int)strcspn(after + 2, " ]"), after + 2).text);
	while (name > line && (isalnum((unsigned char)name[-1]) || strchr("_.", name[-1])))
		name--;
	name += strspn(name, "_");
	return name < offset &&
	       matches(rdma_functions, words_format("%.*s", (int)(offset - name), name).text);
}

/* Only stack frames and rdma_locations count, since anything may log other lines meanwhile. */
static bool line_is_rdma(const char *line)
{
	for (const char *offset = strstr(line, "+0x"); offset; offset = strstr(offset + 1, "+0x"))
		if (frame_is_rdma(line, offset))
			return true;
	return matches(rdma_locations, line);
}

static void close_report(struct kernel_scan *scan)
{
	if (scan->open && scan->form && scan->changed)
		kernel_log_add(&scan->found, &scan->report);
	scan->open = false;
}

static void open_report(struct kernel_scan *scan, uint64_t uptime_us)
{
	close_report(scan);
	scan->report = (struct kernel_report){ .count = 1, .fails = scan->dedicated };
	text_copy(scan->report.host, sizeof(scan->report.host), scan->host);
	text_copy(scan->report.boot_id, sizeof(scan->report.boot_id), scan->boot_id);
	scan->form = NULL;
	scan->began_us = uptime_us;
	scan->lines = 0;
	scan->open = true;
	scan->after_cut = scan->has_trace = scan->in_modules = scan->full = false;
}

static void quote(struct kernel_scan *scan, const char *line)
{
	static const char more[] = "...";
	char *text = scan->report.text, safe[sizeof(scan->report.first_line)];

	if (scan->full)
		return;
	text_copy(safe, sizeof(safe), line);
	scan->full = ++scan->lines == KERNEL_REPORT_LINES ||
		     strlen(text) + strlen(safe) + sizeof(more) + 2 > sizeof(scan->report.text);
	text_append(text, sizeof(scan->report.text), "%s\n", scan->full ? more : safe);
}

static void add_line(struct kernel_scan *scan, const char *line)
{
	const char *words = line + strspn(line, " ");

	/* Every host with an adapter lists RDMA modules here. A long list takes several lines. */
	scan->in_modules = starts_with(line, "Modules linked in:") ||
			   (scan->in_modules && words > line && !strstr(line, "+0x"));
	/* The unwinder puts '?' before what earlier calls left on the stack. */
	if (scan->in_modules || starts_with(words, "? ") ||
	    (matches(clutter, words) && !strstr(line, "+0x")))
		return;
	scan->has_trace |= strcasestr(line, "Call Trace:") != NULL;
	scan->report.fails |= line_is_rdma(line);
	scan->changed = true;
	quote(scan, line);
}

/*
 * Whether a line of this form belongs to the open report. WARN() prints "cut here", its message
 * and then "WARNING:". BUG() and a page fault continue with an oops.
 */
static bool continues_report(const struct kernel_scan *scan, const struct report_form *form)
{
	if (!scan->open || scan->has_trace)
		return false;
	return !scan->form || form->kind == FORM_SEQUEL || (scan->after_cut && form != scan->form);
}

static bool is_single_line(const struct report_form *form)
{
	return form->kind == FORM_LEAK || form->kind == FORM_DESTROY_WAIT;
}

static bool may_be_false_alarm(const struct kernel_scan *scan, const struct report_form *form)
{
	return form->kind == FORM_DESTROY_WAIT &&
	       strverscmp(scan->release, DESTROY_WAIT_VARIES_SINCE) >= 0;
}

static void begin_or_continue(struct kernel_scan *scan, const struct report_form *form,
			      uint64_t uptime_us, const char *line)
{
	if (!continues_report(scan, form))
		open_report(scan, uptime_us);
	scan->report.fails |= is_single_line(form);
	if (scan->form)
		return;
	if (may_be_false_alarm(scan, form) && !scan->after_cut)
		scan->report.fails = false;
	scan->form = form;
	scan->report.uptime_us = scan->report.last_uptime_us = uptime_us;
	text_copy(scan->report.first_line, sizeof(scan->report.first_line), line);
}

static bool ends_report(const struct kernel_scan *scan, const char *line)
{
	if (!scan->form)
		return false;
	if (is_single_line(scan->form) && !scan->after_cut)
		return true;
	return matches(last_lines, line) || (scan->has_trace && starts_with(line, "====")) ||
	       (scan->form->kind == FORM_ONE_TASK && strstr(line, "</TASK>"));
}

void kernel_scan_line(struct kernel_scan *scan, uint64_t uptime_us, const char *line)
{
	const struct report_form *form = form_of(line, scan->from_program);

	if (uptime_us > scan->last_line_us + LONGEST_PAUSE_US ||
	    uptime_us > scan->began_us + LONGEST_REPORT_US)
		close_report(scan);
	scan->last_line_us = uptime_us;
	if (strstr(line, "------------[ cut here ")) {
		/* The list checks name the corruption first, and then call BUG(). */
		if (!scan->open || scan->has_trace ||
		    !starts_with(scan->report.first_line, "list_"))
			open_report(scan, uptime_us);
		scan->after_cut = true;
		return;
	}
	if (form)
		begin_or_continue(scan, form, uptime_us, line);
	if (!scan->open)
		return;
	add_line(scan, line);
	if (ends_report(scan, line))
		close_report(scan);
}

/* /dev/kmsg writes a newline inside a record as "\x0a". Other escapes are safer as they are. */
static void scan_escaped(struct kernel_scan *scan, uint64_t uptime_us, const char *text)
{
	char line[LONGEST_LINE];
	size_t length = 0;

	for (;; text++) {
		const bool ends = !*text || *text == '\n';

		if (ends || starts_with(text, "\\x0a")) {
			line[length] = '\0';
			kernel_scan_line(scan, uptime_us, line);
			if (ends)
				return;
			length = 0;
			text += 3;
		} else if (length < sizeof(line) - 1 && starts_with(text, "\\x09")) {
			line[length++] = ' ';
			text += 3;
		} else if (length < sizeof(line) - 1) {
			line[length++] = *text;
		}
	}
}

void kernel_scan_record(struct kernel_scan *scan, const char *record)
{
	const char *text = strchr(record, ';'), *comma = strchr(record, ',');

	if (!text || !comma || comma > text)
		return;
	/* The level's upper bits are the facility, which is 0 only for the kernel's own records. */
	scan->from_program = strtoul(record, NULL, 10) >> 3 != 0;
	comma = strchr(comma + 1, ',');
	if (comma && comma < text)
		scan_escaped(scan, strtoull(comma + 1, NULL, 10), text + 1);
}

/*
 * Finds the timestamp and returns the text after it, or NULL. It can be anywhere in the line,
 * since the kernel may interrupt a line that a program is writing to the console.
 */
static const char *after_time(const char *line, uint64_t *uptime_us)
{
	for (const char *at = strchr(line, '['); at; at = strchr(at + 1, '[')) {
		char *end;
		const uint64_t seconds = strtoull(at + 1, &end, 10);

		if (*end != '.' || strspn(end + 1, "0123456789") != 6 || end[7] != ']')
			continue;
		*uptime_us = seconds * 1000000 + strtoull(end + 1, NULL, 10);
		at = end + 8;
		/* CONFIG_PRINTK_CALLER adds "[ T123]". */
		if (*at == '[' && strchr(at, ']'))
			at = strchr(at, ']') + 1;
		return at + (*at == ' ');
	}
	return NULL;
}

void kernel_scan_console(struct kernel_scan *scan, const char *text)
{
	uint64_t uptime_us;
	char line[LONGEST_LINE];
	size_t length = 0;

	text = after_time(text, &uptime_us);
	if (!text)
		return;
	for (; *text && !strchr("\r\n", *text) && length < sizeof(line) - 1; text++)
		line[length++] = (char)(*text == '\t' ? ' ' : *text);
	line[length] = '\0';
	kernel_scan_line(scan, uptime_us, line);
}

void kernel_scan_take(struct kernel_scan *scan, struct kernel_log *log)
{
	kernel_log_merge(log, &scan->found);
	scan->found = (struct kernel_log){ 0 };
	if (!scan->open || !scan->form || !scan->changed)
		return;
	kernel_log_add(log, &scan->report);
	scan->changed = false;
}
