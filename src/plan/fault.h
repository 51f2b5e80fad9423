/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The faults that a plan can ask for, and which attempts they fall on. */
#ifndef CMSTRESS_PLAN_FAULT_H
#define CMSTRESS_PLAN_FAULT_H

#include "base/units.h"
#include "cm/message.h"

enum delay_step { DELAY_ACCEPT, DELAY_RTU, DELAY_DREP, DELAY_LISTEN, DELAY_COUNT };

enum abort_state {
	ABORT_REQ_SENT,
	ABORT_REQ_RCVD,
	ABORT_REP_SENT,
	ABORT_REP_RCVD,
	ABORT_ESTABLISHED,
	ABORT_DREQ_SENT,
	ABORT_COUNT,
};

/*
 * The faults that cmstress injects into an attempt. A record has a bit for each. A delay is
 * FAULT_DELAY plus an enum delay_step, and an abort is FAULT_ABORT plus an enum abort_state.
 */
#define FAULT_DELAY 0
#define FAULT_ABORT ((int)DELAY_COUNT)
enum fault {
	FAULT_REJECT = FAULT_ABORT + ABORT_COUNT,
	FAULT_BAD_KEY,
	FAULT_STALE_QPN,
	FAULT_COUNT,
};

/*
 * The messages that --drop and --repeat can name. Their names are also keys in results, so this
 * list does not grow with enum cm_message, whose values it uses.
 */
#define FAULT_MESSAGE_COUNT (CM_DREP + 1)
extern const char *const fault_message_names[FAULT_MESSAGE_COUNT + 1];

struct drop {
	uint64_t share; /* of all packets; or 0, if the first @first are dropped instead */
	uint64_t first;
};

struct repeat {
	uint64_t share, delay_ns;
};

struct faults {
	uint64_t share[FAULT_COUNT];
	uint64_t delay_ns[DELAY_COUNT]; /* may be NEVER */
	struct drop drop[FAULT_MESSAGE_COUNT];
	struct repeat repeat[FAULT_MESSAGE_COUNT];
};

extern const char *const fault_names[];

/* Whether @fault falls on @attempt. The share is spread evenly, and both ends get one answer. */
bool fault_hits(const struct faults *faults, unsigned int fault, uint64_t attempt);
/* The delay that the step may add, not counting one that never ends. */
uint64_t fault_finite_delay_ns(const struct faults *faults, enum delay_step step);
bool fault_drops(const struct faults *faults, enum cm_message message);
bool fault_drops_any(const struct faults *faults);
/*
 * Whether packet number @turn, counted from 0, is among those that a share picks. A share always
 * picks the first packet, as netfilter's rules do.
 */
bool fault_takes_turn(uint64_t share, uint64_t turn);
bool fault_drops_packet(const struct faults *faults, enum cm_message message, uint64_t turn);

/* For option rows. @field is a struct faults; lists are separated by commas. */
int fault_read_drops(void *field, const char *text, struct error *err);
int fault_read_repeats(void *field, const char *text, struct error *err);
int fault_read_delays(void *field, const char *text, struct error *err);
int fault_read_aborts(void *field, const char *text, struct error *err);
void fault_write_drops(const void *field, char *text, size_t size);
void fault_write_repeats(const void *field, char *text, size_t size);
void fault_write_delays(const void *field, char *text, size_t size);
void fault_write_aborts(const void *field, char *text, size_t size);
/* @field is one share. */
int fault_read_share(void *field, const char *text, struct error *err);
void fault_write_share(const void *field, char *text, size_t size);

#endif
