/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The cmstress server, which is a listener with a child for each run, and the bare server. */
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
	bool once, allow_drop, allow_hang, allow_explore, quiet;
	bool serves_own_job; /* a rank of a mesh, whose key only the other ranks have */
	struct allowed allowed;
	struct key key;
	uint64_t max_clients, max_connections, max_delay_ns, max_line, max_idle_ns;
	uint64_t max_memory; /* or UNSET, to follow @free_memory */
	uint64_t free_memory; /* the listener measures it whenever no run is going on */
	/* the least time that a client gets to send its proof, and its hello */
	uint64_t least_patience_ns;
	/* Whether these are the statements of a built-in call scenario. It may be NULL. */
	bool (*is_built_in)(const char *statements);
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
 * Serves one run on @fd, in a process that has not used RDMA yet, and returns its exit status. For
 * a run with both ends on this host, @hello is NULL: the hello is then read from @fd, and signals
 * are left to the client, which is the parent process.
 */
int server_run(int fd, const struct hello *hello, const struct server_settings *settings);
/* Prints one line on standard error, with the time. */
void server_log(const struct server_settings *settings, const char *format, ...) PRINTF_LIKE(2, 3);
void server_log_kernel(const struct server_settings *settings, const char *client,
		       const struct kernel_log *log);

#endif
