/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The fields of the headers in front of a MAD. On RoCE v2 the IP header is the GRH. */
#ifndef CMSTRESS_CM_HEADERS_H
#define CMSTRESS_CM_HEADERS_H

#include "base/units.h"
#include "cm/message.h"

/* The UDP port of RoCE v2. */
#define ROCE_PORT 4791

enum cm_header {
	CM_LRH_SL,
	CM_HAS_GRH,
	CM_GRH_TRAFFIC_CLASS,
	CM_GRH_FLOW_LABEL,
	CM_GRH_HOP_LIMIT,
	CM_BTH_PKEY,
	CM_DETH_Q_KEY,
	CM_DETH_QPN, /* the sender's */
	CM_HEADER_COUNT,
};

/* The struct starts as all zeros, with nothing known. No link shows every field. */
struct cm_headers {
	uint32_t known; /* a bit for each field */
	uint32_t of[CM_HEADER_COUNT];
};

struct cm_header_row {
	const char *name;
	enum cm_form form;
	uint32_t largest;
	bool can_vary; /* a packet with another value still reaches the same CM */
};

extern const struct cm_header_row cm_header_rows[CM_HEADER_COUNT];

/* Returns UNSET for a field that is not known. */
static inline uint64_t cm_header(const struct cm_headers *headers, enum cm_header header)
{
	return headers->known >> header & 1 ? headers->of[header] : UNSET;
}

/* A @value of UNSET makes the field unknown. */
void cm_header_set(struct cm_headers *headers, enum cm_header header, uint64_t value);
/* Returns CM_HEADER_COUNT if no field has that name. */
enum cm_header cm_header_named(const char *name);
struct words cm_header_text(const struct cm_headers *headers, enum cm_header header);

#endif
