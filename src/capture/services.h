/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The service that a REQ asks for: its name, and what its private data says. */
#ifndef CMSTRESS_CAPTURE_SERVICES_H
#define CMSTRESS_CAPTURE_SERVICES_H

#include "capture/dissect.h"

enum request_data {
	REQUEST_UNSEEN, /* the capture lacks the REQ, or its service id */
	REQUEST_OPAQUE,
	REQUEST_CMSTRESS,
	REQUEST_ADDRESS_PROOF, /* cmstress's own, which is always rejected */
	REQUEST_NVME,
};

/* What a REQ asks for. Initialise it to all zeros. */
struct service {
	uint64_t id;
	union {
		uint64_t attempt; /* REQUEST_CMSTRESS */
		struct {
			uint16_t queue, receive_size, send_size, controller;
		} nvme;
	};
	enum request_data data;
};

void service_learn(struct service *service, const struct dissected *request);
/* Returns the rdma_cm port, or UNSET if the service has none. */
uint64_t service_port(const struct service *service);
/* Returns a name such as "NVMe-oF", or "" for a service that is not well known. */
const char *service_name(const struct service *service);
/* Returns a title such as "port 4420 (NVMe-oF)", or "" if the REQ was not seen. */
struct words service_title(const struct service *service);
/* What the private data of the REQ says, or "". */
struct words service_request_text(const struct service *service);
/* What the service means by the private data of a REJ, or NULL. */
const char *service_reject_text(const struct service *service, const struct blob *data);

#endif
