// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Makes a round of random calls: correct sequences, cut short, mixed with other calls, and raced. */
#include <stdlib.h>
#include <string.h>

#include "verify/explore/call_draft.h"

#define JUDGED_FLOW 5
/* A burst makes about this many calls in all. */
#define BURST_CALLS 90
#define CHURN_ROUNDS 6

/* How often each call is made out of turn, for each kind of id. */
static const struct {
	enum call_op op;
	unsigned int connected, datagram;
} weights[] = {
	{ CALL_DESTROY_ID, 3, 3 },	{ CALL_BIND_ADDR, 8, 6 },
	{ CALL_RESOLVE_ADDR, 10, 7 },	{ CALL_RESOLVE_ROUTE, 6, 4 },
	{ CALL_LISTEN, 8, 5 },		{ CALL_CONNECT, 6, 4 },
	{ CALL_ACCEPT, 4, 3 },		{ CALL_REJECT, 3, 2 },
	{ CALL_REJECT_ECE, 1, 1 },	{ CALL_ESTABLISH, 2, 1 },
	{ CALL_NOTIFY, 3, 1 },		{ CALL_DISCONNECT, 5, 2 },
	{ CALL_JOIN_MULTICAST, 3, 18 }, { CALL_LEAVE_MULTICAST, 1, 8 },
	{ CALL_SET_OPTION, 8, 6 },	{ CALL_MIGRATE_ID, 5, 5 },
	{ CALL_INIT_QP_ATTR, 6, 4 },	{ CALL_SET_LOCAL_ECE, 1, 1 },
	{ CALL_GET_REMOTE_ECE, 1, 1 },	{ CALL_GET_LOCAL_ADDR, 1, 1 },
	{ CALL_GET_PEER_ADDR, 1, 1 },	{ CALL_GET_DEVICES, 1, 1 },
	{ CALL_QUERY, 6, 5 },		{ CALL_CREATE_QP, 1, 1 },
	{ CALL_DESTROY_QP, 1, 1 },	{ CALL_MODIFY_QP, 1, 1 },
	{ CALL_GET_CM_EVENT, 2, 2 },	{ CALL_CLOSE_CHANNEL, 1, 1 },
};

/* The values that an argument is given, with its edges, and how often it is given at all. */
static const struct {
	const char *values;
	unsigned int percent;
} edges[ARG_COUNT] = {
	[ARG_CHANNEL] = { "1 2 2 3", 100 },
	[ARG_TO] = { "client server", 100 },
	[ARG_FAMILY] = { "ipv4 ipv4 ipv6 ipv6 ipv6 gid gid 0 1 65535", 45 },
	[ARG_ADDRESS] = { "any any any loopback loopback link-local link-local unscoped mapped "
			  "other absent absent unroutable",
			  60 },
	[ARG_PORT] = { "1 1 2 2 3 4", 60 },
	[ARG_FROM] = { "own own any loopback link-local other absent", 25 },
	[ARG_FROM_FAMILY] = { "ipv4 ipv6 gid 65535", 8 },
	[ARG_FROM_PORT] = { "1 2", 10 },
	[ARG_TIMEOUT_MS] = { "0 1 1 10 4294967295", 30 },
	[ARG_BACKLOG] = { "1 2 1025 2147483647 4294967295", 30 },
	[ARG_RESPONDER_RESOURCES] = { "1 16 254 255", 20 },
	[ARG_INITIATOR_DEPTH] = { "1 16 254 255", 20 },
	[ARG_RETRY_COUNT] = { "0 8 255", 10 },
	[ARG_RNR_RETRY] = { "0 8 255", 10 },
	[ARG_SRQ] = { "1 255", 15 },
	[ARG_FLOW_CONTROL] = { "1 255", 10 },
	[ARG_QPN] = { "0 1", 20 },
	[ARG_QPN_HIGH] = { "1 255", 10 },
	[ARG_QKEY] = { "1 0x01234567 0x80010000", 15 },
	[ARG_DATA] = { "00 0040 0060 ff", 25 },
	[ARG_LENGTH] = { "0 1 56 57 92 93 136 137 148 149 180 181 196 197 219 220 255", 30 },
	[ARG_REASON] = { "1 28 35 255", 20 },
	[ARG_VENDOR_ID] = { "1 0xffffff 0xffffffff", 100 },
	[ARG_OPTIONS] = { "0 0xffffffff", 50 },
	[ARG_TYPE] = { "path-mig 0 4294967295", 35 },
	[ARG_BY] = { "verbs", 50 },
	[ARG_STATE] = { "reset init init rtr rtr rts rts error 4 7 1000 4294967295", 100 },
	[ARG_GROUP] = { "0 1 1 2 2 3", 60 },
	[ARG_FLAGS] = { "full send-only send-only 2", 35 },
	[ARG_OPTION] = { "tos tos reuseaddr reuseaddr afonly afonly ack-timeout path path 4 0x100 "
			 "0x200",
			 100 },
	[ARG_VALUE] = { "0 0 2 20 32 255", 50 },
	[ARG_FLAW] = { "flags sgid pkey mtu", 15 },
	[ARG_WHAT] = { "addr path gid route route unknown", 100 },
	[ARG_FORM] = { "ip ip ip bad-response bad-response bad-response bad-response bad-command "
		       "short-command short-response bad-size",
		       20 },
};

static enum call_op pick_op(struct call_dice *dice, const struct flow_id *id)
{
	for (;;) {
		const size_t row = dice_roll(dice, COUNT_OF(weights));

		if (dice_roll(dice, 18) <
			    (id->is_datagram ? weights[row].datagram : weights[row].connected) &&
		    call_kinds[weights[row].op].vias & 1U << id->via)
			return weights[row].op;
	}
}

static void add_arguments(struct draft_line *line, struct call_dice *dice, const struct flow_id *id,
			  enum call_op op)
{
	const uint64_t arguments = call_kinds[op].takes | ARG_BIT(ARG_FORM);
	/* Most calls have few oddities, so that they get past the first checks. */
	const unsigned int restraint = 1 + dice_roll(dice, 2);

	for (enum call_argument argument = 0; argument < ARG_COUNT; argument++) {
		const unsigned int percent = edges[argument].percent;
		const char *values = edges[argument].values;

		if (!(arguments & ARG_BIT(argument)) || !values ||
		    (id->via == VIA_LIBRARY &&
		     (call_argument_kinds[argument].needs_kernel || argument == ARG_QKEY)))
			continue;
		if (argument == ARG_TO && dice->transport == TRANSPORT_IWARP)
			values = role_names[id->end];
		if (op == CALL_SET_OPTION && argument == ARG_LENGTH)
			values = "0 1 2 4 72 73 144 65536 4194305 2147483648 4294967295";
		if (dice_percent(dice, percent < 100 ? percent / restraint : percent))
			text_append(line->text, sizeof(line->text), " %s=%s",
				    call_argument_kinds[argument].name,
				    dice_pick(dice, values).text);
		else if (argument == ARG_FAMILY && id->family)
			text_append(line->text, sizeof(line->text), " family=%s", id->family);
	}
}

static void add_op(call_draft *draft, struct call_dice *dice, const struct flow_id *id,
		   enum call_op op)
{
	draft_add(draft, false, "%s: maybe %s", id->name, call_kinds[op].name);
	if (op != CALL_CLOSE_CHANNEL)
		add_arguments(&draft->items[draft->count - 1], dice, id, op);
}

static void add_random_call(call_draft *draft, struct call_dice *dice, const struct flow_id *id)
{
	add_op(draft, dice, id, pick_op(dice, id));
}

static bool is_wait(const struct flow_step *step)
{
	return !strncmp(step->call, "event", strlen("event")) ||
	       !strncmp(step->call, "wait", strlen("wait"));
}

/* With @spoils, a call may have a response that fails, after the kernel has done its work. */
static void add_step(call_draft *draft, const struct call_flow *flow, size_t index, bool spoils)
{
	const struct flow_step *step = &flow->steps[index];
	const struct flow_id *id = &flow->ids[step->id];
	const bool is_judged = flow->is_judged && !step->may_fail;
	const bool is_spoilt =
		spoils && id->via == VIA_KERNEL && !is_wait(step) && dice_percent(flow->dice, 20);

	draft_add(draft, flow->is_judged, "%s: %s%s%s%s", id->name, is_judged ? "" : "maybe ",
		  step->call, is_judged ? step->checks : "", is_spoilt ? " form=bad-response" : "");
}

static void add_steps(call_draft *draft, const struct call_flow *flow, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++)
		add_step(draft, flow, i, false);
}

static struct call_flow *new_flow(struct call_dice *dice, unsigned int number, unsigned int port,
				  bool is_judged)
{
	struct call_flow *flow = memory_new(1, sizeof(*flow));

	flow->dice = dice;
	flow->number = number;
	flow->port = port;
	flow->is_judged = is_judged;
	call_flow_make(flow);
	return flow;
}

/* Returns the id of one of the steps before @end, and most often that of the last. */
static const struct flow_id *pick_id(const struct call_flow *flow, size_t end)
{
	return &flow->ids[flow->steps[dice_percent(flow->dice, 60) ? end - 1 :
								     dice_roll(flow->dice, end)]
				  .id];
}

/* Where a flow is cut: after its first step, and before its last. */
static size_t pick_cut(const struct call_flow *flow)
{
	return 1 + dice_roll(flow->dice, flow->count - flow->id_count);
}

/* One thread: each flow is followed some way, and then its ids get calls out of turn. */
static void make_walks(call_draft *draft, struct call_dice *dice)
{
	for (unsigned int number = 0; number < 3; number++) {
		struct call_flow *flow = new_flow(dice, number, number + 1, false);
		const size_t cut = pick_cut(flow);
		const bool goes_on = dice_percent(dice, 50);

		add_steps(draft, flow, 0, cut);
		for (unsigned int left = 2 + dice_roll(dice, 5); left; left--) {
			if (cut > 1 && dice_percent(dice, 15) && !is_wait(&flow->steps[cut - 1]))
				add_step(draft, flow, cut - 1, true);
			else
				add_random_call(draft, dice, pick_id(flow, cut));
		}
		for (size_t i = goes_on ? cut : flow->count; i < flow->count; i++) {
			add_step(draft, flow, i, dice_percent(dice, 30));
			if (dice_percent(dice, 25))
				add_random_call(draft, dice, pick_id(flow, i + 1));
		}
		free(flow);
	}
}

/* One thread: short runs of calls on new ids, which is where the most orders are still untried. */
static void make_short_walks(call_draft *draft, struct call_dice *dice)
{
	for (unsigned int number = 1; number <= 10; number++) {
		const struct words ps = dice_pick(dice, "tcp tcp tcp udp udp ipoib ib");
		const struct words family =
			dice_pick(dice, dice->transport == TRANSPORT_INFINIBAND ? "ipv4 ipv6 gid" :
										  "ipv4 ipv4 ipv6");
		struct flow_id id = { .end = dice_roll(dice, ROLE_COUNT), .family = family.text };

		id.via = dice_percent(dice, 80) ? VIA_KERNEL : VIA_LIBRARY;
		id.is_datagram = strchr(ps.text, 'd') || strchr(ps.text, 'o');
		text_copy(id.name, sizeof(id.name), words_format("a%u", number).text);
		draft_add(draft, false, "%s: maybe create_id at=%s via=%s ps=%s", id.name,
			  role_names[id.end], id.via == VIA_KERNEL ? "kernel" : "library",
			  dice_percent(dice, 2) ? "0" : ps.text);
		if (id.via == VIA_KERNEL && dice_percent(dice, 12))
			text_append(draft->items[draft->count - 1].text, sizeof(draft->items->text),
				    " %s",
				    dice_pick(dice, "form=bad-response form=bad-response "
						    "form=bad-command form=short-response "
						    "qp_type=ud qp_type=uc qp_type=0 qp_type=255")
					    .text);
		if (dice_percent(dice, 60))
			add_op(draft, dice, &id,
			       dice_percent(dice, 60) ? CALL_BIND_ADDR : CALL_RESOLVE_ADDR);
		for (unsigned int left = 2 + dice_roll(dice, 5); left; left--) {
			const enum call_op op = pick_op(dice, &id);

			for (unsigned int times = 1 + dice_percent(dice, 20); times; times--)
				add_op(draft, dice, &id, op);
		}
		if (dice_percent(dice, 70))
			draft_add(draft, false, "%s: maybe destroy_id", id.name);
	}
}

/* The calls that end or move an id are those that most races in the kernel's history had in them. */
static void add_rival(call_draft *draft, struct call_dice *dice, const struct flow_id *id)
{
	const unsigned int choice = dice_roll(dice, 100);

	if (choice < 32)
		draft_add(draft, false, "%s: maybe destroy_id", id->name);
	else if (choice < 50)
		draft_add(draft, false, "%s: maybe migrate_id channel=%u", id->name,
			  1 + dice_roll(dice, 2));
	else if (choice < 60)
		draft_add(draft, false, "%s: maybe close_channel channel=%u", id->name,
			  1 + dice_percent(dice, 35));
	else if (choice < 68)
		draft_add(draft, false, "%s: maybe get_cm_event", id->name);
	else
		add_random_call(draft, dice, id);
}

/* A branch that loops is inside a call whenever the others act, which a single call seldom is. */
static void add_rivals(call_draft *draft, struct call_dice *dice, const struct flow_id *id)
{
	const unsigned int choice = dice_roll(dice, 100);

	if (choice >= 35) {
		for (unsigned int calls = 1 + dice_percent(dice, 35); calls; calls--)
			add_rival(draft, dice, id);
		return;
	}
	draft_add(draft, false, "repeat 6");
	if (choice < 20) {
		draft_add(draft, false, "%s: maybe migrate_id channel=2", id->name);
		draft_add(draft, false, "%s: maybe migrate_id channel=1", id->name);
	} else {
		add_random_call(draft, dice, id);
	}
	draft_add(draft, false, "end");
}

/* Returns the first step from @first on that is a call, or the last step. */
static size_t next_call(const struct call_flow *flow, size_t first)
{
	while (first + 1 < flow->count && is_wait(&flow->steps[first]))
		first++;
	return min_u64(first, flow->count - 1);
}

/* The steps before @first are made only once, so their id, the listener, is left in peace. */
static void add_burst_race(call_draft *draft, const struct call_flow *flow, size_t first,
			   size_t cut)
{
	struct call_dice *dice = flow->dice;
	const size_t following = next_call(flow, cut + 1);
	const struct flow_id *id = &flow->ids[flow->steps[cut].id];

	draft_add(draft, false, "race");
	add_step(draft, flow, cut, true);
	if (dice_percent(dice, 45))
		add_rival(draft, dice, id);
	for (unsigned int left = 1 + dice_percent(dice, 50); left; left--) {
		const unsigned int choice = dice_roll(dice, 100);

		draft_add(draft, false, "with");
		if (choice < 12) {
			add_step(draft, flow, cut, true);
		} else if (choice < 30 && !strstr(flow->steps[following].call, "create_") &&
			   !strstr(flow->steps[following].call, "id=") &&
			   flow->steps[following].id <= flow->steps[cut].id) {
			add_step(draft, flow, following, true);
		} else {
			const struct flow_id *rival = pick_id(flow, cut + 1);

			if (first && rival == flow->ids)
				rival = id;
			add_rivals(draft, dice, rival);
		}
	}
	draft_add(draft, false, "end");
}

/* One small race, over and over, since some windows are only microseconds wide. */
static void make_burst(call_draft *draft, struct call_dice *dice)
{
	struct call_flow *flow = new_flow(dice, 0, 1, false);
	const size_t cut = next_call(flow, pick_cut(flow));
	/* An event that is not waited for is still on its way, or unread, when the race begins. */
	const bool hurries = is_wait(&flow->steps[cut - 1]) &&
			     !strstr(flow->steps[cut - 1].call, "id=") && dice_percent(dice, 25);
	const char *name = flow->ids[flow->steps[cut - 1].id].name;
	const bool pauses = dice_percent(dice, 25);
	const size_t first =
		cut > flow->listening + 1 && flow->steps[cut].id && dice_percent(dice, 50) ?
			flow->listening :
			0;

	add_steps(draft, flow, 0, first);
	draft_add(draft, false, "repeat %zu", max_u64(BURST_CALLS / (cut - first + 3), 4));
	add_steps(draft, flow, first, cut - hurries);
	if (pauses)
		draft_add(draft, false, "%s: maybe pause_events channel=1", name);
	add_burst_race(draft, flow, first, cut);
	if (pauses)
		draft_add(draft, false, "%s: maybe resume_events channel=1", name);
	draft_add(draft, false, "end");
	free(flow);
}

/* A branch that loops over one side's steps, from @first to before @end. */
static void add_loop(call_draft *draft, const struct call_flow *flow, bool is_passive, size_t first,
		     size_t end)
{
	enum role here = ROLE_COUNT;

	draft_add(draft, false, "with");
	draft_add(draft, false, "repeat %d", is_passive ? 2 * CHURN_ROUNDS : CHURN_ROUNDS);
	for (size_t i = first; i < end; i++) {
		const struct flow_id *id = &flow->ids[flow->steps[i].id];

		if (id->is_passive != is_passive || (here != ROLE_COUNT && id->end != here))
			continue;
		here = id->end;
		add_step(draft, flow, i, false);
	}
	draft_add(draft, false, "end");
}

/*
 * Threads that each loop over the same sequence with ids of their own, and one that listens. They
 * meet in the kernel's tables: of ports, listeners, requests and groups.
 */
static void make_churn(call_draft *draft, struct call_dice *dice)
{
	const uint64_t random = dice->random;
	struct call_flow *flows[3];
	size_t cut, fixed;

	for (unsigned int i = 0; i < COUNT_OF(flows); i++) {
		dice->random = random;
		flows[i] = new_flow(dice, i, 1, false);
	}
	cut = max_u64(pick_cut(flows[0]), pick_cut(flows[0]));
	fixed = dice_percent(dice, 50) ? flows[0]->listening : 0;
	add_steps(draft, flows[0], 0, fixed);
	draft_add(draft, false, "race");
	add_loop(draft, flows[0], true, fixed,
		 !fixed && dice_percent(dice, 50) ? flows[0]->listening : cut);
	for (unsigned int i = 0; i < COUNT_OF(flows); i++) {
		add_loop(draft, flows[i], false, 0, cut);
		free(flows[i]);
	}
	draft_add(draft, false, "end");
}

/* The two ends of a correct sequence, as two branches that only its events hold together. */
static void add_judged_branches(call_draft *draft, const struct call_flow *flow)
{
	for (int is_passive = 0; is_passive < 2; is_passive++) {
		draft_add(draft, false, "with");
		for (size_t i = flow->listening; i < flow->count; i++)
			if (flow->ids[flow->steps[i].id].is_passive == is_passive)
				add_step(draft, flow, i, false);
	}
}

static bool creates_qp(const call_draft *draft, bool is_judged)
{
	EACH(line, *draft)
		if (line->is_judged == is_judged &&
		    (strstr(line->text, "create_qp") || strstr(line->text, "create_ep")))
			return true;
	return false;
}

/*
 * A device may give a new QP the number of one that was just destroyed. While the old QP's peer
 * has its id, the CM rightly rejects the new connection as stale, so that one cannot be judged.
 */
static void avoid_stale_connection(call_draft *draft)
{
	size_t kept = 0;

	if (!creates_qp(draft, true) || !creates_qp(draft, false))
		return;
	EACH(line, *draft)
		if (!line->is_judged)
			draft->items[kept++] = *line;
	draft->count = kept;
}

/* Several threads at each end make calls on the same few ids, beside a connection that must work. */
static void make_storm(call_draft *draft, struct call_dice *dice, bool judges)
{
	struct call_flow *flows[2], *judged = judges ? new_flow(dice, JUDGED_FLOW, 0, true) : NULL;
	size_t cuts[COUNT_OF(flows)];

	for (unsigned int i = 0; i < COUNT_OF(flows); i++) {
		flows[i] = new_flow(dice, i, i + 1, false);
		cuts[i] = pick_cut(flows[i]);
		add_steps(draft, flows[i], 0, cuts[i]);
	}
	if (judged)
		add_steps(draft, judged, 0, judged->listening);
	draft_add(draft, false, "race");
	for (unsigned int branch = 0; branch < 5; branch++) {
		const size_t first = branch % COUNT_OF(flows);
		const enum role end = pick_id(flows[first], cuts[first])->end;

		draft_add(draft, false, "with");
		for (unsigned int tries = 0; tries < 12; tries++) {
			const size_t which = dice_percent(dice, 75) ? first : !first;
			const struct flow_id *id = pick_id(flows[which], cuts[which]);

			if (id->end == end)
				(dice_percent(dice, 12) ? add_rival : add_random_call)(draft, dice,
										       id);
		}
	}
	if (judged)
		add_judged_branches(draft, judged);
	draft_add(draft, false, "end");
	if (dice->transport != TRANSPORT_IWARP)
		avoid_stale_connection(draft);
	free(flows[0]);
	free(flows[1]);
	free(judged);
}

void draft_generate(call_draft *draft, struct call_dice *dice, bool judges)
{
	const unsigned int choice = dice_roll(dice, 100);

	draft->count = 0;
	if (choice < 18)
		make_walks(draft, dice);
	else if (choice < 38)
		make_short_walks(draft, dice);
	else if (choice < 62)
		make_burst(draft, dice);
	else if (choice < 76)
		draft_add_duel(draft, dice);
	else if (choice < 86)
		make_churn(draft, dice);
	else
		make_storm(draft, dice, judges && dice_percent(dice, 70));
	draft_tidy(draft);
}
