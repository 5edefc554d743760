// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * CDMA on its PCI binding: probe and removal.
 */
#include <linux/module.h>
#include <weft/card.h>
#include <weft/pci.h>

#include "cdma.h"

static const struct pci_device_id cdma_ids[] = {
	{ PCI_DEVICE(CDMA_PCI_VENDOR, CDMA_PCI_DEVICE) },
	{}
};
MODULE_DEVICE_TABLE(pci, cdma_ids);

static bool cdma_has_bars(struct pci_dev *pdev)
{
	return pci_resource_len(pdev, CDMA_BAR_REGS) >= CDMA_BAR_REGS_SIZE &&
	       (pci_resource_flags(pdev, CDMA_BAR_REGS) & pci_resource_flags(pdev, CDMA_BAR_JFS) &
		pci_resource_flags(pdev, CDMA_BAR_ARM) & IORESOURCE_MEM);
}

static struct weft_device *cdma_card_start(struct pci_dev *pdev)
{
	struct cdma_dev *dev;
	int err;

	dev = ib_alloc_device(cdma_dev, ibdev);
	if (!dev)
		return ERR_PTR(-ENOMEM);
	dev->pdev = pdev;
	cdma_health_init(dev);

	dev->regs = weft_pci_open(pdev, CDMA_DMA_BITS, CDMA_BAR_REGS, CDMA_BAR_REGS_SIZE);
	if (IS_ERR(dev->regs)) {
		err = PTR_ERR(dev->regs);
		goto err_dealloc;
	}
	err = cdma_firmware_start(dev);
	if (err)
		goto err_close_pci;
	err = cdma_resources_create(dev);
	if (err)
		goto err_stop_firmware;
	err = cdma_eqs_start(dev);
	if (err)
		goto err_destroy_resources;
	err = cdma_register(dev);
	if (err)
		goto err_stop_eqs;
	/* After the verbs, because it pins memory through their device. */
	err = cdma_node_add(dev);
	if (err)
		goto err_unregister;

	dev_info(&pdev->dev, "%s: EID %#x, %u completion vectors\n", dev_name(&dev->ibdev.dev),
		 dev->caps.endpoints[0].eid, dev->caps.ceqs);
	return &dev->wdev;

err_unregister:
	ib_unregister_device(&dev->ibdev);
err_stop_eqs:
	cdma_eqs_stop(dev);
err_destroy_resources:
	cdma_resources_destroy(dev);
err_stop_firmware:
	cdma_firmware_stop(dev);
err_close_pci:
	weft_pci_close(pdev, dev->regs);
err_dealloc:
	ib_dealloc_device(&dev->ibdev);
	return ERR_PTR(err);
}

static void cdma_card_unregister(struct weft_device *wdev)
{
	struct cdma_dev *dev = container_of(wdev, struct cdma_dev, wdev);

	cdma_node_remove(dev->node);
	ib_unregister_device(&dev->ibdev);
}

static void cdma_card_destroy(struct weft_device *wdev)
{
	struct cdma_dev *dev = container_of(wdev, struct cdma_dev, wdev);

	cdma_eqs_stop(dev);
	cdma_resources_destroy(dev);
	cdma_firmware_stop(dev);
	weft_pci_close(dev->pdev, dev->regs);
	ib_dealloc_device(&dev->ibdev);
}

static const struct weft_card_ops cdma_card_ops = {
	.start = cdma_card_start,
	.unregister = cdma_card_unregister,
	.destroy = cdma_card_destroy,
};

static int cdma_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	/* driver_override and new_id can bring us any device at all. */
	if (!pci_match_id(cdma_ids, pdev) || !cdma_has_bars(pdev))
		return dev_err_probe(&pdev->dev, -EINVAL, "%04x:%04x is not a CDMA function\n",
				     pdev->vendor, pdev->device);
	return weft_card_probe(pdev, &cdma_card_ops);
}

static struct pci_driver cdma_driver = {
	.name = KBUILD_MODNAME,
	.id_table = cdma_ids,
	.probe = cdma_probe,
	WEFT_CARD_DRIVER_OPS,
};

static int __init cdma_init(void)
{
	int err;

	err = cdma_ummu_init();
	if (err)
		return err;
	err = cdma_nodes_init();
	if (err)
		goto err_exit_ummu;
	err = pci_register_driver(&cdma_driver);
	if (err)
		goto err_exit_nodes;
	return 0;

err_exit_nodes:
	cdma_nodes_exit();
err_exit_ummu:
	cdma_ummu_exit();
	return err;
}
module_init(cdma_init);

static void __exit cdma_exit(void)
{
	pci_unregister_driver(&cdma_driver);
	cdma_nodes_exit();
	cdma_ummu_exit();
}
module_exit(cdma_exit);

MODULE_DESCRIPTION("CDMA queues on Weft's PCI binding");
MODULE_IMPORT_NS(WEFT_CORE_NS);
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(WEFT_VERSION);
