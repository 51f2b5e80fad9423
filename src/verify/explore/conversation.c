// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/explore/conversation.h"

/* One step counts for more than all the fields and settings that a conversation can have. */
#define SIZE_OF_STEP 4096
/* Small changes wait until a conversation is this short, since there would be too many to try. */
#define MOST_PARTS 24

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

static void drop_connection(const struct conversation *original, unsigned int connection,
			    bool drops_others, conversation_list *simpler)
{
	struct conversation changed = { .setup = original->setup };

	for (size_t i = 0; i < original->count; i++)
		if ((original->steps[i].connection == connection) == drops_others)
			changed.steps[changed.count++] = original->steps[i];
	offer(original, &changed, simpler);
}

/* With @only_strays the last step stays, since a conversation is cut where it failed. */
static void drop_run(const struct conversation *original, size_t first, size_t length,
		     bool only_strays, conversation_list *simpler)
{
	struct conversation changed = { .setup = original->setup };

	for (size_t i = 0; i < original->count; i++)
		if (i < first || i >= first + length ||
		    (only_strays && (!original->steps[i].is_stray || i + 1 == original->count)))
			changed.steps[changed.count++] = original->steps[i];
	offer(original, &changed, simpler);
}

static void drop_steps(const struct conversation *original, bool only_strays,
		       conversation_list *simpler)
{
	const size_t shortest = divide_up(original->count, MOST_PARTS);

	for (size_t length = original->count; length && length >= shortest; length /= 2)
		for (size_t first = 0; first + length <= original->count;
		     first += divide_up(length, 2))
			drop_run(original, first, length, only_strays, simpler);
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

static void drop_fields(const struct conversation *original, conversation_list *simpler)
{
	for (size_t i = 0; i < original->count; i++) {
		const struct conversation_step *step = &original->steps[i];
		struct conversation changed = *original;

		changed.steps[i].fields = 0;
		offer(original, &changed, simpler);
		for (uint32_t bit = 1; bit && original->count <= MOST_PARTS / 2; bit <<= 1) {
			changed.steps[i].fields = step->fields & ~bit;
			if (changed.steps[i].fields)
				offer(original, &changed, simpler);
		}
		changed.steps[i] = *step;
		changed.steps[i].defect = DEFECT_NONE;
		offer(original, &changed, simpler);
	}
}

/* Leaving a stray out changes what no other step does, so that is the likeliest to keep a fault. */
void conversation_simplify(const struct conversation *conversation, conversation_list *simpler)
{
	struct conversation plain = *conversation;

	for (size_t i = 0; i < plain.count; i++)
		plain.steps[i].fields = 0;
	drop_run(&plain, 0, plain.count, true, simpler);
	for (unsigned int i = 0; i < 2 * CONVERSATION_CONNECTIONS; i++)
		drop_connection(conversation, i / 2, i % 2, simpler);
	drop_steps(conversation, true, simpler);
	drop_settings(conversation, simpler);
	drop_steps(conversation, false, simpler);
	if (conversation->count <= MOST_PARTS)
		drop_fields(conversation, simpler);
}
