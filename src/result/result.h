/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The JSON result, which cmstress(5) describes. Every report is made from it. */
#ifndef CMSTRESS_RESULT_RESULT_H
#define CMSTRESS_RESULT_RESULT_H

#include "host/facts.h"
#include "result/doc.h"
#include "result/series.h"
#include "result/tally.h"

#define RESULT_FORMAT 1
#define RESULT_FILE_BYTES (256 << 20)

struct run_totals {
	uint64_t job, began_unix_us;
	uint64_t not_started, peak_established, rounds;
	uint64_t connect_ns, disconnect_ns, total_ns; /* UNSET for a phase that never ran */
	const char *stopped; /* "signal", "deadline", "max-failures" or NULL */
	int signal;
};

struct peer_names {
	const char *client, *client_host, *peer, *server_host;
};

/* Building: result_new, then any number of the next three, then result_derive. */
json_t *result_new(const struct plan *plan, const struct run_totals *totals,
		   const struct tally *tally, const struct series *series);
void result_add_end(json_t *result, enum role role, const struct end_facts *facts);
/* For an end whose summary never came. */
void result_add_lost_end(json_t *result, enum role role, const struct plan *plan,
			 const struct device_facts *device);
void result_add_peer(json_t *result, const struct peer_names *names, const struct peer_tally *tally,
		     uint64_t not_started, const char *error);
/* Works out everything that follows from the rest: totals, rates, counters by role. */
void result_derive(json_t *result);

/* From the text of a saved result. Checks it, and makes its strings printable. */
json_t *result_read(const char *text, size_t length, struct error *err);
/* Adds @from to @into. Call result_derive() after the last. */
void result_merge(json_t *into, json_t *from);

/* Shared by the files that make up the codec. */
void result_add_up(json_t *into, json_t *from);
void result_join_ports(json_t *result);

#endif
