// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "report/ladder.h"

#define TIME_COLUMNS 13
#define GAP_COLUMNS 56 /* between the two rails */
/* A packet's text leaves room for both ends of its arrow. */
#define TEXT_COLUMNS (GAP_COLUMNS - 12)

static bool continues_character(char byte)
{
	return ((unsigned char)byte & 0xc0) == 0x80;
}

static size_t columns_of(const char *text)
{
	size_t columns = 0;

	for (; *text; text++)
		if (!continues_character(*text))
			columns++;
	return columns;
}

const char *ladder_fold(const char *text, size_t columns, struct line *part)
{
	const char *end = text, *space = NULL;

	for (size_t used = 0; *end && used < columns; used++) {
		end++;
		while (continues_character(*end))
			end++;
		if (*end == ' ')
			space = end;
	}
	if (*end && space)
		end = space;
	snprintf(part->text, sizeof(part->text), "%.*s", (int)(end - text), text);
	return end + strspn(end, " ");
}

/* What stands between the rails, around the text. */
struct line_frame {
	const char *left, *right;
	char filler;
};

static struct line_frame frame_of(const struct ladder_step *step, bool first_line)
{
	const bool at_client = step->end == ROLE_CLIENT;

	if (!step->packet)
		return (struct line_frame){ "", "", ' ' };
	if (!first_line)
		return (struct line_frame){ "  ", "  ", ' ' };
	if (step->lost)
		return at_client ? (struct line_frame){ "--", "-x lost ", '-' } :
				   (struct line_frame){ " lost x-", "--", '-' };
	return at_client ? (struct line_frame){ "--", "->", '-' } :
			   (struct line_frame){ "<-", "--", '-' };
}

static void add_line(line_list *lines, const struct ladder_step *step, const char *text,
		     bool first_line)
{
	const struct line_frame frame = frame_of(step, first_line);
	const size_t used = strlen(frame.left) + columns_of(text) + 2 + strlen(frame.right);
	const bool at_client = step->end == ROLE_CLIENT;
	struct line *line = LIST_ADD(*lines);
	char filling[GAP_COLUMNS + 1] = "";
	struct words time = { "" };

	memset(filling, frame.filler, GAP_COLUMNS - used);
	if (first_line)
		time = words_format("%.6f", (double)step->at_us / 1e6);
	LINE_APPEND(*line, "%*s |%s%s %s %s%s|%s", TIME_COLUMNS, time.text, frame.left,
		    at_client ? "" : filling, text, at_client ? filling : "", frame.right,
		    first_line && step->offending ? " !!" : "");
}

void ladder_lines(const ladder_steps *ladder, line_list *lines)
{
	if (ladder->count)
		lines_add(lines, "%*s %s%*s", TIME_COLUMNS, "seconds", role_names[ROLE_CLIENT],
			  GAP_COLUMNS + 2 - (int)strlen(role_names[ROLE_CLIENT]),
			  role_names[ROLE_SERVER]);
	EACH(step, *ladder) {
		const char *rest = step->text;

		do {
			const bool first_line = rest == step->text;
			struct line part;

			rest = ladder_fold(rest, TEXT_COLUMNS, &part);
			add_line(lines, step, part.text, first_line);
		} while (*rest);
	}
}
