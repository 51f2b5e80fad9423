// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Read from cm_init_qp_init_attr(), cm_init_qp_rtr_attr(), cm_init_qp_rts_attr() and their callers. */
#include "cm/qp_attrs.h"

#include <arpa/inet.h>
#include <infiniband/verbs.h>
#include <inttypes.h>
#include <string.h>

#include "cm/compose.h"
#include "cm/timers.h"

#define INIT_MASK (IBV_QP_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX | IBV_QP_PORT)
#define RTR_MASK                                                                        \
	(IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | \
	 IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define RTS_MASK                                                                               \
	(IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT | \
	 IBV_QP_MAX_QP_RD_ATOMIC)

_Static_assert(QP_ATTR_COUNT <= 53, "the set of known attributes fits a number on the wire");

/* A GID has its row at its first word. */
static const struct {
	const char *name;
	enum cm_form form;
} rows[QP_ID_PORT] = {
	[QP_ERRNO] = { "errno", CM_FORM_DECIMAL },
	[QP_INIT_MASK] = { "attr_mask(INIT)", CM_FORM_HEX },
	[QP_RTR_MASK] = { "attr_mask(RTR)", CM_FORM_HEX },
	[QP_RTS_MASK] = { "attr_mask(RTS)", CM_FORM_HEX },
	[QP_PORT] = { "port_num", CM_FORM_DECIMAL },
	[QP_PKEY] = { "pkey[pkey_index]", CM_FORM_HEX },
	[QP_PATH_MTU] = { "path_mtu", CM_FORM_DECIMAL },
	[QP_DEST_QPN] = { "dest_qp_num", CM_FORM_HEX },
	[QP_RQ_PSN] = { "rq_psn", CM_FORM_HEX },
	[QP_SQ_PSN] = { "sq_psn", CM_FORM_HEX },
	[QP_MAX_DEST_RD_ATOMIC] = { "max_dest_rd_atomic", CM_FORM_DECIMAL },
	[QP_MAX_RD_ATOMIC] = { "max_rd_atomic", CM_FORM_DECIMAL },
	[QP_ACCESS_FLAGS] = { "qp_access_flags", CM_FORM_HEX },
	[QP_MIN_RNR_TIMER] = { "min_rnr_timer", CM_FORM_DECIMAL },
	[QP_TIMEOUT] = { "timeout", CM_FORM_DECIMAL },
	[QP_RETRY_CNT] = { "retry_cnt", CM_FORM_DECIMAL },
	[QP_RNR_RETRY] = { "rnr_retry", CM_FORM_DECIMAL },
	[QP_ALT_PORT] = { "alt_port_num", CM_FORM_DECIMAL },
	[QP_ALT_TIMEOUT] = { "alt_timeout", CM_FORM_DECIMAL },
	[QP_ALT_DLID] = { "alt_ah_attr.dlid", CM_FORM_DECIMAL },
	[QP_ALT_SL] = { "alt_ah_attr.sl", CM_FORM_DECIMAL },
	[QP_AV_PORT] = { "ah_attr.port_num", CM_FORM_DECIMAL },
	[QP_DLID] = { "ah_attr.dlid", CM_FORM_DECIMAL },
	[QP_SLID] = { "lid|ah_attr.src_path_bits", CM_FORM_DECIMAL },
	[QP_SL] = { "ah_attr.sl", CM_FORM_DECIMAL },
	[QP_STATIC_RATE] = { "ah_attr.static_rate", CM_FORM_DECIMAL },
	[QP_IS_GLOBAL] = { "ah_attr.is_global", CM_FORM_DECIMAL },
	[QP_TRAFFIC_CLASS] = { "ah_attr.grh.traffic_class", CM_FORM_DECIMAL },
	[QP_FLOW_LABEL] = { "ah_attr.grh.flow_label", CM_FORM_HEX },
	[QP_HOP_LIMIT] = { "ah_attr.grh.hop_limit", CM_FORM_DECIMAL },
	[QP_DGID] = { "ah_attr.grh.dgid", CM_FORM_ADDRESS },
	[QP_SGID] = { "gid[ah_attr.grh.sgid_index]", CM_FORM_ADDRESS },
};

void qp_attr_set(struct qp_attrs *attrs, enum qp_attr attr, uint64_t value)
{
	attrs->known &= ~(UINT64_C(1) << attr);
	attrs->known |= (uint64_t)(value != UNSET) << attr;
	attrs->of[attr] = (uint32_t)or_default(value, 0);
}

void qp_attr_set_gid(struct qp_attrs *attrs, enum qp_attr first, const uint8_t *gid)
{
	uint32_t words[QP_GID_WORDS];

	memcpy(words, gid, sizeof(words));
	for (unsigned int i = 0; i < QP_GID_WORDS; i++)
		qp_attr_set(attrs, first + i, ntohl(words[i]));
}

void qp_attrs_allow_reads(struct qp_attrs *attrs, uint64_t responder_resources)
{
	const unsigned int reads = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;

	if (responder_resources == UNSET)
		return;
	qp_attr_set(attrs, QP_MAX_DEST_RD_ATOMIC, responder_resources);
	qp_attr_set(attrs, QP_ACCESS_FLAGS,
		    IBV_ACCESS_REMOTE_WRITE | (responder_resources ? reads : 0));
}

void qp_attrs_of_any_connection(struct qp_attrs *attrs, uint64_t port)
{
	qp_attr_set(attrs, QP_INIT_MASK, INIT_MASK);
	qp_attr_set(attrs, QP_RTR_MASK, RTR_MASK);
	qp_attr_set(attrs, QP_RTS_MASK, RTS_MASK);
	qp_attr_set(attrs, QP_PORT, port);
	qp_attr_set(attrs, QP_AV_PORT, port);
	qp_attr_set(attrs, QP_MIN_RNR_TIMER, 0);
}

void qp_attrs_of_iwarp(struct qp_attrs *attrs, uint64_t port)
{
	qp_attr_set(attrs, QP_INIT_MASK, INIT_MASK & ~IBV_QP_PKEY_INDEX);
	qp_attr_set(attrs, QP_PORT, port);
	qp_attr_set(attrs, QP_ACCESS_FLAGS, IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ);
}

/* Both ends take these attributes from the REQ. */
static void set_path(struct qp_attrs *attrs, enum role role, const struct cm_mad *req)
{
	const bool is_active = role == ROLE_CLIENT;

	qp_attr_set(attrs, QP_PKEY, cm_get(req, CM_PKEY) | CM_FULL_MEMBER);
	qp_attr_set(attrs, QP_PATH_MTU, cm_get(req, CM_MTU));
	qp_attr_set(attrs, QP_RETRY_CNT, cm_get(req, CM_RETRY_COUNT));
	qp_attr_set(attrs, QP_SL, cm_get(req, CM_SL));
	qp_attr_set(attrs, QP_STATIC_RATE, cm_get(req, CM_RATE));
	qp_attr_set(attrs, QP_TRAFFIC_CLASS, cm_get(req, CM_TRAFFIC_CLASS));
	qp_attr_set(attrs, QP_FLOW_LABEL, cm_get(req, CM_FLOW_LABEL));
	qp_attr_set_gid(attrs, QP_DGID, cm_bytes(req, is_active ? CM_REMOTE_GID : CM_LOCAL_GID));
	qp_attr_set_gid(attrs, QP_SGID, cm_bytes(req, is_active ? CM_LOCAL_GID : CM_REMOTE_GID));
	if (is_active)
		qp_attr_set(attrs, QP_HOP_LIMIT, cm_get(req, CM_HOP_LIMIT));
}

void qp_attrs_of_handshake(struct qp_attrs *attrs, enum role role, const struct cm_mad *req,
			   const struct cm_mad *rep, uint64_t packet_lifetime)
{
	const struct cm_mad *own = role == ROLE_CLIENT ? req : rep;
	const struct cm_mad *other = role == ROLE_CLIENT ? rep : req;

	set_path(attrs, role, req);
	qp_attr_set(attrs, QP_DEST_QPN, cm_get(other, CM_QPN));
	qp_attr_set(attrs, QP_RNR_RETRY, cm_get(other, CM_RNR_RETRY));
	/* A message names the PSN at which its receiver is to start sending. */
	qp_attr_set(attrs, QP_SQ_PSN, cm_get(other, CM_PSN));
	qp_attr_set(attrs, QP_RQ_PSN, own ? cm_get(own, CM_PSN) : UNSET);
	/* At both ends, the REP decides the number of outstanding RDMA reads. */
	if (role == ROLE_SERVER && rep) {
		qp_attrs_allow_reads(attrs, cm_get(rep, CM_RESPONDER_RESOURCES));
		qp_attr_set(attrs, QP_MAX_RD_ATOMIC, cm_get(rep, CM_INITIATOR_DEPTH));
	} else {
		qp_attrs_allow_reads(attrs, cm_get(other, CM_INITIATOR_DEPTH));
		qp_attr_set(attrs, QP_MAX_RD_ATOMIC, cm_get(other, CM_RESPONDER_RESOURCES));
	}
	if (role == ROLE_SERVER)
		qp_attr_set(attrs, QP_TIMEOUT,
			    cm_lifetime_of_ack(cm_get(req, CM_ACK_TIMEOUT)) + 1U);
	else if (packet_lifetime != UNSET)
		qp_attr_set(attrs, QP_TIMEOUT,
			    cm_ack_exponent(cm_get(rep, CM_ACK_DELAY), packet_lifetime));
}

void qp_attrs_add_alt_path(struct qp_attrs *attrs, const struct cm_mad *req)
{
	qp_attr_set(attrs, QP_RTR_MASK, RTR_MASK | IBV_QP_ALT_PATH);
	qp_attr_set(attrs, QP_RTS_MASK, RTS_MASK | IBV_QP_PATH_MIG_STATE);
	qp_attr_set(attrs, QP_ALT_PORT, qp_attr(attrs, QP_PORT));
	qp_attr_set(attrs, QP_ALT_TIMEOUT,
		    cm_lifetime_of_ack(cm_get(req, CM_ALT_ACK_TIMEOUT)) + 1U);
	qp_attr_set(attrs, QP_ALT_DLID, cm_get(req, CM_ALT_LOCAL_LID));
	qp_attr_set(attrs, QP_ALT_SL, cm_get(req, CM_ALT_SL));
}

static struct words value_text(const struct qp_attrs *attrs, enum qp_attr attr)
{
	uint32_t gid[QP_GID_WORDS];
	struct words words;

	if (rows[attr].form != CM_FORM_ADDRESS)
		return words_format(rows[attr].form == CM_FORM_HEX ? "%#" PRIx32 : "%" PRIu32,
				    attrs->of[attr]);
	for (unsigned int i = 0; i < QP_GID_WORDS; i++)
		gid[i] = htonl(attrs->of[attr + i]);
	inet_ntop(AF_INET6, gid, words.text, sizeof(words.text));
	return words;
}

unsigned int qp_attrs_compare(const struct qp_attrs *expected, const struct qp_attrs *observed,
			      struct qp_mismatch *mismatch)
{
	const uint64_t known = expected->known & observed->known;
	unsigned int differences = 0;

	for (enum qp_attr attr = 0; attr < QP_ID_PORT; attr++) {
		const size_t words = rows[attr].form == CM_FORM_ADDRESS ? QP_GID_WORDS : 1;

		if (!rows[attr].name || !(known >> attr & 1) ||
		    memcmp(&expected->of[attr], &observed->of[attr], words * sizeof(uint32_t)) == 0)
			continue;
		if (!differences++)
			*mismatch =
				(struct qp_mismatch){ rows[attr].name, value_text(expected, attr),
						      value_text(observed, attr) };
	}
	return differences;
}
