/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Shared by the files that make up a talk. Nothing else includes this. */
#ifndef CMSTRESS_TALK_TALK_STEPS_H
#define CMSTRESS_TALK_TALK_STEPS_H

#include "talk/talk.h"

/* What a statement expected, beside what came. */
struct mismatch {
	struct words expected, observed;
};

/* talk_packets.c */
void packets_name_connections(struct talk *talk, uint64_t serial);
void packets_compose(struct talk *talk, const struct cue *cue, struct cm_mad *mad, uint64_t now_ns);
/* Takes from the kernel's packet what later ones are made from and checked against. */
void packets_learn(struct connection *connection, const struct cm_mad *mad);

/* talk_match.c: whether the entry, which is of the right kind, is what the cue expects. Its time aside. */
bool match_entry(const struct talk *talk, const struct cue *cue, const struct entry *entry,
		 struct mismatch *mismatch);
struct words match_subject(const struct cue *cue);

#endif
