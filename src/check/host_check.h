/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The known ways in which an RDMA host fails. Each is a row with its evidence and its remedy. */
#ifndef CMSTRESS_CHECK_HOST_CHECK_H
#define CMSTRESS_CHECK_HOST_CHECK_H

#include "facts/facts.h"
#include "os/address.h"

/* What a row may look at. A table says which of these it needs. */
struct scene {
	const struct plan *plan;
	uint64_t servers;
	const struct device_facts *device, *other_device;
	const union address *local, *peer;
	const char *wanted; /* the text of -b, or NULL */
};

struct evidence_text {
	char text[sizeof(((struct finding *)0)->found)];
};

struct trouble {
	const char *name;
	enum finding_level level;
	/* Returns whether it is there, and if so says what shows it. */
	bool (*is_seen)(const struct scene *scene, struct evidence_text *found);
	const char *needed, *fix;
};

/* Each table ends with a row that has no name. */
/* Why libibverbs or librdmacm cannot use a device that the kernel has. Needs nothing. */
extern const struct trouble access_troubles[];
bool trouble_kernel_has_device(struct words *name);
/* Why no local address led to a port. Needs nothing. */
extern const struct trouble port_troubles[];
/* Limits that no ulimit shows, and some that do. Needs the plan and the servers. */
extern const struct trouble limit_troubles[];
/* Needs the device, and the local and peer addresses. */
extern const struct trouble route_troubles[];
/* Needs the plan, the client's device and, as the other, the server's. */
extern const struct trouble pair_troubles[];

/* Adds a finding for each that is seen. */
void troubles_find(const struct trouble *table, const struct scene *scene,
		   struct findings *findings);
/* Fails with the first that is seen. */
int troubles_explain(const struct trouble *table, const struct scene *scene, struct error *err);
/* For a row's is_seen(), which returns the result: it is always true. */
bool trouble_shown_by(struct evidence_text *found, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
