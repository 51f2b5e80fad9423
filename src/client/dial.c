// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Opens the TCP connection to a server, trying each of its addresses in turn. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "client/session.h"

#define DIAL_PATIENCE (10 * SECOND)

static void dial_next(struct peer *peer, int last_error);

static int take_socket(struct peer *peer)
{
	ev_io_stop(peer->session->loop, &peer->dialer);
	ev_timer_stop(peer->session->loop, &peer->ticker);
	return peer->dialer.fd;
}

static void on_answer(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct peer *peer = watcher->data;
	const int fd = take_socket(peer);
	socklen_t size = sizeof(int);
	int error = 0;

	getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
	if (error) {
		close(fd);
		dial_next(peer, error);
	} else {
		peer_greet(peer, fd);
	}
	session_advance(peer->session);
}

static void on_no_answer(struct ev_loop *loop, ev_timer *watcher, int events)
{
	struct peer *peer = watcher->data;

	close(take_socket(peer));
	dial_next(peer, ETIMEDOUT);
	session_advance(peer->session);
}

static void dial_next(struct peer *peer, int last_error)
{
	struct error err;

	while (peer->dialed < peer->address_count) {
		const union address *address = &peer->addresses[peer->dialed++];
		const int fd = socket(address->any.sa_family,
				      SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

		if (fd >= 0 &&
		    (!connect(fd, &address->any, address_size(address)) || errno == EINPROGRESS)) {
			ev_io_init(&peer->dialer, on_answer, fd, EV_WRITE);
			ev_timer_init(&peer->ticker, on_no_answer,
				      (double)min_u64(peer->plan.peer_timeout_ns, DIAL_PATIENCE) /
					      1e9,
				      0);
			peer->dialer.data = peer->ticker.data = peer;
			ev_now_update(peer->session->loop);
			ev_io_start(peer->session->loop, &peer->dialer);
			ev_timer_start(peer->session->loop, &peer->ticker);
			return;
		}
		last_error = errno;
		if (fd >= 0)
			close(fd);
	}
	error_set(&err, STATUS_CANNOT_RUN, "cannot reach TCP port %u: %s%s",
		  address_port(&peer->addresses[0]), strerror(last_error),
		  last_error == EMFILE ? " (ulimit -n)" : ". Is 'cmstress -l' running there?");
	peer_fail(peer, &err);
}

bool peer_resolve(struct peer *peer, const struct host *host)
{
	struct error err;

	if (host->name[0])
		peer->address_count =
			address_resolve(host->name, peer->addresses, MOST_ADDRESSES, &err);
	else
		error_set(&err, STATUS_CANNOT_RUN, "its engine did not start");
	for (int i = 0; i < peer->address_count; i++)
		address_set_port(&peer->addresses[i],
				 host->port ? host->port : peer->session->request->port);
	if (peer->address_count <= 0)
		peer_fail(peer, &err);
	return peer->address_count > 0;
}

void peer_dial(struct peer *peer)
{
	dial_next(peer, 0);
}

void peer_hang_up(struct peer *peer)
{
	if (ev_is_active(&peer->dialer))
		close(take_socket(peer));
	control_close(&peer->control);
}
