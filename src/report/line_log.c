// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/line_log.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/async_writer.h"

#define MOST_WAITING (1 << 20)
/* Another writer holds the lock only for one write. */
#define LOCK_PATIENCE_MS 200

static FILE *stream_of(const struct line_log *log)
{
	return log->fd == STDOUT_FILENO ? async_stdout() : async_stderr();
}

static bool is_regular(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISREG(status.st_mode);
}

void line_log_add(struct line_log *log, const char *line, size_t length)
{
	const size_t unread = log->length + (log->path ? 0 : async_writer_backlog(stream_of(log)));

	if (unread + length > MOST_WAITING) {
		log->lost++;
		return;
	}
	log->waiting = memory_resize(log->waiting, 1, log->length + length);
	memcpy(log->waiting + log->length, line, length);
	log->length += length;
}

/* Truncates the last @length bytes off the file. Returns @length, or 0 if it cannot. */
static size_t take_back(int fd, size_t length)
{
	const off_t end = lseek(fd, 0, SEEK_CUR), start = end - (off_t)length;
	struct stat status;

	if (fstat(fd, &status) || status.st_size != end || ftruncate(fd, start))
		return 0;
	lseek(fd, start, SEEK_SET);
	return length;
}

/* Each line has a write of its own, so that a kill comes between two lines. */
static int write_waiting(struct line_log *log, int fd)
{
	size_t done = 0, line_start = 0;
	int error = 0;

	while (done < log->length && !error) {
		const char *rest = log->waiting + done,
			   *end = memchr(rest, '\n', log->length - done);
		const size_t wanted = end ? (size_t)(end - rest) + 1 : log->length - done;
		const ssize_t written = write(fd, rest, wanted);

		if (written < 0 && errno != EINTR)
			error = errno;
		done += written > 0 ? (size_t)written : 0;
		if (written == (ssize_t)wanted)
			line_start = done;
	}
	/* A partial line cannot be removed from a pipe, so the rest is written next time. */
	if (done > line_start && is_regular(fd))
		done -= take_back(fd, done - line_start);
	log->length -= done;
	if (done)
		memmove(log->waiting, log->waiting + done, log->length);
	return -error;
}

static bool is_torn(const char *line, size_t length)
{
	json_t *doc = json_loadb(line, length, 0, NULL);

	json_decref(doc);
	return *line == '{' && !doc;
}

/* Makes a file whose last line has no newline ready for the next line. */
static int repair_last_line(const char *path, int fd)
{
	const off_t size = lseek(fd, 0, SEEK_END);
	const size_t length = min_u64((uint64_t)size, MOST_WAITING);
	const int reader = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char last = '\n', *tail = NULL;
	int failed = 0;

	if (size > 0 && pread(reader, &last, 1, size - 1) == 1 && last != '\n')
		tail = memory_new(1, length);
	if (tail && pread(reader, tail, length, size - (off_t)length) == (ssize_t)length) {
		const char *newline = memrchr(tail, '\n', length),
			   *line = newline ? newline + 1 : tail;
		const size_t unended = (size_t)(tail + length - line);

		if (is_torn(line, unended) ? ftruncate(fd, size - (off_t)unended) :
					     write(fd, "\n", 1) < 0)
			failed = -errno;
	}
	free(tail);
	if (reader >= 0)
		close(reader);
	return failed;
}

static int lock(int fd)
{
	for (int waited_ms = 0; flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK; waited_ms++) {
		if (waited_ms == LOCK_PATIENCE_MS)
			return -EBUSY;
		poll(NULL, 0, 1);
	}
	return 0;
}

static int flush_to_path(struct line_log *log)
{
	const int fd = open(
		log->path, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
	int failed = 0;

	if (fd < 0)
		return -errno;
	if (is_regular(fd)) {
		failed = lock(fd);
		if (!failed)
			failed = repair_last_line(log->path, fd);
	}
	if (!failed)
		failed = write_waiting(log, fd);
	/* NFS reports a full disk only now, and does not say which lines it dropped. */
	if (close(fd) && !failed) {
		failed = -errno;
		log->lost++;
	}
	return failed;
}

int line_log_flush(struct line_log *log)
{
	if (log->path)
		return flush_to_path(log);
	if (is_regular(log->fd))
		return write_waiting(log, log->fd);
	/* The asynchronous writer queues this, and main() reports a reader that went away. */
	if (log->length)
		fwrite(log->waiting, 1, log->length, stream_of(log));
	fflush(stream_of(log));
	log->length = 0;
	return 0;
}

uint64_t line_log_close(struct line_log *log)
{
	for (size_t i = 0; i < log->length; i++)
		log->lost += log->waiting[i] == '\n';
	free(log->waiting);
	log->waiting = NULL;
	log->length = 0;
	return log->lost;
}
