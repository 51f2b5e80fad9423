// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Preloaded into cmstress to break what no option can. SHIM says how:
 * "corrupt" changes a byte of each send, "leak" destroys no QP, "stuck=CALL"
 * never returns from that verb, "malloc=N" fails the Nth allocation, and
 * "exhaust" fails every one after the teardown. "mlx5", "bnxt_re", "cxgb4" and
 * "siw" act as those drivers can, "busy-port" has TCP hold the first port that
 * is tried, and "labels" prints each QP's flow label. "withdrawn" makes the REJ
 * of a client on this host arrive just as its server makes a QP. "firmware" is the
 * benchmark's model of an adapter, whose commands sleep; in "slow-firmware" they sleep long.
 * "no-datagrams" refuses the ids by which a run measures the kernel's response timeout.
 * "stuck-channel" never returns from making an event channel for a call scenario.
 * The udp engine's first batch of three packets or more waits for 4 s with "paused-batch", and
 * loses its second to an error with "broken-batch".
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SERVER_WAITS "/run/shim-server-waits"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static const char *mode = "";
static atomic_long allocations_left;
static atomic_bool destroyed_a_qp, exhausted, awaits_rej;
static int (*real_post_send)(struct ibv_qp *, struct ibv_send_wr *, struct ibv_send_wr **);
static int (*real_poll_cq)(struct ibv_cq *, int, struct ibv_wc *);

__attribute__((constructor)) static void read_mode(void)
{
	const char *wanted = getenv("SHIM");

	mode = wanted ? wanted : "";
	if (strncmp(mode, "malloc=", strlen("malloc=")) == 0)
		allocations_left = strtol(mode + strlen("malloc="), NULL, 10);
}

/* Leaves the file SHIM_FAILED, so that a test can tell that it came to this. */
static bool fails_now(void)
{
	const char *witness;

	if (--allocations_left && !exhausted)
		return false;
	witness = getenv("SHIM_FAILED");
	if (witness)
		close(creat(witness, 0666));
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return fails_now() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return fails_now() ? NULL : __libc_calloc(nmemb, size);
}

int sendmmsg(int fd, struct mmsghdr *vmessages, unsigned int vlen, int flags)
{
	static bool acted, fails_next;

	if (fails_next) {
		fails_next = false;
		errno = ENOBUFS;
		return -1;
	}
	if (!acted && vlen >= 3 && strstr(mode, "-batch")) {
		acted = true;
		fails_next = strcmp(mode, "broken-batch") == 0;
		if (fails_next)
			vlen = 1;
		else
			sleep(4);
	}
	return (int)syscall(SYS_sendmmsg, fd, vmessages, vlen, flags);
}

static void stick_if(const char *wanted)
{
	while (strcmp(mode, wanted) == 0)
		pause();
}

/* The tests' five connections have two completions each, so by the ninth all are up. */
static int sticking_poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *completions)
{
	static atomic_int completed;
	const int count = real_poll_cq(cq, most, completions);

	if (count > 0 && atomic_fetch_add(&completed, count) + count >= 9)
		stick_if("stuck=poll_cq");
	return count;
}

static int corrupting_post_send(struct ibv_qp *qp, struct ibv_send_wr *request,
				struct ibv_send_wr **bad)
{
	uint8_t *bytes = (uint8_t *)request->sg_list->addr; // NOLINT(performance-no-int-to-ptr)

	bytes[request->sg_list->length - 1] ^= 1;
	return real_post_send(qp, request, bad);
}

/* A connection's only message stays unread until something else is sent. */
static int holding_post_send(struct ibv_qp *qp, struct ibv_send_wr *request,
			     struct ibv_send_wr **bad)
{
	static struct ibv_send_wr held;
	static struct ibv_sge segment;

	if (request->opcode == IBV_WR_SEND) {
		held = *request;
		segment = *request->sg_list;
		held.sg_list = &segment;
		return 0;
	}
	if (held.sg_list && real_post_send(qp, &held, bad))
		abort();
	held.sg_list = NULL;
	return real_post_send(qp, request, bad);
}

static void await_firmware(void)
{
	if (strcmp(mode, "firmware") == 0)
		usleep(300);
	if (strcmp(mode, "slow-firmware") == 0)
		usleep(20000);
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	struct ibv_qp *(*real)(struct ibv_pd *, struct ibv_qp_init_attr *) =
		dlsym(RTLD_NEXT, "ibv_create_qp");

	await_firmware();
	return real(pd, qp_init_attr);
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	struct ibv_pd *(*real)(struct ibv_context *) = dlsym(RTLD_NEXT, "ibv_alloc_pd");

	if (strcmp(mode, "stuck=poll_cq") == 0 && !real_poll_cq) {
		real_poll_cq = context->ops.poll_cq;
		context->ops.poll_cq = sticking_poll_cq;
	}
	if (strcmp(mode, "corrupt") == 0 && !real_post_send) {
		real_post_send = context->ops.post_send;
		context->ops.post_send = corrupting_post_send;
	}
	if (strcmp(mode, "siw") == 0 && !real_post_send) {
		real_post_send = context->ops.post_send;
		context->ops.post_send = holding_post_send;
	}
	return real(context);
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
	int (*real)(struct ibv_pd *) = dlsym(RTLD_NEXT, "ibv_dealloc_pd");

	exhausted = destroyed_a_qp && strcmp(mode, "exhaust") == 0;
	return real(pd);
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
	struct ibv_comp_channel *(*real)(struct ibv_context *) =
		dlsym(RTLD_NEXT, "ibv_create_comp_channel");

	stick_if("stuck=create_comp_channel");
	return real(context);
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
	int (*real)(struct ibv_cq *) = dlsym(RTLD_NEXT, "ibv_destroy_cq");

	stick_if("stuck=destroy_cq");
	return real(cq);
}

/* mlx5 purges a dying QP's completions. This waits until a QP that is still open has one. */
static void lose_a_receive(struct ibv_qp *qp)
{
	struct ibv_wc completion;

	if (qp->state != IBV_QPS_RTS)
		return;
	while (!ibv_poll_cq(qp->recv_cq, 1, &completion))
		sched_yield();
	fputs("shim: lost a receive\n", stderr);
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	int (*real)(struct ibv_qp *) = dlsym(RTLD_NEXT, "ibv_destroy_qp");

	destroyed_a_qp = true;
	await_firmware();
	if (strcmp(mode, "mlx5") == 0 && qp->srq)
		lose_a_receive(qp);
	stick_if("stuck=destroy_qp");
	return strcmp(mode, "leak") == 0 ? 0 : real(qp);
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
	int (*real)(struct ibv_context *, struct ibv_device_attr *) =
		dlsym(RTLD_NEXT, "ibv_query_device");
	const int error = real(context, device_attr);

	if (strcmp(mode, "mlx5") == 0)
		device_attr->vendor_id = 0x02c9;
	return error;
}

/* An adapter has no parent in sysfs, and shares its PCI device with its interface. */
int access(const char *name, int type)
{
	int (*real)(const char *, int) = dlsym(RTLD_NEXT, "access");

	if (strcmp(mode, "mlx5") != 0)
		return real(name, type);
	if (strcmp(name, "/sys/class/net/eth0/device/infiniband") == 0)
		return 0;
	return real(strstr(name, "/parent") ? "" : name, type);
}

/* The provider would go on to poll a ring that it had unmapped. */
int ibv_resize_cq(struct ibv_cq *cq, int cqe)
{
	int (*real)(struct ibv_cq *, int) = dlsym(RTLD_NEXT, "ibv_resize_cq");

	if (strcmp(mode, "bnxt_re") == 0)
		abort();
	return real(cq, cqe);
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	int (*real)(struct ibv_qp *, struct ibv_qp_attr *, int) = dlsym(RTLD_NEXT, "ibv_modify_qp");

	await_firmware();
	if (strcmp(mode, "labels") == 0 && attr_mask & IBV_QP_AV)
		fprintf(stderr, "shim: label %u\n", attr->ah_attr.grh.flow_label);
	return real(qp, attr, attr_mask);
}

struct rdma_event_channel *rdma_create_event_channel(void)
{
	struct rdma_event_channel *(*real)(void) = dlsym(RTLD_NEXT, "rdma_create_event_channel");
	char name[16] = "";

	prctl(PR_GET_NAME, name);
	if (strcmp(name, "cmstress-calls") == 0)
		stick_if("stuck-channel");
	return real();
}

int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context,
		   enum rdma_port_space ps)
{
	int (*real)(struct rdma_event_channel *, struct rdma_cm_id **, void *,
		    enum rdma_port_space) = dlsym(RTLD_NEXT, "rdma_create_id");

	if (ps != RDMA_PS_UDP || strcmp(mode, "no-datagrams") != 0)
		return real(channel, id, context, ps);
	errno = ENOMEM;
	return -1;
}

/* As if the peer had always begun to close a moment before. */
int rdma_disconnect(struct rdma_cm_id *id)
{
	int (*real)(struct rdma_cm_id *) = dlsym(RTLD_NEXT, "rdma_disconnect");
	const int failed = real(id);

	if (strcmp(mode, "cxgb4") != 0)
		return failed;
	errno = EINVAL;
	return -1;
}

static bool port_is_busy(const struct rdma_cm_id *id)
{
	static in_port_t busy;
	const in_port_t port = id->route.addr.src_sin.sin_port;

	if (strcmp(mode, "busy-port") != 0 || (busy && port != busy))
		return false;
	busy = port;
	fputs("shim: the port is busy\n", stderr);
	errno = EADDRINUSE;
	return true;
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	int (*real)(struct rdma_cm_id *, struct rdma_conn_param *) =
		dlsym(RTLD_NEXT, "rdma_connect");
	int failed;

	if (id->ps == RDMA_PS_UDP)
		return real(id, conn_param);
	failed = port_is_busy(id) ? -1 : real(id, conn_param);
	while (!failed && strcmp(mode, "withdrawn") == 0 && rmdir(SERVER_WAITS))
		sched_yield();
	return failed;
}

int rdma_init_qp_attr(struct rdma_cm_id *id, struct ibv_qp_attr *qp_attr, int *qp_attr_mask)
{
	int (*real)(struct rdma_cm_id *, struct ibv_qp_attr *, int *) =
		dlsym(RTLD_NEXT, "rdma_init_qp_attr");

	if (awaits_rej)
		mkdir(SERVER_WAITS, 0700);
	while (awaits_rej &&
	       !real(id, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_INIT }, qp_attr_mask))
		sched_yield();
	awaits_rej = false;
	return real(id, qp_attr, qp_attr_mask);
}

int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	int (*real)(struct rdma_cm_id *, struct ibv_pd *, struct ibv_qp_init_attr *) =
		dlsym(RTLD_NEXT, "rdma_create_qp");

	if (awaits_rej)
		rdma_init_qp_attr(id, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_INIT },
				  &(int){ 0 });
	return real(id, pd, qp_init_attr);
}

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
	int (*real)(struct rdma_cm_id *, int) = dlsym(RTLD_NEXT, "rdma_listen");

	if (id->ps == RDMA_PS_UDP)
		return real(id, backlog);
	awaits_rej = strcmp(mode, "withdrawn") == 0;
	return port_is_busy(id) ? -1 : real(id, backlog);
}
