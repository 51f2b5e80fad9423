// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/explore/generator.h"

#include "verify/explore/step_values.h"
#include "verify/explore/usual_step.h"

#define LEAST_STEPS 8
#define MOST_STEPS 32
/* This many usual steps take a connection from its request to timewait. */
#define LONGEST_LEAD_IN 7
/* Of this many random steps that are allowed, the least used is taken. */
#define CANDIDATES 8
#define PAIR_WEIGHT 4
#define MOST_DRAWS 32
/* How many steps a connection that lingers takes in each state, without leaving it. */
#define LEAST_STRAYS 8
#define MOST_STRAYS 28
/* The steps that clean_up() needs. */
#define LAST_STEPS (1 + 2 * CONVERSATION_CONNECTIONS)
#define WITH(defect) (1U << DEFECT_##defect)
#define WRONG_IDS (WITH(LOCAL_ID) | WITH(ZERO_LOCAL_ID) | WITH(REMOTE_ID))

static const struct step_kind {
	enum cm_input input;
	unsigned int weight, defects;
} kinds[] = {
	{ CM_INPUT_REQ, 8, WITH(PORT) | WITH(PKEY) | WITH(TRANSPORT) | WITH(ALT_PATH) },
	{ CM_INPUT_MRA, 8, WRONG_IDS | WITH(TID) },
	{ CM_INPUT_REJ, 8, WRONG_IDS | WITH(TID) | WITH(GUID) },
	{ CM_INPUT_REP, 8, WRONG_IDS },
	{ CM_INPUT_RTU, 6, WRONG_IDS | WITH(TID) },
	{ CM_INPUT_DREQ, 10, WRONG_IDS | WITH(QPN) | WITH(ZERO_LOCAL_ID_AND_QPN) },
	{ CM_INPUT_DREP, 6, WRONG_IDS | WITH(TID) },
	{ CM_INPUT_SIDR_REQ, 2, WITH(PORT) },
	{ CM_INPUT_SIDR_REP, 3, WITH(REQUEST_ID) | WITH(Q_KEY) | WITH(TID) },
	{ CM_INPUT_LAP, 3, WRONG_IDS | WITH(ALT_PATH) },
	{ CM_INPUT_APR, 2, WRONG_IDS },
	{ CM_INPUT_CONNECT, 4, 0 },
	{ CM_INPUT_ACCEPT, 5, WITH(LONG_DATA) },
	{ CM_INPUT_REJECT, 5, WITH(LONG_DATA) },
	{ CM_INPUT_ESTABLISH, 4, 0 },
	{ CM_INPUT_NOTIFY, 4, 0 },
	{ CM_INPUT_DISCONNECT, 4, 0 },
	{ CM_INPUT_DESTROY, 3, 0 },
	{ CM_INPUT_TIMER, 4, 0 },
};

/* Each exit from a state needs a visit of its own, so those with many exits are here twice. */
static const enum cm_state targets[] = {
	CM_STATE_NO_ID,	       CM_STATE_REQ_SENT,    CM_STATE_MRA_REQ_SENT,  CM_STATE_MRA_REQ_RCVD,
	CM_STATE_REP_SENT,     CM_STATE_REP_SENT,    CM_STATE_MRA_REP_SENT,  CM_STATE_MRA_REP_RCVD,
	CM_STATE_MRA_REP_RCVD, CM_STATE_ESTABLISHED, CM_STATE_LAP_RCVD,	     CM_STATE_DREQ_SENT,
	CM_STATE_DREQ_RCVD,    CM_STATE_TIMEWAIT,    CM_STATE_SIDR_REQ_SENT,
};

void generator_init(struct generator *generator, uint64_t seed)
{
	*generator = (struct generator){ .random = seed };
	row_counts_init(&generator->used);
}

void generator_free(struct generator *generator)
{
	row_counts_free(&generator->used);
}

static unsigned int between(struct generator *generator, unsigned int least, unsigned int most)
{
	return least + (unsigned int)(random_next(&generator->random) % (most - least + 1));
}

static bool chance(struct generator *generator, unsigned int percent)
{
	return between(generator, 1, 100) <= percent;
}

/*
 * Linux raises DISCONNECTED only after it has begun the timewait of a DREQ that timed out, so a
 * timewait of a few milliseconds could end first. None is shorter than 256 ms.
 */
static struct conversation_setup choose_setup(struct generator *generator)
{
	struct conversation_setup setup = { .kernel = generator->kernel };
	const bool shares_qpn = chance(generator, 30), shares_id = chance(generator, 20);

	setup.listens_for_datagrams = chance(generator, 10);
	setup.has_short_timers = !setup.listens_for_datagrams && chance(generator, 25);
	setup.timeout = (uint8_t)between(generator, chance(generator, 30) ? 12 : 17, 18);
	setup.ack_timeout = (uint8_t)between(generator, 16, 18);
	setup.service_timeout = (uint8_t)between(generator, 8, 17);
	setup.retries = (uint8_t)between(generator, 0, 3);
	/* A run loses track of the timers of an id that has turned a REP down. */
	for (size_t i = setup.has_short_timers; i < CONVERSATION_CONNECTIONS; i++) {
		setup.shares_qpn[i] = shares_qpn && chance(generator, 90);
		setup.shares_id[i] = shares_id && chance(generator, 90);
	}
	return setup;
}

static void choose_values(struct generator *generator, struct conversation_step *step)
{
	if (chance(generator, 50))
		step->fields =
			(uint32_t)random_next(&generator->random) & step_optional_fields(step);
	step->seed = random_next(&generator->random);
}

static const struct step_kind *choose_kind(struct generator *generator)
{
	const struct step_kind *kind = kinds;
	unsigned int total = 0, drawn;

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		total += kinds[i].weight;
	for (drawn = between(generator, 0, total - 1); drawn >= kind->weight; kind++)
		drawn -= kind->weight;
	return kind;
}

static uint16_t choose_reason(struct generator *generator)
{
	static const uint16_t special[] = { CM_REASON_TIMEOUT, CM_REASON_STALE,
					    CM_REASON_CONSUMER };

	if (chance(generator, 80))
		return special[between(generator, 0, COUNT_OF(special) - 1)];
	return (uint16_t)between(generator, 1, chance(generator, 80) ? 35 : UINT16_MAX);
}

static struct conversation_step any_step(struct generator *generator, unsigned int connection)
{
	const struct step_kind *kind = choose_kind(generator);
	struct conversation_step step = { .connection = connection, .input = kind->input };

	if (kind->defects && chance(generator, 40))
		do
			step.defect = between(generator, 1, DEFECT_COUNT - 1);
		while (!(kind->defects >> step.defect & 1));
	if (step.input == CM_INPUT_MRA || step.input == CM_INPUT_REJ)
		step.answers = between(generator, CM_ANSWERS_REQ, CM_ANSWERS_OTHER);
	if (step.input == CM_INPUT_REJ)
		step.reason =
			step.defect == DEFECT_GUID ? CM_REASON_TIMEOUT : choose_reason(generator);
	if (step.input == CM_INPUT_SIDR_REP && chance(generator, 40))
		step.reason =
			(uint16_t)between(generator, 1, chance(generator, 80) ? 5 : UINT8_MAX);
	step.is_datagram = step.input == CM_INPUT_CONNECT && chance(generator, 30);
	return step;
}

/* Every input has a row for every state. */
static const struct cm_row *any_row(struct generator *generator, enum cm_input input,
				    enum cm_state state)
{
	const struct cm_rows *table = &cm_model[input];
	const struct cm_row *row;

	do
		row = &table->rows[between(generator, 0, (unsigned int)table->count - 1)];
	while (!(row->states >> state & 1));
	return row;
}

/* Makes a step that reaches the id, and meets the condition of one of its input's rows. */
static struct conversation_step aimed_step(struct generator *generator,
					   const struct predicted_id *id, unsigned int connection)
{
	struct conversation_step step = {
		.connection = connection,
		.input = kinds[between(generator, 0, COUNT_OF(kinds) - 1)].input
	};
	const struct cm_row *row = any_row(generator, step.input, id->state);
	const bool has_answers = step.input == CM_INPUT_MRA || step.input == CM_INPUT_REJ;
	const bool needs_zero =
		!id->knows_peer && (step.input == CM_INPUT_RTU || step.input == CM_INPUT_DREQ ||
				    step.input == CM_INPUT_DREP || step.input == CM_INPUT_LAP ||
				    step.input == CM_INPUT_APR);

	if (has_answers && id->knows_peer)
		step.answers = chance(generator, 60) ? CM_ANSWERS_REP : CM_ANSWERS_OTHER;
	else if (has_answers)
		step.answers = CM_ANSWERS_REQ;
	if (step.input == CM_INPUT_REJ)
		step.reason = row->condition == CM_IF_STALE ? CM_REASON_STALE : CM_REASON_CONSUMER;
	if (row->condition == CM_IF_BAD_STATUS)
		step.reason = CM_SIDR_REJECT;
	if (row->condition == CM_IF_WRONG_Q_KEY)
		step.defect = DEFECT_Q_KEY;
	else if (row->condition == CM_IF_BAD_ALT_PATH)
		step.defect = DEFECT_ALT_PATH;
	else if (row->condition == CM_IF_WRONG_QPN)
		step.defect = needs_zero ? DEFECT_ZERO_LOCAL_ID_AND_QPN : DEFECT_QPN;
	else if (needs_zero)
		step.defect = DEFECT_ZERO_LOCAL_ID;
	return step;
}

static uint32_t *situation_of(struct generator *generator, const struct prediction *prediction,
			      const struct conversation_step *step)
{
	const struct predicted_id *id = &prediction->ids[step->connection];
	const bool is_special =
		step->reason == CM_REASON_TIMEOUT || step->reason == CM_REASON_STALE;
	const uint64_t parts[] = { step->input,	  step->defect, step->answers,
				   id->is_active, id->state,	is_special ? step->reason : 0 };
	uint64_t key = 0;

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		key = key << 8 | parts[i];
	return &generator->situations[random_next(&key) % GENERATOR_SITUATIONS];
}

static const struct taken_row *last_row_of(const struct transcript *transcript,
					   unsigned int connection)
{
	for (size_t i = transcript->rows.count; i-- > 0;)
		if (transcript->rows.items[i].connection == connection)
			return &transcript->rows.items[i];
	return NULL;
}

/* How often the step has been used, or UNSET if it is not to be taken. */
static uint64_t wear_of(struct generator *generator, const struct transcript *transcript,
			const struct conversation_step *step)
{
	const struct taken_row *last = last_row_of(transcript, step->connection);
	struct step_effect effect;
	struct taken_row taken;
	uint64_t uses;

	if (!prediction_consider(&transcript->prediction, step, &effect))
		return UNSET;
	uses = *situation_of(generator, &transcript->prediction, step);
	if (!effect.row)
		return uses;
	taken = (struct taken_row){ step->connection, step->input, effect.state, effect.row };
	uses = min_u64(uses, row_count(&generator->used, &taken));
	return (uses + 1) *
	       (1 + (last ? PAIR_WEIGHT * (uint64_t)row_pair_count(&generator->used, last, &taken) :
			    0));
}

static void take(struct generator *generator, struct transcript *transcript,
		 struct conversation_step step)
{
	uint32_t *uses = situation_of(generator, &transcript->prediction, &step);

	if (step.input == CM_INPUT_ACCEPT || step.input == CM_INPUT_REJECT)
		step.is_datagram = transcript->prediction.ids[step.connection].is_datagram;
	choose_values(generator, &step);
	*uses += transcript_add(transcript, &step);
}

static unsigned int any_connection(struct generator *generator)
{
	return between(generator, 0, CONVERSATION_CONNECTIONS - 1);
}

static void take_unusual_step(struct generator *generator, struct transcript *transcript)
{
	struct conversation_step best = { 0 };
	uint64_t least = UNSET;

	for (unsigned int draws = 0, found = 0; draws < MOST_DRAWS && found < CANDIDATES; draws++) {
		const unsigned int connection = any_connection(generator);
		const struct conversation_step step =
			draws % 2 ? any_step(generator, connection) :
				    aimed_step(generator, &transcript->prediction.ids[connection],
					       connection);
		const uint64_t wear = wear_of(generator, transcript, &step);

		found += wear != UNSET;
		if (wear < least) {
			least = wear;
			best = step;
		}
	}
	if (least != UNSET)
		take(generator, transcript, best);
}

/* Takes a connection on as a sound peer and program would, and so towards @target. */
static void take_usual_step(struct generator *generator, struct transcript *transcript,
			    unsigned int connection, enum cm_state target)
{
	take(generator, transcript,
	     usual_step(&transcript->prediction, connection, target, chance(generator, 50)));
}

/* Random steps soon end a connection, so each first goes straight to a state of its own. */
static void lead_in(struct generator *generator, struct transcript *transcript,
		    unsigned int connection)
{
	const struct predicted_id *id = &transcript->prediction.ids[connection];
	const bool is_timed = prediction_is_timed(&transcript->prediction, connection);
	enum cm_state target;

	do
		target = targets[between(generator, 0, COUNT_OF(targets) - 1)];
	while (is_timed &&
	       (cm_timer_in(target) == CM_TIMER_NONE || target == CM_STATE_SIDR_REQ_SENT));
	if (target == CM_STATE_LAP_RCVD && !generator->kernel.is_infiniband)
		target = CM_STATE_ESTABLISHED;
	if (transcript->prediction.setup.listens_for_datagrams && chance(generator, 60)) {
		take(generator, transcript,
		     (struct conversation_step){ connection, .input = CM_INPUT_SIDR_REQ });
		return;
	}
	for (int i = 0; i < LONGEST_LEAD_IN && id->state != target && id->state != CM_STATE_IDLE;
	     i++)
		take_usual_step(generator, transcript, connection, target);
	/* Only the MRA for a repeated REQ tells us the id, which other packets need to reach it. */
	if (id->state == CM_STATE_MRA_REQ_SENT && chance(generator, 80))
		take(generator, transcript,
		     (struct conversation_step){ connection, .input = CM_INPUT_REQ });
}

static void take_some_step(struct generator *generator, struct transcript *transcript,
			   unsigned int usual_percent)
{
	const struct predicted_timer *timer = &transcript->prediction.timer;

	if (timer->is_running && !timer->adds_response && chance(generator, 25))
		take(generator, transcript, (struct conversation_step){ .input = CM_INPUT_TIMER });
	else if (chance(generator, usual_percent))
		take_usual_step(generator, transcript, any_connection(generator),
				targets[between(generator, 0, COUNT_OF(targets) - 1)]);
	else
		take_unusual_step(generator, transcript);
}

/* Only an id that is gone lets the kernel answer a DREQ by itself, so one left behind shows. */
static void clean_up(struct transcript *transcript)
{
	if (!transcript->prediction.timer.is_running)
		transcript_add(transcript, &(struct conversation_step){ .input = CM_INPUT_TIMER });
	for (unsigned int i = 0; i < CONVERSATION_CONNECTIONS; i++) {
		struct conversation_step step = { .connection = i, .input = CM_INPUT_DESTROY };

		transcript_add(transcript, &step);
		step.input = CM_INPUT_DREQ;
		transcript_add(transcript, &step);
	}
}

static void wander(struct generator *generator, struct transcript *transcript)
{
	const unsigned int steps = between(generator, LEAST_STEPS, MOST_STEPS);
	const unsigned int usual_percent = between(generator, 5, 25);
	const unsigned int unlistens_at = between(generator, 0, 10 * steps);

	/* The first connection comes last, so that its short timers do not run out meanwhile. */
	for (unsigned int i = CONVERSATION_CONNECTIONS; i-- > 0;)
		lead_in(generator, transcript, i);
	for (unsigned int i = 0; i < steps; i++) {
		if (i == unlistens_at)
			take(generator, transcript,
			     (struct conversation_step){ .input = STEP_UNLISTEN });
		take_some_step(generator, transcript, usual_percent);
	}
}

/* Takes a step that changes nothing, and mostly one that reaches the id. */
static void take_stray(struct generator *generator, struct transcript *transcript,
		       unsigned int connection)
{
	const struct predicted_id *id = &transcript->prediction.ids[connection];
	const bool aims = chance(generator, 70);

	for (unsigned int draws = 0; draws < MOST_DRAWS; draws++) {
		const struct conversation_step step = aims ? aimed_step(generator, id, connection) :
							     any_step(generator, connection);
		struct step_effect effect;

		/* A call that the state forbids does less in the kernel than a packet does. */
		if (step.input == CM_INPUT_TIMER ||
		    (step.input >= CM_INPUT_CONNECT && chance(generator, 50)) ||
		    !prediction_consider(&transcript->prediction, &step, &effect) ||
		    effect.row->next != CM_SAME_STATE)
			continue;
		take(generator, transcript, step);
		return;
	}
}

/*
 * The harm that a stray step does may show only once the connection moves on, or only after another
 * stray. So this takes one connection through its whole life, with many of them in each state.
 */
static void linger(struct generator *generator, struct transcript *transcript)
{
	const unsigned int connection = 0;
	const struct predicted_id *id = &transcript->prediction.ids[connection];
	const enum cm_state target = targets[between(generator, 0, COUNT_OF(targets) - 1)];
	const size_t most = CONVERSATION_MOST_STEPS - LAST_STEPS - MOST_STRAYS - 1;

	take_usual_step(generator, transcript, connection, target);
	for (int states = 0; states <= LONGEST_LEAD_IN && id->state != CM_STATE_NO_ID &&
			     transcript->conversation.count < most;
	     states++) {
		for (unsigned int left = between(generator, LEAST_STRAYS, MOST_STRAYS); left;
		     left--)
			take_stray(generator, transcript, connection);
		if (chance(generator, 85))
			take_usual_step(generator, transcript, connection, target);
		else
			take(generator, transcript, aimed_step(generator, id, connection));
	}
}

struct transcript *generator_next(struct generator *generator)
{
	const struct conversation_setup setup = choose_setup(generator);
	struct transcript *transcript = transcript_new(&setup, PACE_BRISK);

	if (!setup.has_short_timers && chance(generator, 30))
		linger(generator, transcript);
	else
		wander(generator, transcript);
	clean_up(transcript);
	row_counts_add(&generator->used, transcript);
	return transcript;
}
