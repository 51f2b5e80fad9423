/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Asking InfiniBand's subnet administrator for a path: the two MADs, with no I/O. */
#ifndef CMSTRESS_ENGINE_MAD_SA_H
#define CMSTRESS_ENGINE_MAD_SA_H

#include "engine/mad/link.h"

#define SA_CLASS 3
#define SA_CLASS_VERSION 2

/*
 * Asks as rdma_cm does: from @wanted's local GID, in its partition, for the service of @port and
 * with its traffic class. Fails if @target names no port.
 */
int sa_compose_query(uint8_t mad[CM_MAD_BYTES], const struct cm_path *wanted,
		     const struct ib_target *target, uint16_t port, struct error *err);
/* Fills in @path, but for its IP addresses, if the answer is SA_GAVE_PATH. */
enum sa_answer sa_read_path(const uint8_t mad[CM_MAD_BYTES], struct cm_path *path);

#endif
