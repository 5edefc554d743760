// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Notices firmware that stops or restarts, and waits for the next.
 */
#include <linux/iopoll.h>
#include <weft/card.h>

#include "net.h"

#define IONIC_HEARTBEAT_TIMEOUT		(10 * HZ)
#define IONIC_FIRMWARE_POLL_US		(100 * USEC_PER_MSEC)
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

bool ionic_same_firmware(const struct ionic_dev *dev)
{
	return !ionic_failure_reason(dev);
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

/* Not all firmware counts its generations, but a heartbeat begins again too. */
static bool ionic_new_firmware_runs(struct ionic_dev *dev)
{
	struct ionic_old_firmware *old = &dev->net->old_firmware;
	u8 status = ionic_firmware_status(dev);

	if (!ionic_status_is_running(status)) {
		old->remains = false;
		return false;
	}

	dev->fw_generation = FIELD_GET(IONIC_FW_GENERATION, status);
	if (old->remains && (dev->fw_generation != old->generation ||
			     readl(dev->regs + IONIC_REG_HEARTBEAT) < old->heartbeat))
		old->remains = false;
	return !old->remains;
}

/* A probe has one chance to see the firmware come up, while a recovery is tried again. */
int ionic_await_firmware(struct ionic_dev *dev)
{
	u64 timeout_us = weft_card_is_restarting(dev->pdev) ? IONIC_FIRMWARE_RESTART_US :
							      IONIC_FIRMWARE_BOOT_US;
	struct ionic_old_firmware *old = &dev->net->old_firmware;
	struct pci_dev *pf = pci_physfn(dev->pdev);
	bool runs;

	if (old->resets != weft_card_resets(dev->pdev))
		old->remains = false;
	old->resets = weft_card_resets(dev->pdev);

	read_poll_timeout(ionic_new_firmware_runs, runs, runs || !pci_device_is_present(pf),
			  IONIC_FIRMWARE_POLL_US, timeout_us, false, dev);
	if (old->remains)
		return -EAGAIN;
	if (!runs)
		return dev_err_probe(&dev->pdev->dev, -EIO,
				     "the firmware is not running (status %#04x)\n",
				     ionic_firmware_status(dev));

	dev->heartbeat_time = jiffies;
	return 0;
}

/* Any context. */
void ionic_expect_restart(struct ionic_dev *dev)
{
	WRITE_ONCE(dev->restart_expected, true);
	weft_device_fail(&dev->wdev, "its firmware is about to restart");
}

/* Frames and RDMA go on without the firmware, so a reset would only lose them. */
static void ionic_check_heartbeat(struct ionic_dev *dev)
{
	u32 heartbeat = readl(dev->regs + IONIC_REG_HEARTBEAT);

	if (!heartbeat || heartbeat != dev->heartbeat) {
		if (dev->heartbeat_stopped)
			dev_info(&dev->pdev->dev, "the firmware's heartbeat is back\n");
		dev->heartbeat = heartbeat;
		dev->heartbeat_time = jiffies;
		dev->heartbeat_stopped = false;
	} else if (time_after(jiffies, dev->heartbeat_time + IONIC_HEARTBEAT_TIMEOUT) &&
		   !dev->heartbeat_stopped) {
		dev_warn(&dev->pdev->dev, "the firmware's heartbeat has stopped\n");
		dev->heartbeat_stopped = true;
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

/* The firmware may wait for its drivers to let go, so this does not wait for RDMA's consumers. */
static void ionic_yield_to_restart(struct ionic_dev *dev)
{
	const union ionic_cmd lif_reset = { .header = { .opcode = IONIC_CMD_LIF_RESET } };
	const union ionic_cmd reset = { .header = { .opcode = IONIC_CMD_RESET } };
	struct ionic_old_firmware *old = &dev->net->old_firmware;
	struct ionic_result result;

	old->generation = dev->fw_generation;
	old->heartbeat = dev->heartbeat;
	if (ionic_mmio_try(dev, &lif_reset, &result) != -EAGAIN)
		ionic_mmio_try(dev, &reset, &result);
	old->remains = ionic_same_firmware(dev);
}

static void ionic_health_report_failure(struct weft_device *wdev)
{
	struct ionic_dev *dev = container_of(wdev, struct ionic_dev, wdev);

	ionic_net_update_link(dev);
	if (READ_ONCE(dev->restart_expected))
		ionic_yield_to_restart(dev);
}

static const struct weft_device_ops ionic_health_ops = {
	.check = ionic_health_check,
	.report_failure = ionic_health_report_failure,
};

void ionic_health_init(struct ionic_dev *dev)
{
	weft_device_init(&dev->wdev, dev->pdev, &ionic_health_ops);
}
