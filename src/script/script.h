/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A packet scenario's statements, parsed. cmstress-scenario(5) describes them. */
#ifndef CMSTRESS_SCRIPT_SCRIPT_H
#define CMSTRESS_SCRIPT_SCRIPT_H

#include "base/list.h"
#include "cm/headers.h"
#include "cm/model.h"
#include "script/agent_request.h"

#define SCRIPT_CONNECTIONS 4 /* a to d */
#define SCRIPT_MOST_STATEMENTS 1000
#define SCRIPT_DEEPEST 4
#define SCRIPT_MOST_CHOICES 4
#define SCRIPT_LONGEST_TIME HOUR
#define SCRIPT_SERVICE_TIMEOUT 20 /* the default of an MRA that a scenario sends */

enum value_kind { VALUE_GIVEN, VALUE_WRONG, VALUE_ANY };

/* One NAME=VALUE. */
struct value {
	/* An enum cm_field; or an enum parameter, where PARAMETER_COUNT is the data. */
	unsigned int name;
	enum value_kind kind;
	uint64_t choices[SCRIPT_MOST_CHOICES];
	size_t choice_count;
	struct blob bytes; /* of an address or data */
};

enum statement_kind {
	STATEMENT_SEND,
	STATEMENT_CALL,
	STATEMENT_PACKET,
	STATEMENT_EVENT,
	STATEMENT_SILENCE,
	STATEMENT_WAIT,
	STATEMENT_WATCH,
	STATEMENT_ON,
	STATEMENT_EITHER,
	STATEMENT_OR,
	STATEMENT_END,
};

struct statement {
	enum statement_kind kind;
	size_t line;
	unsigned int connection;
	enum cm_message message;
	enum agent_op op;
	enum conn_event_type event; /* for a watch, the event that ends it, or EVENT_COUNT */
	bool fails; /* the call is expected to fail */
	bool has_alt_path; /* a REQ has alt_path=primary */
	bool is_new_request; /* a SIDR_REQ has request_id=new */
	bool infiniband; /* the link layer that an "on" names, which is otherwise RoCE */
	/* A watch passes without its event, which --measure then judges itself. */
	bool may_not_come;
	struct relative_time time; /* its length; or for a packet or an event, its after= */
	size_t first_value, value_count;
	/* For a packet: the fields of its headers that have a value, and a bit for each with "any". */
	struct cm_headers headers;
	uint32_t any_headers;
	bool any_reserved;
	size_t to_next; /* for "either" and "or": the distance to the next "or" or the "end" */
};

#define NO_TIME ((struct relative_time){ .ns = UNSET })

static inline bool statement_has_time(const struct statement *statement)
{
	return statement->time.ns != UNSET;
}

/* The timer that can bring what the statement expects, or CM_TIMER_NONE. */
static inline enum cm_timer statement_timer(const struct statement *statement)
{
	if (statement->kind == STATEMENT_PACKET)
		return cm_timer_that_resends(statement->message);
	return cm_timer_that_raises(cm_event_type_of(statement->event));
}

struct script {
	LIST_OF(struct statement) statements;
	/* The "instead" statements. Each has the line that it is about. "nothing" is a silence. */
	LIST_OF(struct statement) deviations;
	LIST_OF(struct value) values;
	/* The blocks that are open while it is parsed. */
	struct block {
		size_t line, start, last_branch;
		uint64_t times; /* 0 for "either" */
	} blocks[SCRIPT_DEEPEST];
	size_t depth;
	uint64_t waits_ns; /* all its times together: a rough idea of how long it takes */
};

/*
 * Parses one statement into @script, which starts as all zeros. @text must have no comment. An
 * error does not name the line.
 */
int script_add(struct script *script, size_t line, const char *text, struct error *err);
/* Adds what follows "instead": what a known deviation does at the last statement. */
int script_add_deviation(struct script *script, const char *text, struct error *err);
/* On failure, @line says where. */
int script_finish(struct script *script, size_t *line, struct error *err);
void script_free(struct script *script);
/* Returns NULL if the statement gives no such value. */
const struct value *script_value(const struct script *script, const struct statement *statement,
				 unsigned int name);

/* The port space that a "listen" or a "connect" names, or else CM_PORT_SPACE_TCP. */
uint64_t script_port_space_of(const struct script *script, const struct statement *statement);
/* The port space of the scenario's own port, which is that of its first "listen". */
uint64_t script_port_space(const struct script *script);

#define EACH_VALUE(value, script, statement)                                                       \
	for (const struct value *value =                                                           \
		     (statement)->value_count ?                                                    \
			     &(script)->values.items[(statement)->first_value] :                   \
			     NULL;                                                                 \
	     value &&                                                                              \
	     value < &(script)->values.items[(statement)->first_value + (statement)->value_count]; \
	     value++)

/* script_values.c. @words is what is left of the statement. */
int script_read_values(struct script *script, struct statement *statement, char *words,
		       struct error *err);
int script_read_time(const char *text, struct relative_time *time, struct error *err);
int script_read_event(const char *text, enum conn_event_type *event, struct error *err);

/* script_harm.c. Fails, with the line, if the script could reach a third party or hang a kernel. */
int script_refuse_harm(const struct script *script, size_t *line, struct error *err);
/* Whether it sends a LAP whose path cannot be used, after which some kernels never free the id. */
bool script_has_bad_lap(const struct script *script);

#endif
