/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The attributes that the CM gives a connection's QP, and what its REQ and REP make them. */
#ifndef CMSTRESS_CM_QP_ATTRS_H
#define CMSTRESS_CM_QP_ATTRS_H

#include "base/units.h"
#include "cm/message.h"

#define QP_GID_WORDS 4

/* Most are members of struct ibv_qp_attr, as rdma_init_qp_attr() fills it in. */
enum qp_attr {
	QP_ERRNO, /* of the first call that failed, or 0 */
	QP_INIT_MASK,
	QP_RTR_MASK,
	QP_RTS_MASK,
	QP_PORT,
	QP_PKEY, /* at pkey_index, as a full member has it */
	QP_PATH_MTU,
	QP_DEST_QPN,
	QP_RQ_PSN,
	QP_SQ_PSN,
	QP_MAX_DEST_RD_ATOMIC,
	QP_MAX_RD_ATOMIC,
	QP_ACCESS_FLAGS,
	QP_MIN_RNR_TIMER,
	QP_TIMEOUT,
	QP_RETRY_CNT,
	QP_RNR_RETRY,
	QP_ALT_PORT,
	QP_ALT_TIMEOUT,
	QP_ALT_DLID,
	QP_ALT_SL,
	/* The address vector. */
	QP_AV_PORT,
	QP_DLID,
	QP_SLID, /* the port's LID, with src_path_bits */
	QP_SL,
	QP_STATIC_RATE,
	QP_IS_GLOBAL,
	QP_TRAFFIC_CLASS,
	QP_FLOW_LABEL,
	QP_HOP_LIMIT,
	QP_DGID,
	QP_SGID = QP_DGID + QP_GID_WORDS, /* at sgid_index */
	/* The CM does not set the rest, but they decide what to expect of the CM. */
	QP_ID_PORT = QP_SGID + QP_GID_WORDS,
	QP_PACKET_LIFETIME,
	QP_DEVICE_ACK_DELAY,
	QP_DEVICE_RESPONDER_RESOURCES,
	QP_DEVICE_INITIATOR_DEPTH,
	QP_ATTR_COUNT,
};

/* The struct starts as all zeros, with nothing known. */
struct qp_attrs {
	uint64_t known; /* a bit for each attribute */
	uint32_t of[QP_ATTR_COUNT];
};

struct qp_mismatch {
	const char *name;
	struct words expected, observed;
};

/* Returns UNSET for an attribute that is not known. */
static inline uint64_t qp_attr(const struct qp_attrs *attrs, enum qp_attr attr)
{
	return attrs->known >> attr & 1 ? attrs->of[attr] : UNSET;
}

/* A @value of UNSET makes the attribute unknown. */
void qp_attr_set(struct qp_attrs *attrs, enum qp_attr attr, uint64_t value);
/* @first is QP_DGID or QP_SGID. */
void qp_attr_set_gid(struct qp_attrs *attrs, enum qp_attr first, const uint8_t *gid);
/* Sets max_dest_rd_atomic, and the access flags that go with it. */
void qp_attrs_allow_reads(struct qp_attrs *attrs, uint64_t responder_resources);

/* Sets what every RC connection with no alternate path has. @port may be UNSET. */
void qp_attrs_of_any_connection(struct qp_attrs *attrs, uint64_t port);
/* The same on iWARP, whose CM gives only the port and the access flags. */
void qp_attrs_of_iwarp(struct qp_attrs *attrs, uint64_t port);
/*
 * Sets what the handshake decides for the end in @role. @rep is NULL while the passive end has not
 * answered. The active end's timeout also needs its @packet_lifetime, which may be UNSET.
 */
void qp_attrs_of_handshake(struct qp_attrs *attrs, enum role role, const struct cm_mad *req,
			   const struct cm_mad *rep, uint64_t packet_lifetime);
/* Adds the alternate path of @req to a passive end's attributes. */
void qp_attrs_add_alt_path(struct qp_attrs *attrs, const struct cm_mad *req);

/* Counts the attributes that both know and that differ, and describes the first. */
unsigned int qp_attrs_compare(const struct qp_attrs *expected, const struct qp_attrs *observed,
			      struct qp_mismatch *mismatch);

#endif
