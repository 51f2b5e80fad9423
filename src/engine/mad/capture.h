/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Writes CM messages for Wireshark, with the headers that they would have on the wire. */
#ifndef CMSTRESS_ENGINE_MAD_CAPTURE_H
#define CMSTRESS_ENGINE_MAD_CAPTURE_H

#include "engine/mad/frame.h"
#include "facts/facts.h"

struct capture;

/* Fails if libpcap was built out. */
int capture_require(struct error *err);
/*
 * For a server, before it forks: locks the file until the server and all its runs have ended.
 * The packets that an earlier server left in the file stay.
 */
int capture_reserve(const char *path, struct error *err);
/* Adds to the file, so that the runs of a sweep or a server can share one. */
struct capture *capture_open(const char *path, enum transport transport, struct error *err);
void capture_add(struct capture *capture, const struct frame *frame);
/* Returns 0, or the errno for which packets are missing. */
int capture_close(struct capture *capture);

#endif
