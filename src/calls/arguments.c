// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Reads the names and the NAME=VALUE arguments of a call scenario's statements. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "calls/program.h"

#define HIGHEST_ERRNO 200

int call_find_name(struct call_program *program, const char *text, bool declares, struct error *err)
{
	static const char allowed[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
	struct call_name *name = &program->names[program->name_count];

	for (size_t i = 0; i < program->name_count; i++)
		if (text_same_name(program->names[i].text, text))
			return (int)i;
	if (!declares)
		return error_set(
			err, STATUS_USAGE,
			"expected a create_id, a create_ep or an id= for '%.40s' before this line",
			text);
	if (!isalpha((unsigned char)*text) || text[strspn(text, allowed)] ||
	    strlen(text) >= CALL_NAME_BYTES || text_find(role_names, text) >= 0)
		return error_set(
			err, STATUS_USAGE,
			"expected a name of up to %d letters and digits, other than client and "
			"server, not '%.40s'",
			CALL_NAME_BYTES - 1, text);
	if (program->name_count == CALL_MOST_NAMES)
		return error_set(err, STATUS_USAGE, "expected at most %d names of ids",
				 CALL_MOST_NAMES);
	/* ROLE_COUNT marks a name whose end and way to the kernel are not known yet. */
	*name = (struct call_name){ .end = ROLE_COUNT };
	text_copy(name->text, sizeof(name->text), text);
	return (int)program->name_count++;
}

static int read_errno(const char *text, uint32_t *value, struct error *err)
{
	for (*value = 1; *value < HIGHEST_ERRNO; ++*value)
		if (text_same_name(call_errno_name((int)*value).text, text))
			return 0;
	return error_set(err, STATUS_USAGE,
			 "expected the name of an errno, such as EINVAL, not '%.40s'", text);
}

static int refuse_value(const struct call_argument_kind *kind, const char *text, struct error *err)
{
	char choices[200] = "";

	for (const struct call_choice *choice = kind->choices; choice && choice->name; choice++)
		text_append(choices, sizeof(choices), "%s%s", *choices ? ", " : "", choice->name);
	if (kind->most)
		text_append(choices, sizeof(choices), "%sa number from 0 to %" PRIu32,
			    *choices ? " or " : "", kind->most);
	return error_set(err, STATUS_USAGE, "expected %s to be %s%s, not '%.40s'", kind->name,
			 kind->most ? "" : "one of ", choices, text);
}

static int read_plain(const struct call_argument_kind *kind, const char *text, uint32_t *value,
		      struct error *err)
{
	uint64_t number;

	for (const struct call_choice *choice = kind->choices; choice && choice->name; choice++) {
		*value = choice->value;
		if (text_same_name(choice->name, text))
			return 0;
	}
	if (!kind->most || !units_read_count(text, &number) || number > kind->most)
		return refuse_value(kind, text, err);
	*value = (uint32_t)number;
	return 0;
}

static int read_name(struct call_program *program, enum call_argument argument, const char *text,
		     uint32_t *value, struct error *err)
{
	const int name = call_find_name(program, text, argument == ARG_ID, err);

	if (name < 0)
		return -1;
	*value = (uint32_t)name;
	if (argument == ARG_TO) {
		program->names[name].is_target = true;
		*value += CALL_TO_NAME;
	}
	return 0;
}

static int read_value(struct call_program *program, struct call *call, enum call_argument argument,
		      const char *text, struct error *err)
{
	uint32_t *value = &call->values.of[argument];

	if (argument == ARG_DATA) {
		if (units_read_hex(text, &call->values.data))
			return 0;
		return error_set(err, STATUS_USAGE,
				 "expected data to be up to %zu pairs of hexadecimal digits",
				 sizeof(call->values.data.bytes));
	}
	if (argument == ARG_ID || (argument == ARG_TO && text_find(role_names, text) < 0))
		return read_name(program, argument, text, value, err);
	if (argument == ARG_ERRNO)
		return read_errno(text, value, err);
	if (argument != ARG_STATUS || *text != '-')
		return read_plain(&call_argument_kinds[argument], text, value, err);
	if (read_errno(text + 1, value, err))
		return -1;
	*value = 0 - *value;
	return 0;
}

static uint64_t arguments_of(enum call_op op)
{
	uint64_t arguments = call_kinds[op].takes | call_kinds[op].reports;

	if (op < CALL_EVENT)
		arguments |= ARG_BIT(ARG_ERRNO) | ARG_BIT(ARG_FORM);
	return arguments;
}

static int refuse_argument(enum call_op op, const char *word, struct error *err)
{
	char names[400] = "";

	for (enum call_argument argument = 0; argument < ARG_COUNT; argument++)
		if (arguments_of(op) & ARG_BIT(argument))
			text_append(names, sizeof(names), "%s%s=", *names ? ", " : "",
				    call_argument_kinds[argument].name);
	return error_set(err, STATUS_USAGE, "expected %s after '%s', not '%.40s'",
			 *names ? names : "nothing more", call_kinds[op].name, word);
}

int call_read_argument(struct call_program *program, struct call *call, char *word,
		       struct error *err)
{
	const uint64_t allowed = arguments_of(call->op);
	char *equals = strchr(word, '=');

	if (!equals)
		return refuse_argument(call->op, word, err);
	*equals = '\0';
	for (enum call_argument argument = 0; argument < ARG_COUNT; argument++) {
		if (!(allowed & ARG_BIT(argument)) ||
		    !text_same_name(call_argument_kinds[argument].name, word))
			continue;
		if (call_has(&call->values, argument))
			return error_set(err, STATUS_USAGE, "expected only one %s=", word);
		call->values.known |= ARG_BIT(argument);
		return read_value(program, call, argument, equals + 1, err);
	}
	return refuse_argument(call->op, word, err);
}
