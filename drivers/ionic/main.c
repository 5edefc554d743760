// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * AMD Pensando adapters: probe and removal.
 */
#include <linux/module.h>

#include <weft/card.h>
#include <weft/pci.h>

#include "eth/net.h"
#include "rdma/rdma.h"

/*
 * The card may be what the host is reached through, so we take one only when its
 * driver_override names us. For the same reason the module has no aliases.
 */
static const struct pci_device_id ionic_ids[] = {
	{ PCI_DEVICE_DRIVER_OVERRIDE(IONIC_PCI_VENDOR, IONIC_PCI_DEVICE_PF, true) },
	{ PCI_DEVICE_DRIVER_OVERRIDE(IONIC_PCI_VENDOR, IONIC_PCI_DEVICE_VF, true) },
	{}
};

static int ionic_pci_open(struct ionic_dev *dev)
{
	struct pci_dev *pdev = dev->pdev;

	if (pci_resource_len(pdev, IONIC_BAR_REGS) < IONIC_BAR_REGS_MIN_SIZE ||
	    !(pci_resource_flags(pdev, IONIC_BAR_REGS) & IORESOURCE_MEM) ||
	    !(pci_resource_flags(pdev, IONIC_BAR_DOORBELLS) & IORESOURCE_MEM))
		return dev_err_probe(&pdev->dev, -EINVAL, "BAR 0 or BAR 2 is missing or wrong\n");

	dev->regs = weft_pci_open(pdev, IONIC_DMA_BITS, IONIC_BAR_REGS, 0);
	return PTR_ERR_OR_ZERO(dev->regs);
}

/* Ethernet gets one vector first, and then RDMA the few that it cannot do without. */
static void ionic_share_vectors(struct ionic_dev *dev, u32 count, u32 channels, u32 rdma)
{
	u32 rest = count - min(channels, max(count / 2, 1U));

	dev->rdma_vectors = count > IONIC_MIN_EQS ? min(rdma, max_t(u32, rest, IONIC_MIN_EQS)) : 0;
	dev->channels = min(channels, count - dev->rdma_vectors);
}

static int ionic_alloc_vectors(struct ionic_dev *dev)
{
	u64 in_bar = (pci_resource_len(dev->pdev, IONIC_BAR_REGS) - IONIC_REG_VECTORS) /
		     IONIC_VECTOR_STRIDE;
	u32 offered = min_t(u64, le32_to_cpu(dev->identity.vectors), in_bar);
	u32 channels = ionic_net_wanted_channels(dev), rdma = ionic_rdma_vectors(dev);
	u32 wanted = IONIC_FIRST_CHANNEL_VECTOR + channels + rdma;
	u32 least = IONIC_FIRST_CHANNEL_VECTOR + 1;
	int count;

	count = pci_alloc_irq_vectors(dev->pdev, least, min(wanted, offered), PCI_IRQ_MSIX);
	if (count < 0)
		return dev_err_probe(&dev->pdev->dev, count, "cannot get %u MSI-X vectors\n",
				     least);
	ionic_share_vectors(dev, count - IONIC_FIRST_CHANNEL_VECTOR, channels, rdma);
	return 0;
}

static struct weft_device *ionic_card_start(struct pci_dev *pdev)
{
	struct ionic_dev *dev;
	int err;

	dev = devm_kzalloc(&pdev->dev, sizeof(*dev), GFP_KERNEL);
	if (!dev)
		return ERR_PTR(-ENOMEM);
	dev->pdev = pdev;
	dev->net = ionic_net_of(pdev);
	dev->netdev = dev->net->netdev;
	dev->rdma_memory = &dev->net->rdma_memory;
	mutex_init(&dev->cmd_lock);
	ionic_health_init(dev);

	err = ionic_pci_open(dev);
	if (err)
		return ERR_PTR(err);
	err = ionic_firmware_start(dev);
	if (err)
		goto err_close_pci;
	err = ionic_alloc_vectors(dev);
	if (err)
		goto err_stop_firmware;
	err = ionic_adminq_start(dev);
	if (err)
		goto err_free_vectors;
	err = ionic_net_attach(dev);
	if (err)
		goto err_stop_adminq;
	return &dev->wdev;

err_stop_adminq:
	ionic_adminq_stop(dev);
err_free_vectors:
	pci_free_irq_vectors(pdev);
err_stop_firmware:
	ionic_firmware_stop(dev);
err_close_pci:
	weft_pci_close(pdev, dev->regs);
	return ERR_PTR(err);
}

static void ionic_card_unregister(struct weft_device *wdev)
{
	ionic_net_detach(container_of(wdev, struct ionic_dev, wdev));
}

static void ionic_card_destroy(struct weft_device *wdev)
{
	struct ionic_dev *dev = container_of(wdev, struct ionic_dev, wdev);
	struct pci_dev *pdev = dev->pdev;

	ionic_adminq_stop(dev);
	pci_free_irq_vectors(pdev);
	ionic_firmware_stop(dev);
	weft_pci_close(pdev, dev->regs);
}

static const struct weft_card_ops ionic_card_ops = {
	.start = ionic_card_start,
	.unregister = ionic_card_unregister,
	.destroy = ionic_card_destroy,
	.half = &ionic_rdma_half_ops,
};

static int ionic_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	int err;

	/* driver_override and new_id can bring us any device at all. */
	if (!pci_match_id(ionic_ids, pdev))
		return dev_err_probe(&pdev->dev, -EINVAL,
				     "%04x:%04x is not a Pensando Ethernet function\n",
				     pdev->vendor, pdev->device);
	err = ionic_net_create(pdev);
	if (err)
		return err;
	return weft_card_probe(pdev, &ionic_card_ops);
}

static void ionic_remove(struct pci_dev *pdev)
{
	if (pci_num_vf(pdev))
		ionic_sriov_configure(pdev, 0);
	weft_card_remove(pdev);
}

static struct pci_driver ionic_driver = {
	.name = KBUILD_MODNAME,
	.id_table = ionic_ids,
	.probe = ionic_probe,
	.remove = ionic_remove,
	.sriov_configure = ionic_sriov_configure,
	WEFT_CARD_RECOVERY_OPS,
};
module_pci_driver(ionic_driver);

MODULE_DESCRIPTION("AMD Pensando Ethernet and RoCEv2 driver");
MODULE_IMPORT_NS(WEFT_CORE_NS);
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(WEFT_VERSION);
