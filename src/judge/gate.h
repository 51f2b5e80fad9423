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
/* This gate applies when no other gate covers an outcome. */
#define IMPLIED_GATE "ok==100%"

struct gate {
	char text[GATE_TEXT_SIZE];
	struct comparison any[MOST_ALTERNATIVES]; /* one of them must hold */
	size_t count;
	uint64_t covers; /* a bit for each outcome that this gate judges */
};

struct gates {
	struct gate list[MOST_GATES];
	size_t count;
};

/* Parses the first gate of *@text, and advances *@text to the next gate or to the end. */
int gate_read_next(struct gate *gate, const char **text, struct error *err);
/* Parses only the first gate of @text. */
int gate_read(struct gate *gate, const char *text, struct error *err);
struct judged_gate gate_judge(const struct gate *gate, const struct result *result);
/* Returns true for a gate such as ok>=0, which only keeps ok==100% from being implied. */
bool gate_always_holds(const struct gate *gate);
/* Returns whether the gate reads a result key whose path begins with @path_start. */
bool gate_looks_at(const struct gate *gate, const char *path_start);
/* Adds every gate of @text. This is an option's parser, and @field is a struct gates. */
int gates_add(void *field, const char *text, struct error *err);

#endif
