// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "client/dial.h"

#include <errno.h>
#include <linux/neighbour.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "os/routing.h"
#include "result/lines.h"

#define USUAL_PATIENCE (10 * SECOND)

static void try_next(struct dial *dial, int last_error);

static int take_socket(struct dial *dial)
{
	ev_io_stop(dial->loop, &dial->writable);
	ev_timer_stop(dial->loop, &dial->deadline);
	return dial->writable.fd;
}

static void on_answer(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct dial *dial = watcher->data;
	const int fd = take_socket(dial);
	socklen_t size = sizeof(int);
	int error = 0;

	getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
	if (error) {
		close(fd);
		try_next(dial, error);
	} else {
		dial->done(dial->owner, fd, NULL);
	}
}

static void on_no_answer(struct ev_loop *loop, ev_timer *watcher, int events)
{
	struct dial *dial = watcher->data;

	/* If this process was stalled, the connection may have completed meanwhile. */
	if (poll(&(struct pollfd){ .fd = dial->writable.fd, .events = POLLOUT }, 1, 0) > 0) {
		on_answer(loop, &dial->writable, EV_WRITE);
		return;
	}
	close(take_socket(dial));
	try_next(dial, ETIMEDOUT);
}

/* A dead address should not hold up the next for long, unless the user expects slow hosts. */
static uint64_t patience_for_one_address_ns(const struct dial *dial)
{
	return min_u64(dial->patience_ns,
		       max_u64(USUAL_PATIENCE, dial->patience_ns / MOST_ADDRESSES));
}

/* A refusal shows that the path works, and any other error that the server was never asked. */
static struct line advise(const union address *address, int error)
{
	const struct route route = route_to(address, NULL, NULL);
	const struct words name = address_text(address, false);
	struct line line = { "" };

	if (error == ECONNREFUSED && route.is_local && !address_is_loopback(address))
		return line_format(
			"%s is this host's own address, on %s. If the server has it too, change "
			"one of them. Otherwise check that 'cmstress -l' is running on this host",
			name.text, address_interface(address).text);
	if (error == ECONNREFUSED)
		return line_format("Is 'cmstress -l' running there?");
	if (error != EHOSTUNREACH && error != ENETUNREACH && error != ETIMEDOUT)
		return line;
	if (route.error)
		LINE_APPEND(line, "This host has no route to %s", name.text);
	else if (neighbour_find(route.interface.text, &route.next_hop).state &
		 (NUD_FAILED | NUD_INCOMPLETE))
		LINE_APPEND(line, "Nothing on %s answered for the address %s", route.interface.text,
			    address_text(&route.next_hop, false).text);
	else
		LINE_APPEND(line, "A firewall may be in the way, or that host is down");
	LINE_APPEND(line, ". If the server is on another network too, give its address on that "
			  "network with -s, and this address with --rdma-addr");
	return line;
}

static void try_next(struct dial *dial, int last_error)
{
	const int yes = 1;
	struct line advice;
	struct error err;

	while (dial->tried < dial->count) {
		const union address *address = &dial->addresses[dial->tried++];
		const int fd = socket(address->any.sa_family,
				      SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

		/* Software iWARP binds a TCP port for each id, and could not bind this one's. */
		if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) &&
		    (!connect(fd, &address->any, address_size(address)) || errno == EINPROGRESS)) {
			ev_io_init(&dial->writable, on_answer, fd, EV_WRITE);
			ev_timer_init(&dial->deadline, on_no_answer,
				      (double)patience_for_one_address_ns(dial) / 1e9, 0);
			dial->writable.data = dial->deadline.data = dial;
			ev_now_update(dial->loop);
			ev_io_start(dial->loop, &dial->writable);
			ev_timer_start(dial->loop, &dial->deadline);
			return;
		}
		last_error = errno;
		if (fd >= 0)
			close(fd);
	}
	advice = advise(&dial->addresses[dial->count - 1], last_error);
	error_set(&err, STATUS_CANNOT_RUN, "cannot reach TCP port %u: %s%s%s%s",
		  address_port(&dial->addresses[0]), strerror(last_error),
		  last_error == EMFILE ? " (ulimit -n)" : "", advice.text[0] ? ". " : "",
		  advice.text);
	dial->done(dial->owner, -1, &err);
}

void dial_start(struct dial *dial)
{
	try_next(dial, 0);
}

void dial_cancel(struct dial *dial)
{
	if (ev_is_active(&dial->writable))
		close(take_socket(dial));
}
