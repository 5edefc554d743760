// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Starts, resets and stops the RDMA half. None of that disturbs Ethernet.
 */
#include <weft/event.h>

#include "rdma.h"

/* Makes one of the queues that admin commands depend on. Only a reset takes them back. */
int ionic_rdma_queue_cmd(struct ionic_rdma *rdma, enum ionic_opcode opcode, u32 number, u32 parent,
			 dma_addr_t ring, u8 depth_shift, u8 stride_shift)
{
	const union ionic_cmd cmd = {
		.rdma_queue = {
			.opcode = opcode,
			.lif = cpu_to_le16(IONIC_LIF_INDEX),
			.version_id = le32_encode_bits(number, IONIC_RDMA_QUEUE_ID),
			.parent = cpu_to_le32(parent),
			.doorbell_page = cpu_to_le16(IONIC_DB_KERNEL_PAGE),
			.log_depth = depth_shift,
			.log_stride = stride_shift,
			.ring = cpu_to_le64(ring),
		},
	};

	return ionic_adminq_cmd(rdma->dev, &cmd, NULL);
}

static const union ionic_cmd ionic_rdma_reset_cmd = {
	.header = { .opcode = IONIC_CMD_RDMA_RESET_LIF, .lif = cpu_to_le16(IONIC_LIF_INDEX) },
};

/* On return the device touches no RDMA queue. Like the vendor's driver, we have two ways to ask. */
static void ionic_rdma_silence(struct ionic_rdma *rdma)
{
	struct ionic_dev *dev = rdma->dev;

	if (ionic_adminq_cmd(dev, &ionic_rdma_reset_cmd, NULL) &&
	    ionic_mmio_cmd(dev, &ionic_rdma_reset_cmd, NULL))
		weft_device_fail(&dev->wdev, "it would not give its RDMA queues back");
}

/**
 * ionic_rdma_fail() - give up on the RDMA half, which the core then replaces
 * @rdma: the device
 * @reason: for the log and for sysfs
 *
 * Context: Sleeps. On return, whatever the half was given may be freed or unpinned.
 */
void ionic_rdma_fail(struct ionic_rdma *rdma, const char *reason)
{
	mutex_lock(&rdma->reset_lock);
	if (!ionic_rdma_failed(rdma)) {
		ionic_rdma_silence(rdma);
		weft_half_fail(&rdma->wdev, reason);
	}
	mutex_unlock(&rdma->reset_lock);
}

/* The same for any context, but the half may go on reaching memory for a while. */
void ionic_rdma_fail_soon(struct ionic_rdma *rdma, const char *reason)
{
	cmpxchg(&rdma->fault, NULL, reason);
	weft_device_check_now(&rdma->wdev);
}

/* Sleeps. If it returns false, the half has failed. */
bool ionic_rdma_lives(struct ionic_rdma *rdma)
{
	const char *fault = READ_ONCE(rdma->fault);

	if (ionic_firmware_lives(rdma->dev) && fault)
		ionic_rdma_fail(rdma, fault);
	return !ionic_rdma_failed(rdma);
}

static void ionic_rdma_check(struct weft_device *half)
{
	struct ionic_rdma *rdma = container_of(half, struct ionic_rdma, wdev);

	/* The function has a check of its own. */
	if (READ_ONCE(rdma->fault))
		ionic_rdma_lives(rdma);
}

static void ionic_rdma_report_failure(struct weft_device *half)
{
	struct ionic_rdma *rdma = container_of(half, struct ionic_rdma, wdev);

	weft_device_event(&rdma->ibdev, 0, IB_EVENT_DEVICE_FATAL);
}

static const struct weft_device_ops ionic_rdma_health_ops = {
	.check = ionic_rdma_check,
	.report_failure = ionic_rdma_report_failure,
};

static int ionic_rdma_run(struct ionic_rdma *rdma)
{
	int err;

	err = ionic_eqs_create(rdma);
	if (err)
		return err;
	err = ionic_admin_start(rdma);
	if (err)
		return err;
	return ionic_register(rdma);
}

static struct weft_device *ionic_rdma_start(struct weft_device *wdev)
{
	struct ionic_dev *dev = container_of(wdev, struct ionic_dev, wdev);
	struct ionic_rdma *rdma;
	int err;

	if (!ionic_rdma_is_usable(dev))
		return NULL;
	rdma = ib_alloc_device(ionic_rdma, ibdev);
	if (!rdma)
		return ERR_PTR(-ENOMEM);
	rdma->dev = dev;
	mutex_init(&rdma->reset_lock);
	weft_half_init(&rdma->wdev, wdev, &ionic_rdma_health_ops);

	err = ionic_resources_create(rdma);
	if (err)
		goto err_destroy_resources;
	err = ionic_admin_alloc(rdma);
	if (err)
		goto err_free_admin;
	err = ionic_adminq_cmd(dev, &ionic_rdma_reset_cmd, NULL);
	if (err)
		goto err_free_admin;
	err = ionic_rdma_run(rdma);
	if (err)
		goto err_silence;
	return &rdma->wdev;

err_silence:
	if (!ionic_rdma_failed(rdma))
		ionic_rdma_silence(rdma);
	ionic_eqs_destroy(rdma);
err_free_admin:
	ionic_admin_free(rdma);
err_destroy_resources:
	ionic_resources_destroy(rdma);
	weft_half_exit(wdev);
	ib_dealloc_device(&rdma->ibdev);
	return ERR_PTR(err);
}

static void ionic_rdma_unregister(struct weft_device *half)
{
	struct ionic_rdma *rdma = container_of(half, struct ionic_rdma, wdev);

	ionic_unregister(rdma);
	if (!ionic_rdma_failed(rdma))
		ionic_rdma_silence(rdma);
	ionic_eqs_destroy(rdma);
}

static void ionic_rdma_destroy(struct weft_device *half)
{
	struct ionic_rdma *rdma = container_of(half, struct ionic_rdma, wdev);

	ionic_admin_free(rdma);
	ionic_resources_destroy(rdma);
	weft_half_exit(&rdma->dev->wdev);
	ib_dealloc_device(&rdma->ibdev);
}

const struct weft_half_ops ionic_rdma_half_ops = {
	.start = ionic_rdma_start,
	.unregister = ionic_rdma_unregister,
	.destroy = ionic_rdma_destroy,
};
