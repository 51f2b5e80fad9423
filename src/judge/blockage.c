// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "judge/blockage.h"

#include <inttypes.h>

#include "judge/causes.h"

/* "the server node2 (192.0.2.2)" */
static struct words end_at(const struct result *result, enum role role)
{
	const struct device_facts *device = result_device(result, role);

	return device ? words_format("the %s (%s)", result_end_name(result, role).text,
				     device->address) :
			words_format("the %s", result_end_name(result, role).text);
}

static struct blockage blocked(const struct result *result, enum blocked_at at, enum role from,
			       const char *what)
{
	struct blockage blockage = { .at = at, .from = from };

	LINE_APPEND(blockage.what, "%s from %s reaches %s", what, end_at(result, from).text,
		    end_at(result, !from).text);
	return blockage;
}

static struct blockage at_neighbour(const struct result *result)
{
	struct blockage blockage = { .at = BLOCKED_AT_NEIGHBOUR, .from = ROLE_COUNT };
	const bool by_address = result->outcomes[OUTCOME_ADDR_ERROR];

	LINE_APPEND(blockage.what, "The %s lookup from %s to %s failed, so no CM message was sent",
		    by_address ? "address" : "path", end_at(result, ROLE_CLIENT).text,
		    end_at(result, ROLE_SERVER).text);
	return blockage;
}

/*
 * Counts the attempts with one of the two outcomes at either end. Both ends are looked at because
 * the other may have been interrupted meanwhile.
 */
static uint64_t ended_as(const struct result *result, enum outcome one, enum outcome other)
{
	uint64_t count = 0;

	EACH(failure, result->failures) {
		const enum outcome *at = failure->first.end_outcome;

		if (at[ROLE_CLIENT] == one || at[ROLE_CLIENT] == other || at[ROLE_SERVER] == one ||
		    at[ROLE_SERVER] == other)
			count += failure->count;
	}
	return count;
}

static bool only_waited(const struct result *result)
{
	const uint64_t in_vain = ended_as(result, OUTCOME_UNREACHABLE, OUTCOME_CONNECT_TIMEOUT);

	return in_vain && in_vain + result->outcomes[OUTCOME_INTERRUPTED] >= result->attempts;
}

static bool requests_reached_port(const struct result *result)
{
	const struct counters *server = &result->counters[ROLE_SERVER];

	return server->known && server->of[COUNTER_RX_MSGS][CM_REQ] &&
	       result->foreign_traffic == ANSWER_NO;
}

/* rdma_cm rejects with 28, as a program would, if it finds no route or device for a request. */
static bool kernel_refused(const struct result *result)
{
	const struct end_facts *server = &result->ends[ROLE_SERVER];

	return server->known && !result->evidence.requests_delivered && !server->foreign_requests &&
	       !server->late_requests &&
	       result_rejects(result, 12) + result_rejects(result, 28) == result->attempts;
}

static struct blockage at_handshake(const struct result *result)
{
	struct blockage blockage = { .at = NOT_BLOCKED, .from = ROLE_COUNT };

	if (kernel_refused(result)) {
		blockage.at = BLOCKED_AT_HANDSHAKE;
		blockage.by_rejects = true;
		LINE_APPEND(blockage.what,
			    "The kernel of %s rejected every request, and its program saw none",
			    end_at(result, ROLE_SERVER).text);
		return blockage;
	}
	if (!only_waited(result))
		return blockage;
	if (!plan_peer_reports(&result->plan)) {
		blockage.at = BLOCKED_AT_HANDSHAKE;
		LINE_APPEND(blockage.what, "No answer came from %s to the requests of %s",
			    end_at(result, ROLE_SERVER).text, end_at(result, ROLE_CLIENT).text);
	} else if (result->evidence.handshakes_sent[ROLE_SERVER] ||
		   result->evidence.challenge_answers_lost) {
		blockage = blocked(result, BLOCKED_AT_HANDSHAKE, ROLE_SERVER,
				   "Requests arrive, but no reply");
	} else if (!result->evidence.requests_delivered && !requests_reached_port(result)) {
		blockage = blocked(result, BLOCKED_AT_HANDSHAKE, ROLE_CLIENT, "Nothing");
	}
	return blockage;
}

static struct blockage at_messages(const struct result *result)
{
	const enum role first = (enum role)result->plan.first;
	const enum role from = result->messages[!first].received ? !first : first;

	if (!plan_peer_reports(&result->plan) || !result->messages[from].sent ||
	    result->messages[!from].received ||
	    (!result->outcomes[OUTCOME_DATA_ERROR] && result->stopped != STOPPED_BY_DEADLINE))
		return (struct blockage){ .at = NOT_BLOCKED };
	return blocked(result, BLOCKED_AT_MESSAGES, from,
		       words_format("No message of %" PRIu64 " bytes", result->plan.size).text);
}

static struct blockage at_close(const struct result *result)
{
	const enum role closer = result->plan.closer == CLOSER_SERVER ? ROLE_SERVER : ROLE_CLIENT;
	const uint64_t unanswered =
		ended_as(result, OUTCOME_DREQ_TIMEOUT, OUTCOME_DISCONNECT_TIMEOUT);
	struct blockage blockage = { .at = NOT_BLOCKED };

	if (!unanswered || result->steps[STEP_DISCONNECT].count)
		return blockage;
	if (result->evidence.from[closer].unheard >= unanswered)
		blockage =
			blocked(result, BLOCKED_AT_CLOSE, closer, "Connections open, but no DREQ");
	else if (result->evidence.from[!closer].unheard >= unanswered)
		blockage = blocked(result, BLOCKED_AT_CLOSE, !closer, "DREQs arrive, but no DREP");
	return blockage;
}

/* Returns whether planned faults or a broken run, and not the path, can explain the silence. */
static bool has_other_excuse(const struct result *result)
{
	return result->planned_drops || result->planned_faults || result->plan.no_listener ||
	       result->plan.shrink_cq || result->evidence.server_records_missing ||
	       result->stopped == STOPPED_BY_SIGNAL || result->ends[ROLE_CLIENT].stuck_calls ||
	       result->ends[ROLE_SERVER].stuck_calls || result->ends[ROLE_CLIENT].unsent.count;
}

static struct blockage find_total(const struct result *result)
{
	struct blockage blockage = { .at = NOT_BLOCKED };

	if (!result->attempts || result->outcomes[OUTCOME_OK])
		return blockage;
	if (result->outcomes[OUTCOME_ADDR_ERROR] + result->outcomes[OUTCOME_ROUTE_ERROR] ==
	    result->attempts)
		return at_neighbour(result);
	if (has_other_excuse(result) || !result->evidence.handshakes_sent[ROLE_CLIENT])
		return blockage;
	if (!result->established)
		return at_handshake(result);
	blockage = at_messages(result);
	return blockage.at == NOT_BLOCKED ? at_close(result) : blockage;
}

/* Any other data error is a bad payload, key or request, which no lost packet causes. */
static uint64_t unacknowledged(const struct result *result)
{
	uint64_t count = 0;

	EACH(failure, result->failures) {
		const struct attempt *first = &failure->first;

		if (first->outcome == OUTCOME_DATA_ERROR &&
		    (first->status[ROLE_CLIENT] == WC_RETRY_EXCEEDED ||
		     first->status[ROLE_SERVER] == WC_RETRY_EXCEEDED))
			count += failure->count;
	}
	return count;
}

/* Finds the step at which most of the failures were, if those are of a kind that a path causes. */
static struct blockage find_partial(const struct result *result)
{
	static const char *const verbs[] = { "found no path", "got no answer to their handshake",
					     "lost a message" };
	const uint64_t failed_at[] = {
		[BLOCKED_AT_NEIGHBOUR] = ended_as(result, OUTCOME_ADDR_ERROR, OUTCOME_ROUTE_ERROR),
		[BLOCKED_AT_HANDSHAKE] =
			ended_as(result, OUTCOME_UNREACHABLE, OUTCOME_CONNECT_TIMEOUT),
		[BLOCKED_AT_MESSAGES] = unacknowledged(result),
	};
	struct blockage blockage = { .at = NOT_BLOCKED, .from = ROLE_COUNT };

	for (enum blocked_at at = 0; at < COUNT_OF(failed_at) && !has_other_excuse(result); at++) {
		if (2 * failed_at[at] <= result->failed)
			continue;
		blockage.at = at;
		blockage.what = line_format("%" PRIu64 " of %" PRIu64 " attempts %s", failed_at[at],
					    result->attempts, verbs[at]);
	}
	return blockage;
}

static bool apply_first(cause_rule *const *rules, const struct result *result,
			struct blockage *blockage)
{
	while (*rules && !(*rules)(result, blockage))
		rules++;
	return *rules != NULL;
}

/* The controls say what kind of packet is lost, and a host may say where. */
static void explain(const struct result *result, struct blockage *blockage)
{
	struct blockage by_host = *blockage;
	const bool host_knows = apply_first(host_causes, result, &by_host);

	blockage->is_explained = apply_first(control_causes, result, blockage) || host_knows;
	if (!blockage->is_explained)
		causes_rule_out(result, blockage);
	if (!host_knows)
		return;
	LINE_APPEND(blockage->cause, "%s%s", blockage->cause.text[0] ? ". " : "",
		    by_host.cause.text);
	if (by_host.remedy.text[0])
		blockage->remedy = by_host.remedy;
}

struct blockage result_blockage(const struct result *result)
{
	struct blockage blockage = find_total(result);

	blockage.is_total = blockage.at != NOT_BLOCKED;
	if (!blockage.is_total)
		blockage = find_partial(result);
	if (blockage.at == NOT_BLOCKED)
		return blockage;
	blockage.cause = result_describe_changes(result);
	blockage.is_explained = blockage.cause.text[0];
	if (!blockage.is_explained)
		explain(result, &blockage);
	return blockage;
}

struct line blockage_text(const struct blockage *blockage)
{
	struct line line = blockage->what;

	if (blockage->cause.text[0])
		LINE_APPEND(line, ". %s", blockage->cause.text);
	if (blockage->remedy.text[0])
		LINE_APPEND(line, ". %s", blockage->remedy.text);
	return line;
}
