// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "plan/plan.h"

#include <inttypes.h>
#include <string.h>

#include "cm/compose.h"
#include "cm/timers.h"

#define DEFAULT_WINDOW 64
/* They overlap calls that sleep, so their number need not follow that of the processors. */
#define AUTO_WORKERS 8
#define DEEPEST_PIPELINE 16
#define PIPELINE_BYTES 65536
/* Rough costs in the process and the kernel together, as seen on Soft-RoCE. */
#define BYTES_PER_ID 3072
#define BYTES_PER_OWN_ID 300
#define BYTES_PER_COPY 320
#define BYTES_PER_CQ_ENTRY 64
#define BYTES_PER_QP 16384
#define BYTES_PER_REQUEST 256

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
					 "'%.60s' is no option of a plan, or lacks its value",
					 word);
		if (option_set(row, plan, value, err))
			return -1;
	}
	return 0;
}

static uint64_t automatic_workers(const struct plan *plan)
{
	const uint64_t narrowest = min_u64(plan->window - 1, plan->disconnect_window - 1);

	return plan_has_qps(plan) ? min_u64(AUTO_WORKERS - 1, narrowest) + 1 : 1;
}

static void fill_defaults(struct plan *plan)
{
	const bool cmpost = plan->preset != UNSET;
	const uint64_t messages = !plan_has_qps(plan) || plan->bare ? 0 : cmpost ? 10 : 1;

	plan->connections = or_default(plan->connections, 100);
	plan->messages = or_default(plan->messages, messages);
	plan->first = or_default(plan->first, cmpost ? ROLE_SERVER : ROLE_CLIENT);
	plan->closer = or_default(plan->closer, cmpost ? CLOSER_SERVER : CLOSER_CLIENT);
	plan->window = or_default(plan->window, cmpost || plan->rate > 0 ? 0 : DEFAULT_WINDOW);
	plan->disconnect_window = or_default(
		plan->disconnect_window, cmpost || plan->disconnect_rate > 0 ? 0 : DEFAULT_WINDOW);
	plan->cm_timeout = or_default(plan->asked_cm_timeout, plan->cm_timeout);
	if (plan_has_own_cm(plan))
		plan->cm_timeout = or_default(plan->cm_timeout, CM_UPSTREAM_TIMEOUT);
	plan->cm_retries = or_default(plan->asked_cm_retries, plan->cm_retries);
	if (plan->duration_ns == UNSET)
		plan->rounds = or_default(plan->rounds, 1);
	if (!plan->workers)
		plan->workers = automatic_workers(plan);
	plan->workers = min_u64(plan->workers, plan->connections);
}

static bool asks_server_fault(const struct plan *plan)
{
	const uint64_t *share = plan->faults.share;

	return share[FAULT_DELAY + DELAY_LISTEN] || share[FAULT_BAD_KEY] || plan->no_listener;
}

static const char *engine_contradiction(const struct plan *plan)
{
	if (plan->roce_version != UNSET && plan->engine != ENGINE_UMAD)
		return "--roce-version needs --engine umad: cma_roce_mode sets the kernel's";
	if (plan->engine == ENGINE_UDP &&
	    (plan->addressing == ADDRESSING_GID || plan->pkey != UNSET))
		return "--addressing gid and --pkey are for InfiniBand, and --engine udp is RoCE";
	if (!plan_has_own_cm(plan))
		return plan->asked_cm_timeout != UNSET || plan->asked_cm_retries != UNSET ?
			       "--cm-timeout and --cm-retries need --engine udp or umad: the "
			       "kernel fixes both" :
			       NULL;
	if (plan->messages)
		return "--engine udp and umad have no QPs, so they cannot send messages: leave out "
		       "-C";
	if (plan->workers > 1)
		return "--engine udp and umad have one port to read, and so one worker";
	return NULL;
}

static const char *contradiction(const struct plan *plan)
{
	const uint64_t *share = plan->faults.share;
	const uint64_t narrowest = min_u64(plan->window - 1, plan->disconnect_window - 1);

	if (plan->pkey == CM_FULL_MEMBER)
		return "--pkey 0x8000 is no partition: they are 0x0001 to 0x7fff";
	if (plan->no_qp && (plan->messages || plan->managed_qp || plan->srq))
		return "--no-qp leaves no QP for -C, --managed-qp or --srq";
	if (!plan->no_qp && (plan->qpn_base != UNSET || share[FAULT_STALE_QPN]))
		return "--qpn-base and --stale-qpn need --no-qp";
	if (plan->no_qp && plan->bare && plan->qpn_base == UNSET && !plan_has_own_cm(plan))
		return "--no-qp against a bare peer needs --qpn-base: a QP number that clashes "
		       "makes the peer disconnect the older connection, whoever owns it";
	if (plan->private_data.length && !plan->bare)
		return "--private-data needs --bare: a cmstress server identifies attempts by it";
	if (plan->bare && asks_server_fault(plan))
		return "--delay listen, --bad-key and --no-listener need a cmstress server, not "
		       "--bare";
	if (plan->managed_qp &&
	    (share[FAULT_DELAY + DELAY_RTU] || share[FAULT_ABORT + ABORT_REP_RCVD]))
		return "with --managed-qp librdmacm sends the RTU at once, so --delay rtu and "
		       "--abort rep-rcvd cannot work";
	if (share[FAULT_BAD_KEY] && (!plan->messages || !plan->size || plan->srq))
		return "--bad-key needs messages of at least one byte, and no --srq";
	if (plan->shrink_cq && (plan->bare || plan->first != ROLE_CLIENT || plan->messages < 2 ||
				plan_pipeline(plan) < plan->messages))
		return "--shrink-cq needs a cmstress server, --first client, and 2 or more "
		       "messages that are all in flight at once (see --signal-every)";
	if (plan->arrivals.shape != ARRIVALS_EVEN && plan->rate == 0)
		return "--arrivals needs --rate";
	if (plan_churns(plan) && plan->hold_ns)
		return "--lifetime replaces --hold: give one of them";
	if (narrowest < plan->workers - 1)
		return "--window and --disconnect-window must be at least --workers, which share "
		       "them";
	return NULL;
}

int plan_complete(struct plan *plan, struct error *err)
{
	const char *wrong;

	fill_defaults(plan);
	wrong = engine_contradiction(plan);
	if (!wrong)
		wrong = contradiction(plan);
	if (wrong)
		return error_set(err, STATUS_USAGE, "%s", wrong);
	if (plan->qpn_base != UNSET && plan->qpn_base + plan_slots(plan) - 1 > PLAN_MAX_QPN)
		return error_set(err, STATUS_USAGE,
				 "--qpn-base: %" PRIu64 " numbers from %#" PRIx64
				 " do not fit in 24 bits",
				 plan_slots(plan), plan->qpn_base);
	return 0;
}

bool plan_differs(const struct plan *a, const struct plan *b, const struct option_row *row)
{
	char left[OPTION_TEXT_SIZE], right[OPTION_TEXT_SIZE];

	/* A run that measured the timeout had no other plan than one that was told it. */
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
	for (enum cm_message message = 0; plan_has_own_cm(plan) && message < FAULT_MESSAGE_COUNT;
	     message++) {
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
static uint64_t own_id_bytes(const struct plan *plan)
{
	uint64_t bytes = BYTES_PER_OWN_ID;

	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++)
		bytes += plan->faults.repeat[message].delay_ns ? BYTES_PER_COPY : 0;
	return bytes;
}

uint64_t plan_memory_bytes(const struct plan *plan)
{
	const uint64_t qp = BYTES_PER_QP + 2 * plan_pipeline(plan) * BYTES_PER_REQUEST;
	const uint64_t cqs = or_default(plan->cq_size, 0) * plan->workers * BYTES_PER_CQ_ENTRY;

	if (plan_has_own_cm(plan))
		return per_slot(plan, own_id_bytes(plan));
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
	/* An end with a CM of its own drops in both directions. */
	return plan_uses_only_kernels(plan) && fault_drops(&plan->faults, message) &&
	       plan_sends(plan, message, !role);
}
