// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * QLogic TrueScale IBA7322: the PCI driver, which joins the chip layer to the three above it.
 */
#include <linux/module.h>
#include <weft/card.h>

#include "agents/agents.h"
#include "chip/chip.h"
#include "psm/psm.h"
#include "verbs/verbs.h"

static const struct pci_device_id hfi_ids[] = {
	{ PCI_DEVICE(HFI_PCI_VENDOR, HFI_PCI_DEVICE) },
	{}
};

/* Without aliases udev never loads us, so merely installing takes no card from ib_qib. */
#if !IS_ENABLED(CONFIG_INFINIBAND_QIB)
MODULE_DEVICE_TABLE(pci, hfi_ids);
#endif

static void hfi_port_event(struct hfi_port *port, enum hfi_port_event event)
{
	hfi_verbs_port_event(port, event);
	hfi_user_port_event(port, event);
}

static const struct hfi_upcalls hfi_upcalls = {
	.receive = hfi_verbs_receive,
	.send_room = hfi_verbs_send_room,
	.port_event = hfi_port_event,
	.bad_key = hfi_trap_bad_key,
	.ctxt_receive = hfi_user_receive,
	.ctxt_send_error = hfi_user_send_error,
};

static struct weft_device *hfi_card_start(struct pci_dev *pdev)
{
	struct hfi_dev *dev = hfi_chip_create(pdev, &hfi_upcalls);
	int err;

	if (IS_ERR(dev))
		return ERR_CAST(dev);
	err = hfi_verbs_alloc(dev);
	if (err)
		goto err_destroy_chip;
	err = hfi_agents_init(dev);
	if (err)
		goto err_free_verbs;
	err = hfi_verbs_register(dev);
	if (err)
		goto err_free_verbs;
	err = hfi_user_register(dev);
	if (err)
		goto err_unregister_verbs;

	hfi_chip_start(dev);
	dev_info(&pdev->dev, "qib%d: %s, %u user contexts, %s\n", dev->unit, dev->board,
		 dev->user_ctxts, pdev->msix_enabled ? "MSI-X" : "INTx");
	return &dev->wdev;

err_unregister_verbs:
	hfi_verbs_unregister(dev);
err_free_verbs:
	hfi_verbs_free(dev);
err_destroy_chip:
	hfi_chip_destroy(dev);
	return ERR_PTR(err);
}

static void hfi_card_unregister(struct weft_device *wdev)
{
	struct hfi_dev *dev = container_of(wdev, struct hfi_dev, wdev);

	hfi_chip_stop(dev);
	hfi_user_unregister(dev);
	hfi_verbs_unregister(dev);
	hfi_verbs_free(dev);
}

static void hfi_card_destroy(struct weft_device *wdev)
{
	hfi_chip_destroy(container_of(wdev, struct hfi_dev, wdev));
}

static const struct weft_card_ops hfi_card_ops = {
	.start = hfi_card_start,
	.unregister = hfi_card_unregister,
	.destroy = hfi_card_destroy,
};

static int hfi_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	/* driver_override and new_id can bring us any device at all. */
	if (!pci_match_id(hfi_ids, pdev) || pci_resource_len(pdev, HFI_BAR) < HFI_BAR_SIZE)
		return dev_err_probe(&pdev->dev, -EINVAL, "%04x:%04x is not an IBA7322\n",
				     pdev->vendor, pdev->device);
	return weft_card_probe(pdev, &hfi_card_ops);
}

static struct pci_driver hfi_driver = {
	.name = KBUILD_MODNAME,
	.id_table = hfi_ids,
	.probe = hfi_probe,
	WEFT_CARD_DRIVER_OPS,
};

static int __init hfi_init(void)
{
	int err;

	err = ib_register_client(&hfi_trap_client);
	if (err)
		return err;
	err = pci_register_driver(&hfi_driver);
	if (err)
		ib_unregister_client(&hfi_trap_client);
	return err;
}
module_init(hfi_init);

static void __exit hfi_exit(void)
{
	pci_unregister_driver(&hfi_driver);
	ib_unregister_client(&hfi_trap_client);
}
module_exit(hfi_exit);

MODULE_DESCRIPTION("QLogic and Intel TrueScale (IBA7322) InfiniBand driver");
MODULE_IMPORT_NS(WEFT_CORE_NS);
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(WEFT_VERSION);
