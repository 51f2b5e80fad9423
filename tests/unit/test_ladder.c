// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The order of a ladder's steps, and how they are drawn. */
#include <stdlib.h>

#include "report/ladder.h"
#include "unit.h"

/* A clean connection that the client closes. Each message takes 1 ms. */
static struct conn_result clean_conn(uint64_t server_epoch_ms)
{
	static const uint64_t ms[ROLE_COUNT][MARK_COUNT] = {
		{ [MARK_START] = 1,
		  [MARK_SENT] = 2,
		  [MARK_REPLY] = 6,
		  [MARK_ESTABLISHED] = 7,
		  [MARK_CLOSE] = 20,
		  [MARK_DISCONNECTED] = 23,
		  [MARK_END] = 30 },
		{ [MARK_START] = 3,
		  [MARK_SENT] = 5,
		  [MARK_ESTABLISHED] = 8,
		  [MARK_DISCONNECTED] = 21,
		  [MARK_CLOSE] = 22,
		  [MARK_END] = 29 },
	};
	const uint64_t epoch_ms[ROLE_COUNT] = { 1000, server_epoch_ms };
	struct conn_result conn = { .outcome = OUTCOME_OK };

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		conn.end[role].record.flags = RECORD_PRESENT;
		for (enum mark mark = 0; mark < MARK_COUNT; mark++)
			if (ms[role][mark])
				conn.end[role].record.at_ns[mark] =
					(epoch_ms[role] + ms[role][mark]) * MS;
	}
	conn.end[ROLE_CLIENT].record.flags |= RECORD_CLOSER;
	return conn;
}

static struct attempt in_causal_order(const struct conn_result *conn)
{
	static const char *const wanted[] = {
		"client id created",   "client REQ sent",     "server CONNECT_REQUEST",
		"server REP sent",     "client REP received", "client RTU sent",
		"client established",  "server established",  "client DREQ sent",
		"server DISCONNECTED", "server DREP sent",    "client DISCONNECTED",
	};
	struct attempt attempt = { 0 };

	attempt_add_timeline(&attempt, conn);
	assert_int_equal(attempt.timeline.count, COUNT_OF(wanted) + ROLE_COUNT);
	for (size_t i = 0; i < COUNT_OF(wanted); i++) {
		const struct ladder_step *step = &attempt.timeline.items[i];

		assert_string_equal(words_format("%s %s", role_names[step->end], step->text).text,
				    wanted[i]);
		assert_int_equal(step->packet, strstr(wanted[i], " sent") != NULL);
		assert_true(step->at_us <= step[1].at_us);
	}
	return attempt;
}

static void a_wrong_clock_moves_only_the_server_and_keeps_its_intervals(void **state)
{
	for (uint64_t epoch_ms = 950; epoch_ms <= 1050; epoch_ms++) {
		const struct conn_result conn = clean_conn(epoch_ms);
		const struct attempt attempt = in_causal_order(&conn);
		const struct ladder_step *steps = attempt.timeline.items;

		assert_int_equal(steps[1].at_us, 1002000);
		assert_int_equal(steps[11].at_us, 1023000);
		assert_int_equal(steps[10].at_us - steps[2].at_us, 19000);
		if (epoch_ms == 1000)
			assert_int_equal(steps[2].at_us, 1003000);
		free(attempt.timeline.items);
	}
}

static void cause_precedes_effect_when_no_one_offset_fits(void **state)
{
	struct conn_result conn = clean_conn(1000);
	uint64_t *server_ns = conn.end[ROLE_SERVER].record.at_ns;

	server_ns[MARK_START] -= 10 * MS;
	server_ns[MARK_CLOSE] += 6 * MS;
	free(in_causal_order(&conn).timeline.items);
}

static void a_dreq_precedes_the_drep_that_is_noted_at_the_same_time(void **state)
{
	struct conn_result conn = clean_conn(1000);
	uint64_t *server_ns = conn.end[ROLE_SERVER].record.at_ns;

	server_ns[MARK_CLOSE] = server_ns[MARK_DISCONNECTED];
	free(in_causal_order(&conn).timeline.items);
}

static void each_kind_of_step_is_drawn(void **state)
{
	static const char *const wanted[] = {
		"      seconds client                                              server",
		"     0.000001 |                                                 listen |",
		"     1.500000 |-- REQ ------------------------------------------------>|",
		"     2.000000 |<------------------------------------------------ REP --| !!",
		"     3.000000 |-- RTU ------------------------------------------x lost |",
		"     4.000000 | lost x----------------------------------------- DREQ --|",
		"     5.000000 | gave up                                                |",
	};
	ladder_steps ladder = { 0 };
	line_list lines = { 0 };

	ladder_add_event(&ladder, US, ROLE_SERVER, "listen");
	ladder_add_packet(&ladder, 1500 * MS, ROLE_CLIENT, "REQ");
	ladder_add_packet(&ladder, 2 * SECOND, ROLE_SERVER, "REP")->offending = true;
	ladder_add_packet(&ladder, 3 * SECOND, ROLE_CLIENT, "RTU")->lost = true;
	ladder_add_packet(&ladder, 4 * SECOND, ROLE_SERVER, "DREQ")->lost = true;
	ladder_add_event(&ladder, 5 * SECOND, ROLE_CLIENT, "gave up");
	ladder_lines(&ladder, &lines);
	assert_int_equal(lines.count, COUNT_OF(wanted));
	for (size_t i = 0; i < COUNT_OF(wanted); i++)
		assert_string_equal(lines.items[i].text, wanted[i]);
	free(lines.items);
	free(ladder.items);
}

static size_t count_of(const char *text, const char *part)
{
	size_t count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

static void long_texts_fold_between_the_rails_and_lose_nothing(void **state)
{
	static const char *const pieces[] = { "q", "q ", "q=12 ", "q\xc3\xa9" };

	for (size_t i = 0; i < 4 * COUNT_OF(pieces); i++) {
		ladder_steps ladder = { 0 };
		line_list lines = { 0 };
		char text[256] = "";
		size_t kept = 0;

		for (int j = 0; j < 50; j++)
			text_append(text, sizeof(text), "%s", pieces[i / 4]);
		ladder_add_packet(&ladder, 7 * DAY, i % ROLE_COUNT, text)->lost = i % 4 > 1;
		ladder_lines(&ladder, &lines);
		assert_true(lines.count > 2);
		for (size_t j = 1; j < lines.count; j++) {
			const char *line = lines.items[j].text;

			assert_int_equal(strlen(line) - count_of(line, "\xc3\xa9"), 72);
			kept += count_of(line, "q");
		}
		assert_int_equal(kept, 50);
		free(lines.items);
		free(ladder.items);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_wrong_clock_moves_only_the_server_and_keeps_its_intervals),
		cmocka_unit_test(cause_precedes_effect_when_no_one_offset_fits),
		cmocka_unit_test(a_dreq_precedes_the_drep_that_is_noted_at_the_same_time),
		cmocka_unit_test(each_kind_of_step_is_drawn),
		cmocka_unit_test(long_texts_fold_between_the_rails_and_lose_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
