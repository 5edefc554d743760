// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Makes the mistake that is written to its parameter "fault", for the lab to catch. */
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <rdma/ib_verbs.h>

static bool warn_at_removal;
static struct ib_device *planted_device;

static int planted_add(struct ib_device *device)
{
	planted_device = device;
	return 0;
}

static void planted_remove(struct ib_device *device, void *data)
{
	WARN(warn_at_removal, "%s is going away\n", dev_name(&device->dev));
}

static struct ib_client planted_client = {
	.name = "planted",
	.add = planted_add,
	.remove = planted_remove,
};

static int planted_map_twice(void)
{
	void *buffer = kmalloc(PAGE_SIZE, GFP_KERNEL);
	u64 first, second;

	if (!buffer)
		return -ENOMEM;

	first = ib_dma_map_single(planted_device, buffer, PAGE_SIZE, DMA_FROM_DEVICE);
	second = ib_dma_map_single(planted_device, buffer, PAGE_SIZE, DMA_FROM_DEVICE);
	if (!ib_dma_mapping_error(planted_device, second))
		ib_dma_unmap_single(planted_device, second, PAGE_SIZE, DMA_FROM_DEVICE);
	if (!ib_dma_mapping_error(planted_device, first))
		ib_dma_unmap_single(planted_device, first, PAGE_SIZE, DMA_FROM_DEVICE);
	kfree(buffer);
	return 0;
}

static int planted_set(const char *fault, const struct kernel_param *param)
{
	if (sysfs_streq(fault, "warn_at_removal"))
		warn_at_removal = true;
	else if (sysfs_streq(fault, "keep_task"))
		get_task_struct(current);
	else if (sysfs_streq(fault, "keep_address_space"))
		mmgrab(current->mm);
	else if (sysfs_streq(fault, "map_twice") && planted_device)
		return planted_map_twice();
	else
		return -EINVAL;
	return 0;
}
module_param_call(fault, planted_set, NULL, NULL, 0200);

static int __init planted_init(void)
{
	return ib_register_client(&planted_client);
}
module_init(planted_init);

MODULE_DESCRIPTION("Make a driver's mistakes on request");
MODULE_LICENSE("Dual BSD/GPL");
