/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The hosts on which scenarios ran, when they ran, and what the kernels logged meanwhile. */
#ifndef CMSTRESS_VERIFY_TESTBED_H
#define CMSTRESS_VERIFY_TESTBED_H

#include "report/report.h"

/* Time for the work that a kernel defers when the last ids are destroyed. */
#define LOG_GRACE_PERIOD SECOND

struct testbed {
	bool known; /* the server was reached, so @devices are filled in */
	bool connected; /* the run before the plan scenarios made a connection */
	bool had_result; /* some plan run reached it, even if the first did not */
	struct device_facts devices[ROLE_COUNT];
	struct kernel_log logs[ROLE_COUNT];
	uint64_t cm_timeout; /* of the client's REQs, for plan scenarios; or UNSET */
	bool resent_nothing; /* the kernel resent nothing, so cm_timeout cannot be measured */
	uint64_t began_unix_us;
	const char *command;
};

/* One end's host, address, kernel, device and firmware. */
struct line testbed_describe_end(const struct device_facts *device);
/* Gives @sink those of the lines "client", "server", "date" and "command" that are known. */
void testbed_describe(const struct testbed *testbed, const struct summary_sink *sink);
/* Adds a line for each log that was not read in full, and each warning with its trace. */
void testbed_warn(const struct testbed *testbed, line_list *lines);
/* Such as "the server's kernel log was not read". Empty if both were read in full. */
struct words testbed_unread(const struct testbed *testbed);
/* Adds it to @doc, under the keys that the result of a run has for the same facts. */
void testbed_write_json(json_t *doc, const struct testbed *testbed);
/* Fills a zeroed @testbed, whose command then points into @doc. Release 1.1 saved none of it. */
int testbed_read_json(struct testbed *testbed, const json_t *doc, struct error *err);

#endif
