// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Makes a round in which two threads loop over a few calls on the same id. Neither loop needs to be
 * set up again, so nearly every call is one more try at a narrow window.
 */
#include <string.h>

#include "result/lines.h"
#include "verify/explore/call_draft.h"

/* Each of the two loops makes about this many calls. */
#define LOOP_CALLS 110
#define LOOP_MOST_LINES 4

struct loop {
	const char *ps;
	bool renews; /* each turn has a new id, and so also destroys one */
	const char *calls[LOOP_MOST_LINES];
};

/* Together, these loops use each of an id's locks, lists and workers. */
static const struct loop works[] = {
	{ "tcp", true, { "resolve_addr to=here" } },
	{ "tcp", true, { "bind_addr", "query what=route" } },
	{ "tcp", true, { "resolve_addr to=here", "event ADDR_RESOLVED", "resolve_route" } },
	{ "tcp",
	  true,
	  { "resolve_addr to=here", "event ADDR_RESOLVED", "set_option option=path" } },
	{ "tcp", true, { "resolve_addr to=here address=absent timeout_ms=1" } },
	{ "tcp", true, { "bind_addr address=any port=1", "listen" } },
	{ "udp", true, { "bind_addr", "join_multicast", "join_multicast group=2" } },
	{ "udp", false, { "join_multicast", "leave_multicast" } },
	{ "udp", false, { "join_multicast form=bad-response", "leave_multicast" } },
};

/* A rival with no calls stands for a second copy of the work's own loop. */
static const struct loop rivals[] = {
	{ .calls = { "migrate_id channel=2", "migrate_id channel=1" } },
	{ .calls = { "migrate_id channel=2", "migrate_id channel=1" } },
	{ .calls = { "migrate_id channel=2", "close_channel channel=2" } },
	{ .calls = { "migrate_id channel=2", "close_channel channel=2" } },
	{ .calls = { "destroy_id" } },
	{ .calls = { "close_channel channel=1" } },
	{ .calls = { "get_cm_event", "query what=route", "query what=path" } },
	{ .calls = { NULL } },
	{ .calls = { NULL } },
};

struct duel {
	call_draft *draft;
	const char *end, *family;
};

static bool takes_family(const char *call)
{
	return strstr(call, "_addr") || strstr(call, "_multicast");
}

static void add_call(const struct duel *duel, const char *name, const char *call)
{
	const char *here = strstr(call, "here");
	struct line line = line_format("%s", call);

	if (here)
		line = line_format("%.*s%s%s", (int)(here - call), call, duel->end,
				   here + strlen("here"));
	if (takes_family(call))
		LINE_APPEND(line, " family=%s", duel->family);
	draft_add(duel->draft, false, "%s: maybe %s", name, line.text);
}

static void add_id(const struct duel *duel, const char *name, const char *ps)
{
	draft_add(duel->draft, false, "%s: maybe create_id at=%s via=kernel ps=%s", name, duel->end,
		  ps);
}

/* A thread that wakes from @pause lands at a random point in the other thread's call. */
static void add_loop(const struct duel *duel, const char *name, const struct loop *loop,
		     const char *pause)
{
	size_t count = 1;

	while (count < LOOP_MOST_LINES && loop->calls[count])
		count++;
	draft_add(duel->draft, false, "with");
	draft_add(duel->draft, false, "repeat %zu", LOOP_CALLS / (count + (loop->renews ? 2 : 0)));
	if (loop->renews)
		add_id(duel, name, loop->ps);
	if (pause)
		draft_add(duel->draft, false, "%s: maybe wait %s", name, pause);
	for (size_t i = 0; i < count; i++)
		add_call(duel, name, loop->calls[i]);
	draft_add(duel->draft, false, "end");
}

static void add_bound_id(const struct duel *duel, const char *name, const char *ps)
{
	add_id(duel, name, ps);
	add_call(duel, name, "bind_addr");
}

/* "set_option option=path" gives an id the path that the last query found. */
static void add_path_query(const struct duel *duel)
{
	static const char *const calls[] = { "resolve_addr to=here", "event ADDR_RESOLVED",
					     "resolve_route", "event ROUTE_RESOLVED",
					     "query what=path" };

	add_id(duel, "scout", "tcp");
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		add_call(duel, "scout", calls[i]);
}

static const char *pick_family(struct call_dice *dice)
{
	if (dice->transport == TRANSPORT_INFINIBAND &&
	    (!dice->has[HOST_IPV4] || dice_percent(dice, 50)))
		return "gid";
	return dice->has[HOST_IPV4] ? "ipv4" : "ipv6";
}

void draft_add_duel(call_draft *draft, struct call_dice *dice)
{
	const struct words pause = dice_pick(dice, "100us 300us 1ms");
	const struct loop *rival = &rivals[dice_roll(dice, COUNT_OF(rivals))], *work;
	struct duel duel = { .draft = draft, .end = role_names[dice_roll(dice, ROLE_COUNT)] };
	const char *rivals_id = "a";

	duel.family = pick_family(dice);
	/* An id that is not renewed must outlive its rival's calls, and iWARP has no datagrams. */
	do
		work = &works[dice_roll(dice, COUNT_OF(works))];
	while ((dice->transport == TRANSPORT_IWARP && !strcmp(work->ps, "udp")) ||
	       (!work->renews && rival->calls[0] &&
		(!rival->calls[1] || strstr(rival->calls[1], "close_channel"))));
	add_path_query(&duel);
	add_bound_id(&duel, "a", work->ps);
	if (!rival->calls[0]) {
		rival = work;
		rivals_id = work->renews || dice_percent(dice, 50) ? "b" : "a";
		add_bound_id(&duel, "b", work->ps);
	}
	draft_add(draft, false, "race");
	add_loop(&duel, "a", work, NULL);
	add_loop(&duel, rivals_id, rival, pause.text);
	draft_add(draft, false, "end");
}
