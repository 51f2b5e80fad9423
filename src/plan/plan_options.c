// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The options that make up a plan. */
#include <inttypes.h>
#include <string.h>

#include "plan/plan.h"

#define AT(member) offsetof(struct plan, member)
#define LONGEST (366 * DAY)
/* What is left of a REQ's private data after the rdma_cm header. */
#define REQ_PRIVATE_BYTES 56

static const char *const presets[] = { "cmpost", NULL };
const char *const closer_names[] = { "client", "server", "both", NULL };
const char *const engine_names[] = { "rdmacm", "udp", "umad", NULL };
const char *const addressing_names[] = { "ip", "gid", NULL };
static const char *const timewait_modes[] = { "check", "skip", NULL };
static const char *const shapes[] = { "even", "poisson", "burst", NULL };

static int read_arrivals(void *field, const char *text, struct error *err)
{
	struct arrivals *arrivals = field;
	struct words copy = words_format("%s", text);
	char *size = copy.text;
	const int shape = text_find(shapes, text_trim(strsep(&size, ":")));

	arrivals->burst = 1;
	if (shape < 0 || (shape == ARRIVALS_BURST) != (size != NULL) ||
	    (size && !units_read_count(size, &arrivals->burst)) || !arrivals->burst ||
	    arrivals->burst > PLAN_MAX_CONNECTIONS)
		return error_set(err, STATUS_USAGE,
				 "'%.60s' is not even, poisson or burst:N, with N from 1 to %d",
				 text, PLAN_MAX_CONNECTIONS);
	arrivals->shape = (enum arrival_shape)shape;
	return 0;
}

static void write_arrivals(const void *field, char *text, size_t size)
{
	const struct arrivals *arrivals = field;

	text_append(text, size, "%s", shapes[arrivals->shape]);
	if (arrivals->shape == ARRIVALS_BURST)
		text_append(text, size, ":%" PRIu64, arrivals->burst);
}

static int read_private_data(void *field, const char *text, struct error *err)
{
	struct blob *blob = field;

	if (!units_read_hex(text, blob) || blob->length > REQ_PRIVATE_BYTES)
		return error_set(err, STATUS_USAGE,
				 "'%.60s' is not up to %d bytes as pairs of hexadecimal digits",
				 text, REQ_PRIVATE_BYTES);
	return 0;
}

static void write_private_data(const void *field, char *text, size_t size)
{
	char hex[BLOB_HEX_SIZE];

	units_hex(field, hex);
	text_copy(text, size, hex);
}

#define FLAG(name_, member) .name = (name_), .kind = OPTION_FLAG, .at = AT(member)
#define COUNT(name_, member, min_, max_)                                                         \
	.name = (name_), .argument = "N", .kind = OPTION_COUNT, .at = AT(member), .min = (min_), \
	.max = (max_)
#define SIZE(name_, member, max_) \
	.name = (name_), .argument = "BYTES", .kind = OPTION_SIZE, .at = AT(member), .max = (max_)
#define TIME(name_, member, min_)                                                               \
	.name = (name_), .argument = "T", .kind = OPTION_TIME, .at = AT(member), .min = (min_), \
	.max = LONGEST
#define EXPONENT(name_, member) \
	.name = (name_), .argument = "EXP", .kind = OPTION_EXPONENT, .at = AT(member)
#define RATE(name_, member) .name = (name_), .argument = "N", .kind = OPTION_RATE, .at = AT(member)
#define CHOICE(name_, member, choices_) \
	.name = (name_), .kind = OPTION_CHOICE, .at = AT(member), .choices = (choices_)
#define CUSTOM(name_, argument_, member, read_, write_)                                    \
	.name = (name_), .argument = (argument_), .kind = OPTION_CUSTOM, .at = AT(member), \
	.read = (read_), .write = (write_)
#define SHARE(name_, fault) \
	CUSTOM(name_, "P%", faults.share[fault], fault_read_share, fault_write_share)

const struct option_row plan_options[] = {
	{ COUNT("connections", connections, 1, PLAN_MAX_CONNECTIONS), .letter = 'c',
	  .help = "connections to open (100; for watch, 4)" },
	{ COUNT("messages", messages, 0, 1000000000), .letter = 'C',
	  .help = "messages each way on each connection (1)" },
	{ SIZE("size", size, 1 << 30), .letter = 'S', .initial = "100",
	  .help = "bytes in a message" },
	{ CHOICE("first", first, role_names), .help = "the end that sends first (client)" },
	{ COUNT("signal-every", signal_every, 1, 4096), .initial = "1",
	  .help = "ask for a completion on every Nth send" },
	{ FLAG("managed-qp", managed_qp), .help = "let librdmacm create and move the QPs" },
	{ FLAG("no-qp", no_qp), .help = "stress the CM alone, with no QPs" },
	{ COUNT("qpn-base", qpn_base, 2, PLAN_MAX_QPN), .why_max = "a QP number has 24 bits",
	  .help = "first QP number to claim with --no-qp" },
	{ FLAG("srq", srq), .help = "receive through a shared receive queue" },
	{ COUNT("cq-size", cq_size, 1, 1 << 24),
	  .help = "entries that a CQ starts with and grows from (enough for all)" },
	{ COUNT("workers", workers, 1, PLAN_MAX_WORKERS), .initial = "1", .word_for_0 = "auto",
	  .help = "event loops at each end, or auto" },
	{ COUNT("backlog", backlog, 1, INT32_MAX), .help = "listen backlog (the kernel's cap)" },
	{ CUSTOM("private-data", "HEX", private_data, read_private_data, write_private_data),
	  .help = "private data for a bare peer" },
	{ COUNT("initiator-depth", initiator_depth, 0, 254),
	  .why_max = "the field has 8 bits, and 255 is reserved",
	  .help = "RDMA reads that the client may issue (1)" },
	{ COUNT("responder-resources", responder_resources, 0, 254),
	  .why_max = "the field has 8 bits, and 255 is reserved",
	  .help = "RDMA reads that the client will serve (1)" },
	{ COUNT("tos", tos, 0, 255), .letter = 't', .why_max = "the field has 8 bits",
	  .help = "type of service" },
	{ CHOICE("engine", engine, engine_names), .initial = "rdmacm",
	  .help = "rdmacm is the kernel's CM, and udp and umad are the userspace CM" },
	{ CHOICE("addressing", addressing, addressing_names),
	  .help = "connect by IP address, or by GID with no IPoIB (ip, if there is one)" },
	{ COUNT("pkey", pkey, 1, 0xffff), .why_max = "a P_Key has 16 bits",
	  .help = "the InfiniBand partition (the server's)" },
	{ COUNT("roce-version", roce_version, 1, 2),
	  .help = "the kind of GID that --engine umad sends from (the server's)" },
	{ FLAG("bare", bare), .help = "the peer is any rdma_cm program" },
	{ CHOICE("preset", preset, presets),
	  .help = "as cmpost: no pacing, -C 10, the server sends first and closes" },

	{ COUNT("window", window, 0, PLAN_MAX_CONNECTIONS),
	  .help = "handshakes in flight; 0 is unlimited (64)" },
	{ RATE("rate", rate), .help = "attempts to start each second" },
	{ CUSTOM("arrivals", "even|poisson|burst:N", arrivals, read_arrivals, write_arrivals),
	  .initial = "even", .help = "how --rate spreads the attempts" },
	{ COUNT("disconnect-window", disconnect_window, 0, PLAN_MAX_CONNECTIONS),
	  .help = "DREQs in flight; 0 is unlimited (64)" },
	{ RATE("disconnect-rate", disconnect_rate), .help = "DREQs to send each second" },
	{ TIME("hold", hold_ns, 0), .initial = "0", .help = "time to hold all connections open" },
	{ COUNT("rounds", rounds, 1, 100000000),
	  .help = "times to open and close all connections (1)" },
	{ TIME("lifetime", lifetime_ns, 0),
	  .help = "churn: close each connection after T, and replace it" },
	{ TIME("duration", duration_ns, MS), .help = "churn, or repeat rounds, for T" },
	{ COUNT("seed", seed, 0, (UINT64_C(1) << 53) - 1),
	  .help = "seed for arrivals, samples and exploring (random)" },

	{ CHOICE("closer", closer, closer_names), .help = "the end that sends the DREQ (client)" },
	{ CHOICE("timewait", timewait, timewait_modes), .initial = "check",
	  .help = "wait for each timewait and check its length, or not" },
	{ TIME("linger", linger_ns, 0), .initial = "0",
	  .help = "keep the responder's id after timewait" },

	{ EXPONENT("ack-timeout", ack_timeout), .letter = 'a',
	  .help = "ACK timeout exponent, 0-31" },
	{ EXPONENT("packet-lifetime", packet_lifetime),
	  .help = "the path's packet lifetime exponent, 0-31" },
	{ COUNT("retry-count", retry_count, 0, 7), .initial = "7",
	  .why_max = "the field has 3 bits", .help = "QP retries after an ACK timeout" },
	{ COUNT("rnr-retry", rnr_retry, 0, 7), .initial = "7", .why_max = "the field has 3 bits",
	  .help = "QP retries when no receive is posted" },
	{ .name = "resolve-timeout",
	  .argument = "T",
	  .kind = OPTION_TIME,
	  .at = AT(resolve_timeout_ns),
	  .min = MS,
	  .max = HOUR,
	  .initial = "2",
	  .help = "limit on one address or route lookup" },
	{ COUNT("resolve-retries", resolve_retries, 0, 100), .initial = "2",
	  .help = "repeats of a lookup that timed out" },
	{ TIME("connect-timeout", connect_timeout_ns, MS),
	  .help = "limit on a handshake (just past the kernel's)" },
	{ TIME("disconnect-timeout", disconnect_timeout_ns, MS),
	  .help = "limit on a disconnect (just past the kernel's)" },
	{ TIME("peer-timeout", peer_timeout_ns, 2 * SECOND), .initial = "30",
	  .help = "silence after which the other end is lost" },
	{ EXPONENT("cm-timeout", asked_cm_timeout),
	  .help = "the response timeout in the userspace CM's REQs (20)" },
	{ COUNT("cm-retries", asked_cm_retries, 0, 15), .why_max = "the field has 4 bits",
	  .help = "the retry count in the userspace CM's REQs (15)" },
	{ EXPONENT("expect-cm-timeout", cm_timeout),
	  .help = "the kernel's CM response timeout (measured)" },
	{ COUNT("expect-cm-retries", cm_retries, 0, 15), .initial = "15",
	  .why_max = "the field has 4 bits", .help = "the kernel's CM retry limit" },

	{ TIME("deadline", deadline_ns, MS), .help = "stop the run after T" },
	{ COUNT("max-failures", max_failures, 1, UINT64_C(1) << 40),
	  .help = "stop the run after N failed attempts" },

	{ CUSTOM("drop", "MSG=P%|N", faults, fault_read_drops, fault_write_drops),
	  .help = "drop a share of a CM message, as in drep=10%" },
	{ CUSTOM("repeat", "MSG=P%[@T]", faults, fault_read_repeats, fault_write_repeats),
	  .help = "send a share of a CM message a second time" },
	{ CUSTOM("delay", "STEP=T[@P%]", faults, fault_read_delays, fault_write_delays),
	  .help = "delay accept, rtu, drep or listen" },
	{ CUSTOM("abort", "STATE=P%", faults, fault_read_aborts, fault_write_aborts),
	  .help = "destroy ids in a handshake state" },
	{ SHARE("reject", FAULT_REJECT), .help = "have the server reject a share of requests" },
	{ SHARE("bad-key", FAULT_BAD_KEY), .help = "have the server post receives with a bad key" },
	{ SHARE("stale-qpn", FAULT_STALE_QPN),
	  .help = "have a share of attempts reuse the last QP number" },
	{ FLAG("no-listener", no_listener),
	  .help = "have the server not listen on its RDMA ports" },
	{ FLAG("shrink-cq", shrink_cq), .help = "have the server shrink a CQ below what it holds" },
	{ FLAG("trace", trace), .help = "count each connection's retries exactly" },
	{ 0 },
};

_Static_assert(COUNT_OF(plan_options) <= 64, "a result has a bit for each, in plans_differ");
