// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Preloaded into cmstress to break what no option can. SHIM says how:
 * "corrupt" changes a byte of each send, "leak" destroys no QP, "stuck" never
 * returns from destroying one, "malloc=N" fails the Nth allocation, and
 * "exhaust" fails every one after the teardown.
 */
#include <dlfcn.h>
#include <errno.h>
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

int ibv_destroy_qp(struct ibv_qp *qp)
{
	int (*real)(struct ibv_qp *) = dlsym(RTLD_NEXT, "ibv_destroy_qp");

	destroyed_a_qp = true;
	while (strcmp(mode, "stuck") == 0)
		pause();
	return strcmp(mode, "leak") == 0 ? 0 : real(qp);
}
