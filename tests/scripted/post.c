/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "post.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "os/system.h"

/* A socket queues only a few datagrams, so each datagram carries many letters. */
#define BUNDLE 64
#define FAREWELL_MS 1000

static struct sockaddr_un address_of(uint16_t port)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "cmstress-scripted-%u", port);
	return address;
}

int post_open(struct post *post, uint16_t port)
{
	*post = (struct post){ .fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
					    0) };
	while (post->fd >= 0) {
		struct sockaddr_un address;

		post->port = port ? port : (uint16_t)(1024 + system_random() % 60000);
		address = address_of(post->port);
		if (!bind(post->fd, (struct sockaddr *)&address, sizeof(address)))
			return 0;
		if (port || errno != EADDRINUSE)
			break;
	}
	return -1;
}

static int push(struct queue *queue, const struct letter *letter)
{
	if (queue->first == queue->end)
		queue->first = queue->end = 0;
	if (queue->end == queue->room) {
		struct letter *letters =
			reallocarray(queue->letters, 2 * queue->room + BUNDLE, sizeof(*letters));

		if (!letters)
			return -ENOMEM;
		queue->letters = letters;
		queue->room = 2 * queue->room + BUNDLE;
	}
	queue->letters[queue->end++] = *letter;
	return 0;
}

/* Returns false if some must wait. */
static bool flush(struct post *post)
{
	struct queue *queue = &post->outgoing;

	while (queue->first < queue->end) {
		const struct letter *first = &queue->letters[queue->first];
		const struct sockaddr_un address = address_of(first->to.port);
		size_t count = 1;

		while (count < min_u64(queue->end - queue->first, BUNDLE) &&
		       first[count].to.port == first->to.port)
			count++;
		if (sendto(post->fd, first, count * sizeof(*first), 0,
			   (const struct sockaddr *)&address, sizeof(address)) < 0 &&
		    errno == EAGAIN)
			return false;
		queue->first += count;
	}
	return true;
}

void post_close(struct post *post)
{
	for (int ms = 0; ms < FAREWELL_MS && !flush(post); ms++)
		poll(NULL, 0, 1);
	if (post->fd >= 0)
		close(post->fd);
	free(post->own.letters);
	free(post->outgoing.letters);
}

int post_send(struct post *post, const struct letter *letter)
{
	const int error =
		push(letter->to.port == post->port ? &post->own : &post->outgoing, letter);

	flush(post);
	return error;
}

bool post_receive(struct post *post, struct letter *letter)
{
	struct queue *queue = &post->own;
	struct letter bundle[BUNDLE];

	flush(post);
	if (queue->first == queue->end) {
		const ssize_t length = recv(post->fd, bundle, sizeof(bundle), 0);

		for (ssize_t i = 0; i < length / (ssize_t)sizeof(*bundle); i++)
			push(queue, &bundle[i]);
	}
	if (queue->first == queue->end)
		return false;
	*letter = queue->letters[queue->first++];
	return true;
}

uint64_t post_next_due_ns(const struct post *post)
{
	if (post->own.first < post->own.end)
		return 0;
	return post->outgoing.first < post->outgoing.end ? system_now_ns() + MS : NEVER;
}
