// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/readings.h"

#include <inttypes.h>

#include "os/signals.h"
#include "report/kernel_quote.h"

#define ROW "%3s %9s | %9s %7s | %8s %7s | %8s | %8s %s\n"

const char *const timer_names[] = { "REP", "DREQ", "timewait", NULL };

struct timer_counts {
	size_t as_predicted, differing, unjudged;
	size_t pending; /* counted as predicted, but too long to wait for */
	bool logged;
};

static struct timer_counts tally(const struct reading *readings, size_t count)
{
	struct timer_counts tally = { 0 };

	for (const struct reading *reading = readings; reading < readings + count; reading++) {
		if (reading->state == READING_AS_PREDICTED) {
			tally.as_predicted++;
			tally.pending += reading->length_ns == UNSET;
		} else if (reading->state == READING_DIFFERS) {
			tally.differing++;
		} else {
			tally.unjudged++;
		}
		tally.logged |= reading->logged;
	}
	return tally;
}

static struct words length_text(const struct reading *reading)
{
	if (reading->length_ns != UNSET)
		return units_ns(reading->length_ns);
	return words_format(reading->resends == UNSET || reading->ran_out ? "-" : "pending");
}

static struct words resends_text(const struct reading *reading)
{
	if (reading->resends == UNSET)
		return words_format("-");
	if (!reading->ran_out)
		return words_format("%" PRIu64, reading->resends);
	return words_format("%" PRIu64 "/%" PRIu64, reading->resends, reading->retries);
}

static const char *verdict_text(const struct timer_counts *tally)
{
	if (tally->differing)
		return "DIFFERS";
	if (tally->logged)
		return "KERNEL LOG";
	return tally->unjudged ? "not judged" : "ok";
}

static void put_row(FILE *out, const struct reading *of)
{
	const struct timer_counts of_row = tally(of, TIMER_COUNT);
	uint64_t destroy_ns = 0;

	for (enum timer timer = 0; timer < TIMER_COUNT; timer++)
		destroy_ns = max_u64(destroy_ns, or_default(of[timer].destroy_ns, 0));
	fprintf(out, ROW, words_format("%" PRIu64, of->exponent).text,
		units_ns(cm_kernel_ns(of->exponent)).text, length_text(&of[TIMER_REP]).text,
		resends_text(&of[TIMER_REP]).text, length_text(&of[TIMER_DREQ]).text,
		resends_text(&of[TIMER_DREQ]).text, length_text(&of[TIMER_TIMEWAIT]).text,
		destroy_ns ? units_ns(destroy_ns).text : "-", verdict_text(&of_row));
}

static void put_headline(FILE *out, const struct timer_readings *timers,
			 const struct timer_counts *all)
{
	const struct words unread = testbed_unread(&timers->testbed);

	fprintf(out,
		"%s%zu of %zu timers are as predicted, %zu differ, and %zu could not be judged",
		all->logged ? "A kernel logged a warning or an error. " : "", all->as_predicted,
		timers->count, all->differing, all->unjudged);
	if (all->pending)
		fprintf(out,
			". %zu of the timers are too long to wait for, and were only checked not "
			"to expire early",
			all->pending);
	fprintf(out, "%s%s.\n\n", unread.text[0] ? "; " : "", unread.text);
}

static void put_notes(FILE *out, const struct timer_readings *timers)
{
	struct kernel_log failing = { 0 };
	line_list lines = { 0 };

	for (size_t i = 0; i < timers->count; i++) {
		const struct reading *reading = &timers->readings[i];

		EACH(try, reading->tries)
			lines_add(&lines, "%" PRIu64 ": the %s, %s", reading->exponent,
				  timer_names[reading->timer], try->text);
	}
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct kernel_log *log = &timers->testbed.logs[role];

		for (size_t i = 0; i < log->count; i++)
			if (log->reports[i].fails)
				kernel_log_add(&failing, &log->reports[i]);
	}
	kernel_quote_lines(&failing, &lines);
	testbed_warn(&timers->testbed, &lines);
	if (lines.count)
		fputc('\n', out);
	lines_flush(out, "", &lines);
}

void readings_report(FILE *out, const struct timer_readings *timers)
{
	const struct timer_counts all = tally(timers->readings, timers->count);

	put_headline(out, timers, &all);
	testbed_describe(&timers->testbed, &(struct summary_sink){ report_text_line, out });
	fprintf(out, "\n" ROW, "EXP", "predicted", "REP every", "resends", "DREQ", "resends",
		"timewait", "destroy", "verdict");
	for (size_t i = 0; i < timers->count; i += TIMER_COUNT)
		put_row(out, &timers->readings[i]);
	fprintf(out,
		"\nresends is those seen, of those that the REQ asked for if the kernel gave up.\n"
		"pending means that nothing had come after %s, which is right for a longer\n"
		"timer. destroy is the longest rdma_destroy_id(). No timer is shorter than a\n"
		"tick or two of the kernel's clock.\n",
		units_ns(LONGEST_WATCH).text);
	put_notes(out, timers);
}

int readings_status(const struct timer_readings *timers)
{
	const struct timer_counts all = tally(timers->readings, timers->count);

	if (signals_stop())
		return STATUS_SIGNAL + signals_stop();
	if (all.differing || all.logged)
		return STATUS_FAILED;
	return all.unjudged ? STATUS_CANNOT_RUN : STATUS_PASSED;
}
