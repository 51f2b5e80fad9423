/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* cmstress timeouts --measure: measures another host's CM timers for each exponent. */
#ifndef CMSTRESS_VERIFY_MEASURE_H
#define CMSTRESS_VERIFY_MEASURE_H

#include "verify/command.h"

/* @exponents has a bit for each. Returns the exit status, or -1 with @err set. */
int measure_timers(const struct command_request *request, uint64_t exponents, struct error *err);

#endif
