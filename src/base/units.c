// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

/* Doubles hold every whole number up to here, and so does JSON. */
#define LARGEST_EXACT 9007199254740992.0

struct unit {
	const char *name;
	double scale;
};

static bool read_scaled(const char *text, const struct unit *units, double *value)
{
	char copy[64], *start, *rest;

	if (strlen(text) >= sizeof(copy))
		return false;
	memcpy(copy, text, strlen(text) + 1);
	start = text_trim(copy);
	/* strtod() would also take a sign, "inf" and "nan". */
	if (!isdigit((unsigned char)*start) && *start != '.')
		return false;
	*value = strtod(start, &rest);
	if (rest == start)
		return false;
	for (rest = text_trim(rest); units->name; units++) {
		if (strcasecmp(units->name, rest) == 0) {
			*value *= units->scale;
			return isfinite(*value);
		}
	}
	return false;
}

/* Clamps a huge value to 2^62, which the caller's range check then refuses. */
static uint64_t rounded(double value)
{
	return (uint64_t)fmin(round(value), 0x1p62);
}

static bool to_whole(double value, uint64_t *whole)
{
	*whole = rounded(value);
	return value > LARGEST_EXACT || fabs(value - round(value)) < 1e-6;
}

bool units_read_number(const char *text, double *value)
{
	static const struct unit units[] = { { "", 1 }, { "k", 1e3 }, { 0 } };

	return read_scaled(text, units, value);
}

bool units_read_count(const char *text, uint64_t *count)
{
	double value;

	return units_read_number(text, &value) && to_whole(value, count);
}

bool units_read_time(const char *text, uint64_t *ns)
{
	static const struct unit units[] = { { "", 1e9 },     { "us", 1e3 }, { "ms", 1e6 },
					     { "s", 1e9 },    { "m", 60e9 }, { "min", 60e9 },
					     { "h", 3600e9 }, { 0 } };
	double value;

	if (!read_scaled(text, units, &value))
		return false;
	*ns = rounded(value);
	return true;
}

static const char *after_spaces(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

bool units_read_relative_time(const char *text, struct relative_time *time)
{
	static const char word[] = "response";
	struct relative_time found = { 0 };

	if (units_read_time(text, &found.ns)) {
		*time = found;
		return true;
	}
	text = after_spaces(text);
	found.responses = 1;
	if (isdigit((unsigned char)*text)) {
		const int length = (int)strspn(text, "0123456789.");

		if (!units_read_number(words_format("%.*s", length, text).text, &found.responses))
			return false;
		text = after_spaces(text + length);
		if (*text != '*' || found.responses < 1 ||
		    found.responses > RELATIVE_TIME_RESPONSES)
			return false;
		text = after_spaces(text + 1);
	}
	if (strncasecmp(text, word, strlen(word)) != 0)
		return false;
	text = after_spaces(text + strlen(word));
	if (*text && (*text != '+' || !units_read_time(text + 1, &found.ns)))
		return false;
	*time = found;
	return true;
}

bool units_read_bytes(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = { { "", 1 },		{ "k", 0x1p10 },
					     { "kib", 0x1p10 }, { "m", 0x1p20 },
					     { "mib", 0x1p20 }, { "g", 0x1p30 },
					     { "gib", 0x1p30 }, { 0 } };
	double value;

	return read_scaled(text, units, &value) && to_whole(value, bytes);
}

bool units_read_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = { { "", 1 },		{ "k", 1e3 },
					     { "kib", 0x1p10 }, { "mib", 0x1p20 },
					     { "gib", 0x1p30 }, { 0 } };
	double value;

	return read_scaled(text, units, &value) && to_whole(value, bytes);
}

bool units_read_share(const char *text, uint64_t *share)
{
	static const struct unit units[] = { { "%", WHOLE_SHARE / 100.0 }, { 0 } };
	double value;

	if (!read_scaled(text, units, &value) || value > (double)WHOLE_SHARE)
		return false;
	*share = rounded(value);
	return true;
}

bool units_read_hex(const char *text, struct blob *blob)
{
	*blob = (struct blob){ 0 };
	for (;; text += 2) {
		char pair[3] = "";

		text += strspn(text, " \t\r\n:");
		if (!*text)
			return true;
		if (strncasecmp(text, "0x", 2) == 0)
			text += 2;
		if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1]) ||
		    blob->length == sizeof(blob->bytes))
			return false;
		memcpy(pair, text, 2);
		blob->bytes[blob->length++] = (uint8_t)strtoul(pair, NULL, 16);
	}
}

static struct words three_digits(double value, const char *unit)
{
	return words_format("%.*f %s", value < 9.995 ? 2 : value < 99.95 ? 1 : 0, value, unit);
}

struct words units_time(double seconds)
{
	if (isnan(seconds))
		return words_format("-");
	if (seconds < 0.9995e-3)
		return words_format("%.0f us", seconds * 1e6);
	if (seconds < 0.9995)
		return three_digits(seconds * 1e3, "ms");
	if (seconds < 180)
		return three_digits(seconds, "s");
	if (seconds < 7200)
		return three_digits(seconds / 60, "min");
	if (seconds < 48 * 3600)
		return three_digits(seconds / 3600, "h");
	if (seconds < 1000 * 86400)
		return words_format("%.0f days", seconds / 86400);
	return words_format("%.3g years", seconds / (365.25 * 86400));
}

struct words units_ns(uint64_t ns)
{
	return units_time(ns == UNSET ? NAN : (double)ns / 1e9);
}

struct words units_bytes(uint64_t bytes)
{
	static const char *const names[] = { "KiB", "MiB", "GiB", "TiB" };
	double value = (double)bytes / 1024;
	size_t unit = 0;

	if (bytes < 1024)
		return words_format("%u B", (unsigned int)bytes);
	for (; value >= 1024 && unit + 1 < COUNT_OF(names); unit++)
		value /= 1024;
	return three_digits(value, names[unit]);
}

void units_hex(const struct blob *blob, char hex[BLOB_HEX_SIZE])
{
	hex[0] = '\0';
	for (size_t i = 0; i < blob->length; i++)
		snprintf(hex + 2 * i, 3, "%02x", blob->bytes[i]);
}

struct words units_date(uint64_t unix_us, bool fine)
{
	const time_t seconds = (time_t)(unix_us / 1000000);
	struct words date;
	struct tm parts;

	strftime(date.text, sizeof(date.text), "%FT%T", gmtime_r(&seconds, &parts));
	return fine ? words_format("%s.%06" PRIu64 "Z", date.text, unix_us % 1000000) :
		      words_format("%sZ", date.text);
}
