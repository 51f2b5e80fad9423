// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rdma_cm puts no header before the private data of an id that is bound to a GID, so we do. */
#include <string.h>

#include "engine/rdmacm/parts.h"

#define SOURCE_PORT_AT 2

void ip_header_add(struct rdma_conn_param *param, uint16_t port, struct padded_data *padded)
{
	const size_t length =
		min_u64(param->private_data_len, sizeof(*padded) - CM_IP_HEADER_BYTES);

	*padded =
		(struct padded_data){ { [SOURCE_PORT_AT] = (uint8_t)(port >> 8), (uint8_t)port } };
	if (length)
		memcpy(padded->bytes + CM_IP_HEADER_BYTES, param->private_data, length);
	param->private_data = padded->bytes;
	param->private_data_len = (uint8_t)(CM_IP_HEADER_BYTES + length);
}

uint16_t ip_header_strip(struct rdma_conn_param *param)
{
	const uint8_t *header = param->private_data;

	if (!header || param->private_data_len < CM_IP_HEADER_BYTES)
		return 0;
	param->private_data = header + CM_IP_HEADER_BYTES;
	param->private_data_len -= CM_IP_HEADER_BYTES;
	return (uint16_t)(header[SOURCE_PORT_AT] << 8 | header[SOURCE_PORT_AT + 1]);
}
