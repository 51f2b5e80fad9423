/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Conditions on a result: the language of --require, and of a scenario's expect lines.
 * Gates are separated by spaces, and each is one or more comparisons separated by '|'.
 */
#ifndef CMSTRESS_JUDGE_GATE_H
#define CMSTRESS_JUDGE_GATE_H

#include "judge/comparison.h"

#define MOST_GATES 64
#define MOST_ALTERNATIVES 8
/* It applies when no other gate covers an outcome. */
#define IMPLIED_GATE "ok==100%"

struct gate {
	char text[GATE_TEXT_SIZE];
	struct comparison any[MOST_ALTERNATIVES]; /* one of them must hold */
	size_t count;
	uint64_t covers; /* a bit for each outcome on which it is the judge */
};

struct gates {
	struct gate list[MOST_GATES];
	size_t count;
};

/* Reads the first gate of *@text, and moves that to the next or to its end. */
int gate_read_next(struct gate *gate, const char **text, struct error *err);
/* Reads only the first. */
int gate_read(struct gate *gate, const char *text, struct error *err);
struct judged_gate gate_judge(const struct gate *gate, const struct result *result);
/* Whether it is one such as ok>=0, which only keeps ok==100% from being implied. */
bool gate_always_holds(const struct gate *gate);
/* Whether it looks at a key whose path starts so. */
bool gate_looks_at(const struct gate *gate, const char *path_start);
/* Adds every gate of @text. For an option row, whose field is a struct gates. */
int gates_add(void *field, const char *text, struct error *err);

#endif
