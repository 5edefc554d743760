// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Takes a protection domain on each RDMA device, for as long as both it and the device are there.
 */
#include <linux/module.h>
#include <rdma/ib_verbs.h>

static struct ib_client hello_client;

static int hello_add(struct ib_device *ibdev)
{
	struct ib_pd *pd = ib_alloc_pd(ibdev, 0);

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	ib_set_client_data(ibdev, &hello_client, pd);
	return 0;
}

static void hello_remove(struct ib_device *ibdev, void *pd)
{
	ib_dealloc_pd(pd);
}

static struct ib_client hello_client = {
	.name = KBUILD_MODNAME,
	.add = hello_add,
	.remove = hello_remove,
};

static int __init hello_init(void)
{
	return ib_register_client(&hello_client);
}
module_init(hello_init);

static void __exit hello_exit(void)
{
	ib_unregister_client(&hello_client);
}
module_exit(hello_exit);

MODULE_DESCRIPTION("Example of an RDMA client");
MODULE_LICENSE("Dual BSD/GPL");
