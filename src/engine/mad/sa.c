// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/mad/sa.h"

#include <arpa/inet.h>
#include <endian.h>
#include <infiniband/sa.h>
#include <string.h>

#include "cm/timers.h"
#include "os/system.h"

#define METHOD_GET 1
#define ATTRIBUTE_PATH_RECORD 0x35
#define STATUS_BUSY 0x0001
/* A port's kernel gives this status when no program there has registered for the class. */
#define STATUS_INVALID_FIELD 0x001c
#define QOS_CLASS_SHIFT 4
/* Each of the MTU, the rate and the lifetime follows a selector of two bits. */
#define WITHOUT_SELECTOR 0x3f

/* Which of a record's fields the query gives. */
enum component {
	WITH_SERVICE_ID = 3 << 0,
	WITH_DGID = 1 << 2,
	WITH_SGID = 1 << 3,
	WITH_DLID = 1 << 4,
	WITH_TRAFFIC_CLASS = 1 << 10,
	WITH_REVERSIBLE = 1 << 11,
	WITH_NUMBER_OF_PATHS = 1 << 12,
	WITH_PKEY = 1 << 13,
	WITH_QOS_CLASS = 1 << 14,
};

/* An SA MAD with one path record. Its numbers are big-endian. */
struct sa_mad {
	uint8_t base_version, class, class_version, method;
	uint16_t status, unused;
	uint64_t tid;
	uint16_t attribute;
	uint8_t rmpp_and_key[30];
	uint64_t components;
	struct ibv_path_record record;
};

_Static_assert(offsetof(struct sa_mad, record) == 56, "the layout is fixed");

int sa_compose_query(uint8_t mad[CM_MAD_BYTES], const struct cm_path *wanted,
		     const struct ib_target *target, uint16_t port, struct error *err)
{
	const bool by_qos_class = !wanted->by_gid && cm_gid_is_ipv4(wanted->remote_ip);
	const bool by_lid = target->lid != UNSET;
	struct sa_mad query = {
		.base_version = 1,
		.class = SA_CLASS,
		.class_version = SA_CLASS_VERSION,
		.method = METHOD_GET,
		.tid = system_random(),
		.attribute = htobe16(ATTRIBUTE_PATH_RECORD),
		.components = htobe64(WITH_SGID | WITH_REVERSIBLE | WITH_NUMBER_OF_PATHS |
				      WITH_PKEY | WITH_SERVICE_ID |
				      (by_qos_class ? WITH_QOS_CLASS : WITH_TRAFFIC_CLASS) |
				      (by_lid ? WITH_DLID : WITH_DGID)),
		.record = { .service_id = htobe64(cm_service_id(port)),
			    .pkey = htobe16(wanted->pkey),
			    .tclass = by_qos_class ? 0 : wanted->traffic_class,
			    .qosclass_sl =
				    htobe16((uint16_t)(by_qos_class ? wanted->traffic_class
									      << QOS_CLASS_SHIFT :
								      0)),
			    .dlid = htobe16(by_lid ? (uint16_t)target->lid : 0),
			    .reversible_numpath = IBV_PATH_RECORD_REVERSIBLE | 1 },
	};

	if (!by_lid &&
	    (!target->gid || inet_pton(AF_INET6, target->gid, query.record.dgid.raw) != 1))
		return error_set(
			err, STATUS_USAGE,
			"on InfiniBand, --bare needs the peer's port: give --lid or --gid");
	memcpy(query.record.sgid.raw, wanted->local_gid, CM_GID_BYTES);
	memset(mad, 0, CM_MAD_BYTES);
	memcpy(mad, &query, sizeof(query));
	return 0;
}

enum sa_answer sa_read_path(const uint8_t mad[CM_MAD_BYTES], struct cm_path *path)
{
	struct sa_mad answer;
	const struct ibv_path_record *record = &answer.record;

	memcpy(&answer, mad, sizeof(answer));
	if (be16toh(answer.status) & STATUS_BUSY)
		return SA_SILENT;
	if (answer.status)
		return be16toh(answer.status) & STATUS_INVALID_FIELD ? SA_ABSENT : SA_HAS_NO_PATH;
	memcpy(path->remote_gid, record->dgid.raw, CM_GID_BYTES);
	path->local_lid = be16toh(record->slid);
	path->remote_lid = be16toh(record->dlid);
	path->flow_label = be32toh(record->flowlabel_hoplimit) >> 8 & 0xfffff;
	path->hop_limit = (uint8_t)be32toh(record->flowlabel_hoplimit);
	path->subnet_local = path->hop_limit <= 1;
	path->traffic_class = record->tclass;
	path->pkey = be16toh(record->pkey);
	path->sl = be16toh(record->qosclass_sl) & 0xf;
	path->mtu = record->mtu & WITHOUT_SELECTOR;
	path->rate = record->rate & WITHOUT_SELECTOR;
	path->packet_lifetime =
		(uint8_t)min_u64(record->packetlifetime & WITHOUT_SELECTOR, CM_MAX_EXPONENT);
	return SA_GAVE_PATH;
}
