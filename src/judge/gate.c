// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "judge/gate.h"

#include <ctype.h>
#include <string.h>

#define BLANKS " \t\n\v\f\r"

/* The start of the last word before @end, or @start if there is only one. */
static const char *last_word(const char *start, const char *end)
{
	while (end > start && isspace((unsigned char)end[-1]))
		end--;
	while (end > start && !isspace((unsigned char)end[-1]))
		end--;
	return end;
}

/*
 * A gate may have spaces in it, as in "connect.p99 < 50 ms". So it ends only
 * where a further sign follows a bound, before the word that names its figure.
 */
static const char *end_of_gate(const char *at)
{
	for (;;) {
		const char *bound, *next;

		bound = at + strcspn(at, RELATION_SIGNS);
		bound += strspn(bound, RELATION_SIGNS);
		bound += strspn(bound, BLANKS);
		at = bound + strcspn(bound, RELATION_SIGNS "|");
		if (!*at)
			return at;
		if (*at == '|')
			continue;
		next = last_word(bound, at);
		if (next > bound)
			return next;
	}
}

static int read_alternatives(struct gate *gate, char *text, struct error *err)
{
	bool each_covers = true;

	for (char *one; (one = strsep(&text, "|"));) {
		struct comparison *comparison;

		if (gate->count == MOST_ALTERNATIVES)
			return error_set(err, STATUS_USAGE,
					 "a gate can have at most %d alternatives",
					 MOST_ALTERNATIVES);
		comparison = &gate->any[gate->count++];
		if (comparison_read(comparison, one, err))
			return -1;
		gate->covers |= comparison->covers;
		if (!comparison->covers)
			each_covers = false;
	}
	/* An alternative that judges no outcome could hold however the attempts ended. */
	if (!each_covers)
		gate->covers = 0;
	return 0;
}

int gate_read_next(struct gate *gate, const char **text, struct error *err)
{
	const char *start = *text + strspn(*text, BLANKS);
	char copy[sizeof(gate->text)] = "";

	*gate = (struct gate){ 0 };
	*text = end_of_gate(start);
	if ((size_t)(*text - start) >= sizeof(copy))
		return error_set(err, STATUS_USAGE, "a gate can be at most %zu bytes long",
				 sizeof(copy) - 1);
	memcpy(copy, start, (size_t)(*text - start));
	/* The text is saved and read again, and only plain spaces would survive that. */
	for (char *blank = copy; (blank = strpbrk(blank, BLANKS)); blank++)
		*blank = ' ';
	text_copy(gate->text, sizeof(gate->text), text_trim(copy));
	return read_alternatives(gate, copy, err);
}

int gate_read(struct gate *gate, const char *text, struct error *err)
{
	return gate_read_next(gate, &text, err);
}

struct judged_gate gate_judge(const struct gate *gate, const struct result *result)
{
	struct judged_gate judged = { 0 };

	text_copy(judged.text, sizeof(judged.text), gate->text);
	for (size_t i = 0; i < gate->count; i++) {
		const double value = comparison_measure(&gate->any[i], result);
		const bool holds = comparison_holds(&gate->any[i], value);

		LINE_APPEND(judged.observed, "%s%s", i ? " | " : "",
			    comparison_value_text(&gate->any[i], value).text);
		if (!i || (holds && !judged.passed))
			judged.value = value;
		if (holds)
			judged.passed = true;
	}
	return judged;
}

bool gate_always_holds(const struct gate *gate)
{
	for (size_t i = 0; i < gate->count; i++)
		if (gate->any[i].covers && gate->any[i].relation == GATE_GE &&
		    gate->any[i].bound <= 0)
			return true;
	return false;
}

bool gate_looks_at(const struct gate *gate, const char *path_start)
{
	for (size_t i = 0; i < gate->count; i++)
		if (strncmp(gate->any[i].path.text, path_start, strlen(path_start)) == 0)
			return true;
	return false;
}

int gates_add(void *field, const char *text, struct error *err)
{
	struct gates *gates = field;

	do {
		if (gates->count == MOST_GATES)
			return error_set(err, STATUS_USAGE, "there can be at most %d gates",
					 MOST_GATES);
		if (gate_read_next(&gates->list[gates->count], &text, err))
			return -1;
		gates->count++;
	} while (*text);
	return 0;
}
