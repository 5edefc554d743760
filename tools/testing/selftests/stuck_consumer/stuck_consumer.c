// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Never lets go of an RDMA device, like a storage client that waits for a server that has gone.
 */
#include <linux/module.h>
#include <linux/sched.h>
#include <rdma/ib_verbs.h>

static void stuck_consumer_remove(struct ib_device *ibdev, void *data)
{
	dev_info(&ibdev->dev, "a consumer is stuck\n");
	for (;;)
		schedule_timeout_idle(MAX_SCHEDULE_TIMEOUT);
}

static struct ib_client stuck_consumer_client = {
	.name = "stuck_consumer",
	.remove = stuck_consumer_remove,
	.no_kverbs_req = true,
};

/* It has no exit, which would never end. */
static int __init stuck_consumer_init(void)
{
	return ib_register_client(&stuck_consumer_client);
}
module_init(stuck_consumer_init);

MODULE_DESCRIPTION("Hold up the removal of every RDMA device for ever");
MODULE_LICENSE("Dual BSD/GPL");
