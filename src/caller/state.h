/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the executor's files share: a round's ids and event channels. The locks are taken in this
 * order: the round's "refusing", an id's "calls" and "moving", and the round's "reading" and "lock".
 */
#ifndef CMSTRESS_CALLER_STATE_H
#define CMSTRESS_CALLER_STATE_H

#include <pthread.h>

#include "caller/journal.h"
#include "calls/history.h"

#define ROUND_MOST_IDS 20000
#define ID_MOST_JOINS 8

struct event_channel {
	enum role end;
	enum call_via via;
	/* Closing puts a dead file in its place, so that a racing call cannot reach a new one. */
	int fd;
	struct rdma_event_channel *library;
	uint64_t key; /* its name in the epoll set */
	uint64_t paused_ns; /* when a "maybe" paused it, or 0 */
	bool is_closed;
};

struct id_event {
	enum call_event type;
	struct call_values values;
	struct live_id *request;
	uint64_t entry; /* in the journal */
};

struct id_join {
	uint32_t group, family, handle;
	bool is_active;
};

struct live_id {
	struct call_round *round;
	uint64_t number; /* from 1; the kernel's events for via=kernel carry it */
	char name[CALL_NAME_BYTES];
	enum role end;
	enum call_via via;
	uint16_t ps;
	int qp_type;
	struct rdma_cm_id *library;
	uint32_t handle; /* the kernel's, for via=kernel */
	struct event_channel *_Atomic channel; /* NULL while it is synchronous */
	struct id_qp *qp;
	uint32_t own_qpn; /* of a QP that librdmacm does not know of, or 0 */
	uint32_t local_ece[2], remote_ece[2]; /* vendor and options, for via=kernel */
	/* Calls share it. One that frees what the others use holds it alone. */
	pthread_rwlock_t calls;
	pthread_mutex_t moving;

	/* The round's lock guards these. */
	struct id_history history;
	LIST_OF(struct id_event) events;
	size_t events_taken;
	struct id_join joins[ID_MOST_JOINS];
	uint32_t events_read, calls_under_way;
	uint64_t born_ns;
	bool is_ipv6; /* as it was last resolved */
	bool is_unjudged; /* the id or its listener listens with "maybe" */
	bool is_destroyed;
	uint64_t gone_at; /* its number among the round's destructions, once that has returned */
	/* Where a datagram goes, from the last ESTABLISHED or MULTICAST_JOIN. */
	struct ibv_ah_attr *destination;
	uint32_t destination_qpn, destination_qkey;
};

struct bound_port {
	uint16_t ps, port;
};

struct call_round {
	struct journal *journal;
	const struct places *places;
	struct call_program program;
	int epoll, dead_fd;
	_Atomic uint64_t step;
	_Atomic bool has_failed;

	pthread_mutex_t refusing; /* keeps the ids from being freed under unanswered_refuse() */
	pthread_mutex_t reading; /* held from the reading of an event until it is recorded */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	LIST_OF(struct live_id *) ids;
	LIST_OF(struct event_channel *) channels;
	LIST_OF(struct bound_port) bound;
	struct live_id *named[CALL_MOST_NAMES];
	struct event_channel *open[ROLE_COUNT][VIA_COUNT][CALL_CHANNELS + 1];
	uint64_t ports[CALL_MOST_NAMES], channel_keys;
	_Atomic uint64_t destructions;
	/* The last path record that a query gave at each end, for IPv6 and for the other families. */
	uint8_t paths[ROLE_COUNT][2][64];
	/* A call ran beside its id's destruction, and so may have reached the handle's next owner. */
	bool is_ambiguous;
	_Atomic unsigned int
		closing_listeners; /* calls under way on iWARP that may end a listener */
	bool has_joined;
	bool is_worn_out; /* the library has lost a device or a channel, so the executor must go */
	uint64_t group_users, leaked_ids; /* as last counted */
	struct call_result impossible; /* held back until it is known whether @is_ambiguous */
	struct journal_entry kept[CALL_TRACE_STEPS]; /* the journal as it was at a failure */
};

/* One call under way. */
struct active_call {
	struct call_round *round;
	struct journal_thread *thread;
	const struct call *call;
	struct live_id *id;
	struct event_channel *channel; /* that the statement names, or NULL */
	struct live_id *request; /* the new id of a connection request */
	struct call_values seen;
	struct words complaint; /* what was wrong, although the call succeeded */
	bool lacks_address;
};

/* What a call returns if the executor did not make it. No errno has these values. */
#define NOT_MADE (-4096)

/* round.c */
void round_fail(struct call_round *round, enum call_verdict verdict, unsigned int line,
		const char *format, ...) PRINTF_LIKE(4, 5);
/* Notes what no sound kernel does. The caller holds the round's lock. */
void round_note_impossible(struct call_round *round, const char *format, ...) PRINTF_LIKE(2, 3);
bool round_is_over(const struct call_round *round);
/* Returns NULL once the round has had too many. The caller holds the round's lock. */
struct live_id *round_add_id(struct call_round *round, enum role end, enum call_via via);
/* Makes an id for a connection request, or returns NULL. The caller holds the round's lock. */
struct live_id *round_add_request(const struct live_id *listener);
/* Returns the open channel with that number, which it opens if need be; or NULL with errno. */
struct event_channel *round_channel(struct call_round *round, enum role end, enum call_via via,
				    uint32_t number);
int round_watch_channel(struct call_round *round, struct event_channel *channel, bool watches);
/* Has the channel looked at again, unless its events are paused. */
void round_poll_channel(struct call_round *round, struct event_channel *channel);
int round_close_channel(struct call_round *round, struct event_channel *channel);

/* operands.c. Those that return false have set @active->lacks_address. */
bool operand_local(struct active_call *active, union padded_address *address);
bool operand_destination(struct active_call *active, union padded_address *address);
/* The address has no family if the statement names no source. */
bool operand_source(struct active_call *active, union padded_address *address);
void operand_group(const struct active_call *active, union padded_address *address);
uint32_t operand_family(const struct active_call *active);
uint32_t operand_timeout_ms(const struct call *call);
uint32_t operand_qpn(const struct active_call *active);
/* Reports a QP number of the other end as a scenario would name it. */
void operand_report_qpn(const struct call_round *round, struct call_values *seen, uint32_t qpn);
uint8_t operand_data(const struct call *call, uint8_t data[UINT8_MAX + 1]);

struct option_operand {
	int level, name;
	size_t length;
	uint32_t value[36]; /* room for two path records */
};

struct option_operand operand_option(const struct active_call *active);
/* Holds the id's own address, or its peer's, against the statement. */
int operand_check_address(struct active_call *active, const union address *actual);

/* record.c */
struct heard_event {
	struct live_id *id, *request;
	enum call_event type;
	struct call_values values;
	uint64_t destructions; /* the round's count before the event was read */
};

/* Each takes the round's lock. */
void record_event(struct call_round *round, const struct heard_event *heard);
/* Whether the answers to a request with this path would go to the other end. */
bool record_admits(const struct call_round *round, const void *gid, uint16_t lid);

/* library.c and ucma.c. Each returns 0, a negative errno, or NOT_MADE. */
int library_call(struct active_call *active);
int ucma_call(struct active_call *active);
/* The caller holds the round's "reading". */
int library_read_event(struct call_round *round, struct event_channel *channel);
int ucma_read_event(struct call_round *round, struct event_channel *channel, enum call_form form);
uint16_t library_port(const struct live_id *id);
uint16_t ucma_port(const struct live_id *id);

/* id_qp.c. Takes the calls from CALL_CREATE_QP to CALL_RECEIVE. */
int id_qp_call(struct active_call *active);
void id_qp_destroy(struct live_id *id);
bool id_qp_is_librarys(const struct live_id *id);
struct ibv_qp_attr;
void id_qp_report_attributes(struct active_call *active, const struct ibv_qp_attr *attributes,
			     int mask);

/* events.c */
void *events_pump(void *round);
/* Reads one event, if there is one. */
int events_read(struct call_round *round, struct event_channel *channel, enum call_form form);
/* Carries out "event" or "silence". Returns the id of a connection request, or NULL. */
struct live_id *events_expect(struct call_round *round, const struct call *call);

/* invoke.c. @branch is that of a race, or 0. Returns as library_call() does. */
int invoke(struct active_call *active, unsigned int branch);
/* Destroys the id and its QP, unless that has been done. */
void invoke_destroy(struct live_id *id, struct journal_thread *thread, unsigned int branch);

/* perform.c */
void perform(struct call_round *round, const struct call *call, struct journal_thread *thread,
	     unsigned int branch);
/* Destroys all that the round has made. */
void perform_clean_up(struct call_round *round, struct journal_thread *thread);

/* unanswered.c */
void *unanswered_refuse(void *round);

/* race.c. Runs the branches of this host's ends, and waits for them. */
void race_run(struct call_round *round, const struct call *race, uint64_t *random);

/* leftovers.c */
/* Returns how many users an IPv4 group has on the port's interface, or a negative errno. */
int leftovers_group_users(const struct places *places, uint32_t group);
/* Notes what was there before, so that no round is blamed for it. */
void leftovers_note(struct call_round *round);
/* Fails the round if the kernel has kept anything of it. */
void leftovers_check(struct call_round *round);

#endif
