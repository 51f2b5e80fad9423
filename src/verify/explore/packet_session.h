/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Runs a stream of conversations against the server, over one control connection. */
#ifndef CMSTRESS_VERIFY_EXPLORE_PACKET_SESSION_H
#define CMSTRESS_VERIFY_EXPLORE_PACKET_SESSION_H

#include "script/run.h"
#include "verify/explore/exploration.h"
#include "verify/explore/transcript.h"

struct packet_session {
	/* Returns a finished transcript, which the session frees; or NULL if there are no more. */
	struct transcript *(*next)(void *context);
	void (*ended)(void *context, const struct transcript *transcript,
		      const struct script_run *run);
	void *context;
	bool stops_at_report; /* no more are started once a kernel has logged a fault */
	bool is_gentle; /* only a few run at once, so that our own load makes no host lag */
	bool is_last; /* a server with --once counts it */

	/* The session fills these in. The caller frees @near_report. */
	bool began, stuck_in_probe;
	struct kernel_log log;
	conversation_list near_report; /* those that ran when a kernel logged a fault */
};

/* Fails if the server cannot be reached or is lost, or if a call does not return. */
int packet_session_run(struct packet_session *session, const struct exploration *exploration,
		       struct error *err);

#endif
