// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/qp_check.h"

#include <inttypes.h>

#include "cm/timers.h"

/* Where both ends have the first attribute, the second must be the same at the other end. */
static const enum qp_attr pairs[][2] = {
	{ QP_SQ_PSN, QP_RQ_PSN },	  { QP_PKEY, QP_PKEY },
	{ QP_PATH_MTU, QP_PATH_MTU },	  { QP_STATIC_RATE, QP_STATIC_RATE },
	{ QP_IS_GLOBAL, QP_IS_GLOBAL },	  { QP_TRAFFIC_CLASS, QP_TRAFFIC_CLASS },
	{ QP_FLOW_LABEL, QP_FLOW_LABEL },
};

static const struct qp_attrs *attrs_at(const struct conn_result *conn, enum role role)
{
	return &conn->end[role].qp_attrs;
}

static bool is_on_roce(const struct qp_attrs *attrs)
{
	return !qp_attr(attrs, QP_DLID) && qp_attr(attrs, QP_IS_GLOBAL) == 1;
}

/* What needs nothing from the other end, which may be another program or the userspace CM. */
static void expect_of_plan(struct qp_attrs *expected, const struct qp_attrs *own, enum role role,
			   const struct plan *plan)
{
	qp_attrs_of_any_connection(expected, qp_attr(own, QP_ID_PORT));
	qp_attrs_allow_reads(expected, qp_attr(own, QP_MAX_DEST_RD_ATOMIC));
	qp_attr_set(expected, QP_TIMEOUT, plan->ack_timeout);
	/* Another program's request may have an alternate path. */
	if (role == ROLE_SERVER && plan->bare) {
		qp_attr_set(expected, QP_RTR_MASK, UNSET);
		qp_attr_set(expected, QP_RTS_MASK, UNSET);
	}
	if (role != ROLE_CLIENT)
		return;
	qp_attr_set(expected, QP_RETRY_CNT, plan->retry_count);
	if (is_on_roce(own))
		qp_attr_set(expected, QP_TRAFFIC_CLASS, plan->tos);
}

/* The server reads its attributes before it accepts, so only the client's show its limits. */
static void expect_reads(struct qp_attrs *expected, const struct conn_result *conn, enum role role,
			 const struct plan *plan)
{
	const struct qp_attrs *client = attrs_at(conn, ROLE_CLIENT);
	const struct qp_attrs *server = attrs_at(conn, ROLE_SERVER);
	const uint64_t to_client = min_u64(or_default(plan->responder_resources, 1),
					   qp_attr(client, QP_DEVICE_RESPONDER_RESOURCES));
	const uint64_t to_server = min_u64(or_default(plan->initiator_depth, 1),
					   qp_attr(client, QP_DEVICE_INITIATOR_DEPTH));

	if (role == ROLE_SERVER) {
		qp_attrs_allow_reads(expected, to_server);
		qp_attr_set(expected, QP_MAX_RD_ATOMIC, to_client);
		return;
	}
	/* librdmacm keeps only the low byte of a device's limit. */
	if (qp_attr(server, QP_DEVICE_INITIATOR_DEPTH) > UINT8_MAX ||
	    qp_attr(server, QP_DEVICE_RESPONDER_RESOURCES) > UINT8_MAX)
		return;
	qp_attrs_allow_reads(expected,
			     min_u64(to_client, qp_attr(server, QP_DEVICE_INITIATOR_DEPTH)));
	qp_attr_set(expected, QP_MAX_RD_ATOMIC,
		    min_u64(to_server, qp_attr(server, QP_DEVICE_RESPONDER_RESOURCES)));
}

static void expect_of_other_end(struct qp_attrs *expected, const struct conn_result *conn,
				enum role role, const struct plan *plan)
{
	const struct qp_attrs *other = attrs_at(conn, !role), *client = attrs_at(conn, ROLE_CLIENT);
	const uint64_t lifetime = qp_attr(client, QP_PACKET_LIFETIME);
	const uint64_t ack_delay = qp_attr(other, QP_DEVICE_ACK_DELAY);
	/* An InfiniBand router gives each subnet LIDs and a service level of its own. */
	const bool is_routed =
		!is_on_roce(client) && or_default(qp_attr(client, QP_HOP_LIMIT), 0) > 1;

	/* The client chose the path, so it is the server's that is held against it. */
	for (size_t i = 0; i < COUNT_OF(pairs); i++)
		if (role == ROLE_SERVER || pairs[i][0] != pairs[i][1])
			qp_attr_set(expected, pairs[i][0], qp_attr(other, pairs[i][1]));
	for (unsigned int i = 0; i < QP_GID_WORDS; i++)
		qp_attr_set(expected, QP_DGID + i, qp_attr(other, QP_SGID + i));
	if (!is_routed)
		qp_attr_set(expected, QP_DLID, qp_attr(other, QP_SLID));
	if (!is_routed && role == ROLE_SERVER)
		qp_attr_set(expected, QP_SL, qp_attr(other, QP_SL));
	qp_attr_set(expected, QP_DEST_QPN, conn->end[!role].record.qpn);
	qp_attr_set(expected, QP_RETRY_CNT, plan->retry_count);
	qp_attr_set(expected, QP_RNR_RETRY, plan->rnr_retry);
	if (plan->ack_timeout == UNSET && lifetime != UNSET && ack_delay != UNSET)
		qp_attr_set(expected, QP_TIMEOUT, cm_ack_exponent(ack_delay, lifetime));
	expect_reads(expected, conn, role, plan);
}

/* A change of address or link can come between the two ends' readings. */
static void forget_path(struct qp_attrs *expected)
{
	qp_attr_set(expected, QP_PATH_MTU, UNSET);
	for (enum qp_attr attr = QP_AV_PORT; attr < QP_SGID + QP_GID_WORDS; attr++)
		qp_attr_set(expected, attr, UNSET);
}

static bool is_right(const struct conn_result *conn, enum role role, const struct plan *plan,
		     bool is_disturbed, struct qp_mismatch *mismatch)
{
	const struct qp_attrs *own = attrs_at(conn, role);
	struct qp_attrs expected = { .known = 0 };

	if (conn->over_tcp)
		qp_attrs_of_iwarp(&expected, qp_attr(own, QP_ID_PORT));
	else
		expect_of_plan(&expected, own, role, plan);
	if (!conn->over_tcp && attrs_at(conn, !role)->known)
		expect_of_other_end(&expected, conn, role, plan);
	if (is_disturbed)
		forget_path(&expected);
	return !qp_attrs_compare(&expected, own, mismatch);
}

void qp_checks_add(struct qp_checks *checks, const struct conn_result *conn,
		   const struct plan *plan, bool is_disturbed)
{
	const bool at_client = attrs_at(conn, ROLE_CLIENT)->known;
	const bool at_server = attrs_at(conn, ROLE_SERVER)->known;
	struct qp_mismatch mismatch;

	if (!at_client && !at_server)
		return;
	checks->checked++;
	checks->at_both_ends += at_client && at_server;
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		if (is_right(conn, role, plan, is_disturbed, &mismatch))
			continue;
		if (!checks->wrong++)
			text_append(checks->first_wrong, sizeof(checks->first_wrong),
				    "in attempt %" PRIu64 " the %s's CM gave %s=%s, where the "
				    "options and the other end call for %s",
				    conn->number, role_names[role], mismatch.name,
				    mismatch.observed.text, mismatch.expected.text);
		return;
	}
}
