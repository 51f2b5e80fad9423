// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/log_watch.h"

/* The shorter this interval is, the fewer scenarios a report is blamed on. */
#define READ_GAP (250 * MS)

void log_watch_open(struct log_watch *watch, const struct log_watch_setup *setup, uint64_t now_ns)
{
	*watch = (struct log_watch){ .setup = *setup,
				     .reader = kernel_reader_open(),
				     .read_ns = now_ns,
				     .asked_ns = now_ns,
				     .ends_ns = NEVER };
}

static void keep(struct log_watch *watch, enum role role, const struct kernel_log *log,
		 uint64_t since_ns)
{
	kernel_log_merge(&watch->setup.testbed->logs[role], log);
	if (log->count)
		watch->setup.logged(watch->setup.owner, log, since_ns);
}

static void read_own(struct log_watch *watch)
{
	struct kernel_log log = { 0 };

	kernel_reader_take(watch->reader, &log);
	keep(watch, ROLE_CLIENT, &log, watch->read_ns);
}

uint64_t log_watch_advance(struct log_watch *watch, uint64_t now_ns)
{
	if (watch->is_over || now_ns < watch->read_ns + READ_GAP)
		return watch->read_ns + READ_GAP;
	read_own(watch);
	watch->read_ns = now_ns;
	if (!watch->awaits_answer) {
		watch->awaits_answer = true;
		watch->asked_before_ns = watch->asked_ns;
		watch->asked_ns = now_ns;
		control_send(watch->setup.control, &(struct message){ .type = MESSAGE_READ_LOG });
	} else if (now_ns > watch->ends_ns && now_ns - watch->ends_ns > watch->setup.patience_ns) {
		watch->is_over = true;
	}
	return now_ns + READ_GAP;
}

void log_watch_hear(struct log_watch *watch, const struct kernel_log *log)
{
	watch->awaits_answer = false;
	keep(watch, ROLE_SERVER, log, watch->asked_before_ns);
	if (watch->asked_ns >= watch->ends_ns)
		watch->is_over = true;
}

void log_watch_wind_down(struct log_watch *watch, uint64_t now_ns)
{
	watch->ends_ns = min_u64(watch->ends_ns, now_ns + LOG_GRACE_PERIOD);
}

void log_watch_close(struct log_watch *watch)
{
	struct testbed *testbed = watch->setup.testbed;

	read_own(watch);
	kernel_reader_close(watch->reader);
	if (!watch->is_over || watch->awaits_answer)
		kernel_log_miss(&testbed->logs[ROLE_SERVER], testbed->devices[ROLE_SERVER].host,
				"the packet scenarios stopped early");
}
