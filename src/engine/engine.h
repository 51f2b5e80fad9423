/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One lane's share of librdmacm and libibverbs: it performs actions and delivers events. */
#ifndef CMSTRESS_ENGINE_ENGINE_H
#define CMSTRESS_ENGINE_ENGINE_H

#include <netinet/in.h>
#include <pthread.h>

#include "conn/lane.h"
#include "host/facts.h"

struct fabric;

struct fabric_setup {
	struct lane *lane;
	/* Callers must not hold this. The fabric takes it to run the state machine. */
	pthread_mutex_t *lane_lock;
	const struct device_facts *device;
	/* A sockaddr_in fits in either. */
	struct sockaddr_in6 local, peer;
	/* This lane's listeners. A server fills in those that are 0. */
	uint16_t *ports;
	size_t port_count;
	uint64_t token;
	uint32_t qpn_base;
	/* Where the fabric notes what it sees. */
	struct end_facts *facts;
};

enum fabric_source { FABRIC_CM, FABRIC_CQ, FABRIC_ASYNC, FABRIC_SOURCES };

struct fabric *fabric_open(const struct fabric_setup *setup, struct error *err);
/* Every connection must have ended. */
void fabric_close(struct fabric *fabric);
int fabric_perform(struct fabric *fabric, struct conn *conn, enum action action);

/* The descriptor to watch, or -1. */
int fabric_fd(const struct fabric *fabric, enum fabric_source source);
/* Call when the CQ or async descriptor is readable. False means that it is of no further use. */
bool fabric_acknowledge(struct fabric *fabric, enum fabric_source source);

enum fabric_read { FABRIC_DRAINED, FABRIC_GOT_EVENT, FABRIC_BROKEN };

/* After FABRIC_GOT_EVENT, deliver that event before reading the next. */
enum fabric_read fabric_read_event(struct fabric *fabric);
void fabric_deliver_event(struct fabric *fabric);
/* Delivers a bounded number of completions. True if there may be more. */
bool fabric_read_completions(struct fabric *fabric);

bool fabric_device_removed(const struct fabric *fabric);
uint64_t fabric_qps(const struct fabric *fabric);

#endif
