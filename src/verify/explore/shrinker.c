// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/explore/shrinker.h"

#include <stdlib.h>
#include <string.h>

/*
 * For a rare fault, the forms that leave out most get all their rounds before the others get any.
 */
#define FORMS_AT_ONCE 6

static void adopt(struct shrinker *shrinker, const struct conversation *conversation)
{
	shrinker->best = *conversation;
	shrinker->forms.count = shrinker->hashes.count = shrinker->first = shrinker->next = 0;
	shrinker->misses = shrinker->round = 0;
	conversation_simplify(&shrinker->best, &shrinker->forms);
}

/* Leaving one step out often rules out later ones, so many forms come to the same scenario. */
static bool is_new(struct shrinker *shrinker, const struct transcript *transcript)
{
	char *text = transcript_text(transcript);
	const uint64_t hash = text_hash(text);

	free(text);
	EACH(known, shrinker->hashes)
		if (*known == hash)
			return false;
	*LIST_ADD(shrinker->hashes) = hash;
	return true;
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
	free(shrinker->hashes.items);
}

static size_t next_form(struct shrinker *shrinker)
{
	if (shrinker->next < min_u64(shrinker->first + FORMS_AT_ONCE, shrinker->forms.count))
		return shrinker->next;
	if (++shrinker->round >= shrinker->rounds || shrinker->first == shrinker->forms.count) {
		shrinker->round = 0;
		shrinker->first = shrinker->next < shrinker->forms.count ? shrinker->next : 0;
	}
	return shrinker->first;
}

/* Forms are written out only as they are needed, since the caller has timers to attend to. */
struct transcript *shrinker_next(struct shrinker *shrinker)
{
	while (shrinker->misses < shrinker->rounds * shrinker->forms.count) {
		const size_t at = next_form(shrinker);
		struct conversation *form = &shrinker->forms.items[at];
		struct transcript *transcript = transcript_of(form, shrinker->pace);

		shrinker->next = at;
		if (at < shrinker->hashes.count || (transcript && is_new(shrinker, transcript))) {
			shrinker->next++;
			return transcript;
		}
		transcript_free(transcript);
		memmove(form, form + 1, (--shrinker->forms.count - at) * sizeof(*form));
	}
	return NULL;
}

bool shrinker_hear(struct shrinker *shrinker, const struct conversation *tried, bool showed_fault)
{
	/* A larger form came from an earlier best, and says nothing about the current best. */
	if (conversation_size(tried) >= conversation_size(&shrinker->best))
		return false;
	if (showed_fault)
		adopt(shrinker, tried);
	else
		shrinker->misses++;
	return showed_fault;
}
