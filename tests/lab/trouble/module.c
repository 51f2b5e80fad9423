// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A module for the lab's guests only. Loading it makes the kernel log one real report. */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/refcount.h>
#include <rdma/ib_verbs.h>

static char *what = "";
module_param(what, charp, 0);

static int on_device(struct ib_device *device)
{
	WARN(1, "the test warns\n");
	return 0;
}

static struct ib_client client = { .name = "trouble", .add = on_device };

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
