// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * QLogic TrueScale IBA7322: probe, reset and removal.
 */
#include <linux/dma-mapping.h>
#include <linux/idr.h>
#include <linux/module.h>
#include <weft/card.h>
#include <weft/pci.h>

#include "chip/internal.h"

#define HFI_CHIP_REVISION	2
#define HFI_STREAMING_DMA_BITS	48

/* A chip that is touched during the self-test after a reset can time the bus out. */
#define HFI_RESET_QUIET_MS	7000

/* In seconds. The fastest of the 32-bit counters can wrap in 17. */
#define HFI_COUNTERS_INTERVAL	8

static bool special_trigger;
module_param(special_trigger, bool, 0444);
MODULE_PARM_DESC(special_trigger, "Launch send buffers by a trigger word, and do without send DMA");

static DEFINE_IDA(hfi_units);

static const struct pci_device_id hfi_ids[] = {
	{ PCI_DEVICE(HFI_PCI_VENDOR, HFI_PCI_DEVICE) },
	{}
};

/* Without aliases udev never loads us, so merely installing takes no card from ib_qib. */
#if !IS_ENABLED(CONFIG_INFINIBAND_QIB)
MODULE_DEVICE_TABLE(pci, hfi_ids);
#endif

/* Those without a number of ports need SerDes settings that we lack. */
static const struct {
	const char *name;
	u8 ports;
} hfi_boards[] = {
	[HFI_BOARD_QLE7340] = { "QLE7340", 1 },
	[HFI_BOARD_QLE7342] = { "QLE7342", 2 },
	[HFI_BOARD_QMI7342] = { "QMI7342" },
	[HFI_BOARD_QMH7342_EARLY] = { "QMH7342" },
	[HFI_BOARD_QME7342] = { "QME7342" },
	[HFI_BOARD_QMH7342] = { "QMH7342" },
	[HFI_BOARD_QME7362] = { "QME7362" },
	[HFI_BOARD_QMH7360] = { "QMH7360" },
};

static int hfi_identify(struct hfi_dev *dev)
{
	u64 revision = hfi_read(dev, HFI_REG_REVISION);
	u8 board = FIELD_GET(HFI_REVISION_BOARD, revision);
	u8 minor = FIELD_GET(HFI_REVISION_MINOR, revision);
	struct device *device = &dev->pdev->dev;
	u8 i;

	if (FIELD_GET(HFI_REVISION_SOFTWARE, revision) != HFI_SOFTWARE_VERSION)
		return dev_err_probe(device, -ENODEV, "unknown chip, revision %#llx\n", revision);
	if (board >= ARRAY_SIZE(hfi_boards) || !hfi_boards[board].name)
		return dev_err_probe(device, -ENODEV, "unknown board %u\n", board);
	if (!hfi_boards[board].ports || minor != HFI_CHIP_REVISION)
		return dev_err_probe(device, -ENODEV,
				     "%s revision %u is not supported, only QLE7340 and QLE7342 revision 2\n",
				     hfi_boards[board].name, minor);

	dev->revision = revision;
	dev->board = hfi_boards[board].name;
	dev->num_ports = hfi_boards[board].ports;
	for (i = 0; i < dev->num_ports; i++)
		dev->ports[i] = (struct hfi_port){ .dev = dev, .index = i, .num = i + 1 };
	return 0;
}

static void hfi_trigger_reset(struct weft_device *wdev)
{
	struct hfi_dev *dev = container_of(wdev, struct hfi_dev, wdev);

	dev_info(&dev->pdev->dev, "the chip is frozen, resetting it\n");
	hfi_write(dev, HFI_REG_CONTROL, HFI_CONTROL_RESET);
}

/* Ends interrupts and DMA, whether ours or those that a crashed kernel left running. */
static void hfi_quiesce(struct hfi_dev *dev)
{
	unsigned int i;

	hfi_write(dev, HFI_REG_INT_MASK, 0);
	for (i = 0; i < HFI_MAX_PORTS; i++) {
		hfi_write(dev, HFI_PORT_BASE(i) + HFI_PORT_REG_RCV_CONTROL, 0);
		hfi_write_spaced(dev, HFI_PORT_BASE(i) + HFI_PORT_REG_SEND_CONTROL, 0);
		hfi_write_spaced(dev, HFI_PORT_BASE(i) + HFI_PORT_REG_LINK_A, 0);
	}
	hfi_write(dev, HFI_REG_RCV_CONTROL, 0);
	hfi_write_spaced(dev, HFI_REG_SEND_CONTROL, 0);
	hfi_flush(dev);
}

/* Leaves the chip idle, and able to reach memory. */
static int hfi_hw_open(struct hfi_dev *dev)
{
	struct pci_dev *pdev = dev->pdev;
	int err;

	dev->high_regs = devm_ioremap(&pdev->dev,
				      pci_resource_start(pdev, HFI_BAR) + HFI_PIO_VL15_BASE,
				      HFI_BAR_SIZE - HFI_PIO_VL15_BASE);
	if (!dev->high_regs)
		return -ENOMEM;
	err = dma_set_mask(&pdev->dev, DMA_BIT_MASK(HFI_STREAMING_DMA_BITS)) ?: hfi_identify(dev);
	/* It takes seconds, so a chip that works is spared it. */
	if (!err && hfi_read(dev, HFI_REG_CONTROL) & HFI_CONTROL_FREEZE)
		err = weft_pci_reset(&dev->wdev, hfi_trigger_reset, HFI_RESET_QUIET_MS);
	if (err)
		return err;
	hfi_quiesce(dev);
	pci_set_master(pdev);
	return 0;
}

static void hfi_hw_close(struct hfi_dev *dev)
{
	hfi_quiesce(dev);
	/* Whatever it died of, the next start then resets it. */
	if (weft_device_failed(&dev->wdev))
		hfi_write(dev, HFI_REG_CONTROL, HFI_CONTROL_FREEZE);
}

static void hfi_health_check(struct weft_device *wdev)
{
	struct hfi_dev *dev = container_of(wdev, struct hfi_dev, wdev);
	u64 control = hfi_read(dev, HFI_REG_CONTROL);
	bool count = ++dev->ticks % HFI_COUNTERS_INTERVAL == 0;
	u64 counters[HFI_COUNTERS];
	struct hfi_port *port;

	if (control & HFI_CONTROL_FREEZE) {
		weft_device_fail(wdev, control == U64_MAX ? "it no longer answers on the bus" :
							      "it has frozen");
		return;
	}
	/* Signals again whatever is still pending, in case its interrupt was lost. */
	hfi_write(dev, HFI_REG_INT_CLEAR, 0);
	for (port = dev->ports; port; port = hfi_next_port(port)) {
		if (count)
			hfi_counters_read(port, counters);
		hfi_link_tick(port);
		hfi_sdma_tick(port);
	}
}

static void hfi_health_report_failure(struct weft_device *wdev)
{
	struct hfi_dev *dev = container_of(wdev, struct hfi_dev, wdev);
	struct hfi_port *port;

	for (port = dev->ports; port; port = hfi_next_port(port)) {
		hfi_link_check(port);
		hfi_user_port_event(port, HFI_EVENT_FATAL);
	}
	hfi_verbs_fatal(dev);
}

static void hfi_chip_stop(struct hfi_dev *dev)
{
	struct hfi_port *port;

	hfi_irqs_stop(dev);
	/* The last lines of a poll come after it has let go. */
	synchronize_rcu();
	for (port = dev->ports; port; port = hfi_next_port(port))
		hfi_link_exit(port);
}

/* Leaves the links disabled. */
static int hfi_chip_start(struct hfi_dev *dev)
{
	struct hfi_port *port;
	int err;

	err = hfi_errors_init(dev) ?: hfi_eeprom_read(dev) ?: hfi_ctxts_init(dev) ?:
	      hfi_pio_init(dev);
	if (err)
		return err;
	for (port = dev->ports; port; port = hfi_next_port(port)) {
		hfi_port_init(port);
		err = hfi_sdma_init(port) ?: hfi_link_init(port) ?: hfi_receive_init(port) ?:
		      hfi_counters_init(port);
		if (err)
			return err;
	}
	hfi_write(dev, HFI_REG_CONTROL, HFI_CONTROL_SDMA_PRIORITY);

	err = hfi_irqs_start(dev);
	if (err)
		return err;

	for (port = dev->ports; port; port = hfi_next_port(port)) {
		err = hfi_sdma_reset(port);
		if (err) {
			hfi_chip_stop(dev);
			return err;
		}
	}
	return 0;
}

static void hfi_card_unregister(struct weft_device *wdev)
{
	struct hfi_dev *dev = container_of(wdev, struct hfi_dev, wdev);
	struct hfi_port *port;

	for (port = dev->ports; port; port = hfi_next_port(port)) {
		hfi_link_stop(port);
		hfi_receive_stop(port);
		hfi_sdma_stop(port);
	}
	hfi_user_unregister(dev);
	hfi_unregister(dev);
}

static void hfi_card_destroy(struct weft_device *wdev)
{
	struct hfi_dev *dev = container_of(wdev, struct hfi_dev, wdev);

	hfi_chip_stop(dev);
	hfi_gpio_stop(dev);
	hfi_hw_close(dev);
	weft_pci_close(dev->pdev, dev->regs);
}

static const struct weft_device_ops hfi_health_ops = {
	.check = hfi_health_check,
	.report_failure = hfi_health_report_failure,
};

static struct weft_device *hfi_card_start(struct pci_dev *pdev)
{
	struct hfi_port *port;
	struct hfi_dev *dev;
	int err;

	dev = devm_kzalloc(&pdev->dev, sizeof(*dev), GFP_KERNEL);
	if (!dev)
		return ERR_PTR(-ENOMEM);
	dev->pdev = pdev;
	dev->special_trigger = special_trigger;
	mutex_init(&dev->serdes_lock);
	mutex_init(&dev->cable_lock);
	weft_device_init(&dev->wdev, pdev, &hfi_health_ops);

	dev->unit = weft_card_unit(pdev, &hfi_units);
	if (dev->unit < 0)
		return ERR_PTR(dev->unit);
	dev->regs = weft_pci_open(pdev, HFI_DMA_BITS, HFI_BAR, HFI_PIO_SMALL_BASE);
	if (IS_ERR(dev->regs))
		return ERR_CAST(dev->regs);
	err = hfi_hw_open(dev);
	if (err)
		goto err_close_pci;
	err = hfi_gpio_start(dev);
	if (err)
		goto err_close_hw;
	err = hfi_chip_start(dev);
	if (err)
		goto err_stop_gpio;
	err = hfi_register(dev);
	if (err)
		goto err_stop_chip;
	err = hfi_user_register(dev);
	if (err)
		goto err_unregister_verbs;

	for (port = dev->ports; port; port = hfi_next_port(port)) {
		hfi_sdma_start(port);
		hfi_receive_start(port);
		hfi_link_start(port);
	}
	dev_info(&pdev->dev, "qib%d: %s, %u user contexts, %s\n", dev->unit, dev->board,
		 dev->user_ctxts, pdev->msix_enabled ? "MSI-X" : "INTx");
	return &dev->wdev;

err_unregister_verbs:
	hfi_unregister(dev);
err_stop_chip:
	hfi_chip_stop(dev);
err_stop_gpio:
	hfi_gpio_stop(dev);
err_close_hw:
	hfi_hw_close(dev);
err_close_pci:
	weft_pci_close(pdev, dev->regs);
	return ERR_PTR(err);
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
