// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/tracer.h"

#include "config.h"

#ifdef HAVE_LIBTRACEFS

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <traceevent/kbuffer.h>
#include <tracefs.h>
#include <unistd.h>

#include "base/list.h"
#include "os/host_lock.h"
#include "os/system.h"
#include "os/wildcard.h"

#define PREFIX "cmstress-"
#define BUFFER_KIB_PER_CPU 4096
#define BUFFER_KIB_IN_ALL 131072
#define NODE_RNIC 4
#define BIT(field) (1U << (field))
#define IDS (BIT(FIELD_LOCAL_ID) | BIT(FIELD_REMOTE_ID))
#define MAD (BIT(FIELD_TID) | BIT(FIELD_ATTRIBUTE))
#define CALL (BIT(FIELD_THREAD) | BIT(FIELD_QPN) | BIT(FIELD_LISTEN_ADDRESS))

static const struct tracepoint {
	const char *system, *name[ROLE_COUNT];
	enum trace_kind kind;
	unsigned int fields;
} tracepoints[] = {
	{ "rdma_cma", { "cm_send_req", "cm_send_rep" }, TRACE_CALL, CALL },
	{ "ib_cma", { "icm_send_req", "icm_send_rep" }, TRACE_HANDSHAKE, IDS | BIT(FIELD_THREAD) },
	{ "ib_cma", { "icm_send_rtu" }, TRACE_RTU, IDS },
	{ "ib_cma", { "icm_send_drep" }, TRACE_FIRST_DREP, IDS },
	{ "ib_cma", { "icm_issue_drep" }, TRACE_STATELESS_DREP, IDS },
	{ "ib_mad", { "ib_mad_ib_send_mad" }, TRACE_MAD_SENT, MAD | BIT(FIELD_MAX_RETRIES) },
	/* Despite its name, this is no retry, but a send that waited for room in the queue. */
	{ "ib_mad", { "ib_mad_send_done_resend" }, TRACE_MAD_SENT, MAD | BIT(FIELD_MAX_RETRIES) },
	{ "ib_mad", { "ib_mad_recv_done_handler" }, TRACE_MAD_RECEIVED, MAD },
};

struct tracer {
	struct trace_matcher *matcher;
	struct tracefs_instance *instance;
	struct trace_layout layouts[COUNT_OF(tracepoints)];
	struct kbuffer *reader;
	void *page;
	int lock_fd, cpus, *pipes;
	/* Events from the per-CPU buffers that have yet to be sorted and delivered. */
	LIST_OF(struct trace_event) events;
};

static int fail_with_errno(struct error *err, const char *what)
{
	return error_set(err, STATUS_CANNOT_RUN, "cannot %s: %s", what,
			 strerror(errno ? errno : ENOENT));
}

/* libtracefs would mount tracefs by itself, but that is for the administrator to decide. */
static const char *tracing_dir(void)
{
	/* Cached, since each call allocates a path that we may not free. */
	static const char *path;

	if (!path && tracefs_tracing_dir_is_mounted(false, &path) != 1)
		path = NULL;
	return path;
}

/* Whether a hardware device can send MADs. Soft-RoCE has a "parent", and iWARP has no MADs. */
static bool has_adapter(void)
{
	bool found = false;
	wildcard_matches devices = wildcard_find("/sys/class/infiniband/*");

	EACH(path, devices)
		found |= access(pathname_format("%s/parent", *path).text, F_OK) &&
			 system_read_number(pathname_format("%s/node_type", *path).text) !=
				 NODE_RNIC;
	wildcard_free(&devices);
	return found;
}

/*
 * The ib_mad tracepoints fill in their pkey field with a call that can sleep on mlx5, with
 * interrupts off. The fix removed the field, so a kernel that has it is unsafe.
 */
static bool traces_pkey(void)
{
	char *format =
		tracefs_event_file_read(NULL, "ib_mad", "ib_mad_ib_send_mad", "format", NULL);
	const bool found = format && strstr(format, " pkey;");

	free(format);
	return found;
}

int tracer_check_available(struct error *err)
{
	const char *dir = tracing_dir();

	if (!dir)
		return error_set(err, STATUS_CANNOT_RUN, "tracefs is not mounted");
	if (access(pathname_format("%s/instances", dir).text, W_OK))
		return fail_with_errno(err, "make a trace instance");
	for (size_t i = 0; i < COUNT_OF(tracepoints); i++)
		if (!tracefs_event_file_exists(NULL, tracepoints[i].system, tracepoints[i].name[0],
					       "id"))
			return error_set(err, STATUS_CANNOT_RUN,
					 "the kernel has no tracepoint %s:%s",
					 tracepoints[i].system, tracepoints[i].name[0]);
	if (traces_pkey() && has_adapter())
		return error_unsupported(
			err, "this kernel's ib_mad tracepoints can hang a host that has an RDMA "
			     "adapter (CVE-2022-50472): update the kernel");
	return 0;
}

/* A live run holds a host lock on its instance's name, so one that we can lock is stale. */
static int remove_if_stale(const char *name, void *unused)
{
	const int lock_fd = strncmp(name, PREFIX, strlen(PREFIX)) == 0 ? host_lock_take(name) : -1;

	if (lock_fd >= 0) {
		rmdir(pathname_format("%s/instances/%s", tracing_dir(), name).text);
		close(lock_fd);
	}
	return 0;
}

void tracer_remove_stale(void)
{
	if (tracing_dir())
		tracefs_instances_walk(remove_if_stale, NULL);
}

static bool find_fields(struct tep_event *event, const struct tracepoint *point, enum role role,
			struct trace_layout *layout)
{
	const char *const names[FIELD_COUNT] = {
		"common_pid", "qp_num",	    role == ROLE_CLIENT ? "dstaddr" : "srcaddr",
		"local_id",   "remote_id",  "tid",
		"attr_id",    "max_retries"
	};

	layout->kind = point->kind;
	layout->type = (uint16_t)event->id;
	for (int i = 0; i < FIELD_COUNT; i++) {
		const struct tep_format_field *field = tep_find_any_field(event, names[i]);

		if (!(point->fields & BIT(i)))
			continue;
		if (!field)
			return false;
		layout->fields[i].offset = (uint32_t)field->offset;
		layout->fields[i].size = (uint32_t)field->size;
	}
	return true;
}

static int enable(struct tracer *tracer, struct tep_handle *parser, size_t index, struct error *err)
{
	const struct tracepoint *point = &tracepoints[index];
	const enum role role = tracer->matcher->role;
	const char *name = point->name[role] ? point->name[role] : point->name[0];
	struct words filter = words_format("mgmt_class == 7");
	struct tep_event *event = NULL;
	int size = 0;
	char *format =
		tracefs_event_file_read(tracer->instance, point->system, name, "format", &size);

	if (format)
		tep_parse_format(parser, &event, format, (unsigned long)size, point->system);
	free(format);
	if (!event || !find_fields(event, point, role, &tracer->layouts[index]))
		return error_set(err, STATUS_CANNOT_RUN,
				 "the tracepoint %s:%s lacks a field that --trace needs",
				 point->system, name);
	if (point->kind == TRACE_MAD_RECEIVED)
		text_append(
			filter.text, sizeof(filter.text), " && (attr_id == %u || attr_id == %u)",
			htobe16(CM_ATTRIBUTE_REQ + CM_DREQ), htobe16(CM_ATTRIBUTE_REQ + CM_MRA));
	if ((point->kind >= TRACE_MAD_SENT &&
	     tracefs_event_file_write(tracer->instance, point->system, name, "filter",
				      filter.text) < 0) ||
	    tracefs_event_file_write(tracer->instance, point->system, name, "enable", "1") < 0)
		return fail_with_errno(err, "enable a tracepoint");
	return 0;
}

static int enable_all(struct tracer *tracer, struct error *err)
{
	struct tep_handle *parser = memory_check(tep_alloc());
	int failed = 0;

	tep_set_loglevel(TEP_LOG_NONE);
	for (size_t i = 0; !failed && i < COUNT_OF(tracepoints); i++)
		failed = enable(tracer, parser, i, err);
	tep_free(parser);
	return failed;
}

static uint64_t buffer_kib_per_cpu(void)
{
	return min_u64(BUFFER_KIB_PER_CPU, BUFFER_KIB_IN_ALL / (uint64_t)get_nprocs_conf());
}

uint64_t tracer_buffer_bytes(void)
{
	return buffer_kib_per_cpu() * 1024 * (uint64_t)get_nprocs_conf();
}

static int open_pipes(struct tracer *tracer, struct error *err)
{
	const int cpus = get_nprocs_conf();

	tracer->reader = memory_check(
		kbuffer_alloc(KBUFFER_LSIZE_SAME_AS_HOST, KBUFFER_ENDIAN_SAME_AS_HOST));
	tracer->page = memory_new(1, (size_t)getpagesize());
	tracer->pipes = memory_new((size_t)cpus, sizeof(int));
	if (tracefs_instance_file_write(tracer->instance, "trace_clock", "mono") < 0 ||
	    tracefs_instance_set_buffer_size(tracer->instance, buffer_kib_per_cpu(), -1))
		return fail_with_errno(err, "set up the trace buffer");
	for (int cpu = 0; cpu < cpus; cpu++) {
		const int fd = tracefs_instance_file_open(
			tracer->instance, pathname_format("per_cpu/cpu%d/trace_pipe_raw", cpu).text,
			O_RDONLY | O_NONBLOCK | O_CLOEXEC);

		if (fd >= 0)
			tracer->pipes[tracer->cpus++] = fd;
		else if (errno != ENOENT && errno != ENODEV)
			return fail_with_errno(err, "open the trace buffer");
	}
	return 0;
}

static int start(struct tracer *tracer, struct error *err)
{
	const struct words name =
		words_format(PREFIX "%d-%" PRIx64, getpid(), system_random() >> 32);

	tracer->lock_fd = host_lock_take(name.text);
	if (tracer_check_available(err))
		return -1;
	tracer_remove_stale();
	if (tracer->lock_fd >= 0)
		tracer->instance = tracefs_instance_create(name.text);
	if (!tracer->instance)
		return fail_with_errno(err, "make a trace instance");
	return open_pipes(tracer, err) ? -1 : enable_all(tracer, err);
}

struct tracer *tracer_open(struct trace_matcher *matcher, struct error *err)
{
	struct tracer *tracer = memory_new(1, sizeof(*tracer));

	tracer->matcher = matcher;
	if (!start(tracer, err))
		return tracer;
	error_prefix(err, "--trace");
	tracer_close(tracer);
	return NULL;
}

/* Returns the time of the page's last event. */
static uint64_t read_page(struct tracer *tracer)
{
	unsigned long long at_ns = 0;
	struct trace_event event;

	if (kbuffer_load_subbuffer(tracer->reader, tracer->page)) {
		tracer->matcher->lost++;
		return 0;
	}
	/* The count is -1 if the kernel lost events without counting them. */
	tracer->matcher->lost += (uint64_t)abs(kbuffer_missed_events(tracer->reader));
	for (const void *bytes = kbuffer_read_event(tracer->reader, &at_ns); bytes;
	     bytes = kbuffer_next_event(tracer->reader, &at_ns)) {
		if (!trace_event_decode(tracer->layouts, COUNT_OF(tracer->layouts), bytes,
					(size_t)kbuffer_event_size(tracer->reader), &event))
			continue;
		event.at_ns = at_ns;
		*LIST_ADD(tracer->events) = event;
	}
	return at_ns;
}

static int by_time(const void *a, const void *b)
{
	const struct trace_event *left = a, *right = b;

	if (left->at_ns != right->at_ns)
		return left->at_ns < right->at_ns ? -1 : 1;
	return (int)left->kind - (int)right->kind;
}

/*
 * tracefs_iterate_raw_events() cannot replace this. It stops reading a CPU once it finds that
 * buffer empty, so it can deliver a reply before the request that another CPU logged meanwhile.
 * It has no time limit, and stopping it early discards the pages that it has read. In
 * libtracefs 1.6 it also repeats a page's count of lost events on every event of the page.
 */
void tracer_drain(struct tracer *tracer)
{
	/* An event after this time waits for the next call: its cause may be in an unread page. */
	const uint64_t began_ns = system_now_ns();
	struct trace_event *events;
	size_t done = 0;

	for (int cpu = 0; cpu < tracer->cpus; cpu++)
		while (read(tracer->pipes[cpu], tracer->page, (size_t)getpagesize()) > 0 &&
		       read_page(tracer) <= began_ns)
			;
	if (!tracer->events.count)
		return;
	LIST_SORT(tracer->events, by_time);
	events = tracer->events.items;
	while (done < tracer->events.count && events[done].at_ns <= began_ns)
		trace_matcher_add(tracer->matcher, &events[done++]);
	tracer->events.count -= done;
	memmove(events, events + done, tracer->events.count * sizeof(*events));
}

void tracer_close(struct tracer *tracer)
{
	if (!tracer)
		return;
	while (tracer->cpus)
		close(tracer->pipes[--tracer->cpus]);
	if (tracer->instance) {
		tracefs_instance_destroy(tracer->instance);
		tracefs_instance_free(tracer->instance);
	}
	if (tracer->lock_fd >= 0)
		close(tracer->lock_fd);
	if (tracer->reader)
		kbuffer_free(tracer->reader);
	free(tracer->pipes);
	free(tracer->page);
	free(tracer->events.items);
	free(tracer);
}

#else

int tracer_check_available(struct error *err)
{
	return error_set(err, STATUS_CANNOT_RUN, "this cmstress was built without libtracefs");
}

struct tracer *tracer_open(struct trace_matcher *matcher, struct error *err)
{
	tracer_check_available(err);
	return NULL;
}

void tracer_drain(struct tracer *tracer)
{
}

void tracer_close(struct tracer *tracer)
{
}

void tracer_remove_stale(void)
{
}

uint64_t tracer_buffer_bytes(void)
{
	return 0;
}

#endif
