// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "server/validation.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "os/system.h"

/* Closing our end of the socket pair stops the thread in path_challenge_serve(). */
static void end_challenge(struct validation *validation)
{
	if (!ev_is_active(&validation->port))
		return;
	ev_io_stop(validation->control->loop, &validation->port);
	close(validation->port.fd);
	validation->challenged = false;
}

static void on_port(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct validation *validation = watcher->data;
	uint16_t port;

	if (recv(watcher->fd, &port, sizeof(port), MSG_DONTWAIT) != sizeof(port)) {
		end_challenge(validation);
		return;
	}
	validation->challenged = true;
	control_send(validation->control,
		     &(struct message){ .type = MESSAGE_PATH_CHALLENGE, .port = port });
}

static void on_challenge_over(void *owner, void *data, const struct error *err)
{
	const struct path_challenge *challenge = data;
	struct validation *validation = owner;

	end_challenge(validation);
	if (!challenge || challenge->failed) {
		validation->done(validation->owner, challenge ? &challenge->err : err);
		return;
	}
	validation->client = challenge->client;
	validation->knows_client = challenge->knows_client;
	validation->answers = challenge->answers;
	validation->done(validation->owner, NULL);
}

static void start_challenge(struct validation *validation, const struct plan *plan,
			    const struct local_port *local_port)
{
	static const struct async_call_kind kind = { PATH_CHALLENGE_NAME,
						     sizeof(struct path_challenge),
						     path_challenge_serve, on_challenge_over };
	struct path_challenge challenge = { .plan = *plan,
					    .local_port = *local_port,
					    .peer = validation->address,
					    .client = validation->client,
					    .knows_client = validation->knows_client,
					    .secret = system_random() | 1 };
	struct error err;
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair)) {
		error_set(&err, STATUS_CANNOT_RUN, "cannot make a socket pair: %s",
			  strerror(errno));
		validation->done(validation->owner, &err);
		return;
	}
	challenge.fd = pair[1];
	validation->secret = challenge.secret;
	ev_io_init(&validation->port, on_port, pair[0], EV_READ);
	validation->port.data = validation;
	ev_io_start(validation->control->loop, &validation->port);
	async_call_start(&validation->async_call, validation->control->loop, &kind, &challenge,
			 path_challenge_patience_ns(plan) + 2 * plan->peer_timeout_ns, validation);
}

static bool needs_challenge(const struct validation *validation, const struct plan *plan,
			    enum transport transport, const union address *source)
{
	/* iWARP's answers go over the request's own TCP connection. */
	if (transport == TRANSPORT_IWARP)
		return false;
	/*
	 * On InfiniBand an IP address does not show which GID and LID a REQ may name. The userspace
	 * CM needs no proof, since it answers the source LID, which the sender's adapter sets.
	 */
	if (transport == TRANSPORT_INFINIBAND)
		return !plan_has_userspace_cm(plan);
	return !address_same_host(source, &validation->address);
}

void validation_start(struct validation *validation, const struct plan *plan,
		      const struct local_port *local_port, const union address *source)
{
	validation->knows_client = local_port->device.transport == TRANSPORT_ROCE;
	if (validation->knows_client)
		address_to_gid(&validation->address, validation->client.gid);
	validation->proved =
		!needs_challenge(validation, plan, local_port->device.transport, source);
	if (validation->proved)
		validation->done(validation->owner, NULL);
	else
		start_challenge(validation, plan, local_port);
}

bool validation_take_response(struct validation *validation, uint64_t secret)
{
	if (!validation->challenged)
		return false;
	validation->proved = secret == validation->secret;
	end_challenge(validation);
	return true;
}

void validation_explain(const struct validation *validation, struct error *err)
{
	error_set(err, STATUS_CANNOT_RUN,
		  "the client has not proved that it owns %s: %s. Run 'cmstress doctor' to check "
		  "the path",
		  address_text(&validation->address, false).text,
		  validation->answers ?
			  "its CM requests reach the server, but no answer came back to it" :
			  "no CM request from that address reached the server");
}

void validation_cancel(struct validation *validation)
{
	end_challenge(validation);
	async_call_cancel(&validation->async_call);
}
