// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/trace_matcher.h"

#include <byteswap.h>
#include <search.h>
#include <stdlib.h>

#include "base/memory.h"

/* A node of any of the trees: each holds pointers to a key inside a larger thing. */
#define OWNER(key, type, member) ((type *)(void *)(((char *)(key)) - offsetof(type, member)))

struct followed {
	uint32_t local_id, remote_id, qpn;
	struct followed *later; /* with the same QP number, which devices reuse */
	uint64_t began_ns;
	struct sends handshake, dreq;
	uint32_t dreqs_received, dreps_sent, first_dreps, stateless_dreps;
	bool in_by_remote, had_mra;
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

static bool insert(struct trace_matcher *matcher, void **tree, uint32_t *key)
{
	uint32_t **node = tsearch(key, tree, compare);

	if (node && *node == key)
		return true;
	matcher->lost++;
	return false;
}

static struct followed *by_local(const struct trace_matcher *matcher, uint32_t id)
{
	uint32_t *key = find(&matcher->by_local, id);

	return key ? OWNER(key, struct followed, local_id) : NULL;
}

/* A peer of the other byte order forms its transaction IDs the other way round. */
static struct followed *by_remote(const struct trace_matcher *matcher, uint32_t id)
{
	uint32_t *key = find(&matcher->by_remote, id);

	if (!key)
		key = find(&matcher->by_remote, bswap_32(id));
	return key ? OWNER(key, struct followed, remote_id) : NULL;
}

void trace_matcher_watch(struct trace_matcher *matcher, uint16_t port)
{
	matcher->watched[port / 8] |= (uint8_t)(1U << port % 8);
}

static void learn_remote(struct trace_matcher *matcher, struct followed *conn, uint32_t id)
{
	struct followed *older;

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
	if (!caller) {
		matcher->lost++;
		return;
	}
	*caller = (struct caller){ event->thread, event->qpn };
	if (!insert(matcher, &matcher->by_thread, &caller->thread))
		free(caller);
}

static void follow(struct trace_matcher *matcher, const struct trace_event *event, uint32_t qpn)
{
	struct followed *conn = memory_new(1, sizeof(*conn)), *last;
	uint32_t *first = find(&matcher->by_qpn, qpn);

	if (!conn) {
		matcher->lost++;
		return;
	}
	*conn = (struct followed){ .local_id = event->local_id,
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
	for (last = OWNER(first, struct followed, qpn); last->later;)
		last = last->later;
	last->later = conn;
}

static void count_send(struct sends *sends, const struct trace_event *event, bool timed)
{
	const uint64_t gap = event->at_ns - sends->last_ns;

	if (!sends->count++) {
		sends->first_ns = event->at_ns;
	} else if (timed) {
		sends->least_gap_ns = sends->most_gap_ns ? min_u64(sends->least_gap_ns, gap) : gap;
		sends->most_gap_ns = max_u64(sends->most_gap_ns, gap);
	}
	sends->last_ns = event->at_ns;
	sends->limit = event->max_retries;
}

/* REP and MRA reuse the REQ's transaction ID, a DREQ has its sender's, a DREP the DREQ's. */
static void on_mad(const struct trace_matcher *matcher, const struct trace_event *event)
{
	const bool sent = event->kind == TRACE_MAD_SENT, client = matcher->role == ROLE_CLIENT;
	struct followed *ours = by_local(matcher, event->originator);
	struct followed *theirs = by_remote(matcher, event->originator);
	struct followed *handshake = client ? ours : theirs;

	if (sent && handshake && event->message == (client ? CM_REQ : CM_REP))
		count_send(&handshake->handshake, event, !handshake->had_mra);
	else if (!sent && handshake && event->message == CM_MRA)
		handshake->had_mra = true;
	else if (sent && ours && event->message == CM_DREQ)
		count_send(&ours->dreq, event, true);
	else if (!sent && theirs && event->message == CM_DREQ)
		theirs->dreqs_received++;
	else if (sent && theirs && event->message == CM_DREP)
		theirs->dreps_sent++;
}

void trace_matcher_add(struct trace_matcher *matcher, const struct trace_event *event)
{
	struct followed *conn;
	struct caller *caller;

	switch (event->kind) {
	case TRACE_CALL:
		on_call(matcher, event);
		break;
	case TRACE_HANDSHAKE:
		caller = take_caller(matcher, event->thread);
		if (caller)
			follow(matcher, event, caller->qpn);
		free(caller);
		break;
	case TRACE_RTU:
	case TRACE_FIRST_DREP:
		conn = by_local(matcher, event->local_id);
		learn_remote(matcher, conn, event->remote_id);
		if (conn && event->kind == TRACE_FIRST_DREP)
			conn->first_dreps++;
		break;
	case TRACE_STATELESS_DREP:
		/* This event names the IDs as the DREQ's sender does. */
		conn = by_local(matcher, event->remote_id);
		if (conn)
			conn->stateless_dreps++;
		break;
	case TRACE_MAD_SENT:
	case TRACE_MAD_RECEIVED:
		on_mad(matcher, event);
		break;
	}
}

static struct followed *unlink_first_since(struct trace_matcher *matcher, uint32_t qpn,
					   uint64_t since_ns)
{
	uint32_t **node = tfind(&qpn, &matcher->by_qpn, compare);
	struct followed *conn = node ? OWNER(*node, struct followed, qpn) : NULL, *earlier = NULL;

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

static uint32_t less(uint32_t from, uint32_t amount)
{
	return from > amount ? from - amount : 0;
}

void trace_matcher_take(struct trace_matcher *matcher, struct end_record *end_record)
{
	struct conn_record *record = &end_record->record;
	struct traced *traced = &end_record->traced;
	struct followed *conn;

	if (!record->at_ns[MARK_SENT])
		return;
	conn = unlink_first_since(matcher, record->qpn, record->at_ns[MARK_SENT]);
	if (conn && !matcher->lost) {
		record->flags |= RECORD_TRACED;
		traced->handshake = conn->handshake;
		traced->dreq = conn->dreq;
		traced->comm_id = conn->local_id;
		traced->dreq_repeats = less(conn->dreqs_received, 1);
		traced->stateless = (uint32_t)min_u64(conn->stateless_dreps, traced->dreq_repeats);
		/* A DREP repeated from timewait has no event of its own. */
		traced->from_timewait = (uint32_t)min_u64(
			less(conn->dreps_sent, conn->first_dreps + conn->stateless_dreps),
			traced->dreq_repeats - traced->stateless);
	}
	free(conn);
}

static void keep(void *key)
{
	(void)key;
}

void trace_matcher_free(struct trace_matcher *matcher)
{
	_Static_assert(!offsetof(struct followed, local_id) && !offsetof(struct caller, thread),
		       "these trees free their owners through the key");
	tdestroy(matcher->by_remote, keep);
	tdestroy(matcher->by_qpn, keep);
	tdestroy(matcher->by_local, free);
	tdestroy(matcher->by_thread, free);
}
