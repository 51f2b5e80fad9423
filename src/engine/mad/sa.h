/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Asking InfiniBand's subnet administrator for a path: the two MADs, with no I/O. */
#ifndef CMSTRESS_ENGINE_MAD_SA_H
#define CMSTRESS_ENGINE_MAD_SA_H

#include "engine/mad/link.h"

#define SA_CLASS 3
#define SA_CLASS_VERSION 2

int sa_compose_query(uint8_t mad[CM_MAD_BYTES], const uint8_t *local_gid,
		     const struct ib_target *target, struct error *err);
/* Leaves the path's IP addresses as they are. */
int sa_read_path(const uint8_t mad[CM_MAD_BYTES], struct cm_path *path, struct error *err);

#endif
