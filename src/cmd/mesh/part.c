// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cmd/mesh/part.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "cmd/mesh/lines.h"
#include "os/child.h"
#include "os/system.h"

#define READ_BYTES 65536
#define REAP_POLL_MS 10

static void fail(struct rank_part *part, const char *why)
{
	if (!part->failure.text[0])
		error_set(&part->failure, STATUS_CANNOT_RUN, "%s", why);
}

void part_start(struct rank_part *part, const char *name, char **words)
{
	int pair[2];

	*part = (struct rank_part){
		.pid = -1, .fd = -1, .ended = true, .heard_ns = system_now_ns()
	};
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair)) {
		fail(part, strerror(errno));
		return;
	}
	part->pid = child_fork(pair[1], STDERR_FILENO, &part->failure);
	if (!part->pid) {
		if (pair[1] != MESH_FD && dup2(pair[1], MESH_FD) == MESH_FD)
			close(pair[1]);
		setenv(MESH_PART_VARIABLE, name, 1);
		execv(words[0], words);
		dprintf(MESH_FD, "%ccannot run %s: %s\n", MESH_ERROR, words[0], strerror(errno));
		_exit(STATUS_CANNOT_RUN);
	}
	close(pair[1]);
	part->fd = pair[0];
	part->ended = part->pid < 0;
}

static void fill(struct rank_part *part)
{
	ssize_t length;

	if (part->used) {
		part->length -= part->used;
		memmove(part->buffer, part->buffer + part->used, part->length);
		part->used = 0;
	}
	if (part->length + READ_BYTES > part->room) {
		part->room = 2 * part->room + READ_BYTES;
		part->buffer = memory_resize(part->buffer, 1, part->room);
	}
	length = read(part->fd, part->buffer + part->length, READ_BYTES);
	part->ended = !length || (length < 0 && errno != EINTR);
	part->length += length > 0 ? (size_t)length : 0;
	part->heard_ns = system_now_ns();
}

static char *next_line(struct rank_part *part)
{
	char *line = part->used < part->length ? part->buffer + part->used : NULL;
	char *end = line ? memchr(line, '\n', part->length - part->used) : NULL;

	if (!end)
		return NULL;
	*end = '\0';
	part->used += (size_t)(end - line) + 1;
	return line;
}

char *part_read(struct rank_part *part, int wait_ms, uint64_t patience_ns)
{
	for (;; wait_ms = 0) {
		struct pollfd readable = { .fd = part->ended ? -1 : part->fd, .events = POLLIN };
		char *line = next_line(part);

		if (line && line[0] != MESH_ERROR)
			return line;
		if (line) {
			fail(part, line + 1);
		} else if (poll(&readable, 1, wait_ms) > 0) {
			fill(part);
		} else {
			break;
		}
	}
	if (!part->ended && system_now_ns() - part->heard_ns > patience_ns) {
		fail(part, words_format("the process was silent for %s, and was killed",
					units_ns(patience_ns).text)
				   .text);
		kill(part->pid, SIGKILL);
		part->ended = true;
	}
	return NULL;
}

void part_write(const struct rank_part *part, const void *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		const ssize_t sent =
			send(part->fd, (const char *)bytes + done, length - done, MSG_NOSIGNAL);

		if (sent < 0 && errno != EINTR)
			return;
		done += sent > 0 ? (size_t)sent : 0;
	}
}

void part_end(struct rank_part *part, int signal, uint64_t patience_ns)
{
	const uint64_t began_ns = system_now_ns();

	shutdown(part->fd, SHUT_WR);
	if (part->pid > 0 && signal)
		kill(part->pid, signal);
	while (part->pid > 0 && !waitpid(part->pid, &part->wait_status, WNOHANG)) {
		if (system_now_ns() - began_ns > patience_ns) {
			fail(part, "the process did not exit, and was killed");
			kill(part->pid, SIGKILL);
			break;
		}
		poll(NULL, 0, REAP_POLL_MS);
	}
	if (WIFSIGNALED(part->wait_status))
		fail(part,
		     words_format("the process died: %s", strsignal(WTERMSIG(part->wait_status)))
			     .text);
	close(part->fd);
	free(part->buffer);
	part->buffer = NULL;
	part->length = part->used = 0;
	part->pid = part->fd = -1;
	part->ended = true;
}
