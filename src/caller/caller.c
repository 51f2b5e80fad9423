// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "caller/caller.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "caller/supervisor.h"
#include "os/child.h"
#include "os/system.h"

#define DYING_MS 2000

int caller_fork(struct caller_link *caller, struct error *err)
{
	int pair[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return error_set(err, STATUS_CANNOT_RUN, "cannot make a socket pair: %s",
				 strerror(errno));
	pid = child_fork(pair[1], STDERR_FILENO, err);
	if (!pid)
		supervisor_run(pair[1]);
	close(pair[1]);
	if (pid < 0) {
		close(pair[0]);
		return -1;
	}
	*caller = (struct caller_link){ .pid = pid, .fd = pair[0] };
	return 0;
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
	const struct caller_link *caller = watcher->data;
	struct call_message message;
	const ssize_t length = recv(caller->fd, &message, sizeof(message), MSG_DONTWAIT);

	if (length > 0) {
		caller->heard(caller->owner, &message);
	} else if (!length || errno != EAGAIN) {
		ev_io_stop(loop, watcher);
		caller->heard(caller->owner, NULL);
	}
}

static bool is_verbs_file(DIR *descriptors, const char *number)
{
	char target[64] = "";

	return readlinkat(dirfd(descriptors), number, target, sizeof(target) - 1) > 0 &&
	       (strstr(target, "/dev/infiniband/uverbs") || strstr(target, "[infinibandevent]"));
}

/*
 * librdmacm never closes a device that the preflight has used, and Soft-RoCE's deletion waits until
 * it is closed. From here on only the caller uses RDMA, so /dev/null takes the place of its files.
 */
static void release_devices(void)
{
	DIR *descriptors = opendir("/proc/self/fd");
	const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	const struct dirent *entry;

	while (descriptors && null >= 0 && (entry = readdir(descriptors)))
		if (is_verbs_file(descriptors, entry->d_name))
			dup3(null, (int)strtol(entry->d_name, NULL, 10), O_CLOEXEC);
	if (null >= 0)
		close(null);
	if (descriptors)
		closedir(descriptors);
}

void caller_open(struct caller_link *caller, const struct caller_setup *setup, struct ev_loop *loop,
		 void (*heard)(void *, const struct call_message *), void *owner)
{
	if (system_is_disturbed())
		release_devices();
	caller->loop = loop;
	caller->heard = heard;
	caller->owner = owner;
	ev_io_init(&caller->reader, on_readable, caller->fd, EV_READ);
	caller->reader.data = caller;
	ev_io_start(loop, &caller->reader);
	send(caller->fd, setup, sizeof(*setup), MSG_NOSIGNAL);
}

bool caller_send(struct caller_link *caller, const struct call_message *message)
{
	return send(caller->fd, message, call_message_size(message), MSG_DONTWAIT | MSG_NOSIGNAL) >
	       0;
}

void caller_close(struct caller_link *caller)
{
	if (!caller->pid)
		return;
	if (caller->loop)
		ev_io_stop(caller->loop, &caller->reader);
	close(caller->fd);
	kill(caller->pid, SIGKILL);
	/* A kernel that holds a lock of rdma_cm for ever keeps the supervisor from dying. */
	for (int ms = 0; ms < DYING_MS && !waitpid(caller->pid, NULL, WNOHANG); ms++)
		usleep(1000);
	caller->pid = 0;
}
