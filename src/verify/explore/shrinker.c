// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/explore/shrinker.h"

#include <stdlib.h>
#include <string.h>

static bool same_text(const struct transcript *a, const struct transcript *b)
{
	for (size_t i = 0; i < a->lines.count && i < b->lines.count; i++)
		if (strcmp(a->lines.items[i].text, b->lines.items[i].text) != 0)
			return false;
	return a->lines.count == b->lines.count;
}

/* Leaving one step out often rules out later ones, so many forms come to the same scenario. */
static void adopt(struct shrinker *shrinker, const struct conversation *conversation)
{
	LIST_OF(struct transcript *) kept = { 0 };
	conversation_list simpler = { 0 };

	shrinker->best = *conversation;
	shrinker->forms.count = 0;
	shrinker->offered = shrinker->misses = 0;
	conversation_simplify(&shrinker->best, &simpler);
	EACH(form, simpler) {
		struct transcript *transcript = transcript_of(form, shrinker->pace);
		bool is_new = transcript;

		for (size_t i = 0; is_new && i < kept.count; i++)
			is_new = !same_text(kept.items[i], transcript);
		if (!is_new) {
			transcript_free(transcript);
			continue;
		}
		*(struct transcript **)list_add(&kept.list, sizeof(void *)) = transcript;
		*LIST_ADD(shrinker->forms) = transcript->conversation;
	}
	for (size_t i = 0; i < kept.count; i++)
		transcript_free(kept.items[i]);
	free(kept.items);
	free(simpler.items);
}

void shrinker_init(struct shrinker *shrinker, const struct conversation *conversation,
		   enum pace pace, uint64_t rounds)
{
	*shrinker = (struct shrinker){ .pace = pace, .rounds = rounds };
	adopt(shrinker, conversation);
}

void shrinker_free(struct shrinker *shrinker)
{
	free(shrinker->forms.items);
}

struct transcript *shrinker_next(struct shrinker *shrinker)
{
	if (shrinker->misses >= shrinker->rounds * shrinker->forms.count)
		return NULL;
	return transcript_of(&shrinker->forms.items[shrinker->offered++ % shrinker->forms.count],
			     shrinker->pace);
}

bool shrinker_hear(struct shrinker *shrinker, const struct conversation *tried, bool showed_fault)
{
	/* A larger one is a form of an earlier best, and says nothing about this one. */
	if (conversation_size(tried) >= conversation_size(&shrinker->best))
		return false;
	if (showed_fault)
		adopt(shrinker, tried);
	else
		shrinker->misses++;
	return showed_fault;
}
