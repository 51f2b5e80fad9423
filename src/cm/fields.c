// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Where every field is in every message. The layouts are tables 106 to 120 of the InfiniBand
 * specification, as Linux has them in include/rdma/ibta_vol1_c12.h. That header counts bytes from
 * the end of the MAD's 24-byte header, and this table from its start.
 */
#include "cm/message.h"

/* Bits count from the top of their byte. */
#define BIT(message, byte, bit) [CM_##message] = (8 * (byte) + (bit) + 1)
#define AT(message, byte) BIT(message, byte, 0)
#define IN_ALL(byte)                                                                               \
	AT(REQ, byte), AT(MRA, byte), AT(REJ, byte), AT(REP, byte), AT(RTU, byte), AT(DREQ, byte), \
		AT(DREP, byte), AT(SIDR_REQ, byte), AT(SIDR_REP, byte), AT(LAP, byte),             \
		AT(APR, byte)
#define DEC CM_FORM_DECIMAL
#define HEX CM_FORM_HEX
#define ADDRESS CM_FORM_ADDRESS
#define DATA CM_FORM_DATA

/* clang-format off */
const struct cm_field_row cm_fields[CM_FIELD_COUNT] = {
	/* The header of every MAD (struct ib_mad_hdr). ECE keeps its options in the modifier. */
	[CM_BASE_VERSION] = { "base_version", DEC, 8, false, { IN_ALL(0) } },
	[CM_MGMT_CLASS] = { "class", DEC, 8, false, { IN_ALL(1) } },
	[CM_VERSION] = { "class_version", DEC, 8, false, { IN_ALL(2) } },
	[CM_METHOD] = { "method", DEC, 8, false, { IN_ALL(3) } },
	[CM_MAD_STATUS] = { "mad_status", HEX, 16, false, { IN_ALL(4) } },
	[CM_CLASS_SPECIFIC] = { "class_specific", HEX, 16, false, { IN_ALL(6) } },
	[CM_TID] = { "tid", HEX, 64, false, { IN_ALL(8) } },
	[CM_ATTRIBUTE] = { "attribute", HEX, 16, false, { IN_ALL(16) } },
	[CM_ATTRIBUTE_MODIFIER] = { "attribute_modifier", HEX, 32, false, { IN_ALL(20) } },

	/* Names: of the connection, of the service, and of the QP. */
	[CM_LOCAL_ID] = { "local_id", HEX, 32, true,
		{ AT(REQ, 24), AT(MRA, 24), AT(REJ, 24), AT(REP, 24), AT(RTU, 24), AT(DREQ, 24),
		  AT(DREP, 24), AT(LAP, 24), AT(APR, 24) } },
	[CM_REMOTE_ID] = { "remote_id", HEX, 32, true,
		{ AT(MRA, 28), AT(REJ, 28), AT(REP, 28), AT(RTU, 28), AT(DREQ, 28), AT(DREP, 28),
		  AT(LAP, 28), AT(APR, 28) } },
	[CM_REQUEST_ID] = { "request_id", HEX, 32, true, { AT(SIDR_REQ, 24), AT(SIDR_REP, 24) } },
	[CM_PORT_SPACE] = { "port_space", HEX, 48, false,
		{ AT(REQ, 32), AT(SIDR_REQ, 32), AT(SIDR_REP, 36) } },
	[CM_PORT] = { "port", DEC, 16, false, { AT(REQ, 38), AT(SIDR_REQ, 38), AT(SIDR_REP, 42) } },
	[CM_GUID] = { "guid", HEX, 64, false, { AT(REQ, 40), AT(REP, 52) } },
	[CM_QPN] = { "qpn", HEX, 24, true,
		{ AT(REQ, 56), AT(REP, 36), AT(DREQ, 32), AT(SIDR_REP, 32), AT(LAP, 36) } },
	[CM_PSN] = { "psn", HEX, 24, false, { AT(REQ, 68), AT(REP, 44) } },
	[CM_Q_KEY] = { "q_key", HEX, 32, false, { AT(REQ, 52), AT(REP, 32), AT(SIDR_REP, 44) } },
	[CM_EECN] = { "eecn", HEX, 24, false, { AT(REQ, 60), AT(REP, 40) } },
	[CM_REMOTE_EECN] = { "remote_eecn", HEX, 24, false, { AT(REQ, 64) } },
	[CM_RDC_EXISTS] = { "rdc_exists", DEC, 1, false, { BIT(REQ, 74, 4) } },

	/* What the two ends agree on. */
	[CM_RESPONDER_RESOURCES] = { "responder_resources", DEC, 8, false,
		{ AT(REQ, 59), AT(REP, 48) } },
	[CM_INITIATOR_DEPTH] = { "initiator_depth", DEC, 8, false, { AT(REQ, 63), AT(REP, 49) } },
	[CM_TRANSPORT] = { "transport", DEC, 2, false, { BIT(REQ, 67, 5) } },
	[CM_EXTENDED_TRANSPORT] = { "extended_transport", DEC, 3, false, { BIT(REQ, 75, 5) } },
	[CM_FLOW_CONTROL] = { "flow_control", DEC, 1, false, { BIT(REQ, 67, 7), BIT(REP, 50, 7) } },
	[CM_TIMEOUT] = { "timeout", DEC, 5, true, { AT(REQ, 71) } },
	[CM_REMOTE_TIMEOUT] = { "remote_timeout", DEC, 5, false, { AT(REQ, 67), AT(LAP, 39) } },
	[CM_RETRIES] = { "retries", DEC, 4, true, { AT(REQ, 75) } },
	[CM_ACK_TIMEOUT] = { "ack_timeout", DEC, 5, true, { AT(REQ, 119) } },
	[CM_ACK_DELAY] = { "ack_delay", DEC, 5, true, { AT(REP, 50) } },
	[CM_RETRY_COUNT] = { "retry_count", DEC, 3, false, { BIT(REQ, 71, 5) } },
	[CM_RNR_RETRY] = { "rnr_retry", DEC, 3, false, { BIT(REQ, 74, 5), AT(REP, 51) } },
	[CM_SRQ] = { "srq", DEC, 1, false, { BIT(REQ, 75, 4), BIT(REP, 51, 3) } },

	/* The primary path. */
	[CM_PKEY] = { "pkey", HEX, 16, false, { AT(REQ, 72), AT(SIDR_REQ, 28) } },
	[CM_MTU] = { "mtu", DEC, 4, false, { AT(REQ, 74) } },
	[CM_LOCAL_LID] = { "local_lid", DEC, 16, false, { AT(REQ, 76) } },
	[CM_REMOTE_LID] = { "remote_lid", DEC, 16, false, { AT(REQ, 78) } },
	[CM_LOCAL_GID] = { "local_gid", ADDRESS, 128, false, { AT(REQ, 80) } },
	[CM_REMOTE_GID] = { "remote_gid", ADDRESS, 128, false, { AT(REQ, 96) } },
	[CM_FLOW_LABEL] = { "flow_label", HEX, 20, false, { AT(REQ, 112) } },
	[CM_RATE] = { "rate", DEC, 6, false, { BIT(REQ, 115, 2) } },
	[CM_TRAFFIC_CLASS] = { "traffic_class", DEC, 8, false, { AT(REQ, 116) } },
	[CM_HOP_LIMIT] = { "hop_limit", DEC, 8, false, { AT(REQ, 117) } },
	[CM_SL] = { "sl", DEC, 4, false, { AT(REQ, 118) } },
	[CM_SUBNET_LOCAL] = { "subnet_local", DEC, 1, false, { BIT(REQ, 118, 4) } },

	/* The alternate path. */
	[CM_ALT_LOCAL_LID] = { "alt_local_lid", DEC, 16, false, { AT(REQ, 120), AT(LAP, 44) } },
	[CM_ALT_REMOTE_LID] = { "alt_remote_lid", DEC, 16, false, { AT(REQ, 122), AT(LAP, 46) } },
	[CM_ALT_LOCAL_GID] = { "alt_local_gid", ADDRESS, 128, false,
		{ AT(REQ, 124), AT(LAP, 48) } },
	[CM_ALT_REMOTE_GID] = { "alt_remote_gid", ADDRESS, 128, false,
		{ AT(REQ, 140), AT(LAP, 64) } },
	[CM_ALT_FLOW_LABEL] = { "alt_flow_label", HEX, 20, false, { AT(REQ, 156), AT(LAP, 80) } },
	[CM_ALT_RATE] = { "alt_rate", DEC, 6, false, { BIT(REQ, 159, 2), BIT(LAP, 85, 2) } },
	[CM_ALT_TRAFFIC_CLASS] = { "alt_traffic_class", DEC, 8, false,
		{ AT(REQ, 160), AT(LAP, 83) } },
	[CM_ALT_HOP_LIMIT] = { "alt_hop_limit", DEC, 8, false, { AT(REQ, 161), AT(LAP, 84) } },
	[CM_ALT_SL] = { "alt_sl", DEC, 4, false, { AT(REQ, 162), AT(LAP, 86) } },
	[CM_ALT_SUBNET_LOCAL] = { "alt_subnet_local", DEC, 1, false,
		{ BIT(REQ, 162, 4), BIT(LAP, 86, 4) } },
	[CM_ALT_ACK_TIMEOUT] = { "alt_ack_timeout", DEC, 5, false, { AT(REQ, 163), AT(LAP, 87) } },
	[CM_SAP_SUPPORTED] = { "sap_supported", DEC, 1, false, { BIT(REQ, 163, 5) } },
	[CM_FAILOVER] = { "failover", DEC, 2, false, { BIT(REP, 50, 5) } },

	/* ECE's vendor id. A reply has no room for it in one piece, and holds it byte by byte. */
	[CM_VENDOR_ID] = { "vendor_id", HEX, 24, false, { AT(REQ, 29) } },
	[CM_VENDOR_ID_HIGH] = { "vendor_id_high", HEX, 8, false,
		{ AT(REP, 39), AT(SIDR_REP, 30) } },
	[CM_VENDOR_ID_MIDDLE] = { "vendor_id_middle", HEX, 8, false,
		{ AT(REP, 43), AT(SIDR_REP, 31) } },
	[CM_VENDOR_ID_LOW] = { "vendor_id_low", HEX, 8, false, { AT(REP, 47), AT(SIDR_REP, 35) } },

	/* Answers. The length of the additional information has seven bits in a REJ alone. */
	[CM_ANSWERS] = { "answers", DEC, 2, true, { AT(MRA, 32), AT(REJ, 32) } },
	[CM_SERVICE_TIMEOUT] = { "service_timeout", DEC, 5, true, { AT(MRA, 33) } },
	[CM_REASON] = { "reason", DEC, 16, true, { AT(REJ, 34) } },
	[CM_STATUS] = { "status", DEC, 8, true, { AT(SIDR_REP, 28), AT(APR, 33) } },
	[CM_INFO_LENGTH] = { "info_length", DEC, 7, false, { AT(REJ, 33) } },
	[CM_INFO_BYTES] = { "info_bytes", DEC, 8, false, { AT(SIDR_REP, 29), AT(APR, 32) } },
	[CM_INFO] = { "info", HEX, 64, false, { AT(REJ, 36), AT(SIDR_REP, 48), AT(APR, 36) } },
	[CM_MORE_INFO] = { "more_info", DATA, 512, false,
		{ AT(REJ, 44), AT(SIDR_REP, 56), AT(APR, 44) } },
	[CM_PRIVATE_DATA] = { "private_data", DATA, 0, false,
		{ AT(REQ, 164), AT(MRA, 34), AT(REJ, 108), AT(REP, 60), AT(RTU, 32), AT(DREQ, 36),
		  AT(DREP, 32), AT(SIDR_REQ, 40), AT(SIDR_REP, 120), AT(LAP, 88), AT(APR, 108) } },

	/* rdma_cm's layer (struct cma_hdr). Bytes count from the start of the private data. */
	[CM_CMA_VERSION] = { "cma_version", DEC, 8, false, { AT(REQ, 0), AT(SIDR_REQ, 0) } },
	[CM_IP_VERSION] = { "ip_version", DEC, 4, false, { AT(REQ, 1), AT(SIDR_REQ, 1) } },
	[CM_SOURCE_PORT] = { "source_port", DEC, 16, false, { AT(REQ, 2), AT(SIDR_REQ, 2) } },
	[CM_SOURCE_IP] = { "source_ip", ADDRESS, 128, false, { AT(REQ, 4), AT(SIDR_REQ, 4) } },
	[CM_DESTINATION_IP] = { "destination_ip", ADDRESS, 128, false,
		{ AT(REQ, 20), AT(SIDR_REQ, 20) } },
	[CM_DATA] = { "data", DATA, 0, false,
		{ AT(REQ, 36), AT(MRA, 0), AT(REJ, 0), AT(REP, 0), AT(RTU, 0), AT(DREQ, 0),
		  AT(DREP, 0), AT(SIDR_REQ, 36), AT(SIDR_REP, 0), AT(LAP, 0), AT(APR, 0) } },
};
/* clang-format on */
