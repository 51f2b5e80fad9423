// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/interfaces.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

#define LOWER "lower_"

/* NOLINTNEXTLINE(misc-no-recursion): the kernel limits how deep interfaces are stacked */
struct words interface_rdma_adapter(const char *interface)
{
	/* Remove an address label, such as the ":1" of eth0:1, to get the interface's name. */
	const struct words name = words_format("%.*s", (int)strcspn(interface, ":"), interface);
	struct words adapter = { "" };
	DIR *folder;

	if (!access(pathname_format("/sys/class/net/%s/device/infiniband", name.text).text, F_OK))
		return name;
	folder = opendir(pathname_format("/sys/class/net/%s", name.text).text);
	if (!folder)
		return adapter;
	for (const struct dirent *entry; !adapter.text[0] && (entry = readdir(folder));)
		if (strncmp(entry->d_name, LOWER, strlen(LOWER)) == 0)
			adapter = interface_rdma_adapter(entry->d_name + strlen(LOWER));
	closedir(folder);
	return adapter;
}
