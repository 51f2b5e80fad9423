/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Small string helpers. */
#ifndef CMSTRESS_BASE_TEXT_H
#define CMSTRESS_BASE_TEXT_H

#include "base/base.h"

/* A short string that is returned by value, for use as a printf argument. */
struct words {
	char text[96];
};

struct words words_format(const char *format, ...) PRINTF_LIKE(1, 2);

/*
 * Copies what fits. Control characters and bytes that are not UTF-8 become
 * '?', so the copy is safe on a terminal and in JSON whoever wrote @from.
 */
void text_copy(char *to, size_t size, const char *from);
void text_append(char *to, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
/* Cuts white space off both ends, in place. */
char *text_trim(char *text);
const char *text_skip_bom(const char *text);

/* Index in the NULL-ended @names, or -1. Case, and '-' against '_', do not matter. */
int text_find(const char *const *names, const char *name);
bool text_same_name(const char *a, const char *b);
/* "a, b or c" */
struct words text_choices(const char *const *names);

/* Start from { 0 }, offer each candidate, then read @name. */
struct nearest {
	char name[64];
	size_t distance;
};

void nearest_offer(struct nearest *best, const char *wanted, const char *candidate);

#endif
