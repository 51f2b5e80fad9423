// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "config.h"
#include "os/filename.h"

static uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

uint64_t system_now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

uint64_t system_since_boot_us(void)
{
	return clock_ns(CLOCK_BOOTTIME) / US;
}

uint64_t system_unix_us(void)
{
	return clock_ns(CLOCK_REALTIME) / US;
}

uint64_t system_random(void)
{
	uint64_t bits = system_now_ns() ^ (uint64_t)getpid() << 40;

	/* Just after boot the pool may be empty, and a run should not wait for it. */
	if (getrandom(&bits, sizeof(bits), GRND_NONBLOCK) != sizeof(bits))
		bits = random_next(&bits);
	return bits >> 11;
}

bool system_read_line(const char *path, char *line, size_t size)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	const ssize_t length = fd < 0 ? -1 : read(fd, line, size - 1);

	if (fd >= 0)
		close(fd);
	line[length < 0 ? 0 : length] = '\0';
	line[strcspn(line, "\n")] = '\0';
	return length > 0;
}

uint64_t system_read_number(const char *path)
{
	char line[64], *end;
	uint64_t number;

	system_read_line(path, line, sizeof(line));
	number = strtoull(line, &end, 10);
	return end == line ? UNSET : number;
}

/* This must not allocate, since it is used to explain why memory ran out. */
uint64_t system_count_lines(const char *path)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	uint64_t lines = 0;
	char block[4096];
	ssize_t length;

	if (fd < 0)
		return UNSET;
	while ((length = read(fd, block, sizeof(block))) > 0)
		for (ssize_t i = 0; i < length; i++)
			lines += block[i] == '\n';
	close(fd);
	return lines;
}

bool system_same_file(int fd, int other_fd)
{
	struct stat a, b;

	return !fstat(fd, &a) && !fstat(other_fd, &b) && stat_same_file(&a, &b);
}

char *system_read_stream(FILE *file, size_t most, size_t *length, struct error *err)
{
	char *text = NULL;
	size_t size = 1 << 16;

	for (*length = 0;; size = min_u64(2 * size, most + 1)) {
		text = memory_resize(text, 1, size + 1);
		*length += fread(text + *length, 1, size - *length, file);
		text[*length] = '\0';
		if (*length < size || *length > most)
			break;
	}
	if (ferror(file))
		error_set(err, STATUS_USAGE, "%s", strerror(errno));
	else if (*length > most)
		error_set(err, STATUS_USAGE, "the file is larger than the limit of %s",
			  units_bytes(most).text);
	else
		return text;
	free(text);
	return NULL;
}

char *system_read_file(const char *path, size_t most, size_t *length, struct error *err)
{
	FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
	char *text;

	if (!file) {
		error_set(err, STATUS_USAGE, "%s", strerror(errno));
		return NULL;
	}
	text = system_read_stream(file, most, length, err);
	if (file != stdin)
		fclose(file);
	return text;
}

bool system_is_disturbed(void)
{
	const char *disturbed = getenv("CMSTRESS_DISTURBED");

	return disturbed && strcmp(disturbed, "1") == 0;
}

void system_ignore_disturbance(void)
{
	unsetenv("CMSTRESS_DISTURBED");
}

bool system_network_keeps_dscp(void)
{
	const char *keeps = getenv("CMSTRESS_NETWORK_KEEPS_DSCP");

	return keeps && strcmp(keeps, "1") == 0;
}

void system_describe(struct device_facts *facts)
{
	struct utsname names;

	uname(&names);
	facts->gid_type = GID_NOT_LISTED;
	facts->mtu = facts->lid = facts->pkey = facts->sm_lid = UNSET;
	text_copy(facts->host, sizeof(facts->host), names.nodename);
	text_copy(facts->kernel, sizeof(facts->kernel), names.release);
	text_copy(facts->version, sizeof(facts->version), PACKAGE_VERSION);
	system_read_line("/proc/sys/kernel/random/boot_id", facts->boot_id, sizeof(facts->boot_id));
}

void system_usage(struct end_facts *facts)
{
	struct rusage usage;

	facts->cpu_us = clock_ns(CLOCK_PROCESS_CPUTIME_ID) / US;
	if (!getrusage(RUSAGE_SELF, &usage))
		facts->peak_rss_kib = (uint64_t)usage.ru_maxrss;
}

uint64_t system_awake_ns(void)
{
	char line[96], *waited;

	/*
	 * The file has the time on a CPU, then the time spent waiting for one. The first lags the
	 * thread's clock, so it only serves to show whether the kernel counts at all.
	 */
	if (!system_read_line("/proc/thread-self/schedstat", line, sizeof(line)) ||
	    !strtoull(line, &waited, 10))
		return UNSET;
	return clock_ns(CLOCK_THREAD_CPUTIME_ID) + strtoull(waited, NULL, 10);
}

void system_raise_limits(void)
{
	static const unsigned int resources[] = { RLIMIT_NOFILE, RLIMIT_MEMLOCK };
	struct rlimit limit;

	for (size_t i = 0; i < COUNT_OF(resources); i++) {
		if (getrlimit(resources[i], &limit))
			continue;
		limit.rlim_cur = limit.rlim_max;
		setrlimit(resources[i], &limit);
	}
}

bool system_capable(unsigned int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = { { 0 } };

	return !syscall(SYS_capget, &header, data) &&
	       data[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

uint64_t system_limit(unsigned int resource)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY ||
	    (resource == RLIMIT_MEMLOCK && system_capable(CAP_IPC_LOCK)))
		return UINT64_MAX;
	return limit.rlim_cur;
}

uint64_t system_source_ports(void)
{
	char line[64], *rest;
	uint64_t low, high;

	if (!system_read_line("/proc/sys/net/ipv4/ip_local_port_range", line, sizeof(line)))
		return UNSET;
	low = strtoull(line, &rest, 10);
	high = strtoull(rest, NULL, 10);
	return high >= low ? high - low + 1 : UNSET;
}

static uint64_t meminfo_bytes(const char *key)
{
	FILE *file = fopen("/proc/meminfo", "re");
	uint64_t bytes = UNSET;
	char line[128];

	if (!file)
		return UNSET;
	while (bytes == UNSET && fgets(line, sizeof(line), file))
		if (strncmp(line, key, strlen(key)) == 0)
			bytes = strtoull(line + strlen(key), NULL, 10) * 1024;
	fclose(file);
	return bytes;
}

uint64_t system_available_bytes(void)
{
	return meminfo_bytes("MemAvailable:");
}

uint64_t system_unreclaimable_bytes(void)
{
	return meminfo_bytes("SUnreclaim:");
}

int system_lock_name(const char *name)
{
	/* A leading NUL makes the address abstract: it has no file to leave behind. */
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const size_t length = strlen(name);
	int fd, error;

	if (length >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	memcpy(address.sun_path + 1, name, length);
	if (!bind(fd, (const struct sockaddr *)&address,
		  (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length)))
		return fd;
	error = -errno;
	close(fd);
	return error;
}
