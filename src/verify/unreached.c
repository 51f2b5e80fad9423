// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The end of cmstress verify --list -v: the rows of the model that no packet scenario reaches. */
#include <ctype.h>

#include "script/dry_run.h"
#include "verify/formats.h"
#include "verify/packet_scenario.h"

/* rdma_cm leaves these two states before a scenario can send or call anything. */
#define PASSING_STATES (1U << CM_STATE_REQ_RCVD | 1U << CM_STATE_REP_RCVD)

static void add_run(struct cm_coverage *coverage, const struct scenario *scenario, bool infiniband)
{
	struct dry_run *dry = dry_run_new(packet_scenario_script(scenario), coverage);

	if (infiniband)
		dry_run_use_infiniband(dry);
	while (dry_run_step(dry))
		;
	dry_run_free(dry);
}

static void add_coverage(struct cm_coverage *coverage, const scenario_list *scenarios)
{
	EACH(scenario, *scenarios) {
		if ((*scenario)->kind != SCENARIO_PACKET)
			continue;
		add_run(coverage, *scenario, false);
		add_run(coverage, *scenario, true);
	}
}

/* Returns the states in which a scenario could take the row, and sets those in which none did. */
static uint32_t states_of(const struct cm_coverage *coverage, enum cm_input input, size_t index,
			  uint32_t *unreached)
{
	const struct cm_row *row = &cm_model[input].rows[index];
	uint32_t states = row->states;

	if (row->basis == CM_DEVIATION || row->basis == CM_IMPOSSIBLE)
		states = 0;
	if (input != CM_INPUT_PREPARE_MRA)
		states &= ~PASSING_STATES;
	/* A program cannot call anything on an id that it does not have. */
	if (input > CM_INPUT_CONNECT)
		states &= ~(1U << CM_STATE_NO_ID);
	*unreached = states;
	for (enum cm_state state = 0; state < CM_STATE_COUNT; state++)
		if (coverage->rows[input][state] >> index & 1)
			*unreached &= ~(1U << state);
	return states;
}

/* States are spelt as in enum ib_cm_state. */
static void put_states(FILE *out, uint32_t states)
{
	for (enum cm_state state = 0; state < CM_STATE_COUNT; state++) {
		if (!(states >> state & 1))
			continue;
		fputc(' ', out);
		for (const char *at = cm_state_names[state]; *at; at++)
			fputc(*at == '-' ? '_' : toupper((unsigned char)*at), out);
	}
}

static void put_unreached(FILE *out, const struct cm_coverage *coverage)
{
	int rows = 0, missed = 0;

	fputs("\nTransitions in the model of Linux's CM that no packet scenario reaches:\n", out);
	for (enum cm_input input = 0; input < CM_INPUT_COUNT; input++) {
		for (size_t i = 0; i < cm_model[input].count; i++) {
			const struct cm_row *row = &cm_model[input].rows[i];
			uint32_t unreached;

			rows += __builtin_popcount(states_of(coverage, input, i, &unreached));
			missed += __builtin_popcount(unreached);
			if (!unreached)
				continue;
			fprintf(out, "    %s", cm_model[input].name);
			if (row->condition)
				fprintf(out, ", if %s,", cm_condition_text(row->condition));
			fputs(" in", out);
			put_states(out, unreached);
			fprintf(out, " (%s)\n", row->source);
		}
	}
	fprintf(out,
		"The scenarios reach %d of %d transitions, counting each once for every state that "
		"it applies in.\n"
		"These figures come from running the scenarios against the model, not against a "
		"kernel.\n",
		rows - missed, rows);
}

static bool has_packet_file(const scenario_list *scenarios)
{
	EACH(scenario, *scenarios)
		if ((*scenario)->kind == SCENARIO_PACKET && !(*scenario)->built_in)
			return true;
	return false;
}

int unreached_write(FILE *out, const scenario_list *listed, bool lists_all, struct error *err)
{
	struct cm_coverage coverage = { 0 };
	scenario_list built_in = { 0 };
	int failed;

	if (!lists_all && !has_packet_file(listed))
		return 0;
	failed = scenarios_load(&built_in, NULL, 0, SCENARIO_PACKET, err);
	if (!failed) {
		add_coverage(&coverage, &built_in);
		add_coverage(&coverage, listed);
		put_unreached(out, &coverage);
	}
	scenarios_free(&built_in);
	return failed;
}
