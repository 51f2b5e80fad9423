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

static void a_rep_precedes_the_rtu_that_is_noted_at_the_same_time(void **state)
{
	struct conn_result conn = clean_conn(1000);
	uint64_t *client_ns = conn.end[ROLE_CLIENT].record.at_ns;

	client_ns[MARK_REPLY] = client_ns[MARK_ESTABLISHED];
	free(in_causal_order(&conn).timeline.items);
}

#define INTERVAL_NS (4 * SECOND)

/* Moves what followed @ms in a clean connection one resend interval later, at both ends. */
static struct conn_result stalled_after(uint64_t ms)
{
	struct conn_result conn = clean_conn(1000);

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		struct conn_record *record = &conn.end[role].record;

		record->interval_ms = INTERVAL_NS / MS;
		record->at_ns[MARK_DESTROY] = record->at_ns[MARK_END];
		for (enum mark mark = 0; mark < MARK_COUNT; mark++)
			if (record->at_ns[mark] > (1000 + ms) * MS)
				record->at_ns[mark] += INTERVAL_NS;
	}
	return conn;
}

/* Has the trace count one resend of the message that @role sent at @mark. */
static void trace_resend(struct conn_result *conn, enum role role, enum mark mark)
{
	struct end_record *end = &conn->end[role];
	struct sends *sends = mark == MARK_SENT ? &end->traced.handshake : &end->traced.dreq;

	end->record.flags |= RECORD_TRACED;
	*sends = (struct sends){ .count = 2, .last_ns = end->record.at_ns[mark] + INTERVAL_NS };
}

/* Compares the packets that are lost or have a remark. An x stands before each that is lost. */
static void assert_remarks(const struct conn_result *conn, const char *wanted)
{
	struct attempt attempt = { 0 };
	struct line found = { "" };

	attempt_add_timeline(&attempt, conn);
	EACH(step, attempt.timeline)
		if (step->lost || strstr(step->text, "inferred") || strstr(step->text, "lost"))
			LINE_APPEND(found, "%s%s%s", found.text[0] ? "; " : "",
				    step->lost ? "x " : "", step->text);
	free(attempt.timeline.items);
	assert_string_equal(found.text, wanted);
}

static void a_counted_resend_shows_which_packet_was_lost(void **state)
{
	static const struct {
		uint64_t lost_ms;
		enum role resender;
		enum mark resent;
		const char *wanted;
	} cases[] = {
		{ 2, ROLE_CLIENT, MARK_SENT, "x REQ sent (loss inferred from a resend)" },
		{ 5, ROLE_CLIENT, MARK_SENT, "x REP sent (loss inferred from a resend)" },
		{ 5, ROLE_SERVER, MARK_SENT, "x REP sent (loss inferred from a resend)" },
		{ 7, ROLE_SERVER, MARK_SENT, "x RTU sent (loss inferred from a resend)" },
		{ 20, ROLE_CLIENT, MARK_CLOSE, "x DREQ sent (loss inferred from a resend)" },
		{ 22, ROLE_CLIENT, MARK_CLOSE,
		  "x DREP sent (loss inferred from a resend); "
		  "DREP sent again (inferred, not timed)" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct conn_result conn = stalled_after(cases[i].lost_ms);

		assert_remarks(&conn, "");
		trace_resend(&conn, cases[i].resender, cases[i].resent);
		assert_remarks(&conn, cases[i].wanted);
	}
}

static void an_estimated_resend_shows_no_loss(void **state)
{
	struct conn_result conn = stalled_after(22);

	conn.retries[RETRIED_DREQ] = 1;
	assert_remarks(&conn, "DREP sent (read late, or lost)");
}

static void a_slow_program_loses_nothing(void **state)
{
	struct conn_result slow_answer = stalled_after(21), slow_read = stalled_after(20);
	struct conn_result late_answer = stalled_after(22);

	trace_resend(&slow_answer, ROLE_CLIENT, MARK_CLOSE);
	assert_remarks(&slow_answer, "");

	/* The server's kernel had both DREQs. */
	trace_resend(&slow_read, ROLE_CLIENT, MARK_CLOSE);
	slow_read.end[ROLE_SERVER].record.flags |= RECORD_TRACED;
	slow_read.end[ROLE_SERVER].traced.dreq_repeats = 1;
	assert_remarks(&slow_read, "DREQ sent (read late, or lost)");

	/* The DREP that ended the wait came too long after the resend to be its answer. */
	trace_resend(&late_answer, ROLE_CLIENT, MARK_CLOSE);
	late_answer.end[ROLE_CLIENT].record.at_ns[MARK_DISCONNECTED] += INTERVAL_NS / 2;
	assert_remarks(&late_answer, "DREP sent (read late, or lost)");
}

static void a_cm_that_gave_up_shows_a_loss_without_a_trace(void **state)
{
	struct conn_result conn = stalled_after(22);
	uint64_t *server_ns = conn.end[ROLE_SERVER].record.at_ns;

	conn.end[ROLE_CLIENT].record.outcome = OUTCOME_DREQ_TIMEOUT;
	assert_remarks(&conn, "x DREP sent (loss inferred from a timeout)");
	server_ns[MARK_DISCONNECTED] = server_ns[MARK_CLOSE] = 0;
	assert_remarks(&conn, "x DREQ sent (loss inferred from a timeout)");
	/* The server's id was gone before the DREQ came. */
	server_ns[MARK_DESTROY] = server_ns[MARK_END] = 1010 * MS;
	assert_remarks(&conn, "");
}

static void one_end_or_two_closers_cannot_show_a_loss(void **state)
{
	struct conn_result bare = stalled_after(22), crossed;

	trace_resend(&bare, ROLE_CLIENT, MARK_CLOSE);
	crossed = bare;
	bare.end[ROLE_SERVER] = (struct end_record){ 0 };
	assert_remarks(&bare, "");
	crossed.end[ROLE_SERVER].record.flags |= RECORD_CLOSER;
	assert_remarks(&crossed, "");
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
		cmocka_unit_test(a_rep_precedes_the_rtu_that_is_noted_at_the_same_time),
		cmocka_unit_test(a_counted_resend_shows_which_packet_was_lost),
		cmocka_unit_test(an_estimated_resend_shows_no_loss),
		cmocka_unit_test(a_slow_program_loses_nothing),
		cmocka_unit_test(a_cm_that_gave_up_shows_a_loss_without_a_trace),
		cmocka_unit_test(one_end_or_two_closers_cannot_show_a_loss),
		cmocka_unit_test(each_kind_of_step_is_drawn),
		cmocka_unit_test(long_texts_fold_between_the_rails_and_lose_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
