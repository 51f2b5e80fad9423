// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Raw trace events, each after a byte that gives its length, handed to the trace matcher. */
#include "fuzz.h"
#include "observe/trace_matcher.h"

void fuzz(char *text, size_t length)
{
	const uint8_t *bytes = (const uint8_t *)text;
	struct trace_matcher matcher = { .role = length % 2 ? ROLE_CLIENT : ROLE_SERVER };
	struct trace_layout layouts[TRACE_MAD_RECEIVED + 1];

	/* Narrow fields, so that ids often meet. */
	for (size_t kind = 0; kind < COUNT_OF(layouts); kind++)
		layouts[kind] = (struct trace_layout){ (enum trace_kind)kind,
						       (uint16_t)kind,
						       { { 2, 1 },
							 { 3, 1 },
							 { 4, 4 },
							 { 8, 1 },
							 { 9, 1 },
							 { 10, 8 },
							 { 18, 2 },
							 { 20, 4 } } };
	trace_matcher_watch(&matcher, 0);
	for (size_t at = 0; at < length; at += 1U + bytes[at]) {
		struct end_record end_record = { .record = { .qpn = bytes[at + 1],
							     .at_ns[MARK_SENT] = at / 2 } };
		struct trace_event event;

		if (trace_event_decode(layouts, COUNT_OF(layouts), bytes + at + 1,
				       min_u64(bytes[at], length - at - 1), &event)) {
			event.at_ns = at;
			trace_matcher_add(&matcher, &event);
		} else {
			trace_matcher_take(&matcher, &end_record);
		}
	}
	trace_matcher_free(&matcher);
}
