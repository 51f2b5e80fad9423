/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The cmstress server, which is a listening process and a child for each run; and the bare one. */
#ifndef CMSTRESS_SERVER_SERVER_H
#define CMSTRESS_SERVER_SERVER_H

#include "control/wire.h"
#include "os/address.h"
#include "result/sinks.h"

#define MOST_ALLOWED 64

struct allowed {
	struct subnet list[MOST_ALLOWED];
	size_t count; /* 0 allows everyone */
};

struct server_settings {
	const char *bind, *pcap;
	uint64_t port, engine; /* enum engine_kind */
	uint64_t pkey; /* the only partition that it serves, or 0 */
	bool once, allow_drop, allow_hang, quiet;
	bool serves_own_job; /* a rank of a mesh, whose key only the other ranks have */
	struct allowed allowed;
	struct key key;
	uint64_t max_clients, max_connections, max_delay_ns, max_line, max_idle_ns;
	uint64_t max_memory; /* or UNSET, to follow @free_memory */
	uint64_t free_memory; /* the listener measures it whenever no run is going on */
	uint64_t least_patience_ns; /* for each line that comes before a run */
	/* If not NULL, called once the port is open. */
	void (*listening)(uint16_t port);
};

struct bare_request {
	struct plan plan;
	const char *bind, *pcap;
	uint16_t port; /* 0 picks one */
	uint64_t limit; /* on requests, or UNSET */
	struct run_sinks sinks;
};

/* Accepts any rdma_cm program's connections. The result has no verdict yet. */
struct result *server_bare(const struct bare_request *request, struct error *err);
/* Serves until a signal, or one run with @once. Returns the exit status. */
int server_listen(struct server_settings *settings, struct error *err);
/*
 * Serves one run on @fd, in a process that has not touched RDMA yet. Without
 * @hello it waits for one, and leaves signals to the client, which is its parent.
 */
int server_run(int fd, const struct hello *hello, const struct server_settings *settings);
/* One line on standard error, with the time. */
void server_log(const struct server_settings *settings, const char *format, ...) PRINTF_LIKE(2, 3);
void server_log_kernel(const struct server_settings *settings, const char *client,
		       const struct kernel_log *log);

#endif
