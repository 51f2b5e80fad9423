/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Creates libev loops. A later failure inside libev exits with STATUS_CANNOT_RUN and a message. */
#ifndef CMSTRESS_OS_LOOP_H
#define CMSTRESS_OS_LOOP_H

#include <ev.h>

#include "base/base.h"

/* Returns an epoll loop for the caller to pass to ev_loop_destroy(), or NULL. */
struct ev_loop *loop_new(struct error *err);
/* Fills @err from errno, after a descriptor that a loop needs could not be opened. Returns -1. */
int loop_failure(struct error *err);

#endif
