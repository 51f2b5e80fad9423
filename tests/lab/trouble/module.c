// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A module for the lab's guests only. Loading it makes the kernel log one real report, or leak. */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/refcount.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_verbs.h>

static char *what = "";
module_param(what, charp, 0);

static int on_device(struct ib_device *device)
{
	WARN(1, "the test warns\n");
	return 0;
}

static struct ib_client client = { .name = "trouble", .add = on_device };

static void *volatile lost;

/* Each of these leaks shows only in a teardown. */
static int leak_on_device(struct ib_device *device)
{
	if (!strcmp(what, "leak-gid"))
		return PTR_ERR_OR_ZERO(rdma_get_gid_attr(device, 1, 0));
	if (!strcmp(what, "leak-device"))
		return ib_device_try_get(device) ? 0 : -ENODEV;
	if (!strcmp(what, "leak-module"))
		return try_module_get(device->ops.owner) ? 0 : -ENODEV;
	/* A stale copy of a pointer can hide an object from kmemleak, but not all of these. */
	for (int i = 0; i < 16; i++)
		lost = kmalloc(200, GFP_KERNEL);
	return 0;
}

static int __init trouble_init(void)
{
	static refcount_t count = REFCOUNT_INIT(0);
	static LIST_HEAD(list);
	struct list_head item;

	if (!strcmp(what, "warn")) {
		on_device(NULL);
	} else if (!strcmp(what, "warn-in-rdma")) {
		if (!ib_register_client(&client))
			ib_unregister_client(&client);
	} else if (!strncmp(what, "leak-", 5)) {
		client.add = leak_on_device;
		if (!ib_register_client(&client))
			ib_unregister_client(&client);
	} else if (!strcmp(what, "refcount")) {
		refcount_inc(&count);
	} else if (!strcmp(what, "hang")) {
		msleep(4000);
	} else if (!strcmp(what, "list")) {
		list_add(&item, &list);
		list_add(&item, &list);
	} else {
		return -EINVAL;
	}
	return 0;
}

static void __exit trouble_exit(void)
{
}

module_init(trouble_init);
module_exit(trouble_exit);
MODULE_DESCRIPTION("Makes the kernel log a report");
MODULE_LICENSE("Dual BSD/GPL");
