// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/input.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/memory.h"

#define BUFFER_BYTES (64 << 10)

static ssize_t read_some(void *file, char *bytes, size_t most)
{
	const int length = gzread(file, bytes, (unsigned int)min_u64(most, INT_MAX));
	int cause;

	gzerror(file, &cause);
	if (length < 0 && cause != Z_ERRNO)
		errno = EBADMSG;
	return length;
}

static int close_file(void *file)
{
	gzclose(file);
	return 0;
}

bool input_is_repeatable(const char *path)
{
	struct stat found;

	return strcmp(path, "-") != 0 && !stat(path, &found) && S_ISREG(found.st_mode);
}

static void go_on_reading(int signal)
{
	/* The writer of the pipe has had the same signal, and its exit ends the input. */
}

void input_outlast_interrupt(const char *path)
{
	const struct sigaction once = { .sa_handler = go_on_reading,
					.sa_flags = (int)(SA_RESETHAND | SA_RESTART) };
	struct sigaction before;
	struct stat found;

	if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &found) : stat(path, &found)) ||
	    !(S_ISFIFO(found.st_mode) || S_ISSOCK(found.st_mode)))
		return;
	if (!sigaction(SIGINT, NULL, &before) && before.sa_handler == SIG_DFL)
		sigaction(SIGINT, &once, NULL);
}

bool input_magic_is_capture(const void *start)
{
	/* pcap in both byte orders, with microseconds and with nanoseconds, and pcapng. */
	static const char *const magics[] = { "\xd4\xc3\xb2\xa1", "\xa1\xb2\xc3\xd4",
					      "\x4d\x3c\xb2\xa1", "\xa1\xb2\x3c\x4d", "\n\r\r\n" };

	for (size_t i = 0; i < COUNT_OF(magics); i++)
		if (memcmp(start, magics[i], INPUT_MAGIC_BYTES) == 0)
			return true;
	return false;
}

/* A pipe cannot seek. C promises only one byte of pushback, but glibc and musl have more. */
static void peek(FILE *stream, uint8_t start[INPUT_MAGIC_BYTES])
{
	memset(start, 0, INPUT_MAGIC_BYTES);
	for (size_t i = fread(start, 1, INPUT_MAGIC_BYTES, stream); i--;)
		ungetc(start[i], stream);
}

bool input_holds_capture(FILE *stream)
{
	uint8_t start[INPUT_MAGIC_BYTES];

	peek(stream, start);
	return input_magic_is_capture(start);
}

static const char *decompressor_of(FILE *stream)
{
	static const struct {
		const char *magic, *program;
	} formats[] = { { "\x28\xb5\x2f\xfd", "zstdcat" },
			{ "\xfd\x37zX", "xzcat" },
			{ "BZh", "bzcat" },
			{ "\x04\x22\x4d\x18", "lz4cat" },
			{ "PK\x03\x04", "funzip" } };
	uint8_t start[INPUT_MAGIC_BYTES];

	peek(stream, start);
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (memcmp(start, formats[i].magic, strlen(formats[i].magic)) == 0)
			return formats[i].program;
	return NULL;
}

FILE *input_open(const char *path, struct error *err)
{
	const int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
						open(path, O_RDONLY | O_CLOEXEC);
	const char *decompressor;
	FILE *stream;
	gzFile file;

	if (fd < 0) {
		error_set(err, STATUS_USAGE, "%s", strerror(errno));
		return NULL;
	}
	/* zlib passes a file that is not compressed through as it is. */
	file = memory_check(gzdopen(fd, "r"));
	gzbuffer(file, BUFFER_BYTES);
	stream = memory_check(fopencookie(
		file, "r", (cookie_io_functions_t){ .read = read_some, .close = close_file }));
	decompressor = decompressor_of(stream);
	if (ferror(stream))
		error_set(err, STATUS_USAGE, "%s",
			  errno == EBADMSG ? "the file's gzip data is damaged" : strerror(errno));
	else if (decompressor)
		error_set(err, STATUS_USAGE,
			  "the file is compressed, but not with gzip. Pipe it through %s, and give "
			  "- as the file name",
			  decompressor);
	else
		return stream;
	fclose(stream);
	return NULL;
}
