// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "calls/program.h"

#include <stdlib.h>
#include <string.h>

#include "facts/facts.h"

struct open_block {
	size_t start, last_branch, branches;
	enum role end; /* of the branch that is being read, or ROLE_COUNT */
	uint64_t times; /* how often a statement inside it runs */
};

struct call_parser {
	struct call_program *program;
	struct open_block blocks[CALL_DEEPEST];
	size_t depth;
	uint64_t steps;
};

static char *next_word(char **rest)
{
	return strtok_r(NULL, " ", rest);
}

static struct open_block *open_race(struct call_parser *parser)
{
	for (size_t i = 0; i < parser->depth; i++)
		if (parser->program->calls.items[parser->blocks[i].start].op == CALL_RACE)
			return &parser->blocks[i];
	return NULL;
}

static int read_op(const char *word, bool has_name, enum call_op *op, struct error *err)
{
	struct nearest nearest = { "", 0 };

	/* The manual pages of librdmacm name each call with this prefix. */
	if (!strncasecmp(word, "rdma_", strlen("rdma_")))
		word += strlen("rdma_");
	for (*op = 0; *op < CALL_OP_COUNT; ++*op) {
		if (!text_same_name(call_kinds[*op].name, word))
			continue;
		if (has_name == (*op < CALL_RACE))
			return 0;
		return error_set(err, STATUS_USAGE,
				 has_name ? "expected no name before '%s'" :
					    "expected the name of an id first, as in 'a: %s'",
				 word);
	}
	for (*op = 0; *op < CALL_OP_COUNT; ++*op)
		nearest_offer(&nearest, word, call_kinds[*op].name);
	return error_set(
		err, STATUS_USAGE,
		"expected a statement of a call scenario, not '%.40s'; the nearest is '%s'", word,
		nearest.name);
}

/* Reads the word that must follow "event", "silence", "wait" or "repeat". */
static int read_operand(struct call *call, char **rest, struct error *err)
{
	const char *word;
	int event;

	if (call->op < CALL_EVENT || (call->op >= CALL_RACE && call->op != CALL_REPEAT))
		return 0;
	word = next_word(rest);
	if (call->op == CALL_REPEAT) {
		if (word && units_read_count(word, &call->times) && call->times &&
		    call->times <= CALL_MOST_REPEATS)
			return 0;
		return error_set(err, STATUS_USAGE, "expected a number from 1 to %d after 'repeat'",
				 CALL_MOST_REPEATS);
	}
	if (call->op != CALL_EVENT) {
		if (word && strpbrk(word, "smSM") && units_read_time(word, &call->time_ns) &&
		    call->time_ns <= CALL_LONGEST_TIME)
			return 0;
		return error_set(err, STATUS_USAGE, "expected a time of up to %s, such as 20ms",
				 units_ns(CALL_LONGEST_TIME).text);
	}
	event = word ? text_find(call_event_names, word) : -1;
	if (event < 0)
		return error_set(err, STATUS_USAGE,
				 "expected an event of rdma_cm, such as ESTABLISHED");
	call->event = (enum call_event)event;
	return 0;
}

static int declare(struct call_name *name, enum role end, enum call_via via, struct error *err)
{
	if (name->end != ROLE_COUNT && (name->end != end || name->via != via))
		return error_set(err, STATUS_USAGE,
				 "expected '%s' to keep the at= and via= of its first use",
				 name->text);
	name->end = end;
	name->via = via;
	return 0;
}

static int check_via(const struct call *call, const struct call_name *name, struct error *err)
{
	if (!(call_kinds[call->op].vias & 1U << name->via))
		return error_set(err, STATUS_USAGE, "expected an id with via=%s for '%s'",
				 name->via == VIA_KERNEL ? "library" : "kernel",
				 call_kinds[call->op].name);
	for (enum call_argument argument = 0; argument < ARG_COUNT; argument++)
		if (name->via == VIA_LIBRARY && call_has(&call->values, argument) &&
		    (call_argument_kinds[argument].needs_kernel ||
		     (argument == ARG_QKEY && call_kinds[call->op].takes & ARG_BIT(ARG_QKEY))))
			return error_set(err, STATUS_USAGE,
					 "expected an id with via=kernel for %s=",
					 call_argument_kinds[argument].name);
	if (call_value(call, ARG_CHANNEL, 1) == CALL_NO_CHANNEL &&
	    (name->via == VIA_KERNEL ||
	     (call->op != CALL_CREATE_ID && call->op != CALL_MIGRATE_ID)))
		return error_set(
			err, STATUS_USAGE,
			"expected channel=none only where the library creates or migrates an id");
	return 0;
}

static int check_arguments(const struct call *call, struct error *err)
{
	static const enum call_argument needed[CALL_OP_COUNT] = {
		[CALL_RESOLVE_ADDR] = ARG_TO,	 [CALL_GET_REQUEST] = ARG_ID,
		[CALL_SET_OPTION] = ARG_OPTION,	 [CALL_MIGRATE_ID] = ARG_CHANNEL,
		[CALL_INIT_QP_ATTR] = ARG_STATE, [CALL_MODIFY_QP] = ARG_STATE,
		[CALL_GET_PEER_ADDR] = ARG_TO,	 [CALL_MEMBERSHIP] = ARG_USERS,
	};

	if (needed[call->op] && !call_has(&call->values, needed[call->op]))
		return error_set(err, STATUS_USAGE, "expected %s= after '%s'",
				 call_argument_kinds[needed[call->op]].name,
				 call_kinds[call->op].name);
	if (call_has(&call->values, ARG_ERRNO) && call->expectation != MUST_FAIL)
		return error_set(err, STATUS_USAGE, "expected 'fails' with errno=");
	if (call->op == CALL_EVENT && call_has(&call->values, ARG_ID) &&
	    call->event != ON_CONNECT_REQUEST)
		return error_set(err, STATUS_USAGE, "expected id= only with CONNECT_REQUEST");
	if (call->op != CALL_SET_OPTION && call_value(call, ARG_LENGTH, 0) > UINT8_MAX)
		return error_set(err, STATUS_USAGE, "expected private data of at most 255 bytes");
	if (call->expectation != MUST_SUCCEED &&
	    (call->values.known & call_kinds[call->op].reports))
		return error_set(err, STATUS_USAGE,
				 "expected no result values with 'maybe' or 'fails', since only a "
				 "call that must succeed has its results checked");
	return 0;
}

static int check_call(struct call_parser *parser, const struct call *call, struct error *err)
{
	struct call_name *names = parser->program->names, *name = &names[call->name];
	struct open_block *race = open_race(parser);

	if (call->op <= CALL_CREATE_EP && declare(name, call_value(call, ARG_AT, ROLE_CLIENT),
						  call_value(call, ARG_VIA, VIA_LIBRARY), err))
		return -1;
	if (call_has(&call->values, ARG_ID)) {
		if (call->values.of[ARG_ID] == call->name)
			return error_set(err, STATUS_USAGE,
					 "expected id= to differ from the listener's name");
		if (declare(&names[call->values.of[ARG_ID]], name->end, name->via, err))
			return -1;
	}
	if (race && race->end != ROLE_COUNT && race->end != name->end)
		return error_set(err, STATUS_USAGE,
				 "expected only ids of the %s in this branch, since a branch runs "
				 "as one thread on one host",
				 role_names[race->end]);
	if (race)
		race->end = name->end;
	return check_via(call, name, err) ? -1 : check_arguments(call, err);
}

static int open_block(struct call_parser *parser, const struct call *call, struct error *err)
{
	const size_t here = parser->program->calls.count - 1;
	const uint64_t outside = parser->depth ? parser->blocks[parser->depth - 1].times : 1;

	if (parser->depth == CALL_DEEPEST)
		return error_set(err, STATUS_USAGE, "expected blocks at most %d deep",
				 CALL_DEEPEST);
	if (call->op == CALL_RACE && open_race(parser))
		return error_set(err, STATUS_USAGE, "expected no race inside a race");
	parser->blocks[parser->depth++] =
		(struct open_block){ here, here, 1, ROLE_COUNT, outside * max_u64(call->times, 1) };
	return 0;
}

/* Takes "with" and "end". */
static int close_branch(struct call_parser *parser, const struct call *call, struct error *err)
{
	struct call *calls = parser->program->calls.items;
	const size_t here = parser->program->calls.count - 1;
	struct open_block *block = parser->depth ? &parser->blocks[parser->depth - 1] : NULL;
	const bool races = block && calls[block->start].op == CALL_RACE;

	if (!block || (call->op == CALL_WITH && !races))
		return error_set(err, STATUS_USAGE, "expected %s before '%s'",
				 call->op == CALL_WITH ? "'race'" : "'race' or 'repeat'",
				 call_kinds[call->op].name);
	if (block->last_branch + 1 == here)
		return error_set(err, STATUS_USAGE, "expected a statement before '%s'",
				 call_kinds[call->op].name);
	calls[block->last_branch].to_next = here - block->last_branch;
	block->last_branch = here;
	block->end = ROLE_COUNT;
	if (call->op == CALL_WITH)
		block->branches++;
	else
		parser->depth--;
	if (races && (block->branches < 2 || block->branches > CALL_MOST_BRANCHES))
		return error_set(
			err, STATUS_USAGE,
			"expected from 2 to %d branches in a race, with 'with' between them",
			CALL_MOST_BRANCHES);
	return 0;
}

static int read_transports(struct call_program *program, char **rest, struct error *err)
{
	const char *word = next_word(rest);

	do {
		const int transport = word ? text_find(transport_names, word) : -1;

		if (transport < 0)
			return error_set(err, STATUS_USAGE, "expected %s after 'on'",
					 text_choices(transport_names).text);
		program->transports |= 1U << transport;
	} while ((word = next_word(rest)));
	return 0;
}

static int read_words(struct call_program *program, struct call *call, char **rest,
		      struct error *err)
{
	if (read_operand(call, rest, err))
		return -1;
	for (char *word; (word = next_word(rest));) {
		if (text_same_name(word, "fails") && call->op < CALL_EVENT &&
		    call->expectation == MUST_SUCCEED)
			call->expectation = MUST_FAIL;
		else if (call_read_argument(program, call, word, err))
			return -1;
	}
	return 0;
}

static int read_statement(struct call_parser *parser, unsigned int line, char *text,
			  struct error *err)
{
	char *colon = text + strcspn(text, ":="), *rest, *word;
	const bool has_name = *colon == ':';
	struct call call = { .line = line };
	int name = 0;

	if (has_name)
		*colon = '\0';
	word = strtok_r(has_name ? colon + 1 : text, " ", &rest);
	if (!word && !has_name)
		return 0;
	if (!has_name && text_same_name(word, "on"))
		return read_transports(parser->program, &rest, err);
	if (has_name && word && text_same_name(word, "maybe")) {
		call.expectation = MAY_FAIL;
		word = next_word(&rest);
	}
	if (read_op(word ? word : "", has_name, &call.op, err))
		return -1;
	if (has_name)
		name = call_find_name(parser->program, text_trim(text), call.op <= CALL_CREATE_EP,
				      err);
	if (name < 0 || read_words(parser->program, &call, &rest, err))
		return -1;
	call.name = (unsigned int)name;
	*LIST_ADD(parser->program->calls) = call;
	parser->steps += parser->depth ? parser->blocks[parser->depth - 1].times : 1;
	if (parser->steps > CALL_MOST_STEPS)
		return error_set(err, STATUS_USAGE,
				 "expected at most %d statements with the repeats written out",
				 CALL_MOST_STEPS);
	if (has_name)
		return check_call(parser, &call, err);
	if (call.op == CALL_RACE || call.op == CALL_REPEAT)
		return open_block(parser, &call, err);
	return close_branch(parser, &call, err);
}

int call_program_parse(struct call_program *program, const char *text, unsigned int *line,
		       struct error *err)
{
	char *copy = memory_check(strdup(text)), *rest = copy;
	struct call_parser parser = { .program = program };
	int failed = 0;

	for (*line = 0; rest && !failed;) {
		char *statement = strsep(&rest, "\n");

		++*line;
		if (statement + strlen(statement) >= copy + CALL_TEXT_BYTES)
			failed = error_set(
				err, STATUS_USAGE,
				"expected under %d bytes of statements in a call scenario",
				CALL_TEXT_BYTES);
		else
			failed = read_statement(&parser, *line, statement, err);
	}
	free(copy);
	if (failed)
		return -1;
	if (!program->calls.count)
		return error_set(err, STATUS_USAGE, "expected at least one call");
	if (!parser.depth)
		return 0;
	*line = program->calls.items[parser.blocks[parser.depth - 1].start].line;
	return error_set(err, STATUS_USAGE, "expected an 'end' for this block");
}

void call_program_free(struct call_program *program)
{
	free(program->calls.items);
	*program = (struct call_program){ .name_count = 0 };
}

bool call_program_owns(const char *statement)
{
	for (const char *at = statement; (at = strcasestr(at, "create")); at++) {
		const struct words word = words_format("%.*s", (int)strcspn(at, " "), at);

		if (text_same_name(word.text, call_kinds[CALL_CREATE_ID].name) ||
		    text_same_name(word.text, call_kinds[CALL_CREATE_EP].name))
			return true;
	}
	return false;
}

const struct call *call_after(const struct call *call)
{
	while (call->to_next)
		call += call->to_next;
	return call + 1;
}

unsigned int call_ends(const struct call_program *program, const struct call *call)
{
	unsigned int ends = 0;

	for (const struct call *after = call_after(call); call < after; call++)
		if (call->op < CALL_RACE)
			ends |= 1U << program->names[call->name].end;
	return ends;
}

const struct call *call_cursor_next(struct call_cursor *cursor)
{
	while (cursor->next < cursor->end) {
		const struct call *call = cursor->next++;

		if (call->op == CALL_REPEAT) {
			cursor->repeats[cursor->depth].first = cursor->next;
			cursor->repeats[cursor->depth++].left = call->times;
		} else if (call->op != CALL_END) {
			cursor->next = call_after(call);
			return call;
		} else if (--cursor->repeats[cursor->depth - 1].left) {
			cursor->next = cursor->repeats[cursor->depth - 1].first;
		} else {
			cursor->depth--;
		}
	}
	return NULL;
}
