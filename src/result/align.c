// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/align.h"

/* A message, with the marks at which one end sent it and the other end read it. */
struct crossing {
	enum role from;
	enum mark sent, read;
};

struct crossings {
	struct crossing list[5]; /* in the order of the protocol */
	size_t count;
};

static void add_crossing(struct crossings *crossings, const struct conn_result *conn,
			 enum role from, enum mark sent, enum mark read)
{
	if (conn->end[from].record.at_ns[sent] && conn->end[!from].record.at_ns[read])
		crossings->list[crossings->count++] = (struct crossing){ from, sent, read };
}

static struct crossings find_crossings(const struct conn_result *conn)
{
	const enum closer closer = conn_result_closer(conn);
	const enum role closing = closer == CLOSER_SERVER ? ROLE_SERVER : ROLE_CLIENT;
	const struct conn_record *server = &conn->end[ROLE_SERVER].record;
	struct crossings crossings = { 0 };

	add_crossing(&crossings, conn, ROLE_CLIENT, MARK_SENT, MARK_START);
	if (server->outcome == OUTCOME_REJECTED && server->cause == CAUSE_PLANNED &&
	    conn->end[ROLE_CLIENT].record.outcome == OUTCOME_REJECTED)
		add_crossing(&crossings, conn, ROLE_SERVER, MARK_DESTROY, MARK_DESTROY);
	else
		add_crossing(&crossings, conn, ROLE_SERVER, MARK_SENT, MARK_REPLY);
	if (!conn->over_tcp)
		add_crossing(&crossings, conn, ROLE_CLIENT, MARK_ESTABLISHED, MARK_ESTABLISHED);
	/* If both ends close, we cannot tell which message ended each one's wait. */
	if (closer != CLOSER_CLIENT && closer != CLOSER_SERVER)
		return crossings;
	add_crossing(&crossings, conn, closing, MARK_CLOSE, MARK_DISCONNECTED);
	if (!conn->over_tcp && conn->end[closing].record.outcome == OUTCOME_OK)
		add_crossing(&crossings, conn, !closing, MARK_CLOSE, MARK_DISCONNECTED);
	return crossings;
}

/* Returns how far the message's read time must move to come after its send time. */
static uint64_t too_early_ns(const struct conn_result *conn, const struct crossing *crossing)
{
	const uint64_t sent_ns = conn->end[crossing->from].record.at_ns[crossing->sent];
	const uint64_t read_ns = conn->end[!crossing->from].record.at_ns[crossing->read];

	return read_ns > sent_ns ? 0 : sent_ns - read_ns + 1;
}

static uint64_t most_too_early_ns(const struct conn_result *conn, const struct crossings *crossings,
				  enum role from)
{
	uint64_t most_ns = 0;

	for (size_t i = 0; i < crossings->count; i++)
		if (crossings->list[i].from == from)
			most_ns = max_u64(most_ns, too_early_ns(conn, &crossings->list[i]));
	return most_ns;
}

static void postpone(struct conn_record *record, enum mark first, uint64_t by_ns)
{
	const uint64_t from_ns = record->at_ns[first];

	for (enum mark mark = 0; mark < MARK_COUNT; mark++)
		if (record->at_ns[mark] >= from_ns)
			record->at_ns[mark] += by_ns;
}

void align_ends(struct conn_result *conn)
{
	const struct crossings crossings = find_crossings(conn);
	struct end_record *server = &conn->end[ROLE_SERVER];

	/* Shifting all of the server's times preserves every interval at both ends. */
	end_record_rebase(server, 0, most_too_early_ns(conn, &crossings, ROLE_CLIENT));
	end_record_rebase(server, most_too_early_ns(conn, &crossings, ROLE_SERVER), 0);
	/* One offset may not be enough: clocks drift, and some marks are set after their call. */
	for (size_t i = 0; i < crossings.count; i++) {
		const struct crossing *crossing = &crossings.list[i];

		postpone(&conn->end[!crossing->from].record, crossing->read,
			 too_early_ns(conn, crossing));
	}
}
