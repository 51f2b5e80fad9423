// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "plan/fault.h"

#include <inttypes.h>
#include <string.h>

#define LONGEST_DELAY (30 * DAY)
#define MOST_DROPS 1000000000
/* A netfilter rule lists the packets that it drops out of a cycle of at most 10000. */
#define FINEST_DROP_SHARE (WHOLE_SHARE / 10000)

const char *const fault_message_names[FAULT_MESSAGE_COUNT + 1] = {
	[CM_REQ] = "req", [CM_MRA] = "mra",   [CM_REJ] = "rej",	  [CM_REP] = "rep",
	[CM_RTU] = "rtu", [CM_DREQ] = "dreq", [CM_DREP] = "drep",
};

const char *const fault_names[] = { "delay_accept",
				    "delay_rtu",
				    "delay_drep",
				    "delay_listen",
				    "abort_req_sent",
				    "abort_req_rcvd",
				    "abort_rep_sent",
				    "abort_rep_rcvd",
				    "abort_established",
				    "abort_dreq_sent",
				    "reject",
				    "bad_key",
				    "stale_qpn",
				    NULL };
static const char *const delay_names[] = { "accept", "rtu", "drep", "listen", NULL };
static const char *const abort_names[] = { "req-sent",	  "req-rcvd",  "rep-sent", "rep-rcvd",
					   "established", "dreq-sent", NULL };

static bool ends_attempt(const struct faults *faults, unsigned int fault)
{
	return fault >= FAULT_ABORT || faults->delay_ns[fault - FAULT_DELAY] == NEVER;
}

/* Each fault takes its share from the attempts that no earlier one has ended. */
bool fault_hits(const struct faults *faults, unsigned int fault, uint64_t attempt)
{
	static const unsigned int in_order_of_life[FAULT_COUNT] = {
		FAULT_STALE_QPN,
		FAULT_ABORT + ABORT_REQ_SENT,
		FAULT_DELAY + DELAY_LISTEN,
		FAULT_REJECT,
		FAULT_ABORT + ABORT_REQ_RCVD,
		FAULT_DELAY + DELAY_ACCEPT,
		FAULT_ABORT + ABORT_REP_SENT,
		FAULT_ABORT + ABORT_REP_RCVD,
		FAULT_DELAY + DELAY_RTU,
		FAULT_ABORT + ABORT_ESTABLISHED,
		FAULT_BAD_KEY,
		FAULT_ABORT + ABORT_DREQ_SENT,
		FAULT_DELAY + DELAY_DREP,
	};
	uint64_t turn = attempt % WHOLE_SHARE, left = WHOLE_SHARE;

	if (!faults->share[fault] || faults->share[fault] == WHOLE_SHARE)
		return faults->share[fault];
	for (const unsigned int *next = in_order_of_life;; next++) {
		const uint64_t share = min_u64(faults->share[*next], left),
			       before = turn * share / left;
		const bool hit = (turn + 1) * share / left > before;

		if (*next == fault)
			return hit;
		/*
		 * An earlier fault that takes every attempt does not exclude later ones, since some
		 * can fall on the same attempt: an aborted REQ may still be rejected.
		 */
		if (!ends_attempt(faults, *next) || share == left)
			continue;
		if (hit)
			return false;
		turn -= before;
		left -= share;
	}
}

uint64_t fault_finite_delay_ns(const struct faults *faults, enum delay_step step)
{
	return faults->delay_ns[step] == NEVER ? 0 : faults->delay_ns[step];
}

bool fault_drops(const struct faults *faults, enum cm_message message)
{
	return faults->drop[message].share || faults->drop[message].first;
}

bool fault_drops_any(const struct faults *faults)
{
	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++)
		if (fault_drops(faults, message))
			return true;
	return false;
}

bool fault_takes_turn(uint64_t share, uint64_t turn)
{
	return share && turn % WHOLE_SHARE * share % WHOLE_SHARE < share;
}

bool fault_drops_packet(const struct faults *faults, enum cm_message message, uint64_t turn)
{
	return turn < faults->drop[message].first ||
	       fault_takes_turn(faults->drop[message].share, turn);
}

int fault_read_share(void *field, const char *text, struct error *err)
{
	uint64_t *share = field;

	if (!units_read_share(text, share) || !*share)
		return error_set(err, STATUS_USAGE, "'%.60s' is not a share from 0.0001%% to 100%%",
				 text);
	return 0;
}

void fault_write_share(const void *field, char *text, size_t size)
{
	const uint64_t share = *(const uint64_t *)field;

	if (share)
		text_append(text, size, "%.7g%%", (double)share * 100 / (double)WHOLE_SHARE);
}

static int read_drop(struct faults *faults, int message, char *value, struct error *err)
{
	struct drop *drop = &faults->drop[message];

	*drop = (struct drop){ 0 };
	if (!strchr(value, '%')) {
		if (units_read_count(value, &drop->first) && drop->first &&
		    drop->first <= MOST_DROPS)
			return 0;
		return error_set(err, STATUS_USAGE,
				 "'%.60s' is neither a share such as 10%% nor a count from 1 to %d",
				 value, MOST_DROPS);
	}
	if (fault_read_share(&drop->share, value, err))
		return -1;
	if (drop->share % FINEST_DROP_SHARE)
		return error_set(err, STATUS_USAGE,
				 "a share of packets must be a multiple of 0.01%%");
	return 0;
}

static int read_repeat(struct faults *faults, int message, char *value, struct error *err)
{
	struct repeat *repeat = &faults->repeat[message];

	repeat->delay_ns = 0;
	if (fault_read_share(&repeat->share, strsep(&value, "@"), err))
		return -1;
	if (value && (!units_read_time(value, &repeat->delay_ns) || repeat->delay_ns > HOUR))
		return error_set(err, STATUS_USAGE, "'%.60s' is not a time of up to an hour",
				 value);
	return 0;
}

static int read_delay(struct faults *faults, int step, char *value, struct error *err)
{
	uint64_t *share = &faults->share[FAULT_DELAY + step], *ns = &faults->delay_ns[step];
	char *at = strchr(value, '@');

	*share = WHOLE_SHARE;
	if (at) {
		*at = '\0';
		if (fault_read_share(share, at + 1, err))
			return -1;
	}
	if (text_same_name(text_trim(value), "never"))
		*ns = NEVER;
	else if (!units_read_time(value, ns) || *ns < US || *ns > LONGEST_DELAY)
		return error_set(err, STATUS_USAGE,
				 "'%.60s' is neither 'never' nor a time from 1 us to 30 days",
				 value);
	if (step == DELAY_LISTEN && (*share != WHOLE_SHARE || *ns == NEVER))
		return error_set(err, STATUS_USAGE,
				 "listen takes a time and no share, because it delays every "
				 "request. The time cannot be 'never'");
	return 0;
}

static int read_abort(struct faults *faults, int state, char *value, struct error *err)
{
	return fault_read_share(&faults->share[FAULT_ABORT + state], value, err);
}

static int read_list(struct faults *faults, const char *text, const char *const *names,
		     int (*read)(struct faults *, int, char *, struct error *), struct error *err)
{
	char copy[512], *rest = copy, *item;

	if (strlen(text) >= sizeof(copy))
		return error_set(err, STATUS_USAGE, "the value is longer than %zu bytes",
				 sizeof(copy) - 1);
	memcpy(copy, text, strlen(text) + 1);
	while ((item = strsep(&rest, ","))) {
		char *name = text_trim(strsep(&item, "="));
		const int index = text_find(names, name);

		if (index < 0)
			return error_set(err, STATUS_USAGE, "'%.60s' is not %s", name,
					 text_choices(names).text);
		if (!item)
			return error_set(err, STATUS_USAGE, "%s needs '=' and a value", name);
		if (read(faults, index, item, err))
			return -1;
	}
	return 0;
}

int fault_read_drops(void *field, const char *text, struct error *err)
{
	return read_list(field, text, fault_message_names, read_drop, err);
}

int fault_read_repeats(void *field, const char *text, struct error *err)
{
	return read_list(field, text, fault_message_names, read_repeat, err);
}

int fault_read_delays(void *field, const char *text, struct error *err)
{
	return read_list(field, text, delay_names, read_delay, err);
}

int fault_read_aborts(void *field, const char *text, struct error *err)
{
	return read_list(field, text, abort_names, read_abort, err);
}

static void write_name(char *text, size_t size, const char *name)
{
	text_append(text, size, "%s%s=", *text ? "," : "", name);
}

void fault_write_drops(const void *field, char *text, size_t size)
{
	const struct faults *faults = field;

	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++) {
		if (!fault_drops(faults, message))
			continue;
		write_name(text, size, fault_message_names[message]);
		fault_write_share(&faults->drop[message].share, text, size);
		if (faults->drop[message].first)
			text_append(text, size, "%" PRIu64, faults->drop[message].first);
	}
}

void fault_write_repeats(const void *field, char *text, size_t size)
{
	const struct faults *faults = field;

	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++) {
		const struct repeat *repeat = &faults->repeat[message];

		if (!repeat->share)
			continue;
		write_name(text, size, fault_message_names[message]);
		fault_write_share(&repeat->share, text, size);
		if (repeat->delay_ns)
			text_append(text, size, "@%.15gs", (double)repeat->delay_ns / 1e9);
	}
}

void fault_write_delays(const void *field, char *text, size_t size)
{
	const struct faults *faults = field;

	for (int step = 0; step < DELAY_COUNT; step++) {
		const uint64_t *share = &faults->share[FAULT_DELAY + step];

		if (!*share)
			continue;
		write_name(text, size, delay_names[step]);
		if (faults->delay_ns[step] == NEVER)
			text_append(text, size, "never");
		else
			text_append(text, size, "%.15gs", (double)faults->delay_ns[step] / 1e9);
		if (*share != WHOLE_SHARE) {
			text_append(text, size, "@");
			fault_write_share(share, text, size);
		}
	}
}

void fault_write_aborts(const void *field, char *text, size_t size)
{
	const struct faults *faults = field;

	for (int state = 0; state < ABORT_COUNT; state++) {
		if (!faults->share[FAULT_ABORT + state])
			continue;
		write_name(text, size, abort_names[state]);
		fault_write_share(&faults->share[FAULT_ABORT + state], text, size);
	}
}
