// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Arithmetic, and the readers of single values. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/histogram.h"
#include "base/ranks.h"
#include "cm/timers.h"
#include "cmd/search.h"
#include "conn/payload.h"
#include "judge/gate.h"
#include "os/address.h"
#include "os/system.h"
#include "os/wildcard.h"
#include "plan/hosts.h"
#include "result/lines.h"
#include "result/series.h"
#include "sim.h"
#include "unit.h"

static void timers_match_what_kernels_were_seen_to_do(void **state)
{
	assert_int_equal(cm_resend_interval_ns(ROLE_CLIENT, 18, 20), 6144 * MS);
	assert_int_equal(cm_resend_interval_ns(ROLE_CLIENT, 16, 20), 4608 * MS);
	assert_int_equal(cm_resend_interval_ns(ROLE_SERVER, 18, 20), 4096 * MS);
	assert_int_equal(cm_kernel_ns(cm_ack_exponent(15, 9)), 128 * MS);
	assert_int_equal(cm_kernel_ns(cm_ack_exponent(15, 13)), 256 * MS);
	assert_int_equal(cm_kernel_ns(cm_ack_exponent(15, 15)), 512 * MS);
	assert_int_equal(cm_kernel_ns(cm_ack_exponent(15, 18)), 2048 * MS);
	assert_int_equal(cm_ack_exponent(31, 31), 31);
}

static void units_take_any_case_and_spacing(void **state)
{
	static const char *const bad[] = { "", "-1", "1x", "nan", "inf", "1 2", "1,5", "1e999" };
	uint64_t value;

	assert_true(units_read_time(" 1.5 MS\r", &value) && value == 1500 * US);
	assert_true(units_read_time("2", &value) && value == 2 * SECOND);
	assert_true(units_read_count("1.5K", &value) && value == 1500);
	assert_true(units_read_count("0xff0000", &value) && value == 0xff0000);
	assert_true(units_read_count("010", &value) && value == 10);
	assert_false(units_read_count("1.5", &value));
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_false(units_read_time(bad[i], &value) || units_read_count(bad[i], &value));
}

static void resends_give_the_timeout_or_nothing(void **state)
{
	for (uint64_t exponent = 18; exponent <= CM_LONGEST_MEASURED_TIMEOUT; exponent++) {
		const uint64_t nominal_ns = cm_kernel_ns(exponent), late_ns = nominal_ns * 9 / 8;

		assert_int_equal(cm_timeout_of_resends(1, nominal_ns, nominal_ns - 100 * MS),
				 exponent);
		assert_int_equal(cm_timeout_of_resends(1, late_ns, late_ns - 100 * MS), exponent);
		assert_int_equal(cm_timeout_of_resends(3, 4 * late_ns - MS, 0), exponent);
		/* One late reading also fits the next lower exponent, so it gives no timeout. */
		assert_int_equal(cm_timeout_of_resends(1, nominal_ns, 0), UNSET);
		assert_int_equal(cm_timeout_of_resends(0, late_ns, late_ns), UNSET);
	}
}

static void a_time_may_count_response_timeouts(void **state)
{
	static const struct {
		const char *text;
		struct relative_time time;
	} good[] = {
		{ "20ms", { 0, 20 * MS } },
		{ "response", { 1, 0 } },
		{ "Response+700MS", { 1, 700 * MS } },
		{ "1*response", { 1, 0 } },
		{ "2.5*response", { 2.5, 0 } },
		{ "100*RESPONSE+2", { 100, 2 * SECOND } },
		{ " 2 * response + 1.5 s\r", { 2, 1500 * MS } },
	};
	static const char *const bad[] = {
		"",
		"0*response",
		"101*response",
		"0.5*response",
		"1.5.1*response",
		"1e1*response",
		"-1*response",
		"0x2*response",
		"2response",
		"*response",
		"2*",
		"2*1s",
		"responses",
		"response+",
		"response-1s",
		"response*2",
		"1s+response",
		"response+response",
		"response+1s+1s",
		"18446744073709551617*response",
	};
	struct relative_time time;

	for (size_t i = 0; i < COUNT_OF(good); i++) {
		assert_true(units_read_relative_time(good[i].text, &time));
		assert_true(time.responses == good[i].time.responses);
		assert_int_equal(time.ns, good[i].time.ns);
	}
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_false(units_read_relative_time(bad[i], &time));
}

static void text_loses_only_what_could_act(void **state)
{
	char copy[32];

	text_copy(copy, sizeof(copy), "\xc3\xa9\033[\xc2\x9b\n\xff!");
	assert_string_equal(copy, "\xc3\xa9?[????"
				  "!");
}

static void text_that_is_cut_shows_it(void **state)
{
	struct subnet subnet;
	char text[8] = "abc";

	text_append(text, sizeof(text), "defg");
	assert_string_equal(text, "abcdefg");
	text_append(text, sizeof(text), "h");
	assert_string_equal(text, "abcd...");
	text_copy(text, sizeof(text), "abc\xc3\xa9xyz");
	assert_string_equal(text, "abc....");
	assert_string_equal(words_format("%200s", "").text + 91, " ...");
	assert_false(subnet_read(pathname_format("%-100s/8", "10.0.0.0").text, &subnet));
}

static void exact_text_is_never_cut(void **state)
{
	const struct pathname key = pathname_format("a.%02000d", 1);
	struct host host = { .port = 1 };
	json_t *doc = json_object();
	struct words title;

	doc_set(doc, key.text, doc_of_text(key.text));
	assert_string_equal(json_string_value(doc_get(doc, key.text)), key.text);
	assert_null(doc_get(doc, pathname_format("a.%02000d", 2).text));
	json_decref(doc);

	assert_null(fopen(pathname_format("%5000s", "").text, "r"));
	assert_int_equal(errno, ENAMETOOLONG);
	assert_int_equal(system_lock_name(key.text), -ENAMETOOLONG);

	memset(host.name, 'n', 200);
	title = host_title(&host);
	host.port = 2;
	assert_string_not_equal(host_title(&host).text, title.text);
}

static void percentiles_are_within_one_percent(void **state)
{
	static struct histogram low, high;

	for (uint64_t i = 1; i <= 10000; i++)
		histogram_add(i <= 100 ? &low : &high, i * i);
	histogram_merge(&low, &high);
	for (int percent = 1; percent <= 100; percent++)
		assert_true(
			fabs((double)histogram_percentile(&low, percent) / pow(percent * 100, 2) -
			     1) < 0.01);
	assert_int_equal(histogram_bucket_of(UINT64_MAX), HISTOGRAM_BUCKETS - 1);
}

static void a_fault_falls_on_its_exact_share(void **state)
{
	struct plan plan;
	int hits = 0;

	sim_plan(&plan, "reject=12.5%");
	for (uint64_t attempt = 0; attempt < 8000; attempt++) {
		hits += fault_hits(&plan.faults, FAULT_REJECT, attempt);
		assert_int_equal(hits, (attempt + 1) / 8);
	}
}

static void workers_share_one_poisson_schedule(void **state)
{
	const struct arrivals poisson = { ARRIVALS_POISSON, 1 };
	struct pacer whole, parts[2];

	pacer_start(&whole, 1000, poisson, 9, 0, 1, 1);
	pacer_start(&parts[0], 1000, poisson, 9, 0, 2, 1);
	pacer_start(&parts[1], 1000, poisson, 9, 1, 2, 1);
	for (int i = 0; i < 100000; i++) {
		assert_int_equal(pacer_due_ns(&whole), pacer_due_ns(&parts[i % 2]));
		pacer_advance(&whole);
		pacer_advance(&parts[i % 2]);
	}
	assert_in_range(pacer_due_ns(&whole), 99 * SECOND, 101 * SECOND);
}

static void the_series_thins_itself_evenly(void **state)
{
	static struct series series;

	for (uint64_t ms = 0; ms <= 3600000; ms += 100)
		series_add(&series, &(struct series_point){ (double)ms, { 0 } });
	assert_in_range(series.count, SERIES_POINTS / 4, SERIES_POINTS);
	assert_int_equal(series.points[series.count - 1].ms, 3600000);
	assert_in_range(series.points[series.count / 2].ms, 1500000, 2100000);
}

static void a_payload_belongs_to_one_message(void **state)
{
	uint8_t bytes[21];

	payload_fill(bytes, sizeof(bytes), payload_key(1, 2, ROLE_CLIENT, 3));
	assert_true(payload_matches(bytes, sizeof(bytes), payload_key(1, 2, ROLE_CLIENT, 3)));
	assert_false(payload_matches(bytes, sizeof(bytes), payload_key(1, 3, ROLE_CLIENT, 3)));
	assert_false(payload_matches(bytes, sizeof(bytes), payload_key(1, 2, ROLE_SERVER, 3)));
	assert_false(payload_matches(bytes, sizeof(bytes), payload_key(1, 2, ROLE_CLIENT, 4)));
	bytes[20] ^= 1;
	assert_false(payload_matches(bytes, sizeof(bytes), payload_key(1, 2, ROLE_CLIENT, 3)));
}

static void gates_read_their_units(void **state)
{
	struct error err;
	struct gate gate;

	assert_int_equal(gate_read(&gate, " Connect.P99.9 < 50 ms ", &err), 0);
	assert_true(gate.any->percentile == 99.9 && comparison_holds(gate.any, 0.049) &&
		    !comparison_holds(gate.any, 0.05));
	assert_int_equal(gate_read(&gate, "ok>=99.9%", &err), 0);
	assert_true(gate.covers && comparison_holds(gate.any, 100 * 999.0 / 1000) &&
		    !comparison_holds(gate.any, 99.89));
	assert_int_equal(gate_read(&gate, "retries.dreg==0", &err), -1);
	assert_contains(err.text, "nearest is 'retries.dreq'");
	assert_int_equal(gate_read(&gate, "retries.req<5ms", &err), -1);
}

static void spaces_separate_gates_but_may_also_be_inside_them(void **state)
{
	static const char *const wanted[] = { "connect.p99 < 50 ms", "ok >= 99 %",
					      "failed==0 | rate.connect > 5 /s", ".leaked=0" };
	static struct gates gates;
	char text[256] = "";
	struct error err;

	for (size_t i = 0; i < COUNT_OF(wanted); i++)
		text_append(text, sizeof(text), " %s\t", wanted[i]);
	assert_int_equal(gates_add(&gates, text, &err), 0);
	assert_int_equal(gates.count, COUNT_OF(wanted));
	for (size_t i = 0; i < COUNT_OF(wanted); i++)
		assert_string_equal(gates.list[i].text, wanted[i]);
	assert_int_equal(gates.list[2].count, 2);
	assert_int_equal(gates_add(&gates, "ok==1 rejected", &err), -1);
	assert_int_equal(gates_add(&gates, "ok== rejected==1", &err), -1);
	assert_int_equal(gates_add(&gates, "ok==1|", &err), -1);
	assert_int_equal(gates_add(&gates, "", &err), -1);
}

static void a_search_backs_off_when_a_repeat_fails(void **state)
{
	struct value_search search = { .from = 100, .to = 100000, .repeats = 2 };
	int steps = 0;

	/* Values from 700 to 1000 pass only the first time. */
	for (uint64_t value; (value = search_next(&search)); assert_true(++steps < 40))
		search_record(&search, value,
			      value < 700 || (value <= 1000 && value != search_best(&search)));
	assert_in_range(search_best(&search), 630, 699);
}

static void servers_get_shares_that_add_up(void **state)
{
	struct plan whole;
	uint64_t next_qpn = 100;

	sim_plan(&whole, "connections=10 no-qp qpn-base=100 window=2");
	for (uint64_t i = 0; i < 3; i++) {
		const struct plan share = plan_share(&whole, i, 3);

		assert_int_equal(share.qpn_base, next_qpn);
		assert_int_equal(share.window, 1);
		next_qpn += share.connections;
	}
	assert_int_equal(next_qpn, 110);
}

static struct sample_set counting(double first, size_t count)
{
	struct sample_set set = { .count = count };

	for (size_t i = 0; i < count; i++)
		set.values[i] = first + (double)i;
	return set;
}

static double chance_with_shift(size_t count, double shift)
{
	const struct sample_set a = counting(0, count), b = counting(shift, count);

	return ranks_chance(&a, &b);
}

/* Three can be picked from 203 in 1373701 ways. */
static void the_rank_test_is_exact_for_a_small_side(void **state)
{
	const struct sample_set many = counting(0, 200), few = counting(200, 3);

	assert_float_equal(ranks_chance(&many, &few), 2.0 / 1373701, 1e-9);
	assert_float_equal(ranks_chance(&few, &many), 2.0 / 1373701, 1e-9);
}

/* Six and six can be split in 924 ways, of which 1 has U = 0, 2 have U <= 1, and 7 have U <= 3. */
static void the_rank_test_counts_splits(void **state)
{
	assert_float_equal(ranks_least_chance(6, 6), 2.0 / 924, 1e-7);
	assert_float_equal(chance_with_shift(6, 6), 2.0 / 924, 1e-7);
	assert_float_equal(chance_with_shift(6, 4.5), 4.0 / 924, 1e-7);
	assert_float_equal(chance_with_shift(6, -3.5), 14.0 / 924, 1e-7);
	assert_float_equal(chance_with_shift(6, 0), 1, 1e-7);
	/* U = 780 against a mean of 1250 and a deviation of 145.06. */
	assert_float_equal(chance_with_shift(50, 10.5), 0.0012, 5e-5);
}

static void literal_addresses_keep_their_scope(void **state)
{
	static const char *const bad[] = {
		"",	    "localhost",       "192.0.2.1 x", "192.0.2.1%lo",
		"fe80::1%", "fe80::1%no-such", "fe80::1%-1",  "fe80::1%4294967296"
	};
	union address address;

	assert_true(address_read("::FFFF:192.0.2.1", &address));
	assert_string_equal(address_text(&address, true).text, "192.0.2.1");
	assert_true(address_read("127.1", &address));
	assert_string_equal(address_text(&address, true).text, "127.0.0.1");
	assert_true(address_read("fe80::1%lo", &address));
	assert_string_equal(address_text(&address, true).text, "fe80::1%lo");
	assert_true(address_read("fe80::1%77", &address));
	assert_int_equal(address.v6.sin6_scope_id, 77);
	for (size_t i = 0; i < sizeof(bad) / sizeof(*bad); i++)
		assert_false(address_read(bad[i], &address));
	assert_int_equal(address.v6.sin6_scope_id, 77);
}

static void a_listed_line_shows_that_it_was_cut(void **state)
{
	line_list lines = { 0 };

	lines_add(&lines, "%05000d", 0);
	assert_string_equal(lines.items[0].text + sizeof(lines.items[0].text) - 5, "0...");
	free(lines.items);
}

static void assert_matches(const char *pattern, const char *expected)
{
	wildcard_matches matches = wildcard_find(pattern);
	struct line found = { "" };

	EACH(path, matches)
		text_append(found.text, sizeof(found.text), "%s ", *path);
	assert_string_equal(found.text, expected);
	wildcard_free(&matches);
}

static void wildcards_match_as_in_a_shell(void **state)
{
	assert_matches("/proc/self/fd/[210]", "/proc/self/fd/0 /proc/self/fd/1 /proc/self/fd/2 ");
	assert_matches("/proc/s?l*/stat[u]s", "/proc/self/status ");
	assert_matches("/proc/self/status/*", "");
	assert_matches("/proc/sel*/none", "");
	assert_matches("/proc/self/fd/?.", "");
	assert_matches(".[.]", ".. ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_listed_line_shows_that_it_was_cut),
		cmocka_unit_test(timers_match_what_kernels_were_seen_to_do),
		cmocka_unit_test(units_take_any_case_and_spacing),
		cmocka_unit_test(resends_give_the_timeout_or_nothing),
		cmocka_unit_test(a_time_may_count_response_timeouts),
		cmocka_unit_test(text_loses_only_what_could_act),
		cmocka_unit_test(text_that_is_cut_shows_it),
		cmocka_unit_test(exact_text_is_never_cut),
		cmocka_unit_test(percentiles_are_within_one_percent),
		cmocka_unit_test(a_fault_falls_on_its_exact_share),
		cmocka_unit_test(workers_share_one_poisson_schedule),
		cmocka_unit_test(the_series_thins_itself_evenly),
		cmocka_unit_test(a_payload_belongs_to_one_message),
		cmocka_unit_test(gates_read_their_units),
		cmocka_unit_test(spaces_separate_gates_but_may_also_be_inside_them),
		cmocka_unit_test(literal_addresses_keep_their_scope),
		cmocka_unit_test(a_search_backs_off_when_a_repeat_fails),
		cmocka_unit_test(servers_get_shares_that_add_up),
		cmocka_unit_test(wildcards_match_as_in_a_shell),
		cmocka_unit_test(the_rank_test_counts_splits),
		cmocka_unit_test(the_rank_test_is_exact_for_a_small_side),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
