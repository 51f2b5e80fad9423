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

#include "os/child.h"
#include "os/signals.h"
#include "os/system.h"

#define MOST_SPOOLS 8
#define SAID_BYTES (1 << 20)
#define STOP_PATIENCE (5 * SECOND)
#define LOOK_INTERVAL (100 * MS)

struct chunk {
	struct chunk *next;
	size_t length;
	char bytes[];
};

struct spool {
	FILE *files[2]; /* stdout and stderr share one if they share a file, to stay in order */
	int fd, error;
	struct chunk *first, *last;
	bool has_thread;
	size_t backlog;
	_Atomic uint64_t moved_ns;
};

static struct spool spools[MOST_SPOOLS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t moved = PTHREAD_COND_INITIALIZER, queued = PTHREAD_COND_INITIALIZER;

/* In pieces that a pipe takes whole, so that a slow reader shows that it is still there. */
static int write_all(struct spool *spool, const char *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		const ssize_t written =
			write(spool->fd, bytes + done, min_u64(length - done, PIPE_BUF));

		if (written >= 0) {
			done += (size_t)written;
			spool->moved_ns = system_now_ns();
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = spool->fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return errno;
		}
	}
	return 0;
}

/* Call it with the lock held. */
static void hand_over(struct spool *spool)
{
	for (struct chunk *chunk; (chunk = spool->first); free(chunk)) {
		int error = spool->error;

		pthread_mutex_unlock(&lock);
		error = error ? error : write_all(spool, chunk->bytes, chunk->length);
		pthread_mutex_lock(&lock);
		spool->error = spool->error ? spool->error : error;
		spool->first = chunk->next;
		spool->backlog -= chunk->length;
		pthread_cond_broadcast(&moved);
	}
}

static void *keep_handing_over(void *context)
{
	struct spool *spool = context;

	pthread_mutex_lock(&lock);
	spool->has_thread = true;
	pthread_cond_broadcast(&moved);
	for (;;) {
		hand_over(spool);
		pthread_cond_wait(&queued, &lock);
	}
	return NULL;
}

/*
 * A thread that is starting or ending holds locks of its own, which a fork at that moment
 * would leave held in the child. So it starts while we wait, and never ends.
 */
static void wake_thread(struct spool *spool)
{
	struct error ignored;

	if (spool->has_thread)
		pthread_cond_broadcast(&queued);
	else if (thread_start(NULL, keep_handing_over, spool, &ignored))
		hand_over(spool);
	else
		while (!spool->has_thread)
			pthread_cond_wait(&moved, &lock);
}

static int await(struct spool *spool, size_t most, uint64_t patience_ns)
{
	int error;

	pthread_mutex_lock(&lock);
	while (spool->backlog > most && !spool->error) {
		const uint64_t look_ns = system_now_ns() + LOOK_INTERVAL;

		pthread_cond_clockwait(
			&moved, &lock, CLOCK_MONOTONIC,
			&(struct timespec){ (time_t)(look_ns / SECOND), (long)(look_ns % SECOND) });
		if (signals_await(0) == STOP_AGAIN)
			patience_ns = 0;
		if (signals_stop())
			patience_ns = min_u64(patience_ns, STOP_PATIENCE);
		if (spool->backlog > most && patience_ns != NEVER &&
		    system_now_ns() > spool->moved_ns + patience_ns)
			spool->error = ETIMEDOUT;
	}
	error = spool->error;
	pthread_mutex_unlock(&lock);
	return error;
}

/* With no memory or thread to be had, waiting is better than losing the words that say so. */
static ssize_t enqueue(void *cookie, const char *bytes, size_t length)
{
	struct chunk *chunk = malloc(sizeof(*chunk) + length);
	struct spool *spool = cookie;
	bool idle;
	int error;

	if (!chunk) {
		error = await(spool, 0, NEVER);
		errno = error ? error : write_all(spool, bytes, length);
		return errno ? 0 : (ssize_t)length;
	}
	*chunk = (struct chunk){ NULL, length };
	memcpy(chunk->bytes, bytes, length);
	pthread_mutex_lock(&lock);
	error = spool->error;
	idle = !spool->first;
	if (idle)
		spool->moved_ns = system_now_ns();
	*(idle ? &spool->first : &spool->last->next) = chunk;
	spool->last = chunk;
	spool->backlog += length;
	wake_thread(spool);
	pthread_mutex_unlock(&lock);
	errno = error;
	return error ? 0 : (ssize_t)length;
}

/* A thread that is still writing keeps the descriptor. */
static int release(void *cookie)
{
	struct spool *spool = cookie;
	bool busy;

	pthread_mutex_lock(&lock);
	busy = spool->first;
	pthread_mutex_unlock(&lock);
	spool->files[0] = NULL;
	return busy ? 0 : close(spool->fd);
}

static FILE *stream_of(struct spool *spool)
{
	return fopencookie(spool, "w",
			   (cookie_io_functions_t){ .write = enqueue, .close = release });
}

FILE *spool_open(int fd)
{
	static size_t used;
	struct stat status;

	if (fstat(fd, &status) || S_ISREG(status.st_mode) || used == MOST_SPOOLS)
		return fdopen(fd, "w");
	spools[used].fd = fd;
	spools[used].files[0] = stream_of(&spools[used]);
	return spools[used++].files[0];
}

static struct spool *spool_of(const FILE *file)
{
	for (struct spool *spool = spools; file && spool < spools + MOST_SPOOLS; spool++)
		if (spool->files[0] == file || spool->files[1] == file)
			return spool;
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

/* What is queued is the parent's to write. */
static void in_child(void)
{
	for (struct spool *spool = spools; spool < spools + MOST_SPOOLS; spool++) {
		for (struct chunk *chunk; (chunk = spool->first); free(chunk))
			spool->first = chunk->next;
		spool->backlog = 0;
		spool->has_thread = false;
	}
	pthread_cond_init(&queued, NULL);
	pthread_mutex_unlock(&lock);
}

void spool_standard_streams(void)
{
	struct spool *shared;
	FILE *file;

	/* One that was closed would lend its number to the next file that is opened. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDONLY);
	pthread_atfork(before_fork, in_parent, in_child);
	file = spool_open(STDERR_FILENO);
	stderr = file ? file : stderr;
	setvbuf(stderr, NULL, _IONBF, 0);
	shared = system_same_file(STDOUT_FILENO, STDERR_FILENO) ? spool_of(stderr) : NULL;
	file = shared ? shared->files[1] = stream_of(shared) : spool_open(STDOUT_FILENO);
	stdout = file ? file : stdout;
	if (isatty(STDOUT_FILENO))
		setvbuf(stdout, NULL, _IOLBF, 0);
}

size_t spool_backlog(const FILE *file)
{
	const struct spool *spool = spool_of(file);
	size_t backlog;

	pthread_mutex_lock(&lock);
	backlog = spool && !spool->error ? spool->backlog : 0;
	pthread_mutex_unlock(&lock);
	return backlog;
}

int spool_wait(FILE *file, size_t most, uint64_t patience_ns)
{
	if (!most && (fflush(file) || ferror(file)) && !spool_of(file))
		return errno ? errno : EIO;
	return spool_of(file) ? await(spool_of(file), most, patience_ns) : 0;
}

void spool_say(const char *format, ...)
{
	static size_t left_out;
	va_list args;

	if (spool_backlog(stderr) > SAID_BYTES) {
		left_out++;
		return;
	}
	if (left_out)
		fprintf(stderr, "cmstress: %zu lines were left out, since nobody read them\n",
			left_out);
	left_out = 0;
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
}
