/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Clocks, small kernel files and this process's limits. */
#ifndef CMSTRESS_OS_SYSTEM_H
#define CMSTRESS_OS_SYSTEM_H

#include <sys/resource.h>

#include "facts/facts.h"

uint64_t system_now_ns(void);
uint64_t system_since_boot_us(void);
uint64_t system_unix_us(void);
/* Unpredictable, and small enough for JSON. */
uint64_t system_random(void);

/* The first line of a file. False if it cannot be read. */
bool system_read_line(const char *path, char *line, size_t size);
/* The number that a file starts with, or UNSET. */
uint64_t system_read_number(const char *path);
uint64_t system_count_lines(const char *path);
bool system_same_file(int fd, int other_fd);
/* A whole file, with a NUL after it, for the caller to free. "-" is standard input. */
char *system_read_file(const char *path, size_t most, size_t *length, struct error *err);

/* Fills in the host's name, boot and kernel, and our version. */
void system_describe(struct device_facts *facts);
void system_usage(struct end_facts *facts);
/* How long the calling thread has run, or been ready to. UNSET if the kernel does not say. */
uint64_t system_awake_ns(void);

/* Raises the soft limits on descriptors and locked memory to the hard ones. */
void system_raise_limits(void);
/* UINT64_MAX if there is none, or a capability overrides it. */
uint64_t system_limit(unsigned int resource);
bool system_capable(unsigned int capability);
uint64_t system_source_ports(void);
uint64_t system_available_bytes(void);
/* The kernel's slab memory, less the caches that it can shrink. UNSET if it does not say. */
uint64_t system_unreclaimable_bytes(void);

/*
 * Claims a name in this network namespace until the descriptor is closed or the
 * process dies. Needs no privilege. Returns it, or a negative errno: -EADDRINUSE if taken.
 */
int system_lock_name(const char *name);

#endif
