// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/legs.h"

#include "cm/timers.h"

static uint64_t less(uint64_t wait_ns, uint64_t held_ns)
{
	return wait_ns == UNSET || held_ns == UNSET ? UNSET : wait_ns - min_u64(wait_ns, held_ns);
}

static bool spans_a_resend(uint64_t ns, const struct conn_record *sender)
{
	return ns != UNSET && sender->interval_ms &&
	       ns + CM_EARLY_TOLERANCE >= sender->interval_ms * MS;
}

/* Any other outcome, such as a reject or a signal, does not show that a message was lost. */
static bool waited_in_vain(const struct conn_record *record)
{
	return record->outcome == OUTCOME_UNREACHABLE ||
	       record->outcome == OUTCOME_CONNECT_TIMEOUT ||
	       record->outcome == OUTCOME_DREQ_TIMEOUT ||
	       record->outcome == OUTCOME_DISCONNECT_TIMEOUT;
}

static void count(struct legs *legs, bool late, bool unheard)
{
	legs->sent++;
	legs->late += late;
	legs->unheard += unheard;
}

/*
 * Finds the late message without comparing the ends' clocks. The REP is part of both round trips,
 * REQ to REP and REP to RTU, while the REQ and the RTU are each part of only one.
 */
static uint64_t count_handshake(const struct conn_record *client, const struct conn_record *server,
				struct legs *from)
{
	const uint64_t first_ns = less(conn_record_span_ns(client, MARK_SENT, MARK_REPLY),
				       conn_record_span_ns(server, MARK_START, MARK_SENT));
	const uint64_t rtu_wait_ns = conn_record_span_ns(server, MARK_SENT, MARK_ESTABLISHED);
	const uint64_t second_ns =
		less(rtu_wait_ns, conn_record_span_ns(client, MARK_REPLY, MARK_ESTABLISHED));
	const bool first_late = spans_a_resend(first_ns, server),
		   second_late = spans_a_resend(second_ns, server);
	const bool gave_up = waited_in_vain(client) || waited_in_vain(server);

	if (client->at_ns[MARK_SENT])
		count(&from[ROLE_CLIENT], first_late && !second_late,
		      gave_up && !server->at_ns[MARK_START]);
	if (server->at_ns[MARK_SENT])
		count(&from[ROLE_SERVER], first_late && second_late,
		      gave_up && !client->at_ns[MARK_REPLY]);
	if (client->at_ns[MARK_ESTABLISHED])
		count(&from[ROLE_CLIENT], second_late && !first_late,
		      gave_up && !server->at_ns[MARK_ESTABLISHED]);
	/*
	 * The client may note that it is established after its RTU has left, so second_ns can be
	 * shorter than the path. The server's whole wait cannot.
	 */
	return min_u64(first_ns, rtu_wait_ns);
}

/* Both ends were established at about the same moment, which relates their clocks. */
static uint64_t count_close(const struct conn_result *conn, enum role role, struct legs *from)
{
	const struct conn_record *closer = &conn->end[role].record,
				 *responder = &conn->end[!role].record;
	const uint64_t there_ns =
		less(conn_record_span_ns(responder, MARK_ESTABLISHED, MARK_DISCONNECTED),
		     conn_record_span_ns(closer, MARK_ESTABLISHED, MARK_CLOSE));
	const uint64_t trip_ns =
		waited_in_vain(closer) ?
			UNSET :
			less(conn_record_span_ns(closer, MARK_CLOSE, MARK_DISCONNECTED),
			     conn_record_span_ns(responder, MARK_DISCONNECTED, MARK_CLOSE));
	const bool late = spans_a_resend(trip_ns, closer);
	const bool dreq_late = late && there_ns != UNSET && there_ns > closer->interval_ms * MS / 2;

	count(&from[role], dreq_late,
	      waited_in_vain(closer) && !responder->at_ns[MARK_DISCONNECTED]);
	if (responder->at_ns[MARK_DISCONNECTED] && responder->at_ns[MARK_CLOSE])
		count(&from[!role], late && !dreq_late, waited_in_vain(closer));
	return trip_ns;
}

uint64_t legs_count(const struct conn_result *conn, struct legs from[ROLE_COUNT])
{
	const uint64_t trip_ns = count_handshake(&conn->end[ROLE_CLIENT].record,
						 &conn->end[ROLE_SERVER].record, from);
	const enum closer closer = conn_result_closer(conn);

	/* If both ends close, we cannot tell which message ended each one's wait. */
	if (closer != CLOSER_CLIENT && closer != CLOSER_SERVER)
		return trip_ns;
	return min_u64(
		trip_ns,
		count_close(conn, closer == CLOSER_CLIENT ? ROLE_CLIENT : ROLE_SERVER, from));
}
