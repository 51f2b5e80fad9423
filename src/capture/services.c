// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "capture/services.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>

#include "cm/cma_header.h"
#include "conn/private_data.h"

#define NVME_PORT 4420
/* IPoIB's service id has its QP number in the low 24 bits. Linux and RFC 4755 differ in the rest. */
#define IPOIB_QPN_BITS 24
#define IPOIB_SERVICE_LINUX (UINT64_C(0x10) << 56)
#define IPOIB_SERVICE_RFC (UINT64_C(0x01) << 56)

/* The start of struct nvme_rdma_cm_req, which is little-endian. */
struct nvme_request {
	uint16_t format, queue, receive_size, send_size, controller;
};

uint64_t service_port(const struct service *service)
{
	const uint64_t space = service->id >> 16;
	const bool has_port = space == CM_PORT_SPACE_TCP || space == CM_PORT_SPACE_IB;

	return has_port ? service->id & UINT16_MAX : UNSET;
}

static void learn_nvme(struct service *service, const uint8_t *data)
{
	struct nvme_request request;

	memcpy(&request, data, sizeof(request));
	if (request.format || !request.receive_size)
		return;
	service->data = REQUEST_NVME;
	service->nvme.queue = le16toh(request.queue);
	service->nvme.receive_size = le16toh(request.receive_size);
	service->nvme.send_size = le16toh(request.send_size);
	service->nvme.controller = le16toh(request.controller);
}

void service_learn(struct service *service, const struct dissected *request)
{
	const uint8_t *data = cm_bytes(&request->mad, CM_DATA);
	struct request_tag tag;

	if (service->data > REQUEST_OPAQUE || !dissected_has(request, CM_PORT))
		return;
	service->id = dissected_get(request, CM_PORT_SPACE) << 16 | dissected_get(request, CM_PORT);
	service->data = REQUEST_OPAQUE;
	if (service_port(service) == UNSET || !dissected_has(request, CM_DATA))
		return;
	if (private_data_read(data, cm_size(CM_REQ, CM_DATA), &tag)) {
		service->data = REQUEST_CMSTRESS;
		service->attempt = tag.attempt;
	} else if (memcmp(data, PRIVATE_DATA_CHALLENGE, sizeof(PRIVATE_DATA_CHALLENGE)) == 0) {
		service->data = REQUEST_ADDRESS_PROOF;
	} else if (service_port(service) == NVME_PORT) {
		learn_nvme(service, data);
	}
}

const char *service_name(const struct service *service)
{
	/* The port that each program uses unless it is told otherwise. */
	static const struct {
		uint16_t port;
		const char *name;
	} known[] = {
		{ 445, "SMB Direct" },
		{ 987, "Lustre" },
		{ 3260, "iSER" },
		{ NVME_PORT, "NVMe-oF" },
		{ 5445, "SMB Direct" },
		{ 7174, "rping" },
		{ 7471, "ucmatose or cmtime" },
		{ 18515, "perftest" },
		{ 18634, "RDS" },
		{ 20049, "NFS" },
	};
	const uint64_t without_qpn = service->id >> IPOIB_QPN_BITS << IPOIB_QPN_BITS;

	if (service->data == REQUEST_CMSTRESS)
		return "cmstress";
	if (without_qpn == IPOIB_SERVICE_LINUX || without_qpn == IPOIB_SERVICE_RFC)
		return "IPoIB";
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (known[i].port == service_port(service))
			return known[i].name;
	return "";
}

struct words service_title(const struct service *service)
{
	const char *name = service_name(service);
	struct words title = { "" };

	if (service->data == REQUEST_UNSEEN)
		return title;
	if (service_port(service) != UNSET)
		title = words_format("port %" PRIu64, service_port(service));
	else
		title = words_format("service ID 0x%016" PRIx64, service->id);
	if (*name)
		text_append(title.text, sizeof(title.text), " (%s)", name);
	return title;
}

struct words service_request_text(const struct service *service)
{
	if (service->data == REQUEST_CMSTRESS)
		return words_format("its attempt #%" PRIu64, service->attempt + 1);
	if (service->data != REQUEST_NVME)
		return (struct words){ "" };
	return words_format("queue %u, hrqsize %u, hsqsize %u, controller %#x", service->nvme.queue,
			    service->nvme.receive_size, service->nvme.send_size,
			    service->nvme.controller);
}

const char *service_reject_text(const struct service *service, const struct blob *data)
{
	char hex[BLOB_HEX_SIZE + 2] = "0x";

	if (data->length == strlen(PRIVATE_DATA_REPEAT) &&
	    memcmp(data->bytes, PRIVATE_DATA_REPEAT, data->length) == 0)
		return "the cmstress server had already received that attempt";
	units_hex(data, hex + 2);
	return service_port(service) == NVME_PORT ? explain_nvme_reject(hex) : NULL;
}
