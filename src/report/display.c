// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/display.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "os/async_writer.h"

#define BAR_WIDTH 10
#define LINE_SIZE 320
#define PLAIN_INTERVAL (5 * SECOND)

#define ADD(...) text_append(line, LINE_SIZE, __VA_ARGS__)

void display_init(struct display *display, bool quiet)
{
	const char *terminal = getenv("TERM");

	*display = (struct display){ .quiet = quiet,
				     .live = isatty(STDERR_FILENO) &&
					     !(terminal && strcmp(terminal, "dumb") == 0) };
}

void display_end(struct display *display)
{
	if (display->line_open)
		async_log("\r\033[K");
	display->line_open = false;
}

void display_note(struct display *display, const char *text)
{
	display_end(display);
	if (!display->quiet)
		async_log("cmstress: %s\n", text);
}

void display_findings(struct display *display, enum role role, const char *host,
		      const struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->list[i];
		char text[1024] = "";

		if (finding->level != FINDING_WARNING && finding->level != FINDING_FAIL)
			continue;
		text_append(text, sizeof(text), "warning: %s: ", result_host_name(role, host).text);
		finding_describe(finding, text + strlen(text), sizeof(text) - strlen(text));
		display_note(display, text);
	}
}

static void add_wait(char *line, const struct progress *progress)
{
	const time_t until = time(NULL) + (time_t)(progress->patience_ns / SECOND);
	struct tm parts;
	char clock[16];

	ADD(" waiting for %s", progress->waiting_for.text);
	if (progress->gauges[GAUGE_OVERDUE])
		ADD(", overdue %" PRIu64, progress->gauges[GAUGE_OVERDUE]);
	if (progress->patience_ns != UNSET &&
	    strftime(clock, sizeof(clock), "%T", localtime_r(&until, &parts)))
		ADD(", until %s at the latest", clock);
}

static void add_counts(char *line, const struct progress *progress, bool live)
{
	if (live && progress->total) {
		const int filled = (int)(min_u64(progress->done, progress->total) * BAR_WIDTH /
					 progress->total);

		ADD(" [%.*s%*s]", filled, "##########", BAR_WIDTH - filled, "");
	} else if (progress->total) {
		ADD(" %" PRIu64 "/%" PRIu64, progress->done, progress->total);
	}
	if (progress->done && progress->phase_ns)
		ADD(" %.0f/s", (double)progress->done * 1e9 / (double)progress->phase_ns);
	if (progress->left_ns != UNSET)
		ADD(" %s left",
		    progress->left_ns < MINUTE ?
			    words_format("%" PRIu64 " s", divide_up(progress->left_ns, SECOND))
				    .text :
			    units_ns(progress->left_ns).text);
	ADD(":");
	for (int gauge = 0; gauge < GAUGE_COUNT; gauge++)
		if (progress->gauges[gauge] || gauge == GAUGE_UP)
			ADD(" %s %" PRIu64, gauge_names[gauge], progress->gauges[gauge]);
}

void display_progress(struct display *display, const struct progress *progress)
{
	/* A long run's log gets a line a minute. */
	const uint64_t interval = progress->elapsed_ns > 10 * MINUTE ? MINUTE : PLAIN_INTERVAL;
	struct winsize size = { 0 };
	char line[LINE_SIZE] = "";

	if (display->quiet ||
	    (!display->live && progress->elapsed_ns < display->shown_ns + interval))
		return;
	display->shown_ns = progress->elapsed_ns;
	ADD("%" PRIu64 " s %s", progress->elapsed_ns / SECOND, progress->phase);
	if (progress->round > 1)
		ADD(" round %" PRIu64, progress->round);
	if (progress->waiting_for.text[0])
		add_wait(line, progress);
	else
		add_counts(line, progress, display->live);
	if (!display->live) {
		async_log("cmstress: %s\n", line);
		return;
	}
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	async_log("\r%.*s\033[K", size.ws_col ? size.ws_col - 1 : 79, line);
	display->line_open = true;
}
