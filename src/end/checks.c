// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "end/checks.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "check/host_check.h"
#include "check/sa_advice.h"
#include "observe/counters.h"
#include "observe/drops.h"
#include "observe/tracer.h"
#include "os/ib_ports.h"
#include "os/system.h"

#define BASE_DESCRIPTORS 18
#define DESCRIPTORS_PER_WORKER 7
#define BASE_MAPS 500
/* A hardware QP's queues are pinned too. An estimate: drivers differ. */
#define PINNED_PER_HARDWARE_QP 16384
#define LEAST_BYTES_PER_CQ_ENTRY 32
/* The kernel searches for a free source port one by one, which slows as they fill. */
#define MOST_PER_LISTENER 8192

struct checker {
	const struct check_subject *subject;
	const struct plan *plan;
	const struct device_facts *device;
	struct findings *findings;
};

static struct words count_text(uint64_t count)
{
	return count == UINT64_MAX ? words_format("unlimited") : words_format("%" PRIu64, count);
}

static struct words bytes_text(uint64_t bytes)
{
	return bytes == UINT64_MAX ? count_text(bytes) : units_bytes(bytes);
}

static void at_least(const struct checker *checker, enum finding_level level, const char *name,
		     uint64_t found, uint64_t needed, const char *fix)
{
	findings_add(checker->findings, found >= needed ? FINDING_OK : level, name,
		     count_text(found).text, count_text(needed).text, fix);
}

static void check_sysctl(const struct checker *checker, enum finding_level level, const char *name,
			 uint64_t needed, const char *otherwise)
{
	struct words path = words_format("/proc/sys/%s", name);
	char fix[sizeof(checker->findings->list->fix)] = "";
	uint64_t found;

	for (char *dot; (dot = strchr(path.text, '.'));)
		*dot = '/';
	found = system_read_number(path.text);
	text_append(fix, sizeof(fix), "sysctl -w %s=%" PRIu64 "%s", name, needed, otherwise);
	if (found != UNSET)
		at_least(checker, level, name, found, needed, fix);
}

uint64_t checks_listeners(const struct plan *plan)
{
	const uint64_t ports = or_default(system_source_ports(), MOST_PER_LISTENER);
	const uint64_t each = max_u64(min_u64(ports / 3, MOST_PER_LISTENER), 1);

	if (plan->bare || plan_has_own_cm(plan))
		return 1;
	return min_u64(divide_up(divide_up(plan_slots(plan), plan->workers), each),
		       max_u64(min_u64(PLAN_MAX_LISTENERS, ports / 8) / plan->workers, 1));
}

static uint64_t in_flight(const struct plan *plan, uint64_t window, double rate)
{
	/* An open-loop run keeps few in flight, unless they come in bursts. */
	if (!window && rate > 0)
		return min_u64(plan->connections, plan->arrivals.burst);
	return window ? min_u64(window, plan->connections) : plan->connections;
}

static void check_descriptors(const struct checker *checker)
{
	const struct plan *plan = checker->plan;
	const uint64_t servers = checker->subject->servers;
	const uint64_t descriptors = BASE_DESCRIPTORS +
				     servers * (2 + DESCRIPTORS_PER_WORKER * plan->workers) +
				     (plan->trace ? (uint64_t)sysconf(_SC_NPROCESSORS_CONF) : 0) +
				     (plan_has_qps(plan) ? 0 : plan_slots(plan) / 4096 + servers);

	at_least(checker, FINDING_FATAL, "descriptors", system_limit(RLIMIT_NOFILE), descriptors,
		 words_format("ulimit -n %" PRIu64, descriptors).text);
}

int checks_require_descriptors(const struct plan *plan, uint64_t servers, struct error *err)
{
	const struct check_subject subject = { .plan = plan, .servers = servers };
	struct findings findings = { .count = 0 };

	check_descriptors(&(struct checker){ &subject, plan, NULL, &findings });
	return findings_refuse(&findings, err);
}

static void check_memory(const struct checker *checker)
{
	const struct plan *plan = checker->plan;
	const uint64_t qps = plan_has_qps(plan) ? plan_slots(plan) : 0;
	const bool hardware = checker->device && !checker->device->software;
	const uint64_t cq_entries = or_default(plan->cq_size, CQ_USUAL_ENTRIES) * plan->workers;
	const uint64_t least = plan_buffer_bytes(plan) +
			       (hardware && qps ? cq_entries * LEAST_BYTES_PER_CQ_ENTRY : 0);
	const uint64_t pinned = least + (hardware ? qps * PINNED_PER_HARDWARE_QP : 0);
	const uint64_t memlock = system_limit(RLIMIT_MEMLOCK), available = system_available_bytes();

	findings_add(
		checker->findings,
		memlock < least	 ? FINDING_FATAL :
		memlock < pinned ? FINDING_WARNING :
				   FINDING_OK,
		"memlock", bytes_text(memlock).text,
		words_format("%s%s", bytes_text(pinned).text, hardware ? " (estimate)" : "").text,
		"ulimit -l unlimited (memlock in limits.conf, or LimitMEMLOCK= in a unit)");
	findings_add(checker->findings,
		     available < plan_buffer_bytes(plan) ? FINDING_FATAL :
		     available < plan_memory_bytes(plan) ? FINDING_WARNING :
							   FINDING_OK,
		     "memory", bytes_text(available).text,
		     words_format("%s (estimate)", bytes_text(plan_memory_bytes(plan)).text).text,
		     "lower -c or -S, or use --no-qp");
	/* Soft-RoCE maps each queue. Hardware drivers mostly carve them from the heap. */
	check_sysctl(checker, FINDING_FAIL, "vm.max_map_count",
		     BASE_MAPS + (hardware ? 0 : qps * (plan->srq ? 1 : 2)),
		     plan->srq ? "" : ", or use --srq");
}

static void check_cm(const struct checker *checker)
{
	const struct plan *plan = checker->plan;
	const uint64_t connecting = in_flight(plan, plan->window, plan->rate);
	const uint64_t burst = max_u64(
		connecting, in_flight(plan, plan->disconnect_window, plan->disconnect_rate));
	const uint64_t queue = counters_mad_queue_size();
	const uint64_t listeners =
		checks_listeners(plan) * plan->workers * checker->subject->servers;

	if (checker->subject->role == ROLE_CLIENT && system_source_ports() != UNSET)
		at_least(checker, FINDING_FAIL, "source ports", system_source_ports(),
			 divide_up(plan_slots(plan), listeners) + plan->workers,
			 "sysctl -w net.ipv4.ip_local_port_range='1024 65535'");
	if (checker->subject->role == ROLE_SERVER || checker->subject->thorough)
		check_sysctl(checker, FINDING_WARNING, "net.rdma_ucm.max_backlog",
			     or_default(plan->backlog, divide_up(connecting, listeners)),
			     ", or narrow --window");
	if (queue != UNSET && (!checker->device || checker->device->has_cm_timers))
		at_least(
			checker, FINDING_WARNING, "MAD receive queue", queue, burst,
			words_format(
				"narrow the windows, or load ib_core with recv_queue_size=%" PRIu64,
				min_u64(burst, 8192))
				.text);
}

static void check_neighbours(const struct checker *checker)
{
	const bool v6 = checker->subject->local_port &&
			checker->subject->local_port->address.any.sa_family == AF_INET6;
	const uint64_t entries = v6 ? 0 : or_default(system_count_lines("/proc/net/arp"), 1) - 1;

	check_sysctl(checker, FINDING_WARNING,
		     v6 ? "net.ipv6.neigh.default.gc_thresh3" : "net.ipv4.neigh.default.gc_thresh3",
		     entries + checker->subject->servers, " (the neighbour table)");
}

static void check_port_state(const struct checker *checker, const char *port)
{
	const struct device_facts *device = checker->device;

	if (device->awaits_manager)
		findings_add(checker->findings, FINDING_FATAL, "subnet manager",
			     words_format("that none has made the link of %s active", port).text,
			     "one on the fabric",
			     "start opensm on one host, or the subnet manager of a switch");
	else
		findings_add(
			checker->findings, device->active ? FINDING_OK : FINDING_FATAL,
			"port state",
			words_format("%s is %s", port, device->active ? "active" : "down").text,
			"active",
			device->transport == TRANSPORT_INFINIBAND ?
				"check its cable and its switch port. 'ibstat' shows the link" :
				"ip link set INTERFACE up");
}

static void check_partition(const struct checker *checker, const char *port)
{
	const uint64_t wanted = checker->subject->local_port->filter.pkey,
		       pkey = checker->device->pkey;
	const struct words needed =
		wanted ? words_format("partition %#06x", (uint16_t)(wanted | CM_FULL_MEMBER)) :
			 words_format("a partition");

	if (pkey == UNSET ||
	    (checker->plan->pkey != UNSET && ib_port_pkey_index(checker->device, wanted) < 0))
		findings_add(checker->findings, FINDING_FATAL, "partition",
			     words_format("that %s is not a member", port).text, needed.text,
			     "add the port in the subnet manager's partitions.conf, or choose "
			     "another partition with --pkey. 'smpquery pkeys' lists a port's");
	else
		findings_add(checker->findings,
			     checker->plan->pkey == UNSET || cm_same_partition(wanted, pkey) ?
				     FINDING_OK :
				     FINDING_FATAL,
			     "partition",
			     words_format("P_Key %#06x, of a %s member", (uint16_t)pkey,
					  pkey & CM_FULL_MEMBER ? "full" : "limited")
				     .text,
			     needed.text,
			     "name that partition's IPoIB interface with -b, or leave out -b and "
			     "--addressing ip");
}

/* A run asks only once a lookup has failed. */
static void check_subnet_manager(const struct checker *checker)
{
	const struct device_facts *device = checker->device;
	const enum sa_answer answer =
		checker->subject->local_port->engine->ask_sa(checker->plan, device);
	const struct sa_advice advice = sa_advise(answer, device);
	/* A limited member has no path even to itself. */
	const bool works = answer == SA_GAVE_PATH || answer == SA_HAS_NO_PATH;
	char found[sizeof(checker->findings->list->found)] = "";

	if (answer == SA_NOT_ASKED || answer == SA_REFUSES)
		return;
	if (works)
		text_append(found, sizeof(found), "one at LID %" PRIu64, device->sm_lid);
	else
		text_append(found, sizeof(found), "that %s", advice.what);
	findings_add(checker->findings, works ? FINDING_OK : FINDING_FATAL, "subnet manager", found,
		     "one that answers", advice.remedy);
}

static void check_infiniband(const struct checker *checker, const char *port)
{
	if (!checker->device->active)
		return;
	findings_add(
		checker->findings, FINDING_OK, "GID",
		words_format("%s at LID %" PRIu64, checker->device->gid, checker->device->lid).text,
		"one", "");
	check_partition(checker, port);
	if (checker->subject->thorough && checker->device->pkey != UNSET)
		check_subnet_manager(checker);
}

static void check_roce(const struct checker *checker)
{
	const struct device_facts *device = checker->device;
	const bool is_listed = device->gid_type != GID_NOT_LISTED;
	const bool is_meant = device->gid_type == GID_ROCE_V2 || checker->plan->roce_version == 1;

	findings_add(
		checker->findings, is_meant ? FINDING_OK : FINDING_WARNING, "GID",
		words_format("%s, %s", device->gid,
			     is_listed ? gid_type_names[device->gid_type] : "not in the table")
			.text,
		"RoCE v2, or the same version at both ends",
		words_format("cma_roce_mode -d %s -p %" PRIu64 " -m 2", device->name, device->port)
			.text);
}

static void check_port(const struct checker *checker)
{
	const struct device_facts *device = checker->device;
	const struct port_filter *filter = &checker->subject->local_port->filter;
	const struct words port = words_format("%s:%" PRIu64, device->name, device->port);

	findings_add(checker->findings, FINDING_OK, "address",
		     words_format("%s is on %s", device->address, port.text).text,
		     checker->plan->engine == ENGINE_UDP ? "an interface" : "an RDMA device", "");
	check_port_state(checker, port.text);
	if (device->transport == TRANSPORT_INFINIBAND)
		check_infiniband(checker, port.text);
	else if (filter->by_gid || checker->plan->pkey != UNSET)
		findings_add(
			checker->findings, FINDING_FATAL, "transport",
			words_format("that %s is %s", port.text, transport_names[device->transport])
				.text,
			"InfiniBand, for a GID or a partition",
			"choose an InfiniBand port with -b, or leave out --addressing gid and "
			"--pkey");
	else if (device->transport == TRANSPORT_ROCE)
		check_roce(checker);
}

/* The first option of the plan that means nothing over TCP, or NULL. */
static const char *needs_cm_messages(const struct plan *plan)
{
	const struct {
		bool given;
		const char *option;
	} options[] = { { plan->no_qp, "--no-qp" },
			{ plan->trace, "--trace" },
			{ plan->ack_timeout != UNSET, "-a" },
			{ plan->packet_lifetime != UNSET, "--packet-lifetime" },
			{ fault_drops_any(&plan->faults), "--drop" },
			{ plan->faults.share[FAULT_DELAY + DELAY_RTU], "--delay rtu" },
			{ plan->faults.share[FAULT_ABORT + ABORT_REP_RCVD], "--abort rep-rcvd" } };

	for (size_t i = 0; i < COUNT_OF(options); i++)
		if (options[i].given)
			return options[i].option;
	return NULL;
}

static void check_device(const struct checker *checker)
{
	const struct plan *plan = checker->plan;
	const struct device_facts *device = checker->device;
	const uint64_t entries = 2 * plan_pipeline(plan);

	if (!device->has_cm_timers && needs_cm_messages(plan))
		findings_add(checker->findings, FINDING_FATAL, "transport", "iWARP",
			     "InfiniBand or RoCE",
			     words_format("leave out %s", needs_cm_messages(plan)).text);
	/* MPA lets the server send first only after a message that siw's client never offers. */
	if (device->transport == TRANSPORT_IWARP && device->software && plan->messages &&
	    plan->first == ROLE_SERVER)
		findings_add(checker->findings, FINDING_FATAL, "first sender",
			     "siw, whose server cannot send first", "the client",
			     "give --first client");
	if (plan->initiator_depth != UNSET && checker->subject->role == ROLE_CLIENT)
		at_least(checker, FINDING_FATAL, "max_qp_init_rd_atom", device->max_initiator_depth,
			 plan->initiator_depth, "lower --initiator-depth");
	if (plan->responder_resources != UNSET && checker->subject->role == ROLE_CLIENT)
		at_least(checker, FINDING_FATAL, "max_qp_rd_atom", device->max_responder_resources,
			 plan->responder_resources, "lower --responder-resources");
	if (!plan_has_qps(plan))
		return;
	at_least(checker, FINDING_FAIL, "max_qp", device->max_qp, plan_slots(plan),
		 "lower -c, or use --no-qp");
	findings_add(checker->findings, device->max_cqe < entries ? FINDING_FATAL : FINDING_OK,
		     "max_cqe", count_text(device->max_cqe).text,
		     words_format("%" PRIu64 " for a QP, %" PRIu64 " over all CQs", entries,
				  entries * plan_slots(plan))
			     .text,
		     "lower --signal-every");
	at_least(checker, FINDING_FATAL, "max_qp_wr", device->max_qp_wr, plan_pipeline(plan),
		 "lower --signal-every");
	if (device->max_message)
		at_least(checker, FINDING_FATAL, "max_msg_sz", device->max_message, plan->size,
			 "lower -S");
	if (plan->srq)
		at_least(checker, FINDING_FATAL, "max_srq_wr", device->max_srq_wr, 1,
			 "leave out --srq");
}

static void check_access(const struct checker *checker, const char *name, bool needed,
			 int (*probe)(struct error *), const char *option, const char *fix)
{
	struct error err = { .unsupported = false };
	bool works;

	if (!needed && !checker->subject->thorough)
		return;
	works = !probe(&err);
	findings_add(checker->findings, works || !needed ? FINDING_OK : FINDING_FATAL, name,
		     works ? "available" : err.text,
		     words_format(needed ? "it for %s" : "none without %s", option).text,
		     err.unsupported ? words_format("leave out %s", option).text : fix);
}

static void check_faults(const struct checker *checker)
{
	const struct check_subject *subject = checker->subject;
	const char *bypass = NULL;
	bool drops_here = false;

	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++)
		drops_here |= plan_drops_at(checker->plan, message, subject->role);
	if (drops_here && checker->device &&
	    (checker->device->transport == TRANSPORT_IWARP || !checker->device->software))
		bypass = "a hardware device, whose packets bypass netfilter";
	else if (drops_here && subject->peer && subject->local_port &&
		 address_same_host(subject->peer, &subject->local_port->address))
		bypass = "both ends on one port, where packets bypass netfilter";
	if (bypass)
		findings_add(checker->findings, FINDING_FATAL, "--drop", bypass,
			     "two ports of Soft-RoCE, or of the lab's InfiniBand",
			     "use --engine udp or umad at one end, --delay, or two Soft-RoCE "
			     "devices as in the example one-host.sh");
	check_access(checker, "tracing", checker->plan->trace && !plan_has_own_cm(checker->plan),
		     tracer_check_available, "--trace",
		     "run as root, after: mount -t tracefs tracefs /sys/kernel/tracing");
	check_access(checker, "netfilter", drops_here, drops_check_available, "--drop",
		     "run as root, or with CAP_NET_ADMIN, on Linux 5.12 or later");
}

/* Where both ends send a message, only the client knows both engines, so it decides. */
static bool other_end_repeats(const struct plan *plan, enum cm_message message, enum role role)
{
	if (plan->bare || !plan_sends(plan, message, !role))
		return false;
	return role == ROLE_SERVER || !plan_sends(plan, message, ROLE_CLIENT) ||
	       plan->other_engine != ENGINE_RDMACM;
}

/* A client's own options have passed plan_complete(), but a server's engine is news to it. */
static void check_engine(const struct checker *checker)
{
	const struct plan *plan = checker->plan;
	const enum role role = checker->subject->role;
	const struct local_port *local_port = checker->subject->local_port;
	const bool own = plan_has_own_cm(plan);
	const struct {
		bool wrong;
		const char *found, *fix;
	} rules[] = {
		{ own && plan->messages, "no QPs", "leave out -C" },
		{ own && plan->workers > 1, "one worker", "leave out --workers" },
		{ own && role == ROLE_SERVER && plan->backlog != UNSET, "no backlog",
		  "leave out --backlog" },
	};
	const struct words name = words_format("--engine %s", engine_names[plan->engine]);

	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if (rules[i].wrong)
			findings_add(checker->findings, FINDING_FATAL, name.text, rules[i].found,
				     "a kernel's CM", rules[i].fix);
	for (enum cm_message message = 0; !own && message < FAULT_MESSAGE_COUNT; message++) {
		if (plan->faults.repeat[message].share && !other_end_repeats(plan, message, role))
			findings_add(checker->findings, FINDING_FATAL, "--repeat",
				     words_format("that the %s's kernel sends the %s",
						  role_names[role], cm_message_titles[message])
					     .text,
				     "a CM of our own", "give that end --engine udp or umad");
	}
	if (local_port && local_port->engine->inspect_port)
		local_port->engine->inspect_port(plan, &local_port->address, &local_port->device,
						 checker->findings);
}

static void run_host_checks(const struct checker *checker)
{
	const struct check_subject *subject = checker->subject;
	const struct check_context context = { .plan = subject->plan,
					       .servers = subject->servers,
					       .device = checker->device,
					       .local = subject->local_port ?
								&subject->local_port->address :
								NULL,
					       .peer = subject->peer };

	host_checks_run(limit_checks, &context, checker->findings);
	/* These may well be meant, so a run that works is not nagged about them. */
	if (subject->thorough && context.local && context.peer && !address_is_gid(context.local) &&
	    !address_is_gid(context.peer))
		host_checks_run(route_checks, &context, checker->findings);
}

void checks_run(const struct check_subject *subject, struct findings *findings)
{
	const struct checker checker = { subject, subject->plan,
					 subject->local_port ? &subject->local_port->device : NULL,
					 findings };

	if (checker.device) {
		check_port(&checker);
		check_device(&checker);
	}
	check_engine(&checker);
	check_faults(&checker);
	check_descriptors(&checker);
	check_memory(&checker);
	if (!plan_has_own_cm(subject->plan))
		check_cm(&checker);
	if (!subject->local_port || !address_is_gid(&subject->local_port->address))
		check_neighbours(&checker);
	run_host_checks(&checker);
}

void checks_host(const struct local_port *local_port, struct findings *findings)
{
	if (local_port->engine->inspect)
		local_port->engine->inspect(findings);
}

bool checks_locate(struct local_port *local_port, const union address *toward,
		   struct findings *findings)
{
	struct error err;

	checks_host(local_port, findings);
	if (!locate(local_port, toward, &err))
		return true;
	findings_add(findings, FINDING_FATAL, "address", "no usable RDMA port",
		     "one with an address", err.text);
	return false;
}
