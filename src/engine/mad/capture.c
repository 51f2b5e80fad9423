// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/mad/capture.h"

#include "config.h"

#ifdef HAVE_LIBPCAP
#include <endian.h>
#include <errno.h>
#include <pcap/pcap.h>
#include <stdlib.h>
#include <string.h>

#include "engine/mad/frame.h"

#define SNAP_BYTES 1024
#define ERF_INFINIBAND 21
#define ERF_VARYING_LENGTH 4

struct capture {
	pcap_t *format;
	pcap_dumper_t *file;
	bool infiniband;
	int error;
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

struct capture *capture_open(const char *path, enum transport transport, struct error *err)
{
	const bool infiniband = transport == TRANSPORT_INFINIBAND;
	struct capture *capture = calloc(1, sizeof(*capture));
	pcap_t *format = pcap_open_dead(infiniband ? DLT_ERF : DLT_RAW, SNAP_BYTES);
	/*
	 * Not in append mode, in which 9p's page cache writes bytes twice in Linux 6.12 and later.
	 * An earlier run's header is written over with the same one.
	 */
	FILE *stream = capture && format ? fopen(path, "r+e") : NULL;
	pcap_dumper_t *file = stream ? pcap_dump_fopen(format, stream) : NULL;

	if (file && !fseek(stream, 0, SEEK_END)) {
		*capture = (struct capture){ format, file, infiniband, 0 };
		return capture;
	}
	error_set(err, STATUS_CANNOT_RUN, "cannot write the --pcap file: %s", strerror(errno));
	if (file)
		pcap_dump_close(file);
	if (format)
		pcap_close(format);
	free(capture);
	return NULL;
}

static void write_packet(struct capture *capture, const struct timeval *now, const void *bytes,
			 size_t length)
{
	const struct pcap_pkthdr header = { *now, (bpf_u_int32)length, (bpf_u_int32)length };

	pcap_dump((u_char *)capture->file, &header, bytes);
	if (!capture->error && ferror(pcap_dump_file(capture->file)))
		capture->error = errno;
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
	write_packet(capture, now, &record, length);
}

void capture_add(struct capture *capture, const struct link_peer *from, const struct link_peer *to,
		 const struct cm_mad *mad)
{
	struct timeval now;
	struct frame frame;

	gettimeofday(&now, NULL);
	if (capture->infiniband) {
		frame_infiniband(&frame, from->lid, to->lid, mad);
		write_erf(capture, &now, &frame);
	} else {
		frame_roce(&frame, from->gid, to->gid, mad);
		icrc_seal(&frame);
		write_packet(capture, &now, frame.bytes, frame.length);
	}
}

int capture_close(struct capture *capture)
{
	int error = capture->error;

	if (pcap_dump_flush(capture->file) && !error)
		error = errno;
	pcap_dump_close(capture->file);
	pcap_close(capture->format);
	free(capture);
	return error;
}
#else
int capture_require(struct error *err)
{
	return error_unsupported(err,
				 "--pcap needs libpcap, which this cmstress was built without");
}

struct capture *capture_open(const char *path, enum transport transport, struct error *err)
{
	capture_require(err);
	return NULL;
}

void capture_add(struct capture *capture, const struct link_peer *from, const struct link_peer *to,
		 const struct cm_mad *mad)
{
}

int capture_close(struct capture *capture)
{
	return 0;
}
#endif
