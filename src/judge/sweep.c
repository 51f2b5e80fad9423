// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "judge/sweep.h"

#include "judge/loss.h"
#include "result/plan_codec.h"
#include "json/list_limit.h"

const char *const swept_names[] = { "rate", "window", "connections", NULL };
static const char *const owner_names[] = { "client", "server", "fabric", NULL };

#define OWNER struct sweep_step
static const struct field step_fields[] = {
	{ COUNT("value", value, NONE), .required = true },
	{ FLAG("passed", passed) },
	{ FLAG("repeat", repeat) },
	{ TEXT("why", why.text, NONE) },
	{ CHOICE("limit", limit, NONE, owner_names), .nullable = true },
	{ MEASURE("attempts", attempts, NONE) },
	{ MEASURE("ok", ok, NONE) },
	{ MEASURE("retries", retries, NONE) },
	{ REAL("connects_per_second", connects_per_second, NONE) },
	{ MEASURE("connect_p50_us", connect_p50_us, NONE) },
	{ MEASURE("connect_p99_us", connect_p99_us, NONE) },
	{ 0 },
};
#undef OWNER

#define OWNER struct sweep_result
static const struct field sweep_fields[] = {
	{ COUNT("format", format, NONE), .required = true },
	{ CHOICE("sweep", swept, NONE, swept_names), .required = true },
	{ CUSTOM("plan", plan, NONE, plan_write, plan_read) },
	{ TEXT("command", command.text, NONE), .sparse = true },
	{ ITEMS("steps", LIST, steps, NONE, step_fields), .required = true },
	{ MEASURE("best", best, NONE) },
	{ REAL("reached", reached, NONE) },
	{ FLAG("confirmed", confirmed) },
	{ MEASURE("lowest_failed", lowest_failed, NONE) },
	{ CHOICE("limit", limit, NONE, owner_names), .nullable = true },
	{ TEXT("error", broken_by.text, NONE), .sparse = true },
	{ GROUP("kernel_log", kernel_log, NONE, kernel_log_fields) },
	{ 0 },
};

void sweep_init(struct sweep_result *sweep, enum swept swept, const struct plan *plan)
{
	*sweep = (struct sweep_result){ .format = RESULT_FORMAT, .swept = swept, .plan = *plan };
	fields_init(sweep_fields, sweep);
}

void sweep_free(struct sweep_result *sweep)
{
	fields_free(sweep_fields, sweep);
	json_decref(sweep->source);
}

struct sweep_step *sweep_add_step(struct sweep_result *sweep, uint64_t value)
{
	struct sweep_step *step = LIST_ADD(sweep->steps);

	fields_init(step_fields, step);
	step->value = value;
	return step;
}

void sweep_derive(struct sweep_result *sweep)
{
	if (kernel_log_fails(&sweep->kernel_log))
		sweep->confirmed = false;
	sweep->reached = NAN;
	EACH(step, sweep->steps) {
		if (step->value == sweep->best && step->passed)
			sweep->reached = fmin(sweep->reached, step->connects_per_second);
		if (step->value == sweep->lowest_failed && !step->passed)
			sweep->limit = step->limit;
	}
}

void sweep_write(FILE *out, const struct sweep_result *sweep)
{
	json_t *doc = fields_write(sweep_fields, sweep);

	doc_add_missing(doc, sweep->source);
	doc_write(out, doc);
}

int sweep_read(struct sweep_result *sweep, const char *text, size_t length, struct error *err)
{
	struct error not_json;

	*sweep = (struct sweep_result){ .source = doc_parse(text, length, &not_json) };
	if (!doc_get(sweep->source, "sweep"))
		return 1;
	if (list_limit_check(sweep_fields, sweep->source, length, err) ||
	    fields_read(sweep_fields, sweep, sweep->source, err))
		return -1;
	if (sweep->format > RESULT_FORMAT)
		return error_set(err, STATUS_USAGE,
				 "the file's format is newer than this cmstress can read. Use a "
				 "newer release");
	sweep_derive(sweep);
	return 0;
}

/*
 * An end is the limit if it left events unread, or requests unanswered, for half the time of a slow
 * handshake.
 */
static enum limit_owner busier_end(const struct result *result)
{
	const uint64_t client_us = or_default(result->ends[ROLE_CLIENT].longest_backlog_us, 0);
	const uint64_t server_us =
		max_u64(or_default(result->ends[ROLE_SERVER].longest_backlog_us, 0),
			or_default(result->steps[STEP_CONNECT_ACCEPT].p99_us, 0));

	if (max_u64(client_us, server_us) < or_default(result->steps[STEP_CONNECT].p99_us, 0) / 2)
		return LIMIT_UNKNOWN;
	return client_us > server_us ? LIMIT_OURS : LIMIT_SERVER;
}

enum limit_owner result_limit_owner(const struct result *result, bool behind)
{
	const enum loss_cause loss = loss_cause(result);

	if (result->ends[ROLE_CLIENT].limit[0] || loss == LOSS_OURS ||
	    result_ran_out_of_slots(result))
		return LIMIT_OURS;
	if (result->ends[ROLE_SERVER].limit[0] || loss == LOSS_OVERLOAD ||
	    result->outcomes[OUTCOME_REJECTED])
		return LIMIT_SERVER;
	if (loss == LOSS_PATH)
		return LIMIT_FABRIC;
	/* With a window, the client may have been behind only because answers were slow. */
	if (behind && !result->plan.window)
		return LIMIT_OURS;
	return result->failed ? LIMIT_UNKNOWN : busier_end(result);
}
