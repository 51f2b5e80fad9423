// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/ladder.h"
#include "report/markup.h"

/* In pixels. The text is monospaced, so that its length is known without a browser. */
#define WIDTH 680
#define TIME_RIGHT 104
#define CLIENT_RAIL 130
#define SERVER_RAIL 650
#define LINE_HEIGHT 15
#define HEADING_HEIGHT 22
#define TEXT_INSET 12
#define LOST_SHORT_BY 60
#define TEXT_COLUMNS 64

static const int rails[ROLE_COUNT] = { CLIENT_RAIL, SERVER_RAIL };

static int height_of(const struct ladder_step *step)
{
	int height = step->packet ? 14 : 4;
	const char *rest = step->text;
	struct line part;

	do {
		rest = ladder_fold(rest, TEXT_COLUMNS, &part);
		height += LINE_HEIGHT;
	} while (*rest);
	return height;
}

static void put_text(FILE *out, int x, int y, const char *anchor, const char *text)
{
	fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"%s\">", x, y, anchor);
	markup_text(out, text);
	fputs("</text>", out);
}

static void put_arrow(FILE *out, const struct ladder_step *step, int y)
{
	const int way = step->end == ROLE_CLIENT ? 1 : -1;
	const int length = SERVER_RAIL - CLIENT_RAIL - (step->lost ? LOST_SHORT_BY : 0);
	const int tip = rails[step->end] + way * length;

	fprintf(out, "<path class=\"arrow%s\" d=\"M%d %dH%d\"/>", step->lost ? " dashed" : "",
		rails[step->end], y, tip);
	if (!step->lost) {
		fprintf(out, "<path class=\"arrow\" d=\"M%d %dL%d %dL%d %d\"/>", tip - way * 9,
			y - 4, tip, y, tip - way * 9, y + 4);
		return;
	}
	fprintf(out, "<path class=\"arrow\" d=\"M%d %dl10 10m0 -10l-10 10\"/>", tip - 5, y - 5);
	put_text(out, tip + way * LOST_SHORT_BY / 2, y + 4, "middle", "lost");
}

static const char *group_of(const struct ladder_step *step)
{
	if (step->offending)
		return "<g class=\"offending s5\">";
	if (step->lost)
		return "<g class=\"s2\">";
	return step->packet ? "<g class=\"s0\">" : "<g>";
}

static void put_step(FILE *out, const struct ladder_step *step, int top)
{
	const bool at_client = step->end == ROLE_CLIENT;
	const int x = at_client ? CLIENT_RAIL + TEXT_INSET : SERVER_RAIL - TEXT_INSET;
	/* An arrow lies under its text, and an event is level with its first line. */
	const int level = step->packet ? top + height_of(step) - 7 : top + LINE_HEIGHT - 4;
	const char *rest = step->text;

	fputs(group_of(step), out);
	put_text(out, TIME_RIGHT, level + 4, "end",
		 words_format("%.6f", (double)step->at_us / 1e6).text);
	for (int y = top + LINE_HEIGHT; *rest; y += LINE_HEIGHT) {
		struct line part;

		rest = ladder_fold(rest, TEXT_COLUMNS, &part);
		put_text(out, x, y, at_client ? "start" : "end", part.text);
	}
	if (step->packet)
		put_arrow(out, step, level);
	else
		fprintf(out, "<circle cx=\"%d\" cy=\"%d\" r=\"3\"/>", rails[step->end], level);
	if (step->offending)
		put_text(out, SERVER_RAIL + TEXT_INSET, level + 4, "start", "!!");
	fputs("</g>\n", out);
}

void ladder_svg(FILE *out, const ladder_steps *ladder)
{
	int height = HEADING_HEIGHT + 6, top = HEADING_HEIGHT;

	if (!ladder->count)
		return;
	EACH(step, *ladder)
		height += height_of(step);
	fprintf(out,
		"<div class=\"wide\"><svg class=\"ladder\" width=\"%d\" height=\"%d\" "
		"viewBox=\"0 0 %d %d\" aria-label=\"Packets and events at both ends\">\n",
		WIDTH, height, WIDTH, height);
	put_text(out, TIME_RIGHT - 6, LINE_HEIGHT, "end", "seconds");
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		put_text(out, rails[role], LINE_HEIGHT, "middle", role_names[role]);
		fprintf(out, "<path class=\"s4\" d=\"M%d %dV%d\"/>\n", rails[role], top, height);
	}
	EACH(step, *ladder) {
		put_step(out, step, top);
		top += height_of(step);
	}
	fputs("</svg></div>\n", out);
}
