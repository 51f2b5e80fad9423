/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The process that makes a call scenario's calls. */
#ifndef CMSTRESS_CALLER_EXECUTOR_H
#define CMSTRESS_CALLER_EXECUTOR_H

#include "caller/journal.h"

/* Runs the journal's rounds. It sends its progress to @owner_fd, and ends each on @done_fd. */
void executor_run(struct journal *journal, int owner_fd, int done_fd) __attribute__((noreturn));

#endif
