/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Follows both ends' kernel logs while packet scenarios run, and for a moment after the last. */
#ifndef CMSTRESS_VERIFY_LOG_WATCH_H
#define CMSTRESS_VERIFY_LOG_WATCH_H

#include "control/control.h"
#include "verify/testbed.h"

struct log_watch_setup {
	struct testbed *testbed; /* keeps all that is read */
	struct control *control;
	uint64_t patience_ns; /* for the server's last answer */
	/* Called with reports, which a kernel logged between @since_ns and now. */
	void (*logged)(void *owner, const struct kernel_log *log, uint64_t since_ns);
	void *owner;
};

struct log_watch {
	struct log_watch_setup setup;
	struct kernel_reader *reader;
	uint64_t read_ns; /* when this host's log was last read */
	uint64_t asked_ns, asked_before_ns; /* the last two times that the server was asked */
	uint64_t ends_ns; /* when to stop reading; NEVER while scenarios run */
	bool awaits_answer, is_over;
};

void log_watch_open(struct log_watch *watch, const struct log_watch_setup *setup, uint64_t now_ns);
/* When due, reads our log and asks for the server's. Returns when to call again. */
uint64_t log_watch_advance(struct log_watch *watch, uint64_t now_ns);
/* Takes the server's answer. */
void log_watch_hear(struct log_watch *watch, const struct kernel_log *log);
/* Call when the scenarios have ended, to start the grace period. Later calls do nothing. */
void log_watch_wind_down(struct log_watch *watch, uint64_t now_ns);
/* If the watch is not over, the server's log counts as not read in full. */
void log_watch_close(struct log_watch *watch);

#endif
