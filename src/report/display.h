/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a run says on standard error while it goes: progress, notes and warnings. */
#ifndef CMSTRESS_REPORT_DISPLAY_H
#define CMSTRESS_REPORT_DISPLAY_H

#include "result/progress.h"

struct display {
	bool quiet, live, line_open;
	uint64_t shown_ns;
};

void display_init(struct display *display, bool quiet);
void display_progress(struct display *display, const struct progress *progress);
void display_note(struct display *display, const char *text);
/* Prints the warnings and failures. A fatal finding is left to become the run's error. */
void display_findings(struct display *display, enum role role, const char *host,
		      const struct findings *findings);
/* Clears the live line. */
void display_end(struct display *display);

#endif
