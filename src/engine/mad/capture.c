// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/mad/capture.h"
#include "base/memory.h"

#include "config.h"

#ifdef HAVE_LIBPCAP
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <pcap/pcap.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/capture_file.h"

#define SNAP_BYTES 1024
#define ERF_INFINIBAND 21
#define ERF_VARYING_LENGTH 4

/* libpcap writes one record at a time into @record, from where it goes to the file. */
struct capture {
	pcap_t *format;
	pcap_dumper_t *dumper;
	char record[SNAP_BYTES];
	struct capture_file file;
	bool infiniband;
};

/* Wireshark reads InfiniBand only inside an ERF record. */
struct erf_record {
	uint64_t time; /* little-endian, in 2^-32 s */
	uint8_t type, flags;
	uint16_t record_length, lost, wire_length;
	uint8_t packet[sizeof(((struct frame *)0)->bytes)];
};

int capture_require(struct error *err)
{
	return 0;
}

static bool is_ours(pcap_t *reader)
{
	const int type = pcap_datalink(reader);

	return pcap_snapshot(reader) == SNAP_BYTES && (type == DLT_RAW || type == DLT_ERF);
}

/* Cuts off a last record that a kill or a crash left unfinished. Returns why it cannot, or NULL. */
static const char *resume(int fd, const char *path, off_t size)
{
	char complaint[PCAP_ERRBUF_SIZE];
	pcap_t *reader = pcap_open_offline(path, complaint);
	struct pcap_pkthdr *header;
	const u_char *packet;
	off_t whole = 0;

	if (reader && is_ours(reader)) {
		do
			whole = ftello(pcap_file(reader));
		while (pcap_next_ex(reader, &header, &packet) == 1);
	}
	if (reader)
		pcap_close(reader);
	if (whole <= 0 || size - whole > SNAP_BYTES)
		return "a server appends to its capture, but this file is damaged or was not "
		       "written by cmstress. Move it away, or choose another name";
	return whole < size && ftruncate(fd, whole) ? strerror(errno) : NULL;
}

/* Locks the file for this process. Returns why it cannot, or NULL. */
static const char *reserve(int fd, const char *path)
{
	struct stat found;
	int error;

	if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return "another server is writing it";
	error = fstat(fd, &found) ? errno : capture_file_share();
	if (error)
		return strerror(error);
	return found.st_size ? resume(fd, path, found.st_size) : NULL;
}

static int open_file(const char *path)
{
	return open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
}

int capture_reserve(const char *path, struct error *err)
{
	const char *why = "a capture must go to a regular file";
	struct stat found;

	if (strcmp(path, "-") != 0 && (stat(path, &found) || S_ISREG(found.st_mode))) {
		const int fd = open_file(path);

		why = fd < 0 ? strerror(errno) : reserve(fd, path);
		if (why && fd >= 0)
			close(fd);
	}
	return why ? error_set(err, STATUS_USAGE, "cannot write %s: %s", path, why) : 0;
}

/*
 * Returns the length of what libpcap has put in capture->record, and rewinds for the next record.
 */
static size_t take_record(const struct capture *capture)
{
	const long length = pcap_dump_ftell(capture->dumper);

	fseek(pcap_dump_file(capture->dumper), 0, SEEK_SET);
	return (size_t)length;
}

/* Opens the file and writes its header. Returns why it cannot, or NULL. */
static const char *start(struct capture *capture, const char *path)
{
	struct capture_file *file = &capture->file;
	uint8_t earlier[CAPTURE_HEADER_BYTES];
	FILE *stream;

	capture->format = pcap_open_dead(capture->infiniband ? DLT_ERF : DLT_RAW, SNAP_BYTES);
	stream = capture->format ? fmemopen(capture->record, sizeof(capture->record), "r+") : NULL;
	capture->dumper = stream ? pcap_dump_fopen(capture->format, stream) : NULL;
	if (!capture->dumper)
		return strerror(ENOMEM);
	take_record(capture);
	memcpy(file->header, capture->record, sizeof(file->header));
	file->fd = open_file(path);
	if (file->fd < 0)
		return strerror(errno);
	if (pread(file->fd, earlier, sizeof(earlier), 0) > 0 &&
	    memcmp(earlier, file->header, sizeof(earlier)) != 0) {
		close(file->fd);
		return "it has packets of another link layer, and one capture cannot hold both "
		       "InfiniBand and RoCE";
	}
	/* Adding nothing writes the header, so that even an empty capture can be read. */
	capture_file_add(file, "", 0);
	return NULL;
}

static void release(struct capture *capture)
{
	if (capture->dumper)
		pcap_dump_close(capture->dumper);
	if (capture->format)
		pcap_close(capture->format);
	free(capture);
}

struct capture *capture_open(const char *path, enum transport transport, struct error *err)
{
	struct capture *capture = memory_new(1, sizeof(*capture));
	const char *why = strerror(ENOMEM);

	if (capture) {
		capture->infiniband = transport == TRANSPORT_INFINIBAND;
		why = start(capture, path);
		if (!why)
			return capture;
		release(capture);
	}
	error_set(err, STATUS_CANNOT_RUN, "cannot write the --pcap file: %s", why);
	return NULL;
}

static void write_packet(struct capture *capture, const struct timeval *now, const void *bytes,
			 size_t length, size_t omitted)
{
	const struct pcap_pkthdr header = { *now, (bpf_u_int32)length,
					    (bpf_u_int32)(length + omitted) };

	pcap_dump((u_char *)capture->dumper, &header, bytes);
	capture_file_add(&capture->file, capture->record, take_record(capture));
}

static void write_erf(struct capture *capture, const struct timeval *now, const struct frame *frame)
{
	const size_t length = offsetof(struct erf_record, packet) + frame->length;
	struct erf_record record = {
		.time = htole64((uint64_t)now->tv_sec << 32 |
				((uint64_t)now->tv_usec << 32) / 1000000),
		.type = ERF_INFINIBAND,
		.flags = ERF_VARYING_LENGTH,
		.record_length = htobe16((uint16_t)length),
		.wire_length = htobe16((uint16_t)frame->length),
	};

	memcpy(record.packet, frame->bytes, frame->length);
	write_packet(capture, now, &record, length, 0);
}

void capture_add(struct capture *capture, const struct frame *frame)
{
	struct timeval now;

	gettimeofday(&now, NULL);
	if (capture->infiniband)
		write_erf(capture, &now, frame);
	else
		write_packet(capture, &now, frame->bytes, frame->length, frame->omitted);
}

int capture_close(struct capture *capture)
{
	const int error = capture_file_close(&capture->file);

	release(capture);
	return error;
}
#else
int capture_require(struct error *err)
{
	return error_unsupported(err,
				 "--pcap needs libpcap, which this cmstress was built without");
}

int capture_reserve(const char *path, struct error *err)
{
	return capture_require(err);
}

struct capture *capture_open(const char *path, enum transport transport, struct error *err)
{
	capture_require(err);
	return NULL;
}

void capture_add(struct capture *capture, const struct frame *frame)
{
}

int capture_close(struct capture *capture)
{
	return 0;
}
#endif
