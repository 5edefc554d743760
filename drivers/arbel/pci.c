// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Mellanox InfiniHost III: probe, reset and removal.
 */
#include <linux/module.h>

#include <weft/card.h>
#include <weft/pci.h>

#include "arbel.h"

/* The chip must be left alone for a second after a reset. */
#define ARBEL_RESET_QUIET_MS	1000

static const struct arbel_board arbel_board = {
	.name = "MT25208",
	.last_firmware = ARBEL_FW_VERSION(5, 3, 0),
	.static_rates = BIT(ARBEL_RATE_FULL) | BIT(ARBEL_RATE_QUARTER),
};

static const struct arbel_board sinai_board = {
	.name = "MT25204",
	.last_firmware = ARBEL_FW_VERSION(1, 2, 0),
	.fast_keys = true,
	.static_rates = GENMASK(ARBEL_RATE_HALF, ARBEL_RATE_FULL),
};

#define ARBEL_ID(vendor, device, board) \
	{ PCI_DEVICE(vendor, device), .driver_data = (kernel_ulong_t)&(board) }

static const struct pci_device_id arbel_ids[] = {
	ARBEL_ID(ARBEL_PCI_VENDOR_MELLANOX, ARBEL_PCI_DEVICE_ARBEL, arbel_board),
	ARBEL_ID(ARBEL_PCI_VENDOR_TOPSPIN, ARBEL_PCI_DEVICE_ARBEL, arbel_board),
	ARBEL_ID(ARBEL_PCI_VENDOR_MELLANOX, ARBEL_PCI_DEVICE_SINAI, sinai_board),
	ARBEL_ID(ARBEL_PCI_VENDOR_TOPSPIN, ARBEL_PCI_DEVICE_SINAI, sinai_board),
	ARBEL_ID(ARBEL_PCI_VENDOR_MELLANOX, ARBEL_PCI_DEVICE_SINAI_OLD, sinai_board),
	ARBEL_ID(ARBEL_PCI_VENDOR_TOPSPIN, ARBEL_PCI_DEVICE_SINAI_OLD, sinai_board),
	{}
};

/* Without aliases udev never loads us, so merely installing takes no card from ib_mthca. */
#if !IS_ENABLED(CONFIG_INFINIBAND_MTHCA)
MODULE_DEVICE_TABLE(pci, arbel_ids);
#endif

static void arbel_trigger_reset(struct weft_device *wdev)
{
	struct arbel_dev *dev = container_of(wdev, struct arbel_dev, wdev);

	iowrite32be(ARBEL_RESET_VALUE, dev->regs + ARBEL_REG_RESET);
}

/* Leaves the device idle, and unable to reach memory. */
static int arbel_reset(struct arbel_dev *dev)
{
	pci_clear_master(dev->pdev);
	return weft_pci_reset(&dev->wdev, arbel_trigger_reset, ARBEL_RESET_QUIET_MS);
}

static int arbel_pci_open(struct arbel_dev *dev)
{
	struct pci_dev *pdev = dev->pdev;
	int err;

	if (pci_resource_len(pdev, ARBEL_BAR_REGS) != ARBEL_BAR_REGS_SIZE ||
	    !(pci_resource_flags(pdev, ARBEL_BAR_REGS) & IORESOURCE_MEM) ||
	    !(pci_resource_flags(pdev, ARBEL_BAR_UAR) & IORESOURCE_MEM))
		return dev_err_probe(&pdev->dev, -ENODEV, "BAR 0 or BAR 2 is missing or wrong\n");

	dev->regs = weft_pci_open(pdev, 64, ARBEL_BAR_REGS, 0);
	if (IS_ERR(dev->regs))
		return PTR_ERR(dev->regs);

	/* A boot ROM or a crashed kernel may have left firmware running. */
	err = arbel_reset(dev);
	if (err) {
		weft_pci_close(pdev, dev->regs);
		return err;
	}
	pci_set_master(pdev);
	return 0;
}

static void arbel_pci_close(struct arbel_dev *dev)
{
	struct pci_dev *pdev = dev->pdev;

	/* It still holds addresses that we freed, and the next driver will enable DMA. */
	if (weft_device_failed(&dev->wdev) && pci_device_is_present(pdev))
		arbel_reset(dev);

	weft_pci_close(pdev, dev->regs);
}

static struct weft_device *arbel_card_start(struct pci_dev *pdev)
{
	struct arbel_dev *dev;
	int err;

	dev = ib_alloc_device(arbel_dev, ibdev);
	if (!dev)
		return ERR_PTR(-ENOMEM);
	dev->pdev = pdev;
	dev->board = (const struct arbel_board *)pci_match_id(arbel_ids, pdev)->driver_data;
	arbel_health_init(dev);

	err = arbel_pci_open(dev);
	if (err)
		goto err_dealloc;
	err = arbel_firmware_start(dev);
	if (err)
		goto err_close_pci;
	err = arbel_resources_create(dev);
	if (err)
		goto err_stop_firmware;
	err = arbel_eqs_start(dev);
	if (err)
		goto err_destroy_resources;
	arbel_try_huge_pages(dev);
	err = arbel_register(dev);
	if (err)
		goto err_stop_eqs;

	return &dev->wdev;

err_stop_eqs:
	arbel_eqs_stop(dev);
err_destroy_resources:
	arbel_resources_destroy(dev);
err_stop_firmware:
	arbel_firmware_stop(dev);
err_close_pci:
	arbel_pci_close(dev);
err_dealloc:
	ib_dealloc_device(&dev->ibdev);
	return ERR_PTR(err);
}

static void arbel_card_unregister(struct weft_device *wdev)
{
	arbel_unregister(container_of(wdev, struct arbel_dev, wdev));
}

static void arbel_card_destroy(struct weft_device *wdev)
{
	struct arbel_dev *dev = container_of(wdev, struct arbel_dev, wdev);

	arbel_eqs_stop(dev);
	arbel_resources_destroy(dev);
	arbel_firmware_stop(dev);
	arbel_pci_close(dev);
	ib_dealloc_device(&dev->ibdev);
}

static const struct weft_card_ops arbel_card_ops = {
	.start = arbel_card_start,
	.unregister = arbel_card_unregister,
	.destroy = arbel_card_destroy,
};

static int arbel_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	/* driver_override and new_id can bring us any device at all. */
	if (!pci_match_id(arbel_ids, pdev))
		return dev_err_probe(&pdev->dev, -EINVAL,
				     "%04x:%04x is not an InfiniHost III in mem-free mode\n",
				     pdev->vendor, pdev->device);
	return weft_card_probe(pdev, &arbel_card_ops);
}

static struct pci_driver arbel_driver = {
	.name = KBUILD_MODNAME,
	.id_table = arbel_ids,
	.probe = arbel_probe,
	WEFT_CARD_DRIVER_OPS,
};

static int __init arbel_init(void)
{
	int err;

	err = ib_register_client(&arbel_trap_client);
	if (err)
		return err;
	err = pci_register_driver(&arbel_driver);
	if (err)
		ib_unregister_client(&arbel_trap_client);
	return err;
}
module_init(arbel_init);

static void __exit arbel_exit(void)
{
	pci_unregister_driver(&arbel_driver);
	ib_unregister_client(&arbel_trap_client);
}
module_exit(arbel_exit);

MODULE_DESCRIPTION("Mellanox InfiniHost III (Arbel and Sinai) InfiniBand driver");
MODULE_IMPORT_NS(WEFT_CORE_NS);
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(WEFT_VERSION);
