// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cm/headers.h"

#include <inttypes.h>

const struct cm_header_row cm_header_rows[CM_HEADER_COUNT] = {
	[CM_LRH_SL] = { "lrh_sl", CM_FORM_DECIMAL, 15, true },
	[CM_HAS_GRH] = { "has_grh", CM_FORM_DECIMAL, 1, false },
	[CM_GRH_TRAFFIC_CLASS] = { "grh_traffic_class", CM_FORM_DECIMAL, UINT8_MAX, true },
	[CM_GRH_FLOW_LABEL] = { "grh_flow_label", CM_FORM_HEX, 0xfffff, true },
	[CM_GRH_HOP_LIMIT] = { "grh_hop_limit", CM_FORM_DECIMAL, UINT8_MAX, true },
	[CM_BTH_PKEY] = { "bth_pkey", CM_FORM_HEX, UINT16_MAX, false },
	[CM_DETH_Q_KEY] = { "deth_q_key", CM_FORM_HEX, UINT32_MAX, false },
	[CM_DETH_QPN] = { "deth_qpn", CM_FORM_HEX, 0xffffff, true },
};

void cm_header_set(struct cm_headers *headers, enum cm_header header, uint64_t value)
{
	headers->known &= ~(1U << header);
	headers->known |= (uint32_t)(value != UNSET) << header;
	headers->of[header] = (uint32_t)or_default(value, 0);
}

enum cm_header cm_header_named(const char *name)
{
	enum cm_header header = 0;

	while (header < CM_HEADER_COUNT && !text_same_name(cm_header_rows[header].name, name))
		header++;
	return header;
}

struct words cm_header_text(const struct cm_headers *headers, enum cm_header header)
{
	return words_format(cm_header_rows[header].form == CM_FORM_HEX ? "%#" PRIx32 : "%" PRIu32,
			    headers->of[header]);
}
