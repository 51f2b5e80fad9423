/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A scenario file as statements, and what all kinds have in common. See cmstress-scenario(5). */
#ifndef CMSTRESS_VERIFY_SCENARIO_H
#define CMSTRESS_VERIFY_SCENARIO_H

#include "base/list.h"
#include "base/text.h"

#define SCENARIO_SUFFIX ".cms"
#define SCENARIO_MOST_BYTES (64 << 10)
#define SCENARIO_MOST_LINES 1000
#define SCENARIO_LINE_BYTES 500

enum scenario_kind { SCENARIO_PLAN, SCENARIO_PACKET, SCENARIO_CALLS };
enum scenario_checks { CHECKS_RULE, CHECKS_HABIT, CHECKS_UNSTATED };

struct scenario_line {
	unsigned int line; /* from 1 */
	/* Printable and never empty, with no comment, and one space between its words. */
	const char *text;
};

struct scenario {
	char *path; /* made printable; SUBJECT/NAME.cms for a built-in one */
	char *text; /* the whole file */
	char name[256], subject[256], purpose[SCENARIO_LINE_BYTES + 1];
	bool built_in;
	enum scenario_kind kind;

	/* From the common statements. The texts may be empty. */
	enum scenario_checks checks;
	char suspect[1000], todo[SCENARIO_LINE_BYTES + 1];
	struct scenario_line fixed_in; /* its text is a release of Linux, or NULL */
	bool has_instead; /* an "instead" says how the known deviation shows */
	uint64_t order; /* or UNSET */

	LIST_OF(struct scenario_line) source_lines; /* the statements that are not common */
	char *statement_texts;

	/* Set by the parser for the scenario's kind. */
	struct plan_scenario *plan;
	struct packet_scenario *packet;
	struct call_scenario *calls;
};

extern const char *const scenario_kind_names[], *const scenario_checks_names[];

/* Fills a zeroed @scenario, except what its kind's parser sets. Clear it even if this fails. */
int scenario_read(struct scenario *scenario, const char *path, const char *text, size_t length,
		  struct error *err);
void scenario_clear(struct scenario *scenario);
/* Whether a kernel of that release is too new for the scenario's "todo" to excuse it. */
bool scenario_is_fixed_in(const struct scenario *scenario, const char *kernel);
/* Takes the name and the subject from a path. */
void scenario_name(struct scenario *scenario, const char *path);
/* The text of the statement on that line, or NULL. */
const char *scenario_statement_at(const struct scenario *scenario, unsigned int line);
/* Puts "FILE:LINE: " in front of the text, makes it a usage error, and returns -1. */
int scenario_blame(const struct scenario *scenario, unsigned int line, struct error *err);

struct words statement_keyword(const struct scenario_line *source_line);
/* What follows the first word, which may be nothing. */
const char *statement_rest(const struct scenario_line *source_line);

#endif
