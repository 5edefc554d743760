// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Firmware commands through the registers, which work before there is any queue.
 */
#include <linux/delay.h>

#include "net.h"

#define IONIC_CMD_POLL_US	100
#define IONIC_CMD_RETRY_MS	1000

#define IONIC_NAME(name, value) \
	[value] = #name,

static const char *const ionic_cmd_names[] = { IONIC_COMMANDS(IONIC_NAME) };
static const char *const ionic_status_names[] = { IONIC_STATUSES(IONIC_NAME) };

/* Turns a command's status into an errno, and logs it unless callers expect it. */
int ionic_cmd_errno(struct ionic_dev *dev, const union ionic_cmd *cmd, u8 status)
{
	const char *name = NULL;

	switch (status) {
	case IONIC_STATUS_OK:
		return 0;
	case IONIC_STATUS_NO_SPACE:
		return -ENOSPC;
	case IONIC_STATUS_EXISTS:
		return -EEXIST;
	}

	if (status < ARRAY_SIZE(ionic_status_names))
		name = ionic_status_names[status];
	dev_err_ratelimited(&dev->pdev->dev, "%s was refused with status %u (%s)\n",
			    ionic_cmd_names[cmd->header.opcode], status, name ?: "unknown");

	switch (status) {
	case IONIC_STATUS_DENIED:
		return -EPERM;
	case IONIC_STATUS_NO_MEMORY:
		return -ENOMEM;
	case IONIC_STATUS_RETRY:
	case IONIC_STATUS_BUSY:
		return -EBUSY;
	case IONIC_STATUS_INVALID:
	case IONIC_STATUS_RANGE:
		return -EINVAL;
	case IONIC_STATUS_BAD_OPCODE:
	case IONIC_STATUS_UNSUPPORTED:
		return -EOPNOTSUPP;
	default:
		return -EIO;
	}
}

/* Counts and traces a command, and returns @err. */
int ionic_cmd_report(struct ionic_dev *dev, const union ionic_cmd *cmd, int err)
{
	weft_report_command(&dev->wdev, ionic_cmd_names[cmd->header.opcode], 0, err);
	return err;
}

static int ionic_mmio_run(struct ionic_dev *dev, const union ionic_cmd *cmd,
			  struct ionic_result *result)
{
	unsigned long deadline = jiffies + IONIC_CMD_TIMEOUT;
	bool had_failed = weft_device_failed(&dev->wdev);

	memcpy_toio(dev->regs + IONIC_REG_CMD, cmd, sizeof(*cmd));
	writel(0, dev->regs + IONIC_REG_CMD_DONE);
	writel(IONIC_CMD_GO, dev->regs + IONIC_REG_CMD_GO);

	for (;;) {
		/* Taken first, so that being preempted past the deadline is not a timeout. */
		bool late = time_after(jiffies, deadline);
		bool done = readl(dev->regs + IONIC_REG_CMD_DONE) & IONIC_CMD_DONE;

		/* A device that has left the bus reads as done. */
		if (!ionic_same_firmware(dev) || weft_device_failed(&dev->wdev) != had_failed)
			return -EIO;
		if (done)
			break;
		if (late)
			return -ETIMEDOUT;
		fsleep(IONIC_CMD_POLL_US);
	}

	memcpy_fromio(result, dev->regs + IONIC_REG_CMD_RESULT, sizeof(*result));
	writel(0, dev->regs + IONIC_REG_CMD_GO);
	return 0;
}

static int ionic_mmio_cmd_locked(struct ionic_dev *dev, const union ionic_cmd *cmd,
				 struct ionic_result *result)
{
	unsigned long deadline = jiffies + IONIC_CMD_TIMEOUT;
	int err;

	if (!ionic_firmware_lives(dev))
		return -EIO;

	for (;;) {
		err = ionic_mmio_run(dev, cmd, result);
		if (err == -ETIMEDOUT)
			weft_device_fail(&dev->wdev, "a command timed out");
		if (!ionic_firmware_lives(dev) || err)
			return err ? err : -EIO;
		if (result->status != IONIC_STATUS_RETRY || time_after(jiffies, deadline))
			return ionic_cmd_errno(dev, cmd, result->status);
		msleep(IONIC_CMD_RETRY_MS);
	}
}

int ionic_mmio_cmd(struct ionic_dev *dev, const union ionic_cmd *cmd,
		   struct ionic_result *result)
{
	struct ionic_result unwanted;
	int err;

	mutex_lock(&dev->cmd_lock);
	err = ionic_mmio_cmd_locked(dev, cmd, result ?: &unwanted);
	mutex_unlock(&dev->cmd_lock);
	return ionic_cmd_report(dev, cmd, err);
}

/*
 * Sends a command once, even to a device that has failed, and does not fail it for giving no
 * answer. Returns -EAGAIN if the firmware is too busy to do it or to answer.
 */
int ionic_mmio_try(struct ionic_dev *dev, const union ionic_cmd *cmd, struct ionic_result *result)
{
	int err = -EIO;

	mutex_lock(&dev->cmd_lock);
	if (ionic_same_firmware(dev))
		err = ionic_mmio_run(dev, cmd, result);
	mutex_unlock(&dev->cmd_lock);

	if (err == -ETIMEDOUT || (!err && result->status == IONIC_STATUS_RETRY))
		return -EAGAIN;
	if (!err)
		err = ionic_cmd_errno(dev, cmd, result->status);
	return ionic_cmd_report(dev, cmd, err);
}

/* Runs a command that has input or output in the data registers. */
int ionic_mmio_exchange(struct ionic_dev *dev, const union ionic_cmd *cmd, const void *in,
			size_t in_size, void *out, size_t out_size)
{
	void __iomem *data = dev->regs + IONIC_REG_CMD_DATA;
	struct ionic_result result;
	int err;

	mutex_lock(&dev->cmd_lock);
	if (in)
		memcpy_toio(data, in, in_size);
	err = ionic_mmio_cmd_locked(dev, cmd, &result);
	if (!err && out)
		memcpy_fromio(out, data, out_size);
	mutex_unlock(&dev->cmd_lock);
	return ionic_cmd_report(dev, cmd, err);
}
