// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "capture/reader.h"

#include "config.h"

#ifdef HAVE_LIBPCAP
#include <inttypes.h>
#include <pcap/pcap.h>

/* libpcap has a name for this only from release 1.10 on. */
#define LINKTYPE_LINUX_SLL2 276

static int find_header(struct capture_reader *reader, struct error *err)
{
	static const struct {
		int type;
		enum link_header header;
	} known[] = {
		{ DLT_EN10MB, LINK_ETHERNET },
		{ DLT_LINUX_SLL, LINK_COOKED },
		{ LINKTYPE_LINUX_SLL2, LINK_COOKED_V2 },
		{ DLT_RAW, LINK_IP },
		{ DLT_IPV4, LINK_IP },
		{ DLT_IPV6, LINK_IP },
		{ DLT_NULL, LINK_LOOPBACK },
		{ DLT_INFINIBAND, LINK_INFINIBAND },
		{ DLT_ERF, LINK_ERF },
	};
	const int type = pcap_datalink(reader->pcap);
	const char *name = pcap_datalink_val_to_description(type);

	for (size_t i = 0; i < COUNT_OF(known); i++) {
		if (known[i].type == type) {
			reader->header = known[i].header;
			return 0;
		}
	}
	return error_set(
		err, STATUS_USAGE,
		"its link type is %d (%s), and cmstress finds CM messages only in Ethernet, "
		"Linux cooked, raw IP, InfiniBand and ERF captures%s",
		type, name ? name : "unknown",
		type == DLT_IPOIB ? ". They do not pass through IPoIB: capture with ibdump" : "");
}

int capture_reader_open(struct capture_reader *reader, FILE *stream, struct error *err)
{
	char complaint[PCAP_ERRBUF_SIZE];

	*reader = (struct capture_reader){ .pcap = pcap_fopen_offline_with_tstamp_precision(
						   stream, PCAP_TSTAMP_PRECISION_NANO, complaint) };
	if (reader->pcap)
		return find_header(reader, err);
	fclose(stream);
	return error_set(err, STATUS_USAGE, "libpcap cannot read it as a capture: %s", complaint);
}

int capture_reader_next(struct capture_reader *reader, struct error *err)
{
	struct pcap_pkthdr *header;
	const u_char *bytes;
	const int status = pcap_next_ex(reader->pcap, &header, &bytes);

	if (status == PCAP_ERROR_BREAK)
		return 0;
	if (status != 1) {
		reader->torn = feof(pcap_file(reader->pcap)) && !ferror(pcap_file(reader->pcap));
		if (reader->torn)
			return 0;
		return error_set(err, STATUS_USAGE,
				 "libpcap cannot read past packet %" PRIu64 ": %s", reader->number,
				 pcap_geterr(reader->pcap));
	}
	reader->number++;
	/*
	 * A pcap file has 32 bits for each part of a time. The casts keep a pcapng file from
	 * overflowing the sums.
	 */
	reader->unix_ns = (uint32_t)header->ts.tv_sec * SECOND + (uint32_t)header->ts.tv_usec;
	dissect(&reader->packet, reader->header, bytes, header->caplen);
	return 1;
}

void capture_reader_close(struct capture_reader *reader)
{
	if (reader->pcap)
		pcap_close(reader->pcap);
	reader->pcap = NULL;
}
#else
static int refuse(struct error *err)
{
	return error_unsupported(
		err, "reading a capture needs libpcap, which this cmstress was built without");
}

int capture_reader_open(struct capture_reader *reader, FILE *stream, struct error *err)
{
	fclose(stream);
	return refuse(err);
}

int capture_reader_next(struct capture_reader *reader, struct error *err)
{
	return refuse(err);
}

void capture_reader_close(struct capture_reader *reader)
{
}
#endif
