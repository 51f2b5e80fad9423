/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which RDMA device and port serve a local address. */
#ifndef CMSTRESS_ENGINE_RDMACM_DEVICE_H
#define CMSTRESS_ENGINE_RDMACM_DEVICE_H

#include <sys/socket.h>

#include "host/facts.h"

/* Fails, saying how to get a device, if librdmacm finds none. */
int device_require_any(struct error *err);
/*
 * Fills in the device's part of @facts. Returns a negative errno if no device
 * has the address, and -ENXIO if one has but cannot be opened. From the first
 * call on, the process keeps the device open.
 */
int device_describe(const struct sockaddr *address, struct device_facts *facts);

#endif
