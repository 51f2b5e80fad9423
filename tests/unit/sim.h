/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A conn_pool in virtual time, with an engine that only counts its calls and checks their order. */
#ifndef CMSTRESS_UNIT_SIM_H
#define CMSTRESS_UNIT_SIM_H

#include "conn/conn_pool.h"

#define SIM_SLOTS 64
#define SIM_ATTEMPTS 1024

struct sim {
	struct plan plan;
	struct conn_pool pool;
	uint64_t now_ns, random;
	int up;
	unsigned int calls[ACTION_COUNT];
	/* @fail_next fails the next call of an action. @fail_one_in fails any call at random. */
	int fail_next[ACTION_COUNT];
	unsigned int fail_one_in;
	bool has_id[SIM_SLOTS];
	unsigned int started[SIM_ATTEMPTS], finished[SIM_ATTEMPTS];
	struct conn_record records[SIM_ATTEMPTS];
};

/* @options is as on a command line, in long form: "connections=4 closer=both". */
void sim_plan(struct plan *plan, const char *options);
struct sim *sim_new(enum role role, const char *options);
/* Checks that every attempt ended once, and that nothing is held. */
void sim_free(struct sim *sim);

void sim_order(struct sim *sim, enum order_type type, uint32_t slot, uint64_t value);
void sim_event(struct sim *sim, uint32_t slot, enum conn_event_type type, int32_t status);
/* Lets time pass, with the event channel empty. */
void sim_pass(struct sim *sim, uint64_t ns);
void sim_request(struct sim *sim, uint32_t slot, uint64_t attempt);
/* Takes slot 0 as far as its REQ or REP, and then to established. */
void sim_handshake(struct sim *sim);
void sim_establish(struct sim *sim);
/* Begins the disconnect phase. */
void sim_close(struct sim *sim);

#endif
