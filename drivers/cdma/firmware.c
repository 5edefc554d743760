// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Recognising the device, resetting it, and enabling its DMA.
 */
#include <linux/iopoll.h>

#include "cdma.h"

#define CDMA_RESET_POLL_US	1000

static int cdma_reset(struct cdma_dev *dev)
{
	u32 status;

	writel(CDMA_RESET_GO, dev->regs + CDMA_REG_RESET);
	/* A device that is gone reads as all ones, and ends the wait too. */
	readl_poll_timeout(dev->regs + CDMA_REG_STATUS, status, status, CDMA_RESET_POLL_US,
			   CDMA_RESET_TIMEOUT_MS * USEC_PER_MSEC);
	return status == CDMA_STATUS_READY ? 0 : -EIO;
}

int cdma_firmware_start(struct cdma_dev *dev)
{
	struct device *device = &dev->pdev->dev;
	u32 version;
	int err;

	if (readl(dev->regs + CDMA_REG_SIGNATURE) != CDMA_SIGNATURE)
		return dev_err_probe(device, -EINVAL, "the function has no CDMA signature\n");
	version = readl(dev->regs + CDMA_REG_VERSION);
	if (version != CDMA_BINDING_VERSION)
		return dev_err_probe(device, -EINVAL, "binding version %u is unknown\n", version);

	/* Until then it may hold addresses that a crashed kernel gave it. */
	err = cdma_reset(dev);
	if (err)
		return dev_err_probe(device, err, "the device is not ready after a reset\n");
	pci_set_master(dev->pdev);
	return cdma_cmd_start(dev);
}

void cdma_firmware_stop(struct cdma_dev *dev)
{
	/* A dead device is left for the next probe to reset, which can report a failure. */
	if (!cdma_failed(dev) && cdma_reset(dev))
		weft_device_fail(&dev->wdev, "it is not ready after a reset");
	cdma_cmd_free(dev);
}
