// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Makes up for what ibsim's libumad2sim lacks. Its descriptors are not real, so no event
 * loop can watch them; it gives requests only to a subnet manager; and it garbles the end
 * of each MAD.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define MAD_BYTES 256
#define CARRIED_BYTES 224

int umad_open_port(const char *name, int number)
{
	const struct itimerspec soon = { .it_value.tv_nsec = 1 };
	__typeof__(umad_open_port) *real = dlsym(RTLD_NEXT, "umad_open_port");
	const int fd = real(name, number), always_readable = timerfd_create(CLOCK_MONOTONIC, 0);

	if (fd < 0 || timerfd_settime(always_readable, 0, &soon, NULL) ||
	    dup2(always_readable, fd) < 0)
		return -EIO;
	close(always_readable);
	return fd;
}

int umad_register(int fd, int class, int version, uint8_t rmpp, long methods[16 / sizeof(long)])
{
	__typeof__(umad_register) *real = dlsym(RTLD_NEXT, "umad_register");

	if (methods && open("/dev/infiniband/issm0", O_RDWR) < 0)
		return -EIO;
	return real(fd, class, version, rmpp, methods);
}

int umad_recv(int fd, void *buffer, int *length, int timeout_ms)
{
	__typeof__(umad_recv) *real = dlsym(RTLD_NEXT, "umad_recv");
	const int agent = real(fd, buffer, length, timeout_ms);

	if (agent >= 0)
		memset((char *)umad_get_mad(buffer) + CARRIED_BYTES, 0, MAD_BYTES - CARRIED_BYTES);
	return agent;
}
