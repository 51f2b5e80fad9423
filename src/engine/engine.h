/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * An engine turns a connection's actions into traffic, and traffic into its
 * events. It knows connections only by their slots, numbered from 0. One thread
 * uses an open engine, and any call may be slow or may never return.
 */
#ifndef CMSTRESS_ENGINE_ENGINE_H
#define CMSTRESS_ENGINE_ENGINE_H

#include "check/host_check.h"
#include "conn/event.h"
#include "conn/record.h"
#include "engine/mad/link.h"
#include "observe/mad_counts.h"
#include "os/cached_clock.h"

#define ENGINE_NO_SLOT UINT32_MAX
#define ENGINE_FDS 3

struct engine_setup {
	const struct plan *plan;
	enum role role;
	uint32_t slots;
	const struct device_facts *device;
	union address local, peer;
	/* The listeners. A server fills in those that are 0. */
	uint16_t *ports;
	size_t port_count;
	/* Seeds the contents of messages. Received ones are checked only if @checks_messages. */
	uint64_t token;
	bool checks_messages;
	bool measures_cm_timeout; /* measure the kernel's response timeout, and put it in @facts */
	bool learns_timewait; /* from the REP, since nothing is known of the peer's device */
	/* The engine records what it observes here, and only during calls into it. */
	struct end_facts *facts;

	struct ib_target target; /* at a client: the server's port */
	/* The client's proved port, or NULL. rdma_cm marks a request from another as must_refuse. */
	const struct link_peer *client;

	/* Only for the userspace CM. */
	struct mad_counts *counts;
	/* If this is set, the engine works in batches, and its user must call flush(). */
	struct cached_clock *clock;
	const char *pcap;
};

struct engine_call {
	enum action action;
	uint32_t slot;
	uint64_t attempt;
	bool bad_key;
	uint32_t send_from, send_to; /* SEND: the numbers of the messages */
	const uint8_t *data; /* CONNECT, ACCEPT and REJECT: private data */
	uint8_t data_length;
	/*
	 * The engine may set these. With no QPs, @qpn is an input: the number to put in messages.
	 */
	uint32_t qpn, timewait_ms;
	/* READY_QP, if attempt_samples_qp(): what the CM gives the QP. Lasts until the next call. */
	const struct qp_attrs *qp_attrs;
};

struct engine_event {
	/* ENGINE_NO_SLOT for a CONNECT_REQUEST, and for an event of the engine as a whole. */
	uint32_t slot;
	struct conn_event what; /* its data lasts until the next poll */
};

struct engine_departure {
	uint32_t slot;
	struct conn_departure what;
};

struct engine_departures {
	const struct engine_departure *items;
	size_t count;
};

/* The queues are polled separately, so that a flood of completions cannot hide CM events. */
enum engine_queue { ENGINE_CM, ENGINE_COMPLETIONS };

enum engine_poll { ENGINE_GOT_EVENT, ENGINE_DRAINED, ENGINE_BROKEN /* see errno */ };

struct engine_ops {
	enum engine_kind kind; /* its row of engine_traits */
	/* Fails, with the remedy, if nothing on this host can work. */
	int (*require_device)(struct error *err);
	/*
	 * The engine's own checks of the host, and of the port that was chosen. Either table may be
	 * NULL.
	 */
	const struct host_check *host_checks, *port_checks;
	/*
	 * Describes the device that has @address. Returns -ENXIO if that device cannot be opened,
	 * or another negative errno if there is none. For an IPoIB address, the P_Key is the
	 * interface's.
	 */
	int (*probe)(const union address *address, struct device_facts *facts);
	/* Asks an InfiniBand port's subnet administrator for the path to that same port. */
	enum sa_answer (*ask_sa)(const struct plan *plan, const struct device_facts *device);

	/* Returns the engine's own state, which the calls below take as @engine, or NULL. */
	void *(*open)(const struct engine_setup *setup, struct error *err);
	/* Every connection must have been destroyed. Notes what has leaked, if it can tell. */
	void (*close)(void *engine);
	/* The descriptors to watch, or -1. Requests arrive on the first. */
	void (*fds)(const void *engine, int fds[ENGINE_FDS]);
	/* Call this when fds[@which] is readable. If it returns false, stop watching that one. */
	bool (*wake)(void *engine, int which);
	/* When to poll again though no descriptor is readable, or NEVER. */
	uint64_t (*next_due_ns)(const void *engine);

	/* Returns 0 or a negative errno. */
	int (*perform)(void *engine, struct engine_call *call);
	enum engine_poll (*poll)(void *engine, enum engine_queue queue, struct engine_event *event);
	/*
	 * Sends what the other calls have queued, and says when each REQ, REP, RTU and DREQ among them
	 * has left. The list lasts until the next call. An engine that has this member takes its time
	 * from the setup's clock, and expires that itself whenever it has sent or received.
	 */
	struct engine_departures (*flush)(void *engine);
	/*
	 * adopt() or refuse() must answer a CONNECT_REQUEST, before the next poll. adopt() cannot
	 * hang.
	 */
	void (*adopt)(void *engine, uint32_t slot);
	void (*refuse)(void *engine, const void *data, uint8_t length);
	/*
	 * The port to which the waiting request wants its answers sent. This member is NULL in an
	 * engine that always answers the sender.
	 */
	struct link_peer (*request_path)(const void *engine);
};

/* The kernel's CM, through rdma_cm. */
const struct engine_ops *engine_default(void);
const struct engine_ops *engine_for(const struct plan *plan);

static inline bool engine_uses_device(const struct engine_ops *ops)
{
	return engine_traits[ops->kind].uses_device;
}

#endif
