// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Ethernet reception, into fragments of pages that stay mapped in a page pool.
 */
#include <linux/dma-mapping.h>

#include "net.h"

/* The longest frame that both the LIF and one descriptor's buffers take. */
u32 ionic_rx_max_frame(const struct ionic_dev *dev)
{
	return min_t(u32, le32_to_cpu(dev->lif_identity.eth.max_frame),
		     IONIC_RX_MAX_BUFFERS * IONIC_RX_BUFFER_SIZE);
}

static struct ionic_rx_buffer *ionic_slot_buffers(const struct ionic_rxq *rxq, u32 slot)
{
	return &rxq->buffers[slot * rxq->buffers_per_slot];
}

static bool ionic_rx_describe(struct ionic_rxq *rxq, u32 slot, gfp_t gfp)
{
	struct ionic_eth_rx *desc = (struct ionic_eth_rx *)rxq->queue.ring.cpu + slot;
	struct ionic_eth_sge *list = ionic_queue_sg_list(&rxq->queue, slot);
	struct ionic_rx_buffer *buffer = ionic_slot_buffers(rxq, slot);
	const __le16 length = cpu_to_le16(IONIC_RX_BUFFER_SIZE);
	u32 i;

	/* The elements after these were zero from the start, which ends the list. */
	for (i = 0; i < rxq->buffers_per_slot; i++, buffer++) {
		__le64 address;

		if (buffer->page)
			continue;
		buffer->page =
			page_pool_alloc_frag(rxq->pool, &buffer->offset, IONIC_RX_BUFFER_SIZE, gfp);
		if (!buffer->page)
			return false;

		address = cpu_to_le64(page_pool_get_dma_addr(buffer->page) + buffer->offset);
		if (i) {
			list[i - 1].address = address;
			list[i - 1].length = length;
		} else {
			desc->scatter = rxq->buffers_per_slot > 1;
			desc->address = address;
			desc->length = length;
		}
	}
	return true;
}

/* Returns false if memory ran out first. The caller rings the doorbell. */
static bool ionic_rxq_fill(struct ionic_rxq *rxq, gfp_t gfp)
{
	struct ionic_lif_queue *queue = &rxq->queue;

	for (; queue->head - queue->tail < queue->size - 1; queue->head++)
		if (!ionic_rx_describe(rxq, ionic_queue_slot(queue, queue->head), gfp))
			return false;
	return true;
}

static bool ionic_rx_deliver(struct ionic_rxq *rxq, u32 slot, u32 len)
{
	struct ionic_rx_buffer *buffer = ionic_slot_buffers(rxq, slot);
	struct ionic_dev *dev = rxq->queue.dev;
	struct napi_struct *napi = &to_ionic_net(dev)->napi;
	struct sk_buff *skb;
	u32 i, part;

	if (len < ETH_HLEN || len > rxq->buffers_per_slot * IONIC_RX_BUFFER_SIZE)
		return false;
	skb = napi_get_frags(napi);
	if (!skb)
		return false;

	for (i = 0; len; i++, buffer++, len -= part) {
		part = min_t(u32, len, IONIC_RX_BUFFER_SIZE);
		dma_sync_single_range_for_cpu(&dev->pdev->dev, page_pool_get_dma_addr(buffer->page),
					      buffer->offset, part, DMA_FROM_DEVICE);
		skb_add_rx_frag(skb, i, buffer->page, buffer->offset, part, IONIC_RX_BUFFER_SIZE);
		buffer->page = NULL;
	}
	skb_mark_for_recycle(skb);
	napi_gro_frags(napi);
	return true;
}

/* Passes frames to the stack, replaces their buffers, and returns how many there were. */
u32 ionic_rxq_poll(struct ionic_rxq *rxq, int budget)
{
	struct ionic_lif_queue *queue = &rxq->queue;
	struct ionic_dev *dev = queue->dev;
	u32 polled = 0, head = queue->head;
	struct ionic_eth_rx_done done;

	while (polled < budget && ionic_queue_poll(queue, &done)) {
		u32 slot = ionic_queue_slot(queue, queue->tail);

		polled++;
		if (unlikely(queue->tail == head || le16_to_cpu(done.index) != slot)) {
			weft_device_fail(&dev->wdev, "it received a frame out of turn");
			break;
		}
		if (unlikely(done.status || !ionic_rx_deliver(rxq, slot, le16_to_cpu(done.length))))
			dev_core_stats_rx_dropped_inc(dev->netdev);
		queue->tail++;
	}

	WRITE_ONCE(to_ionic_net(dev)->rx_starved, !ionic_rxq_fill(rxq, GFP_ATOMIC | __GFP_NOWARN));
	if (queue->head != head)
		ionic_queue_ring(queue);
	return polled;
}

/* The queue is born full, so that one that exists can be started. */
struct ionic_rxq *ionic_rxq_create(struct ionic_dev *dev, u32 size, u32 mtu)
{
	u32 per_slot = DIV_ROUND_UP(mtu + VLAN_ETH_HLEN, IONIC_RX_BUFFER_SIZE);
	struct page_pool_params params = {
		.flags = PP_FLAG_DMA_MAP | PP_FLAG_DMA_SYNC_DEV,
		.pool_size = DIV_ROUND_UP(size * per_slot * IONIC_RX_BUFFER_SIZE, PAGE_SIZE),
		.nid = NUMA_NO_NODE,
		.dev = &dev->pdev->dev,
		.dma_dir = DMA_FROM_DEVICE,
		.max_len = PAGE_SIZE,
	};
	struct ionic_rxq *rxq = kzalloc_obj(*rxq);

	if (!rxq)
		return NULL;
	rxq->pool = page_pool_create(&params);
	if (IS_ERR(rxq->pool)) {
		kfree(rxq);
		return NULL;
	}

	rxq->buffers_per_slot = per_slot;
	rxq->buffers = kvzalloc_objs(*rxq->buffers, size * per_slot);
	if (!rxq->buffers || ionic_queue_alloc(&rxq->queue, dev, IONIC_QTYPE_RX, size) ||
	    !ionic_rxq_fill(rxq, GFP_KERNEL)) {
		ionic_rxq_destroy(rxq);
		return NULL;
	}
	return rxq;
}

/* The device has let go of the queue, or never had it. */
void ionic_rxq_destroy(struct ionic_rxq *rxq)
{
	u32 i;

	for (i = 0; i < rxq->queue.size * rxq->buffers_per_slot; i++)
		if (rxq->buffers[i].page)
			page_pool_put_full_page(rxq->pool, rxq->buffers[i].page, false);
	page_pool_destroy(rxq->pool);
	ionic_queue_free(&rxq->queue);
	kvfree(rxq->buffers);
	kfree(rxq);
}
