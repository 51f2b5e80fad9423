/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * One row describes a setting: its names, kind, range, default and help. The
 * command line and the control channel both set values through option_set(),
 * so a server checks a plan exactly as the client did.
 */
#ifndef CMSTRESS_PLAN_OPTION_H
#define CMSTRESS_PLAN_OPTION_H

#include "base/units.h"

#define OPTION_TEXT_SIZE 512

enum option_kind {
	OPTION_FLAG, /* bool */
	OPTION_COUNT, /* uint64_t, as are the next five */
	OPTION_EXPONENT,
	OPTION_BYTES, /* K, M and G are powers of 1024 */
	OPTION_SIZE, /* bytes too, but k is 1000 as in a count, and M and G are refused */
	OPTION_TIME,
	OPTION_CHOICE,
	OPTION_RATE, /* double */
	OPTION_TEXT, /* const char *, borrowed from the caller */
	OPTION_CUSTOM,
};

struct option_row {
	const char *name;
	char letter;
	const char *argument;
	enum option_kind kind;
	size_t at; /* the offset of its member in the settings */
	/* The default. Without one, a uint64_t starts as UNSET and anything else as zero. */
	const char *initial;
	uint64_t min, max;
	const char *why_max;
	const char *word_for_0; /* a word such as "auto", which sets a count to 0 */
	const char *const *choices;
	int (*read)(void *field, const char *text, struct error *err);
	void (*write)(const void *field, char *text, size_t size);
	/* Which subcommands take it; the meaning of the bits is the caller's. */
	unsigned int scope;
	const char *help;
};

/* A table ends with a row that has no name. */
void options_init(const struct option_row *table, void *settings);
const struct option_row *option_find(const struct option_row *table, const char *name);
const struct option_row *option_find_letter(const struct option_row *table, char letter);
int option_set(const struct option_row *row, void *settings, const char *text, struct error *err);
/* Writes what option_set() would take. False if the value is unset. */
bool option_get(const struct option_row *row, const void *settings, char text[OPTION_TEXT_SIZE]);

#endif
