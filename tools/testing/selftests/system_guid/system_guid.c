// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Changes a device's system image GUID, which only the kernel can do. */
#include <linux/module.h>
#include <rdma/ib_verbs.h>

static char *device;
module_param(device, charp, 0);
MODULE_PARM_DESC(device, "The name of the RDMA device");

static unsigned long long guid;
module_param(guid, ullong, 0);
MODULE_PARM_DESC(guid, "Its new system image GUID");

static int result = -ENODEV;

static int system_guid_add(struct ib_device *ibdev)
{
	struct ib_device_modify modify = { .sys_image_guid = guid };

	if (device && !strcmp(device, dev_name(&ibdev->dev)))
		result = ib_modify_device(ibdev, IB_DEVICE_MODIFY_SYS_IMAGE_GUID, &modify);
	return 0;
}

static struct ib_client system_guid_client = {
	.name = "system_guid",
	.add = system_guid_add,
};

static int __init system_guid_init(void)
{
	int err = ib_register_client(&system_guid_client);

	if (err)
		return err;
	ib_unregister_client(&system_guid_client);
	return result;
}
module_init(system_guid_init);

static void __exit system_guid_exit(void)
{
}
module_exit(system_guid_exit);

MODULE_DESCRIPTION("Change an RDMA device's system image GUID");
MODULE_LICENSE("Dual BSD/GPL");
