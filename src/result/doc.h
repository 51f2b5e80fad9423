/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Reads and writes JSON by path, as in "counters.client.tx_msgs.req". Readers
 * accept NULL and any type, so a missing or edited value cannot crash a caller.
 */
#ifndef CMSTRESS_RESULT_DOC_H
#define CMSTRESS_RESULT_DOC_H

#include <jansson.h>
#include <math.h>

#include "base/text.h"

/* Whole numbers up to here survive every JSON tool. */
#define DOC_LARGEST 9007199254740992.0

/* Call once. From then on doc_incomplete() says whether jansson ever lacked memory. */
void doc_watch_memory(void);
bool doc_incomplete(void);
/* Fails if it did: any document may then have parts missing. */
int doc_require_complete(struct error *err);

json_t *doc_get(const json_t *doc, const char *path, ...) PRINTF_LIKE(2, 3);
/* NAN unless it is a number. */
double doc_number(const json_t *doc, const char *path, ...) PRINTF_LIKE(2, 3);
/* 0 unless it is a number from 0 to DOC_LARGEST. */
uint64_t doc_count(const json_t *doc, const char *path, ...) PRINTF_LIKE(2, 3);
/* Empty unless it is a string. */
const char *doc_text(const json_t *doc, const char *path, ...) PRINTF_LIKE(2, 3);
/* UNSET unless it is a whole number from 0 to DOC_LARGEST. */
uint64_t doc_whole(const json_t *value);

/* Takes over @value, and makes the objects on the way. */
void doc_set(json_t *doc, json_t *value, const char *path, ...) PRINTF_LIKE(3, 4);
/* Adds a line of text to the array at @key, unless it ends with that line already. */
void doc_add_line(json_t *doc, const char *key, const char *format, ...) PRINTF_LIKE(3, 4);

/* null for UNSET, a number that is not finite, and NULL. */
json_t *doc_of_count(uint64_t count);
json_t *doc_of_number(double number);
/* Made printable on the way. */
json_t *doc_of_text(const char *text);
json_t *doc_of_ns(uint64_t ns, uint64_t unit_ns);

#endif
