// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Two CMs against each other in virtual time, over a network that loses, repeats and reorders. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cm/compose.h"
#include "cm/machine.h"
#include "cm/timers.h"
#include "unit.h"

#define SLOTS 6
#define ATTEMPTS 12
#define SEEDS 3000
#define TIMEOUT 14
#define RETRIES 3
#define LIFETIME 9
#define MOST_PACKETS 4096

enum duty { DUTY_NONE, DUTY_CONNECT, DUTY_ACCEPT, DUTY_ESTABLISH, DUTY_DISCONNECT, DUTY_DESTROY };

/* The program above one id. */
struct user {
	enum duty duty;
	uint64_t due_ns, closed_ns, sent_ns;
	unsigned int sends;
	uint32_t attempt;
	bool live, established, disconnected;
};

struct host {
	struct cm_machine machine;
	struct user users[SLOTS];
	enum role role;
};

struct packet {
	uint64_t due_ns;
	enum role to;
	struct cm_mad mad;
};

struct network {
	unsigned int loss, repeat, abort; /* each in a hundred */
	uint64_t delay_ns, dawdle_ns; /* the longest, of a packet and of a program */
	bool reuses_qpns;
};

static struct world {
	struct host hosts[ROLE_COUNT];
	struct packet packets[MOST_PACKETS];
	size_t packet_count;
	struct network network;
	uint64_t now_ns, random;
	uint32_t started, clean;
	bool confirmed[ATTEMPTS]; /* the client has sent its RTU */
} world;

static uint64_t seed, events_seen[CM_EVENT_TIMEWAIT_EXIT + 1], rx_statuses[CM_RX_STATUSES],
	sendings[CM_MESSAGE_COUNT][CM_SENT_FOR_REPEAT + 1];
static uint64_t crossings, stateless_dreps;

static uint64_t below(uint64_t limit)
{
	return limit ? random_next(&world.random) % limit : 0;
}

static void post(enum role to, const struct cm_mad *mad)
{
	assert_true(world.packet_count < MOST_PACKETS);
	if (below(100) >= world.network.loss)
		world.packets[world.packet_count++] =
			(struct packet){ world.now_ns + 1 + below(world.network.delay_ns), to,
					 *mad };
}

static void on_send(void *context, const struct cm_outgoing *outgoing)
{
	struct host *host = context;
	const enum cm_message message = outgoing->mad->message;

	if (outgoing->why == CM_SENT_FOR_REPEAT && outgoing->state == CM_STATE_NO_ID)
		stateless_dreps++;
	else
		sendings[message][outgoing->why]++;
	if (message == CM_REQ || message == CM_REP || message == CM_DREQ) {
		struct user *user = &host->users[outgoing->slot];

		if (outgoing->why == CM_SENT_FIRST)
			user->sends = 0;
		else
			assert_true(world.now_ns - user->sent_ns >= cm_kernel_ns(TIMEOUT));
		user->sent_ns = world.now_ns;
		assert_true(++user->sends <= RETRIES + 1);
	}
	post(!host->role, outgoing->mad);
	if (below(100) < world.network.repeat)
		post(!host->role, outgoing->mad);
}

static void assign(struct user *user, enum duty duty)
{
	user->duty = below(100) < world.network.abort && user->live ? DUTY_DESTROY : duty;
	user->due_ns = world.now_ns + below(world.network.dawdle_ns);
}

static void connect_next(struct host *host, uint32_t slot)
{
	static const struct cm_path path = { .packet_lifetime = LIFETIME };
	struct cm_mad req;

	if (world.started == ATTEMPTS)
		return;
	host->users[slot] = (struct user){ .attempt = world.started++, .live = true };
	cm_compose_req(&req, &path, 1);
	cm_set(&req, CM_TIMEOUT, TIMEOUT);
	cm_set(&req, CM_REMOTE_TIMEOUT, TIMEOUT);
	cm_set(&req, CM_RETRIES, RETRIES);
	cm_set(&req, CM_SOURCE_PORT, host->users[slot].attempt);
	cm_set(&req, CM_QPN, world.network.reuses_qpns ? below(3) : host->users[slot].attempt);
	assert_int_equal(cm_connect(&host->machine, slot, 0, &req, LIFETIME, world.now_ns), 0);
	if (below(100) < world.network.abort)
		assign(&host->users[slot], DUTY_DESTROY);
}

static void do_duty(struct host *host, uint32_t slot)
{
	struct user *user = &host->users[slot];
	const enum duty duty = user->duty;
	struct cm_mad rep;

	user->duty = DUTY_NONE;
	if (duty == DUTY_CONNECT) {
		connect_next(host, slot);
	} else if (duty == DUTY_ACCEPT) {
		cm_compose_rep(&rep, &host->machine.ids[slot].pending->mad);
		cm_set(&rep, CM_QPN,
		       world.network.reuses_qpns ? below(8) : host->machine.ids[slot].local_id);
		assert_int_equal(cm_accept(&host->machine, slot, &rep, world.now_ns), 0);
	} else if (duty == DUTY_ESTABLISH) {
		assert_int_equal(cm_establish(&host->machine, slot, world.now_ns), 0);
		user->established = world.confirmed[user->attempt] = true;
		assign(user, DUTY_DISCONNECT);
	} else if (duty == DUTY_DISCONNECT) {
		assert_int_equal(cm_disconnect(&host->machine, slot, world.now_ns), 0);
	} else {
		cm_destroy(&host->machine, slot);
		user->live = false;
		if (host->role == ROLE_CLIENT)
			assign(user, DUTY_CONNECT);
	}
}

static void on_request(struct host *host)
{
	uint32_t slot = 0;

	assert_int_equal(host->role, ROLE_SERVER);
	while (slot < SLOTS && host->users[slot].live)
		slot++;
	/* With no room, as with a full backlog, it is as if the REQ were lost. */
	if (slot == SLOTS)
		return;
	if (below(100) < world.network.abort) {
		cm_refuse(&host->machine, CM_IF_REFUSED, NULL, 0);
		return;
	}
	assert_int_equal(cm_adopt(&host->machine, slot), 0);
	host->users[slot] =
		(struct user){ .attempt = (uint32_t)cm_get(&host->machine.request, CM_SOURCE_PORT),
			       .live = true };
	assign(&host->users[slot], DUTY_ACCEPT);
}

static void on_disconnected(struct host *host, struct user *user, const struct cm_event *event)
{
	assert_false(user->disconnected);
	assert_true(world.confirmed[user->attempt]);
	assert_true(!event->status || (event->status == -ETIMEDOUT && user->sends == RETRIES + 1));
	user->disconnected = true;
	user->closed_ns = world.now_ns;
	if (host->role == ROLE_CLIENT && !event->status)
		world.clean++;
	assign(user, DUTY_DISCONNECT);
}

static void on_event(struct host *host, const struct cm_event *event)
{
	struct user *user = event->slot < SLOTS ? &host->users[event->slot] : NULL;

	events_seen[event->type]++;
	if (event->type == CM_EVENT_CONNECT_REQUEST)
		on_request(host);
	if (event->type == CM_EVENT_NONE || event->type == CM_EVENT_CONNECT_REQUEST)
		return;
	if (!user || !user->live) {
		fail_msg("an event for no id");
		return;
	}
	if (event->type == CM_EVENT_CONNECT_RESPONSE) {
		assert_true(host->role == ROLE_CLIENT && !user->established &&
			    user->duty != DUTY_ESTABLISH);
		assign(user, DUTY_ESTABLISH);
	} else if (event->type == CM_EVENT_ESTABLISHED) {
		assert_true(host->role == ROLE_SERVER && !user->established &&
			    world.confirmed[user->attempt]);
		user->established = true;
		assign(user, DUTY_DISCONNECT);
	} else if (event->type == CM_EVENT_DISCONNECTED) {
		on_disconnected(host, user, event);
	} else {
		if (event->type == CM_EVENT_TIMEWAIT_EXIT)
			assert_true(user->disconnected &&
				    world.now_ns - user->closed_ns >=
					    cm_kernel_ns(host->role == ROLE_CLIENT ?
								 CM_OWN_ACK_DELAY :
								 LIFETIME + 1));
		if (event->type == CM_EVENT_UNREACHABLE)
			assert_true(!user->established && user->sends == RETRIES + 1);
		assign(user, DUTY_DESTROY);
	}
}

static void deliver(size_t index)
{
	const struct packet packet = world.packets[index];
	struct host *host = &world.hosts[packet.to];
	const uint32_t slot = cm_slot_for(&host->machine, 0, &packet.mad);
	struct cm_event event;
	enum cm_rx_status rx_status;

	world.packets[index] = world.packets[--world.packet_count];
	if (packet.mad.message == CM_DREQ && slot != CM_NO_SLOT &&
	    host->machine.ids[slot].state == CM_STATE_DREQ_SENT)
		crossings++;
	rx_status = cm_receive(&host->machine, 0, &packet.mad, world.now_ns, &event);
	rx_statuses[rx_status]++;
	assert_true(rx_status == CM_RX_TAKEN || event.type == CM_EVENT_NONE);
	on_event(host, &event);
}

/* Does all that is due, and returns when the next thing is. */
static uint64_t step(void)
{
	uint64_t next_ns = NEVER;
	struct cm_event event;

	for (size_t i = world.packet_count; i--;)
		if (world.packets[i].due_ns <= world.now_ns)
			deliver(i);
	for (struct host *host = world.hosts; host < world.hosts + ROLE_COUNT; host++) {
		while (cm_expire(&host->machine, world.now_ns, &event))
			on_event(host, &event);
		for (uint32_t slot = 0; slot < SLOTS; slot++) {
			if (host->users[slot].duty && host->users[slot].due_ns <= world.now_ns)
				do_duty(host, slot);
			if (host->users[slot].duty)
				next_ns = min_u64(next_ns, host->users[slot].due_ns);
		}
		next_ns = min_u64(next_ns, cm_next_due_ns(&host->machine));
	}
	for (size_t i = 0; i < world.packet_count; i++)
		next_ns = min_u64(next_ns, world.packets[i].due_ns);
	return next_ns;
}

static void run(struct network network)
{
	memset(world.hosts, 0, sizeof(world.hosts));
	memset(world.confirmed, 0, sizeof(world.confirmed));
	world.network = network;
	world.random = seed;
	world.now_ns = SECOND;
	world.started = world.clean = 0;
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		world.hosts[role].role = role;
		cm_machine_init(&world.hosts[role].machine, SLOTS, random_next(&world.random),
				on_send, &world.hosts[role]);
	}
	for (uint32_t slot = 0; slot < SLOTS / 2; slot++)
		assign(&world.hosts[ROLE_CLIENT].users[slot], DUTY_CONNECT);
	for (uint64_t next_ns; (next_ns = step()) != NEVER; world.now_ns = next_ns)
		assert_true(next_ns < HOUR);
	/* Whatever happened, every id has heard enough to be destroyed, and nothing of it is left. */
	assert_int_equal(world.started, ATTEMPTS);
	for (struct host *host = world.hosts; host < world.hosts + ROLE_COUNT; host++) {
		for (uint32_t slot = 0; slot < SLOTS; slot++) {
			assert_int_equal(host->machine.ids[slot].state, CM_STATE_NO_ID);
			assert_null(host->machine.ids[slot].pending);
			assert_int_equal(host->machine.buckets[slot], 0);
		}
		cm_machine_free(&host->machine);
	}
}

static void repeats_and_reordering_cost_no_connection(void **state)
{
	for (seed = 1; seed <= SEEDS; seed++) {
		run((struct network){ .repeat = 30, .delay_ns = 2 * MS, .dawdle_ns = 5 * MS });
		assert_int_equal(world.clean, ATTEMPTS);
	}
	seed = 0;
}

static void every_id_ends_in_any_network(void **state)
{
	for (seed = 1; seed <= SEEDS; seed++)
		run((struct network){ .loss = (unsigned int)(seed % 7) * 10,
				      .repeat = 20,
				      .abort = seed % 3 ? 0 : 10,
				      .delay_ns = seed % 5 ? 10 * MS : 300 * MS,
				      .dawdle_ns = seed % 2 ? 5 * MS : 200 * MS,
				      .reuses_qpns = seed % 11 < 3 });
	seed = 0;
	for (size_t i = 0; i < COUNT_OF(events_seen); i++)
		assert_true(events_seen[i] > 100);
	for (enum cm_rx_status rx_status = 0; rx_status < CM_RX_STATUSES; rx_status++)
		assert_true(rx_statuses[rx_status] > 100);
	assert_true(crossings > 100 && sendings[CM_MRA][CM_SENT_FOR_REPEAT] > 100 &&
		    sendings[CM_RTU][CM_SENT_FOR_REPEAT] > 100);
	assert_true(sendings[CM_DREP][CM_SENT_FOR_REPEAT] > 100 && stateless_dreps > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(repeats_and_reordering_cost_no_connection),
		cmocka_unit_test(every_id_ends_in_any_network),
	};
	const int failed = cmocka_run_group_tests(tests, NULL, NULL);

	if (seed)
		printf("# failed with seed %" PRIu64 "\n", seed);
	return failed;
}
