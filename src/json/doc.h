/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* JSON values, for the files that read and write our formats. Readers take NULL and any type. */
#ifndef CMSTRESS_JSON_DOC_H
#define CMSTRESS_JSON_DOC_H

#include <jansson.h>
#include <stdio.h>

#include "base/text.h"

/* Whole numbers up to here survive every JSON tool. */
#define DOC_LARGEST 9007199254740992.0

/* Call once, so that jansson allocates through base/memory.h. */
void doc_watch_memory(void);

/* A path has dots between its keys. An empty one is @doc itself. */
json_t *doc_get(const json_t *doc, const char *path);
/* Takes over @value, and makes the objects on the way. */
void doc_set(json_t *doc, const char *path, json_t *value);
/* UNSET unless it is a whole number from 0 to DOC_LARGEST. */
uint64_t doc_whole(const json_t *value);

/* null for a number that is not finite, and for no text. */
json_t *doc_of_number(double number);
json_t *doc_of_text(const char *text);

/* A file that an editor or jq may have touched. NULL if it is not JSON, or is too dense for ours. */
json_t *doc_parse(const char *text, size_t length, struct error *err);
/* Adds the keys that only @source has, so that a file written again keeps what we do not know. */
void doc_add_missing(json_t *doc, json_t *source);
/* A key on each line, and a table's rows on one line each. Takes over @doc. */
void doc_write(FILE *out, json_t *doc);

#endif
