/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A link carries CM messages between this end and others: over UDP, or through libibumad. */
#ifndef CMSTRESS_ENGINE_MAD_LINK_H
#define CMSTRESS_ENGINE_MAD_LINK_H

#include "cm/compose.h"
#include "cm/headers.h"
#include "engine/mad/frame.h"
#include "facts/facts.h"
#include "os/address.h"
#include "plan/plan.h"

#define LINK_MOST_PKEYS 256
/* The most packets in one system call. */
#define LINK_BATCH 64

/* How to reach another port. On RoCE the LID is 0. */
struct link_peer {
	uint8_t gid[CM_GID_BYTES];
	uint16_t lid, pkey_index;
	uint8_t gid_index, sl;
	bool global; /* packets to it carry the GID */
};

struct link_packet {
	struct link_peer to;
	struct cm_mad mad;
};

/* An InfiniBand port, by either name. */
struct ib_target {
	uint64_t lid; /* or UNSET */
	const char *gid; /* or NULL */
};

struct link_setup {
	const struct plan *plan;
	const struct device_facts *device;
	union address local;
	const union address *peer; /* NULL at an end that only answers */
	struct ib_target target;
	uint16_t port; /* the peer's RDMA port, by which a subnet may choose the path; or 0 */
	const char *pcap; /* a file to add to, or NULL */
	bool reads_headers; /* of the packets that arrive */
	bool batches; /* the user sends with link_send_batch(), and heeds link_has_unread() */
};

enum link_arrival {
	LINK_GOT_MAD,
	LINK_SHORT,
	LINK_FOREIGN,
	LINK_EMPTY,
	LINK_BROKEN /* see errno */
};

struct mad_link {
	const struct link_ops *ops;
	struct link_setup setup;
	int fd, agent;
	struct link_peer peer; /* the peer that the setup names */
	struct cm_path path; /* to that peer. Without one, only its local half is known */
	uint16_t pkeys[LINK_MOST_PKEYS]; /* on InfiniBand, the start of the port's table */
	struct capture *capture;
	size_t batch; /* how many packets one system call may carry */
	size_t unread; /* packets that were taken from the kernel, and await link_receive() */
	struct udp_inbox *inbox;
	struct cm_headers
		heard; /* with @reads_headers: those of the last packet, as far as they show */
	/* Only in the copy through which link_send_varied() sends. */
	bool is_varied;
	uint32_t source_qp;
};

struct link_ops {
	bool keeps_tids; /* false if the kernel overwrites the upper half of each TID */
	bool can_batch;
	/* The next three members are as in struct engine_ops. */
	int (*require_device)(struct error *err);
	int (*probe)(const union address *address, struct device_facts *facts);
	enum sa_answer (*ask_sa)(const struct plan *plan, const struct device_facts *device);

	/* Sets the descriptor, and completes the peer and the path. */
	int (*open)(struct mad_link *link, struct error *err);
	void (*close)(struct mad_link *link);
	/* As link_send_batch(). */
	int (*send)(struct mad_link *link, const struct link_packet *packets, size_t count);
	/* @from and @mad are all zeros. If a packet came, it goes into @frame unless that is NULL. */
	enum link_arrival (*receive)(struct mad_link *link, struct link_peer *from,
				     struct cm_mad *mad, struct frame *frame);
	/* Packets that were lost because we had not read the earlier ones, or UNSET. */
	uint64_t (*overruns)(const struct mad_link *link);
};

extern const struct link_ops udp_link, umad_link;

/* @engine must be one that has the userspace CM. */
const struct link_ops *link_for(enum engine_kind engine);
/* Leaves nothing to close if it fails. */
int link_open(struct mad_link *link, const struct link_setup *setup, struct error *err);
/* Returns 0, or the errno that cut the capture short. */
int link_close(struct mad_link *link);
/* Returns 0 or a negative errno. May wait for room. */
int link_send(struct mad_link *link, const struct link_peer *to, const struct cm_mad *mad);
/*
 * Sends the first of @packets, and maybe more. Returns how many it sent, or the first one's
 * negative errno. @count is from 1 to the link's @batch.
 */
int link_send_batch(struct mad_link *link, const struct link_packet *packets, size_t count);
/*
 * As link_send(), to the link's own peer, and with the fields of @headers that this link can set.
 * On return @headers has what was sent.
 */
int link_send_varied(struct mad_link *link, const struct cm_mad *mad, struct cm_headers *headers);
/*
 * Never waits. A short or foreign packet that was sent to QP 1 also fills in @from, and @mad with
 * as much of a MAD as it had. After any other packet, @from is all zeros.
 */
enum link_arrival link_receive(struct mad_link *link, struct link_peer *from, struct cm_mad *mad);
/* Compares for sorting, and returns 0 if the two are the same port. */
int link_compare_peers(const struct link_peer *a, const struct link_peer *b);
/* Compares both names, because a forged REQ may give one port's GID with another's LID. */
bool link_same_gid_and_lid(const struct link_peer *a, const struct link_peer *b);

/* Whether link_receive() has a packet even though the descriptor may not be readable. */
static inline bool link_has_unread(const struct mad_link *link)
{
	return link->unread;
}

/* The rest is for udp.c and umad.c. */
/* The route of a RoCE packet that we send. */
static inline struct frame_route link_route(const struct mad_link *link, const struct link_peer *to)
{
	return (struct frame_route){ .from_gid = link->path.local_gid,
				     .to_gid = to->gid,
				     .source_port = ROCE_PORT,
				     .source_qp = link->source_qp,
				     .traffic_class = link->path.traffic_class,
				     .hop_limit = link->path.hop_limit };
}

/* The route of an InfiniBand packet that we send to @peer, or have received from it. */
static inline struct frame_ib_route link_ib_route(const struct mad_link *link,
						  const struct link_peer *peer, bool sent)
{
	const struct cm_path *path = &link->path;

	return (struct frame_ib_route){
		.from_lid = sent ? path->local_lid : peer->lid,
		.to_lid = sent ? peer->lid : path->local_lid,
		.pkey = peer->pkey_index < LINK_MOST_PKEYS ? link->pkeys[peer->pkey_index] : 0,
		.sl = peer->sl,
		.has_grh = peer->global,
		.grh = { .from_gid = sent ? path->local_gid : peer->gid,
			 .to_gid = sent ? peer->gid : path->local_gid,
			 .flow_label = path->flow_label,
			 .traffic_class = path->traffic_class,
			 .hop_limit = path->hop_limit },
	};
}

static inline enum link_arrival link_arrival_of(enum cm_decoded decoded)
{
	if (decoded == CM_SHORT)
		return LINK_SHORT;
	return decoded == CM_FOREIGN ? LINK_FOREIGN : LINK_GOT_MAD;
}

#endif
