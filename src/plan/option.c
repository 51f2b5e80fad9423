// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "plan/option.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#include "cm/timers.h"

static int refuse(const struct option_row *row, const char *text, const char *wanted,
		  struct error *err)
{
	return error_set(err, STATUS_USAGE, "'%.60s' is not %s%s%s", text, wanted,
			 row->why_max ? ": " : "", row->why_max ? row->why_max : "");
}

static int read_count(const struct option_row *row, const char *text, uint64_t *value,
		      struct error *err)
{
	const bool read = units_read_count(text, value);
	struct words word = words_format("%s", text);

	if (read && *value >= row->min && *value <= row->max)
		return 0;
	*value = 0;
	if (row->word_for_0 && text_same_name(text_trim(word.text), row->word_for_0))
		return 0;
	return refuse(row, text,
		      words_format("a whole number from %" PRIu64 " to %" PRIu64 "%s%s", row->min,
				   row->max, row->word_for_0 ? ", or " : "",
				   row->word_for_0 ? row->word_for_0 : "")
			      .text,
		      err);
}

static int read_bytes(const struct option_row *row, const char *text, uint64_t *value,
		      struct error *err)
{
	const bool is_size = row->kind == OPTION_SIZE;
	const bool read = is_size ? units_read_size(text, value) : units_read_bytes(text, value);

	if (read && *value >= row->min && *value <= row->max)
		return 0;
	if (read)
		return refuse(row, text,
			      words_format("a number of bytes from %" PRIu64 " to %s", row->min,
					   units_bytes(row->max).text)
				      .text,
			      err);
	if (is_size && units_read_bytes(text, value))
		return error_set(err, STATUS_USAGE,
				 "'%.60s' could be a power of 1000 or of 1024: write KiB, MiB or "
				 "GiB, or k for 1000 bytes",
				 text);
	return refuse(row, text, "a whole number of bytes, such as 4096, 64KiB or 1MiB", err);
}

static int read_exponent(const struct option_row *row, const char *text, uint64_t *value,
			 struct error *err)
{
	if (!units_read_count(text, value) || *value > 255)
		return refuse(row, text, "an exponent from 0 to 31 (the field has 5 bits)", err);
	if (*value > CM_MAX_EXPONENT)
		return error_set(err, STATUS_USAGE,
				 "%" PRIu64
				 " is outside 0-31. It is an exponent: 4.096 us x 2^%" PRIu64
				 " would be %s, and the field has 5 bits. See 'cmstress timeouts'",
				 *value, *value, units_time(cm_spec_seconds(*value)).text);
	return 0;
}

static int read_time(const struct option_row *row, const char *text, uint64_t *ns,
		     struct error *err)
{
	if (!units_read_time(text, ns))
		return refuse(row, text, "a time such as 500ms, 2s or 5m", err);
	if (*ns < row->min || *ns > row->max)
		return refuse(row, text,
			      words_format("a time from %s to %s", units_ns(row->min).text,
					   units_ns(row->max).text)
				      .text,
			      err);
	return 0;
}

static int read_choice(const struct option_row *row, const char *const *choices, const char *text,
		       uint64_t *value, struct error *err)
{
	struct words copy = words_format("%s", text);
	const int found = text_find(choices, text_trim(copy.text));

	if (found < 0)
		return refuse(row, text, text_choices(choices).text, err);
	*value = (uint64_t)found;
	return 0;
}

static int read_value(const struct option_row *row, void *field, const char *text,
		      struct error *err)
{
	static const char *const truth[] = { "false", "true", NULL };
	uint64_t choice = 0;
	double *rate = field;

	switch (row->kind) {
	case OPTION_FLAG:
		if (read_choice(row, truth, text, &choice, err))
			return -1;
		*(bool *)field = choice;
		return 0;
	case OPTION_COUNT:
		return read_count(row, text, field, err);
	case OPTION_BYTES:
	case OPTION_SIZE:
		return read_bytes(row, text, field, err);
	case OPTION_EXPONENT:
		return read_exponent(row, text, field, err);
	case OPTION_TIME:
		return read_time(row, text, field, err);
	case OPTION_CHOICE:
		return read_choice(row, row->choices, text, field, err);
	case OPTION_RATE:
		if (units_read_number(text, rate) &&
		    (*rate == 0 || (*rate >= 1e-3 && *rate <= 1e7)))
			return 0;
		return refuse(row, text, "0 or a rate from 0.001 to 10000k a second", err);
	case OPTION_TEXT:
		*(const char **)field = text;
		return *text ? 0 : error_set(err, STATUS_USAGE, "the value is empty");
	case OPTION_CUSTOM:
		break;
	}
	return row->read(field, text, err);
}

int option_set(const struct option_row *row, void *settings, const char *text, struct error *err)
{
	if (!read_value(row, (char *)settings + row->at, text, err))
		return 0;
	if (row->letter)
		return error_prefix(err, words_format("-%c (--%s)", row->letter, row->name).text);
	return error_prefix(err, words_format("--%s", row->name).text);
}

static bool is_whole(const struct option_row *row)
{
	return row->kind >= OPTION_COUNT && row->kind <= OPTION_CHOICE;
}

bool option_get(const struct option_row *row, const void *settings, char text[OPTION_TEXT_SIZE])
{
	const void *field = (const char *)settings + row->at;
	const uint64_t whole = is_whole(row) ? *(const uint64_t *)field : 0;

	text[0] = '\0';
	if (whole == UNSET || (!whole && row->word_for_0))
		return false;
	switch (row->kind) {
	case OPTION_FLAG:
		text_copy(text, OPTION_TEXT_SIZE, *(const bool *)field ? "true" : "false");
		break;
	case OPTION_COUNT:
	case OPTION_BYTES:
	case OPTION_SIZE:
	case OPTION_EXPONENT:
		snprintf(text, OPTION_TEXT_SIZE, "%" PRIu64, whole);
		break;
	case OPTION_TIME:
		snprintf(text, OPTION_TEXT_SIZE, "%.15g", (double)whole / 1e9);
		break;
	case OPTION_CHOICE:
		text_copy(text, OPTION_TEXT_SIZE, row->choices[whole]);
		break;
	case OPTION_RATE:
		snprintf(text, OPTION_TEXT_SIZE, "%.15g", *(const double *)field);
		break;
	case OPTION_TEXT:
		if (*(const char *const *)field)
			text_copy(text, OPTION_TEXT_SIZE, *(const char *const *)field);
		break;
	case OPTION_CUSTOM:
		if (row->write)
			row->write(field, text, OPTION_TEXT_SIZE);
		break;
	}
	return text[0];
}

void options_init(const struct option_row *table, void *settings)
{
	for (const struct option_row *row = table; row->name; row++) {
		struct error err;

		if (row->initial) {
			const int refused = option_set(row, settings, row->initial, &err);

			assert(!refused);
			(void)refused;
		} else if (is_whole(row)) {
			*(uint64_t *)(void *)((char *)settings + row->at) = UNSET;
		}
	}
}

const struct option_row *option_find(const struct option_row *table, const char *name)
{
	for (; table->name; table++)
		if (text_same_name(table->name, name))
			return table;
	return NULL;
}

const struct option_row *option_find_letter(const struct option_row *table, char letter)
{
	for (; table->name; table++)
		if (table->letter == letter)
			return table;
	return NULL;
}
