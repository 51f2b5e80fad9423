// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "calls/history.h"

#include <infiniband/verbs.h>
#include <sys/socket.h>

/* Setting the path takes the place of resolving the route, and brings the same event. */
static enum call_op counts_as(const struct call *call)
{
	if (call->op == CALL_SET_OPTION && call->values.of[ARG_OPTION] == CALL_OPTION_PATH)
		return CALL_RESOLVE_ROUTE;
	return call->op == CALL_REJECT_ECE ? CALL_REJECT : call->op;
}

/* Soft-RoCE's QP1 fails for good if it is given an IPv6 MAD that has no route through its port. */
static bool is_off_the_fabric(const struct call *resolve)
{
	const enum call_address address = call_value(resolve, ARG_ADDRESS, ADDRESS_OWN);

	if (address == ADDRESS_ANY || address == ADDRESS_LOOPBACK || address == ADDRESS_OTHER)
		return call_value(resolve, ARG_FAMILY, AF_INET6) == AF_INET6;
	return address == ADDRESS_ABSENT || address == ADDRESS_UNROUTABLE;
}

static bool names_an_interface(const struct call *resolve)
{
	const enum call_address address = call_value(resolve, ARG_ADDRESS, ADDRESS_OWN);

	if (address == ADDRESS_ABSENT)
		return call_value(resolve, ARG_FAMILY, AF_INET6) == AF_INET6;
	return address == ADDRESS_LINK_LOCAL || address == ADDRESS_UNSCOPED;
}

static uint32_t group_bit(const struct call *call)
{
	return 1U << call_value(call, ARG_GROUP, 1);
}

void history_begin(struct id_history *history, const struct call *call)
{
	history->calls[counts_as(call)]++;
	if (call->op == CALL_JOIN_MULTICAST)
		history->groups |= group_bit(call);
	if (call->op == CALL_RESOLVE_ADDR && is_off_the_fabric(call))
		history->aims_nowhere = true;
	if (call->op == CALL_RESOLVE_ADDR && call_value(call, ARG_ADDRESS, 0) == ADDRESS_UNSCOPED)
		history->lacks_interface = true;
}

void history_end(struct id_history *history, const struct call *call, bool started_nothing)
{
	if (call->op == (started_nothing ? CALL_JOIN_MULTICAST : CALL_LEAVE_MULTICAST))
		history->groups &= ~group_bit(call);
	/* ucma_process_join() can fail after it has joined, and its event may have been read. */
	if (call->op == CALL_MIGRATE_ID || (started_nothing && call->op != CALL_JOIN_MULTICAST))
		history->calls[counts_as(call)]--;
}

static bool is_connecting(const struct id_history *history)
{
	return history->calls[CALL_CONNECT] || history->calls[CALL_ACCEPT];
}

static bool has_ended(const struct id_history *history)
{
	return history->events[ON_DISCONNECTED] || history->events[ON_REJECTED];
}

/* Whether a call has been made that gives the kernel cause for one more such event. */
static bool has_cause(const struct id_history *history, enum call_event event)
{
	const uint32_t *calls = history->calls, *events = history->events;

	switch (event) {
	case ON_ADDR_RESOLVED:
	case ON_ADDR_ERROR:
		/* cma_sidr_rep_handler() reports a wrong Q_Key as an address error. */
		if (event == ON_ADDR_ERROR && history->is_datagram && calls[CALL_CONNECT])
			return true;
		return events[ON_ADDR_RESOLVED] + events[ON_ADDR_ERROR] < calls[CALL_RESOLVE_ADDR];
	case ON_ROUTE_RESOLVED:
	case ON_ROUTE_ERROR:
		return events[ON_ROUTE_RESOLVED] + events[ON_ROUTE_ERROR] <
		       calls[CALL_RESOLVE_ROUTE];
	case ON_CONNECT_REQUEST:
		return calls[CALL_LISTEN];
	case ON_CONNECT_RESPONSE:
		return calls[CALL_CONNECT];
	case ON_MULTICAST_JOIN:
	case ON_MULTICAST_ERROR:
		return calls[CALL_JOIN_MULTICAST];
	case ON_UNREACHABLE:
		/* cma_netevent_callback() raises this event once the route is known. */
		return is_connecting(history) || calls[CALL_RESOLVE_ROUTE];
	case ON_CONNECT_ERROR:
	case ON_REJECTED:
	case ON_ESTABLISHED:
	case ON_DISCONNECTED:
	case ON_TIMEWAIT_EXIT:
		return is_connecting(history);
	case ON_DEVICE_REMOVAL:
	case ON_ADDR_CHANGE:
	case ON_UNKNOWN:
		break;
	}
	return true;
}

static bool comes_once(enum call_event event)
{
	return event == ON_ADDR_RESOLVED || event == ON_ROUTE_RESOLVED ||
	       event == ON_CONNECT_RESPONSE || event == ON_ESTABLISHED || event == ON_REJECTED ||
	       event == ON_DISCONNECTED || event == ON_TIMEWAIT_EXIT || event == ON_DEVICE_REMOVAL;
}

static const char *why_impossible(const struct id_history *history, enum call_event event)
{
	if (!has_cause(history, event))
		return "came although no call that can cause it had been made";
	if (comes_once(event) && history->events[event])
		return "came twice";
	/* ucma_set_ib_path() raises its event itself, whatever has become of the id. */
	if (history->events[ON_DEVICE_REMOVAL] && event != ON_ROUTE_RESOLVED)
		return "came after DEVICE_REMOVAL";
	if ((event == ON_CONNECT_RESPONSE || event == ON_ESTABLISHED) && has_ended(history))
		return "came after the connection had ended";
	if (event == ON_DISCONNECTED && history->events[ON_TIMEWAIT_EXIT])
		return "came after TIMEWAIT_EXIT";
	if (event == ON_ADDR_RESOLVED && history->events[ON_ROUTE_RESOLVED])
		return "came after ROUTE_RESOLVED";
	return NULL;
}

const char *history_take(struct id_history *history, enum call_event event)
{
	const char *why = why_impossible(history, event);

	history->events[event]++;
	return why;
}

bool history_awaits(const struct id_history *history, enum call_event event)
{
	if (event == ON_DISCONNECTED && !history->events[ON_ESTABLISHED] &&
	    !history->events[ON_CONNECT_RESPONSE])
		return false;
	if (event != ON_TIMEWAIT_EXIT && (has_ended(history) || history->events[ON_UNREACHABLE]))
		return false;
	return !why_impossible(history, event);
}

bool history_is_unanswered(const struct id_history *history)
{
	return is_connecting(history) && !history->events[ON_CONNECT_RESPONSE] &&
	       !history->events[ON_ESTABLISHED] && !has_ended(history);
}

static bool notify_meets_known_fault(const struct id_history *history, const struct call *call)
{
	if (has_ended(history))
		return false;
	switch (call_value(call, ARG_TYPE, IBV_EVENT_COMM_EST)) {
	/* cm_establish() leaves the REP for a worker to cancel, which does not if the state moves on. */
	case IBV_EVENT_COMM_EST:
		return history->is_request && !history->events[ON_ESTABLISHED];
	/* cm_migrate() overwrites the connection's address vector, and so leaks its GID reference. */
	case IBV_EVENT_PATH_MIG:
		return is_connecting(history);
	default:
		return false;
	}
}

bool history_meets_known_fault(const struct id_history *history, const struct call *call)
{
	const uint32_t *calls = history->calls;

	switch (counts_as(call)) {
	/* cm_send_rej_locked() leaves the message to be resent, and the id's destruction waits. */
	case CALL_ACCEPT:
		return history_is_unanswered(history) || calls[CALL_REJECT] + calls[CALL_ESTABLISH];
	case CALL_REJECT:
	case CALL_ESTABLISH:
		return history_is_unanswered(history);
	case CALL_NOTIFY:
		return notify_meets_known_fault(history, call);
	/* ucma_migrate_id() moves a listener's unread requests, but leaves their ids to be freed. */
	case CALL_MIGRATE_ID:
		return calls[CALL_LISTEN];
	case CALL_LISTEN:
		return calls[CALL_MIGRATE_ID];
	/*
	 * cma_bind_addr() changes an id's interface even when it fails. The kernel files a routed id
	 * by that interface, and leaves an IP multicast group on it.
	 */
	case CALL_RESOLVE_ADDR:
		return (calls[CALL_RESOLVE_ROUTE] || history->groups) && names_an_interface(call);
	case CALL_RESOLVE_ROUTE:
		return history->lacks_interface;
	/* rdma_leave_multicast() ends the newest membership of a group, and ucma frees the one named. */
	case CALL_JOIN_MULTICAST:
		return (history->groups & group_bit(call)) || history->lacks_interface;
	case CALL_CONNECT:
		return history->aims_nowhere ||
		       calls[CALL_ACCEPT] + calls[CALL_REJECT] + calls[CALL_ESTABLISH];
	default:
		return false;
	}
}
