/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the words of a report mean, for a reader who is new to cmstress or to the CM. */
#ifndef CMSTRESS_REPORT_TERMS_H
#define CMSTRESS_REPORT_TERMS_H

#include "report/report.h"

/* The terms that a page has explained so far, with a bit for each. It starts as all zeros. */
struct explained_terms {
	uint64_t words, outcomes;
};

/* Each returns one or more whole sentences. */
const char *terms_outcome(enum outcome outcome);
const char *terms_step(enum step step);
const char *terms_message(enum cm_message message);

/* Gives @sink each term that the text of @html uses and that is not yet in @explained. */
void terms_explain(const char *html, struct explained_terms *explained,
		   const struct summary_sink *sink);

#endif
