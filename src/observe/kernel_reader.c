// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Reads this host's kernel log. facts/kernel_log.h declares the functions. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "observe/kernel_scan.h"
#include "observe/kmsg.h"
#include "os/system.h"

/* A kernel that logs as fast as we read must not hold up the main thread. */
#define RECORDS_PER_POLL 20000

struct kernel_reader {
	int fd; /* or the negative errno that ended the reading */
	bool behind;
	struct kernel_scan scan;
};

struct kernel_reader *kernel_reader_open(void)
{
	struct kernel_reader *reader = memory_new(1, sizeof(*reader));
	const char *dedicated = getenv("CMSTRESS_DEDICATED_HOST");
	struct device_facts self = { 0 };

	system_describe(&self);
	text_copy(reader->scan.host, sizeof(reader->scan.host), self.host);
	text_copy(reader->scan.boot_id, sizeof(reader->scan.boot_id), self.boot_id);
	text_copy(reader->scan.release, sizeof(reader->scan.release), self.kernel);
	reader->scan.dedicated = dedicated && *dedicated && strcmp(dedicated, "0") != 0;
	reader->fd = kmsg_open();
	return reader;
}

void kernel_reader_poll(struct kernel_reader *reader)
{
	char record[KMSG_RECORD_BYTES + 1];
	ssize_t length = 1;

	if (!reader || reader->fd < 0)
		return;
	reader->scan.found.read = true;
	for (size_t i = 0; length && i < RECORDS_PER_POLL; i++) {
		length = kmsg_read(reader->fd, record, KMSG_RECORD_BYTES);
		if (length > 0) {
			record[length] = '\0';
			kernel_scan_record(&reader->scan, record);
		} else if (length == -EPIPE) {
			kernel_log_miss(&reader->scan.found, reader->scan.host,
					"the kernel overwrote records before they were read");
		} else if (length < 0) {
			close(reader->fd);
			reader->fd = (int)length;
			return;
		}
	}
	reader->behind = length != 0;
}

static struct words why_unread(int error)
{
	if (error == EPERM || error == EACCES)
		return words_format("reading /dev/kmsg needs root or CAP_SYSLOG");
	if (error == ENOENT || error == ENODEV)
		return words_format("there is no /dev/kmsg, as in a container");
	return words_format("/dev/kmsg: %s", strerror(error));
}

void kernel_reader_take(struct kernel_reader *reader, struct kernel_log *log)
{
	if (!reader) {
		kernel_log_miss(log, "", "cmstress did not open /dev/kmsg");
		return;
	}
	kernel_reader_poll(reader);
	kernel_scan_take(&reader->scan, log);
	if (reader->fd < 0)
		kernel_log_miss(log, reader->scan.host, why_unread(-reader->fd).text);
	else if (reader->behind)
		kernel_log_miss(log, reader->scan.host,
				"the kernel logged faster than it was read");
}

void kernel_reader_close(struct kernel_reader *reader)
{
	if (reader && reader->fd >= 0)
		close(reader->fd);
	free(reader);
}
