// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Statements and blocks. */
#include "script/script.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "cm/timers.h"
#include "conn/conn.h"

#define LONGEST_STATEMENT 1024
#define MOST_REPEATS 100
#define LARGEST_SLIP 1 /* in letters, for a hint */
#define REFUSE(...) error_set(err, STATUS_USAGE, __VA_ARGS__)

enum keyword {
	KEY_EVENT,
	KEY_SILENCE,
	KEY_WAIT,
	KEY_WATCH,
	KEY_EITHER,
	KEY_OR,
	KEY_REPEAT,
	KEY_END
};

static const char *const keywords[] = { "event", "silence", "wait", "watch", "either",
					"or",	 "repeat",  "end",  NULL };

static char *next_word(char **rest)
{
	char *word = *rest + strspn(*rest, " "), *end = word + strcspn(word, " ");

	*rest = *end ? end + 1 : end;
	*end = '\0';
	return word;
}

static bool joins(int letter)
{
	return letter && strchr("=|+*", letter);
}

/* Takes out the blanks around = | + and *, and before a time's unit, so that each value is one word. */
static void tighten(char *text)
{
	static const char *const units[] = { "us", "ms", "s", "m", "h", NULL };
	char *to = text;

	for (const char *from = text; *from; from++) {
		const char *next = from + strspn(from, " \t");
		const int last = to > text ? (unsigned char)to[-1] : '=';
		const bool unit_follows =
			isdigit(last) &&
			text_find(units,
				  words_format("%.*s", (int)strcspn(next, " \t"), next).text) >= 0;

		if (next == from)
			*to++ = *from;
		else if (last != ' ' && !joins(last) && !joins(*next) && !unit_follows)
			*to++ = ' ';
	}
	*to = '\0';
}

static int add_cue(struct script *script, const struct cue *cue, struct error *err)
{
	const struct cue copy = *cue;

	if (script->cues.count == SCRIPT_MOST_CUES)
		return REFUSE("a scenario has at most %d statements, with its repeats written out",
			      SCRIPT_MOST_CUES);
	*LIST_ADD(script->cues) = copy;
	if (cue_has_time(&copy))
		script->waits_ns +=
			relative_time_ns(copy.time, cm_kernel_ns(CM_LONGEST_KNOWN_TIMEOUT));
	return memory_require(err);
}

static bool awaits_choice(const struct script *script)
{
	const struct cue *last =
		script->cues.count ? &script->cues.items[script->cues.count - 1] : NULL;

	return last && (last->kind == CUE_EITHER || last->kind == CUE_OR);
}

static int open_block(struct script *script, size_t line, uint64_t times, struct error *err)
{
	if (script->depth == SCRIPT_DEEPEST)
		return REFUSE("blocks go at most %d deep", SCRIPT_DEEPEST);
	script->blocks[script->depth++] =
		(struct block){ line, script->cues.count, script->cues.count, times };
	return 0;
}

static int close_branch(struct script *script, const struct cue *cue, struct error *err)
{
	struct block *block = &script->blocks[script->depth - 1];

	script->cues.items[block->last_branch].to_next = script->cues.count - block->last_branch;
	block->last_branch = script->cues.count;
	return add_cue(script, cue, err);
}

static int close_block(struct script *script, struct cue *cue, struct error *err)
{
	const struct block block = script->blocks[script->depth - 1];
	const size_t end = script->cues.count;

	if (!block.times && block.last_branch == block.start)
		return REFUSE("expected an 'or' before this 'end'");
	cue->kind = CUE_END;
	if (!block.times && close_branch(script, cue, err))
		return -1;
	script->depth--;
	for (uint64_t round = 1; round < block.times; round++)
		for (size_t i = block.start; i < end; i++)
			if (add_cue(script, &script->cues.items[i], err))
				return -1;
	return 0;
}

static int read_block(struct script *script, struct cue *cue, enum keyword keyword, char *rest,
		      struct error *err)
{
	uint64_t times = 0;

	if (keyword == KEY_REPEAT) {
		if (!units_read_count(rest, &times) || !times || times > MOST_REPEATS)
			return REFUSE("expected a count from 1 to %d after 'repeat'", MOST_REPEATS);
		return open_block(script, cue->line, times, err);
	}
	if (*text_trim(rest))
		return REFUSE("expected nothing after '%s'", keywords[keyword]);
	if (keyword == KEY_EITHER) {
		cue->kind = CUE_EITHER;
		return open_block(script, cue->line, 0, err) ? -1 : add_cue(script, cue, err);
	}
	if (!script->depth || (keyword == KEY_OR && script->blocks[script->depth - 1].times))
		return REFUSE("expected %s before this '%s'",
			      keyword == KEY_OR ? "an 'either'" : "an 'either' or a 'repeat'",
			      keywords[keyword]);
	cue->kind = CUE_OR;
	return keyword == KEY_OR ? close_branch(script, cue, err) : close_block(script, cue, err);
}

static int read_message(struct cue *cue, const char *word, struct error *err)
{
	const int message = text_find(cm_message_titles, word);

	if (message < 0)
		return REFUSE("expected %s, not '%.40s'", text_choices(cm_message_titles).text,
			      word);
	cue->message = (enum cm_message)message;
	return 0;
}

static int refuse_statement(const char *word, struct error *err)
{
	struct nearest nearest = { "", 0 };
	enum conn_event_type event;

	for (enum verb verb = 0; verb < VERB_BIND; verb++)
		nearest_offer(&nearest, word, verb_names[verb]);
	for (size_t i = 0; keywords[i]; i++)
		nearest_offer(&nearest, word, keywords[i]);
	if (text_find(cm_message_titles, word) >= 0)
		return REFUSE("expected '<' or '>' before '%s'", word);
	if (!script_read_event(word, &event, err))
		return REFUSE("expected 'event' before '%s'", word);
	if (text_same_name(word, "expect"))
		return REFUSE(
			"expected '>' or 'event'; or in a plan scenario, 'run' before 'expect'");
	if (nearest.distance > LARGEST_SLIP)
		return REFUSE("expected '<', '>', 'event', 'wait', 'silence', a call or a block, "
			      "not '%.40s'",
			      word);
	return REFUSE("expected '<', '>', a call or a keyword, not '%.40s'; the nearest is '%s'",
		      word, nearest.name);
}

/* Reads what comes before the values. */
static int read_head(struct cue *cue, const char *word, char **rest, struct error *err)
{
	static const enum cue_kind kinds[] = {
		[KEY_EVENT] = CUE_EVENT, CUE_SILENCE, CUE_WAIT, CUE_WATCH
	};
	const int verb = text_find(verb_names, word), keyword = text_find(keywords, word);

	if (*word == '<' || *word == '>') {
		cue->kind = *word == '<' ? CUE_SEND : CUE_PACKET;
		return read_message(cue, word[1] ? word + 1 : next_word(rest), err);
	}
	if (verb >= 0 && verb < VERB_BIND) {
		cue->kind = CUE_CALL;
		cue->verb = (enum verb)verb;
		return 0;
	}
	if (keyword < 0)
		return refuse_statement(word, err);
	cue->kind = kinds[keyword];
	if (cue->kind == CUE_EVENT)
		return script_read_event(next_word(rest), &cue->event, err);
	return script_read_time(next_word(rest), &cue->time, err);
}

static int read_label(struct cue *cue, char **rest, struct error *err)
{
	char *colon = *rest + strcspn(*rest, " :");
	const int letter = tolower((unsigned char)**rest) - 'a';

	if (*colon == ' ' && colon[1] == ':')
		*colon++ = '\0';
	if (*colon != ':' || strchr("<>", **rest))
		return 0;
	*colon = '\0';
	if (strlen(*rest) != 1 || letter < 0 || letter >= SCRIPT_CONNECTIONS)
		return REFUSE("expected a connection from a to %c before ':', not '%.40s'",
			      'a' + SCRIPT_CONNECTIONS - 1, *rest);
	cue->connection = (unsigned int)letter;
	*rest = colon + 1;
	return 0;
}

static int copy_statement(char copy[LONGEST_STATEMENT + 1], const char *text, struct error *err)
{
	if (strlen(text) > LONGEST_STATEMENT)
		return REFUSE("a statement has at most %d bytes", LONGEST_STATEMENT);
	memcpy(copy, text, strlen(text) + 1);
	tighten(copy);
	return 0;
}

int script_add(struct script *script, size_t line, const char *text, struct error *err)
{
	static const char no_head[] =
		"expected '>', 'event' or 'silence': a branch is chosen by how it begins";
	struct cue cue = { .line = line, .event = EVENT_COUNT, .time = NO_TIME };
	char copy[LONGEST_STATEMENT + 1] = "", *rest = copy, *word;
	int keyword;

	if (copy_statement(copy, text, err) || read_label(&cue, &rest, err))
		return -1;
	word = next_word(&rest);
	keyword = text_find(keywords, word);
	if (keyword >= KEY_EITHER)
		return awaits_choice(script) ?
			       REFUSE(no_head) :
			       read_block(script, &cue, (enum keyword)keyword, rest, err);
	if (read_head(&cue, word, &rest, err) || script_read_values(script, &cue, rest, err))
		return -1;
	if (awaits_choice(script) && cue.kind != CUE_PACKET && cue.kind != CUE_EVENT &&
	    cue.kind != CUE_SILENCE)
		return REFUSE(no_head);
	return add_cue(script, &cue, err);
}

int script_add_deviation(struct script *script, const char *text, struct error *err)
{
	struct cue cue = { .kind = CUE_SILENCE, .event = EVENT_COUNT, .time = NO_TIME };
	char copy[LONGEST_STATEMENT + 1] = "", *rest = copy;
	const char *word;
	int verb;

	if (!script->cues.count || awaits_choice(script))
		return REFUSE("expected the statement that deviates before 'instead'");
	cue.line = script->cues.items[script->cues.count - 1].line;
	if (copy_statement(copy, text, err) || read_label(&cue, &rest, err))
		return -1;
	word = next_word(&rest);
	verb = text_find(verb_names, word);
	if (*word == '>' || text_same_name(word, "event") || (verb >= 0 && verb < VERB_BIND)) {
		if (read_head(&cue, word, &rest, err) ||
		    script_read_values(script, &cue, rest, err))
			return -1;
	} else if (!text_same_name(word, "nothing") || *text_trim(rest)) {
		return REFUSE("expected '>', 'event', a call or 'nothing' after 'instead'");
	}
	*LIST_ADD(script->deviations) = cue;
	return memory_require(err);
}

/* The kernel's answer to a packet is checked even if no line expects one, unless a watch takes it. */
static bool checks_something(const struct script *script)
{
	bool provoked = false;

	EACH(cue, script->cues) {
		if (cue->kind == CUE_PACKET || cue->kind == CUE_EVENT || cue->fails ||
		    (cue->kind == CUE_WATCH && cue->event != EVENT_COUNT) ||
		    (cue->kind == CUE_SILENCE && (cue->time.ns || cue->time.responses > 0) &&
		     provoked))
			return true;
		if (cue->kind == CUE_SEND || cue->kind == CUE_WATCH)
			provoked = cue->kind == CUE_SEND;
	}
	return provoked;
}

/* @known has a bit for each connection whose REQ has surely gone by. */
static int refuse_early_response(const struct cue *cue, unsigned int known, struct error *err)
{
	if (cue->time.responses == 0 || known & 1U << cue->connection)
		return 0;
	return REFUSE(
		"expected a REQ on connection %c before this, whichever branches are taken: "
		"'response' is the timeout in its '< REQ', or in the '> REQ' after its 'connect'",
		'a' + cue->connection);
}

static int refuse_early_responses(const struct script *script, size_t *line, struct error *err)
{
	struct {
		unsigned int before, after_each;
	} branches[SCRIPT_DEEPEST + 1] = { { 0 } }, *branch = branches;
	unsigned int known = 0, kernel_is_active = 0;

	EACH(cue, script->cues) {
		const unsigned int connection = 1U << cue->connection;

		*line = cue->line;
		if (refuse_early_response(cue, known, err))
			return -1;
		EACH(form, script->deviations)
			if (form->line == cue->line && refuse_early_response(form, known, err))
				return error_prefix(err, "in its 'instead'");
		if (cue->kind == CUE_CALL && cue->verb == VERB_CONNECT) {
			kernel_is_active |= connection;
			known &= ~connection;
		} else if (cue->kind == (kernel_is_active & connection ? CUE_PACKET : CUE_SEND) &&
			   cue->message == CM_REQ) {
			known |= connection;
		} else if (cue->kind == CUE_EITHER) {
			branch++;
			branch->before = known;
			branch->after_each = ~0U;
		} else if (cue->kind == CUE_OR) {
			branch->after_each &= known;
			known = branch->before;
		} else if (cue->kind == CUE_END) {
			known &= branch->after_each;
			branch--;
		}
	}
	return 0;
}

int script_finish(struct script *script, size_t *line, struct error *err)
{
	bool begun[SCRIPT_CONNECTIONS] = { false }, acts = false;

	*line = script->depth ? script->blocks[script->depth - 1].line : 1;
	if (script->depth)
		return REFUSE("expected an 'end' for this block");
	EACH(cue, script->cues) {
		const bool is_call = cue->kind == CUE_CALL;

		acts |= is_call || cue->kind == CUE_SEND;
		if ((is_call && cue->verb == VERB_CONNECT) ||
		    (cue->kind == CUE_EVENT && cue->event == EVENT_CONNECT_REQUEST))
			begun[cue->connection] = true;
		if (!is_call || cue->verb <= VERB_CONNECT || begun[cue->connection])
			continue;
		*line = cue->line;
		return REFUSE("expected 'connect' or 'event CONNECT_REQUEST' before this: '%s' has "
			      "no id yet",
			      verb_names[cue->verb]);
	}
	if (!acts)
		return REFUSE("expected a '<' line or a call: this scenario does nothing");
	if (!checks_something(script))
		return REFUSE("expected a '>' or 'event' line, or a '<' line whose answer no "
			      "'watch' takes: this scenario checks nothing");
	if (refuse_early_responses(script, line, err))
		return -1;
	return script_refuse_harm(script, line, err);
}

void script_free(struct script *script)
{
	free(script->cues.items);
	free(script->deviations.items);
	free(script->values.items);
	*script = (struct script){ .depth = 0 };
}
