/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What every module shares: exit statuses, errors, time units and arithmetic. */
#ifndef CMSTRESS_BASE_BASE_H
#define CMSTRESS_BASE_BASE_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

#define US UINT64_C(1000)
#define MS (1000 * US)
#define SECOND (1000 * MS)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* A setting that nobody chose, or a value that was not measured. */
#define UNSET UINT64_MAX
#define NEVER UINT64_MAX

enum status {
	STATUS_PASSED = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_CANNOT_RUN = 3,
	STATUS_SIGNAL = 128,
};

enum role { ROLE_CLIENT, ROLE_SERVER, ROLE_COUNT };

extern const char *const role_names[];

struct error {
	enum status status;
	bool unsupported; /* a host lacks a feature or privilege; nothing went wrong */
	bool at_server; /* of a run that could not start: it was not this host's doing */
	bool busy; /* other runs have the server's room, so the plan may fit later */
	char text[640];
};

/* Fills @err with printable text and returns -1, for "return error_set(...)". */
int error_set(struct error *err, enum status status, const char *format, ...) PRINTF_LIKE(3, 4);
/* Puts "@context: " in front of the text and returns -1. */
int error_prefix(struct error *err, const char *context);

int error_unsupported(struct error *err, const char *text);

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static inline uint64_t or_default(uint64_t value, uint64_t fallback)
{
	return value == UNSET ? fallback : value;
}

static inline int compare_u64(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* For arithmetic in which what was not measured stays so. */
static inline double real_of(uint64_t measure)
{
	return measure == UNSET ? NAN : (double)measure;
}

static inline uint64_t microseconds(uint64_t ns)
{
	return ns == UNSET ? UNSET : ns / US;
}

/* UNSET adds nothing, and a sum of nothing stays UNSET. */
static inline void measure_add(uint64_t *sum, uint64_t measure)
{
	if (measure != UNSET)
		*sum = or_default(*sum, 0) + measure;
}

static inline uint64_t divide_up(uint64_t total, uint64_t size)
{
	return size ? (total + size - 1) / size : total;
}

/* What part @index gets when @total is dealt out to @parts in turn. */
static inline uint64_t share_of(uint64_t total, uint64_t index, uint64_t parts)
{
	return total / parts + (index < total % parts);
}

/* SplitMix64: small, and the same on every host, so that a seed repeats a run. */
static inline uint64_t random_next(uint64_t *state)
{
	uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
	return bits ^ (bits >> 31);
}

#endif
