// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/attempt.h"

#include "result/timeline.h"

const char *const column_names[] = { "attempt",
				     "round",
				     "peer",
				     "outcome",
				     "client_outcome",
				     "server_outcome",
				     "phase",
				     "client_status",
				     "server_status",
				     "detail",
				     "peer_private_data",
				     "closer",
				     "client_qpn",
				     "server_qpn",
				     "due_us",
				     "start_us",
				     "connect_us",
				     "disconnect_us",
				     "drep_delay_us",
				     "client_timewait_us",
				     "server_timewait_us",
				     "req_retries",
				     "rep_retries",
				     "dreq_retries",
				     "retry_source",
				     "dreq_from_timewait",
				     "dreq_stateless",
				     "dreq_unanswered",
				     "addr_us",
				     "route_us",
				     "qp_us",
				     "data_us",
				     "destroy_us",
				     "client",
				     NULL };

static struct cell count_cell(uint64_t count)
{
	return (struct cell){ .number = (int64_t)count, .is_number = count != UNSET };
}

static struct cell time_cell(uint64_t ns)
{
	return count_cell(ns == UNSET ? UNSET : ns / US);
}

static struct cell moment_cell(uint64_t at_ns)
{
	return time_cell(at_ns ? at_ns : UNSET);
}

static void end_cells(const struct row *row, enum role role, struct cell *of)
{
	const struct half *half = &row->end[role].half;

	if (!row_has(row, role))
		return;
	of[COLUMN_CLIENT_OUTCOME + role].text = outcome_names[half->outcome];
	of[COLUMN_CLIENT_STATUS + role] =
		(struct cell){ .number = half->status, .is_number = true };
	of[COLUMN_CLIENT_QPN + role] = count_cell(half->qpn ? half->qpn : UNSET);
	of[COLUMN_CLIENT_TIMEWAIT + role] = time_cell(row->timewait_ns[role]);
}

static void retry_cells(const struct row *row, struct cell *of)
{
	const struct traced *client = &row->end[ROLE_CLIENT].traced,
			    *server = &row->end[ROLE_SERVER].traced;
	const uint64_t repeats = (uint64_t)client->dreq_repeats + server->dreq_repeats;
	const uint64_t from_timewait = (uint64_t)client->from_timewait + server->from_timewait;
	const uint64_t stateless = (uint64_t)client->stateless + server->stateless;

	for (int i = 0; i < RETRIED_COUNT; i++) {
		of[COLUMN_REQ_RETRIES + i] = count_cell(row->retries[i]);
		if (row->retries[i] != UNSET)
			of[COLUMN_RETRY_SOURCE].text = row->traced ? "trace" : "timing";
	}
	if (!row->traced)
		return;
	of[COLUMN_DREQ_FROM_TIMEWAIT] = count_cell(from_timewait);
	of[COLUMN_DREQ_STATELESS] = count_cell(stateless);
	of[COLUMN_DREQ_UNANSWERED] =
		count_cell(repeats - min_u64(repeats, from_timewait + stateless));
}

void row_to_cells(const struct row *row, struct cells *cells)
{
	static const struct {
		enum column column;
		enum step step;
	} steps[] = { { COLUMN_CONNECT, STEP_CONNECT },
		      { COLUMN_DISCONNECT, STEP_DISCONNECT },
		      { COLUMN_DREP_DELAY, STEP_DISCONNECT_DREP },
		      { COLUMN_ADDR, STEP_ADDR },
		      { COLUMN_ROUTE, STEP_ROUTE },
		      { COLUMN_QP, STEP_QP },
		      { COLUMN_DATA, STEP_DATA },
		      { COLUMN_DESTROY, STEP_DESTROY } };
	const struct half *lead = row_lead(row), *decider = &row->end[row->decided_by].half;
	struct cell *of = cells->of;

	for (int column = 0; column < COLUMN_COUNT; column++)
		of[column] = (struct cell){ 0 };
	of[COLUMN_ATTEMPT] = count_cell(row->number);
	of[COLUMN_ROUND] = count_cell(row->round);
	of[COLUMN_CLIENT].text = row->client;
	of[COLUMN_PEER].text = row->peer;
	of[COLUMN_OUTCOME].text = outcome_names[row->outcome];
	of[COLUMN_CLOSER].text = row_closer(row);
	of[COLUMN_DUE] = moment_cell(lead->at_ns[lead->at_ns[MARK_DUE] ? MARK_DUE : MARK_START]);
	of[COLUMN_START] = moment_cell(lead->at_ns[MARK_START]);
	for (size_t i = 0; i < COUNT_OF(steps); i++)
		of[steps[i].column] = time_cell(row->step_ns[steps[i].step]);
	if (row->outcome != OUTCOME_OK) {
		explain_row(row, cells->detail);
		of[COLUMN_DETAIL].text = cells->detail;
		of[COLUMN_PHASE].text =
			decider->outcome == OUTCOME_OK ? NULL : phase_names[decider->phase];
	}
	/* The prefix keeps a spreadsheet from reading the digits as a number. */
	if (row_peer_data(row)->length) {
		text_copy(cells->private_data, sizeof(cells->private_data), "0x");
		units_hex(row_peer_data(row), cells->private_data + 2);
		of[COLUMN_PEER_PRIVATE_DATA].text = cells->private_data;
	}
	end_cells(row, ROLE_CLIENT, of);
	end_cells(row, ROLE_SERVER, of);
	retry_cells(row, of);
}

json_t *row_to_json(const struct row *row)
{
	struct moment moments[TIMELINE_MOST];
	const size_t count = timeline_of(row, moments);
	json_t *doc = json_object(), *timeline = json_array();
	struct cells cells;

	row_to_cells(row, &cells);
	for (int column = 0; column < COLUMN_COUNT; column++) {
		const struct cell *cell = &cells.of[column];

		json_object_set_new(doc, column_names[column],
				    cell->is_number ? json_integer(cell->number) :
						      doc_of_text(cell->text));
	}
	for (size_t i = 0; i < count; i++)
		json_array_append_new(timeline, json_pack("{so ss so}", "at_us",
							  doc_of_ns(moments[i].at_ns, US), "end",
							  role_names[moments[i].role], "event",
							  doc_of_text(moments[i].what.text)));
	json_object_set_new(doc, "timeline", timeline);
	return doc;
}

void cells_from_json(struct cells *cells, const json_t *doc)
{
	for (int column = 0; column < COLUMN_COUNT; column++) {
		const json_t *value = json_object_get(doc, column_names[column]);

		cells->of[column] =
			(struct cell){ json_string_value(value), (int64_t)json_number_value(value),
				       json_is_number(value) };
	}
}
