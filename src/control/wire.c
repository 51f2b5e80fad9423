// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "control/wire.h"

#include <inttypes.h>
#include <string.h>

#include "result/facts_codec.h"
#include "result/plan_codec.h"

/* In the order of enum order_type. The rest stay within a process. */
static const char *const order_names[] = { "connect", "expect_dreq", "disconnect",
					   "stop",    "abandon",     NULL };

json_t *wire_message(const char *type)
{
	return json_pack("{ss}", "type", type);
}

bool wire_is(const json_t *message, const char *type)
{
	return strcmp(doc_text(message, "type"), type) == 0;
}

json_t *wire_parse(const char *line, size_t length)
{
	json_t *message = json_loadb(line, length, 0, NULL);

	if (json_is_string(json_object_get(message, "type")))
		return message;
	json_decref(message);
	return NULL;
}

static int check_protocol(const json_t *message, const char *type, struct error *err)
{
	if (!wire_is(message, type))
		return error_set(err, STATUS_CANNOT_RUN, "expected a '%s' message", type);
	if (doc_count(message, "protocol") != WIRE_PROTOCOL)
		return error_set(err, STATUS_CANNOT_RUN,
				 "control protocol %" PRIu64
				 " is not supported: this end speaks %d",
				 doc_count(message, "protocol"), WIRE_PROTOCOL);
	return 0;
}

json_t *wire_hello(const struct hello *hello)
{
	return json_pack("{ss si so so so so sb}", "type", "hello", "protocol", WIRE_PROTOCOL,
			 "plan", plan_to_wire(&hello->plan), "listeners",
			 doc_of_count(hello->listeners), "job", doc_of_count(hello->job),
			 "rdma_addr", doc_of_text(hello->rdma_addr[0] ? hello->rdma_addr : NULL),
			 "dry", hello->dry);
}

int wire_read_hello(struct hello *hello, const json_t *message, struct error *err)
{
	if (check_protocol(message, "hello", err) ||
	    plan_from_json(&hello->plan, json_object_get(message, "plan"), err))
		return -1;
	hello->listeners = max_u64(doc_count(message, "listeners"), 1);
	hello->job = doc_count(message, "job");
	hello->dry = json_is_true(json_object_get(message, "dry"));
	text_copy(hello->rdma_addr, sizeof(hello->rdma_addr), doc_text(message, "rdma_addr"));
	if (hello->plan.bare)
		return error_set(err, STATUS_USAGE, "a bare run has no control channel");
	if (hello->listeners * hello->plan.workers > PLAN_MAX_LISTENERS)
		return error_set(err, STATUS_USAGE, "a run has at most %d listeners",
				 PLAN_MAX_LISTENERS);
	return 0;
}

json_t *wire_offer(const struct offer *offer)
{
	return json_pack("{ss si so so}", "type", "offer", "protocol", WIRE_PROTOCOL, "device",
			 device_to_json(&offer->device), "findings",
			 findings_to_json(&offer->findings));
}

int wire_read_offer(struct offer *offer, const json_t *message, struct error *err)
{
	if (check_protocol(message, "offer", err))
		return -1;
	device_from_json(&offer->device, json_object_get(message, "device"));
	findings_from_json(&offer->findings, json_object_get(message, "findings"));
	if (offer->device.ack_delay > 31)
		return error_set(err, STATUS_CANNOT_RUN, "it named no ACK delay from 0 to 31");
	return 0;
}

json_t *wire_ready(const struct ready *ready)
{
	json_t *ports = json_array();

	for (size_t i = 0; i < ready->port_count; i++)
		json_array_append_new(ports, json_integer(ready->ports[i]));
	return json_pack("{ss so so}", "type", "ready", "token", doc_of_count(ready->token),
			 "ports", ports);
}

int wire_read_ready(struct ready *ready, const json_t *message, struct error *err)
{
	const json_t *ports = json_object_get(message, "ports");

	if (!wire_is(message, "ready"))
		return error_set(err, STATUS_CANNOT_RUN, "expected a 'ready' message");
	ready->token = doc_count(message, "token");
	ready->port_count = min_u64(json_array_size(ports), COUNT_OF(ready->ports));
	for (size_t i = 0; i < ready->port_count; i++) {
		const uint64_t port = doc_whole(json_array_get(ports, i));

		if (!port || port > UINT16_MAX)
			return error_set(err, STATUS_CANNOT_RUN,
					 "it named an RDMA port outside 1-65535");
		ready->ports[i] = (uint16_t)port;
	}

	return 0;
}

json_t *wire_error(const struct error *err)
{
	return json_pack("{ss si so sb}", "type", "error", "protocol", WIRE_PROTOCOL, "text",
			 doc_of_text(err->text), "unsupported", err->unsupported);
}

void wire_read_error(struct error *err, const json_t *message)
{
	error_set(err, STATUS_CANNOT_RUN, "%s", doc_text(message, "text"));
	err->unsupported = json_is_true(json_object_get(message, "unsupported"));
}

json_t *wire_order(const struct order *order)
{
	return json_pack("{ss ss so}", "type", "order", "order", order_names[order->type], "value",
			 doc_of_count(order->value));
}

bool wire_read_order(struct order *order, const json_t *message)
{
	const int type = text_find(order_names, doc_text(message, "order"));

	*order = (struct order){
		.type = (enum order_type)(type < 0 ? 0 : type),
		.value = type == ORDER_ABANDON ? OUTCOME_PEER_CLOSED : doc_count(message, "value"),
	};
	return type >= 0;
}

/*
 * A record is a list of whole numbers. One walk serves for both directions, so
 * they cannot disagree. A list may end early: what is missing is 0.
 */
struct walk {
	json_t *out;
	const json_t *in;
	size_t at;
	bool bad;
};

static uint64_t pass(struct walk *walk, uint64_t value, uint64_t most)
{
	if (walk->out) {
		json_array_append_new(walk->out, doc_of_count(value));
		return value;
	}
	value = walk->at < json_array_size(walk->in) ?
			doc_whole(json_array_get(walk->in, walk->at++)) :
			0;
	walk->bad |= value > most;
	return value > most ? 0 : value;
}

static void pass_u8(struct walk *walk, uint8_t *value, unsigned int count)
{
	*value = (uint8_t)pass(walk, *value, count - 1);
}

static void pass_u32(struct walk *walk, uint32_t *value)
{
	*value = (uint32_t)pass(walk, *value, UINT32_MAX);
}

static void pass_time(struct walk *walk, uint64_t *ns)
{
	*ns = pass(walk, divide_up(*ns, US), UINT64_C(1) << 50) * US;
}

static void pass_sends(struct walk *walk, struct sends *sends)
{
	pass_u32(walk, &sends->count);
	pass_u32(walk, &sends->limit);
	pass_time(walk, &sends->first_ns);
	pass_time(walk, &sends->last_ns);
	pass_time(walk, &sends->least_gap_ns);
	pass_time(walk, &sends->most_gap_ns);
}

static void pass_record(struct walk *walk, struct record *record)
{
	struct half *half = &record->half;

	pass_u32(walk, &half->slot);
	half->attempt = pass(walk, half->attempt, UINT64_C(1) << 53);
	half->flags = (uint16_t)pass(walk, half->flags, UINT16_MAX);
	half->faults = (uint16_t)pass(walk, half->faults, UINT16_MAX);
	pass_u8(walk, &half->outcome, OUTCOME_COUNT);
	pass_u8(walk, &half->phase, PHASE_COUNT);
	pass_u8(walk, &half->cause, CAUSE_COUNT);
	pass_u8(walk, &half->action, ACTION_COUNT);
	half->status = (int32_t)(uint32_t)pass(walk, (uint32_t)half->status, UINT32_MAX);
	pass_u32(walk, &half->qpn);
	pass_u32(walk, &half->sent);
	pass_u32(walk, &half->verified);
	pass_u32(walk, &half->interval_ms);
	pass_u32(walk, &half->timewait_ms);
	for (int mark = 0; mark < MARK_COUNT; mark++)
		pass_time(walk, &half->at_ns[mark]);
	if (!(half->flags & HALF_TRACED))
		return;
	pass_sends(walk, &record->traced.handshake);
	pass_sends(walk, &record->traced.dreq);
	pass_u32(walk, &record->traced.dreq_repeats);
	pass_u32(walk, &record->traced.from_timewait);
	pass_u32(walk, &record->traced.stateless);
}

json_t *wire_record(const struct record *record)
{
	struct walk walk = { .out = json_array() };
	struct record copy = *record;

	if (walk.out)
		pass_record(&walk, &copy);
	return walk.out;
}

bool wire_read_record(struct record *record, const json_t *entry)
{
	struct walk walk = { .in = entry };

	*record = (struct record){ 0 };
	pass_record(&walk, record);
	return json_array_size(entry) >= 2 && !walk.bad;
}

json_t *wire_done(uint32_t slot, uint64_t attempt)
{
	return json_pack("[II]", (json_int_t)slot, (json_int_t)attempt);
}

bool wire_read_done(uint32_t *slot, uint64_t *attempt, const json_t *entry)
{
	const uint64_t wide_slot = doc_whole(json_array_get(entry, 0));

	*slot = (uint32_t)wide_slot;
	*attempt = doc_whole(json_array_get(entry, 1));
	return wide_slot <= UINT32_MAX && *attempt != UNSET;
}
