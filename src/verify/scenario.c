// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/scenario.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "calls/program.h"

#define LICENCE_TAG "SPDX-License-Identifier:"
#define ONE_FIXED_IN "expected one 'fixed-in', and a 'todo' with it"
#define NO_BREAK_SPACE "\xc2\xa0"

enum common { COMMON_CHECKS, COMMON_SUSPECT, COMMON_TODO, COMMON_FIXED_IN, COMMON_ORDER };

static const char *const common_names[] = {
	"checks", "suspect", "todo", "fixed-in", "order", NULL
};
const char *const scenario_kind_names[] = { "plan", "packet", "calls", NULL };
const char *const scenario_checks_names[] = { "rule", "habit", NULL };

struct words statement_keyword(const struct scenario_line *source_line)
{
	return words_format("%.*s", (int)strcspn(source_line->text, " "), source_line->text);
}

const char *statement_rest(const struct scenario_line *source_line)
{
	const char *space = strchr(source_line->text, ' ');

	return space ? space + 1 : "";
}

const char *scenario_statement_at(const struct scenario *scenario, unsigned int line)
{
	EACH(source_line, scenario->source_lines)
		if (source_line->line == line)
			return source_line->text;
	return NULL;
}

/* A long path is cut at its start, so that the message always fits. */
int scenario_blame(const struct scenario *scenario, unsigned int line, struct error *err)
{
	const size_t length = strlen(scenario->path), cut = length - min_u64(length, 300);

	return error_set(err, STATUS_USAGE, "%s%s:%u: %s", cut ? "..." : "", scenario->path + cut,
			 line, err->text);
}

/* Copies the last part of @path before @end, and returns where that part starts. */
static const char *last_part(char *to, size_t size, const char *path, const char *end)
{
	const char *start;

	while (end > path && end[-1] == '/')
		end--;
	for (start = end; start > path && start[-1] != '/';)
		start--;
	snprintf(to, size, "%.*s", (int)(end - start), start);
	text_copy(to, size, to);
	return start;
}

void scenario_name(struct scenario *scenario, const char *path)
{
	const char *file =
		last_part(scenario->name, sizeof(scenario->name), path, path + strlen(path));
	char *dot = strrchr(scenario->name, '.');

	if (dot && dot > scenario->name && text_same_name(dot, SCENARIO_SUFFIX))
		*dot = '\0';
	last_part(scenario->subject, sizeof(scenario->subject), path, file);
	if (strspn(scenario->subject, ".") == strlen(scenario->subject))
		scenario->subject[0] = '\0';
}

/* Text that was copied from a web page or a manual has no-break spaces in it. */
static size_t blank_length(const char *at)
{
	if (strncmp(at, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) == 0)
		return strlen(NO_BREAK_SPACE);
	return isspace((unsigned char)*at) ? 1 : 0;
}

/* Makes the line printable in place, with one space for each run of blanks. */
static char *tidy(char *line)
{
	char *to = line;

	for (const char *from = line; *from;) {
		const size_t blank = blank_length(from);

		if (!blank)
			*to++ = *from;
		else if (to > line && to[-1] != ' ')
			*to++ = ' ';
		from += max_u64(blank, 1);
	}
	*to = '\0';
	text_copy(line, strlen(line) + 1, line);
	return line;
}

/* In the middle of a line, "#12" is the number of a bug. */
static char *find_comment(char *line)
{
	char *sign = strchr(line, '#');

	while (sign && sign > line && isdigit((unsigned char)sign[1]))
		sign = strchr(sign + 1, '#');
	return sign;
}

static void note_purpose(struct scenario *scenario, const char *comment)
{
	comment += strspn(comment, "# ");
	if (!scenario->purpose[0] && strncmp(comment, LICENCE_TAG, strlen(LICENCE_TAG)) != 0)
		text_copy(scenario->purpose, sizeof(scenario->purpose), comment);
}

/* A long text can go over several statements. */
static int add_text(char *to, size_t size, const char *keyword, const char *text, struct error *err)
{
	if (!*text)
		return error_set(err, STATUS_USAGE, "expected some text after '%s'", keyword);
	if (strlen(to) + 1 + strlen(text) >= size)
		return error_set(err, STATUS_USAGE, "expected at most %zu bytes of '%s' in all",
				 size - 2, keyword);
	text_append(to, size, "%s%s", *to ? " " : "", text);
	return 0;
}

static int read_checks(struct scenario *scenario, const char *text, struct error *err)
{
	const int checks = text_find(scenario_checks_names, text);

	if (checks < 0)
		return error_set(err, STATUS_USAGE, "expected 'checks rule' or 'checks habit'");
	if (scenario->checks != CHECKS_UNSTATED)
		return error_set(err, STATUS_USAGE, "expected only one 'checks'");
	scenario->checks = (enum scenario_checks)checks;
	return 0;
}

static int read_order(struct scenario *scenario, const char *text, struct error *err)
{
	if (scenario->order != UNSET)
		return error_set(err, STATUS_USAGE, "expected only one 'order'");
	if (!units_read_count(text, &scenario->order))
		return error_set(err, STATUS_USAGE, "expected a whole number after 'order'");
	return 0;
}

static int read_fixed_in(struct scenario *scenario, unsigned int line, const char *release,
			 struct error *err)
{
	if (!strchr(release, '.') || release[strspn(release, "0123456789.")])
		return error_set(err, STATUS_USAGE, "expected a release of Linux, such as 5.18");
	if (scenario->fixed_in.text)
		return error_set(err, STATUS_USAGE, ONE_FIXED_IN);
	scenario->fixed_in = (struct scenario_line){ line, release };
	return 0;
}

static int check_fixed_in(const struct scenario *scenario, struct error *err)
{
	if (!scenario->fixed_in.text || (scenario->todo[0] && scenario->kind != SCENARIO_PLAN))
		return 0;
	error_set(err, STATUS_USAGE,
		  scenario->kind == SCENARIO_PLAN ? "expected no 'fixed-in' in a plan scenario" :
						    ONE_FIXED_IN);
	return scenario_blame(scenario, scenario->fixed_in.line, err);
}

bool scenario_is_fixed_in(const struct scenario *scenario, const char *kernel)
{
	return scenario->fixed_in.text && strverscmp(kernel, scenario->fixed_in.text) >= 0;
}

static int read_common(struct scenario *scenario, enum common common,
		       const struct scenario_line *source_line, struct error *err)
{
	const char *text = statement_rest(source_line);

	switch (common) {
	case COMMON_CHECKS:
		return read_checks(scenario, text, err);
	case COMMON_SUSPECT:
		return add_text(scenario->suspect, sizeof(scenario->suspect), "suspect", text, err);
	case COMMON_TODO:
		return add_text(scenario->todo, sizeof(scenario->todo), "todo", text, err);
	case COMMON_FIXED_IN:
		return read_fixed_in(scenario, source_line->line, text, err);
	case COMMON_ORDER:
		break;
	}
	return read_order(scenario, text, err);
}

static int read_line(struct scenario *scenario, unsigned int number, char *line, struct error *err)
{
	struct scenario_line source_line = { .line = number };
	char *comment;
	int common;

	if (number > SCENARIO_MOST_LINES)
		return error_set(err, STATUS_USAGE, "expected at most %d lines",
				 SCENARIO_MOST_LINES);
	if (strlen(line) > SCENARIO_LINE_BYTES)
		return error_set(err, STATUS_USAGE, "expected at most %d bytes in a line",
				 SCENARIO_LINE_BYTES);
	line = text_trim(tidy(line));
	comment = find_comment(line);
	if (comment == line)
		note_purpose(scenario, comment);
	if (comment)
		*comment = '\0';
	source_line.text = text_trim(line);
	if (!*source_line.text)
		return 0;
	common = text_find(common_names, statement_keyword(&source_line).text);
	if (common >= 0)
		return read_common(scenario, (enum common)common, &source_line, err);
	if (text_same_name(statement_keyword(&source_line).text, "run"))
		scenario->kind = SCENARIO_PLAN;
	else if (scenario->kind == SCENARIO_PACKET && call_program_owns(source_line.text))
		scenario->kind = SCENARIO_CALLS;
	*LIST_ADD(scenario->source_lines) = source_line;
	return 0;
}

/* Ends the first line of *@rest, and moves that past its LF, CRLF or CR. */
static char *cut_line(char **rest)
{
	char *line = *rest, *end = line + strcspn(line, "\r\n");

	*rest = end;
	if (**rest == '\r')
		++*rest;
	if (**rest == '\n')
		++*rest;
	*end = '\0';
	return line;
}

static int read_lines(struct scenario *scenario, struct error *err)
{
	char *rest = scenario->statement_texts;

	for (unsigned int number = 1; *rest; number++)
		if (read_line(scenario, number, cut_line(&rest), err))
			return scenario_blame(scenario, number, err);
	EACH(source_line, scenario->source_lines) {
		if (!text_same_name(statement_keyword(source_line).text, "instead"))
			continue;
		scenario->has_instead = true;
		if (scenario->todo[0])
			continue;
		error_set(err, STATUS_USAGE, "expected a 'todo' with 'instead'");
		return scenario_blame(scenario, source_line->line, err);
	}
	return check_fixed_in(scenario, err);
}

int scenario_read(struct scenario *scenario, const char *path, const char *text, size_t length,
		  struct error *err)
{
	scenario->kind = SCENARIO_PACKET;
	scenario->checks = CHECKS_UNSTATED;
	scenario->order = UNSET;
	scenario_name(scenario, path);
	scenario->path = memory_check(strdup(path));
	scenario->text = memory_check(strndup(text, length));
	scenario->statement_texts = memory_check(strdup(text_skip_bom(scenario->text)));
	text_copy(scenario->path, strlen(path) + 1, path);
	if (memchr(text, '\0', length)) {
		error_set(err, STATUS_USAGE,
			  "expected text with no NUL bytes: save it as UTF-8, not UTF-16");
		return scenario_blame(scenario, 1, err);
	}
	return read_lines(scenario, err);
}

void scenario_clear(struct scenario *scenario)
{
	free(scenario->path);
	free(scenario->text);
	free(scenario->statement_texts);
	free(scenario->source_lines.items);
}
