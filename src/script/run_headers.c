// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Holds the headers of a kernel's packet against the path that it should take. Linux sends a packet
 * either by its id's address vector (cm_alloc_msg), or back the way that the packet it answers came
 * (cm_alloc_response_msg).
 */
#include <limits.h>

#include "script/run_steps.h"

/* The most routers that we allow for between the hosts. */
#define MOST_HOPS 32
/* Any switch may set the lowest two bits of an IP header's traffic class. */
#define ECN_BITS 3
#define DSCP_SHIFT 2

enum way { BY_ID = 1 << 0, BY_ANSWER = 1 << 1 };

static const unsigned int ways[CM_MESSAGE_COUNT] = {
	[CM_REQ] = BY_ID,
	[CM_MRA] = BY_ANSWER,
	[CM_REJ] = BY_ANSWER,
	[CM_REP] = BY_ID,
	[CM_RTU] = BY_ID | BY_ANSWER,
	[CM_DREQ] = BY_ID,
	[CM_DREP] = BY_ID | BY_ANSWER,
	[CM_SIDR_REQ] = BY_ID,
	[CM_SIDR_REP] = BY_ANSWER,
	[CM_LAP] = BY_ID,
	[CM_APR] = BY_ID | BY_ANSWER,
};

struct header_check {
	const struct script_run *run;
	const struct statement *statement;
	const struct script_entry *entry;
	unsigned int fewest; /* differences from any path tried so far */
	struct mismatch mismatch;
};

static unsigned int ways_of(const struct script_run *run, const struct script_entry *entry)
{
	const uint64_t reason = cm_get(&entry->mad, CM_REASON);

	if (reason == CM_REASON_CONSUMER || reason == CM_REASON_TIMEOUT ||
	    reason == CM_REASON_INVALID_ALT_GID)
		return BY_ID;
	/* A passive id sends an RTU only in answer to a stray REP. */
	if (entry->mad.message == CM_RTU &&
	    kernel_is_active(&run->connections[entry->connection]) &&
	    !history_last(run, entry, ENTRY_HEARD, CM_RTU))
		return BY_ID;
	return ways[entry->mad.message];
}

/*
 * A network may re-mark any DSCP, so one is known to pass only once a packet has come with it.
 * The probe's answer has crossed no router if its hop limit is one that hosts start with.
 */
void script_note_headers(struct script_io *io, const struct cm_headers *headers, bool is_probe)
{
	const uint64_t traffic_class = cm_header(headers, CM_GRH_TRAFFIC_CLASS);
	const uint64_t hop_limit = cm_header(headers, CM_GRH_HOP_LIMIT);

	if (traffic_class != UNSET)
		io->delivered_dscps |= UINT64_C(1) << ((uint8_t)traffic_class >> DSCP_SHIFT);
	if (is_probe)
		io->keeps_hop_limit = hop_limit == 64 || hop_limit == 128 || hop_limit == 255;
}

/* Whether the network or the adapter may have made @came of the @sent that the CM asked for. */
static bool may_become(const struct script_io *io, enum cm_header header, uint64_t sent,
		       uint64_t came)
{
	if (header == CM_BTH_PKEY)
		return cm_same_partition(sent, came);
	if (io->path.infiniband)
		return sent == came;
	switch (header) {
	case CM_GRH_TRAFFIC_CLASS:
		return !io->is_software ||
		       !(io->delivered_dscps >> ((uint8_t)sent >> DSCP_SHIFT) & 1) ||
		       (sent | ECN_BITS) == (came | ECN_BITS);
	case CM_GRH_HOP_LIMIT:
		return !io->is_software || !io->keeps_hop_limit ||
		       (came <= sent && came + MOST_HOPS >= sent);
	case CM_GRH_FLOW_LABEL:
		/* Soft-RoCE leaves it out, and adapters may put in their own. */
		return true;
	default:
		return sent == came;
	}
}

static void try_path(struct header_check *check, struct cm_headers expected)
{
	const struct statement *statement = check->statement;
	const struct cm_headers *came = &check->entry->headers;
	struct mismatch mismatch = { { "" }, { "" } };
	unsigned int differences = 0;

	cm_header_set(&expected, CM_DETH_Q_KEY, CM_QKEY);
	cm_header_set(&expected, CM_DETH_QPN, CM_QP);
	for (enum cm_header header = 0; header < CM_HEADER_COUNT; header++) {
		const uint64_t named = cm_header(&statement->headers, header);

		if (named != UNSET || statement->any_headers >> header & 1)
			cm_header_set(&expected, header, named);
		if (!((expected.known & came->known) >> header & 1))
			continue;
		if (named != UNSET ? named == came->of[header] :
				     may_become(check->run->io, header, expected.of[header],
						came->of[header]))
			continue;
		if (!differences++)
			match_differ(&mismatch, cm_header_rows[header].name,
				     cm_header_text(&expected, header),
				     cm_header_text(came, header));
	}
	if (differences > check->fewest)
		return;
	check->fewest = differences;
	check->mismatch = mismatch;
}

/* On RoCE a passive id has the hop limit of the host's route, which its QP attributes show. */
static uint64_t reported_hop_limit(const struct header_check *check)
{
	uint64_t hop_limit = UNSET;

	EACH_EARLIER(event, check->run, check->entry)
		if (event->kind == ENTRY_EVENT && event->reply.event == EVENT_CONNECT_REQUEST)
			hop_limit = or_default(qp_attr(&event->reply.qp, QP_HOP_LIMIT), hop_limit);
	return hop_limit;
}

static void try_address(struct header_check *check, const struct qp_attrs *av)
{
	struct cm_headers expected = { .known = 0 };

	cm_header_set(&expected, CM_LRH_SL, qp_attr(av, QP_SL));
	cm_header_set(&expected, CM_HAS_GRH, qp_attr(av, QP_IS_GLOBAL));
	cm_header_set(&expected, CM_GRH_TRAFFIC_CLASS, qp_attr(av, QP_TRAFFIC_CLASS));
	cm_header_set(&expected, CM_GRH_FLOW_LABEL, qp_attr(av, QP_FLOW_LABEL));
	cm_header_set(&expected, CM_GRH_HOP_LIMIT,
		      or_default(qp_attr(av, QP_HOP_LIMIT), reported_hop_limit(check)));
	cm_header_set(&expected, CM_BTH_PKEY, qp_attr(av, QP_PKEY));
	try_path(check, expected);
}

static void try_id(struct header_check *check, const struct script_entry *cause)
{
	struct qp_attrs av = cause->reply.qp;

	if (cause->kind == ENTRY_SENT && cause->mad.message == CM_REQ) {
		qp_expect_passive(check->run, cause, NULL, &av);
		try_address(check, &av);
	} else if (cause->kind == ENTRY_CALL && cause->op == AGENT_CONNECT) {
		if (av.known)
			qp_attr_set(&av, QP_IS_GLOBAL,
				    !check->run->io->path.infiniband || qp_attr(&av, QP_HOP_LIMIT));
		try_address(check, &av);
	}
}

/* From ib_init_ah_attr_from_wc(). */
static void try_answer(struct header_check *check, const struct script_entry *sent)
{
	struct cm_headers expected = sent->headers;

	cm_header_set(&expected, CM_GRH_HOP_LIMIT, reported_hop_limit(check));
	/*
	 * Linux reads the traffic class where an IPv6 header has it, which IPv4 leaves undefined.
	 */
	if (!check->run->io->path.infiniband && cm_gid_is_ipv4(check->run->io->path.local_gid))
		cm_header_set(&expected, CM_GRH_TRAFFIC_CLASS, UNSET);
	try_path(check, expected);
}

bool headers_match(const struct script_run *run, const struct statement *statement,
		   const struct script_entry *entry, struct mismatch *mismatch)
{
	struct header_check check = { run, statement, entry, .fewest = UINT_MAX };
	const unsigned int allowed = ways_of(run, entry);

	EACH_EARLIER(cause, run, entry) {
		if (!history_concerns(cause, entry))
			continue;
		if (allowed & BY_ID)
			try_id(&check, cause);
		/* cm_lap_handler() points the id's address vector back along the LAP's path. */
		if (cause->kind == ENTRY_SENT &&
		    (allowed & BY_ANSWER || cause->mad.message == CM_LAP))
			try_answer(&check, cause);
	}
	if (check.fewest == UINT_MAX)
		try_path(&check, (struct cm_headers){ .known = 0 });
	if (check.fewest)
		*mismatch = check.mismatch;
	return !check.fewest;
}

/* The probe has shown that the path's own service level passes. */
static uint64_t if_unproved(const struct script_run *run, uint64_t sl)
{
	return sl == run->io->path.sl ? 0 : or_default(sl, 0);
}

/* A subnet manager may map a service level to VL15, on which a port discards all but SMPs. */
uint64_t script_run_silent_sl(const struct script_run *run)
{
	uint64_t ours = 0, theirs = 0;
	unsigned int connection;

	if (run->verdict != SCRIPT_MISSING || !run->io->path.infiniband || run->io->is_software ||
	    run->failed_statement >= run->script->statements.count)
		return 0;
	connection = run->script->statements.items[run->failed_statement].connection;
	EACH(entry, run->entries) {
		if (entry->connection != connection || entry->at_ns > run->failed_ns)
			continue;
		if (entry->kind == ENTRY_SENT) {
			ours = ours ? ours :
				      if_unproved(run, cm_header(&entry->headers, CM_LRH_SL));
			if (entry->mad.message == CM_REQ)
				theirs = if_unproved(run, cm_get(&entry->mad, CM_SL));
		} else if (entry->kind == ENTRY_EVENT) {
			ours = 0;
		} else if (entry->kind == ENTRY_HEARD && entry->mad.message != CM_REQ) {
			/* A REQ answers nothing: the kernel resends one whose REP was lost. */
			ours = theirs = 0;
		}
	}
	return ours ? ours : theirs;
}
