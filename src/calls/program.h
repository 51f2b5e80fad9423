/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A call scenario's statements, parsed. cmstress-calls(5) describes them. */
#ifndef CMSTRESS_CALLS_PROGRAM_H
#define CMSTRESS_CALLS_PROGRAM_H

#include "base/list.h"
#include "calls/call.h"

#define CALL_MOST_NAMES 32
#define CALL_NAME_BYTES 16
#define CALL_MOST_BRANCHES 8
#define CALL_DEEPEST 4
#define CALL_MOST_REPEATS 10000
#define CALL_MOST_STEPS 100000 /* with the repeats written out */
#define CALL_LONGEST_TIME (10 * SECOND)
/* The statements reach the server in one message of the control channel. */
#define CALL_TEXT_BYTES 24000

struct call_name {
	char text[CALL_NAME_BYTES];
	enum role end;
	enum call_via via;
	bool is_target; /* a "to=" names it, so the other end must learn its port */
};

struct call_program {
	LIST_OF(struct call) calls;
	struct call_name names[CALL_MOST_NAMES];
	size_t name_count;
	unsigned int transports; /* a bit for each enum transport that it runs on; 0 for all */
};

/*
 * Parses lines with no comments into a zeroed @program. Empty lines count, so that the numbers are
 * those of the file. On failure @line says where. Free the program in either case.
 */
int call_program_parse(struct call_program *program, const char *text, unsigned int *line,
		       struct error *err);
void call_program_free(struct call_program *program);
/* Whether the statement is one that only a call scenario has. */
bool call_program_owns(const char *statement);

/* Returns the statement after @call, and after the whole block if @call opens one. */
const struct call *call_after(const struct call *call);
/* Returns a bit for each enum role that has a part in the statement or its block. */
unsigned int call_ends(const struct call_program *program, const struct call *call);

/* Walks statements in the order in which they run. Start from zeros, with the first two set. */
struct call_cursor {
	const struct call *next, *end;
	struct {
		const struct call *first;
		uint64_t left;
	} repeats[CALL_DEEPEST];
	size_t depth;
};

/* Returns the next statement that names an id, or the next race as a whole; or NULL at the end. */
const struct call *call_cursor_next(struct call_cursor *cursor);

/* arguments.c. Reads one NAME=VALUE into @call. */
int call_read_argument(struct call_program *program, struct call *call, char *word,
		       struct error *err);
/* Returns the number of a name, which with @declares it adds if it is new; or -1. */
int call_find_name(struct call_program *program, const char *text, bool declares,
		   struct error *err);

#endif
