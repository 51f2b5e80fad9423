/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Makes a client prove that it holds the RDMA address that it has named. */
#ifndef CMSTRESS_SERVER_VALIDATION_H
#define CMSTRESS_SERVER_VALIDATION_H

#include "control/control.h"
#include "end/path_challenge.h"
#include "os/async_call.h"

struct validation {
	/* The caller sets these. */
	struct control *control;
	union address address; /* the one that the client has named */
	/* @err is NULL unless the challenge could not be made. */
	void (*done)(void *owner, const struct error *err);
	void *owner;

	/* The outcome, which is valid once done() has been called. */
	bool proved;
	/* The GID, and on InfiniBand the LID, that the client's requests must name for answers. */
	struct link_peer client;
	bool knows_client; /* false if the transport or the engine makes that check needless */
	uint64_t answers; /* REJs that were sent with the secret */

	struct async_call async_call;
	ev_io port; /* active until the client has responded */
	uint64_t secret;
	bool challenged;
};

/* @source is where the control connection comes from. done() may be called before this returns. */
void validation_start(struct validation *validation, const struct plan *plan,
		      const struct local_port *local_port, const union address *source);
/* False if no challenge awaits a response. */
bool validation_take_response(struct validation *validation, uint64_t secret);
/* Why an address is not proved, for the client and the log. */
void validation_explain(const struct validation *validation, struct error *err);
/* done() will not be called. */
void validation_cancel(struct validation *validation);

#endif
