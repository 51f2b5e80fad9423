// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Finds the earlier packets and calls that a packet or an event can have come from. */
#include "script/run_steps.h"

bool history_concerns(const struct script_entry *earlier, const struct script_entry *entry)
{
	const struct cm_mad *sent = &earlier->mad;

	if (earlier->connection == entry->connection)
		return true;
	if (earlier->kind != ENTRY_SENT)
		return false;
	if (entry->kind == ENTRY_EVENT && entry->reply.event == EVENT_CONNECT_REQUEST)
		return cm_get(sent, CM_SOURCE_PORT) == entry->reply.port;
	return entry->kind == ENTRY_HEARD &&
	       ((uint32_t)cm_get(sent, CM_TID) == (uint32_t)cm_get(&entry->mad, CM_TID) ||
		cm_get(sent, CM_LOCAL_ID) == cm_get(&entry->mad, CM_REMOTE_ID));
}

const struct script_entry *history_last(const struct script_run *run,
					const struct script_entry *entry,
					enum script_entry_kind kind, enum cm_message message)
{
	const struct script_entry *last = NULL;

	EACH_EARLIER(earlier, run, entry)
		if (earlier->kind == kind && earlier->mad.message == message &&
		    !earlier->malformed && history_concerns(earlier, entry))
			last = earlier;
	return last;
}

const struct script_entry *history_call(const struct script_run *run,
					const struct script_entry *entry, enum agent_op op)
{
	const struct script_entry *last = NULL;

	EACH_EARLIER(earlier, run, entry) {
		if (earlier->connection != entry->connection)
			continue;
		if (earlier->kind == ENTRY_CALL && earlier->op == op &&
		    !agent_reply_status(&earlier->reply))
			last = earlier;
		/* Once an id has answered a SIDR_REQ, any later SIDR_REP is another id's. */
		if (last && op == AGENT_ACCEPT && earlier->kind == ENTRY_HEARD &&
		    earlier->mad.message == CM_SIDR_REP && !earlier->open &&
		    cm_get(&earlier->mad, CM_STATUS) == CM_SIDR_SUCCESS)
			last = NULL;
	}
	return last;
}
