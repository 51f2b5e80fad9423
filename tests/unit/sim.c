// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sim.h"

#include <errno.h>
#include <stdlib.h>

#include "plan/waits.h"
#include "unit.h"

/* With an ACK delay of 15: resends every 4608 ms, and a timewait of 512 ms. */
#define PACKET_LIFETIME 16

static uint64_t now_ns(void *context)
{
	return ((struct sim *)context)->now_ns;
}

static int perform(void *context, struct conn *conn, enum action action)
{
	struct sim *sim = context;
	bool *has_id = &sim->has_id[conn->record.slot];
	int error = sim->fail_next[action];

	sim->fail_next[action] = 0;
	sim->calls[action]++;
	if (sim->fail_one_in && random_next(&sim->random) % sim->fail_one_in == 0)
		error = -ENOMEM;
	/* One id for each attempt, used only while it exists, and released once. */
	assert_true(*has_id == (action != ACTION_CREATE_ID));
	*has_id = action != ACTION_DESTROY;
	return error;
}

static void count_up(void *context, int change)
{
	struct sim *sim = context;

	sim->up += change;
	assert_in_range(sim->up, 0, SIM_SLOTS);
}

static void started(void *context, const struct conn *conn)
{
	assert_int_equal(((struct sim *)context)->started[conn->record.attempt]++, 0);
}

static void finished(void *context, const struct conn *conn)
{
	struct sim *sim = context;

	assert_false(sim->has_id[conn->record.slot]);
	assert_int_equal(sim->finished[conn->record.attempt]++, 0);
	sim->records[conn->record.attempt] = conn->record;
}

void sim_plan(struct plan *plan, const char *options)
{
	char text[512], *rest = text, *value;
	struct error err;

	plan_init(plan);
	plan->connections = plan->seed = 1;
	text_copy(text, sizeof(text), options);
	while ((value = strsep(&rest, " ")) && *value) {
		const struct option_row *row = option_find(plan_options, strsep(&value, "="));

		assert_non_null(row);
		if (option_set(row, plan, value ? value : "true", &err))
			fail_msg("%s", err.text);
	}
	if (plan_complete(plan, &err))
		fail_msg("%s", err.text);
}

struct sim *sim_new(enum role role, const char *options)
{
	static const struct conn_pool_ops ops = { now_ns, perform, count_up, started, finished };
	struct sim *sim = calloc(1, sizeof(*sim));

	assert_non_null(sim);
	sim->now_ns = SECOND;
	sim_plan(&sim->plan, options);
	conn_pool_init(&sim->pool, &(struct conn_pool_setup){ &sim->plan, role, 0, true, 15, UNSET,
							      &ops, sim });
	return sim;
}

void sim_free(struct sim *sim)
{
	sim_order(sim, ORDER_ABANDON, 0, OUTCOME_INTERRUPTED);
	sim_pass(sim, WAIT_LAST_PACKET);
	assert_true(conn_pool_settled(&sim->pool));
	assert_int_equal(sim->up, 0);
	assert_int_equal(sim->pool.alarms.count, 0);
	assert_memory_equal(sim->started, sim->finished, sizeof(sim->started));
	for (int slot = 0; slot < SIM_SLOTS; slot++)
		assert_false(sim->has_id[slot]);
	conn_pool_free(&sim->pool);
	free(sim);
}

void sim_pass(struct sim *sim, uint64_t ns)
{
	const uint64_t end_ns = sim->now_ns + ns;

	for (uint64_t next_ns; (next_ns = conn_pool_run(&sim->pool, sim->now_ns)) <= end_ns;)
		sim->now_ns = max_u64(sim->now_ns, next_ns);
	sim->now_ns = end_ns;
}

void sim_order(struct sim *sim, enum order_type type, uint32_t slot, uint64_t value)
{
	conn_pool_obey(&sim->pool, &(struct order){ type, slot, value });
	sim_pass(sim, 0);
}

void sim_event(struct sim *sim, uint32_t slot, enum conn_event_type type, int32_t status)
{
	conn_handle(&sim->pool, &sim->pool.conns[slot],
		    &(struct conn_event){ .type = type,
					  .status = status,
					  .packet_lifetime = PACKET_LIFETIME,
					  .received = 1,
					  .completed = 1 });
	sim_pass(sim, 0);
}

void sim_request(struct sim *sim, uint32_t slot, uint64_t attempt)
{
	const struct conn *conn = sim->plan.bare ? conn_pool_admit_bare(&sim->pool) :
						   conn_pool_admit(&sim->pool, slot, attempt);

	if (!conn)
		return;
	sim->has_id[conn->record.slot] = true;
	sim_event(sim, conn->record.slot, EVENT_CONNECT_REQUEST, 0);
}

void sim_handshake(struct sim *sim)
{
	if (sim->pool.role == ROLE_SERVER) {
		sim_request(sim, 0, 0);
		return;
	}
	sim_order(sim, ORDER_CONNECT, 0, 0);
	sim_event(sim, 0, EVENT_ADDR_RESOLVED, 0);
	sim_event(sim, 0, EVENT_ROUTE_RESOLVED, 0);
}

void sim_establish(struct sim *sim)
{
	sim_handshake(sim);
	sim_event(sim, 0,
		  sim->pool.role == ROLE_CLIENT ? EVENT_CONNECT_RESPONSE : EVENT_ESTABLISHED, 0);
}

void sim_close(struct sim *sim)
{
	sim_order(sim, ORDER_EXPECT_DREQ, 0, SIM_ATTEMPTS);
	sim_order(sim, ORDER_DISCONNECT, 0, SIM_SLOTS);
}
