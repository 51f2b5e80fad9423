// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/gate.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const char *const relations[] = { "<=", ">=", "==", "!=", "<", ">", NULL };

/* Goes through the known names, to find the one wanted or else the nearest. */
struct search {
	const char *wanted;
	struct gate *gate;
	struct nearest nearest;
};

static bool offer(struct search *search, const char *name, const char *path, enum gate_unit unit)
{
	nearest_offer(&search->nearest, search->wanted, name);
	if (!text_same_name(name, search->wanted))
		return false;
	search->gate->path = words_format("%s", path);
	search->gate->unit = unit;
	return true;
}

static uint64_t outcomes_covered(struct member metric)
{
	const bool is_outcome = metric.field->names == outcome_names;

	if (is_outcome && metric.index != OUTCOME_OK)
		return 1U << metric.index;
	return is_outcome || metric.field->at == offsetof(struct result, failed) ? UINT64_MAX : 0;
}

static bool find_field(struct search *search)
{
	EACH_MEMBER(one, result_fields) {
		const struct field *field = one.field;
		const struct words key = member_key(one);
		const bool is_outcome = field->names == outcome_names;

		if (field->gate == GATE_NONE)
			continue;
		if ((is_outcome &&
		     offer(search, outcome_names[one.index], key.text, field->gate)) ||
		    offer(search, key.text, key.text, field->gate)) {
			search->gate->covers = outcomes_covered(one);
			return true;
		}
	}
	return offer(search, "retries", "retries.total", GATE_COUNT);
}

static bool find_step(struct search *search)
{
	static const char *const summaries[] = { "min", "mean", "max" };
	const char *dot = strchr(search->wanted, '.');
	double percent = 0;
	const bool percentile = dot && tolower((unsigned char)dot[1]) == 'p' &&
				units_read_number(dot + 2, &percent) && percent <= 100;

	for (enum step i = 0; i < STEP_COUNT; i++) {
		const char *step = step_names[i];

		for (size_t j = 0; j < COUNT_OF(summaries); j++)
			if (offer(search, words_format("%s.%s", step, summaries[j]).text,
				  words_format("steps.%s.%s_us", step, summaries[j]).text,
				  GATE_TIME))
				return true;
		if (offer(search, words_format("%s%s", step, percentile ? dot : ".p99").text, "",
			  GATE_TIME)) {
			search->gate->step = i;
			search->gate->percentile = percent;
			return true;
		}
	}
	return false;
}

static int find_metric(struct gate *gate, const char *name, struct error *err)
{
	struct search search = { .wanted = name, .gate = gate };

	if (find_field(&search))
		return 0;
	if (!find_step(&search))
		return error_set(err, STATUS_USAGE, "there is no metric '%s'; the nearest is '%s'",
				 name, search.nearest.name);
	gate->scale = 1e-6;
	return 0;
}

static int read_bound(struct gate *gate, char *text, struct error *err)
{
	static const char *const wanted[] = { [GATE_COUNT] = "a count",
					      "a share from 0% to 100%",
					      "a time such as 50ms",
					      "a number a second" };
	const size_t length = strlen(text);
	uint64_t whole = 0;
	bool read;

	if (gate->unit == GATE_SHARE && !strchr(text, '%'))
		gate->unit = GATE_COUNT;
	if (gate->unit == GATE_RATE && length > 2 && text_same_name(text + length - 2, "/s"))
		text[length - 2] = '\0';
	if (gate->unit == GATE_SHARE) {
		read = units_read_share(text, &whole);
		gate->bound = (double)whole * 100 / (double)WHOLE_SHARE;
	} else if (gate->unit == GATE_TIME) {
		read = units_read_time(text, &whole);
		gate->bound = (double)whole / 1e9;
	} else {
		read = units_read_number(text, &gate->bound);
	}
	return read ? 0 : error_set(err, STATUS_USAGE, "'%s' is not %s", text, wanted[gate->unit]);
}

static int read_gate(struct gate *gate, const char *text, bool any_path, struct error *err)
{
	char copy[sizeof(gate->text)], *name, *sign;
	size_t length;
	int relation;

	if (strlen(text) >= sizeof(copy))
		return error_set(err, STATUS_USAGE, "a gate is at most %zu bytes",
				 sizeof(copy) - 1);
	*gate = (struct gate){ .percentile = -1, .scale = 1, .unit = GATE_COUNT };
	memcpy(copy, text, strlen(text) + 1);
	/* The text is saved and read again, and only plain spaces would survive that. */
	for (char *blank = copy; (blank = strpbrk(blank, "\t\n\v\f\r"));)
		*blank = ' ';
	name = text_trim(copy);
	text_copy(gate->text, sizeof(gate->text), name);
	sign = name + strcspn(name, "<>=!");
	length = strspn(sign, "<>=!");
	relation = length == 1 && *sign == '=' ?
			   GATE_EQ :
			   text_find(relations, words_format("%.*s", (int)length, sign).text);
	if (relation < 0)
		return error_set(
			err, STATUS_USAGE,
			"'%s' needs one of %s, as in 'connect.p99<50ms' (quote it for the shell)",
			gate->text, text_choices(relations).text);
	gate->relation = (enum gate_relation)relation;
	*sign = '\0';
	name = text_trim(name);
	if (any_path && *name == '.')
		gate->path = words_format("%s", name + 1);
	else if (find_metric(gate, name, err))
		return -1;
	return read_bound(gate, text_trim(sign + length), err);
}

int gate_read(struct gate *gate, const char *text, struct error *err)
{
	return read_gate(gate, text, false, err);
}

int gate_read_any(struct gate *gate, const char *text, struct error *err)
{
	return read_gate(gate, text, true, err);
}

double gate_measure(const struct gate *gate, const struct result *result)
{
	const double planned = (double)result_planned(result);
	struct histogram histogram;
	double value;

	if (gate->percentile >= 0) {
		times_to_histogram(&result->steps[gate->step], &histogram);
		value = histogram.count ?
				(double)histogram_percentile(&histogram, gate->percentile) :
				NAN;
	} else {
		value = fields_number(result_fields, result, gate->path.text);
	}
	if (gate->unit == GATE_SHARE)
		return planned > 0 ? 100 * value / planned : NAN;
	return value * gate->scale;
}

struct words gate_value_text(const struct gate *gate, double value)
{
	if (isnan(value))
		return words_format("not measured");
	if (gate->unit == GATE_TIME)
		return units_time(value);
	return words_format("%.10g%s", round(value * 1e4) / 1e4,
			    gate->unit == GATE_SHARE ? "%" :
			    gate->unit == GATE_RATE  ? "/s" :
						       "");
}

bool gate_holds(const struct gate *gate, double value)
{
	/* 999 of 1000 must equal 99.9%, which neither side holds exactly. */
	const double slack = gate->bound * 1e-12;
	const bool below = value < gate->bound - slack;
	const bool above = value > gate->bound + slack;

	if (isnan(value))
		return false;
	switch (gate->relation) {
	case GATE_LE:
		return !above;
	case GATE_GE:
		return !below;
	case GATE_EQ:
		return !below && !above;
	case GATE_NE:
		return below || above;
	case GATE_LT:
		return below;
	case GATE_GT:
		break;
	}
	return above;
}

int gates_add(void *field, const char *text, struct error *err)
{
	struct gates *gates = field;

	if (gates->count == MOST_GATES)
		return error_set(err, STATUS_USAGE, "there can be at most %d gates", MOST_GATES);
	if (gate_read(&gates->list[gates->count], text, err))
		return -1;
	gates->count++;
	return 0;
}
