/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a result means: its verdict, the likely causes, and the hosts that fared worst. */
#ifndef CMSTRESS_JUDGE_JUDGE_H
#define CMSTRESS_JUDGE_JUDGE_H

#include "judge/gate.h"

struct host_trouble {
	const char *name;
	double troubled, planned; /* attempts, over the pairs that it is in */
};

typedef LIST_OF(struct host_trouble) host_list;

/* Sets the verdict, the gates and every list of lines but the errors. Returns the exit status. */
int result_judge(struct result *result, const struct gates *gates);
/*
 * Each adds to the result's problems what fails a run regardless of its gates. @covered has a bit
 * for each outcome that a gate judges, or is UINT64_MAX.
 */
void result_check_coverage(struct result *result, uint64_t covered);
void result_check_completeness(struct result *result);
void result_check_injected(struct result *result);
/* Whether the run shows what no disturbance can excuse, apart from its kernels' logs. */
bool result_is_inexcusable(const struct result *result);
/* Adds the gates that a saved result was judged by, unless @gates has them. */
int result_saved_gates(const struct result *result, struct gates *gates, struct error *err);

/* unjudged.c */
void result_find_unjudged(struct result *result);

/* diagnose.c */
void result_diagnose(struct result *result);

/* pairs.c. The caller frees the list's items, which are in order of name. */
host_list result_hosts(const struct result *result);
int host_trouble_by_name(const void *a, const void *b);
void result_find_standout(struct result *result);
/* Fills @worst with the pairs that had most trouble, then the slowest. Returns how many. */
size_t result_worst_pairs(const struct result *result, const struct pair **worst, size_t most);

static inline double pair_troubled(const struct pair *pair)
{
	return (double)(pair->troubled + pair->not_started);
}

static inline double pair_planned(const struct pair *pair)
{
	return (double)(pair->attempts + pair->not_started);
}

#endif
