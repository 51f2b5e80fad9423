/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The caller's own process: it starts the executor, passes messages on, and watches for hangs. */
#ifndef CMSTRESS_CALLER_SUPERVISOR_H
#define CMSTRESS_CALLER_SUPERVISOR_H

/* Reads a struct caller_setup from @fd, and then each struct call_message. */
void supervisor_run(int fd) __attribute__((noreturn));

#endif
