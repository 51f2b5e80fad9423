// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The judgement of the kernel's memory on generated readings, and what a result makes of it. */
#include "unit.h"

#include "judge/judge.h"
#include "observe/kernel_memory.h"
#include "report/leaks.h"

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)

/* A run, and what the kernel does during it. */
struct history {
	uint64_t rounds, ids_in_round, round_ns, timewait_ns;
	uint64_t leak; /* bytes for each id */
	uint64_t cache; /* fills by 1 KiB an id, up to this */
	uint64_t noise; /* each reading is higher by up to this */
	uint64_t step_round, step; /* something else takes that much, once */
};

static const struct history usual = { .rounds = 60, .ids_in_round = 1000, .round_ns = SECOND };

static struct memory_growth judge_seeded(struct history history, uint64_t seed)
{
	struct kernel_memory memory = { 0 };

	for (uint64_t round = 1; round <= history.rounds; round++) {
		const uint64_t ids = round * history.ids_in_round;
		const uint64_t in_timewait = min_u64(round, history.timewait_ns / history.round_ns);
		uint64_t bytes = 50 * MIB + ids * history.leak + min_u64(ids * KIB, history.cache);

		bytes += in_timewait * history.ids_in_round * 512;
		if (round >= history.step_round)
			bytes += history.step;
		seed = seed * UINT64_C(6364136223846793005) + 1;
		bytes += (seed >> 33) % (history.noise + 1);
		for (uint64_t i = 0; i < history.ids_in_round; i++)
			kernel_memory_count_id(&memory, history.timewait_ns);
		if (kernel_memory_is_due(&memory))
			kernel_memory_add(&memory, round * history.round_ns, bytes);
	}
	return kernel_memory_judge(&memory);
}

static uint64_t growth_of(struct history history)
{
	return judge_seeded(history, 1).bytes_per_id;
}

static void a_leak_is_given_in_bytes_for_each_id(void **state)
{
	struct history history = usual;

	assert_int_equal(growth_of(history), 0);
	history.leak = 64;
	assert_int_equal(growth_of(history), 64);
	assert_in_range(judge_seeded(history, 1).ids, 45000, 55000);
}

static void a_leak_shows_through_noise_and_warming(void **state)
{
	struct history history = usual;

	history.leak = 512;
	history.cache = 20 * MIB;
	history.noise = MIB;
	assert_in_range(growth_of(history), 450, 550);
}

static void a_cache_that_fills_is_no_leak(void **state)
{
	struct history history = usual;

	for (history.cache = MIB; history.cache <= 32 * MIB; history.cache += MIB)
		assert_int_equal(growth_of(history), 0);
}

static void one_allocation_by_something_else_is_no_leak(void **state)
{
	struct history history = usual;

	history.step = 100 * MIB;
	for (history.step_round = 1; history.step_round <= history.rounds; history.step_round++)
		assert_int_equal(growth_of(history), 0);
}

static void noise_is_no_leak(void **state)
{
	struct history history = usual;

	history.noise = MIB;
	for (uint64_t seed = 0; seed < 200; seed++)
		assert_int_equal(judge_seeded(history, seed).bytes_per_id, 0);
}

static void much_noise_in_few_rounds_is_never_blamed(void **state)
{
	struct history history = { .rounds = 13, .ids_in_round = 1000, .round_ns = 10 * SECOND };

	history.noise = 50 * MIB;
	for (uint64_t seed = 0; seed < 1000; seed++)
		assert_int_equal(or_default(judge_seeded(history, seed).bytes_per_id, 0), 0);
}

static void records_in_timewait_are_no_leak(void **state)
{
	struct history history = usual;

	history.timewait_ns = 65 * SECOND;
	assert_int_equal(growth_of(history), UNSET);
	history.rounds = 200;
	assert_int_equal(growth_of(history), 0);
}

static void too_little_gives_no_answer(void **state)
{
	const struct history too_little[] = {
		{ .leak = 512, .rounds = 0, .round_ns = SECOND },
		{ .leak = 512, .rounds = 5, .ids_in_round = 10000, .round_ns = 60 * SECOND },
		{ .leak = 512, .rounds = 60, .ids_in_round = 50, .round_ns = SECOND },
		{ .leak = 512, .rounds = 100, .ids_in_round = 1000, .round_ns = 100 * MS },
	};

	for (size_t i = 0; i < COUNT_OF(too_little); i++) {
		assert_int_equal(growth_of(too_little[i]), UNSET);
		assert_int_equal(judge_seeded(too_little[i], 1).ids, UNSET);
	}
}

static void a_kernel_that_does_not_say_gives_no_answer(void **state)
{
	struct kernel_memory memory = { 0 };

	for (uint64_t round = 1; round <= usual.rounds; round++) {
		memory.ids += usual.ids_in_round;
		kernel_memory_add(&memory, round * SECOND, UNSET);
	}
	assert_int_equal(kernel_memory_judge(&memory).bytes_per_id, UNSET);
}

static void a_long_run_is_judged_from_end_to_end(void **state)
{
	struct history history = { .rounds = 100000, .ids_in_round = 10, .round_ns = 10 * MS };

	history.noise = MIB;
	assert_int_equal(growth_of(history), 0);
	history.leak = 100;
	assert_in_range(growth_of(history), 95, 105);
	assert_in_range(judge_seeded(history, 1).ids, 900000, 1000000);
}

static struct result *result_of(uint64_t client_growth, uint64_t server_growth)
{
	const uint64_t growth[ROLE_COUNT] = { client_growth, server_growth };
	struct plan plan;
	struct result *result;

	plan_init(&plan);
	result = result_new(&plan);
	result->attempts = result->outcomes[OUTCOME_OK] = 1;
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		struct end_facts facts;

		end_facts_init(&facts);
		facts.kernel_growth.bytes_per_id = growth[role];
		memset(facts.leaked, 0, sizeof(facts.leaked));
		result_add_end(result, role, &facts);
	}
	result_derive(result);
	return result;
}

static int status_of(uint64_t client_growth, uint64_t server_growth, const char *gate)
{
	struct result *result = result_of(client_growth, server_growth);
	struct gates gates = { 0 };
	struct error err;
	int status;

	if (gate)
		assert_int_equal(gates_add(&gates, gate, &err), 0);
	status = result_judge(result, &gates);
	result_free(result);
	return status;
}

static void growth_fails_a_run_only_through_a_gate(void **state)
{
	assert_int_equal(status_of(0, 512, NULL), STATUS_PASSED);
	assert_int_equal(status_of(0, 512, "kernel_growth==0"), STATUS_FAILED);
	assert_int_equal(status_of(0, 0, "kernel_growth==0"), STATUS_PASSED);
	assert_int_equal(status_of(0, UNSET, "kernel_growth==0"), STATUS_FAILED);
	assert_int_equal(status_of(512, UNSET, "kernel_growth>0"), STATUS_PASSED);
}

static void the_report_names_only_what_was_audited(void **state)
{
	struct result *result = result_of(0, 512);

	assert_contains(leaks_kernel_memory(result).text,
			"server's kernel memory grew by 512 bytes");
	assert_string_equal(leaks_audit_words(result).text, "no leaked cm_ids, QPs, CQs or MRs");
	result->ends[ROLE_SERVER].leaked[RESOURCE_MR] = UNSET;
	assert_string_equal(leaks_audit_words(result).text, "no leaked cm_ids, QPs, CQs");
	result->ends[ROLE_SERVER].known = false;
	assert_string_equal(leaks_audit_words(result).text,
			    "no leaked cm_ids, QPs, CQs or MRs at the client");
	result_free(result);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_leak_is_given_in_bytes_for_each_id),
		cmocka_unit_test(a_leak_shows_through_noise_and_warming),
		cmocka_unit_test(a_cache_that_fills_is_no_leak),
		cmocka_unit_test(one_allocation_by_something_else_is_no_leak),
		cmocka_unit_test(noise_is_no_leak),
		cmocka_unit_test(much_noise_in_few_rounds_is_never_blamed),
		cmocka_unit_test(records_in_timewait_are_no_leak),
		cmocka_unit_test(too_little_gives_no_answer),
		cmocka_unit_test(a_kernel_that_does_not_say_gives_no_answer),
		cmocka_unit_test(a_long_run_is_judged_from_end_to_end),
		cmocka_unit_test(growth_fails_a_run_only_through_a_gate),
		cmocka_unit_test(the_report_names_only_what_was_audited),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
