/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Host checks: whether this host can carry out a plan, and why RDMA does not work on it. Every run
 * makes them, and doctor shows them all. Each check is a row in one of this folder's tables. To add
 * one, write a function that examines the host, and give it a row. doctor's JSON lists findings in
 * the order of the rows.
 */
#ifndef CMSTRESS_CHECK_HOST_CHECK_H
#define CMSTRESS_CHECK_HOST_CHECK_H

#include "conn/record.h"
#include "facts/facts.h"
#include "os/address.h"

#define MEMLOCK_FIX                                                                           \
	"run 'ulimit -l unlimited', or raise memlock in limits.conf or LimitMEMLOCK= in the " \
	"systemd unit"

/* What a check may look at. Each table says which members it needs. */
struct check_context {
	const struct plan *plan;
	enum role role;
	uint64_t servers;
	bool thorough; /* also probe what the plan does not need, as doctor does */
	const union address *peer; /* NULL if it is not known */

	/* The local port that was chosen. All zeros if there is none. */
	const struct device_facts *device;
	const union address *local;
	uint64_t wanted_pkey; /* or 0 */
	bool wants_gid;
	/* From the engine on that port. See struct engine_ops. */
	const struct host_check *engine_checks;
	enum sa_answer (*ask_sa)(const struct plan *plan, const struct device_facts *device);

	const struct device_facts *server_device;
	const char *bind; /* the text of -b, or NULL */
	const struct rails *rails; /* the addresses of the active ports that -b allows */
	/* A call that failed with a negative errno, and how many QPs its worker then had. */
	struct {
		enum action action;
		int error;
		uint64_t qps;
	} failure;

	/* Set by the runner. @draft starts as a copy of the row, and a check may change it. */
	struct finding draft;
	struct findings *findings;
};

struct host_check {
	const char *name;
	enum finding_level level; /* of the finding if the check fails */
	/*
	 * Reports through check_report() or its like. It may report nothing, or several findings.
	 */
	void (*examine)(struct check_context *check);
	const char *needed, *fix; /* NULL if examine() writes it */
};

/* Checks a plan against this host. Needs the plan, the role and the number of servers. */
void host_checks_run_all(const struct check_context *context, struct findings *findings);
/* Runs every row of one table. */
void host_checks_run(const struct host_check *table, const struct check_context *context,
		     struct findings *findings);
/* Runs rows until one has a finding, and copies that to @finding. Returns false if none has. */
bool host_checks_first(const struct host_check *table, const struct check_context *context,
		       struct finding *finding);
/* Fails with the first finding and its fix. Returns 0, leaving @err alone, if there is none. */
int host_checks_explain(const struct host_check *table, const struct check_context *context,
			struct error *err);

/*
 * For examine(). check_needs() and check_fix() write texts that the row cannot hold, so call them
 * first.
 */
void check_needs(struct check_context *check, const char *format, ...) PRINTF_LIKE(2, 3);
void check_fix(struct check_context *check, const char *format, ...) PRINTF_LIKE(2, 3);
/*
 * Adds the draft as a finding, at level "ok" if @passed. The text is a value or a whole clause, as
 * finding_describe() prints it after the name and a colon.
 */
void check_report(struct check_context *check, bool passed, const char *format, ...)
	PRINTF_LIKE(3, 4);
#define check_fail(check, ...) check_report(check, false, __VA_ARGS__)
/* Reports whether a limit is high enough. A limit of UINT64_MAX is shown as "unlimited". */
void check_at_least(struct check_context *check, uint64_t limit, uint64_t needed);

/* The tables. Each ends with a row that has no name. host_checks_run_all() runs these eight. */
extern const struct host_check chosen_port_checks[], qp1_checks[], device_checks[],
	engine_rule_checks[], option_checks[], limit_checks[], route_checks[], path_checks[];
/* Why libibverbs or librdmacm cannot use a device that the kernel has. Needs nothing. */
extern const struct host_check access_checks[];
/* Why no local address led to an RDMA port. Needs @bind and @rails. */
extern const struct host_check missing_port_checks[];
/* Why none of @rails was chosen to reach @peer, or to suit @bind. Try these first. */
extern const struct host_check missing_path_checks[];
/* What the two ends disagree on. Needs the client's @device, and @server_device. */
extern const struct host_check pair_checks[];
/*
 * Which limit made a call fail. Needs @device and @failure. Some row always has a finding, which
 * is fatal if creating more QPs would fail in the same way.
 */
extern const struct host_check ceiling_checks[];

/* The name of the kernel's first RDMA device, or "". */
struct words host_check_first_device(void);
/* Call this before all else, since libraries that lack descriptors blame the name or the device. */
int host_check_descriptors(const struct plan *plan, uint64_t servers, struct error *err);
/* How many listeners each worker needs, so that none comes near running out of source ports. */
uint64_t host_check_listeners(const struct plan *plan);

#endif
