// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "judge/comparison.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "judge/path.h"

static const char *const relations[] = { "<=", ">=", "==", "!=", "<", ">", NULL };

/* Goes through the known names, to find the one wanted or else the nearest. */
struct name_search {
	const char *wanted;
	struct comparison *comparison;
	struct nearest *nearest; /* NULL in the first pass: suggestions are slow to find */
};

static bool offer(struct name_search *search, const char *name, const char *path,
		  enum gate_unit unit)
{
	if (search->nearest)
		nearest_offer(search->nearest, search->wanted, name);
	if (!text_same_name(name, search->wanted))
		return false;
	search->comparison->path = words_format("%s", path);
	search->comparison->unit = unit;
	return true;
}

static uint64_t outcomes_covered(struct member metric)
{
	const bool is_outcome = metric.field->names == outcome_names;

	if (is_outcome && metric.index != OUTCOME_OK)
		return 1U << metric.index;
	return is_outcome || metric.field->at == offsetof(struct result, failed) ? UINT64_MAX : 0;
}

static bool find_field(struct name_search *search)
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
			search->comparison->covers = outcomes_covered(one);
			return true;
		}
	}
	return offer(search, "retries", "retries.total", GATE_COUNT);
}

static bool find_step(struct name_search *search)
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
			search->comparison->figure = FIGURE_PERCENTILE;
			search->comparison->step = i;
			search->comparison->percentile = percent;
			return true;
		}
	}
	return false;
}

static bool find_ratio(struct name_search *search)
{
	if (offer(search, "give_up_ratio", "", GATE_COUNT))
		search->comparison->figure = FIGURE_GIVE_UP_RATIO;
	else if (offer(search, "retry_limit_ratio", "", GATE_COUNT))
		search->comparison->figure = FIGURE_RETRY_LIMIT_RATIO;
	else
		return false;
	return true;
}

static int find_path(struct comparison *comparison, const char *path, struct error *err)
{
	struct name_search search = { .wanted = path, .comparison = comparison };

	if (find_ratio(&search))
		return 0;
	if (path_find(path, &comparison->path, err))
		return -1;
	/* If the path is that of a named metric, take the metric's unit and coverage. */
	find_field(&search);
	return 0;
}

static bool find_any(struct name_search *search)
{
	if (find_field(search) || find_ratio(search))
		return true;
	if (!find_step(search))
		return false;
	search->comparison->scale = 1e-6;
	return true;
}

static int find_metric(struct comparison *comparison, const char *name, struct error *err)
{
	struct name_search search = { .wanted = name, .comparison = comparison };
	struct nearest nearest = { "", 0 };

	if (find_any(&search))
		return 0;
	search.nearest = &nearest;
	find_any(&search);
	return error_set(err, STATUS_USAGE, "there is no metric '%s'; the nearest is '%s'", name,
			 nearest.name);
}

static bool counts_bytes(const struct comparison *comparison)
{
	const char *path = comparison->path.text;

	return strstr(path, "kernel_growth") || strcmp(path, "plan.size") == 0;
}

static int read_bound(struct comparison *comparison, char *text, struct error *err)
{
	static const char *const wanted[] = { [GATE_COUNT] = "a count",
					      "a share from 0% to 100%",
					      "a time such as 50ms",
					      "a number a second" };
	const size_t length = strlen(text);
	uint64_t whole = 0;
	bool read;

	if (comparison->unit == GATE_SHARE && !strchr(text, '%'))
		comparison->unit = GATE_COUNT;
	if (comparison->unit == GATE_RATE && length > 2 && text_same_name(text + length - 2, "/s"))
		text[length - 2] = '\0';
	if (comparison->unit == GATE_SHARE) {
		read = units_read_share(text, &whole);
		comparison->bound = (double)whole * 100 / (double)WHOLE_SHARE;
	} else if (comparison->unit == GATE_TIME) {
		read = units_read_time(text, &whole);
		comparison->bound = (double)whole / 1e9;
	} else if (counts_bytes(comparison) && units_read_size(text, &whole)) {
		read = true;
		comparison->bound = (double)whole;
	} else {
		read = units_read_number(text, &comparison->bound);
	}
	return read ? 0 :
		      error_set(err, STATUS_USAGE, "'%s' is not %s", text,
				wanted[comparison->unit]);
}

int comparison_read(struct comparison *comparison, char *text, struct error *err)
{
	char *name = text_trim(text), *sign = name + strcspn(name, RELATION_SIGNS);
	const size_t length = strspn(sign, RELATION_SIGNS);
	const int relation =
		length == 1 && *sign == '=' ?
			GATE_EQ :
			text_find(relations, words_format("%.*s", (int)length, sign).text);

	if (relation < 0)
		return error_set(
			err, STATUS_USAGE,
			"'%s' needs one of %s, as in 'connect.p99<50ms' (quote it for the shell)",
			name, text_choices(relations).text);
	*comparison = (struct comparison){ .scale = 1,
					   .unit = GATE_COUNT,
					   .relation = (enum gate_relation)relation };
	*sign = '\0';
	name = text_trim(name);
	if (*name == '.' ? find_path(comparison, name + 1, err) :
			   find_metric(comparison, name, err))
		return -1;
	return read_bound(comparison, text_trim(sign + length), err);
}

static double percentile_of(const struct times *times, double percentile)
{
	struct histogram histogram;

	times_to_histogram(times, &histogram);
	return histogram.count ? (double)histogram_percentile(&histogram, percentile) : NAN;
}

static double figure_of(const struct comparison *comparison, const struct result *result)
{
	const double limit = real_of(result->plan.cm_retries);
	const bool server_closes = result->plan.closer == CLOSER_SERVER;
	const struct resends *dreqs =
		&result->resends[server_closes ? RESENDER_SERVER_DREQ : RESENDER_CLIENT_DREQ];

	switch (comparison->figure) {
	case FIGURE_PERCENTILE:
		return percentile_of(&result->steps[comparison->step], comparison->percentile);
	case FIGURE_GIVE_UP_RATIO:
		return result->evidence.longest_dreq_timeout_ms /
		       (dreqs->predicted_min_ms * (limit + 1));
	case FIGURE_RETRY_LIMIT_RATIO:
		return dreqs->retry_limit / limit;
	case FIGURE_AT_PATH:
		break;
	}
	return fields_number(result_fields, result, comparison->path.text);
}

double comparison_measure(const struct comparison *comparison, const struct result *result)
{
	const double planned = (double)result_planned(result);
	const double value = figure_of(comparison, result);

	if (comparison->unit == GATE_SHARE)
		return planned > 0 ? 100 * value / planned : NAN;
	return value * comparison->scale;
}

struct words comparison_value_text(const struct comparison *comparison, double value)
{
	if (isnan(value))
		return words_format("not measured");
	if (comparison->unit == GATE_TIME)
		return units_time(value);
	return words_format("%.10g%s", round(value * 1e4) / 1e4,
			    comparison->unit == GATE_SHARE ? "%" :
			    comparison->unit == GATE_RATE  ? "/s" :
							     "");
}

bool comparison_holds(const struct comparison *comparison, double value)
{
	/* 999 of 1000 must equal 99.9%, though a double holds neither exactly. */
	const double slack = comparison->bound * 1e-12;
	const bool below = value < comparison->bound - slack;
	const bool above = value > comparison->bound + slack;

	if (isnan(value))
		return false;
	switch (comparison->relation) {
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
