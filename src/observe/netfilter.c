// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/netfilter.h"

#include "config.h"

#ifdef HAVE_LIBNFTABLES

#include <errno.h>
#include <linux/capability.h>
#include <linux/netlink.h>
#include <nftables/libnftables.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/system.h"

static struct nft_ctx *context_of(struct netfilter *netfilter)
{
	return (struct nft_ctx *)netfilter;
}

struct netfilter *netfilter_open(struct error *err)
{
	/* The library exits the process if it cannot open this socket. */
	const int probe = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_NETFILTER);
	struct nft_ctx *context;

	if (probe < 0) {
		error_set(err, STATUS_CANNOT_RUN, "cannot open a netfilter socket: %s",
			  strerror(errno));
		return NULL;
	}
	close(probe);
	/* libnftables would report this too, but directly on standard error. */
	if (!system_capable(CAP_NET_ADMIN)) {
		error_set(err, STATUS_CANNOT_RUN, "not permitted without CAP_NET_ADMIN");
		return NULL;
	}
	context = memory_check(nft_ctx_new(NFT_CTX_DEFAULT));
	/* Both calls fail only if they cannot allocate. */
	if (nft_ctx_buffer_output(context) || nft_ctx_buffer_error(context))
		memory_check(NULL);
	return (struct netfilter *)context;
}

void netfilter_close(struct netfilter *netfilter)
{
	if (netfilter)
		nft_ctx_free(context_of(netfilter));
}

const char *netfilter_run(struct netfilter *netfilter, const char *commands, struct error *err)
{
	const int failed = nft_run_cmd_from_buffer(context_of(netfilter), commands);
	const char *complaint = nft_ctx_get_error_buffer(context_of(netfilter));
	const char *output = nft_ctx_get_output_buffer(context_of(netfilter));

	if (!failed)
		return output;
	error_set(err, STATUS_CANNOT_RUN, "nftables: %.*s", (int)strcspn(complaint, "\n"),
		  complaint);
	return NULL;
}

#else

struct netfilter *netfilter_open(struct error *err)
{
	error_set(err, STATUS_CANNOT_RUN, "this cmstress was built without libnftables");
	return NULL;
}

void netfilter_close(struct netfilter *netfilter)
{
}

const char *netfilter_run(struct netfilter *netfilter, const char *commands, struct error *err)
{
	netfilter_open(err);
	return NULL;
}

#endif
