// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Ethernet reception, into fragments of pages that stay mapped in a page pool.
 */
#include <linux/dma-mapping.h>

#include "net.h"

/* A doorbell is worth this many buffers, or an eighth of a small ring. */
#define IONIC_RX_REFILL_BATCH	32U

/* Newer kernels refuse a larger pool. */
#define IONIC_RX_MAX_POOL	16384U

#define IONIC_RX_HAS_PORTS	(IONIC_ETH_RX_TCP_IPV4 | IONIC_ETH_RX_UDP_IPV4 | \
				 IONIC_ETH_RX_TCP_IPV6 | IONIC_ETH_RX_UDP_IPV6)

/* The longest frame that both the LIF and one descriptor's buffers take. */
u32 ionic_rx_max_frame(const struct ionic_dev *dev)
{
	return min_t(u32, le32_to_cpu(dev->lif_identity.eth.max_frame),
		     IONIC_RX_MAX_BUFFERS * IONIC_RX_BUFFER_SIZE);
}

static bool ionic_rx_alloc(struct ionic_rxq *rxq, struct ionic_rx_buffer *buffer, gfp_t gfp)
{
	buffer->page = page_pool_alloc_frag(rxq->pool, &buffer->offset, rxq->buffer_size, gfp);
	return buffer->page;
}

static __le64 ionic_rx_address(const struct ionic_rx_buffer *buffer, u32 headroom)
{
	return cpu_to_le64(page_pool_get_dma_addr(buffer->page) + buffer->offset + headroom);
}

/* Only the addresses change: ionic_rxq_shape() has written the rest. */
static bool ionic_rx_describe(struct ionic_rxq *rxq, u32 slot, gfp_t gfp)
{
	struct ionic_eth_rx *desc = (struct ionic_eth_rx *)rxq->queue.ring.cpu + slot;
	struct ionic_rx_buffer *buffers = ionic_slot_buffers(rxq, slot);
	u32 i;

	if (likely(!buffers->page)) {
		if (!ionic_rx_alloc(rxq, buffers, gfp))
			return false;
		desc->address = ionic_rx_address(buffers, rxq->headroom);
	}

	for (i = 1; i < rxq->buffers_per_slot; i++) {
		if (buffers[i].page)
			continue;
		if (!ionic_rx_alloc(rxq, &buffers[i], gfp))
			return false;
		ionic_queue_sg_list(&rxq->queue, slot)[i - 1].address =
			ionic_rx_address(&buffers[i], 0);
	}
	return true;
}

static u32 ionic_rxq_empty_slots(const struct ionic_rxq *rxq)
{
	return rxq->queue.size - 1 - (rxq->queue.head - rxq->queue.tail);
}

/* Returns false if memory ran out first. The caller rings the doorbell. */
static bool ionic_rxq_fill(struct ionic_rxq *rxq, gfp_t gfp)
{
	struct ionic_lif_queue *queue = &rxq->queue;

	for (; ionic_rxq_empty_slots(rxq); queue->head++)
		if (!ionic_rx_describe(rxq, ionic_queue_slot(queue, queue->head), gfp))
			return false;
	return true;
}

/* Makes the frame into the fragments of NAPI's next packet. */
static struct sk_buff *ionic_rx_build(struct ionic_channel *channel, struct ionic_rx_buffer *buffer,
				      u32 len)
{
	struct sk_buff *skb = napi_get_frags(&channel->napi);
	struct ionic_rxq *rxq = channel->rxq;
	u32 headroom = rxq->headroom;
	u32 i, part = min(len, rxq->first_bytes);

	if (unlikely(!skb))
		return NULL;

	for (i = 0; len; i++, buffer++) {
		skb_add_rx_frag(skb, i, ionic_rx_take(rxq, buffer, headroom, part),
				buffer->offset + headroom, part, rxq->buffer_size);
		len -= part;
		part = min(len, rxq->buffer_size);
		headroom = 0;
	}
	return skb;
}

/* Returns false if the frame was dropped for want of memory. */
static bool ionic_rx_deliver(struct ionic_channel *channel, struct bpf_prog *prog, u32 slot,
			     const struct ionic_eth_rx_done *done)
{
	struct ionic_rx_buffer *buffers = ionic_slot_buffers(channel->rxq, slot);
	netdev_features_t features = channel->napi.dev->features;
	u32 len = le16_to_cpu(done->length);
	struct sk_buff *skb;

	ionic_count(&channel->rx_counts[IONIC_RX_PACKETS], 1);
	ionic_count(&channel->rx_counts[IONIC_RX_BYTES], len);

	if (prog) {
		skb = ionic_xdp_run(channel, prog, buffers, len);
		if (!skb)
			return true;
		/* The program may have changed what the device summed. */
		features &= ~NETIF_F_RXCSUM;
	} else {
		skb = ionic_rx_build(channel, buffers, len);
		if (unlikely(!skb))
			return false;
	}

	if (features & NETIF_F_RXCSUM && done->flags & IONIC_ETH_RX_SUMMED) {
		skb->ip_summed = CHECKSUM_COMPLETE;
		skb->csum = csum_unfold((__force __sum16)done->sum);
		ionic_count(&channel->rx_counts[IONIC_RX_CSUM_COMPLETE], 1);
	} else {
		/* NAPI reuses an skb that it has merged, and not every kernel resets this. */
		skb->ip_summed = CHECKSUM_NONE;
	}
	if (features & NETIF_F_RXHASH && done->kind_color & (IONIC_ETH_RX_IPV4 | IONIC_ETH_RX_IPV6))
		skb_set_hash(skb, le32_to_cpu(done->hash),
			     done->kind_color & IONIC_RX_HAS_PORTS ? PKT_HASH_TYPE_L4 :
								     PKT_HASH_TYPE_L3);
	else
		skb_clear_hash(skb);
	/* Whatever the feature says now, a tag that is gone from the frame must not be lost. */
	if (done->flags & IONIC_ETH_RX_VLAN_STRIPPED)
		__vlan_hwaccel_put_tag(skb, htons(ETH_P_8021Q), le16_to_cpu(done->vlan_tci));
	if (unlikely(ionic_queue_has_stamps(&channel->rxq->queue)))
		skb_hwtstamps(skb)->hwtstamp = ionic_completion_time(&channel->rxq->queue);

	skb_record_rx_queue(skb, channel->index);
	skb_mark_for_recycle(skb);
	napi_gro_frags(&channel->napi);
	return true;
}

/* Passes frames to the stack, replaces their buffers, and returns how many there were. */
u32 ionic_rxq_poll(struct ionic_channel *channel, int budget)
{
	struct ionic_rxq *rxq = channel->rxq;
	struct ionic_lif_queue *queue = &rxq->queue;
	struct bpf_prog *prog = rxq->headroom ? READ_ONCE(channel->net->xdp_prog) : NULL;
	u32 polled = 0, head = queue->head;
	struct ionic_eth_rx_done done;

	while (polled < budget && ionic_queue_poll(queue, &done)) {
		u32 slot = ionic_queue_slot(queue, queue->tail);
		u32 len = le16_to_cpu(done.length);

		polled++;
		if (unlikely(queue->tail == head || le16_to_cpu(done.index) != slot)) {
			weft_device_fail(&queue->dev->wdev, "it received a frame out of turn");
			break;
		}
		if (unlikely(done.status || len < ETH_HLEN || len > rxq->capacity) ||
		    unlikely(!ionic_rx_deliver(channel, prog, slot, &done)))
			dev_core_stats_rx_dropped_inc(channel->napi.dev);
		queue->tail++;
	}
	if (prog)
		ionic_xdp_flush(channel);

	if (ionic_rxq_empty_slots(rxq) >= min(IONIC_RX_REFILL_BATCH, queue->size / 8)) {
		ionic_rxq_fill(rxq, GFP_ATOMIC | __GFP_NOWARN);
		if (queue->head != head)
			ionic_queue_ring(queue);
	}
	return polled;
}

static void ionic_rxq_size_buffers(struct ionic_rxq *rxq, const struct ionic_net_config *config)
{
	u32 frame = config->mtu + VLAN_ETH_HLEN;

	rxq->buffer_size = config->xdp ? IONIC_XDP_BUFFER_SIZE : IONIC_RX_BUFFER_SIZE;
	rxq->headroom = config->xdp ? XDP_PACKET_HEADROOM : 0;
	rxq->first_bytes = config->xdp ? IONIC_XDP_FIRST_BYTES : IONIC_RX_BUFFER_SIZE;
	rxq->buffers_per_slot = 1;
	for (rxq->capacity = rxq->first_bytes; rxq->capacity < frame; rxq->buffers_per_slot++)
		rxq->capacity += rxq->buffer_size;
}

/* The elements after these stay zero, which ends a list. */
static void ionic_rxq_shape(struct ionic_rxq *rxq)
{
	struct ionic_eth_rx *ring = rxq->queue.ring.cpu;
	u32 slot, i;

	for (slot = 0; slot < rxq->queue.size; slot++) {
		struct ionic_eth_sge *list = ionic_queue_sg_list(&rxq->queue, slot);

		ring[slot].scatter = rxq->buffers_per_slot > 1;
		ring[slot].length = cpu_to_le16(rxq->first_bytes);
		for (i = 1; i < rxq->buffers_per_slot; i++)
			list[i - 1].length = cpu_to_le16(rxq->buffer_size);
	}
}

static int ionic_rxq_create_pool(struct ionic_rxq *rxq, struct ionic_dev *dev, u32 index, u32 size)
{
	u32 pages = DIV_ROUND_UP(size * rxq->buffers_per_slot * rxq->buffer_size, PAGE_SIZE);
	struct page_pool_params params = {
		.flags = PP_FLAG_DMA_MAP | PP_FLAG_DMA_SYNC_DEV,
		.pool_size = min(pages, IONIC_RX_MAX_POOL),
		.nid = NUMA_NO_NODE,
		.dev = &dev->pdev->dev,
		/* XDP sends frames from where they arrived. */
		.dma_dir = rxq->headroom ? DMA_BIDIRECTIONAL : DMA_FROM_DEVICE,
		.max_len = PAGE_SIZE,
	};
	struct page_pool *pool = page_pool_create(&params);
	int err;

	if (IS_ERR(pool))
		return PTR_ERR(pool);
	rxq->pool = pool;

	if (!rxq->headroom)
		return 0;
	err = xdp_rxq_info_reg(&rxq->xdp_info, dev->netdev, index, 0);
	if (err)
		return err;
	return xdp_rxq_info_reg_mem_model(&rxq->xdp_info, MEM_TYPE_PAGE_POOL, pool);
}

/* The queue is born full, so that one that exists can be started. */
struct ionic_rxq *ionic_rxq_create(struct ionic_dev *dev, u32 index,
				   const struct ionic_net_config *config)
{
	struct ionic_rxq *rxq = kzalloc_obj(*rxq);
	u32 size = config->rx_size;

	if (!rxq)
		return NULL;
	ionic_rxq_size_buffers(rxq, config);
	rxq->buffers = kvzalloc_objs(*rxq->buffers, size * rxq->buffers_per_slot);
	if (!rxq->buffers || ionic_rxq_create_pool(rxq, dev, index, size) ||
	    ionic_queue_alloc(&rxq->queue, dev, IONIC_QTYPE_RX, index, size, config->rx_stamps))
		goto err_destroy;

	ionic_rxq_shape(rxq);
	if (!ionic_rxq_fill(rxq, GFP_KERNEL))
		goto err_destroy;
	return rxq;

err_destroy:
	ionic_rxq_destroy(rxq);
	return NULL;
}

/* The device has let go of the queue, or never had it. */
void ionic_rxq_destroy(struct ionic_rxq *rxq)
{
	u32 i;

	for (i = 0; i < rxq->queue.size * rxq->buffers_per_slot; i++)
		if (rxq->buffers[i].page)
			page_pool_put_full_page(rxq->pool, rxq->buffers[i].page, false);
	if (xdp_rxq_info_is_reg(&rxq->xdp_info))
		xdp_rxq_info_unreg(&rxq->xdp_info);
	page_pool_destroy(rxq->pool);
	ionic_queue_free(&rxq->queue);
	kvfree(rxq->buffers);
	kfree(rxq);
}
