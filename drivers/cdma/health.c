// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Recognises a dead device, and tells both front ends' programs.
 */
#include "cdma.h"

static void cdma_health_abort(struct weft_device *wdev)
{
	weft_cmdq_abort(&container_of(wdev, struct cdma_dev, wdev)->mailbox);
}

/* Any context. */
void cdma_check_status(struct cdma_dev *dev)
{
	u32 status = readl(dev->regs + CDMA_REG_STATUS);

	if (status == U32_MAX)
		weft_device_fail(&dev->wdev, "it no longer answers on the bus");
	else if (status & CDMA_STATUS_FAILED)
		weft_device_fail(&dev->wdev, "it reports a fatal error");
	else if (!(status & CDMA_STATUS_READY))
		weft_device_fail(&dev->wdev, "something else has reset it");
}

static void cdma_health_check(struct weft_device *wdev)
{
	struct cdma_dev *dev = container_of(wdev, struct cdma_dev, wdev);

	cdma_check_status(dev);
}

static void cdma_health_report_failure(struct weft_device *wdev)
{
	struct cdma_dev *dev = container_of(wdev, struct cdma_dev, wdev);

	weft_device_event(&dev->ibdev, 0, IB_EVENT_DEVICE_FATAL);
	cdma_node_disconnect(dev->node);
}

static const struct weft_device_ops cdma_health_ops = {
	.check = cdma_health_check,
	.report_failure = cdma_health_report_failure,
	.abort = cdma_health_abort,
};

void cdma_health_init(struct cdma_dev *dev)
{
	weft_device_init(&dev->wdev, dev->pdev, &cdma_health_ops);
}
