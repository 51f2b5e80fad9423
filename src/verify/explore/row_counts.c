// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/explore/row_counts.h"

#include <stdlib.h>

void row_counts_init(struct row_counts *counts)
{
	size_t rows = 0;

	*counts = (struct row_counts){ .cells = 0 };
	for (enum cm_input input = 0; input < CM_INPUT_COUNT; input++) {
		counts->first_row[input] = rows;
		rows += cm_model[input].count;
	}
	counts->cells = rows * CM_STATE_COUNT;
	counts->of_row = memory_new(counts->cells, sizeof(*counts->of_row));
	counts->of_pair = memory_new(counts->cells * counts->cells, sizeof(*counts->of_pair));
}

void row_counts_free(struct row_counts *counts)
{
	free(counts->of_row);
	free(counts->of_pair);
}

static size_t cell_of(const struct row_counts *counts, const struct taken_row *taken)
{
	const size_t row = counts->first_row[taken->input] +
			   (size_t)(taken->row - cm_model[taken->input].rows);

	return row * CM_STATE_COUNT + taken->state;
}

static size_t pair_of(const struct row_counts *counts, const struct taken_row *first,
		      const struct taken_row *second)
{
	return cell_of(counts, first) * counts->cells + cell_of(counts, second);
}

/* Returns whether this is the first time. */
static bool count_once_more(uint32_t *count)
{
	*count += *count < UINT32_MAX;
	return *count == 1;
}

void row_counts_add(struct row_counts *counts, const struct transcript *transcript)
{
	const struct taken_row *last[CONVERSATION_CONNECTIONS] = { NULL };

	EACH(taken, transcript->rows) {
		const struct taken_row *before = last[taken->connection];

		counts->rows_reached += count_once_more(&counts->of_row[cell_of(counts, taken)]);
		if (before)
			counts->pairs_reached +=
				count_once_more(&counts->of_pair[pair_of(counts, before, taken)]);
		last[taken->connection] = taken;
	}
}

uint32_t row_count(const struct row_counts *counts, const struct taken_row *taken)
{
	return counts->of_row[cell_of(counts, taken)];
}

uint32_t row_pair_count(const struct row_counts *counts, const struct taken_row *first,
			const struct taken_row *second)
{
	return counts->of_pair[pair_of(counts, first, second)];
}
