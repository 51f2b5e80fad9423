// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Puts each symptom of a capture into words: what the packets show, and what to try next. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "judge/capture.h"

#define MOST_SAID 12

/* A symptom, with the phrases that most sentences about it need. */
struct telling {
	const struct capture_symptom *symptom;
	struct words sender, receiver, connections;
	const char *message;
	bool on_infiniband;
	struct line line;
};

#define TELL(...) LINE_APPEND(telling->line, __VA_ARGS__)

static const char *answer_to(enum cm_message message)
{
	if (message == CM_REQ)
		return "an answer";
	return message == CM_REP ? "an RTU" : "a DREP";
}

static void tell_rejected(struct telling *telling)
{
	const struct capture_symptom *symptom = telling->symptom;
	const char *host = telling->sender.text;

	TELL("%s rejected %s", host, telling->connections.text);
	if (symptom->reason == UNSET) {
		TELL(". The reason was cut off in the capture. Capture again with "
		     "'tcpdump -s 400'.");
		return;
	}
	TELL(" with reason %" PRIu64 ", %s.", symptom->reason,
	     explain_reject((int32_t)min_u64(symptom->reason, UINT16_MAX)));
	if (symptom->note[0])
		TELL(" Its private data means that %s.", symptom->note);
	else if (symptom->reason == CM_REASON_NO_LISTENER)
		TELL(" Run 'rdma resource show cm_id' on that host to list its listeners "
		     "and their addresses.");
	else if (symptom->reason == CM_REASON_STALE)
		TELL(" That host still had a connection to the same QP number, as after a restart "
		     "of the other host or a lost DREQ. It closes the old one, so a new attempt "
		     "should succeed.");
	else if (symptom->reason == CM_REASON_INVALID_GID && telling->on_infiniband)
		TELL(" Check that its port is in the partition.");
	else if (symptom->reason == CM_REASON_INVALID_GID)
		TELL(" Check that its route to %s leaves by the RDMA port.", symptom->client);
	else if (symptom->reason == CM_REASON_CONSUMER && symptom->sender == ROLE_CLIENT)
		TELL(" The client's program refused the REP, or destroyed its cm_id before sending "
		     "the RTU.");
	else if (symptom->reason == CM_REASON_CONSUMER)
		TELL(" Either its program refused or exited, or its rdma_cm refused, as it does "
		     "when the backlog is full or the route back leaves by another interface. Read "
		     "that program's log first.");
}

static void tell_withdrawn(struct telling *telling)
{
	TELL("%s withdrew the REQ of %s: its program stopped waiting, or exited.",
	     telling->sender.text, telling->connections.text);
	if (telling->symptom->note[0])
		TELL(" The capture shows that %s.", telling->symptom->note);
	else if (telling->symptom->both_ways)
		TELL(" The capture has no answer from %s.", telling->receiver.text);
}

static void tell_icmp(struct telling *telling)
{
	const char *note = telling->symptom->note;

	TELL("On %s, an ICMP error came back for the %s: %s.", telling->connections.text,
	     telling->message, note);
	if (strncmp(note, ICMP_NOTE_NO_PORT, strlen(ICMP_NOTE_NO_PORT)) == 0)
		TELL(" Either no RoCE v2 device on that host listens on UDP port 4791 (see 'rdma "
		     "link'), or a firewall rejects that port.");
	else if (strncmp(note, ICMP_NOTE_FILTERED, strlen(ICMP_NOTE_FILTERED)) == 0)
		TELL(" Allow UDP port 4791 in the firewall at that address.");
	else
		TELL(" Check the route from that address to %s.", telling->receiver.text);
}

static void tell_unanswered(struct telling *telling)
{
	const struct capture_symptom *symptom = telling->symptom;
	const char *receiver = telling->receiver.text;

	TELL("On %s, the capture has no answer to the %s that %s kept sending.",
	     telling->connections.text, telling->message, telling->sender.text);
	if (!symptom->both_ways)
		TELL(" It has no CM message from %s in that direction at all, so either only one "
		     "direction was captured, or nothing gets through. Capture on that host to see "
		     "whether the %s arrives. If it does not, check %s.",
		     receiver, telling->message,
		     telling->on_infiniband ?
			     "that both ports are active and in one partition" :
			     "that UDP port 4791 passes, and that both ends use one RoCE version");
	else if (symptom->message == CM_DREQ)
		TELL(" Other CM messages from %s do get through. Its kernel answers a DREQ only "
		     "once its program disconnects or destroys the cm_id, so check whether that "
		     "program is stuck.",
		     receiver);
	else
		TELL(" Other CM messages from %s do get through. Capture on that host to see "
		     "whether the %s arrives.",
		     receiver, telling->message);
}

static void tell_late(struct telling *telling)
{
	TELL("On %s, %s had to send its %s again.", telling->connections.text, telling->sender.text,
	     telling->message);
	if (!telling->symptom->both_ways)
		TELL(" The capture lacks the other direction, so it cannot show why.");
	else if (telling->symptom->message == CM_DREQ)
		TELL(" The capture has no answer before the resend: the DREQ or its DREP was lost, "
		     "or the program at %s was slow to disconnect.",
		     telling->receiver.text);
	else
		TELL(" The capture has no answer before the resend, so the %s or its answer was "
		     "lost between the capture point and the CM of %s.",
		     telling->message, telling->receiver.text);
}

static void tell(struct telling *telling)
{
	const struct capture_symptom *symptom = telling->symptom;
	const char *sender = telling->sender.text, *receiver = telling->receiver.text;
	const char *connections = telling->connections.text;

	switch (symptom->kind) {
	case SYMPTOM_REJECTED:
		tell_rejected(telling);
		break;
	case SYMPTOM_WITHDRAWN:
		tell_withdrawn(telling);
		break;
	case SYMPTOM_ICMP_ERROR:
		tell_icmp(telling);
		break;
	case SYMPTOM_UNANSWERED:
		tell_unanswered(telling);
		break;
	case SYMPTOM_REPEATS_IGNORED:
		TELL("On %s, the capture has a DREP from %s, but the DREQs continued and the last "
		     "one has no answer. Unless that answer was lost too, the program on that host "
		     "kept its cm_id past timewait. Linux then ignores a repeated DREQ until the "
		     "cm_id is destroyed.",
		     connections, receiver);
		break;
	case SYMPTOM_PROGRAM_SLOW:
		TELL("On %s, %s answered the %s with an MRA. So the path works and its kernel had "
		     "the %s, but its program had not yet %s. Run 'rdma resource show cm_id' on "
		     "that host to find the program.",
		     connections, receiver, telling->message, telling->message,
		     symptom->message == CM_REQ ? "accepted" : "completed the connection");
		break;
	case SYMPTOM_ANSWER_LOST:
		TELL("On %s, %s sent its %s again although %s had passed the capture point. So "
		     "that answer was lost between there and the CM of %s. Check that host's "
		     "firewall and drop counters.",
		     connections, sender, telling->message, answer_to(symptom->message), sender);
		break;
	case SYMPTOM_ANSWERED_LATE:
		tell_late(telling);
		break;
	case SYMPTOM_ANSWER_CROSSED:
		TELL("On %s, %s sent its %s again while the answer was on its way. The capture has "
		     "only that one answer, and it arrived. So the round trip, including the time "
		     "that the other program took, is longer than the CM response timeout.",
		     connections, sender, telling->message);
		break;
	case SYMPTOM_LOST_BETWEEN:
		TELL("On %s that had to resend, %s from %s is %s. It was lost between those two "
		     "capture points, unless the capture itself dropped it.",
		     connections, cm_message_with_article(symptom->message).text, sender,
		     symptom->note);
		break;
	case SYMPTOM_IMPOSSIBLE:
		TELL("On %s, %s sent %s %s, which the model of the CM does not allow.", connections,
		     sender, cm_message_with_article(symptom->message).text, symptom->note);
		break;
	}
}

/* The rows of one symptom, which differ only in their outcomes, added up. */
struct symptom_sum {
	struct capture_symptom all;
	uint64_t outcomes[OUTCOME_COUNT + 1]; /* the last is for those that are undecided */
};

typedef LIST_OF(struct symptom_sum) symptom_sums;

static void add_outcomes(struct line *line, const struct symptom_sum *sum)
{
	const char *joint = " Outcomes: ";

	if (sum->all.kind == SYMPTOM_REJECTED || sum->all.kind == SYMPTOM_WITHDRAWN)
		return;
	for (size_t i = 0; i < COUNT_OF(sum->outcomes); i++) {
		if (!sum->outcomes[i])
			continue;
		LINE_APPEND(*line, "%s%" PRIu64 " %s", joint, sum->outcomes[i],
			    i == OUTCOME_COUNT ? "undecided" : outcome_names[i]);
		joint = ", ";
	}
	LINE_APPEND(*line, ".");
}

static void say(struct result *result, const struct symptom_sum *sum)
{
	const struct capture_symptom *symptom = &sum->all;
	const struct words hosts[] = {
		[ROLE_CLIENT] = words_format("%s%s", symptom->client,
					     symptom->other_clients ? " and other clients" : ""),
		[ROLE_SERVER] = words_format("%s", symptom->server),
	};
	struct telling telling = {
		.symptom = symptom,
		.sender = hosts[symptom->sender],
		.receiver = hosts[!symptom->sender],
		.connections = text_count(symptom->connections, "connection", "connections"),
		.message = cm_message_titles[symptom->message],
		.on_infiniband = result->capture.links == 1U << CAPTURE_INFINIBAND,
	};

	if (symptom->service[0])
		LINE_APPEND(telling.connections, " to %s", symptom->service);
	tell(&telling);
	add_outcomes(&telling.line, sum);
	LINE_APPEND(telling.line, " See attempt #%" PRIu64, symptom->first_attempt);
	if (result->capture.files.count == 1)
		LINE_APPEND(telling.line, ", at packet %" PRIu64, symptom->first_packet);
	lines_add(&result->diagnosis, "%s.", telling.line.text);
}

/* The caller frees the items. Rows that show the same lie side by side. */
static symptom_sums add_up(const struct capture_facts *facts)
{
	symptom_sums sums = { 0 };
	struct symptom_sum *sum = NULL;

	EACH(row, facts->symptoms) {
		struct capture_symptom before = *row;

		if (sum && !capture_symptom_compare(&sum->all, row)) {
			before = sum->all;
		} else {
			sum = LIST_ADD(sums);
			before.connections = 0;
		}
		/* The last row gives the example, since those that ended ok come first. */
		sum->all = *row;
		sum->all.connections += before.connections;
		sum->all.other_clients |=
			before.other_clients || strcmp(before.client, row->client) != 0;
		sum->outcomes[row->outcome] += row->connections;
	}
	return sums;
}

static uint64_t gravity(const struct symptom_sum *sum)
{
	return sum->all.connections -
	       (sum->all.kind == SYMPTOM_IMPOSSIBLE ? 0 : sum->outcomes[OUTCOME_OK]);
}

static int gravest_first(const void *left, const void *right)
{
	const struct symptom_sum *a = left, *b = right;
	int order = compare_u64(gravity(b), gravity(a));

	/* Among failures the order of the kinds decides, which puts a REJ before a resend. */
	if (!order && !gravity(a))
		order = compare_u64(b->all.connections, a->all.connections);
	return order ? order : capture_symptom_compare(&a->all, &b->all);
}

void capture_diagnose(struct result *result)
{
	symptom_sums sums = add_up(&result->capture);

	result->diagnosis.count = 0;
	if (*result->standout_host.text)
		lines_add(&result->diagnosis,
			  "%s stands out: the failures and retries are on its connections, and "
			  "other pairs of hosts fare better.",
			  result->standout_host.text);
	LIST_SORT(sums, gravest_first);
	for (size_t i = 0; i < min_u64(sums.count, MOST_SAID); i++)
		say(result, &sums.items[i]);
	if (sums.count > MOST_SAID)
		lines_add(&result->diagnosis, "Use --json to see %zu more, under capture.symptoms.",
			  sums.count - MOST_SAID);
	free(sums.items);
}
