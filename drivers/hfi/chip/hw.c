// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The chip as a whole: identifying, resetting, starting and stopping it, and watching its health.
 */
#include <linux/dma-mapping.h>
#include <linux/idr.h>
#include <linux/iommu.h>
#include <linux/module.h>
#include <weft/card.h>
#include <weft/pci.h>

#include "internal.h"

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

bool hfi_dma_is_translated(struct device *device)
{
	const struct iommu_domain *domain = iommu_get_domain_for_dev(device);

	return domain && domain->type != IOMMU_DOMAIN_IDENTITY;
}

/*
 * Payloads may have wider addresses than header queues. But an IOMMU would give the queues such
 * addresses too, as they come from dma_alloc_pages(), and it has no need of them anyway.
 */
static int hfi_widen_dma(struct device *device)
{
	if (hfi_dma_is_translated(device))
		return 0;
	return dma_set_mask(device, DMA_BIT_MASK(HFI_STREAMING_DMA_BITS));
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
	err = hfi_widen_dma(&pdev->dev);
	if (err)
		return err;
	err = hfi_identify(dev);
	if (err)
		return err;
	/* It takes seconds, so a chip that works is spared it. */
	if (hfi_read(dev, HFI_REG_CONTROL) & HFI_CONTROL_FREEZE) {
		err = weft_pci_reset(&dev->wdev, hfi_trigger_reset, HFI_RESET_QUIET_MS);
		if (err)
			return err;
	}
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
	/* In case an interrupt was lost. */
	hfi_irqs_resend(dev);
	for (port = dev->ports; port; port = hfi_next_port(port)) {
		if (count)
			hfi_counters_read(port, counters);
		hfi_link_tick(port);
		hfi_sdma_tick(port);
		hfi_pio_tick(port);
	}
}

static void hfi_health_report_failure(struct weft_device *wdev)
{
	struct hfi_dev *dev = container_of(wdev, struct hfi_dev, wdev);
	struct hfi_port *port;

	for (port = dev->ports; port; port = hfi_next_port(port)) {
		hfi_link_check(port);
		dev->upcalls->port_event(port, HFI_EVENT_FATAL);
	}
}

static const struct weft_device_ops hfi_health_ops = {
	.check = hfi_health_check,
	.report_failure = hfi_health_report_failure,
};

static int hfi_port_setup(struct hfi_port *port)
{
	int err;

	hfi_port_init(port);
	err = hfi_sdma_init(port);
	if (err)
		return err;
	err = hfi_link_init(port);
	if (err)
		return err;
	err = hfi_receive_init(port);
	if (err)
		return err;
	return hfi_counters_init(port);
}

static void hfi_chip_teardown(struct hfi_dev *dev)
{
	struct hfi_port *port;

	hfi_irqs_stop(dev);
	hfi_errors_stop(dev);
	/* The last lines of a poll come after it has let go. */
	synchronize_rcu();
	for (port = dev->ports; port; port = hfi_next_port(port))
		hfi_link_exit(port);
}

static int hfi_chip_setup(struct hfi_dev *dev)
{
	struct hfi_port *port;
	int err;

	err = hfi_errors_init(dev);
	if (err)
		return err;
	err = hfi_eeprom_read(dev);
	if (err)
		return err;
	dev->sys_image_guid = dev->ports[0].guid;
	err = hfi_ctxts_init(dev);
	if (err)
		return err;
	err = hfi_pio_init(dev);
	if (err)
		return err;
	for (port = dev->ports; port; port = hfi_next_port(port)) {
		err = hfi_port_setup(port);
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
			hfi_chip_teardown(dev);
			return err;
		}
	}
	return 0;
}

struct hfi_dev *hfi_chip_create(struct pci_dev *pdev, const struct hfi_upcalls *upcalls)
{
	struct hfi_dev *dev = devm_kzalloc(&pdev->dev, sizeof(*dev), GFP_KERNEL);
	int err;

	if (!dev)
		return ERR_PTR(-ENOMEM);
	dev->pdev = pdev;
	dev->upcalls = upcalls;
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
	err = hfi_chip_setup(dev);
	if (err)
		goto err_stop_gpio;
	return dev;

err_stop_gpio:
	hfi_gpio_stop(dev);
err_close_hw:
	hfi_hw_close(dev);
err_close_pci:
	weft_pci_close(pdev, dev->regs);
	return ERR_PTR(err);
}

void hfi_chip_start(struct hfi_dev *dev)
{
	struct hfi_port *port;

	for (port = dev->ports; port; port = hfi_next_port(port)) {
		hfi_sdma_start(port);
		hfi_receive_start(port);
		hfi_link_start(port);
	}
}

void hfi_chip_stop(struct hfi_dev *dev)
{
	struct hfi_port *port;

	for (port = dev->ports; port; port = hfi_next_port(port)) {
		hfi_link_stop(port);
		hfi_receive_stop(port);
		hfi_sdma_stop(port);
	}
}

void hfi_chip_destroy(struct hfi_dev *dev)
{
	hfi_chip_teardown(dev);
	hfi_gpio_stop(dev);
	hfi_hw_close(dev);
	weft_pci_close(dev->pdev, dev->regs);
}
