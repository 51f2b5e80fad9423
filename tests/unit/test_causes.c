// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A cause is named only with its evidence, and never against other evidence. */
#include "judge/blockage.h"
#include "unit.h"

#define ATTEMPTS 4

static struct result *result;
static struct first_hop *client, *server;

static void add_end(enum role role, const char *address, const char *peer)
{
	struct end_facts *end = &result->ends[role];
	struct device *device = LIST_ADD(result->devices);

	*device = (struct device){ { .transport = TRANSPORT_ROCE, .mtu = 1024 }, role };
	text_copy(device->facts.host, sizeof(device->facts.host), role == ROLE_CLIENT ? "a" : "b");
	text_copy(device->facts.address, sizeof(device->facts.address), address);
	end->known = true;
	end->first_hop = (struct first_hop){ "eth0", .vlan = UNSET, .mtu = 1500, .arrived = UNSET,
					     .left = UNSET };
	text_copy(end->first_hop.peer, sizeof(end->first_hop.peer), peer);
	text_copy(end->first_hop.next_hop, sizeof(end->first_hop.next_hop), peer);
}

/* Makes a result in which every attempt had @outcome. */
static void fail_all(enum outcome outcome)
{
	struct failure *failure;
	struct error err;
	struct plan plan;

	plan_init(&plan);
	assert_int_equal(plan_complete(&plan, &err), 0);
	result_free(result);
	result = result_new(&plan);
	add_end(ROLE_CLIENT, "192.0.2.1", "192.0.2.2");
	add_end(ROLE_SERVER, "192.0.2.2", "192.0.2.1");
	client = &result->ends[ROLE_CLIENT].first_hop;
	server = &result->ends[ROLE_SERVER].first_hop;
	result->attempts = result->failed = result->outcomes[outcome] = ATTEMPTS;
	result->evidence.handshakes_sent[ROLE_CLIENT] = ATTEMPTS;
	failure = LIST_ADD(result->failures);
	failure->count = ATTEMPTS;
	failure->first.outcome = failure->first.end_outcome[ROLE_CLIENT] = outcome;
	if (outcome == OUTCOME_DATA_ERROR)
		result->established = result->messages[ROLE_CLIENT].sent = ATTEMPTS;
}

static void assert_cause(const char *part)
{
	const struct blockage blockage = result_blockage(result);

	assert_true(blockage.is_explained);
	assert_contains(blockage.cause.text, part);
}

static void assert_no_cause(void)
{
	const struct blockage blockage = result_blockage(result);

	assert_true(blockage.is_total && blockage.remedy.text[0]);
	assert_false(blockage.is_explained);
}

static void observe(enum role role, enum observation_kind kind)
{
	observations_add(&result->ends[role].observations,
			 &(struct observation){ kind, "b", UNSET, UNSET, "this", "" });
}

static void unlike_vlans_matter_only_if_arp_fails(void **state)
{
	fail_all(OUTCOME_CONNECT_TIMEOUT);
	server->vlan = 7;
	assert_no_cause();
	client->next_hop_state = NEXT_HOP_SILENT;
	assert_cause("is on VLAN 7");
}

static void another_mac_is_no_cause_if_a_request_passes_or_a_router_answered(void **state)
{
	fail_all(OUTCOME_CONNECT_TIMEOUT);
	strcpy(client->next_hop_mac, "02:00:00:00:00:99");
	strcpy(server->mac, "02:00:00:00:00:02");
	assert_cause("to the MAC address 02:00:00:00:00:99");
	result->controls.no_listener = ANSWER_YES;
	assert_no_cause();
	result->controls.no_listener = ANSWER_NO;
	strcpy(server->next_hop, "192.0.2.254");
	assert_no_cause();
}

static void a_low_hop_limit_needs_a_router_to_report_it(void **state)
{
	fail_all(OUTCOME_CONNECT_TIMEOUT);
	observe(ROLE_SERVER, OBSERVED_HOP_LIMIT);
	assert_no_cause();
	named_counts_add(&result->ends[ROLE_SERVER].error_counters, "Icmp6InTimeExcds", 1);
	assert_cause("a router reported that the hop limit ran out");
}

static void a_ping_that_passes_refutes_arp(void **state)
{
	fail_all(OUTCOME_ADDR_ERROR);
	observe(ROLE_SERVER, OBSERVED_NO_ARP);
	assert_cause("The server b found this");
	result->controls.ping = ANSWER_YES;
	assert_no_cause();
}

static void a_host_wide_counter_must_account_for_the_failures(void **state)
{
	struct named_counts *counters;

	fail_all(OUTCOME_CONNECT_TIMEOUT);
	counters = &result->ends[ROLE_SERVER].error_counters;
	named_counts_add(counters, "XfrmInPolBlock", ATTEMPTS - 1);
	assert_no_cause();
	named_counts_add(counters, "XfrmInNoPols", 1);
	assert_no_cause();
	result->devices.items[ROLE_SERVER].facts.software = true;
	assert_cause("an IPsec policy");
}

static void the_mtu_is_blamed_only_if_a_large_control_fails(void **state)
{
	fail_all(OUTCOME_DATA_ERROR);
	result->plan.size = 200000;
	assert_no_cause();
	result->controls.small_message = ANSWER_YES;
	result->controls.large_message = ANSWER_NO;
	assert_cause("packets of this size did not");
	result->controls.large_message = ANSWER_YES;
	result->devices.items[ROLE_SERVER].facts.mtu = 512;
	assert_cause("Bursts are lost");
}

static void a_qdisc_must_account_for_the_failures(void **state)
{
	fail_all(OUTCOME_CONNECT_TIMEOUT);
	observe(ROLE_SERVER, OBSERVED_QDISC_DROPS);
	result->ends[ROLE_SERVER].observations.list->packets = ATTEMPTS - 1;
	assert_no_cause();
	result->ends[ROLE_SERVER].observations.list->packets = ATTEMPTS;
	assert_cause("The server b found this");
}

static void a_connection_that_came_up_refutes_a_cut_path(void **state)
{
	fail_all(OUTCOME_CONNECT_TIMEOUT);
	observe(ROLE_SERVER, OBSERVED_NO_ARP);
	assert_cause("The server b found this");
	result->established = result->outcomes[OUTCOME_OK] = 1;
	result->attempts++;
	assert_false(result_blockage(result).is_explained);
}

static void a_servers_text_stays_out_of_commands(void **state)
{
	fail_all(OUTCOME_CONNECT_TIMEOUT);
	strcpy(client->next_hop_mac, "02:00:00:00:00:99");
	strcpy(server->mac, "x; echo hi #");
	assert_no_cause();
}

static void a_lower_mtu_is_advised_only_if_it_would_help(void **state)
{
	static const struct {
		uint64_t largest_ping;
		const char *remedy;
	} cases[] = { { 900, "mtu 900'" },
		      { 1400, "Look along the path for a filter" },
		      { 84, "Look along the path for a link" } };

	fail_all(OUTCOME_DATA_ERROR);
	result->plan.size = 8192;
	result->controls.small_message = ANSWER_YES;
	result->controls.large_message = ANSWER_NO;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct blockage blockage;

		result->controls.largest_ping = cases[i].largest_ping;
		blockage = result_blockage(result);
		assert_contains(blockage.remedy.text, cases[i].remedy);
	}
}

static void only_an_unacknowledged_message_counts_as_lost(void **state)
{
	fail_all(OUTCOME_DATA_ERROR);
	result->outcomes[OUTCOME_OK] = 1;
	result->attempts++;
	result->failures.items->first.status[ROLE_SERVER] = 2;
	assert_int_equal(result_blockage(result).at, NOT_BLOCKED);
	result->failures.items->first.status[ROLE_SERVER] = 12;
	assert_int_equal(result_blockage(result).at, BLOCKED_AT_MESSAGES);
}

static void a_change_comes_before_every_other_cause(void **state)
{
	fail_all(OUTCOME_ADDR_ERROR);
	client->next_hop_state = NEXT_HOP_SILENT;
	assert_cause("got no answer");
	named_counts_add(&result->ends[ROLE_CLIENT].async_events, "GID table change", 1);
	assert_cause("got no answer");
	named_counts_add(&result->ends[ROLE_CLIENT].async_events, "port error", 1);
	assert_string_equal(result_blockage(result).cause.text,
			    "The device of the client a reported 'port error' during the run");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(unlike_vlans_matter_only_if_arp_fails),
		cmocka_unit_test(another_mac_is_no_cause_if_a_request_passes_or_a_router_answered),
		cmocka_unit_test(a_low_hop_limit_needs_a_router_to_report_it),
		cmocka_unit_test(a_ping_that_passes_refutes_arp),
		cmocka_unit_test(a_host_wide_counter_must_account_for_the_failures),
		cmocka_unit_test(the_mtu_is_blamed_only_if_a_large_control_fails),
		cmocka_unit_test(a_qdisc_must_account_for_the_failures),
		cmocka_unit_test(a_connection_that_came_up_refutes_a_cut_path),
		cmocka_unit_test(a_servers_text_stays_out_of_commands),
		cmocka_unit_test(a_lower_mtu_is_advised_only_if_it_would_help),
		cmocka_unit_test(only_an_unacknowledged_message_counts_as_lost),
		cmocka_unit_test(a_change_comes_before_every_other_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
