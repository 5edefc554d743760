// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Notices firmware that has stopped, restarted or hung.
 */
#include <linux/iopoll.h>
#include <weft/card.h>

#include "net.h"

#define IONIC_HEARTBEAT_TIMEOUT		(10 * HZ)
#define IONIC_FIRMWARE_POLL_US		(100 * USEC_PER_MSEC)
#define IONIC_FIRMWARE_STOP_US		(10 * USEC_PER_SEC)
#define IONIC_FIRMWARE_BOOT_US		(60 * USEC_PER_SEC)
#define IONIC_FIRMWARE_RESTART_US	(4 * USEC_PER_SEC)

static u8 ionic_firmware_status(const struct ionic_dev *dev)
{
	return readb(dev->regs + IONIC_REG_FW_STATUS);
}

static bool ionic_status_is_running(u8 status)
{
	return status != IONIC_FW_UNREACHABLE && status & IONIC_FW_RUNNING;
}

/* Why the firmware that we set up is no longer there, or NULL if it is. */
static const char *ionic_failure_reason(const struct ionic_dev *dev)
{
	u8 status = ionic_firmware_status(dev);

	if (status == IONIC_FW_UNREACHABLE)
		return "it no longer answers on the bus";
	if (!(status & IONIC_FW_RUNNING))
		return "its firmware has stopped";
	if (FIELD_GET(IONIC_FW_GENERATION, status) != dev->fw_generation)
		return "its firmware has restarted";
	return NULL;
}

bool ionic_firmware_lives(struct ionic_dev *dev)
{
	const char *reason;

	if (weft_device_failed(&dev->wdev))
		return false;
	reason = ionic_failure_reason(dev);
	if (reason)
		weft_device_fail(&dev->wdev, reason);
	return !reason;
}

/* A probe has one chance to see the firmware come up, while a recovery is tried again. */
int ionic_await_firmware(struct ionic_dev *dev)
{
	u64 timeout_us = weft_card_is_restarting(dev->pdev) ? IONIC_FIRMWARE_RESTART_US :
							      IONIC_FIRMWARE_BOOT_US;
	u8 status;

	read_poll_timeout(ionic_firmware_status, status,
			  ionic_status_is_running(status) || !pci_device_is_present(dev->pdev),
			  IONIC_FIRMWARE_POLL_US, timeout_us, false, dev);
	if (!ionic_status_is_running(status))
		return dev_err_probe(&dev->pdev->dev, -EIO,
				     "the firmware is not running (status %#04x)\n", status);

	dev->fw_generation = FIELD_GET(IONIC_FW_GENERATION, status);
	dev->heartbeat_time = jiffies;
	return 0;
}

/* Any context. */
void ionic_expect_restart(struct ionic_dev *dev)
{
	WRITE_ONCE(dev->restart_expected, true);
	weft_device_fail(&dev->wdev, "its firmware is about to restart");
}

static void ionic_check_heartbeat(struct ionic_dev *dev)
{
	u32 heartbeat = readl(dev->regs + IONIC_REG_HEARTBEAT);

	if (!heartbeat || heartbeat != dev->heartbeat) {
		dev->heartbeat = heartbeat;
		dev->heartbeat_time = jiffies;
	} else if (time_after(jiffies, dev->heartbeat_time + IONIC_HEARTBEAT_TIMEOUT)) {
		weft_device_fail(&dev->wdev, "its firmware's heartbeat has stopped");
	}
}

static void ionic_health_check(struct weft_device *wdev)
{
	struct ionic_dev *dev = container_of(wdev, struct ionic_dev, wdev);

	if (!ionic_firmware_lives(dev))
		return;
	ionic_check_heartbeat(dev);
	ionic_net_tick(dev);
}

static void ionic_health_report_failure(struct weft_device *wdev)
{
	struct ionic_dev *dev = container_of(wdev, struct ionic_dev, wdev);
	const char *reason;

	ionic_rdma_announce_failure(dev);
	ionic_net_update_link(dev);

	/* Restarting now would set up firmware that is about to vanish. */
	if (READ_ONCE(dev->restart_expected))
		read_poll_timeout(ionic_failure_reason, reason, reason, IONIC_FIRMWARE_POLL_US,
				  IONIC_FIRMWARE_STOP_US, false, dev);
}

static const struct weft_device_ops ionic_health_ops = {
	.check = ionic_health_check,
	.report_failure = ionic_health_report_failure,
};

void ionic_health_init(struct ionic_dev *dev)
{
	weft_device_init(&dev->wdev, dev->pdev, &ionic_health_ops);
}
