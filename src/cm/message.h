/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The CM's eleven messages, as 256-byte MADs. One table of fields, in fields.c, is enough to read,
 * write and print them all.
 */
#ifndef CMSTRESS_CM_MESSAGE_H
#define CMSTRESS_CM_MESSAGE_H

#include "base/text.h"

#define CM_MAD_BYTES 256
#define CM_GID_BYTES 16
#define CM_CLASS 7
#define CM_CLASS_VERSION 2
#define CM_METHOD_SEND 3
#define CM_QP 1
#define CM_QKEY 0x80010000U

/* In the order of their attribute ids, which start at CM_ATTRIBUTE_REQ. */
enum cm_message {
	CM_REQ,
	CM_MRA,
	CM_REJ,
	CM_REP,
	CM_RTU,
	CM_DREQ,
	CM_DREP,
	CM_SIDR_REQ,
	CM_SIDR_REP,
	CM_LAP,
	CM_APR,
	CM_MESSAGE_COUNT
};
/* The messages before this one open and close a connection. */
#define CM_CONNECTION_MESSAGES CM_SIDR_REQ
#define CM_ATTRIBUTE_REQ 0x10

/* The values of the field CM_ANSWERS, in an MRA or a REJ. */
enum cm_answered { CM_ANSWERS_REQ, CM_ANSWERS_REP, CM_ANSWERS_OTHER };

extern const char *const cm_answered_names[];

enum cm_reason {
	CM_REASON_TIMEOUT = 4,
	CM_REASON_NO_LISTENER = 8,
	CM_REASON_STALE = 10,
	CM_REASON_INVALID_GID = 12,
	CM_REASON_INVALID_ALT_GID = 18,
	CM_REASON_CONSUMER = 28,
};

/* The status of a SIDR_REP. These are the three that Linux sends. */
enum cm_sidr_status { CM_SIDR_SUCCESS, CM_SIDR_UNSUPPORTED, CM_SIDR_REJECT };

/* "Local" and "remote" are as the sender sees them. */
enum cm_field {
	CM_BASE_VERSION,
	CM_MGMT_CLASS,
	CM_VERSION,
	CM_METHOD,
	CM_MAD_STATUS,
	CM_CLASS_SPECIFIC,
	CM_TID,
	CM_ATTRIBUTE,
	CM_ATTRIBUTE_MODIFIER,
	CM_LOCAL_ID,
	CM_REMOTE_ID,
	CM_REQUEST_ID,
	CM_PORT_SPACE,
	CM_PORT,
	CM_GUID,
	CM_QPN,
	CM_PSN,
	CM_Q_KEY,
	CM_EECN,
	CM_REMOTE_EECN,
	CM_RDC_EXISTS,
	CM_RESPONDER_RESOURCES,
	CM_INITIATOR_DEPTH,
	CM_TRANSPORT,
	CM_EXTENDED_TRANSPORT,
	CM_FLOW_CONTROL,
	CM_TIMEOUT,
	CM_REMOTE_TIMEOUT,
	CM_RETRIES,
	CM_ACK_TIMEOUT,
	CM_ACK_DELAY,
	CM_RETRY_COUNT,
	CM_RNR_RETRY,
	CM_SRQ,
	CM_PKEY,
	CM_MTU,
	CM_LOCAL_LID,
	CM_REMOTE_LID,
	CM_LOCAL_GID,
	CM_REMOTE_GID,
	CM_FLOW_LABEL,
	CM_RATE,
	CM_TRAFFIC_CLASS,
	CM_HOP_LIMIT,
	CM_SL,
	CM_SUBNET_LOCAL,
	CM_ALT_LOCAL_LID,
	CM_ALT_REMOTE_LID,
	CM_ALT_LOCAL_GID,
	CM_ALT_REMOTE_GID,
	CM_ALT_FLOW_LABEL,
	CM_ALT_RATE,
	CM_ALT_TRAFFIC_CLASS,
	CM_ALT_HOP_LIMIT,
	CM_ALT_SL,
	CM_ALT_SUBNET_LOCAL,
	CM_ALT_ACK_TIMEOUT,
	CM_SAP_SUPPORTED,
	CM_FAILOVER,
	CM_VENDOR_ID,
	CM_VENDOR_ID_HIGH,
	CM_VENDOR_ID_MIDDLE,
	CM_VENDOR_ID_LOW,
	CM_ANSWERS,
	CM_SERVICE_TIMEOUT,
	CM_REASON,
	CM_STATUS,
	CM_INFO_LENGTH,
	CM_INFO_BYTES,
	CM_INFO,
	CM_MORE_INFO,
	CM_PRIVATE_DATA,
	/* From here on, the fields are rdma_cm's, and lie inside CM_PRIVATE_DATA. */
	CM_CMA_VERSION,
	CM_IP_VERSION,
	CM_SOURCE_PORT,
	CM_SOURCE_IP,
	CM_DESTINATION_IP,
	CM_DATA, /* what the program gave: all of the private data that follows the header */
	CM_FIELD_COUNT,
};

enum cm_form {
	CM_FORM_DECIMAL,
	CM_FORM_HEX,
	CM_FORM_ADDRESS, /* 16 bytes */
	CM_FORM_DATA, /* bytes */
};

struct cm_field_row {
	const char *name;
	enum cm_form form;
	uint16_t bits; /* 0 for data that reaches to the end of the MAD */
	bool brief; /* shown in a message's short description */
	/*
	 * One more than the number of its first bit in each message, or 0 where it is absent. The
	 * CM's fields count from the start of the MAD, and rdma_cm's from that of the private data.
	 */
	uint16_t first_bit[CM_MESSAGE_COUNT];
};

/* @message stays as it is if a test overwrites the attribute id. */
struct cm_mad {
	enum cm_message message;
	uint8_t bytes[CM_MAD_BYTES];
};

enum cm_decoded { CM_DECODED, CM_SHORT, CM_FOREIGN };

extern const struct cm_field_row cm_fields[CM_FIELD_COUNT];
/* "req", as in options and keys; and "REQ", as in prose. */
extern const char *const cm_message_names[], *const cm_message_titles[];

/* "a REQ" or "an RTU". */
struct words cm_message_with_article(enum cm_message message);

/* Makes a MAD with the header of @message, and zeros in every other field. */
void cm_mad_init(struct cm_mad *mad, enum cm_message message);
/* Fills in @mad even if the bytes are not a CM message. Bytes that are missing become zeros. */
enum cm_decoded cm_decode(struct cm_mad *mad, const void *bytes, size_t length);

static inline bool cm_has(enum cm_message message, enum cm_field field)
{
	return cm_fields[field].first_bit[message];
}

static inline bool cm_is_rdma_cm_field(enum cm_field field)
{
	return field > CM_PRIVATE_DATA;
}

static inline bool cm_is_number(enum cm_field field)
{
	return cm_fields[field].form == CM_FORM_DECIMAL || cm_fields[field].form == CM_FORM_HEX;
}

/* A field that the message lacks reads as 0, and ignores writes. Excess bits are cut off. */
uint64_t cm_get(const struct cm_mad *mad, enum cm_field field);
void cm_set(struct cm_mad *mad, enum cm_field field, uint64_t value);
uint64_t cm_largest(enum cm_field field);
/* How many bytes of the MAD it takes to hold all of a field. The message must have the field. */
size_t cm_field_end(enum cm_message message, enum cm_field field);

/* The next three functions are for addresses and data. The message must have the field. */
size_t cm_size(enum cm_message message, enum cm_field field);
const uint8_t *cm_bytes(const struct cm_mad *mad, enum cm_field field);
/* Takes what fits, and fills the rest with zeros. */
void cm_set_bytes(struct cm_mad *mad, enum cm_field field, const void *bytes, size_t length);

/* Sets the bits of @mask that no field of the message covers. A sender must leave those 0. */
void cm_reserved_bits(enum cm_message message, uint8_t mask[CM_MAD_BYTES]);

/* Returns CM_FIELD_COUNT if no field has that name. */
enum cm_field cm_field_named(const char *name);
struct words cm_number_text(enum cm_field field, uint64_t value);
struct words cm_value_text(const struct cm_mad *mad, enum cm_field field);
/* Such as "DREQ local_id=0x2a remote_id=0x51 qpn=0x11". */
void cm_describe(const struct cm_mad *mad, char *text, size_t size);

#endif
