/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Locks that every process on one kernel sees, whatever namespaces and file systems it has. */
#ifndef CMSTRESS_OS_HOST_LOCK_H
#define CMSTRESS_OS_HOST_LOCK_H

/*
 * Holds @name until the descriptor is closed or the process dies, and needs no privilege.
 * Returns the descriptor, or a negative errno: -EADDRINUSE if the name is held.
 */
int host_lock_take(const char *name);

#endif
