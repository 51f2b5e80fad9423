// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The attempts that a result's page draws as ladders. */
#include <inttypes.h>

#include "report/html_sections.h"
#include "report/ladder.h"
#include "report/markup.h"
#include "report/page.h"

/* What the ladders of a page contain, and so what their guide must explain. */
struct ladder_contents {
	bool steps, packets, events, lost, offending;
};

static void note_contents(struct ladder_contents *contents, const struct attempt *attempt)
{
	EACH(step, attempt->timeline) {
		contents->steps = true;
		contents->packets |= step->packet;
		contents->events |= !step->packet;
		contents->lost |= step->lost;
		contents->offending |= step->offending;
	}
}

static struct ladder_contents contents_of(const struct result *result)
{
	struct ladder_contents contents = { false };

	EACH(attempt, result->failed_attempts)
		note_contents(&contents, attempt);
	EACH(attempt, result->capture.impossible_attempts)
		note_contents(&contents, attempt);
	EACH(attempt, result->capture.undecided_attempts)
		note_contents(&contents, attempt);
	EACH(attempt, result->slow_attempts)
		note_contents(&contents, attempt);
	return contents;
}

static void put_guide(FILE *out, const struct result *result)
{
	const struct ladder_contents has = contents_of(result);
	const bool captured = result->capture.known;
	struct line guide = { "How to read a ladder: it shows one connection, with the client on "
			      "the left, the server on the right, and time running down." };

	if (!has.steps)
		return;
	if (has.packets)
		LINE_APPEND(guide,
			    captured ? " An arrow is a packet, at the time when it was captured." :
				       " An arrow is a packet at the time when it was sent, which "
				       "does not prove that it arrived. Of a packet's resends, "
				       "only the last is drawn, and only if they were counted "
				       "exactly, as with --trace.");
	if (has.lost)
		LINE_APPEND(guide,
			    " A dashed arrow that ends in a cross was lost. A run does not see the "
			    "wire, so the arrow says what the loss was inferred from.");
	if (has.events)
		LINE_APPEND(guide, " A dot is a call or an event at that end.");
	if (has.offending)
		LINE_APPEND(guide, captured ? " !! marks the packet that shows the trouble." :
					      " !! marks the end whose outcome the attempt took.");
	if (!captured)
		LINE_APPEND(guide, " The two ends' clocks agree only roughly.");
	page_note(out, guide.text);
}

struct ladder_title {
	const char *label, *what;
	const char *alike; /* the numbers of the attempts that share the ladder; may be NULL */
};

/* Draws the ladder open if *@open is set, and clears that. */
static void put_ladder(FILE *out, const struct attempt *attempt, struct ladder_title title,
		       bool *open)
{
	fprintf(out, "<details%s><summary>#%" PRIu64 " ", *open ? " open" : "", attempt->number);
	*open = false;
	page_element(out, "b", title.label);
	fputc(' ', out);
	markup_text(out, attempt->peer.text);
	fputs(": ", out);
	markup_text(out, title.what);
	if (title.alike && *title.alike)
		fprintf(out, " (alike: %s)", title.alike);
	fputs("</summary>", out);
	page_note(out, summary_identifiers(attempt).text);
	ladder_svg(out, &attempt->timeline);
	fputs("</details>\n", out);
}

static bool has_troubled_attempts(const struct result *result)
{
	return result->failed_attempts.count || result->capture.impossible_attempts.count ||
	       result->capture.undecided_attempts.count;
}

static void put_capture_examples(FILE *out, const struct capture_facts *capture, bool *open)
{
	if (capture->impossible_attempts.count)
		fputs("<h3>Packets that Linux's CM would not send</h3>\n", out);
	EACH(attempt, capture->impossible_attempts)
		put_ladder(out, attempt,
			   (struct ladder_title){ "impossible", attempt->detail, NULL }, open);
	if (capture->undecided_attempts.count)
		fputs("<h3>Connections whose outcome the capture does not show</h3>\n", out);
	EACH(attempt, capture->undecided_attempts)
		put_ladder(out, attempt,
			   (struct ladder_title){ "undecided", attempt->detail, NULL }, open);
}

void html_failed_attempts(FILE *out, const struct result *result)
{
	bool open = true;

	if (!has_troubled_attempts(result))
		return;
	if (result->failed_attempts.count)
		fprintf(out, "<h2>Failed attempts (%zu of %" PRIu64 ")</h2>\n",
			result->failed_attempts.count, result->failed);
	else
		fputs("<h2>Connections to look at</h2>\n", out);
	put_guide(out, result);
	EACH(attempt, result->failed_attempts) {
		struct line alike;
		const struct ladder_title title = { outcome_names[attempt->outcome],
						    attempt->detail, alike.text };

		if (summary_leads_group(result, attempt, &alike))
			put_ladder(out, attempt, title, &open);
	}
	put_capture_examples(out, &result->capture, &open);
}

void html_slow_attempts(FILE *out, const struct result *result)
{
	bool open = !has_troubled_attempts(result);

	if (!result->slow_attempts.count)
		return;
	fputs("<h2>Slowest attempts that ended ok</h2>\n", out);
	if (open)
		put_guide(out, result);
	EACH(attempt, result->slow_attempts) {
		const struct words times = summary_slowness(attempt);

		put_ladder(
			out, attempt,
			(struct ladder_title){ outcome_names[attempt->outcome], times.text, NULL },
			&open);
	}
}
