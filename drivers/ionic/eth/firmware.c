// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Brings up the device, its port and its LIF. The order is that of the vendor's
 * driver, which is the only one that firmware is known to accept.
 */
#include <linux/dma-mapping.h>

#include "net.h"

static int ionic_plain_cmd(struct ionic_dev *dev, enum ionic_opcode opcode)
{
	union ionic_cmd cmd = { .header = { .opcode = opcode } };

	return ionic_mmio_cmd(dev, &cmd, NULL);
}

static int ionic_read_info(struct ionic_dev *dev)
{
	u32 signature = readl(dev->regs + IONIC_REG_SIGNATURE);

	if (signature != IONIC_SIGNATURE)
		return dev_err_probe(&dev->pdev->dev, -EINVAL, "unknown firmware signature %#x\n",
				     signature);

	dev->asic = readb(dev->regs + IONIC_REG_ASIC_TYPE);
	dev->asic_revision = readb(dev->regs + IONIC_REG_ASIC_REVISION);
	memcpy_fromio(dev->fw_version, dev->regs + IONIC_REG_FW_VERSION, IONIC_INFO_TEXT_SIZE);
	memcpy_fromio(dev->serial, dev->regs + IONIC_REG_SERIAL, IONIC_INFO_TEXT_SIZE);
	return 0;
}

static int ionic_identify_device(struct ionic_dev *dev)
{
	struct ionic_host_identity host = {
		.os = cpu_to_le32(IONIC_HOST_LINUX),
		.driver_version = KBUILD_MODNAME " " WEFT_VERSION,
	};
	union ionic_cmd cmd = {
		.identify = { .opcode = IONIC_CMD_IDENTIFY, .format = IONIC_DEV_IDENTITY_FORMAT },
	};

	return ionic_mmio_exchange(dev, &cmd, &host, sizeof(host), &dev->identity,
				   sizeof(dev->identity));
}

static int ionic_identify_lif(struct ionic_dev *dev)
{
	union ionic_cmd cmd = {
		.identify_part = {
			.opcode = IONIC_CMD_LIF_IDENTIFY,
			.format = IONIC_LIF_IDENTITY_FORMAT,
		},
	};

	return ionic_mmio_exchange(dev, &cmd, NULL, 0, &dev->lif_identity,
				   sizeof(dev->lif_identity));
}

/* The first region is the plain one, and an express view must cover the same bytes. */
static void ionic_add_cmb_region(struct ionic_dev *dev, const struct ionic_cmb_extent *region,
				 bool first)
{
	u64 offset = (u64)le32_to_cpu(region->offset) * IONIC_CMB_UNIT;
	u64 size = (u64)le32_to_cpu(region->length) * IONIC_CMB_UNIT;
	phys_addr_t bar = pci_resource_start(dev->pdev, IONIC_BAR_CMB);
	bool plain = region->view == IONIC_CMB_PLAIN;

	if (region->view >= IONIC_NUM_CMB_VIEWS || plain != first || !size ||
	    offset + size > pci_resource_len(dev->pdev, IONIC_BAR_CMB))
		return;
	if (first)
		dev->cmb.size = size;
	if (size == dev->cmb.size)
		dev->cmb.views[region->view] = bar + offset;
}

/* Everything works without controller memory, so nothing here is an error. */
static void ionic_find_cmb(struct ionic_dev *dev)
{
	union ionic_cmd cmd = { .header = { .opcode = IONIC_CMD_DISCOVER_CMB } };
	struct ionic_cmb_layout layout;
	u32 i;

	if (!(pci_resource_flags(dev->pdev, IONIC_BAR_CMB) & IORESOURCE_MEM))
		return;

	if (!(le64_to_cpu(dev->identity.capabilities) & IONIC_DEV_HAS_CMB_LAYOUT)) {
		dev->cmb.size = pci_resource_len(dev->pdev, IONIC_BAR_CMB);
		dev->cmb.views[IONIC_CMB_PLAIN] = pci_resource_start(dev->pdev, IONIC_BAR_CMB);
	} else if (!ionic_mmio_exchange(dev, &cmd, NULL, 0, &layout, sizeof(layout))) {
		for (i = 0; i < min_t(u32, le32_to_cpu(layout.count), IONIC_CMB_MAX_REGIONS); i++)
			ionic_add_cmb_region(dev, &layout.regions[i], i == 0);
	}
}

static int ionic_start_port(struct ionic_dev *dev)
{
	union ionic_cmd identify = { .header = { .opcode = IONIC_CMD_PORT_IDENTIFY } };
	union ionic_cmd init = {
		.init_part = {
			.opcode = IONIC_CMD_PORT_INIT,
			.info = cpu_to_le64(dev->port_info_dma),
		},
	};
	union ionic_cmd enable = {
		.port_attr = {
			.opcode = IONIC_CMD_PORT_SETATTR,
			.attribute = IONIC_PORT_SET_STATE,
			.value = cpu_to_le32(IONIC_PORT_ENABLED),
		},
	};
	struct ionic_port_identity port;
	int err;

	err = ionic_mmio_exchange(dev, &identify, NULL, 0, &port, sizeof(port));
	if (err)
		return err;
	err = ionic_mmio_exchange(dev, &init, &port.settings, sizeof(port.settings), NULL, 0);
	if (err)
		return err;

	/*
	 * A function that does not own the port is refused, and uses it as it is. Nothing enables
	 * the port later, so any other failure gets a second try.
	 */
	err = ionic_mmio_cmd(dev, &enable, NULL);
	if (err && err != -EPERM)
		ionic_mmio_cmd(dev, &enable, NULL);
	return 0;
}

static int ionic_identify_queues(struct ionic_dev *dev)
{
	/* Later versions add only that a ring may be in controller memory. */
	static const u8 versions[IONIC_NUM_QTYPES] = { [IONIC_QTYPE_RX] = 2, [IONIC_QTYPE_TX] = 3 };
	struct ionic_queue_identity *queues = dev->queues;
	int type, err;

	for (type = 0; type < IONIC_NUM_QTYPES; type++) {
		union ionic_cmd cmd = {
			.queue_identify = {
				.opcode = IONIC_CMD_Q_IDENTIFY,
				.qtype = type,
				.version = versions[type],
			},
		};

		/* Firmware from before this command has only version 0 of each. */
		err = ionic_mmio_exchange(dev, &cmd, NULL, 0, &queues[type], sizeof(*queues));
		if (err && weft_device_failed(&dev->wdev))
			return err;
		if (queues[type].version > versions[type])
			return dev_err_probe(&dev->pdev->dev, -EINVAL,
					     "queues of type %d have the unknown version %u\n",
					     type, queues[type].version);
	}

	dev->cmb.express_send =
		le64_to_cpu(queues[IONIC_QTYPE_TX].features) & IONIC_QUEUE_HAS_EXPRESS;
	dev->cmb.express_recv =
		le64_to_cpu(queues[IONIC_QTYPE_RX].features) & IONIC_QUEUE_HAS_EXPRESS;
	return 0;
}

static int ionic_map_doorbells(struct ionic_dev *dev)
{
	u64 pages = le32_to_cpu(dev->identity.doorbell_pages);
	u64 in_bar = pci_resource_len(dev->pdev, IONIC_BAR_DOORBELLS) >> PAGE_SHIFT;
	u64 first = dev->hw_lif * pages;

	if (!pages || first >= in_bar)
		return dev_err_probe(&dev->pdev->dev, -EINVAL,
				     "LIF %u has no doorbell page in the BAR\n", dev->hw_lif);

	dev->doorbell_pages = min(pages, in_bar - first);
	dev->doorbells_phys = pci_resource_start(dev->pdev, IONIC_BAR_DOORBELLS) + PFN_PHYS(first);
	dev->doorbells =
		pci_iomap_range(dev->pdev, IONIC_BAR_DOORBELLS, PFN_PHYS(first), PAGE_SIZE);
	return dev->doorbells ? 0 : -ENOMEM;
}

static int ionic_start_lif(struct ionic_dev *dev)
{
	union ionic_cmd cmd = {
		.init_part = {
			.opcode = IONIC_CMD_LIF_INIT,
			.info = cpu_to_le64(dev->lif_info_dma),
		},
	};
	struct ionic_result result;
	int err;

	err = ionic_identify_lif(dev);
	if (err)
		return err;
	err = ionic_identify_queues(dev);
	if (err)
		return err;
	err = ionic_mmio_cmd(dev, &cmd, &result);
	if (err)
		return err;

	dev->hw_lif = le16_to_cpu(result.index);
	return ionic_map_doorbells(dev);
}

/* The vendor's driver goes on if this is refused. We then have the parts forget what they can. */
static int ionic_reset_device(struct ionic_dev *dev)
{
	if (ionic_plain_cmd(dev, IONIC_CMD_RESET)) {
		ionic_plain_cmd(dev, IONIC_CMD_LIF_RESET);
		ionic_plain_cmd(dev, IONIC_CMD_PORT_RESET);
	}
	return weft_device_failed(&dev->wdev) ? -EIO : 0;
}

static int ionic_start_device(struct ionic_dev *dev)
{
	int err;

	/* A crashed kernel or a failed driver has left addresses that DMA must not go to. */
	pci_clear_master(dev->pdev);
	err = ionic_reset_device(dev);
	if (err)
		return err;
	pci_set_master(dev->pdev);

	err = ionic_identify_device(dev);
	if (err)
		return err;
	err = ionic_identify_lif(dev);
	if (err)
		return err;
	ionic_find_cmb(dev);
	return ionic_plain_cmd(dev, IONIC_CMD_INIT);
}

int ionic_firmware_start(struct ionic_dev *dev)
{
	struct device *dma = &dev->pdev->dev;
	int err;

	/* Being managed, these outlast the removal, and so the device's access to memory. */
	dev->port_info =
		dmam_alloc_coherent(dma, sizeof(*dev->port_info), &dev->port_info_dma, GFP_KERNEL);
	dev->lif_info =
		dmam_alloc_coherent(dma, sizeof(*dev->lif_info), &dev->lif_info_dma, GFP_KERNEL);
	if (!dev->port_info || !dev->lif_info)
		return -ENOMEM;

	err = ionic_await_firmware(dev);
	if (err)
		return err;
	err = ionic_read_info(dev);
	if (err)
		return err;

	err = ionic_start_device(dev);
	if (err)
		goto err_stop;
	err = ionic_start_port(dev);
	if (err)
		goto err_stop;
	err = ionic_start_lif(dev);
	if (err)
		goto err_stop;
	return 0;

err_stop:
	ionic_firmware_stop(dev);
	return err;
}

/* On return the device cannot reach memory, whatever the firmware made of the commands. */
void ionic_firmware_stop(struct ionic_dev *dev)
{
	if (dev->doorbells) {
		ionic_plain_cmd(dev, IONIC_CMD_LIF_RESET);
		ionic_plain_cmd(dev, IONIC_CMD_PORT_RESET);
		pci_iounmap(dev->pdev, dev->doorbells);
	}
	ionic_plain_cmd(dev, IONIC_CMD_RESET);
	pci_clear_master(dev->pdev);
}
