/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Turns what exploring packets came upon into a finding: repeats it, shortens it and counts it. */
#ifndef CMSTRESS_VERIFY_EXPLORE_PACKET_FINDING_H
#define CMSTRESS_VERIFY_EXPLORE_PACKET_FINDING_H

#include "verify/explore/packet_session.h"
#include "verify/explore/symptom.h"

/* Shortening ends after this long, with the shortest scenario so far. */
#define SHORTENING_TIME (90 * SECOND)

enum suspicion {
	SUSPICION_PROVED,
	SUSPICION_DROPPED,
	SUSPICION_UNDECIDED,
	SUSPICION_RECURRING, /* undecided, and it came again in inconclusive runs */
};

/*
 * packet_difference.c. Follows up a conversation that differed from the model, and reports it if
 * it does so again with no race to explain that. @session gets what the kernels log meanwhile.
 */
int packet_difference_pursue(struct exploration *exploration, const struct run_evidence *suspect,
			     struct packet_session *session, enum suspicion *suspicion,
			     struct error *err);

/*
 * packet_report.c. Reports the fault in @session's log. If @may_repeat, it first looks for the
 * conversation that causes it.
 */
void packet_report_pursue(struct exploration *exploration, const struct packet_session *session,
			  bool may_repeat);

#endif
