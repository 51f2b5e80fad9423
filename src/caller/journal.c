// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "caller/journal.h"

#include "os/system.h"

uint64_t journal_add(struct journal *journal, const struct journal_entry *entry)
{
	const uint64_t number = journal->entry_count++;
	struct journal_entry *added = &journal->entries[number % CALL_TRACE_STEPS];

	*added = *entry;
	added->at_ns = system_now_ns();
	return number;
}

struct journal_entry *journal_find(struct journal *journal, uint64_t number)
{
	if (number + CALL_TRACE_STEPS < journal->entry_count)
		return NULL;
	return &journal->entries[number % CALL_TRACE_STEPS];
}

void journal_begin_call(struct journal *journal, struct journal_thread *thread,
			const struct journal_entry *call)
{
	thread->call = *call;
	thread->entry = journal_add(journal, call);
	thread->since_ns = system_now_ns();
}

void journal_end_call(struct journal *journal, struct journal_thread *thread, int status)
{
	struct journal_entry *entry = journal_find(journal, thread->entry);

	journal->active_ns = system_now_ns();
	thread->since_ns = 0;
	thread->may_block = false;
	if (!entry)
		return;
	entry->status = status;
	entry->returned = true;
}

static struct words describe(const struct journal_entry *entry)
{
	struct words what = { "" };

	if (entry->branch)
		text_append(what.text, sizeof(what.text), "[%u] ", entry->branch);
	if (entry->name[0])
		text_append(what.text, sizeof(what.text), "%s: ", entry->name);
	text_append(what.text, sizeof(what.text), "%s",
		    entry->op == CALL_EVENT ? call_event_name(entry->event) :
					      call_kinds[entry->op].name);
	if (entry->status < 0)
		text_append(what.text, sizeof(what.text), " -%s",
			    call_errno_name(-entry->status).text);
	else if (entry->status)
		text_append(what.text, sizeof(what.text), " status=%d", entry->status);
	if (entry->op != CALL_EVENT && !entry->line)
		text_append(what.text, sizeof(what.text), " (clean-up)");
	if (entry->op != CALL_EVENT && !entry->returned)
		text_append(what.text, sizeof(what.text), " (no return)");
	return what;
}

void journal_trace(struct journal *journal, struct call_trace *trace)
{
	const uint64_t count = journal->entry_count;

	trace->count = 0;
	for (uint64_t number = count - min_u64(count, CALL_TRACE_STEPS); number < count; number++) {
		const struct journal_entry *entry = &journal->entries[number % CALL_TRACE_STEPS];

		trace->steps[trace->count++] = (struct call_trace_step){
			.step = entry->step,
			.at_us = (entry->at_ns - min_u64(entry->at_ns, journal->began_ns)) / US,
			.end = entry->end,
			.what = describe(entry),
			.offending = entry->offending
		};
	}
}

struct words journal_function(enum call_op op)
{
	if (op == CALL_CLOSE_CHANNEL)
		return words_format("close() of an event channel");
	if (op == CALL_QUERY || (op >= CALL_MODIFY_QP && op != CALL_GET_CM_EVENT))
		return words_format("%s", call_kinds[op].name);
	return words_format("rdma_%s()", call_kinds[op].name);
}
