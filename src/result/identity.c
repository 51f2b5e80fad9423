// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/identity.h"

#include <stdlib.h>
#include <string.h>

/* JSON tools keep a whole number of this many bits exact. */
#define IDENTITY_BITS 48

static void mix(uint64_t *hash, uint64_t value)
{
	uint64_t state = *hash ^ value;

	*hash = random_next(&state);
}

static void mix_text(uint64_t *hash, const char *text)
{
	do
		mix(hash, (unsigned char)*text);
	while (*text++);
}

/*
 * Saved merges hold these numbers, so what goes into them must never change. Outcomes are
 * taken by name and only if they occurred, since a release may add some.
 */
uint64_t result_identity(const struct result *result)
{
	const struct times *connect = &result->steps[STEP_CONNECT];
	uint64_t hash = 0, outcomes = 0;

	mix(&hash, result->job);
	mix(&hash, result->began_unix_us);
	mix(&hash, result->merged);
	mix(&hash, result->not_started);
	for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
		uint64_t one = result->outcomes[outcome];

		mix_text(&one, outcome_names[outcome]);
		outcomes += result->outcomes[outcome] ? one : 0;
	}
	mix(&hash, outcomes);
	mix(&hash, connect->min_us);
	mix(&hash, connect->max_us);
	EACH(pair, result->pairs) {
		mix_text(&hash, pair->client.text);
		mix_text(&hash, pair->peer.text);
	}
	EACH(error, result->errors)
		mix_text(&hash, error->text);
	return hash >> (64 - IDENTITY_BITS);
}

bool result_has_run(const struct result *result, uint64_t identity)
{
	EACH(id, result->run_ids)
		if (*id == identity)
			return true;
	return result_identity(result) == identity;
}

static int by_value(const void *a, const void *b)
{
	return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

void result_list_runs(struct result *result)
{
	if (!result->run_ids.count)
		*LIST_ADD(result->run_ids) = result_identity(result);
	LIST_SORT(result->run_ids, by_value);
}

static size_t count_shared(const struct result *whole, const struct result *part)
{
	size_t shared = 0;

	EACH(id, part->run_ids)
		if (whole->run_ids.items &&
		    bsearch(id, whole->run_ids.items, whole->run_ids.count, sizeof(*id), by_value))
			shared++;
	return shared;
}

static bool same_pair(const struct pair *a, const struct pair *b)
{
	return a->connect_p50_us == b->connect_p50_us && a->connect_p99_us == b->connect_p99_us &&
	       memcmp(a->outcomes, b->outcomes, sizeof(a->outcomes)) == 0 &&
	       strcmp(a->client.text, b->client.text) == 0 &&
	       strcmp(a->peer.text, b->peer.text) == 0;
}

static bool has_pairs_of(const struct result *whole, const struct result *part)
{
	for (size_t first = 0; first + part->pairs.count <= whole->pairs.count; first++) {
		size_t i = 0;

		while (i < part->pairs.count &&
		       same_pair(&whole->pairs.items[first + i], &part->pairs.items[i]))
			i++;
		if (i == part->pairs.count)
			return true;
	}
	return false;
}

static bool covers_port(const struct result *whole, const struct port *port)
{
	EACH(wider, whole->ports)
		if (wider->from_us <= port->from_us && port->to_us <= wider->to_us &&
		    strcmp(wider->boot_id, port->boot_id) == 0)
			return true;
	return false;
}

/*
 * A merge that was saved without run_ids still has the pairs of each run unchanged and in
 * order, and the times during which its ports were watched.
 */
static bool holds_unlisted(const struct result *whole, const struct result *part)
{
	return whole->merged > whole->run_ids.count && whole->merged > part->merged &&
	       part->pairs.count && part->ports.count && covers_port(whole, part->ports.items) &&
	       has_pairs_of(whole, part);
}

bool result_holds(const struct result *whole, const struct result *part)
{
	return count_shared(whole, part) == part->run_ids.count || holds_unlisted(whole, part);
}

bool results_share_a_run(const struct result *a, const struct result *b)
{
	return count_shared(a, b) || holds_unlisted(a, b) || holds_unlisted(b, a);
}
