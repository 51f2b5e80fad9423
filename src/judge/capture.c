// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The problems and warnings of a capture, and what it cannot show. */
#include "judge/capture.h"

#include <inttypes.h>

#define PROBLEM(...) lines_add(&result->problems, __VA_ARGS__)
#define WARN(...) lines_add(&result->warnings, __VA_ARGS__)

static void explain_no_outcome(struct result *result)
{
	const struct capture_facts *facts = &result->capture;

	if (facts->undecided)
		PROBLEM("the capture does not show the outcome of any of its connections");
	else if (capture_messages(facts))
		PROBLEM("the capture has CM messages, but none of them belongs to a connection");
	else if (facts->too_short)
		PROBLEM("every CM packet was cut off before its communication IDs. Capture again "
			"with 'tcpdump -s 400'");
	else if (facts->other_rdma)
		PROBLEM("the capture has RDMA packets, but no CM message. Start the capture before "
			"the program connects. A program that exchanges QP numbers over TCP, as "
			"perftest does without -R, sends none");
	else
		PROBLEM("the capture has no RDMA packets. An adapter's RDMA traffic bypasses its "
			"network interface, so capture on the RDMA device or at a switch: see "
			"cmstress-report(1)");
}

static void warn_of_files(struct result *result)
{
	const struct capture_facts *facts = &result->capture;

	EACH(file, facts->files)
		if (file->torn)
			WARN("%s ends in the middle of a record. Its %" PRIu64
			     " whole packets were read",
			     file->name, file->packets);
	if (facts->too_short && capture_messages(facts))
		WARN("this many packets may be CM messages, but were cut off before their "
		     "communication IDs and are left out: %" PRIu64,
		     facts->too_short);
	if (facts->forgotten && facts->begun_earlier)
		WARN("connections closed so fast that cmstress could not remember them all, so a "
		     "late resend may be counted as a connection that began before the capture");
}

void capture_judge(struct result *result)
{
	const struct capture_facts *facts = &result->capture;

	if (capture_decides_nothing(result))
		explain_no_outcome(result);
	if (facts->unanswered)
		WARN("%s still resending when last seen, with no outcome in the capture",
		     text_count(facts->unanswered, "connection was", "connections were").text);
	if (facts->impossible)
		WARN("%s a packet that the model of the CM does not allow (-v shows their packets)",
		     text_count(facts->impossible, "connection has", "connections have").text);
	if (facts->malformed)
		WARN("%s in the CM's management class had a size, version, method or attribute "
		     "that no CM accepts",
		     text_count(facts->malformed, "packet", "packets").text);
	warn_of_files(result);
	result->unjudged.count = 0;
	if (facts->undecided)
		lines_add(&result->unjudged, "%" PRIu64 " undecided", facts->undecided);
}
