// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/explore/conversation.h"

/* One step counts for more than all the fields and settings that a conversation can have. */
#define SIZE_OF_STEP 4096

enum cm_message step_message(const struct conversation_step *step)
{
	for (enum cm_message message = 0; step->input != STEP_UNLISTEN && message < CM_NO_MESSAGE;
	     message++)
		if (cm_input_of(message) == step->input)
			return message;
	return CM_NO_MESSAGE;
}

size_t conversation_size(const struct conversation *conversation)
{
	const struct conversation_setup *setup = &conversation->setup;
	size_t size = conversation->count * SIZE_OF_STEP + setup->has_short_timers;

	for (size_t i = 0; i < CONVERSATION_CONNECTIONS; i++)
		size += (size_t)setup->shares_qpn[i] + setup->shares_id[i];
	for (size_t i = 0; i < conversation->count; i++)
		size += (size_t)__builtin_popcount(conversation->steps[i].fields) +
			(conversation->steps[i].defect != DEFECT_NONE);
	return size;
}

static void offer(const struct conversation *original, const struct conversation *changed,
		  conversation_list *simpler)
{
	if (changed->count && conversation_size(changed) < conversation_size(original))
		*LIST_ADD(*simpler) = *changed;
}

/* @dropped has a bit for each step. */
static void offer_without(const struct conversation *original, uint64_t dropped,
			  conversation_list *simpler)
{
	struct conversation changed = { .setup = original->setup };

	for (size_t i = 0; i < original->count; i++)
		if (!(dropped >> i & 1))
			changed.steps[changed.count++] = original->steps[i];
	offer(original, &changed, simpler);
}

static void drop_connections(const struct conversation *original, conversation_list *simpler)
{
	uint64_t steps_of[CONVERSATION_CONNECTIONS] = { 0 };

	for (size_t i = 0; i < original->count; i++)
		steps_of[original->steps[i].connection] |= UINT64_C(1) << i;
	for (size_t i = 0; i < CONVERSATION_CONNECTIONS; i++)
		offer_without(original, ~steps_of[i], simpler);
	for (size_t i = 0; i < CONVERSATION_CONNECTIONS; i++)
		offer_without(original, steps_of[i], simpler);
}

static void drop_steps(const struct conversation *original, conversation_list *simpler)
{
	for (size_t length = original->count / 2; length; length /= 2)
		for (size_t first = 0; first + length <= original->count;
		     first += divide_up(length, 2))
			offer_without(original, ((UINT64_C(1) << length) - 1) << first, simpler);
}

static void drop_settings(const struct conversation *original, conversation_list *simpler)
{
	struct conversation no_qpn = *original, no_id = *original, no_timers = *original;
	struct conversation plain = *original;

	for (size_t i = 0; i < CONVERSATION_CONNECTIONS; i++) {
		no_qpn.setup.shares_qpn[i] = plain.setup.shares_qpn[i] = false;
		no_id.setup.shares_id[i] = plain.setup.shares_id[i] = false;
	}
	no_timers.setup.has_short_timers = false;
	for (size_t i = 0; i < plain.count; i++)
		plain.steps[i].fields = 0;
	offer(original, &plain, simpler);
	offer(original, &no_timers, simpler);
	offer(original, &no_qpn, simpler);
	offer(original, &no_id, simpler);
}

/* Single fields are offered only once a few steps are left, since there would be too many. */
static void drop_fields(const struct conversation *original, conversation_list *simpler)
{
	for (size_t i = 0; i < original->count; i++) {
		const struct conversation_step *step = &original->steps[i];
		struct conversation changed = *original;

		changed.steps[i].fields = 0;
		offer(original, &changed, simpler);
		for (uint32_t bit = 1; bit && original->count <= 8; bit <<= 1) {
			changed.steps[i].fields = step->fields & ~bit;
			if (changed.steps[i].fields)
				offer(original, &changed, simpler);
		}
		changed.steps[i] = *step;
		changed.steps[i].defect = DEFECT_NONE;
		offer(original, &changed, simpler);
	}
}

void conversation_simplify(const struct conversation *conversation, conversation_list *simpler)
{
	drop_connections(conversation, simpler);
	drop_settings(conversation, simpler);
	drop_steps(conversation, simpler);
	drop_fields(conversation, simpler);
}
