/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The known ways in which an RDMA host fails. Each is a row with its evidence and its remedy. */
#ifndef CMSTRESS_CHECK_HOST_CHECK_H
#define CMSTRESS_CHECK_HOST_CHECK_H

#include "facts/facts.h"
#include "os/address.h"

/* What a row may look at. A table says which of these it needs. */
struct check_context {
	const struct plan *plan;
	uint64_t servers;
	const struct device_facts *device, *other_device;
	const union address *local, *peer;
	const char *wanted; /* the text of -b, or NULL */
};

struct evidence_text {
	char text[sizeof(((struct finding *)0)->found)];
};

struct host_check {
	const char *name;
	enum finding_level level;
	/* Returns whether it is there, and if so says what shows it. */
	bool (*is_seen)(const struct check_context *context, struct evidence_text *found);
	const char *needed, *fix;
};

/* Each table ends with a row that has no name. */
/* Why libibverbs or librdmacm cannot use a device that the kernel has. Needs nothing. */
extern const struct host_check access_checks[];
bool host_check_kernel_has_device(struct words *name);
/* Why no local address led to a port. Needs nothing. */
extern const struct host_check port_checks[];
/* Limits that no ulimit shows, and some that do. Needs the plan and the servers. */
extern const struct host_check limit_checks[];
/* Needs the device, and the local and peer addresses. */
extern const struct host_check route_checks[];
/* Needs the plan, the client's device and, as the other, the server's. */
extern const struct host_check pair_checks[];

/* Adds a finding for each that is seen. */
void host_checks_run(const struct host_check *table, const struct check_context *context,
		     struct findings *findings);
/* Fails with the first that is seen. */
int host_checks_explain(const struct host_check *table, const struct check_context *context,
			struct error *err);
/* For a row's is_seen(), which returns the result: it is always true. */
bool host_check_evidence(struct evidence_text *found, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
