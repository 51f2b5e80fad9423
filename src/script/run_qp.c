// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Holds the QP attributes that the agent reports against the REQ and the REP that passed on the
 * wire. A scenario may send several that differ, and then those of any one will do.
 */
#include <limits.h>

#include "script/run_steps.h"

/* What ib_init_ah_attr_from_wc() gives the answer to an InfiniBand packet with a GRH. */
#define ANSWER_HOP_LIMIT 255

/* On RoCE the hop limit is that of the host's route to us, which its own REQs show. */
static uint64_t route_hop_limit(const struct script_run *run)
{
	const uint8_t *gid = run->io->path.local_gid;

	/* RoCE v1 reaches a link-local address with no route. */
	if (gid[0] == 0xfe && gid[1] == 0x80)
		return UNSET;
	EACH(entry, run->entries)
		if (entry->kind == ENTRY_CALL && entry->op == AGENT_CONNECT &&
		    entry->reply.qp.known)
			return qp_attr(&entry->reply.qp, QP_HOP_LIMIT);
	return UNSET;
}

/* Kernels differ on a LID that is not the packet's own, so such a LID is not checked. */
static uint64_t lid_if_true(uint64_t named, uint16_t lid)
{
	return named == lid && lid != CM_PERMISSIVE_LID ? lid : UNSET;
}

/* Only InfiniBand has an alternate path, since the CM recognises one by its LID. */
static void expect_alt_path(const struct script_run *run, const struct cm_mad *req,
			    struct qp_attrs *expected)
{
	const uint64_t lid = cm_get(req, CM_ALT_LOCAL_LID);

	if (!lid)
		return;
	qp_attrs_add_alt_path(expected, req);
	qp_attr_set(expected, QP_ALT_DLID, lid_if_true(lid, run->io->path.local_lid));
	if (lid == CM_PERMISSIVE_LID)
		qp_attr_set(expected, QP_ALT_SL, UNSET);
}

/* From cm_req_handler() and cm_process_routed_req(). */
static void expect_ib_address(const struct script_run *run, const struct script_entry *req,
			      struct qp_attrs *expected)
{
	const struct cm_path *path = &run->io->path;
	const struct cm_mad *mad = &req->mad;

	qp_attr_set(expected, QP_IS_GLOBAL, cm_header(&req->headers, CM_HAS_GRH));
	qp_attr_set(expected, QP_HOP_LIMIT, ANSWER_HOP_LIMIT);
	qp_attr_set(expected, QP_DLID, lid_if_true(cm_get(mad, CM_LOCAL_LID), path->local_lid));
	qp_attr_set(expected, QP_SLID, lid_if_true(cm_get(mad, CM_REMOTE_LID), path->remote_lid));
	if (cm_get(mad, CM_SUBNET_LOCAL) || cm_get(mad, CM_LOCAL_LID) != CM_PERMISSIVE_LID)
		return;
	qp_attr_set(expected, QP_DLID, lid_if_true(path->local_lid, path->local_lid));
	qp_attr_set(expected, QP_SL, cm_header(&req->headers, CM_LRH_SL));
}

void qp_expect_passive(const struct script_run *run, const struct script_entry *req,
		       const struct cm_mad *rep, struct qp_attrs *expected)
{
	*expected = (struct qp_attrs){ .known = 0 };
	qp_attrs_of_any_connection(expected, run->io->kernel_port);
	qp_attrs_of_handshake(expected, ROLE_SERVER, &req->mad, rep, UNSET);
	qp_attr_set_gid(expected, QP_SGID, run->io->path.remote_gid);
	if (run->io->path.infiniband) {
		expect_ib_address(run, req, expected);
		expect_alt_path(run, &req->mad, expected);
		return;
	}
	qp_attr_set(expected, QP_IS_GLOBAL, 1);
	qp_attr_set(expected, QP_DLID, 0);
	qp_attr_set(expected, QP_HOP_LIMIT, route_hop_limit(run));
}

static void expect_active(const struct script_run *run, const struct cm_mad *req,
			  const struct cm_mad *rep, const struct qp_attrs *route,
			  struct qp_attrs *expected)
{
	const bool is_infiniband = run->io->path.infiniband;

	*expected = (struct qp_attrs){ .known = 0 };
	qp_attrs_of_any_connection(expected, run->io->kernel_port);
	qp_attrs_of_handshake(expected, ROLE_CLIENT, req, rep, qp_attr(route, QP_PACKET_LIFETIME));
	qp_attr_set(expected, QP_IS_GLOBAL, !is_infiniband || cm_get(req, CM_HOP_LIMIT));
	qp_attr_set(expected, QP_DLID, is_infiniband ? qp_attr(route, QP_DLID) : 0);
	qp_attr_set(expected, QP_SLID, is_infiniband ? qp_attr(route, QP_SLID) : UNSET);
}

/* The first mismatch of the packet that explains the attributes best. */
struct best_fit {
	unsigned int differences;
	struct qp_mismatch mismatch;
};

static void try_fit(struct best_fit *best, const struct qp_attrs *expected,
		    const struct qp_attrs *observed)
{
	struct best_fit fit = { .differences = 0 };

	fit.differences = qp_attrs_compare(expected, observed, &fit.mismatch);
	if (fit.differences <= best->differences)
		*best = fit;
}

static void fit_passive(const struct script_run *run, const struct script_entry *entry,
			const struct cm_mad *rep, const struct qp_attrs *observed,
			struct best_fit *best)
{
	const uint16_t port = run->connections[entry->connection].port;
	struct qp_attrs expected;

	EACH_EARLIER(req, run, entry) {
		if (req->kind != ENTRY_SENT || req->mad.message != CM_REQ ||
		    (!history_concerns(req, entry) && cm_get(&req->mad, CM_SOURCE_PORT) != port))
			continue;
		qp_expect_passive(run, req, rep, &expected);
		try_fit(best, &expected, observed);
	}
}

static void fit_active(const struct script_run *run, const struct script_entry *event,
		       struct best_fit *best)
{
	const struct script_entry *req = history_last(run, event, ENTRY_HEARD, CM_REQ);
	const struct script_entry *call = history_call(run, event, AGENT_CONNECT);
	struct qp_attrs expected;

	if (!req || !call)
		return;
	EACH_EARLIER(rep, run, event) {
		if (rep->kind != ENTRY_SENT || rep->mad.message != CM_REP ||
		    cm_get(&rep->mad, CM_REMOTE_ID) != cm_get(&req->mad, CM_LOCAL_ID))
			continue;
		expect_active(run, &req->mad, &rep->mad, &call->reply.qp, &expected);
		try_fit(best, &expected, &event->reply.qp);
	}
}

/* Whether nothing that came before the event can have taken its id out of the handshake. */
static bool must_have_attrs(const struct script_run *run, const struct script_entry *event)
{
	enum script_entry_kind last_cause = ENTRY_CALL;

	if (event->reply.event == EVENT_ESTABLISHED)
		return false;
	EACH_EARLIER(cause, run, event) {
		if (cause->kind == ENTRY_SENT &&
		    (cause->mad.message == CM_REJ || cause->mad.message == CM_DREQ))
			return false;
		if (cause->kind == ENTRY_SENT || cause->kind == ENTRY_CALL)
			last_cause = cause->kind;
	}
	return last_cause == ENTRY_SENT;
}

static void fit_event(const struct script_run *run, const struct script_entry *event,
		      struct best_fit *best)
{
	const struct script_conn *connection = &run->connections[event->connection];
	const struct script_entry *rep = history_last(run, event, ENTRY_HEARD, CM_REP);
	struct qp_attrs success = { .known = 0 };

	qp_attr_set(&success, QP_ERRNO, 0);
	if (qp_attr(&event->reply.qp, QP_ERRNO) && must_have_attrs(run, event))
		try_fit(best, &success, &event->reply.qp);
	else if (event->reply.event == EVENT_CONNECT_REQUEST)
		fit_passive(run, event, NULL, &event->reply.qp, best);
	else if (kernel_is_active(connection))
		fit_active(run, event, best);
	else if (rep && cm_get(&rep->mad, CM_LOCAL_ID) == connection->kernel_id)
		fit_passive(run, event, &rep->mad, &event->reply.qp, best);
}

/* A LAP replaces the id's address, and the attributes for RTS. */
static bool follows_lap(const struct script_run *run, const struct script_entry *entry)
{
	EACH_EARLIER(earlier, run, entry)
		if (earlier->kind == ENTRY_SENT && earlier->mad.message == CM_LAP)
			return true;
	return false;
}

bool qp_is_right(const struct script_run *run, const struct script_entry *entry,
		 struct qp_mismatch *mismatch)
{
	const struct script_entry *accept = history_call(run, entry, AGENT_ACCEPT);
	struct best_fit best = { .differences = UINT_MAX };

	if (follows_lap(run, entry))
		return true;
	if (entry->kind == ENTRY_EVENT && entry->reply.qp.known)
		fit_event(run, entry, &best);
	/* The agent read these just after the accept, but only its REP shows what they should be. */
	else if (entry->kind == ENTRY_HEARD && entry->mad.message == CM_REP && accept)
		fit_passive(run, entry, &entry->mad, &accept->reply.qp, &best);
	*mismatch = best.mismatch;
	return !best.differences || best.differences == UINT_MAX;
}
