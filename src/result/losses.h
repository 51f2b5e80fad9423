/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Infers which packets of one attempt were lost. A run does not see the wire, and --drop counts
 * what it takes only for the whole run, so the evidence is what the two CMs did next.
 */
#ifndef CMSTRESS_RESULT_LOSSES_H
#define CMSTRESS_RESULT_LOSSES_H

#include "result/conn_result.h"

/* From the weakest to the strongest. */
enum loss_evidence {
	EVIDENCE_NONE,
	EVIDENCE_READ_LATE, /* a slow path or a busy reader would explain it as well as a loss */
	EVIDENCE_TIMEOUT, /* a CM gave up waiting, long after the packet was sent */
	EVIDENCE_RESEND, /* a resend of this very connection was counted, and explains the wait */
};

struct losses {
	/* Of each message's first transmission, and of its last if it was resent. */
	enum loss_evidence first[CM_MESSAGE_COUNT], last[CM_MESSAGE_COUNT];
};

/* @conn must have been through align_ends(). Finds nothing unless both ends have a record. */
struct losses losses_find(const struct conn_result *conn);

static inline bool loss_is_shown(enum loss_evidence evidence)
{
	return evidence >= EVIDENCE_TIMEOUT;
}

#endif
