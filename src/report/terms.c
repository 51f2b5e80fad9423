// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/terms.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *const outcomes[] = {
	[OUTCOME_OK] = "Nothing went wrong.",
	[OUTCOME_ADDR_ERROR] = "The server's address could not be resolved to an RDMA port.",
	[OUTCOME_ROUTE_ERROR] = "The address was resolved, but no path to it was found.",
	[OUTCOME_RESOURCE_ERROR] = "An end could not get an id, a QP, a port or memory.",
	[OUTCOME_REJECTED] = "One end refused the connection.",
	[OUTCOME_UNREACHABLE] = "The CM gave up on the handshake, since no answer came.",
	[OUTCOME_CONNECT_ERROR] =
		"The kernel reported an error for the connection, or refused a call.",
	[OUTCOME_DREQ_TIMEOUT] =
		"The CM gave up on its request to disconnect, since no answer came.",
	[OUTCOME_CONNECT_TIMEOUT] = "The program stopped waiting for the connection before the CM "
				    "reported success or failure.",
	[OUTCOME_DISCONNECT_TIMEOUT] = "cmstress stopped waiting for the connection to close "
				       "before the CM reported that it had.",
	[OUTCOME_DATA_ERROR] = "A message was wrong or missing, or its transfer failed.",
	[OUTCOME_PEER_CLOSED] =
		"The other end closed the connection when it should not have, or went away.",
	[OUTCOME_TIMEWAIT_ERROR] = "Timewait ended too early, or never.",
	[OUTCOME_DEVICE_REMOVED] = "The RDMA device was removed.",
	[OUTCOME_ABORTED] = "cmstress abandoned the attempt on purpose (--abort).",
	[OUTCOME_INTERRUPTED] =
		"A signal, an option that stops the run, or a stuck driver call ended the attempt.",
};

static const char *const steps[] = {
	[STEP_ADDR] = "Creating the id, and resolving the server's address.",
	[STEP_ROUTE] = "Finding the path to the server.",
	[STEP_QP] = "Creating the QP, and posting its receives.",
	[STEP_CONNECT] = "The handshake: from the client's request until it confirms the reply.",
	[STEP_CONNECT_REPLY] = "The first part of connect: from the request until the reply.",
	[STEP_CONNECT_ACCEPT] = "The server's own time, from reading the request to replying.",
	[STEP_FROM_START] = "All of the setup: from creating the id until established.",
	[STEP_FROM_DUE] = "From when the attempt was scheduled until established.",
	[STEP_LAG] = "From when the attempt was scheduled until it started.",
	[STEP_DATA] = "From established until the last message is done.",
	[STEP_HOLD] = "The time for which the connection then stayed open.",
	[STEP_DISCONNECT] =
		"At the end that closes: from its request to disconnect until the answer.",
	[STEP_DISCONNECT_DREP] = "The other end's own time to answer that request.",
	[STEP_TIMEWAIT] = "From the close until the CM reports the end of timewait.",
	[STEP_DESTROY] = "Destroying the QP and the id.",
};

static const char *const messages[] = {
	[CM_REQ] = "The client's request to connect.",
	[CM_MRA] = "Says that a message arrived, and that its answer needs more time.",
	[CM_REJ] = "Refuses or withdraws a connection, with a reason.",
	[CM_REP] = "The server's reply, which accepts the request.",
	[CM_RTU] = "Ready to use: the client's confirmation, which ends the handshake.",
	[CM_DREQ] = "A request to disconnect, from either end.",
	[CM_DREP] = "The answer to a request to disconnect.",
	[CM_SIDR_REQ] = "Asks for the address of a datagram service.",
	[CM_SIDR_REP] = "Gives the address of a datagram service, or refuses.",
	[CM_LAP] = "Proposes an alternate path for a connection.",
	[CM_APR] = "Accepts or refuses an alternate path.",
};

_Static_assert(COUNT_OF(outcomes) == OUTCOME_COUNT && COUNT_OF(steps) == STEP_COUNT &&
		       COUNT_OF(messages) == CM_MESSAGE_COUNT,
	       "each name has a meaning");

/* A meaning uses no other term of this table but the CM, which every page explains first. */
static const struct {
	const char *word, *meaning;
} words[] = {
	{ "attempt", "One try at a connection. It ends in exactly one outcome, such as ok." },
	{ "gate", "A condition on the result, given with --require. The result fails if it does "
		  "not hold." },
	{ "QP", "A queue pair: the send and receive queues that carry one connection's data." },
	{ "CQ", "A completion queue, where the device reports finished sends and receives." },
	{ "MR", "A memory region: a buffer that is registered with the device." },
	{ "timewait",
	  "The time after a close for which the CM keeps the connection's state, so that packets "
	  "still in flight cannot reach a new connection. A run predicts its length. One that ends "
	  "early, or is missing because it never ends, fails its attempt; a late one does not." },
	{ "id", "The CM's handle for one end of a connection, like a socket." },
	{ "QPN", "The number of a queue pair, which its data packets carry." },
	{ "comm ID", "The number by which the CM's packets name one end of a connection." },
	{ "private data", "Bytes of the program's own that travel in a CM packet." },
	{ "statelessly", "Answered by a CM that no longer had the connection." },
	{ "ADDR_RESOLVED", "The event that the server's address was resolved to an RDMA port." },
	{ "ROUTE_RESOLVED", "The event that a path to the server was found." },
	{ "CONNECT_REQUEST", "The event by which the server's program learns of a request." },
	{ "DISCONNECTED", "The event that the other end asked to close or answered this end's "
			  "request, or that the CM gave up waiting for that answer." },
	{ "TIMEWAIT_EXIT", "The event that the CM's wait after the close is over." },
	{ "closer", "The end that asks to disconnect." },
	{ "window", "The most connections that may be connecting, or disconnecting, at one time." },
	{ "P_Key", "The InfiniBand partition that the connections use." },
	{ "response timeout",
	  "How long the CM waits for an answer before it resends. Like the other timers it is an "
	  "exponent: n stands for 4.096 us times 2 to the power n, so 20 is 4.3 s." },
	{ "ACK timeout", "How long the device waits for data to be acknowledged before it resends, "
			 "as an exponent." },
	{ "packet lifetime", "The longest that a packet is taken to spend on the path, as an "
			     "exponent. It lengthens the CM's waits." },
	{ "retries", "Packets that the CM sent again because no answer had come in time." },
	{ "longest stall", "The longest that cmstress itself was too busy to read events. The "
			   "measured times include such waits." },
};

_Static_assert(COUNT_OF(words) + CM_MESSAGE_COUNT <= 64, "each has a bit in explained_terms.words");

const char *terms_outcome(enum outcome outcome)
{
	return outcomes[outcome];
}

const char *terms_step(enum step step)
{
	return steps[step];
}

const char *terms_message(enum cm_message message)
{
	return messages[message];
}

/* Returns a copy with a space in place of each tag. The caller frees it. */
static char *without_tags(const char *html)
{
	char *text = memory_new(strlen(html) + 1, 1), *to = text;
	bool in_tag = false;

	for (; *html; html++) {
		if (*html == '<')
			*to++ = ' ';
		if (*html == '<' || *html == '>')
			in_tag = *html == '<';
		else if (!in_tag)
			*to++ = *html;
	}
	return text;
}

static bool continues_word(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_';
}

/* Finds the whole word or its plural. One in lower case may also begin with a capital. */
static bool has_word(const char *text, const char *word)
{
	for (const char *at = text; *at && (at = strstr(at + 1, word + 1));) {
		const char *start = at - 1, *end = start + strlen(word);

		if ((*start == *word || *start == toupper((unsigned char)*word)) &&
		    (start == text || !continues_word(start[-1])) &&
		    !continues_word(end[*end == 's']))
			return true;
	}
	return false;
}

/* Whether @word is in @text for the first time. If so, this sets its bit. */
static bool is_new(const char *text, const char *word, uint64_t *explained, size_t bit)
{
	if (*explained >> bit & 1 || !has_word(text, word))
		return false;
	*explained |= UINT64_C(1) << bit;
	return true;
}

void terms_explain(const char *html, struct explained_terms *explained,
		   const struct summary_sink *sink)
{
	char *text = without_tags(html);

	for (enum cm_message message = 0; message < CM_MESSAGE_COUNT; message++)
		if (is_new(text, cm_message_titles[message], &explained->words,
			   COUNT_OF(words) + message))
			sink->line(sink->context, cm_message_titles[message], messages[message]);
	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (is_new(text, words[i].word, &explained->words, i))
			sink->line(sink->context, words[i].word, words[i].meaning);
	for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		if (is_new(text, outcome_names[outcome], &explained->outcomes, outcome))
			sink->line(sink->context, outcome_names[outcome], outcomes[outcome]);
	free(text);
}
