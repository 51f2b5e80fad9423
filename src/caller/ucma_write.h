/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Writes one command to rdma_ucm's device, as librdmacm does or in a form that it never would. */
#ifndef CMSTRESS_CALLER_UCMA_WRITE_H
#define CMSTRESS_CALLER_UCMA_WRITE_H

#include "calls/call.h"
#include "os/address.h"

#define UCMA_DEVICE "/dev/infiniband/rdma_cm"

struct ucma_command {
	uint32_t number;
	void *body;
	size_t size;
	void *response; /* or NULL */
	size_t response_size;
	size_t response_at; /* the offset in @body of the pointer to the response */
};

/* These functions need rdma_user_cm.h, which cannot be included beside rdma_cma.h. */
#define COMMAND(name, body_)     \
	(&(struct ucma_command){ \
		.number = RDMA_USER_CM_CMD_##name, .body = &(body_), .size = sizeof(body_) })
#define REQUEST(name, body, reply)                                                         \
	(&(struct ucma_command){ RDMA_USER_CM_CMD_##name, &(body), sizeof(body), &(reply), \
				 sizeof(reply), offsetof(__typeof__(body), response) })

/* Returns a new event channel that does not block, or a negative errno. */
int ucma_open(void);
/* Returns 0 or a negative errno. */
int ucma_write(int fd, const struct ucma_command *command, enum call_form form);
/* Whether an id holds the port in the port space @ps; or in any, if that is 0. */
bool ucma_port_is_taken(uint16_t ps, uint16_t port);
/* Whether an id can be bound to this IP address, which must not be a wildcard or a loopback one. */
bool ucma_address_has_device(const union address *address);

#endif
