/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Makes a client prove that it holds an RDMA address. A REQ names the path for its answers, and
 * could name anyone's. So the server rejects a first request with a secret in the REJ, and the
 * client must repeat that secret over the control channel.
 */
#ifndef CMSTRESS_END_PATH_CHALLENGE_H
#define CMSTRESS_END_PATH_CHALLENGE_H

#include "end/local_port.h"

#define PATH_CHALLENGE_NAME "the check of the client's address"

/* The data of an async_call, at either end. */
struct path_challenge {
	struct plan plan; /* the run's */
	struct local_port local_port;
	union address peer;
	struct words server_gid; /* at the client, as the server's offer has it */
	/* At the server: the client's port. On InfiniBand it is learnt from the first request. */
	struct link_peer client;
	bool knows_client;
	uint16_t port; /* at the server */
	uint64_t secret; /* chosen by the server. At the client it is 0 until it arrives */
	/* A server sends @port on this socket, and stops when its other end closes. */
	int fd;

	uint64_t answers; /* the requests that the server gave the secret to */
	bool failed;
	struct error err;
};

/* The server's work function. It closes @fd. */
void path_challenge_serve(void *data);
/*
 * The client's work function, which takes up to path_challenge_patience_ns(). If the path is
 * broken, @secret stays 0 but @failed is not set.
 */
void path_challenge_fetch(void *data);
uint64_t path_challenge_patience_ns(const struct plan *plan);

#endif
