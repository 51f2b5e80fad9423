/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Clocks, small kernel files and this process's limits. */
#ifndef CMSTRESS_OS_SYSTEM_H
#define CMSTRESS_OS_SYSTEM_H

#include <stdio.h>
#include <sys/resource.h>

#include "facts/facts.h"

uint64_t system_now_ns(void);
uint64_t system_since_boot_us(void);
uint64_t system_unix_us(void);
/* Returns 53 random bits, which is as many as a JSON number holds exactly. */
uint64_t system_random(void);

/* Reads the first line of a file, without its newline. Returns false if it cannot be read. */
bool system_read_line(const char *path, char *line, size_t size);
/* Returns the decimal number that a file starts with, or UNSET. */
uint64_t system_read_number(const char *path);
uint64_t system_count_lines(const char *path);
bool system_same_file(int fd, int other_fd);
/* Returns a whole file and a NUL, for the caller to free, or NULL. "-" is standard input. */
char *system_read_file(const char *path, size_t most, size_t *length, struct error *err);
/* The same for the rest of a stream, which stays open. */
char *system_read_stream(FILE *file, size_t most, size_t *length, struct error *err);

/* Whether cmstress-lab --disturb changes this host's devices and addresses under the run. */
bool system_is_disturbed(void);
/* Makes system_is_disturbed() false from now on, in child processes too. */
void system_ignore_disturbance(void);
/* Whether the user or the lab vouches that the network re-marks no packet. */
bool system_network_keeps_dscp(void);
/* Fills in the host name, the boot ID, the kernel release and our own version. */
void system_describe(struct device_facts *facts);
void system_usage(struct end_facts *facts);
/* Returns how long the calling thread has been running or runnable, or UNSET if unknown. */
uint64_t system_awake_ns(void);

/* Raises the soft limits on descriptors and locked memory to the hard ones. */
void system_raise_limits(void);
/* Returns a soft resource limit, or UINT64_MAX if there is none or a capability overrides it. */
uint64_t system_limit(unsigned int resource);
bool system_capable(unsigned int capability);
uint64_t system_source_ports(void);
uint64_t system_available_bytes(void);
/* Returns SUnreclaim, the slab memory that the kernel cannot shrink, or UNSET. */
uint64_t system_unreclaimable_bytes(void);

/*
 * Locks a name in this network namespace until the descriptor is closed or the process dies. It
 * needs no privilege. Returns the descriptor, or a negative errno: -EADDRINUSE if the name is
 * held.
 */
int system_lock_name(const char *name);

#endif
