// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Feeds the state machine events that are lost, late, repeated and out of order.
 * The simulated engine checks that each attempt ends once and each id goes once.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "sim.h"
#include "unit.h"

#define SEEDS 3000
#define STEPS 400
#define SLOTS 6

static const char *const plans[] = {
	"messages=0",
	"window=2 disconnect-window=1 closer=both rounds=50",
	"messages=3 first=server closer=server linger=5",
	"lifetime=1 duration=100 rate=5 arrivals=poisson disconnect-rate=3",
	"delay=accept=1s@50%,rtu=never@30%,drep=2s@50% reject=20% timewait=skip",
	"abort=req-sent=10%,req-rcvd=15%,rep-sent=20%,rep-rcvd=25%,established=30%,dreq-sent=50%",
	"bare delay=drep=never closer=server",
};

/* What a healthy kernel would report next, so that runs get deep. */
static const enum conn_event_type expected[CONN_STATE_COUNT] = {
	[CONN_ADDR] = EVENT_ADDR_RESOLVED,	  [CONN_ROUTE] = EVENT_ROUTE_RESOLVED,
	[CONN_REQ_SENT] = EVENT_CONNECT_RESPONSE, [CONN_REP_SENT] = EVENT_ESTABLISHED,
	[CONN_DATA] = EVENT_COMPLETIONS,	  [CONN_HELD] = EVENT_DISCONNECTED,
	[CONN_DREQ_SENT] = EVENT_DISCONNECTED,	  [CONN_TIMEWAIT] = EVENT_TIMEWAIT_EXIT,
};

static uint64_t seed, reached[CONN_STATE_COUNT], connected[COUNT_OF(plans)][ROLE_COUNT];

static uint32_t below(struct sim *sim, uint32_t limit)
{
	return (uint32_t)(random_next(&sim->random) % limit);
}

static void step(struct sim *sim)
{
	const uint32_t slot = below(sim, sim->pool.slots), choice = below(sim, 100);
	const struct conn *conn = &sim->pool.conns[slot];

	reached[conn->state]++;
	if (conn_is_in(conn, CONNS_UP))
		connected[seed % COUNT_OF(plans)][sim->pool.role]++;
	if (choice < 55 && conn->state == CONN_IDLE) {
		sim_order(sim, ORDER_RELEASE, slot, 0);
		if (sim->pool.role == ROLE_SERVER)
			sim_request(sim, slot, slot + sim->pool.slots * below(sim, 40));
	} else if (choice < 55 && (conn->state != CONN_HELD || choice < 10)) {
		sim_event(sim, slot, expected[conn->state] ? expected[conn->state] : EVENT_OTHER,
			  0);
	} else if (choice < 70) {
		sim_event(sim, slot,
			  EVENT_ADDR_RESOLVED + below(sim, EVENT_CLOSE - EVENT_ADDR_RESOLVED),
			  below(sim, 2) ? 0 : -ETIMEDOUT);
	} else if (choice < 92) {
		sim_pass(sim, MS << below(sim, 14));
	} else if (choice < 96) {
		/*
		 * A bare peer has no control channel on which to say that its request never came.
		 */
		if (conn->state != CONN_IDLE || !sim->plan.bare)
			sim_order(sim, ORDER_PEER_SETTLED, slot,
				  conn->state ? conn->record.attempt : slot);
	} else if (choice < 99) {
		sim_close(sim);
	} else if (!below(sim, 4)) {
		sim_order(sim, ORDER_STOP, 0, 0);
	}
}

static void check_ok_means_ok(const struct sim *sim)
{
	for (int attempt = 0; attempt < SIM_ATTEMPTS; attempt++) {
		const struct conn_record *record = &sim->records[attempt];

		if (!(record->flags & RECORD_PRESENT) || record->outcome != OUTCOME_OK)
			continue;
		assert_true(record->at_ns[MARK_ESTABLISHED] && record->at_ns[MARK_DISCONNECTED]);
		assert_int_equal(record->verified, sim->plan.messages);
	}
}

static void run_one(void)
{
	char options[256];
	struct sim *sim;

	snprintf(options, sizeof(options), "connections=%d %s", SLOTS,
		 plans[seed % COUNT_OF(plans)]);
	sim = sim_new(seed % 2 ? ROLE_CLIENT : ROLE_SERVER, options);
	sim->random = seed;
	sim->fail_one_in = seed % 3 ? 0 : 40;
	sim_order(sim, ORDER_CONNECT, 0, 0);
	for (int i = 0; i < STEPS; i++)
		step(sim);
	/* With no more events, every wait must run out, but for the closer's turn. */
	sim_pass(sim, DAY);
	assert_int_equal(conn_pool_count(&sim->pool, CONNS_LIVE),
			 sim->pool.census.in_state[CONN_HELD]);
	for (uint32_t slot = 0; slot < sim->pool.slots; slot++)
		if (sim->pool.conns[slot].state == CONN_HELD)
			sim_order(sim, ORDER_PEER_SETTLED, slot,
				  sim->pool.conns[slot].record.attempt);
	sim_pass(sim, DAY);
	assert_int_equal(conn_pool_count(&sim->pool, CONNS_LIVE), 0);
	check_ok_means_ok(sim);
	sim_free(sim);
}

static void each_attempt_ends_once_and_releases_once(void **state)
{
	const char *first = getenv("CMSTRESS_TEST_SEED");

	seed = first ? strtoull(first, NULL, 10) : 1;
	for (int i = 0; i < SEEDS; i++, seed++)
		run_one();
	seed = 0;
	for (int i = 0; i < CONN_STATE_COUNT; i++)
		assert_true(reached[i] > 100);
	for (size_t i = 0; i < COUNT_OF(plans); i++)
		assert_true(connected[i][ROLE_CLIENT] > 100 && connected[i][ROLE_SERVER] > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_attempt_ends_once_and_releases_once),
	};
	const int failed = cmocka_run_group_tests(tests, NULL, NULL);

	if (seed)
		printf("# failed with CMSTRESS_TEST_SEED=%" PRIu64 "\n", seed);
	return failed;
}
