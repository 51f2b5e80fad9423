// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which misses of a plan scenario our own lag, or other traffic, may excuse. */
#include "unit.h"
#include "verify/expect.h"
#include "verify/load.h"

enum outcome_of_check { PASSES, FAILS, IS_SKIPPED, IS_RETRIED };

/* A result of four attempts that ended ok, at a server whose events waited for @lag_ms. */
static struct result *result_with_lag(uint64_t lag_ms)
{
	struct result *result;
	struct plan plan;

	plan_init(&plan);
	result = result_new(&plan);
	result->attempts = result->established = result->outcomes[OUTCOME_OK] = 4;
	result->all_ports.known = true;
	result->timewait.early = result->timewait.late = 0;
	result->ends[ROLE_SERVER].longest_backlog_us = lag_ms * 1000;
	return result;
}

/* Takes over @result. */
static enum outcome_of_check check(struct result *result, const char *gates)
{
	struct scenario_verdict verdict = { 0 };
	struct scenario_try *try = verdict_add_try(&verdict);
	scenario_list scenarios = { 0 };
	enum outcome_of_check outcome;
	char text[200] = "";
	struct error err;

	text_append(text, sizeof(text), "run -c 4\nexpect %s\n", gates);
	assert_int_equal(scenarios_add(&scenarios, "a.cms", text, strlen(text), &err), 0);
	if (expect_judge(result, scenarios.items[0], scenarios.items[0]->plan->runs.items, try))
		outcome = IS_RETRIED;
	else if (try->state == SCENARIO_SKIPPED)
		outcome = IS_SKIPPED;
	else
		outcome = try->state == SCENARIO_PASSED ? PASSES : FAILS;
	verdict_free(&verdict);
	scenarios_free(&scenarios);
	result_free(result);
	return outcome;
}

static struct result *with_a_resend(uint64_t lag_ms)
{
	struct result *result = result_with_lag(lag_ms);

	result->retries.total = 1;
	return result;
}

static void only_long_lag_explains_a_resend(void **state)
{
	assert_int_equal(check(with_a_resend(3000), "retries.total==1"), PASSES);
	assert_int_equal(check(with_a_resend(3000), "retries.total==0"), IS_RETRIED);
	assert_int_equal(check(with_a_resend(500), "retries.total==0"), FAILS);
}

static void time_in_the_kernel_is_no_lag_of_ours(void **state)
{
	struct result *result = with_a_resend(3000);

	result->ends[ROLE_SERVER].driver_wait_us = 2900000;
	assert_int_equal(check(result, "retries.total==0"), FAILS);
}

static void lag_explains_nothing_missing_early_or_leaked(void **state)
{
	struct result *early = with_a_resend(3000), *leaky = with_a_resend(3000);

	early->timewait.early = 1;
	leaky->leaked = 1;
	assert_int_equal(check(with_a_resend(3000), "retries.total==2"), FAILS);
	assert_int_equal(check(with_a_resend(3000), "retries.total==0 messages.verified==4"),
			 FAILS);
	assert_int_equal(check(early, "retries.total==0 timewait.early==0"), FAILS);
	assert_int_equal(check(leaky, "retries.total==0"), FAILS);
}

static struct result *crowded(void)
{
	struct result *result = result_with_lag(0);

	result->foreign_traffic = ANSWER_YES;
	return result;
}

static void other_traffic_hides_only_the_counters(void **state)
{
	assert_int_equal(check(crowded(), ".all_ports.rx_msgs.rej==0"), IS_RETRIED);
	assert_int_equal(check(crowded(), ".all_ports.rx_msgs.rej==2"), IS_SKIPPED);
	assert_int_equal(check(crowded(), ".all_ports.rx_msgs.rej==0 messages.verified==4"), FAILS);
}

static struct result *untimed(void)
{
	struct result *result = result_with_lag(0);

	result->timewait.at[ROLE_CLIENT].untimed = 4;
	return result;
}

static void timewaits_that_were_not_timed_are_no_pass(void **state)
{
	assert_int_equal(check(untimed(), "timewait.early==0"), IS_RETRIED);
	assert_int_equal(check(untimed(), ".timewait.client.count==4"), IS_RETRIED);
	assert_int_equal(check(untimed(), ".timewait.client.count==5"), FAILS);
	assert_int_equal(check(untimed(), "ok==4"), PASSES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_long_lag_explains_a_resend),
		cmocka_unit_test(time_in_the_kernel_is_no_lag_of_ours),
		cmocka_unit_test(lag_explains_nothing_missing_early_or_leaked),
		cmocka_unit_test(other_traffic_hides_only_the_counters),
		cmocka_unit_test(timewaits_that_were_not_timed_are_no_pass),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
