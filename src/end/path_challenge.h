/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A client's proof that it holds an RDMA address. A REQ names the path for its answers, and can
 * name anyone's. So the server rejects a request with a secret, which the client must repeat.
 */
#ifndef CMSTRESS_END_PATH_CHALLENGE_H
#define CMSTRESS_END_PATH_CHALLENGE_H

#include "end/local_port.h"

#define PATH_CHALLENGE_NAME "the proof of the client's address"

/* The data of an errand, at either end. */
struct path_challenge {
	struct plan plan; /* the run's */
	struct local_port local_port;
	union address peer;
	/* The peer's. A server on InfiniBand starts with none, and takes those of the first request. */
	struct words gid;
	uint16_t lid;
	uint16_t port; /* at the server */
	uint64_t secret; /* the server's to give. At the client it is 0 unless it came */
	int fd; /* at the server: gets the port, and ends the work when its other end closes */

	uint64_t answers; /* the requests that the server gave the secret to */
	bool failed;
	struct error err;
};

/* The server's work. It closes the descriptor. */
void path_challenge_serve(void *data);
/* The client's work, which takes up to path_challenge_patience_ns(). A broken path is no failure. */
void path_challenge_fetch(void *data);
uint64_t path_challenge_patience_ns(const struct plan *plan);

#endif
