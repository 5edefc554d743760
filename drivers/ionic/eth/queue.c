// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What the admin, notify, transmit and receive queues have in common.
 */
#include <linux/dma-mapping.h>

#include "net.h"

static bool ionic_coherent_alloc(struct ionic_dev *dev, struct ionic_coherent *memory, size_t size)
{
	if (!size)
		return true;
	memory->size = size;
	memory->cpu = dma_alloc_coherent(&dev->pdev->dev, size, &memory->dma, GFP_KERNEL);
	return memory->cpu;
}

static void ionic_coherent_free(struct ionic_dev *dev, struct ionic_coherent *memory)
{
	if (memory->cpu)
		dma_free_coherent(&dev->pdev->dev, memory->size, memory->cpu, memory->dma);
	memory->cpu = NULL;
}

static u32 ionic_sg_stride(const struct ionic_dev *dev, enum ionic_qtype type)
{
	const struct ionic_queue_identity *identity = &dev->queues[type];
	const size_t wide = IONIC_ETH_SG_STRIDE_WIDE * sizeof(struct ionic_eth_sge);

	if (type == IONIC_QTYPE_TX && identity->version &&
	    le16_to_cpu(identity->sg_list_size) == wide)
		return IONIC_ETH_SG_STRIDE_WIDE;
	return IONIC_ETH_SG_STRIDE;
}

int ionic_queue_alloc(struct ionic_lif_queue *queue, struct ionic_dev *dev, enum ionic_qtype type,
		      u32 index, u32 size, bool stamps)
{
	u32 completion_size = stamps ? sizeof(struct ionic_eth_stamped) : IONIC_COMPLETION_SIZE;
	size_t ring, completions = size * completion_size;

	*queue = (struct ionic_lif_queue){
		.dev = dev,
		.type = type,
		.index = index,
		.size = size,
		.completion_size = completion_size,
		.vector = IONIC_ADMIN_VECTOR,
	};
	if (type == IONIC_QTYPE_ADMIN) {
		ring = size * IONIC_CMD_SIZE;
	} else if (type == IONIC_QTYPE_NOTIFY) {
		ring = PAGE_ALIGN(size * IONIC_NOTIFY_DESC_SIZE) +
		       size * sizeof(struct ionic_notice);
		completions = 0;
	} else {
		ring = size * IONIC_ETH_DESC_SIZE;
		queue->sg_stride = ionic_sg_stride(dev, type);
		queue->vector = IONIC_FIRST_CHANNEL_VECTOR + index;
	}

	if (!ionic_coherent_alloc(dev, &queue->ring, ring) ||
	    !ionic_coherent_alloc(dev, &queue->completions, completions) ||
	    !ionic_coherent_alloc(dev, &queue->sg_lists,
				  size * queue->sg_stride * sizeof(struct ionic_eth_sge))) {
		ionic_queue_free(queue);
		return -ENOMEM;
	}
	queue->first_completion = queue->completions.cpu + completion_size - IONIC_COMPLETION_SIZE;
	return 0;
}

/* The queue is all zeroes, or one that the device does not use or can no longer reach. */
void ionic_queue_free(struct ionic_lif_queue *queue)
{
	ionic_coherent_free(queue->dev, &queue->sg_lists);
	ionic_coherent_free(queue->dev, &queue->completions);
	ionic_coherent_free(queue->dev, &queue->ring);
}

/* Hands a new queue to the device. An Ethernet queue starts out disabled. */
int ionic_queue_init(struct ionic_lif_queue *queue)
{
	bool ethernet = queue->sg_stride;
	u64 features = ionic_queue_has_stamps(queue) ? IONIC_QUEUE_STAMPED : 0;
	union ionic_cmd cmd = {
		.queue_init = {
			.opcode = IONIC_CMD_Q_INIT,
			.qtype = queue->type,
			.version = queue->dev->queues[queue->type].version,
			.index = cpu_to_le32(queue->index),
			.doorbell_page = cpu_to_le16(IONIC_DB_KERNEL_PAGE),
			.vector = cpu_to_le16(queue->vector),
			.flags = cpu_to_le16(IONIC_QUEUE_INTERRUPTS |
					     (ethernet ? IONIC_QUEUE_SG : IONIC_QUEUE_ENABLED)),
			.log_size = ilog2(queue->size),
			.ring = cpu_to_le64(queue->ring.dma),
			.completions = cpu_to_le64(queue->completions.dma),
			.sg_lists = cpu_to_le64(queue->sg_lists.dma),
			.features = cpu_to_le64(features),
		},
	};
	struct ionic_result result;
	int err;

	if (queue->type == IONIC_QTYPE_ADMIN)
		err = ionic_mmio_cmd(queue->dev, &cmd, &result);
	else
		err = ionic_adminq_cmd(queue->dev, &cmd, &result);
	if (err)
		return err;

	queue->qid = le32_to_cpu(result.doorbell.qid);
	queue->hw_type = result.doorbell.qtype;
	return 0;
}

int ionic_queue_enable(struct ionic_lif_queue *queue, bool enable)
{
	union ionic_cmd cmd = {
		.queue_control = {
			.opcode = IONIC_CMD_Q_CONTROL,
			.qtype = queue->type,
			.index = cpu_to_le32(queue->index),
			.enable = enable,
		},
	};

	return ionic_adminq_cmd(queue->dev, &cmd, NULL);
}
