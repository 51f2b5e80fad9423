/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Reserves made-up QP numbers for --no-qp. A REQ with a number that is already connected makes the
 * peer disconnect the older connection. So the numbers come from the top of the range, far from
 * those that a device allocates, and no two runs or roles on a host get the same ones. That
 * includes runs in other containers, which can share a device.
 */
#ifndef CMSTRESS_OS_QPN_RANGE_H
#define CMSTRESS_OS_QPN_RANGE_H

#include "base/base.h"

#define QPN_RANGE_LOWEST 0x400000

struct qpn_range {
	uint32_t base;
	int *locks;
	size_t count;
};

int qpn_range_reserve(struct qpn_range *range, uint64_t numbers, struct error *err);
void qpn_range_release(struct qpn_range *range);

#endif
