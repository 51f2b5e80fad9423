/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Message contents, which differ by run, attempt, direction and sequence number. */
#ifndef CMSTRESS_CONN_PAYLOAD_H
#define CMSTRESS_CONN_PAYLOAD_H

#include "base/base.h"

uint64_t payload_key(uint64_t token, uint64_t attempt, enum role sender, uint32_t sequence);
void payload_fill(uint8_t *bytes, size_t size, uint64_t key);
bool payload_matches(const uint8_t *bytes, size_t size, uint64_t key);

#endif
