// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Draws the packets of a flow. */
#include <stdlib.h>

#include "capture/records.h"
#include "result/lines.h"

static void describe_request(struct line *text, const struct flow *flow)
{
	const struct words title = service_title(&flow->service);
	const struct words data = service_request_text(&flow->service);

	if (title.text[0])
		LINE_APPEND(*text, " for %s", title.text);
	if (data.text[0])
		LINE_APPEND(*text, ", %s", data.text);
}

static struct line describe(const struct flow *flow, const struct flow_packet *packet)
{
	const bool is_first = packet == flow_first(flow, packet->sender, 1U << packet->message);
	struct line text = line_format("%s", cm_message_titles[packet->message]);

	if (packet->flags & PACKET_STRAY)
		LINE_APPEND(text, ", for a server ID that the client does not use");
	else if (!is_first)
		LINE_APPEND(text, " again");
	else if (packet->message == CM_REQ)
		describe_request(&text, flow);
	else if (packet->message == CM_MRA && packet->value)
		LINE_APPEND(text, ", service timeout %u", packet->value);
	if (packet->message == CM_REJ && packet->value)
		LINE_APPEND(text, ", reason %u, %s", packet->value, explain_reject(packet->value));
	return text;
}

static void draw_icmp(struct attempt *attempt, const struct flow_trouble *trouble, uint64_t zero_ns)
{
	ladder_add_event(&attempt->timeline, trouble->icmp_ns - min_u64(trouble->icmp_ns, zero_ns),
			 trouble->icmp_sender,
			 line_format("ICMP %s", icmp_error_text(&trouble->icmp).text).text);
}

void flow_draw(struct attempt *attempt, const struct flow *flow, const struct flow_packet *marked,
	       uint64_t zero_ns)
{
	const struct flow_trouble *icmp =
		flow->trouble && flow->trouble->icmp_ns ? flow->trouble : NULL;

	zero_ns = flow_zero_ns(flow, zero_ns);
	free(attempt->timeline.items);
	attempt->timeline = (ladder_steps){ 0 };
	attempt->zero_unix_us = zero_ns / US;
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct flow_end *end = &flow->ends[role];

		attempt->comm_id[role] = end->id ? end->id : UNSET;
		attempt->qpn[role] = end->qpn == FLOW_UNKNOWN_QPN ? UNSET : end->qpn;
		attempt->zero_uptime_us[role] = UNSET;
	}
	EACH_PACKET(packet, flow) {
		if (icmp && icmp->icmp_ns < packet->at_ns) {
			draw_icmp(attempt, icmp, zero_ns);
			icmp = NULL;
		}
		ladder_add_packet(&attempt->timeline, packet->at_ns - zero_ns, packet->sender,
				  describe(flow, packet).text)
			->offending = packet == marked;
	}
	if (icmp)
		draw_icmp(attempt, icmp, zero_ns);
}
