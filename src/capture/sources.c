// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "capture/sources.h"

#include <stdlib.h>

#include "capture/clocks.h"
#include "os/input.h"

static int open_reader(struct capture_reader *reader, const char *path, FILE *stream,
		       struct error *err)
{
	if (!stream)
		stream = input_open(path, err);
	if (!stream)
		return error_prefix(err, input_title(path));
	if (!input_holds_capture(stream)) {
		fclose(stream);
		error_set(err, STATUS_USAGE,
			  "this is not a pcap or pcapng capture, and captures cannot be read "
			  "together with other kinds of file");
	} else if (!capture_reader_open(reader, stream, err)) {
		return 0;
	}
	return error_prefix(err, input_title(path));
}

/* Whatever goes wrong here goes wrong again as the packets are read, and is reported then. */
static void sample_clock(struct clock_sample *sample, const char *path)
{
	struct capture_reader reader = { 0 };
	struct error ignored;

	if (input_is_repeatable(path) && !open_reader(&reader, path, NULL, &ignored))
		while (capture_reader_next(&reader, &ignored) > 0)
			if (reader.packet.kind == PACKET_MESSAGE)
				clock_sample_add(sample, &reader.packet, reader.unix_ns);
	capture_reader_close(&reader);
}

static void align_clocks(struct packet_sources *sources)
{
	struct clock_sample *samples = memory_new(sources->count, sizeof(*samples));

	for (size_t i = 0; i < sources->count; i++) {
		struct packet_source *source = &sources->list[i];

		sample_clock(&samples[i], source->path);
		for (size_t earlier = 0; earlier < i && !source->is_aligned; earlier++) {
			source->is_aligned =
				clock_offset(&samples[earlier], &samples[i], &source->offset_ns);
			if (source->is_aligned)
				source->offset_ns =
					(int64_t)((uint64_t)source->offset_ns +
						  (uint64_t)sources->list[earlier].offset_ns);
		}
	}
	free(samples);
}

static int read_ahead(struct packet_source *source, struct error *err)
{
	const int status = capture_reader_next(&source->reader, err);

	source->has_packet = status > 0;
	if (status < 0)
		return error_prefix(err, input_title(source->path));
	if (source->has_packet) {
		source->first_ns = min_u64(source->first_ns, source_now_ns(source));
		source->last_ns = max_u64(source->last_ns, source_now_ns(source));
	}
	return 0;
}

int sources_open(struct packet_sources *sources, const char *const *paths, size_t count,
		 FILE *first, struct error *err)
{
	*sources =
		(struct packet_sources){ memory_new(count, sizeof(*sources->list)), count, NULL };
	for (size_t i = 0; i < count; i++) {
		sources->list[i] = (struct packet_source){ .path = paths[i], .first_ns = NEVER };
		if (i == CAPTURE_MOST_FILES)
			return error_set(
				err, STATUS_USAGE,
				"report reads at most %d captures: join them with mergecap",
				CAPTURE_MOST_FILES);
		if (open_reader(&sources->list[i].reader, paths[i], i ? NULL : first, err))
			return -1;
	}
	if (count > 1)
		align_clocks(sources);
	for (size_t i = 0; i < count; i++)
		if (read_ahead(&sources->list[i], err))
			return -1;
	return 0;
}

uint64_t source_now_ns(const struct packet_source *source)
{
	const uint64_t ns = source->reader.unix_ns + (uint64_t)source->offset_ns;

	/* An offset can take a packet back past 1970, where the sum wraps round. */
	return ns > INT64_MAX ? 0 : ns;
}

int sources_next(struct packet_sources *sources, struct error *err)
{
	struct packet_source *earliest = NULL;

	if (sources->current && read_ahead(sources->current, err))
		return -1;
	for (size_t i = 0; i < sources->count; i++) {
		struct packet_source *source = &sources->list[i];

		if (source->has_packet &&
		    (!earliest || source_now_ns(source) < source_now_ns(earliest)))
			earliest = source;
	}
	sources->current = earliest;
	return earliest != NULL;
}

void sources_close(struct packet_sources *sources)
{
	for (size_t i = 0; i < sources->count; i++)
		capture_reader_close(&sources->list[i].reader);
	free(sources->list);
}
