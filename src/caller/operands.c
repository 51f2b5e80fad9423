// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Turns a statement's arguments into what the call takes, for the library and the kernel alike. */
#include <infiniband/sa.h>
#include <rdma/rdma_cma.h>
#include <string.h>

#include "caller/state.h"

#define USUAL_TIMEOUT_MS 2000
#define A_SOURCE (ARG_BIT(ARG_FROM) | ARG_BIT(ARG_FROM_FAMILY) | ARG_BIT(ARG_FROM_PORT))
#define USUAL_PATH_FLAGS (IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL)

uint32_t operand_family(const struct active_call *active)
{
	const enum call_address address = call_value(active->call, ARG_ADDRESS, ADDRESS_OWN);
	const bool is_ipv6 = address >= ADDRESS_LINK_LOCAL && address <= ADDRESS_MAPPED;

	return call_value(active->call, ARG_FAMILY,
			  is_ipv6 ? AF_INET6 : places_usual_family(active->round->places));
}

static bool find(struct active_call *active, struct place place, union padded_address *address)
{
	place.ps = active->id->ps;
	if (!places_address(active->round->places, &place, address))
		active->lacks_address = true;
	return !active->lacks_address;
}

bool operand_local(struct active_call *active, union padded_address *address)
{
	const struct call *call = active->call;
	const enum role end = active->id->end;

	return find(active,
		    (struct place){ .end = end,
				    .family = operand_family(active),
				    .address = call_value(call, ARG_ADDRESS, ADDRESS_OWN),
				    .port = places_port(active->round->places, end,
							call_value(call, ARG_PORT, 0)) },
		    address);
}

bool operand_destination(struct active_call *active, union padded_address *address)
{
	const struct call_round *round = active->round;
	const struct call *call = active->call;
	const uint32_t to = call->values.of[ARG_TO];
	struct place place = { .end = to < CALL_TO_NAME ?
					      to :
					      round->program.names[to - CALL_TO_NAME].end,
			       .family = operand_family(active),
			       .address = call_value(call, ARG_ADDRESS, ADDRESS_OWN) };
	const bool is_here = round->places->ends & 1U << place.end;

	/* These addresses are this host's, where the other end's ports may be anyone's. */
	if (!is_here && (place.address == ADDRESS_ANY || place.address == ADDRESS_LOOPBACK ||
			 place.address == ADDRESS_OTHER))
		place.port =
			places_port(round->places, active->id->end, call_value(call, ARG_PORT, 0));
	else if (to < CALL_TO_NAME || call_has(&call->values, ARG_PORT))
		place.port = places_port(round->places, place.end, call_value(call, ARG_PORT, 0));
	else
		place.port = (uint16_t)(is_here ? round->ports :
						  round->journal->peer_ports)[to - CALL_TO_NAME];
	return find(active, place, address);
}

static bool is_routed_astray(const struct active_call *active)
{
	struct active_call probe = *active;
	union padded_address own, destination;
	union address source;

	if (call_has(&active->call->values, ARG_ADDRESS) || !operand_local(&probe, &own) ||
	    !operand_destination(&probe, &destination) || address_is_gid(&own.address))
		return false;
	return !address_source_for(&destination.address, &source) &&
	       !address_same_host(&source, &own.address);
}

bool operand_source(struct active_call *active, union padded_address *address)
{
	const struct call *call = active->call;
	const enum role end = active->id->end;

	memset(address, 0, sizeof(*address));
	/* Routing may prefer another port of this host, from which the other end takes no request. */
	if (!(call->values.known & A_SOURCE) &&
	    (call->expectation == MAY_FAIL || !is_routed_astray(active)))
		return true;
	return find(
		active,
		(struct place){ .end = end,
				.family = call_value(call, ARG_FROM_FAMILY, operand_family(active)),
				.address = call_value(call, ARG_FROM, ADDRESS_OWN),
				.port = places_port(active->round->places, end,
						    call_value(call, ARG_FROM_PORT, 0)) },
		address);
}

void operand_group(const struct active_call *active, union padded_address *address)
{
	places_group(active->round->places, operand_family(active),
		     call_value(active->call, ARG_GROUP, 1), address);
}

uint32_t operand_timeout_ms(const struct call *call)
{
	return call_value(call, ARG_TIMEOUT_MS, USUAL_TIMEOUT_MS);
}

uint32_t operand_qpn(const struct active_call *active)
{
	struct call_round *round = active->round;
	const struct call *call = active->call;
	uint64_t qpn = active->id->own_qpn;

	if (!qpn || call_has(&call->values, ARG_QPN)) {
		pthread_mutex_lock(&round->lock);
		qpn = CALL_QPNS + round->journal->next_qpn++ % (PLACES_QPNS - CALL_QPNS);
		pthread_mutex_unlock(&round->lock);
		qpn = round->places->hosts[active->id->end].qpn_base +
		      call_value(call, ARG_QPN, (uint32_t)qpn);
	}
	return (uint32_t)qpn | call_value(call, ARG_QPN_HIGH, 0) << 24;
}

void operand_report_qpn(const struct call_round *round, struct call_values *seen, uint32_t qpn)
{
	const enum role ours = round->places->ends & 1U << ROLE_CLIENT ? ROLE_CLIENT : ROLE_SERVER;
	const uint64_t bases[] = { round->places->hosts[!ours].qpn_base,
				   round->places->hosts[ours].qpn_base };

	call_set(seen, ARG_QPN, qpn);
	for (size_t i = 0; i < COUNT_OF(bases); i++) {
		if (qpn - bases[i] >= CALL_QPNS)
			continue;
		call_set(seen, ARG_QPN, (uint32_t)(qpn - bases[i]));
		return;
	}
}

uint8_t operand_data(const struct call *call, uint8_t data[UINT8_MAX + 1])
{
	const struct blob *given = &call->values.data;

	memset(data, 0, UINT8_MAX + 1);
	memcpy(data, given->bytes, given->length);
	return (uint8_t)call_value(call, ARG_LENGTH, given->length);
}

static void make_path(const struct active_call *active, struct option_operand *option)
{
	struct ibv_path_data path = { .flags = USUAL_PATH_FLAGS };

	pthread_mutex_lock(&active->round->lock);
	memcpy(&path.path, active->round->paths[active->id->end][active->id->is_ipv6],
	       sizeof(path.path));
	pthread_mutex_unlock(&active->round->lock);
	switch ((enum call_flaw)call_value(active->call, ARG_FLAW, FLAW_NONE)) {
	case FLAW_FLAGS:
		path.flags = IBV_PATH_FLAG_ALTERNATE;
		break;
	case FLAW_SGID:
		path.path.sgid.raw[sizeof(path.path.sgid.raw) - 2] ^= UINT8_MAX;
		break;
	case FLAW_PKEY:
		path.path.pkey = 0;
		break;
	case FLAW_MTU:
		path.path.mtu = 0;
		break;
	case FLAW_NONE:
		break;
	}
	memcpy(option->value, &path, sizeof(path));
	option->length = sizeof(path);
}

struct option_operand operand_option(const struct active_call *active)
{
	const struct call *call = active->call;
	const uint32_t which = call->values.of[ARG_OPTION], value = call_value(call, ARG_VALUE, 1);
	struct option_operand option = {
		(int)(which >> 8), (int)(which & UINT8_MAX), sizeof(int), { value }
	};

	if (which == CALL_OPTION_PATH) {
		make_path(active, &option);
	} else if (which == RDMA_OPTION_ID_TOS || which == RDMA_OPTION_ID_ACK_TIMEOUT) {
		option.value[0] = 0;
		*(uint8_t *)option.value = (uint8_t)value;
		option.length = sizeof(uint8_t);
	}
	option.length = call_value(call, ARG_LENGTH, (uint32_t)option.length);
	return option;
}

int operand_check_address(struct active_call *active, const union address *actual)
{
	const bool is_peer = active->call->op == CALL_GET_PEER_ADDR;
	union padded_address padded;
	union address *expected = &padded.address, found = *actual;
	uint16_t port;

	if (!(is_peer ? operand_destination : operand_local)(active, &padded))
		return NOT_MADE;
	/* The kernel takes a request's addresses from the packet, which names no interface. */
	if (address_is_link_local(expected) && address_is_link_local(&found))
		found.v6.sin6_scope_id = expected->v6.sin6_scope_id;
	port = address_port(expected);
	if (!address_same_host(expected, &found) || (port && port != address_port(&found)))
		active->complaint = words_format(
			"%s port %u, not %s port %u", address_text(&found, false).text,
			address_port(&found), address_text(expected, false).text, port);
	return 0;
}
