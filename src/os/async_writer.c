// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/async_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/child.h"
#include "os/signals.h"
#include "os/system.h"

#define MOST_WRITERS 8
#define MOST_UNREAD_LOG_BYTES (1 << 20)
#define STOP_PATIENCE (5 * SECOND)
#define SIGNAL_POLL_INTERVAL (100 * MS)

struct chunk {
	struct chunk *next;
	size_t length;
	char bytes[];
};

struct async_writer {
	FILE *files[2]; /* stdout and stderr share one if they share a file, to stay in order */
	int fd, error;
	struct chunk *first, *last;
	bool has_thread;
	size_t backlog;
	_Atomic uint64_t moved_ns; /* when the reader last took bytes, or the queue began to fill */
};

static struct async_writer writers[MOST_WRITERS];
static FILE *standard_output, *standard_error;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t moved = PTHREAD_COND_INITIALIZER, queued = PTHREAD_COND_INITIALIZER;

/* Writes PIPE_BUF bytes at a time, so that moved_ns advances even for a slow reader. */
static int write_all(struct async_writer *writer, const char *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		const ssize_t written =
			write(writer->fd, bytes + done, min_u64(length - done, PIPE_BUF));

		if (written >= 0) {
			done += (size_t)written;
			writer->moved_ns = system_now_ns();
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = writer->fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return errno;
		}
	}
	return 0;
}

/* Empties the queue, dropping the lock around each write. After an error it discards the rest. */
static void write_queue_locked(struct async_writer *writer)
{
	for (struct chunk *chunk; (chunk = writer->first); free(chunk)) {
		int error = writer->error;

		pthread_mutex_unlock(&lock);
		error = error ? error : write_all(writer, chunk->bytes, chunk->length);
		pthread_mutex_lock(&lock);
		writer->error = writer->error ? writer->error : error;
		writer->first = chunk->next;
		writer->backlog -= chunk->length;
		pthread_cond_broadcast(&moved);
	}
}

static void *run_thread(void *context)
{
	struct async_writer *writer = context;

	pthread_mutex_lock(&lock);
	writer->has_thread = true;
	pthread_cond_broadcast(&moved);
	for (;;) {
		write_queue_locked(writer);
		pthread_cond_wait(&queued, &lock);
	}
	return NULL;
}

/*
 * A thread that is starting or ending holds locks of its own, which a fork at that moment
 * would leave held in the child. So we wait until the thread has started, and it never ends.
 * If no thread can be started, the caller writes the queue itself, and may block.
 */
static void wake_thread(struct async_writer *writer)
{
	struct error ignored;

	if (writer->has_thread)
		pthread_cond_broadcast(&queued);
	else if (thread_start(NULL, run_thread, writer, &ignored))
		write_queue_locked(writer);
	else
		while (!writer->has_thread)
			pthread_cond_wait(&moved, &lock);
}

static int await(struct async_writer *writer, size_t most, uint64_t patience_ns)
{
	int error;

	pthread_mutex_lock(&lock);
	while (writer->backlog > most && !writer->error) {
		const uint64_t poll_ns = system_now_ns() + SIGNAL_POLL_INTERVAL;

		pthread_cond_clockwait(
			&moved, &lock, CLOCK_MONOTONIC,
			&(struct timespec){ (time_t)(poll_ns / SECOND), (long)(poll_ns % SECOND) });
		if (signals_await(0) == STOP_AGAIN)
			patience_ns = 0;
		if (signals_stop())
			patience_ns = min_u64(patience_ns, STOP_PATIENCE);
		if (writer->backlog > most && patience_ns != NEVER &&
		    system_now_ns() > writer->moved_ns + patience_ns)
			writer->error = ETIMEDOUT;
	}
	error = writer->error;
	pthread_mutex_unlock(&lock);
	return error;
}

/* The stream's write function. It reports an earlier failure of the thread's, as errno. */
static ssize_t enqueue(void *cookie, const char *bytes, size_t length)
{
	struct chunk *chunk = memory_new(1, sizeof(*chunk) + length);
	struct async_writer *writer = cookie;
	bool idle;
	int error;

	*chunk = (struct chunk){ NULL, length };
	memcpy(chunk->bytes, bytes, length);
	pthread_mutex_lock(&lock);
	error = writer->error;
	idle = !writer->first;
	if (idle)
		writer->moved_ns = system_now_ns();
	*(idle ? &writer->first : &writer->last->next) = chunk;
	writer->last = chunk;
	writer->backlog += length;
	wake_thread(writer);
	pthread_mutex_unlock(&lock);
	errno = error;
	return error ? 0 : (ssize_t)length;
}

/* The stream's close function. It leaves the descriptor open if the thread is still writing. */
static int release(void *cookie)
{
	struct async_writer *writer = cookie;
	bool busy;

	pthread_mutex_lock(&lock);
	busy = writer->first;
	pthread_mutex_unlock(&lock);
	writer->files[0] = NULL;
	return busy ? 0 : close(writer->fd);
}

static FILE *stream_of(struct async_writer *writer)
{
	const cookie_io_functions_t functions = { .write = enqueue, .close = release };

	return memory_check(fopencookie(writer, "w", functions));
}

FILE *async_writer_open(int fd)
{
	static size_t used;
	struct stat status;

	if (fstat(fd, &status) || S_ISREG(status.st_mode) || used == MOST_WRITERS)
		return fdopen(fd, "w");
	writers[used].fd = fd;
	writers[used].files[0] = stream_of(&writers[used]);
	return writers[used++].files[0];
}

static struct async_writer *writer_of(const FILE *file)
{
	for (struct async_writer *writer = writers; file && writer < writers + MOST_WRITERS;
	     writer++)
		if (writer->files[0] == file || writer->files[1] == file)
			return writer;
	return NULL;
}

static void before_fork(void)
{
	pthread_mutex_lock(&lock);
}

static void in_parent(void)
{
	pthread_mutex_unlock(&lock);
}

/* The parent writes what was queued before the fork, so the child discards its copy. */
static void in_child(void)
{
	for (struct async_writer *writer = writers; writer < writers + MOST_WRITERS; writer++) {
		for (struct chunk *chunk; (chunk = writer->first); free(chunk))
			writer->first = chunk->next;
		writer->backlog = 0;
		writer->has_thread = false;
	}
	pthread_cond_init(&queued, NULL);
	pthread_mutex_unlock(&lock);
}

void async_writer_standard_streams(void)
{
	struct async_writer *shared;

	/* A standard descriptor that was closed would go to the next file that is opened. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDONLY);
	pthread_atfork(before_fork, in_parent, in_child);
	standard_error = async_writer_open(STDERR_FILENO);
	setvbuf(async_stderr(), NULL, _IONBF, 0);
	shared = system_same_file(STDOUT_FILENO, STDERR_FILENO) ? writer_of(standard_error) : NULL;
	if (shared)
		standard_output = shared->files[1] = stream_of(shared);
	else
		standard_output = async_writer_open(STDOUT_FILENO);
	if (isatty(STDOUT_FILENO))
		setvbuf(async_stdout(), NULL, _IOLBF, 0);
}

FILE *async_stdout(void)
{
	return standard_output ? standard_output : stdout;
}

FILE *async_stderr(void)
{
	return standard_error ? standard_error : stderr;
}

size_t async_writer_backlog(const FILE *file)
{
	const struct async_writer *writer = writer_of(file);
	size_t backlog;

	pthread_mutex_lock(&lock);
	backlog = writer && !writer->error ? writer->backlog : 0;
	pthread_mutex_unlock(&lock);
	return backlog;
}

int async_writer_wait(FILE *file, size_t most, uint64_t patience_ns)
{
	struct async_writer *writer = writer_of(file);
	const bool flush_failed = !most && (fflush(file) || ferror(file));

	if (writer)
		return await(writer, most, patience_ns);
	if (flush_failed)
		return errno ? errno : EIO;
	return 0;
}

void async_log(const char *format, ...)
{
	static size_t left_out;
	va_list args;

	if (async_writer_backlog(async_stderr()) > MOST_UNREAD_LOG_BYTES) {
		left_out++;
		return;
	}
	if (left_out)
		fprintf(async_stderr(),
			"cmstress: %zu lines were dropped, because nothing was "
			"reading the output\n",
			left_out);
	left_out = 0;
	va_start(args, format);
	vfprintf(async_stderr(), format, args);
	va_end(args);
}
