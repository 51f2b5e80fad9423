// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/explore/call_flows.h"

#include <string.h>

#define FIRST_JUDGED_PORT 7
#define USUAL_QKEY "0x01234567"

/* What one end asks for in its connect or its accept. */
struct asked {
	unsigned int responder_resources, initiator_depth, retry_count, rnr_retry, flow_control;
	struct words data;
};

/* The choices that the two ends of a flow share. */
struct rendezvous {
	const char *family, *address;
	struct words ps;
	unsigned int port;
	size_t listener;
};

unsigned int dice_roll(struct call_dice *dice, size_t count)
{
	return (unsigned int)(random_next(&dice->random) % count);
}

bool dice_percent(struct call_dice *dice, unsigned int percent)
{
	return dice_roll(dice, 100) < percent;
}

struct words dice_pick(struct call_dice *dice, const char *words)
{
	size_t count = 1;

	for (const char *at = words; *at; at++)
		count += *at == ' ';
	for (unsigned int skipped = dice_roll(dice, count); skipped; skipped--)
		words = strchr(words, ' ') + 1;
	return words_format("%.*s", (int)strcspn(words, " "), words);
}

static bool sometimes(const struct call_flow *flow, unsigned int percent)
{
	return dice_percent(flow->dice, percent);
}

static bool is_on(const struct call_flow *flow, enum transport transport)
{
	return flow->dice->transport == transport;
}

static PRINTF_LIKE(3, 4) struct flow_step *step(struct call_flow *flow, size_t id,
						const char *format, ...)
{
	struct flow_step *added = &flow->steps[min_u64(flow->count, FLOW_MOST_STEPS - 1)];
	va_list arguments;

	flow->count = (size_t)(added - flow->steps) + 1;
	*added = (struct flow_step){ .id = id };
	va_start(arguments, format);
	text_vformat(added->call, sizeof(added->call), format, arguments);
	va_end(arguments);
	return added;
}

/* Adds to what the last step must bring. */
static PRINTF_LIKE(2, 3) void check(struct call_flow *flow, const char *format, ...)
{
	struct flow_step *last = &flow->steps[flow->count - 1];
	va_list arguments;

	va_start(arguments, format);
	text_vappend(last->checks, sizeof(last->checks), format, arguments);
	va_end(arguments);
}

static size_t name_id(struct call_flow *flow, const struct flow_id *like)
{
	struct flow_id *id = &flow->ids[flow->id_count];

	*id = *like;
	id->has_qp = false;
	text_copy(id->name, sizeof(id->name),
		  words_format("%c%u", (char)('a' + flow->id_count), flow->number + 1).text);
	return flow->id_count++;
}

static size_t create(struct call_flow *flow, const struct rendezvous *where, enum role end)
{
	/* iWARP needs a QP to connect, and only the library moves one through its states. */
	const bool needs_library = flow->is_judged && is_on(flow, TRANSPORT_IWARP);
	struct flow_id like = { .end = end, .family = where->family };
	size_t id;

	like.is_datagram = strstr(where->ps.text, "ud") || strstr(where->ps.text, "ipoib");
	if (strchr(where->ps.text, ' ') || (!needs_library && sometimes(flow, 65)))
		like.via = VIA_KERNEL;
	id = name_id(flow, &like);
	step(flow, id, "create_id%s%s%s ps=%s", end == ROLE_SERVER ? " at=server" : "",
	     like.via == VIA_KERNEL ? " via=kernel" : "", flow->is_judged ? " channel=4" : "",
	     where->ps.text);
	return id;
}

static struct rendezvous choose_rendezvous(struct call_flow *flow, bool is_datagram)
{
	const struct call_dice *dice = flow->dice;
	struct rendezvous where = { .family = "ipv4", .address = "own", .port = flow->port };
	const bool has_ip =
		dice->has[HOST_IPV4] || dice->has[HOST_IPV6] || dice->has[HOST_LINK_LOCAL];

	if (!has_ip || (is_on(flow, TRANSPORT_INFINIBAND) && sometimes(flow, 30))) {
		where.family = "gid";
	} else if (dice->has[HOST_IPV6] && (!dice->has[HOST_IPV4] || sometimes(flow, 25))) {
		where.family = "ipv6";
	} else if (dice->has[HOST_LINK_LOCAL] &&
		   (!dice->has[HOST_IPV4] || (!flow->is_judged && sometimes(flow, 12)))) {
		where.family = "ipv6";
		where.address = "link-local";
	}
	where.ps = words_format(is_datagram ? "udp" : "tcp");
	if (flow->is_judged)
		where.port = FIRST_JUDGED_PORT +
			     dice_roll(flow->dice, CALL_PORTS - FIRST_JUDGED_PORT + 1);
	else if (is_datagram && is_on(flow, TRANSPORT_INFINIBAND) && sometimes(flow, 30))
		where.ps = words_format("ipoib");
	else if (sometimes(flow, 15))
		where.ps = words_format(
			"ib qp_type=%s",
			dice_pick(flow->dice, is_datagram ? "ud" : "rc uc xrc-send xrc-recv").text);
	return where;
}

static enum role any_end(const struct call_flow *flow)
{
	return sometimes(flow, 50) ? ROLE_SERVER : ROLE_CLIENT;
}

/* A listener that @lags gets a channel of its own, whose events can then be left unread. */
static void start_listener(struct call_flow *flow, struct rendezvous *where, bool lags)
{
	const size_t id = create(flow, where, any_end(flow));
	/* cma_ib_new_udp_id() finds no device for a request to the wildcard GID, and refuses it. */
	const bool is_wildcard = sometimes(flow, 40) &&
				 !(flow->ids[id].is_datagram && !strcmp(where->family, "gid"));

	flow->ids[id].is_passive = true;
	where->listener = id;
	if (lags)
		step(flow, id, "migrate_id channel=3");
	if (sometimes(flow, 15))
		step(flow, id, "set_option option=%s value=1",
		     dice_pick(flow->dice, "reuseaddr afonly").text);
	step(flow, id, "bind_addr family=%s address=%s port=%u", where->family,
	     is_wildcard ? "any" : where->address, where->port);
	/* iWARP drops what a backlog has no room for, and the other end then waits for seconds. */
	step(flow, id,
	     lags && !is_on(flow, TRANSPORT_IWARP) && sometimes(flow, 50) ? "listen backlog=1" :
									    "listen");
	flow->listening = flow->count;
}

static size_t start_active(struct call_flow *flow, const struct rendezvous *where)
{
	const enum role there = flow->ids[where->listener].end;
	const enum role other = there == ROLE_SERVER ? ROLE_CLIENT : ROLE_SERVER;
	/* On iWARP an end must know of each connect to its listeners, to end those safely. */
	const bool crosses =
		flow->is_judged || (!is_on(flow, TRANSPORT_IWARP) && sometimes(flow, 60));
	const size_t id = create(flow, where, crosses ? other : there);
	const unsigned int bind = dice_roll(flow->dice, 6);

	if (!flow->is_judged && sometimes(flow, 20))
		step(flow, id, "set_option option=%s",
		     sometimes(flow, 50) ? "tos value=96" : "ack-timeout value=9");
	if (bind < 2)
		step(flow, id, "bind_addr family=%s address=%s", where->family,
		     bind || flow->is_judged ? where->address : "any");
	step(flow, id, "resolve_addr to=%s family=%s address=%s port=%u%s%s", role_names[there],
	     where->family, where->address, where->port, bind == 2 ? " from=" : "",
	     bind == 2 ? where->address : "");
	step(flow, id, "event ADDR_RESOLVED");
	return id;
}

static size_t resolve(struct call_flow *flow, const struct rendezvous *where)
{
	const size_t id = start_active(flow, where);

	step(flow, id, "resolve_route");
	step(flow, id, "event ROUTE_RESOLVED");
	return id;
}

static void add_qp(struct call_flow *flow, size_t id)
{
	struct flow_id *made = &flow->ids[id];

	if (!is_on(flow, TRANSPORT_IWARP) && (made->via == VIA_KERNEL || !sometimes(flow, 50)))
		return;
	made->has_qp = made->via == VIA_LIBRARY;
	step(flow, id, made->has_qp && sometimes(flow, 20) ? "create_qp_ex" : "create_qp");
}

static struct asked ask(struct call_flow *flow, size_t id, const char *call)
{
	struct call_dice *dice = flow->dice;
	struct asked asked = { .responder_resources = dice_roll(dice, dice->most_depth + 1) };

	asked.initiator_depth = dice_roll(dice, dice->most_depth + 1);
	asked.retry_count = 1 + dice_roll(dice, 7);
	asked.rnr_retry = dice_roll(dice, 8);
	asked.flow_control = dice_roll(dice, 2);
	/* A request to a GID has no header, so its first bytes must not look like one. */
	asked.data = words_format("data=0000%06x", dice_roll(dice, 1 << 24));
	if (flow->ids[id].is_datagram || (!flow->is_judged && sometimes(flow, 70)))
		step(flow, id, "%s %s", call, asked.data.text);
	else
		step(flow, id,
		     "%s responder_resources=%u initiator_depth=%u retry_count=%u rnr_retry=%u "
		     "flow_control=%u %s",
		     call, asked.responder_resources, asked.initiator_depth, asked.retry_count,
		     asked.rnr_retry, asked.flow_control, asked.data.text);
	return asked;
}

static void check_event(struct call_flow *flow, const struct asked *asked)
{
	check(flow, " %s", asked->data.text);
	if (!is_on(flow, TRANSPORT_IWARP) && !flow->ids[0].is_datagram)
		check(flow,
		      " responder_resources=%u initiator_depth=%u rnr_retry=%u flow_control=%u",
		      asked->initiator_depth, asked->responder_resources, asked->rnr_retry,
		      asked->flow_control);
}

static size_t take_request(struct call_flow *flow, const struct rendezvous *where,
			   const struct asked *asked)
{
	const size_t id = name_id(flow, &flow->ids[where->listener]);

	step(flow, where->listener, "event CONNECT_REQUEST id=%s", flow->ids[id].name);
	check_event(flow, asked);
	return id;
}

static void check_qp(struct call_flow *flow, size_t id, unsigned int reads,
		     const struct asked *request, const struct asked *peers)
{
	if (!flow->is_judged || is_on(flow, TRANSPORT_IWARP))
		return;
	step(flow, id, "init_qp_attr state=rts");
	check(flow, " max_rd_atomic=%u retry_count=%u rnr_retry=%u", reads, request->retry_count,
	      peers->rnr_retry);
}

static void finish_handshake(struct call_flow *flow, size_t active, size_t passive,
			     const struct asked *request)
{
	const bool sends =
		flow->is_judged && !is_on(flow, TRANSPORT_IWARP) && flow->ids[active].has_qp;
	struct asked reply;

	add_qp(flow, passive);
	reply = ask(flow, passive, "accept");
	if (flow->ids[active].has_qp || is_on(flow, TRANSPORT_IWARP)) {
		step(flow, active, "event ESTABLISHED");
		check_event(flow, &reply);
	} else {
		step(flow, active, "event CONNECT_RESPONSE");
		check_event(flow, &reply);
		check_qp(flow, active, reply.responder_resources, request, &reply);
		if (!flow->is_judged && sometimes(flow, 25))
			step(flow, passive, "notify");
		step(flow, active, "establish");
	}
	step(flow, passive, "event ESTABLISHED");
	check_qp(flow, passive, reply.initiator_depth, request, request);
	if (sends && flow->ids[passive].has_qp) {
		step(flow, passive, "send %s", reply.data.text);
		step(flow, active, "receive");
		check(flow, " %s", reply.data.text);
	}
}

static void destroy_all(struct call_flow *flow)
{
	const size_t first = flow->is_judged ? 0 : dice_roll(flow->dice, flow->id_count);

	for (size_t i = 0; i < flow->id_count; i++)
		step(flow, (first + i) % flow->id_count, "destroy_id");
}

static void converse(struct call_flow *flow, const struct rendezvous *where, size_t active)
{
	struct asked request;
	size_t passive, closer, other;

	add_qp(flow, active);
	if (flow->is_judged && flow->ids[active].has_qp)
		step(flow, active, "post_recv");
	request = ask(flow, active, "connect");
	passive = take_request(flow, where, &request);
	if (sometimes(flow, 15)) {
		step(flow, passive, "reject data=c0de");
		step(flow, active, "event REJECTED");
		check(flow, is_on(flow, TRANSPORT_IWARP) ? "" : " status=28 data=c0de");
		return;
	}
	finish_handshake(flow, active, passive, &request);
	/* A DREQ may overtake the RTU, so the end that has seen both closes. */
	closer = flow->is_judged || sometimes(flow, 50) ? passive : active;
	other = closer == passive ? active : passive;
	step(flow, closer, "disconnect");
	step(flow, other, "event DISCONNECTED");
	step(flow, other, "disconnect")->may_fail = is_on(flow, TRANSPORT_IWARP);
	step(flow, closer, "event DISCONNECTED");
}

static void make_connection(struct call_flow *flow)
{
	struct rendezvous where = choose_rendezvous(flow, false);

	start_listener(flow, &where, false);
	converse(flow, &where, resolve(flow, &where));
}

static void make_datagram(struct call_flow *flow)
{
	struct rendezvous where = choose_rendezvous(flow, true);
	struct asked request;
	size_t active, passive;

	start_listener(flow, &where, false);
	active = resolve(flow, &where);
	request = ask(flow, active, "connect");
	passive = take_request(flow, &where, &request);
	if (sometimes(flow, 25)) {
		step(flow, passive, "reject data=c0de");
		step(flow, active, "event UNREACHABLE");
		check(flow, " status=2 data=c0de");
		return;
	}
	step(flow, passive, "accept qpn=%u data=c0de", flow->number);
	step(flow, active, "event ESTABLISHED");
	check(flow, " qpn=%u qkey=" USUAL_QKEY " data=c0de", flow->number);
}

static void make_multicast(struct call_flow *flow)
{
	struct rendezvous where = choose_rendezvous(flow, true);
	size_t id;

	/* Soft-RoCE and most adapters have no IPv6 groups. */
	if (is_on(flow, TRANSPORT_ROCE) && flow->dice->has[HOST_IPV4]) {
		where.family = "ipv4";
		where.address = "own";
	}
	for (unsigned int members = 1 + sometimes(flow, 40); members; members--) {
		id = create(flow, &where, flow->id_count ? flow->ids[0].end : any_end(flow));
		step(flow, id, "bind_addr family=%s address=%s", where.family, where.address);
		add_qp(flow, id);
		step(flow, id, "join_multicast family=%s group=1%s", where.family,
		     sometimes(flow, 25) ? " flags=send-only" : "");
		step(flow, id, "event MULTICAST_JOIN");
	}
	for (id = 0; id < flow->id_count; id++)
		if (sometimes(flow, 70))
			step(flow, id, "leave_multicast family=%s group=1", where.family);
}

/* Any GID of the subnet resolves, so only the subnet administrator can say that no port has it. */
static void ask_twice_for_route(struct call_flow *flow, size_t id)
{
	step(flow, id, "event ADDR_RESOLVED");
	for (int times = 0; times < 2; times++) {
		step(flow, id, "resolve_route");
		step(flow, id, "event ROUTE_ERROR");
	}
}

/* A lookup that waits, or fails, and then one that works. */
static void make_lookups(struct call_flow *flow)
{
	struct call_dice *dice = flow->dice;
	const struct rendezvous where = choose_rendezvous(flow, sometimes(flow, 20));
	const size_t id = create(flow, &where, any_end(flow));

	for (unsigned int left = 1 + dice_roll(dice, 2); left; left--) {
		const struct words address =
			dice_pick(dice, "absent absent absent unroutable other loopback any");
		const bool is_short = sometimes(flow, 60);

		step(flow, id, "resolve_addr to=server family=%s address=%s%s", where.family,
		     address.text, is_short ? " timeout_ms=1" : "");
		if (!strcmp(where.family, "gid"))
			ask_twice_for_route(flow, id);
		else if (is_short && sometimes(flow, 70))
			step(flow, id, "event ADDR_ERROR");
	}
	step(flow, id, "resolve_addr to=%s family=%s address=%s", role_names[any_end(flow)],
	     where.family, where.address);
	step(flow, id, "event ADDR_RESOLVED");
	step(flow, id, "resolve_route timeout_ms=%s", dice_pick(dice, "1 2000").text);
	step(flow, id, "event ROUTE_RESOLVED");
	step(flow, id, "resolve_route");
}

/* A program that has its path from elsewhere, as from ibacm. */
static void make_given_path(struct call_flow *flow)
{
	struct rendezvous where = choose_rendezvous(flow, false);
	size_t scout, active;

	start_listener(flow, &where, false);
	scout = resolve(flow, &where);
	if (flow->ids[scout].via == VIA_KERNEL)
		step(flow, scout, "query what=path");
	active = start_active(flow, &where);
	if (sometimes(flow, 40))
		step(flow, active, "set_option option=path flaw=%s",
		     dice_pick(flow->dice, "flags sgid pkey mtu").text);
	else
		step(flow, active, "set_option option=path");
	step(flow, active, "event ROUTE_RESOLVED");
	converse(flow, &where, active);
}

/* Requests that nobody has read, and more than the listener has room for. */
static void make_backlog(struct call_flow *flow)
{
	struct rendezvous where = choose_rendezvous(flow, sometimes(flow, 30));
	size_t actives[2];

	start_listener(flow, &where, true);
	step(flow, where.listener, "pause_events");
	for (size_t i = 0; i < COUNT_OF(actives); i++) {
		actives[i] = resolve(flow, &where);
		add_qp(flow, actives[i]);
	}
	for (size_t i = 0; i < COUNT_OF(actives); i++)
		step(flow, actives[i], "connect%s", sometimes(flow, 40) ? " qpn=1" : "");
	step(flow, where.listener, "wait 5ms");
}

/* Several ids that want one port. */
static void make_shared_port(struct call_flow *flow)
{
	struct call_dice *dice = flow->dice;
	const struct rendezvous where = choose_rendezvous(flow, sometimes(flow, 20));
	const enum role end = any_end(flow);

	for (unsigned int left = 2 + dice_roll(dice, 2); left; left--) {
		const size_t id = create(flow, &where, end);
		const struct words family = dice_pick(
			dice, is_on(flow, TRANSPORT_INFINIBAND) ? "ipv4 ipv6 gid" : "ipv4 ipv6");

		if (sometimes(flow, 60))
			step(flow, id, "set_option option=reuseaddr");
		if (sometimes(flow, 40))
			step(flow, id, "set_option option=afonly value=%u", dice_roll(dice, 2));
		step(flow, id, "bind_addr family=%s address=%s port=%u", family.text,
		     dice_pick(dice, "any any own own loopback").text, where.port);
		if (sometimes(flow, 60))
			step(flow, id, "listen");
	}
	for (size_t id = 0; id < flow->id_count; id++)
		step(flow, id, "listen");
}

static void make_endpoints(struct call_flow *flow)
{
	const struct rendezvous where = choose_rendezvous(flow, false);
	const size_t listener =
		name_id(flow, &(struct flow_id){ .end = any_end(flow), .family = where.family });
	const size_t active =
		name_id(flow, &(struct flow_id){ .end = any_end(flow), .family = where.family });
	const size_t passive = name_id(flow, &flow->ids[listener]);
	const char *there = role_names[flow->ids[listener].end];

	step(flow, listener, "create_ep at=%s family=%s port=%u", there, where.family, where.port);
	step(flow, listener, "listen");
	step(flow, active, "create_ep at=%s to=%s family=%s port=%u",
	     role_names[flow->ids[active].end], there, where.family, where.port);
	step(flow, active, "migrate_id channel=1");
	step(flow, active, "connect");
	step(flow, listener, "wait 20ms");
	step(flow, listener, "get_request id=%s", flow->ids[passive].name);
	step(flow, passive, "accept");
	step(flow, active, "event ESTABLISHED");
	step(flow, passive, "destroy_ep");
}

void call_flow_make(struct call_flow *flow)
{
	static const struct {
		void (*make)(struct call_flow *flow);
		unsigned int weight, iwarp_weight;
		bool can_be_judged;
	} kinds[] = {
		{ make_connection, 28, 57, true },   { make_datagram, 12, 0, true },
		{ make_multicast, 18, 1, false },    { make_lookups, 14, 10, false },
		{ make_given_path, 7, 2, false },    { make_backlog, 8, 15, false },
		{ make_shared_port, 11, 15, false }, { make_endpoints, 2, 0, false },
	};
	size_t kind;

	do {
		unsigned int left = dice_roll(flow->dice, 100);

		for (kind = 0; kind + 1 < COUNT_OF(kinds); kind++) {
			const unsigned int weight = is_on(flow, TRANSPORT_IWARP) ?
							    kinds[kind].iwarp_weight :
							    kinds[kind].weight;

			if (left < weight)
				break;
			left -= weight;
		}
	} while (flow->is_judged && !kinds[kind].can_be_judged);
	kinds[kind].make(flow);
	destroy_all(flow);
}
