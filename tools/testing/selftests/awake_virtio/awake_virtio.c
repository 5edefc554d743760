// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Leaves virtio devices out of a test of suspend. A virtio port drops what is on its way when it is
 * suspended, and a guest of the lab has its files and its output there.
 */
#include <linux/module.h>
#include <linux/pci.h>

static int __init awake_virtio_init(void)
{
	struct pci_dev *pdev = NULL;

	for_each_pci_dev(pdev)
		if (!strcmp(dev_driver_string(&pdev->dev), "virtio-pci"))
			dev_pm_syscore_device(&pdev->dev, true);
	return 0;
}
module_init(awake_virtio_init);

MODULE_DESCRIPTION("Keep virtio devices running through a test of suspend");
MODULE_LICENSE("Dual BSD/GPL");
