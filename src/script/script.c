// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Parses a packet scenario's statements and blocks. */
#include "script/script.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "cm/timers.h"
#include "conn/conn.h"

#define LONGEST_STATEMENT 1024
#define MOST_REPEATS 100
#define LARGEST_SLIP 1 /* a word that is this many letters from a keyword gets a hint */
#define REFUSE(...) error_set(err, STATUS_USAGE, __VA_ARGS__)

enum script_keyword {
	KEY_EVENT,
	KEY_SILENCE,
	KEY_WAIT,
	KEY_WATCH,
	KEY_ON,
	KEY_EITHER,
	KEY_OR,
	KEY_REPEAT,
	KEY_END
};

static const char *const keywords[] = { "event",  "silence", "wait",   "watch", "on",
					"either", "or",	     "repeat", "end",	NULL };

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

static int add_statement(struct script *script, const struct statement *statement,
			 struct error *err)
{
	const struct statement copy = *statement;

	if (script->statements.count == SCRIPT_MOST_STATEMENTS)
		return REFUSE("a scenario has at most %d statements, with its repeats written out",
			      SCRIPT_MOST_STATEMENTS);
	*LIST_ADD(script->statements) = copy;
	if (statement_has_time(&copy))
		script->waits_ns +=
			relative_time_ns(copy.time, cm_kernel_ns(CM_LONGEST_KNOWN_TIMEOUT));
	return 0;
}

static bool awaits_choice(const struct script *script)
{
	const struct statement *last =
		script->statements.count ? &script->statements.items[script->statements.count - 1] :
					   NULL;

	return last && (last->kind == STATEMENT_EITHER || last->kind == STATEMENT_OR);
}

static int open_block(struct script *script, size_t line, uint64_t times, struct error *err)
{
	if (script->depth == SCRIPT_DEEPEST)
		return REFUSE("blocks go at most %d deep", SCRIPT_DEEPEST);
	script->blocks[script->depth++] =
		(struct block){ line, script->statements.count, script->statements.count, times };
	return 0;
}

static int close_branch(struct script *script, const struct statement *statement, struct error *err)
{
	struct block *block = &script->blocks[script->depth - 1];

	script->statements.items[block->last_branch].to_next =
		script->statements.count - block->last_branch;
	block->last_branch = script->statements.count;
	return add_statement(script, statement, err);
}

static int close_block(struct script *script, struct statement *statement, struct error *err)
{
	const struct block block = script->blocks[script->depth - 1];
	const size_t end = script->statements.count;

	if (!block.times && block.last_branch == block.start)
		return REFUSE("expected an 'or' before this 'end'");
	statement->kind = STATEMENT_END;
	if (!block.times && close_branch(script, statement, err))
		return -1;
	script->depth--;
	for (uint64_t round = 1; round < block.times; round++)
		for (size_t i = block.start; i < end; i++)
			if (add_statement(script, &script->statements.items[i], err))
				return -1;
	return 0;
}

static int read_block(struct script *script, struct statement *statement,
		      enum script_keyword keyword, char *rest, struct error *err)
{
	uint64_t times = 0;

	if (keyword == KEY_REPEAT) {
		if (!units_read_count(rest, &times) || !times || times > MOST_REPEATS)
			return REFUSE("expected a count from 1 to %d after 'repeat'", MOST_REPEATS);
		return open_block(script, statement->line, times, err);
	}
	if (*text_trim(rest))
		return REFUSE("expected nothing after '%s'", keywords[keyword]);
	if (keyword == KEY_EITHER) {
		statement->kind = STATEMENT_EITHER;
		return open_block(script, statement->line, 0, err) ?
			       -1 :
			       add_statement(script, statement, err);
	}
	if (!script->depth || (keyword == KEY_OR && script->blocks[script->depth - 1].times))
		return REFUSE("expected %s before this '%s'",
			      keyword == KEY_OR ? "an 'either'" : "an 'either' or a 'repeat'",
			      keywords[keyword]);
	statement->kind = STATEMENT_OR;
	return keyword == KEY_OR ? close_branch(script, statement, err) :
				   close_block(script, statement, err);
}

static int read_message(struct statement *statement, const char *word, struct error *err)
{
	const int message = text_find(cm_message_titles, word);

	if (message < 0)
		return REFUSE(
			"expected REQ, MRA, REJ, REP, RTU, DREQ, DREP, SIDR_REQ, SIDR_REP, LAP "
			"or APR, not '%.40s'",
			word);
	statement->message = (enum cm_message)message;
	return 0;
}

static int read_link_layer(struct statement *statement, const char *word, struct error *err)
{
	statement->infiniband = text_same_name(word, "infiniband");
	if (!statement->infiniband && !text_same_name(word, "roce"))
		return REFUSE("expected 'infiniband' or 'roce' after 'on', not '%.40s'", word);
	return 0;
}

static int refuse_statement(const char *word, struct error *err)
{
	struct nearest nearest = { "", 0 };
	enum conn_event_type event;

	for (enum agent_op op = 0; op < AGENT_BIND; op++)
		nearest_offer(&nearest, word, agent_op_names[op]);
	for (size_t i = 0; keywords[i]; i++)
		nearest_offer(&nearest, word, keywords[i]);
	if (text_find(cm_message_titles, word) >= 0)
		return REFUSE("expected '<' or '>' before '%s'", word);
	if (!script_read_event(word, &event, err))
		return REFUSE("expected 'event' before '%s'", word);
	if (text_same_name(word, "expect"))
		return REFUSE("expected 'run' before 'expect'; a packet scenario checks with '>' "
			      "or 'event' instead");
	if (nearest.distance > LARGEST_SLIP)
		return REFUSE("expected '<', '>', 'event', 'wait', 'silence', "
			      "a call or a block, not '%.40s'",
			      word);
	return REFUSE("expected '<', '>', a call or a keyword, not '%.40s'; the nearest is '%s'",
		      word, nearest.name);
}

/* Reads what comes before the values. */
static int read_head(struct statement *statement, const char *word, char **rest, struct error *err)
{
	static const enum statement_kind kinds[] = { [KEY_EVENT] = STATEMENT_EVENT,
						     STATEMENT_SILENCE,
						     STATEMENT_WAIT,
						     STATEMENT_WATCH,
						     STATEMENT_ON };
	const int op = text_find(agent_op_names, word), keyword = text_find(keywords, word);

	if (*word == '<' || *word == '>') {
		statement->kind = *word == '<' ? STATEMENT_SEND : STATEMENT_PACKET;
		return read_message(statement, word[1] ? word + 1 : next_word(rest), err);
	}
	if (op >= 0 && op < AGENT_BIND) {
		statement->kind = STATEMENT_CALL;
		statement->op = (enum agent_op)op;
		return 0;
	}
	if (keyword < 0)
		return refuse_statement(word, err);
	statement->kind = kinds[keyword];
	if (statement->kind == STATEMENT_EVENT)
		return script_read_event(next_word(rest), &statement->event, err);
	if (statement->kind == STATEMENT_ON)
		return read_link_layer(statement, next_word(rest), err);
	return script_read_time(next_word(rest), &statement->time, err);
}

static int read_label(struct statement *statement, char **rest, struct error *err)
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
	statement->connection = (unsigned int)letter;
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
		"expected '>', 'event', 'silence' or 'on': a branch is chosen by how it begins";
	struct statement statement = { .line = line, .event = EVENT_COUNT, .time = NO_TIME };
	char copy[LONGEST_STATEMENT + 1] = "", *rest = copy, *word;
	int keyword;

	if (copy_statement(copy, text, err) || read_label(&statement, &rest, err))
		return -1;
	word = next_word(&rest);
	keyword = text_find(keywords, word);
	if (keyword >= KEY_EITHER)
		return awaits_choice(script) ? REFUSE(no_head) :
					       read_block(script, &statement,
							  (enum script_keyword)keyword, rest, err);
	if (read_head(&statement, word, &rest, err) ||
	    script_read_values(script, &statement, rest, err))
		return -1;
	if (awaits_choice(script) && statement.kind != STATEMENT_PACKET &&
	    statement.kind != STATEMENT_EVENT && statement.kind != STATEMENT_SILENCE &&
	    statement.kind != STATEMENT_ON)
		return REFUSE(no_head);
	return add_statement(script, &statement, err);
}

int script_add_deviation(struct script *script, const char *text, struct error *err)
{
	struct statement statement = { .kind = STATEMENT_SILENCE,
				       .event = EVENT_COUNT,
				       .time = NO_TIME };
	char copy[LONGEST_STATEMENT + 1] = "", *rest = copy;
	const char *word;
	int op;

	if (!script->statements.count || awaits_choice(script))
		return REFUSE("expected the statement that deviates on the line before 'instead'");
	statement.line = script->statements.items[script->statements.count - 1].line;
	if (copy_statement(copy, text, err) || read_label(&statement, &rest, err))
		return -1;
	word = next_word(&rest);
	op = text_find(agent_op_names, word);
	if (*word == '>' || text_same_name(word, "event") || (op >= 0 && op < AGENT_BIND)) {
		if (read_head(&statement, word, &rest, err) ||
		    script_read_values(script, &statement, rest, err))
			return -1;
	} else if (!text_same_name(word, "nothing") || *text_trim(rest)) {
		return REFUSE("expected '>', 'event', a call or 'nothing' after 'instead'");
	}
	*LIST_ADD(script->deviations) = statement;
	return 0;
}

/*
 * Sending a packet is a check too, since any answer that no line expects fails the scenario. A
 * "watch" undoes that, because it takes whatever comes.
 */
static bool checks_something(const struct script *script)
{
	bool provoked = false;

	EACH(statement, script->statements) {
		if (statement->kind == STATEMENT_PACKET || statement->kind == STATEMENT_EVENT ||
		    statement->fails ||
		    (statement->kind == STATEMENT_WATCH && statement->event != EVENT_COUNT) ||
		    (statement->kind == STATEMENT_SILENCE &&
		     (statement->time.ns || statement->time.responses > 0) && provoked))
			return true;
		if (statement->kind == STATEMENT_SEND || statement->kind == STATEMENT_WATCH)
			provoked = statement->kind == STATEMENT_SEND;
	}
	return provoked;
}

/* @known has a bit for each connection whose REQ has surely gone by. */
static int refuse_early_response(const struct statement *statement, unsigned int known,
				 struct error *err)
{
	if (statement->time.responses == 0 || known & 1U << statement->connection)
		return 0;
	return REFUSE(
		"expected a REQ on connection %c before this, whichever branches are taken: "
		"'response' is the timeout in its '< REQ', or in the '> REQ' after its 'connect'",
		'a' + statement->connection);
}

/* A SIDR_REQ does not show its timeout, so it takes that of an earlier REQ of the kernel's. */
static bool sets_response(const struct statement *statement, unsigned int known,
			  unsigned int kernel_is_active)
{
	const bool is_active = kernel_is_active & 1U << statement->connection;

	if (statement->kind != (is_active ? STATEMENT_PACKET : STATEMENT_SEND))
		return false;
	if (statement->message == CM_SIDR_REQ)
		return is_active && known & kernel_is_active;
	return statement->message == CM_REQ;
}

static int refuse_early_responses(const struct script *script, size_t *line, struct error *err)
{
	struct {
		unsigned int before, after_each;
	} branches[SCRIPT_DEEPEST + 1] = { { 0 } }, *branch = branches;
	unsigned int known = 0, kernel_is_active = 0;

	EACH(statement, script->statements) {
		const unsigned int connection = 1U << statement->connection;

		*line = statement->line;
		if (refuse_early_response(statement, known, err))
			return -1;
		EACH(form, script->deviations)
			if (form->line == statement->line &&
			    refuse_early_response(form, known, err))
				return error_prefix(err, "in its 'instead'");
		if (statement->kind == STATEMENT_CALL && statement->op == AGENT_CONNECT) {
			kernel_is_active |= connection;
			known &= ~connection;
		} else if (sets_response(statement, known, kernel_is_active)) {
			known |= connection;
		} else if (statement->kind == STATEMENT_EITHER) {
			branch++;
			branch->before = known;
			branch->after_each = ~0U;
		} else if (statement->kind == STATEMENT_OR) {
			branch->after_each &= known;
			known = branch->before;
		} else if (statement->kind == STATEMENT_END) {
			known &= branch->after_each;
			branch--;
		}
	}
	return 0;
}

int script_finish(struct script *script, size_t *line, struct error *err)
{
	bool begun[SCRIPT_CONNECTIONS] = { false }, jobs = false;

	*line = script->depth ? script->blocks[script->depth - 1].line : 1;
	if (script->depth)
		return REFUSE("expected an 'end' for this block");
	EACH(statement, script->statements) {
		const bool is_call = statement->kind == STATEMENT_CALL;

		jobs |= is_call || statement->kind == STATEMENT_SEND;
		if ((is_call && statement->op == AGENT_CONNECT) ||
		    (statement->kind == STATEMENT_EVENT &&
		     statement->event == EVENT_CONNECT_REQUEST))
			begun[statement->connection] = true;
		*line = statement->line;
		if (is_call && statement->op == AGENT_LISTEN &&
		    script_port_space_of(script, statement) != script_port_space(script))
			return REFUSE("expected the port_space of the first 'listen': a scenario "
				      "has one port");
		if (!is_call || statement->op <= AGENT_CONNECT || begun[statement->connection])
			continue;
		return REFUSE("expected 'connect' or 'event CONNECT_REQUEST' before this: '%s' has "
			      "no id yet",
			      agent_op_names[statement->op]);
	}
	*line = 1;
	if (!jobs)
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
	free(script->statements.items);
	free(script->deviations.items);
	free(script->values.items);
	*script = (struct script){ .depth = 0 };
}
