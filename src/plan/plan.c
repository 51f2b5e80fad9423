// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "plan/plan.h"

#include <string.h>

#define DEEPEST_PIPELINE 16
#define PIPELINE_BYTES 65536
/* Rough costs in the process and the kernel together, as seen on Soft-RoCE. */
#define BYTES_PER_ID 3072
#define BYTES_PER_USERSPACE_ID 300
#define BYTES_PER_COPY 320
#define BYTES_PER_CQ_ENTRY 64
#define BYTES_PER_QP 16384
#define BYTES_PER_REQUEST 256

const struct engine_traits engine_traits[] = {
	[ENGINE_RDMACM] = { .uses_device = true },
	[ENGINE_UDP] = { .userspace_cm = true },
	[ENGINE_UMAD] = { .userspace_cm = true, .uses_device = true, .chooses_gid_type = true },
};

void plan_init(struct plan *plan)
{
	*plan = (struct plan){ 0 };
	options_init(plan_options, plan);
}

int plan_set_options(struct plan *plan, const char *text, struct error *err)
{
	char copy[OPTION_TEXT_SIZE], *rest = copy;

	text_copy(copy, sizeof(copy), text);
	for (const char *word; (word = strsep(&rest, " "));) {
		const char *name = word + strspn(word, "-"), *value = "true";
		const struct option_row *row = name[0] && !name[1] ?
						       option_find_letter(plan_options, name[0]) :
						       option_find(plan_options, name);

		if (row && row->kind != OPTION_FLAG)
			value = strsep(&rest, " ");
		if (!row || !value)
			return error_set(err, STATUS_USAGE,
					 "'%.60s' is not an option of a run, or lacks its value",
					 word);
		if (option_set(row, plan, value, err))
			return -1;
	}
	return 0;
}

bool plan_differs(const struct plan *a, const struct plan *b, const struct option_row *row)
{
	char left[OPTION_TEXT_SIZE], right[OPTION_TEXT_SIZE];

	/* Measuring the CM timeout in one run, and giving it in another, is no difference. */
	if (row->at == offsetof(struct plan, cm_timeout) &&
	    (a->cm_timeout == UNSET || b->cm_timeout == UNSET))
		return false;
	option_get(row, a, left);
	option_get(row, b, right);
	return row->at != offsetof(struct plan, seed) && strcmp(left, right) != 0;
}

static uint64_t window_share(uint64_t window, uint64_t index, uint64_t servers, uint64_t workers)
{
	return window ? max_u64(share_of(window, index, servers), workers) : 0;
}

static double rate_share(double rate, double part)
{
	return rate > 0 ? fmax(rate * part, 1e-3) : 0;
}

struct plan plan_share(const struct plan *whole, uint64_t index, uint64_t servers)
{
	struct plan plan = *whole;
	double part;

	plan.connections = share_of(whole->connections, index, servers);
	part = (double)plan.connections / (double)whole->connections;
	plan.workers = min_u64(plan.workers, plan.connections);
	plan.window = window_share(whole->window, index, servers, plan.workers);
	plan.disconnect_window =
		window_share(whole->disconnect_window, index, servers, plan.workers);
	plan.rate = rate_share(whole->rate, part);
	plan.disconnect_rate = rate_share(whole->disconnect_rate, part);
	plan.seed = whole->seed ^ index;
	if (whole->qpn_base != UNSET) {
		struct plan before = *whole;

		before.connections = index * (whole->connections / servers) +
				     min_u64(index, whole->connections % servers);
		plan.qpn_base += plan_slots(&before);
	}
	return plan;
}

struct plan plan_for_server(const struct plan *plan)
{
	struct plan theirs = *plan;

	theirs.engine = ENGINE_RDMACM;
	theirs.asked_cm_timeout = theirs.asked_cm_retries = theirs.roce_version = UNSET;
	for (enum cm_message message = 0;
	     plan_has_userspace_cm(plan) && message < FAULT_MESSAGE_COUNT; message++) {
		theirs.faults.drop[message] = (struct drop){ 0 };
		if (!plan_sends(plan, message, ROLE_SERVER))
			theirs.faults.repeat[message] = (struct repeat){ 0 };
	}
	return theirs;
}

uint64_t plan_slots(const struct plan *plan)
{
	return plan_churns(plan) ? 2 * plan->connections : plan->connections;
}

uint64_t plan_attempts(const struct plan *plan)
{
	return plan->rounds == UNSET ? UNSET : plan->connections * plan->rounds;
}

uint64_t plan_pipeline(const struct plan *plan)
{
	const uint64_t by_size = min_u64(PIPELINE_BYTES / max_u64(plan->size, 1), DEEPEST_PIPELINE);

	/* A full send queue must hold a signaled send, or it would never drain. */
	return min_u64(plan->messages, max_u64(by_size, plan->signal_every));
}

static uint64_t per_slot(const struct plan *plan, uint64_t bytes)
{
	return (uint64_t)fmin((double)plan_slots(plan) * (double)bytes, 0x1p62);
}

uint64_t plan_buffer_bytes(const struct plan *plan)
{
	return per_slot(plan, 2 * plan_pipeline(plan) * plan->size);
}

/* A --repeat with a delay can have a copy waiting for each slot. */
static uint64_t userspace_id_bytes(const struct plan *plan)
{
	uint64_t bytes = BYTES_PER_USERSPACE_ID;

	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++)
		bytes += plan->faults.repeat[message].delay_ns ? BYTES_PER_COPY : 0;
	return bytes;
}

uint64_t plan_memory_bytes(const struct plan *plan)
{
	const uint64_t qp = BYTES_PER_QP + 2 * plan_pipeline(plan) * BYTES_PER_REQUEST;
	const uint64_t cqs = or_default(plan->cq_size, 0) * plan->workers * BYTES_PER_CQ_ENTRY;

	if (plan_has_userspace_cm(plan))
		return per_slot(plan, userspace_id_bytes(plan));
	if (plan->no_qp)
		return per_slot(plan, BYTES_PER_ID);
	return plan_buffer_bytes(plan) + per_slot(plan, BYTES_PER_ID + qp) + cqs;
}

bool plan_sends(const struct plan *plan, enum cm_message message, enum role role)
{
	switch (message) {
	case CM_REQ:
	case CM_RTU:
		return role == ROLE_CLIENT;
	case CM_REP:
		return role == ROLE_SERVER;
	case CM_DREQ:
		return plan_closes(plan, role);
	case CM_DREP:
		return plan_closes(plan, !role);
	case CM_MRA:
	case CM_REJ:
		return true;
	case CM_SIDR_REQ:
	case CM_SIDR_REP:
	case CM_LAP:
	case CM_APR:
	case CM_MESSAGE_COUNT:
		break;
	}
	return false;
}

bool plan_drops_at(const struct plan *plan, enum cm_message message, enum role role)
{
	/* A userspace CM at either end drops in both directions, so netfilter is not needed. */
	return plan_uses_only_kernels(plan) && fault_drops(&plan->faults, message) &&
	       plan_sends(plan, message, !role);
}
