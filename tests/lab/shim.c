// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Preloaded into cmstress to break what no option can. SHIM says how:
 * "corrupt" changes a byte of each send, "leak" destroys no QP, "stuck=CALL"
 * never returns from that verb, "malloc=N" fails the Nth allocation, and
 * "exhaust" fails every one after the teardown.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static const char *mode = "";
static atomic_long allocations_left;
static atomic_bool destroyed_a_qp, exhausted;
static int (*real_post_send)(struct ibv_qp *, struct ibv_send_wr *, struct ibv_send_wr **);
static int (*real_poll_cq)(struct ibv_cq *, int, struct ibv_wc *);

__attribute__((constructor)) static void read_mode(void)
{
	const char *wanted = getenv("SHIM");

	mode = wanted ? wanted : "";
	if (strncmp(mode, "malloc=", strlen("malloc=")) == 0)
		allocations_left = strtol(mode + strlen("malloc="), NULL, 10);
}

static bool fails_now(void)
{
	if (--allocations_left && !exhausted)
		return false;
	if (getenv("SHIM_FAILED"))
		close(creat(getenv("SHIM_FAILED"), 0666));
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

static void stick_if(const char *wanted)
{
	while (strcmp(mode, wanted) == 0)
		pause();
}

/* Only once there is a completion, so that the connections are up by then. */
static int sticking_poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *completions)
{
	const int count = real_poll_cq(cq, most, completions);

	if (count)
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

int ibv_destroy_qp(struct ibv_qp *qp)
{
	int (*real)(struct ibv_qp *) = dlsym(RTLD_NEXT, "ibv_destroy_qp");

	destroyed_a_qp = true;
	stick_if("stuck=destroy_qp");
	return strcmp(mode, "leak") == 0 ? 0 : real(qp);
}
