/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The control channel's messages, which control/README describes. The reader trusts nothing. */
#ifndef CMSTRESS_CONTROL_WIRE_H
#define CMSTRESS_CONTROL_WIRE_H

#include "calls/messages.h"
#include "conn/conn_pool.h"
#include "control/batch.h"
#include "control/key.h"
#include "facts/facts.h"
#include "os/address.h"
#include "script/agent_request.h"
#include "json/field.h"

#define WIRE_PROTOCOL 2
/* No cmstress message comes near this length, since lists are cut into batches. */
#define WIRE_LINE_BYTES 65536

enum message_type {
	MESSAGE_HELLO,
	MESSAGE_ERROR,
	MESSAGE_OFFER,
	MESSAGE_OPEN,
	MESSAGE_READY,
	MESSAGE_ORDER,
	MESSAGE_SETTLED,
	MESSAGE_STOPPING,
	MESSAGE_FINISH,
	MESSAGE_SUMMARY,
	MESSAGE_HEARTBEAT,
	MESSAGE_AGENT_REQUEST,
	MESSAGE_AGENT_REPLY,
	MESSAGE_OVERDUE,
	MESSAGE_KNOCK,
	MESSAGE_CHALLENGE,
	MESSAGE_PROOF,
	MESSAGE_PATH_CHALLENGE,
	MESSAGE_PATH_RESPONSE,
	MESSAGE_READ_LOG,
	MESSAGE_KERNEL_LOG,
	MESSAGE_CM_TIMEOUT,
	MESSAGE_CALLS,
	/* DONE and RECORDS are binary, and so have no names and no keys. */
	MESSAGE_DONE,
	MESSAGE_RECORDS,
	MESSAGE_UNKNOWN, /* always unusable */
};

struct hello {
	struct plan plan;
	uint64_t listeners; /* for each worker */
	uint64_t job;
	struct words rdma_addr; /* or empty */
	struct rails rails;
	bool dry; /* only check the plan */
	bool probe; /* from doctor; --once does not count it as its run */
	bool taps; /* watch the packets of this run arrive */
	bool messages_optional; /* a server with no QPs may skip the data messages */
	bool wants_agent; /* start the agent for packet scenarios, instead of a run */
	bool wants_caller; /* with @wants_agent: start the caller for call scenarios in its place */
	bool explores; /* needs the server's --allow-explore */
};

struct offer {
	struct device_facts device;
	struct findings findings;
};

struct open {
	struct words address; /* the client's */
	bool is_gid;
	bool by_gid; /* the server must also use its GID as its address */
};

struct ready {
	uint64_t token;
	uint64_t epoch_us; /* time 0 of the server's records, on its kernel log's clock */
	uint16_t ports[PLAN_MAX_LISTENERS];
	size_t port_count;
	bool unproved; /* the client did not prove its address, so no request will be accepted */
	uint64_t answers_lost; /* if unproved, how many REJs with the secret the server sent */
};

struct message {
	enum message_type type;
	/* Set by wire_read() if the message is not valid. @error then says why. */
	bool unusable;
	bool other_protocol; /* it is unusable because the peer has another protocol */
	struct error error; /* ERROR, and the text of STOPPING */
	struct resent resent; /* RECORDS */
	union {
		struct hello hello;
		struct offer offer;
		struct open open;
		struct ready ready;
		struct order order;
		uint64_t orders; /* SETTLED */
		uint64_t overdue;
		uint64_t cm_timeout;
		uint64_t port; /* PATH_CHALLENGE */
		uint64_t secret; /* PATH_RESPONSE */
		struct batch_reader batch; /* DONE and RECORDS */
		bool at_once; /* STOPPING */
		struct end_facts summary;
		struct kernel_log kernel_log;
		struct agent_request request;
		struct agent_reply reply;
		const struct call_message *calls;
		struct key_text challenge, proof;
		bool denied; /* ERROR: the client itself is refused, not its plan */
	};
};

/*
 * Parses one line, without its newline. Returns false unless it is a JSON object with a type.
 * After a true result, call wire_free().
 */
bool wire_read(struct message *message, const char *line, size_t length);
/* Takes a whole batch. @message then points into @bytes. */
void wire_read_batch(struct message *message, const uint8_t *bytes);
void wire_free(struct message *message);
/* Fails unless @message is usable and of that type. */
int wire_expect(const struct message *message, enum message_type type, struct error *err);
/* Passes the message's line to @put in pieces, without a newline. Returns -1 if @put fails. */
int wire_write(const struct message *message, int (*put)(const char *, size_t, void *),
	       void *context);

/* wire_calls.c: the body of a "calls" message, from and to a pointer to a struct call_message. */
json_t *wire_write_calls(const void *at);
int wire_read_calls(void *at, const json_t *doc, struct error *err);

#endif
