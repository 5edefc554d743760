// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Starts and stops the RDMA half.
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

static int ionic_rdma_reset(struct ionic_rdma *rdma)
{
	const union ionic_cmd cmd = {
		.header = {
			.opcode = IONIC_CMD_RDMA_RESET_LIF,
			.lif = cpu_to_le16(IONIC_LIF_INDEX),
		},
	};

	return ionic_adminq_cmd(rdma->dev, &cmd, NULL);
}

/* On return the device touches no RDMA queue. */
static void ionic_rdma_silence(struct ionic_rdma *rdma)
{
	if (ionic_rdma_reset(rdma))
		ionic_rdma_fail(rdma, "it would not give its RDMA queues back");
}

void ionic_rdma_announce_failure(struct ionic_dev *dev)
{
	if (dev->rdma)
		weft_device_event(&dev->rdma->ibdev, 0, IB_EVENT_DEVICE_FATAL);
}

static void ionic_rdma_free(struct ionic_rdma *rdma)
{
	ionic_eqs_destroy(rdma);
	ionic_admin_free(rdma);
	ionic_resources_destroy(rdma);
	ib_dealloc_device(&rdma->ibdev);
}

int ionic_rdma_start(struct ionic_dev *dev)
{
	struct ionic_rdma *rdma;
	int err;

	if (!ionic_rdma_vectors(dev)) {
		dev_info(&dev->pdev->dev, "the firmware offers no RDMA on this function\n");
		return 0;
	}

	rdma = ib_alloc_device(ionic_rdma, ibdev);
	if (!rdma)
		return -ENOMEM;
	rdma->dev = dev;

	/* The host may be reached through this card, so Ethernet goes on without RDMA. */
	if (!ionic_resources_create(rdma)) {
		ib_dealloc_device(&rdma->ibdev);
		return 0;
	}
	err = ionic_admin_alloc(rdma) ?: ionic_rdma_reset(rdma);
	if (err)
		goto err_free;
	err = ionic_eqs_create(rdma) ?: ionic_admin_start(rdma) ?: ionic_register(rdma);
	if (err)
		goto err_silence;

	dev->rdma = rdma;
	return 0;

err_silence:
	ionic_rdma_silence(rdma);
err_free:
	ionic_rdma_free(rdma);
	return err;
}

void ionic_rdma_stop(struct ionic_dev *dev)
{
	struct ionic_rdma *rdma = dev->rdma;

	if (!rdma)
		return;
	ionic_unregister(rdma);
	ionic_rdma_silence(rdma);
	ionic_rdma_free(rdma);
	dev->rdma = NULL;
}
