// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/explain.h"

#include <errno.h>
#include <string.h>

#define APPEND(text, ...) text_append(text, EXPLAIN_SIZE, __VA_ARGS__)

/* The CM's reject codes, as in the kernel's enum ib_cm_rej_reason. */
static const char *const reject_reasons[] = {
	[1] = "no QP available",
	[2] = "no EE context available",
	[3] = "no resources",
	[4] = "timeout: the other end gave up on its request",
	[5] = "unsupported request",
	[6] = "invalid communication ID",
	[7] = "invalid communication instance",
	[8] = "invalid service ID: nothing listens on that port and device",
	[9] = "invalid transport type",
	[10] = "stale connection: that QP number is already connected",
	[11] = "the RD channel does not exist",
	[12] = "invalid GID: the server could not build a path back",
	[13] = "invalid LID",
	[14] = "invalid service level",
	[15] = "invalid traffic class",
	[16] = "invalid hop limit",
	[17] = "invalid packet rate",
	[18] = "invalid alternate GID",
	[19] = "invalid alternate LID",
	[20] = "invalid alternate service level",
	[21] = "invalid alternate traffic class",
	[22] = "invalid alternate hop limit",
	[23] = "invalid alternate packet rate",
	[24] = "port and CM redirection",
	[25] = "port redirection",
	[26] = "invalid MTU",
	[27] = "too few responder resources",
	[28] = "consumer: the other end's program or its rdma_cm refused it, or its "
	       "cm_id was destroyed",
	[29] = "invalid RNR retry count",
	[30] = "duplicate local communication ID",
	[31] = "unsupported class version",
	[32] = "invalid flow label",
	[33] = "invalid alternate flow label",
	[35] = "vendor option not supported",
};

/* By enum ibv_wc_status, whose values are part of the kernel's ABI. */
static const char *const completion_errors[] = {
	[1] = "IBV_WC_LOC_LEN_ERR: a message was longer than its receive buffer",
	[2] = "IBV_WC_LOC_QP_OP_ERR: the QP could not use a work request (Soft-RoCE reports a bad "
	      "key this way); the sender sees a remote operation error",
	[3] = "IBV_WC_LOC_EEC_OP_ERR",
	[4] = "IBV_WC_LOC_PROT_ERR: a buffer lay outside its key's memory region; a peer that "
	      "sends to that buffer sees a remote operation error",
	[5] = "IBV_WC_WR_FLUSH_ERR: the QP entered the error state before any disconnect",
	[6] = "IBV_WC_MW_BIND_ERR",
	[7] = "IBV_WC_BAD_RESP_ERR: the other end sent an unexpected response",
	[8] = "IBV_WC_LOC_ACCESS_ERR: an incoming write violated a buffer's protection",
	[9] = "IBV_WC_REM_INV_REQ_ERR: the other end found the request invalid, often too long",
	[10] = "IBV_WC_REM_ACCESS_ERR: the other end refused the key or address",
	[11] = "IBV_WC_REM_OP_ERR: the other end could not complete its receive, usually for a "
	       "local protection error there",
	[12] = "IBV_WC_RETRY_EXC_ERR: no ACK came: packets are lost, the other QP is gone, or -a "
	       "is "
	       "too short",
	[13] = "IBV_WC_RNR_RETRY_EXC_ERR: the other end had no receive posted",
	[14] = "IBV_WC_LOC_RDD_VIOL_ERR",
	[15] = "IBV_WC_REM_INV_RD_REQ_ERR",
	[16] = "IBV_WC_REM_ABORT_ERR: the other end aborted the operation",
	[17] = "IBV_WC_INV_EECN_ERR",
	[18] = "IBV_WC_INV_EEC_STATE_ERR",
	[19] = "IBV_WC_FATAL_ERR: the device failed",
	[20] = "IBV_WC_RESP_TIMEOUT_ERR: an answer came too late",
	[21] = "IBV_WC_GENERAL_ERR: see the kernel log",
};

static const char *named(const char *const *names, size_t count, int32_t code)
{
	return code > 0 && (size_t)code < count && names[code] ? names[code] : "not known";
}

const char *explain_reject(int32_t reason)
{
	return named(reject_reasons, COUNT_OF(reject_reasons), reason);
}

/* NVMe over Fabrics rejects with a record format of 0 and a status, each of two bytes. */
const char *explain_nvme_reject(const char *private_data)
{
	static const char *const reasons[] = {
		"the private data has the wrong length",
		"the record format is not known",
		"the queue ID is not valid",
		"the host's send queue size is not valid",
		"the host's receive queue size is not valid",
		"the target has no resources",
		"the initiator depth (IRD) is not valid",
		"the responder resources (ORD) are not valid",
		"the controller ID is not valid",
	};

	for (size_t i = 0; i < COUNT_OF(reasons); i++)
		if (strcmp(private_data, words_format("0x0000%02zx", i + 1).text) == 0)
			return reasons[i];
	return NULL;
}

static const char *errno_text(int32_t status)
{
	return strerror(status < 0 && status > -4096 ? -status : status);
}

static void explain_event(const struct conn_record *record, bool over_tcp, char *text)
{
	if (record->outcome == OUTCOME_REJECTED && record->status > 0)
		APPEND(text, "reject %d, %s", record->status, explain_reject(record->status));
	else if (record->outcome == OUTCOME_DREQ_TIMEOUT && over_tcp)
		APPEND(text, "the close failed: %s", errno_text(record->status));
	else if (record->outcome == OUTCOME_DREQ_TIMEOUT)
		APPEND(text, "the CM gave up on its DREQ: no DREP came");
	else if (record->outcome == OUTCOME_DEVICE_REMOVED)
		APPEND(text, "the RDMA device was removed");
	else if (record->outcome == OUTCOME_UNREACHABLE && record->phase > PHASE_CONNECT &&
		 !over_tcp)
		APPEND(text,
		       "UNREACHABLE on an established connection: on RoCE, the neighbour's MAC "
		       "address changed");
	else if (record->outcome == OUTCOME_UNREACHABLE && record->status == -ETIMEDOUT)
		APPEND(text, "the CM gave up on the handshake: no answer came");
	else
		APPEND(text, "the kernel reported %s: %s", outcome_names[record->outcome],
		       errno_text(record->status));
}

static void explain_record(const struct conn_record *record, bool over_tcp, char *text)
{
	switch ((enum cause)record->cause) {
	case CAUSE_EVENT:
		explain_event(record, over_tcp, text);
		break;
	case CAUSE_CALL:
		APPEND(text, "%s failed: %s", action_names[record->action],
		       errno_text(record->status));
		break;
	case CAUSE_DEADLINE:
		APPEND(text, record->phase == PHASE_DATA ?
				     "a message did not arrive, or its send did not complete" :
				     "cmstress's timeout passed with no event from the kernel");
		break;
	case CAUSE_COMPLETION:
		APPEND(text, "completion status %d, %s", record->status,
		       named(completion_errors, COUNT_OF(completion_errors), record->status));
		break;
	case CAUSE_PAYLOAD:
		APPEND(text, "message %d had the wrong length or contents", record->status);
		break;
	case CAUSE_EARLY_DREQ:
		APPEND(text, "disconnected earlier than the run's options allow");
		break;
	case CAUSE_PEER_ENDED:
		APPEND(text, "the other end finished, but no CM event reported that");
		break;
	case CAUSE_CONTROL_LOST:
		APPEND(text, "contact with the other end was lost, or it gave up the run");
		break;
	case CAUSE_TIMEWAIT_EARLY:
		APPEND(text, "timewait ended before its predicted %u ms", record->timewait_ms);
		break;
	case CAUSE_TIMEWAIT_MISSING:
		APPEND(text, "TIMEWAIT_EXIT never came");
		break;
	case CAUSE_PLANNED:
		APPEND(text, "%s on purpose, as the run's options asked",
		       outcome_names[record->outcome]);
		break;
	case CAUSE_STOPPED:
		APPEND(text, "the run was stopped");
		break;
	case CAUSE_STUCK:
		APPEND(text, "left unfinished, because a call into the RDMA stack did not return");
		break;
	case CAUSE_WITHDRAWN:
		APPEND(text, "its program stopped waiting, and withdrew the REQ");
		break;
	case CAUSE_NONE:
	case CAUSE_COUNT:
		APPEND(text, "%s", outcome_names[record->outcome]);
		break;
	}
}

void explain_conn_result(const struct conn_result *conn, char text[EXPLAIN_SIZE])
{
	text[0] = '\0';
	for (unsigned int i = 0; i < ROLE_COUNT; i++) {
		const enum role role = (conn->decided_by + i) % ROLE_COUNT;

		if (!conn_result_has(conn, role) || conn->end[role].record.outcome == OUTCOME_OK)
			continue;
		APPEND(text, "%s%s: ", *text ? "; " : "", role_names[role]);
		explain_record(&conn->end[role].record, conn->over_tcp, text);
	}
	if (conn->other_record_lost && !*text)
		APPEND(text, "the client saw no failure, but the server's record never came");
}
