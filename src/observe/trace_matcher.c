// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/trace_matcher.h"

#include <byteswap.h>
#include <search.h>
#include <stdlib.h>

#include "base/memory.h"

/* Each tree holds pointers to keys, and this gives the struct that a key is a member of. */
#define OWNER(key, type, member) ((type *)(void *)(((char *)(key)) - offsetof(type, member)))

struct traced_conn {
	uint32_t local_id, remote_id, qpn;
	struct traced_conn *later; /* the next one with the same QP number, which devices reuse */
	uint64_t began_ns;
	struct cm_observer observer;
	uint32_t handshake_limit, dreq_limit; /* the most resends that the kernel would make */
	bool in_by_remote;
};

/* A thread that is inside rdma_connect or rdma_accept. */
struct caller {
	uint32_t thread, qpn;
};

static int compare(const void *a, const void *b)
{
	const uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;

	return (left > right) - (left < right);
}

static uint32_t *find(void *const *tree, uint32_t key)
{
	uint32_t **node = tfind(&key, tree, compare);

	return node ? *node : NULL;
}

/* A key that is there already means that the events of a connection went missing. */
static bool insert(struct trace_matcher *matcher, void **tree, uint32_t *key)
{
	uint32_t **node = memory_check(tsearch(key, tree, compare));

	if (*node == key)
		return true;
	matcher->lost++;
	return false;
}

static struct traced_conn *by_local(const struct trace_matcher *matcher, uint32_t id)
{
	uint32_t *key = find(&matcher->by_local, id);

	return key ? OWNER(key, struct traced_conn, local_id) : NULL;
}

/* A peer of the other byte order forms its transaction IDs the other way round. */
static struct traced_conn *by_remote(const struct trace_matcher *matcher, uint32_t id)
{
	uint32_t *key = find(&matcher->by_remote, id);

	if (!key)
		key = find(&matcher->by_remote, bswap_32(id));
	return key ? OWNER(key, struct traced_conn, remote_id) : NULL;
}

void trace_matcher_watch(struct trace_matcher *matcher, uint16_t port)
{
	matcher->watched[port / 8] |= (uint8_t)(1U << port % 8);
}

static void learn_remote(struct trace_matcher *matcher, struct traced_conn *conn, uint32_t id)
{
	struct traced_conn *older;

	if (!conn || conn->in_by_remote || !id)
		return;
	/* The other end has given the ID to a new connection. */
	older = by_remote(matcher, id);
	if (older) {
		tdelete(&older->remote_id, &matcher->by_remote, compare);
		older->in_by_remote = false;
	}
	conn->remote_id = id;
	conn->in_by_remote = insert(matcher, &matcher->by_remote, &conn->remote_id);
}

static struct caller *take_caller(struct trace_matcher *matcher, uint32_t thread)
{
	uint32_t *key = find(&matcher->by_thread, thread);

	if (!key)
		return NULL;
	tdelete(key, &matcher->by_thread, compare);
	return OWNER(key, struct caller, thread);
}

static void on_call(struct trace_matcher *matcher, const struct trace_event *event)
{
	struct caller *caller;

	free(take_caller(matcher, event->thread));
	if (!(matcher->watched[event->port / 8] >> event->port % 8 & 1))
		return;
	caller = memory_new(1, sizeof(*caller));
	*caller = (struct caller){ event->thread, event->qpn };
	if (!insert(matcher, &matcher->by_thread, &caller->thread))
		free(caller);
}

static void add_conn(struct trace_matcher *matcher, const struct trace_event *event, uint32_t qpn)
{
	struct traced_conn *conn = memory_new(1, sizeof(*conn)), *last;
	uint32_t *first = find(&matcher->by_qpn, qpn);

	*conn = (struct traced_conn){ .local_id = event->local_id,
				      .qpn = qpn,
				      .began_ns = event->at_ns };
	if (!insert(matcher, &matcher->by_local, &conn->local_id)) {
		free(conn);
		return;
	}
	learn_remote(matcher, conn, event->remote_id);
	if (!first) {
		insert(matcher, &matcher->by_qpn, &conn->qpn);
		return;
	}
	for (last = OWNER(first, struct traced_conn, qpn); last->later;)
		last = last->later;
	last->later = conn;
}

/*
 * When both ends share a host, every MAD is traced both as sent and as received, so only the
 * direction that fits our role counts. A REJ fits either, and is left out.
 */
static bool is_our_handshake(bool client, enum cm_message message, bool sent)
{
	if (message == CM_REQ || message == CM_RTU)
		return sent == client;
	if (message == CM_REP)
		return sent != client;
	return message == CM_MRA && !sent;
}

/*
 * A MAD's tracepoint has no id but the one in its TID, which is that of the end that began the
 * transaction: the client's for the handshake, and the DREQ's sender's for a DREQ and its DREP.
 */
static struct traced_conn *conn_of_mad(const struct trace_matcher *matcher,
				       const struct trace_event *event, bool sent)
{
	const bool client = matcher->role == ROLE_CLIENT;
	const enum cm_message message = event->message;
	bool we_began = client;

	if (message == CM_DREQ || message == CM_DREP)
		we_began = sent == (message == CM_DREQ);
	else if (!is_our_handshake(client, message, sent))
		return NULL;
	return we_began ? by_local(matcher, event->originator) :
			  by_remote(matcher, event->originator);
}

static void on_mad(const struct trace_matcher *matcher, const struct trace_event *event)
{
	const bool sent = event->kind == TRACE_MAD_SENT;
	/* The tracepoint does not say what an MRA is for, but only one kind is of use to each role. */
	const unsigned int conditions =
		matcher->role == ROLE_CLIENT ? CM_IF_FOR_REQ : CM_IF_FOR_REP;
	struct traced_conn *conn = conn_of_mad(matcher, event, sent);

	if (!conn)
		return;
	cm_observe(&conn->observer, event->at_ns, sent ? CM_OUTBOUND : CM_INBOUND, event->message,
		   conditions);
	if (sent && cm_timer_that_resends(event->message) == CM_TIMER_HANDSHAKE)
		conn->handshake_limit = event->max_retries;
	if (sent && event->message == CM_DREQ)
		conn->dreq_limit = event->max_retries;
}

/* The tracepoints of the first DREP and of a stateless one show the state that sends the next MAD. */
void trace_matcher_add(struct trace_matcher *matcher, const struct trace_event *event)
{
	struct traced_conn *conn;
	struct caller *caller;

	switch (event->kind) {
	case TRACE_CALL:
		on_call(matcher, event);
		break;
	case TRACE_HANDSHAKE:
		caller = take_caller(matcher, event->thread);
		if (caller)
			add_conn(matcher, event, caller->qpn);
		free(caller);
		break;
	case TRACE_RTU:
	case TRACE_FIRST_DREP:
		conn = by_local(matcher, event->local_id);
		learn_remote(matcher, conn, event->remote_id);
		if (conn && event->kind == TRACE_FIRST_DREP)
			conn->observer.state = CM_STATE_DREQ_RCVD;
		break;
	case TRACE_STATELESS_DREP:
		/* This event names the IDs as the DREQ's sender does. */
		conn = by_local(matcher, event->remote_id);
		if (conn)
			conn->observer.state = CM_STATE_NO_ID;
		break;
	case TRACE_MAD_SENT:
	case TRACE_MAD_RECEIVED:
		on_mad(matcher, event);
		break;
	}
}

static struct traced_conn *unlink_first_since(struct trace_matcher *matcher, uint32_t qpn,
					      uint64_t since_ns)
{
	uint32_t **node = tfind(&qpn, &matcher->by_qpn, compare);
	struct traced_conn *conn = node ? OWNER(*node, struct traced_conn, qpn) : NULL,
			   *earlier = NULL;

	for (; conn && conn->began_ns < since_ns; conn = conn->later)
		earlier = conn;
	if (!conn)
		return NULL;
	if (earlier)
		earlier->later = conn->later;
	else if (conn->later)
		*node = &conn->later->qpn;
	else
		tdelete(&qpn, &matcher->by_qpn, compare);
	tdelete(&conn->local_id, &matcher->by_local, compare);
	if (conn->in_by_remote)
		tdelete(&conn->remote_id, &matcher->by_remote, compare);
	return conn;
}

static void free_conn(void *memory)
{
	struct traced_conn *conn = memory;

	cm_observer_clear(&conn->observer);
	free(conn);
}

void trace_matcher_take(struct trace_matcher *matcher, struct end_record *end_record)
{
	struct conn_record *record = &end_record->record;
	struct traced *traced = &end_record->traced;
	struct traced_conn *conn;

	if (!record->at_ns[MARK_SENT])
		return;
	conn = unlink_first_since(matcher, record->qpn, record->at_ns[MARK_SENT]);
	if (!conn)
		return;
	if (!matcher->lost) {
		record->flags |= RECORD_TRACED;
		traced_from_observer(traced, &conn->observer);
		traced->handshake.limit = conn->handshake_limit;
		traced->dreq.limit = conn->dreq_limit;
		traced->comm_id = conn->local_id;
	}
	free_conn(conn);
}

static void keep(void *key)
{
	(void)key;
}

void trace_matcher_free(struct trace_matcher *matcher)
{
	_Static_assert(!offsetof(struct traced_conn, local_id) && !offsetof(struct caller, thread),
		       "these trees free their owners through the key");
	tdestroy(matcher->by_remote, keep);
	tdestroy(matcher->by_qpn, keep);
	tdestroy(matcher->by_local, free_conn);
	tdestroy(matcher->by_thread, free);
}
