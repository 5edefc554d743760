// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Warns when a device goes away, as a driver with a faulty remove path would. */
#include <linux/module.h>
#include <rdma/ib_verbs.h>

static void warner_remove(struct ib_device *device, void *data)
{
	WARN(1, "%s is going away\n", dev_name(&device->dev));
}

static struct ib_client warner_client = {
	.name = "warner",
	.remove = warner_remove,
};

static int __init warner_init(void)
{
	return ib_register_client(&warner_client);
}
module_init(warner_init);

MODULE_DESCRIPTION("Warn when an RDMA device is removed");
MODULE_LICENSE("Dual BSD/GPL");
