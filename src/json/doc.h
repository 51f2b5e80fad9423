/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Helpers over jansson. The functions that read a value accept NULL, and a value of any type. */
#ifndef CMSTRESS_JSON_DOC_H
#define CMSTRESS_JSON_DOC_H

#include <jansson.h>
#include <stdio.h>

#include "base/text.h"

/* Whole numbers up to here survive every JSON tool. */
#define DOC_LARGEST 9007199254740992.0

/* Call once, so that jansson allocates through base/memory.h. */
void doc_watch_memory(void);

/* Returns a borrowed reference, or NULL. @path has dots between its keys, and "" is @doc. */
json_t *doc_get(const json_t *doc, const char *path);
/* Takes over the reference to @value, and creates any missing objects along @path. */
void doc_set(json_t *doc, const char *path, json_t *value);
/* Returns UNSET unless @value is a whole number from 0 to DOC_LARGEST. */
uint64_t doc_whole(const json_t *value);

/*
 * The doc_of functions return a new value, which is JSON's null for a number that is not finite, or
 * for no text.
 */
json_t *doc_of_number(double number);
json_t *doc_of_text(const char *text);

/*
 * Parses a saved file, which may have been through an editor or jq. Returns NULL if it is not
 * JSON, or if it has more items than a result of its size can.
 */
json_t *doc_parse(const char *text, size_t length, struct error *err);
/* Adds the keys that only @source has, so that rewriting a file keeps keys that we do not know. */
void doc_add_missing(json_t *doc, json_t *source);
/* Prints @doc with one key or one table row on each line, and drops the reference to it. */
void doc_write(FILE *out, json_t *doc);

#endif
