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
	bool crashed; /* a cmstress process crashed, which no disturbance excuses */
	bool at_server; /* the run could not start, and the cause is not on this host */
	bool busy; /* other runs are using the server's capacity, so a retry may succeed */
	char text[640];
};

/* Fills @err with printable text and returns -1, for "return error_set(...)". */
int error_set(struct error *err, enum status status, const char *format, ...) PRINTF_LIKE(3, 4);
/* Puts "@context: " in front of the text and returns -1. */
int error_prefix(struct error *err, const char *context);

/* As error_set(), for a host that lacks a feature or a privilege. */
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

/* Converts UNSET to NAN, so that arithmetic on a missing value gives a missing value. */
static inline double real_of(uint64_t measure)
{
	return measure == UNSET ? NAN : (double)measure;
}

static inline uint64_t microseconds(uint64_t ns)
{
	return ns == UNSET ? UNSET : ns / US;
}

/* Adds @measure to @sum unless it is UNSET. The sum stays UNSET until a real value is added. */
static inline void measure_add(uint64_t *sum, uint64_t measure)
{
	if (measure != UNSET)
		*sum = or_default(*sum, 0) + measure;
}

static inline uint64_t divide_up(uint64_t total, uint64_t size)
{
	return size ? (total + size - 1) / size : total;
}

/* Splits @total into @parts that differ by at most 1, and returns the size of part @index. */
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
