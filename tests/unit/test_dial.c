// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Dialing a listener that the test opens on loopback. */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "client/dial.h"
#include "unit.h"

#define PATIENCE (50 * MS)

struct dialed {
	int fd, times;
	struct error err;
};

static void on_done(void *owner, int fd, const struct error *err)
{
	struct dialed *dialed = owner;

	dialed->fd = fd;
	dialed->times++;
	if (err)
		dialed->err = *err;
}

/* The listener's backlog holds one connection, and it ignores the next. */
static int open_listener(union address *address)
{
	const int fd = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(*address);

	assert_true(address_read("127.0.0.1", address));
	assert_int_equal(bind(fd, &address->any, address_size(address)), 0);
	assert_int_equal(listen(fd, 0), 0);
	assert_int_equal(getsockname(fd, &address->any, &size), 0);
	return fd;
}

/* The event loop first runs after the timeout, as on a host that is short of processors. */
static struct dialed dial_and_stand_still(const union address *address, int listener)
{
	struct dialed dialed = { 0 };
	struct dial dial = { .loop = ev_loop_new(0),
			     .addresses = { *address },
			     .count = 1,
			     .patience_ns = PATIENCE,
			     .done = on_done,
			     .owner = &dialed };

	dial_start(&dial);
	assert_int_equal(poll(&(struct pollfd){ .fd = listener, .events = POLLIN }, 1, 60000), 1);
	ev_sleep(2.0 * PATIENCE / SECOND);
	ev_run(dial.loop, 0);
	ev_loop_destroy(dial.loop);
	assert_int_equal(dialed.times, 1);
	return dialed;
}

static void only_a_server_that_did_not_answer_is_unreachable(void **state)
{
	union address address;
	const int listener = open_listener(&address);
	const struct dialed answered = dial_and_stand_still(&address, listener);
	const struct dialed ignored = dial_and_stand_still(&address, listener);

	assert_string_equal(answered.err.text, "");
	assert_int_equal(close(answered.fd), 0);
	assert_int_equal(ignored.fd, -1);
	assert_contains(ignored.err.text, strerror(ETIMEDOUT));
	close(listener);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_server_that_did_not_answer_is_unreachable),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
