// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/capture_file.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/system.h"

/* About 100,000 packets. */
#define MOST_QUEUED_BYTES (32 << 20)
#define RETRY_INTERVAL (100 * MS)
#define NOT_WRITING ((off_t)-1)

struct queued_record {
	struct queued_record *next;
	size_t length;
	uint8_t bytes[];
};

struct write_lock {
	pthread_mutex_t mutex;
	/*
	 * The offset of the record that is being written. SIGKILL can end a write at a page
	 * boundary, and the next writer then truncates the file to this offset.
	 */
	off_t record_at;
};

static struct write_lock private_lock = { PTHREAD_MUTEX_INITIALIZER, NOT_WRITING };
static struct write_lock *lock = &private_lock;

int capture_file_share(void)
{
	struct write_lock *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
					 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t attributes;
	int error;

	if (shared == MAP_FAILED)
		return errno;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	error = pthread_mutex_init(&shared->mutex, &attributes);
	pthread_mutexattr_destroy(&attributes);
	shared->record_at = NOT_WRITING;
	if (!error)
		lock = shared;
	return error;
}

static int cut_unfinished_record(int fd)
{
	if (lock->record_at != NOT_WRITING && lock->record_at < lseek(fd, 0, SEEK_END) &&
	    ftruncate(fd, lock->record_at))
		return errno;
	lock->record_at = NOT_WRITING;
	return 0;
}

static int write_all(int fd, const uint8_t *bytes, size_t length)
{
	while (length) {
		const ssize_t written = write(fd, bytes, length);

		if (written < 0)
			return errno;
		bytes += written;
		length -= (size_t)written;
	}
	return 0;
}

/* We seek, since with O_APPEND 9p's page cache writes bytes twice from Linux 6.12 on. */
static int write_at_end(const struct capture_file *file, const void *record, size_t length)
{
	int error = cut_unfinished_record(file->fd);

	if (error)
		return error;
	lock->record_at = lseek(file->fd, 0, SEEK_END);
	if (lock->record_at < 0)
		return errno;
	if (!lock->record_at)
		error = write_all(file->fd, file->header, sizeof(file->header));
	if (!error)
		error = write_all(file->fd, record, length);
	if (error)
		cut_unfinished_record(file->fd);
	else
		lock->record_at = NOT_WRITING;
	return error;
}

static bool write_record(struct capture_file *file, const void *record, size_t length)
{
	if (pthread_mutex_lock(&lock->mutex) == EOWNERDEAD)
		pthread_mutex_consistent(&lock->mutex);
	file->refusal = write_at_end(file, record, length);
	pthread_mutex_unlock(&lock->mutex);
	if (file->refusal)
		file->retry_ns = system_now_ns() + RETRY_INTERVAL;
	return !file->refusal;
}

static void enqueue(struct capture_file *file, const void *bytes, size_t length)
{
	struct queued_record *record;

	if (file->queued_bytes + length > MOST_QUEUED_BYTES) {
		file->loss = file->refusal;
		return;
	}
	record = memory_new(1, sizeof(*record) + length);
	*record = (struct queued_record){ .length = length };
	memcpy(record->bytes, bytes, length);
	if (file->first)
		file->last->next = record;
	else
		file->first = record;
	file->last = record;
	file->queued_bytes += length;
}

static void dequeue(struct capture_file *file)
{
	struct queued_record *record = file->first;

	file->first = record->next;
	file->queued_bytes -= record->length;
	free(record);
}

static void write_queue(struct capture_file *file)
{
	while (file->first && write_record(file, file->first->bytes, file->first->length))
		dequeue(file);
}

void capture_file_add(struct capture_file *file, const void *record, size_t length)
{
	if (file->first && system_now_ns() >= file->retry_ns)
		write_queue(file);
	if (file->first || !write_record(file, record, length))
		enqueue(file, record, length);
}

int capture_file_close(struct capture_file *file)
{
	write_queue(file);
	if (file->first)
		file->loss = file->refusal;
	while (file->first)
		dequeue(file);
	if (close(file->fd) && !file->loss)
		file->loss = errno;
	return file->loss;
}
