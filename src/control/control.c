// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "control/control.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/system.h"

#define DEFAULT_UNSENT (1 << 20)

/*
 * Returns whether this process recently resumed from a pause, such as SIGSTOP, that was longer
 * than the peer's timeout. A lost connection is then our own fault.
 */
static bool just_woke(struct control *control)
{
	const uint64_t now = system_now_ns();

	if (control->sends_heartbeats && control->silence_ns &&
	    now - control->ticked_ns > control->silence_ns)
		control->woke_ns = now;
	control->ticked_ns = now;
	return control->woke_ns && now - control->woke_ns < control->silence_ns;
}

static void lose(struct control *control, const char *why)
{
	if (just_woke(control))
		why = "this process was paused for longer than --peer-timeout";
	control_close(control);
	control->lost(control, why);
}

/* The length of the batch or the line that starts at @bytes, or 0 if it has not all come. */
static size_t whole_length(const char *bytes, size_t available)
{
	const uint8_t *header = (const uint8_t *)bytes;
	const char *end;

	if (available && batch_begins_with(*header))
		return available >= BATCH_HEADER_BYTES && available >= batch_length(header) ?
			       batch_length(header) :
			       0;
	end = memchr(bytes, '\n', available);
	return end ? (size_t)(end - bytes) + 1 : 0;
}

static void take_messages(struct control *control)
{
	size_t used = 0, length;

	while ((length = whole_length(control->in + used, control->in_length - used))) {
		const char *bytes = control->in + used;
		struct message message;

		if (batch_begins_with((uint8_t)*bytes)) {
			wire_read_batch(&message, (const uint8_t *)bytes);
		} else if (!wire_read(&message, bytes, length - 1)) {
			lose(control, "it sent a line that is not a cmstress message");
			return;
		}
		used += length;
		if (message.type != MESSAGE_HEARTBEAT)
			control->message(control, &message);
		wire_free(&message);
		if (!control->open)
			return;
	}
	control->in_length -= used;
	memmove(control->in, control->in + used, control->in_length);
	if (control->in_length < control->longest_line)
		return;
	if (control->delivers_long_lines)
		control->message(control, &(struct message){ .type = MESSAGE_UNKNOWN });
	if (control->open)
		lose(control, words_format("it sent a line over the limit of %zu bytes",
					   control->longest_line)
				      .text);
}

void control_receive(struct control *control)
{
	const ssize_t length = recv(control->fd, control->in + control->in_length,
				    control->longest_line - control->in_length, MSG_DONTWAIT);

	if (length > 0) {
		control->in_length += (size_t)length;
		/*
		 * Any bytes are a sign of life: on a slow link, one line can outlast the timeout.
		 */
		if (!control->wants_message)
			control->heard_ns = system_now_ns();
		take_messages(control);
	} else if (!length) {
		lose(control, "it closed the connection");
	} else if (errno != EAGAIN && errno != EINTR) {
		lose(control, strerror(errno));
	}
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
	control_receive(watcher->data);
}

/* A send error is ignored here. The reader reports it, after reading what the peer had sent. */
static void transmit(struct control *control)
{
	const ssize_t length =
		send(control->fd, control->out + control->out_sent,
		     control->out_length - control->out_sent, MSG_DONTWAIT | MSG_NOSIGNAL);

	if (length >= 0)
		control->out_sent += (size_t)length;
	else if (errno != EAGAIN && errno != EINTR)
		control->out_sent = control->out_length;
	if (control->out_sent < control->out_length) {
		ev_io_start(control->loop, &control->writer);
		return;
	}
	control->out_sent = control->out_length = 0;
	ev_io_stop(control->loop, &control->writer);
	if (control->closes_when_sent)
		shutdown(control->fd, SHUT_WR);
}

static void on_writable(struct ev_loop *loop, ev_io *watcher, int events)
{
	transmit(watcher->data);
}

static bool is_silent(const struct control *control)
{
	return control->silence_ns && system_now_ns() - control->heard_ns > control->silence_ns;
}

static void on_tick(struct ev_loop *loop, ev_timer *watcher, int events)
{
	struct control *control = watcher->data;

	just_woke(control);
	if (control->broken) {
		lose(control, control->broken);
		return;
	}
	/* If it was this process that paused, the peer's lines are waiting to be read. */
	if (is_silent(control))
		control_receive(control);
	if (control->open && is_silent(control)) {
		if (control->silent)
			control->silent(control);
		lose(control,
		     words_format("it was silent for %s", units_ns(control->silence_ns).text).text);
	} else if (control->sends_heartbeats && !control->out_length &&
		   !control->closes_when_sent) {
		control_send(control, &(struct message){ .type = MESSAGE_HEARTBEAT });
	}
}

void control_open(struct control *control, struct ev_loop *loop, int fd, size_t longest_line,
		  void (*message)(struct control *, const struct message *),
		  void (*lost)(struct control *, const char *), void *owner)
{
	const int yes = 1;

	*control = (struct control){
		.loop = loop,
		.message = message,
		.lost = lost,
		.owner = owner,
		.fd = fd,
		.in = memory_new(1, longest_line),
		.longest_line = longest_line,
		.most_unsent = DEFAULT_UNSENT,
		.opened_ns = system_now_ns(),
		.heard_ns = system_now_ns(),
		.ticked_ns = system_now_ns(),
	};
	control->open = true;
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof(yes));
	ev_io_init(&control->reader, on_readable, fd, EV_READ);
	ev_io_init(&control->writer, on_writable, fd, EV_WRITE);
	ev_timer_init(&control->ticker, on_tick, 1, 1);
	control->reader.data = control->writer.data = control->ticker.data = control;
	ev_io_start(loop, &control->reader);
	ev_timer_start(loop, &control->ticker);
}

void control_widen(struct control *control, size_t longest_line)
{
	control->in = memory_resize(control->in, 1, longest_line);
	control->longest_line = longest_line;
}

static int append(const char *bytes, size_t length, void *context)
{
	struct control *control = context;

	if (control->out_length - control->out_sent + length > control->most_unsent) {
		control->broken = "it is not reading the messages that are sent to it";
		return -1;
	}
	if (control->out_length + length > control->out_room && control->out_sent) {
		control->out_length -= control->out_sent;
		memmove(control->out, control->out + control->out_sent, control->out_length);
		control->out_sent = 0;
	}
	if (control->out_length + length > control->out_room) {
		control->out_room = 2 * (control->out_length + length) + 4096;
		control->out = memory_resize(control->out, 1, control->out_room);
	}
	memcpy(control->out + control->out_length, bytes, length);
	control->out_length += length;
	return 0;
}

void control_send(struct control *control, const struct message *message)
{
	if (!control->open || control->broken)
		return;
	if (!wire_write(message, append, control) && !append("\n", 1, control))
		transmit(control);
}

/* Most connections to a server never come to send a batch, so its memory waits until then. */
static struct batch_writer *with_memory(struct batch_writer *batch, size_t size)
{
	if (!batch->bytes)
		batch->bytes = memory_new(1, size);
	return batch;
}

bool control_add_done(struct control *control, uint32_t slot, uint64_t attempt)
{
	return !control->open || batch_add_done(with_memory(&control->done, BATCH_DONE_BYTES),
						(struct done){ slot, attempt });
}

bool control_add_record(struct control *control, const struct end_record *end_record,
			struct resent resent)
{
	return !control->open ||
	       batch_add_record(with_memory(&control->records, BATCH_RECORDS_BYTES), end_record,
				resent);
}

static void append_batch(struct control *control, struct batch_writer *batch)
{
	if (batch->length && !control->broken)
		append((const char *)batch->bytes, batch->length, control);
	batch->length = 0;
}

void control_flush(struct control *control)
{
	if (!control->done.length && !control->records.length)
		return;
	/* "done" goes first, since nothing about an attempt may follow its record. */
	append_batch(control, &control->done);
	append_batch(control, &control->records);
	if (!control->broken)
		transmit(control);
}

static int client_fd = -1;

static void send_no_memory(void)
{
	const struct words line = words_format(
		"{\"type\":\"error\",\"protocol\":%d,\"text\":\"out of memory\"}\n", WIRE_PROTOCOL);

	send(client_fd, line.text, strlen(line.text), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void control_report_no_memory_to(int fd)
{
	client_fd = fd;
	memory_on_failure(fd < 0 ? NULL : send_no_memory);
}

void control_close(struct control *control)
{
	if (!control->open)
		return;
	ev_io_stop(control->loop, &control->reader);
	ev_io_stop(control->loop, &control->writer);
	ev_timer_stop(control->loop, &control->ticker);
	free(control->in);
	free(control->out);
	free(control->done.bytes);
	free(control->records.bytes);
	control->done = control->records = (struct batch_writer){ 0 };
	control->in = control->out = NULL;
	control->open = false;
	if (control->fd == client_fd)
		control_report_no_memory_to(-1);
	close(control->fd);
}
