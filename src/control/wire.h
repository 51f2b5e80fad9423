/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The control channel's messages, which control/README describes. The reader trusts nothing. */
#ifndef CMSTRESS_CONTROL_WIRE_H
#define CMSTRESS_CONTROL_WIRE_H

#include "conn/conn_pool.h"
#include "control/key.h"
#include "facts/facts.h"
#include "os/address.h"
#include "script/agent_request.h"
#include "json/field.h"

#define WIRE_PROTOCOL 2
/* No message of ours comes near this, since lists are cut into batches. */
#define WIRE_LINE_BYTES 65536
#define WIRE_RECORDS_PER_LINE 64
#define WIRE_DONE_PER_LINE 128

enum message_type {
	MESSAGE_HELLO,
	MESSAGE_ERROR,
	MESSAGE_OFFER,
	MESSAGE_OPEN,
	MESSAGE_READY,
	MESSAGE_ORDER,
	MESSAGE_SETTLED,
	MESSAGE_DONE,
	MESSAGE_RECORDS,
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
	MESSAGE_UNKNOWN, /* always unusable */
};

struct hello {
	struct plan plan;
	uint64_t listeners; /* for each worker */
	uint64_t job;
	struct words rdma_addr; /* or empty */
	struct rails rails;
	bool dry; /* only check the plan */
	bool probe; /* doctor's, which is not the run that --once waits for */
	bool messages_optional; /* a server with no QPs may leave them out */
	bool wants_agent; /* for packet scenarios, in the place of a run */
};

struct offer {
	struct device_facts device;
	struct findings findings;
};

struct open {
	struct words address; /* the client's */
	bool is_gid;
	bool by_gid; /* the server's address is to be its GID too */
};

struct ready {
	uint64_t token;
	uint64_t epoch_us; /* the 0 of its records, on the clock of its kernel log */
	uint16_t ports[PLAN_MAX_LISTENERS];
	size_t port_count;
	bool unproved; /* the client's address, and so the server will accept no request */
	uint64_t answers_lost; /* then: the REJs with the secret that the server sent in vain */
};

struct done {
	uint64_t slot, attempt;
};

typedef LIST_OF(struct done) done_list;
typedef LIST_OF(struct end_record) record_list;

struct message {
	enum message_type type;
	/* One that was read may be unusable, and then @error says why. */
	bool unusable;
	bool other_protocol; /* which is why it is unusable */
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
		done_list done;
		record_list records;
		bool at_once; /* STOPPING */
		struct end_facts summary;
		struct kernel_log kernel_log;
		struct agent_request request;
		struct agent_reply reply;
		struct key_text challenge, proof;
		bool denied; /* ERROR: it is the client that is refused, and not its plan */
	};
};

/* One line, without its newline. False unless it is an object with a type; else free it. */
bool wire_read(struct message *message, const char *line, size_t length);
void wire_free(struct message *message);
/* Fails unless it is a usable message of that type. */
int wire_expect(const struct message *message, enum message_type type, struct error *err);
/* Gives its text to @put in pieces. */
int wire_write(const struct message *message, int (*put)(const char *, size_t, void *),
	       void *context);

/* wire_record.c: the list of a "records" message, from and to a record_list. */
json_t *wire_write_records(const void *at);
int wire_read_records(void *at, const json_t *list, struct error *err);

#endif
