/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A row's columns, for the CSV file and for the failed attempts of a JSON result. */
#ifndef CMSTRESS_RESULT_ATTEMPT_H
#define CMSTRESS_RESULT_ATTEMPT_H

#include "result/doc.h"
#include "result/explain.h"

enum column {
	COLUMN_ATTEMPT,
	COLUMN_ROUND,
	COLUMN_PEER,
	COLUMN_OUTCOME,
	COLUMN_CLIENT_OUTCOME,
	COLUMN_SERVER_OUTCOME,
	COLUMN_PHASE,
	COLUMN_CLIENT_STATUS,
	COLUMN_SERVER_STATUS,
	COLUMN_DETAIL,
	COLUMN_PEER_PRIVATE_DATA,
	COLUMN_CLOSER,
	COLUMN_CLIENT_QPN,
	COLUMN_SERVER_QPN,
	COLUMN_DUE,
	COLUMN_START,
	COLUMN_CONNECT,
	COLUMN_DISCONNECT,
	COLUMN_DREP_DELAY,
	COLUMN_CLIENT_TIMEWAIT,
	COLUMN_SERVER_TIMEWAIT,
	COLUMN_REQ_RETRIES,
	COLUMN_REP_RETRIES,
	COLUMN_DREQ_RETRIES,
	COLUMN_RETRY_SOURCE,
	COLUMN_DREQ_FROM_TIMEWAIT,
	COLUMN_DREQ_STATELESS,
	COLUMN_DREQ_UNANSWERED,
	COLUMN_ADDR,
	COLUMN_ROUTE,
	COLUMN_QP,
	COLUMN_DATA,
	COLUMN_DESTROY,
	COLUMN_CLIENT,
	COLUMN_COUNT,
};

/* Text, a number, or neither if there is nothing to say. */
struct cell {
	const char *text;
	int64_t number;
	bool is_number;
};

struct cells {
	struct cell of[COLUMN_COUNT];
	char detail[EXPLAIN_SIZE], private_data[BLOB_HEX_SIZE + 2];
};

extern const char *const column_names[];

void row_to_cells(const struct row *row, struct cells *cells);
/* Also holds the timeline. */
json_t *row_to_json(const struct row *row);
/* The cells point into @doc. */
void cells_from_json(struct cells *cells, const json_t *doc);

#endif
