// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Packets from a peer, through the decoder and into a CM whose program does as the input says. */
#include "cm/compose.h"
#include "cm/machine.h"
#include "engine/mad/frame.h"
#include "engine/mad/sa.h"
#include "fuzz.h"

#define SLOTS 4
/* The input gives only the start of each packet, where the header and the names are. */
#define GIVEN_BYTES 64

static void on_send(void *context, const struct cm_outgoing *outgoing)
{
	struct cm_mad again;

	if (cm_decode(&again, outgoing->mad->bytes, CM_MAD_BYTES) != CM_DECODED ||
	    again.message != outgoing->mad->message)
		abort();
}

static void act_on(struct cm_machine *machine, const struct cm_event *event, uint8_t choice,
		   uint64_t now_ns)
{
	const uint32_t slot = event->slot == CM_NO_SLOT ? choice % SLOTS : event->slot;
	struct cm_mad rep;

	cm_mad_init(&rep, CM_REP);
	if (event->type == CM_EVENT_CONNECT_REQUEST && cm_adopt(machine, slot))
		cm_refuse(machine, CM_IF_REFUSED, NULL, 0);
	if (choice & 0x08)
		cm_reject(machine, slot, NULL, 0, now_ns);
	if (choice & 0x10)
		cm_accept(machine, slot, &rep, now_ns);
	if (choice & 0x20)
		cm_establish(machine, slot, now_ns);
	if (choice & 0x40)
		cm_disconnect(machine, slot, now_ns);
	if (choice & 0x80)
		cm_destroy(machine, slot);
}

static void parse_frames(const uint8_t *bytes, size_t length)
{
	struct parsed_frame frame;
	struct cm_mad mad;

	if (!frame_parse_roce(&frame, bytes, length) &&
	    !frame_parse_infiniband(&frame, bytes, length))
		return;
	if (frame.payload + frame.payload_length > bytes + length)
		abort();
	if (frame_is_for_cm(frame.payload, frame.payload_length))
		frame_decode(&mad, frame.payload, frame.payload_length);
}

void fuzz(char *text, size_t length)
{
	struct cm_machine machine;
	struct cm_path path = { .mtu = 0 };
	struct cm_event event;
	struct cm_mad mad;
	uint64_t now_ns = SECOND;

	if (cm_decode(&mad, text, length) == CM_DECODED)
		for (enum cm_field field = 0; field < CM_FIELD_COUNT; field++)
			if (cm_has(mad.message, field) && !cm_value_text(&mad, field).text[0])
				abort();
	parse_frames((const uint8_t *)text, length);
	cm_machine_init(&machine, SLOTS, 0, on_send, NULL);
	cm_compose_req(&mad, &path, 1);
	cm_connect(&machine, 0, 0, &mad, 0, now_ns);
	for (size_t at = 0; at + GIVEN_BYTES <= length; at += GIVEN_BYTES) {
		uint8_t bytes[CM_MAD_BYTES] = { 0 };

		memcpy(bytes, text + at, GIVEN_BYTES);
		sa_read_path(bytes, &path);
		if (cm_decode(&mad, bytes, sizeof(bytes)) != CM_DECODED)
			continue;
		cm_receive(&machine, bytes[5] & 1, &mad, now_ns, &event);
		act_on(&machine, &event, bytes[4], now_ns);
		for (now_ns += bytes[6] * SECOND; cm_expire(&machine, now_ns, &event);)
			act_on(&machine, &event, bytes[7], now_ns);
	}
	for (uint32_t slot = 0; slot < SLOTS; slot++)
		cm_destroy(&machine, slot);
	for (uint32_t slot = 0; slot < SLOTS; slot++)
		if (machine.buckets[slot])
			abort();
	cm_machine_free(&machine);
}
