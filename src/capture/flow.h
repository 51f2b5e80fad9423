/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A flow is the packets of one connection, as a capture shows them. They are kept until the
 * connection can send no more, because a late packet can change what the earlier ones mean.
 */
#ifndef CMSTRESS_CAPTURE_FLOW_H
#define CMSTRESS_CAPTURE_FLOW_H

#include <sys/queue.h>

#include "capture/dissect.h"
#include "capture/services.h"

/* The retry count of a REQ has four bits. */
#define FLOW_MOST_RETRIES 15
/* A field that the capture does not show. */
#define FLOW_UNKNOWN UINT8_MAX
#define FLOW_UNKNOWN_QPN UINT32_MAX

enum flow_packet_flag {
	/* From here on the server has another id, since a repeated REQ found the first one gone. */
	PACKET_NEW_ID = 1 << 0,
	/*
	 * The packet is from or for a server ID that the client does not use, so it decides
	 * nothing.
	 */
	PACKET_STRAY = 1 << 1,
	PACKET_WRONG_QPN = 1 << 2,
};

struct flow_packet {
	uint64_t at_ns; /* since 1970 */
	uint32_t number, psn;
	uint16_t file;
	uint16_t value; /* a REJ's reason or an MRA's service timeout; 0 if it was cut off */
	uint8_t message, sender, flags; /* their enums, packed */
	uint8_t files; /* a bit for each file that has the packet, modulo 8 */
};

enum flow_stage { STAGE_CONNECTING, STAGE_UP, STAGE_CLOSING, STAGE_CLOSED, STAGE_REJECTED };

struct flow_end {
	uint32_t id, qpn; /* the id is 0 until it is known */
	struct flow *indexed; /* the flow of this end, while its host's index has the id */
};

/* What few flows need. */
struct flow_trouble {
	struct blob reject_data;
	struct icmp_report icmp;
	uint64_t icmp_ns; /* 0 if no ICMP error quoted a packet of the flow */
	uint8_t icmp_message, icmp_sender;
};

struct flow {
	TAILQ_ENTRY(flow) link;
	struct host_pair *hosts;
	struct flow_packet *packets; /* in order of time */
	struct flow_trouble *trouble; /* or NULL */
	struct flow_end ends[ROLE_COUNT];
	uint64_t number, request_tid;
	struct service service;
	uint16_t count, room, resends;
	uint8_t client_side; /* of @hosts */
	uint8_t stage; /* an enum flow_stage */
	/* The exponents and the retry count in the REQ, and the REP's ACK delay. */
	uint8_t timeout, remote_timeout, retries, ack_timeout, ack_delay;
	bool roles_guessed; /* the packets so far could come from either end */
};

enum flow_addition { FLOW_FIRST, FLOW_RESEND, FLOW_COPY };

/* Where and when a packet was captured. */
struct sighting {
	uint64_t at_ns, number;
	size_t file;
};

#define EACH_PACKET(packet, flow)                                \
	for (const struct flow_packet *packet = (flow)->packets; \
	     packet && packet < (flow)->packets + (flow)->count; packet++)

/* Returns a flow with no packets, for flow_free(). */
struct flow *flow_new(void);
void flow_free(struct flow *flow);
/*
 * Adds a message from the end @sender, unless it is a copy of a packet that the flow has. @flags
 * are those of enum flow_packet_flag that follow from its ids.
 */
enum flow_addition flow_add(struct flow *flow, const struct dissected *packet,
			    const struct sighting *seen, enum role sender, unsigned int flags);
void flow_add_icmp(struct flow *flow, const struct dissected *packet, uint64_t at_ns,
		   enum role sender);

/* A set of messages, for the functions below. */
#define MESSAGE(name) (1U << CM_##name)

/* Each returns such a packet from @sender that is no stray, or NULL. */
const struct flow_packet *flow_first(const struct flow *flow, enum role sender,
				     unsigned int messages);
const struct flow_packet *flow_last(const struct flow *flow, enum role sender,
				    unsigned int messages);
const struct flow_packet *flow_next(const struct flow *flow, const struct flow_packet *after,
				    enum role sender, unsigned int messages);
unsigned int flow_count(const struct flow *flow, enum role sender, unsigned int messages);

/* How often each end may resend. It is the most that a REQ can ask for, if that is not known. */
unsigned int flow_retry_limit(const struct flow *flow);
/* The longest that the timer of @sender may be set to, by what the flow's packets announce. */
uint64_t flow_longest_interval_ns(const struct flow *flow, enum role sender);

#endif
