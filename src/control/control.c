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
		why = "this process stood still for longer than --peer-timeout";
	control_close(control);
	control->lost(control, why);
}

static void take_lines(struct control *control)
{
	size_t used = 0;
	const char *end;

	while ((end = memchr(control->in + used, '\n', control->in_length - used))) {
		const size_t length = (size_t)(end - control->in) - used;
		struct message message;

		if (!wire_read(&message, control->in + used, length)) {
			lose(control, "it sent a line that is not a cmstress message");
			return;
		}
		used += length + 1;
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
		take_lines(control);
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
		control->broken = "it does not read what it is sent";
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

void control_add_done(struct control *control, uint32_t slot, uint64_t attempt)
{
	if (control->open)
		*LIST_ADD(control->done) = (struct done){ slot, attempt };
	if (control->done.count == WIRE_DONE_PER_LINE)
		control_flush(control);
}

void control_add_record(struct control *control, const struct end_record *end_record,
			struct resent resent)
{
	control->resent = resent;
	if (control->open)
		*LIST_ADD(control->records) = *end_record;
	if (control->records.count == WIRE_RECORDS_PER_LINE)
		control_flush(control);
}

/* "done" goes first, since nothing about an attempt may follow its record. */
void control_flush(struct control *control)
{
	if (control->done.count)
		control_send(control,
			     &(struct message){ .type = MESSAGE_DONE, .done = control->done });
	if (control->records.count)
		control_send(control, &(struct message){ .type = MESSAGE_RECORDS,
							 .records = control->records,
							 .resent = control->resent });
	control->done.count = control->records.count = 0;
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
	free(control->done.items);
	free(control->records.items);
	control->done.list = control->records.list = (struct list){ 0 };
	control->in = control->out = NULL;
	control->open = false;
	if (control->fd == client_fd)
		control_report_no_memory_to(-1);
	close(control->fd);
}
