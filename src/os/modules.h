/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kernel modules that are loaded. */
#ifndef CMSTRESS_OS_MODULES_H
#define CMSTRESS_OS_MODULES_H

#include "base/base.h"

struct module_names {
	char text[256];
};

/* @module and all that depend on it, in an order that rmmod takes. Empty if it is not loaded. */
struct module_names modules_to_unload(const char *module);

#endif
