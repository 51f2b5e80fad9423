/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Numbers with units, read and written. Readers return false for bad text. */
#ifndef CMSTRESS_BASE_UNITS_H
#define CMSTRESS_BASE_UNITS_H

#include "base/text.h"

/* Shares are parts per million. */
#define WHOLE_SHARE UINT64_C(1000000)

/* Opaque bytes, such as a CM message's private data. */
struct blob {
	uint8_t length;
	uint8_t bytes[196];
};

#define BLOB_HEX_SIZE (2 * 196 + 1)

/* A number of CM response timeouts, whose length differs between kernels, plus a fixed time. */
struct relative_time {
	double responses;
	uint64_t ns;
};

static inline uint64_t relative_time_ns(struct relative_time time, uint64_t response_ns)
{
	return (uint64_t)(time.responses * (double)response_ns) + time.ns;
}

#define RELATIVE_TIME_RESPONSES 100

/* A decimal such as "2", "0.5" or "1.5k". */
bool units_read_number(const char *text, double *value);
/* A whole number: "3000", "3k" or "0xbb8". */
bool units_read_count(const char *text, uint64_t *count);
/* "1.5s", "20 ms", or a bare number of seconds. */
bool units_read_time(const char *text, uint64_t *ns);
/* A time, or "[N*]response[+TIME]" with a decimal N from 1 to RELATIVE_TIME_RESPONSES. */
bool units_read_relative_time(const char *text, struct relative_time *time);
/* Like a count, but K, M and G are powers of 1024. */
bool units_read_bytes(const char *text, uint64_t *bytes);
/* Like a count, so that k is 1000, and also with KiB, MiB or GiB. */
bool units_read_size(const char *text, uint64_t *bytes);
/* "0%" to "100%". */
bool units_read_share(const char *text, uint64_t *share);
/* Pairs of digits, with "0x", spaces and colons allowed. */
bool units_read_hex(const char *text, struct blob *blob);

/* Three significant digits, in the unit that reads best. */
struct words units_time(double seconds);
struct words units_ns(uint64_t ns);
struct words units_bytes(uint64_t bytes);
/* As in RFC 3339, in UTC, with or without the microseconds. */
struct words units_date(uint64_t unix_us, bool fine);
void units_hex(const struct blob *blob, char hex[BLOB_HEX_SIZE]);

#endif
