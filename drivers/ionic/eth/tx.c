// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Ethernet transmission. A frame takes one descriptor, however many pieces it has.
 */
#include <linux/dma-mapping.h>

#include "net.h"

static struct netdev_queue *ionic_stack_queue(const struct ionic_txq *txq)
{
	return netdev_get_tx_queue(txq->queue.dev->netdev, 0);
}

static u32 ionic_txq_room(const struct ionic_txq *txq)
{
	/* Pairs with ionic_txq_poll(): a slot is reused only after it was emptied. */
	u32 tail = smp_load_acquire(&txq->queue.tail);

	return txq->queue.size - 1 - (READ_ONCE(txq->queue.head) - tail);
}

static void ionic_tx_unmap(struct ionic_txq *txq, const struct ionic_tx_slot *slot,
			   const struct sk_buff *skb, u32 frags)
{
	struct device *dma = &txq->queue.dev->pdev->dev;
	u32 i;

	dma_unmap_single(dma, slot->dma[0], skb_headlen(skb), DMA_TO_DEVICE);
	for (i = 0; i < frags; i++)
		dma_unmap_page(dma, slot->dma[1 + i], skb_frag_size(&skb_shinfo(skb)->frags[i]),
			       DMA_TO_DEVICE);
}

static bool ionic_tx_describe(struct ionic_txq *txq, u32 index, struct sk_buff *skb)
{
	struct ionic_eth_sge *list = ionic_queue_sg_list(&txq->queue, index);
	struct device *dma = &txq->queue.dev->pdev->dev;
	struct ionic_eth_tx *ring = txq->queue.ring.cpu;
	struct ionic_tx_slot *slot = &txq->slots[index];
	u32 i, frags = skb_shinfo(skb)->nr_frags;

	slot->dma[0] = dma_map_single(dma, skb->data, skb_headlen(skb), DMA_TO_DEVICE);
	if (dma_mapping_error(dma, slot->dma[0]))
		return false;

	for (i = 0; i < frags; i++) {
		const skb_frag_t *frag = &skb_shinfo(skb)->frags[i];
		dma_addr_t address = skb_frag_dma_map(dma, frag, 0, skb_frag_size(frag),
						      DMA_TO_DEVICE);

		if (dma_mapping_error(dma, address)) {
			ionic_tx_unmap(txq, slot, skb, i);
			return false;
		}
		slot->dma[1 + i] = address;
		list[i].address = cpu_to_le64(address);
		list[i].length = cpu_to_le16(skb_frag_size(frag));
	}

	ring[index].control = cpu_to_le64(FIELD_PREP(IONIC_ETH_TX_ADDRESS, slot->dma[0]) |
					  FIELD_PREP(IONIC_ETH_TX_SGES, frags));
	ring[index].length = cpu_to_le16(skb_headlen(skb));
	slot->skb = skb;
	return true;
}

static void ionic_txq_stop_if_full(struct ionic_txq *txq)
{
	if (likely(ionic_txq_room(txq)))
		return;

	netif_tx_stop_queue(ionic_stack_queue(txq));
	/* Pairs with ionic_txq_poll(): either it sees the stop, or we see the room. */
	smp_mb__after_atomic();
	if (ionic_txq_room(txq))
		netif_tx_start_queue(ionic_stack_queue(txq));
}

netdev_tx_t ionic_transmit(struct sk_buff *skb, struct net_device *netdev)
{
	struct ionic_net *net = netdev_priv(netdev);
	struct ionic_txq *txq = net->txq;
	struct ionic_lif_queue *queue = &txq->queue;
	u32 len = skb->len;

	/* NAPI can wake the queue on the strength of room that has been used up since. */
	if (unlikely(!ionic_txq_room(txq))) {
		ionic_txq_stop_if_full(txq);
		ionic_queue_ring(queue);
		return NETDEV_TX_BUSY;
	}

	if (unlikely(skb_shinfo(skb)->nr_frags > txq->max_frags && skb_linearize(skb)) ||
	    unlikely(!ionic_tx_describe(txq, ionic_queue_slot(queue, queue->head), skb))) {
		dev_core_stats_tx_dropped_inc(netdev);
		dev_kfree_skb_any(skb);
		/* Earlier frames may have left their doorbell to this one. */
		ionic_queue_ring(queue);
		return NETDEV_TX_OK;
	}

	skb_tx_timestamp(skb);
	/* Pairs with ionic_txq_poll(), which reads the slot. */
	smp_store_release(&queue->head, queue->head + 1);
	ionic_txq_stop_if_full(txq);
	if (__netdev_tx_sent_queue(ionic_stack_queue(txq), len, netdev_xmit_more()))
		ionic_queue_ring(queue);
	return NETDEV_TX_OK;
}

static struct sk_buff *ionic_tx_retire(struct ionic_txq *txq, u32 counter)
{
	struct ionic_tx_slot *slot = &txq->slots[ionic_queue_slot(&txq->queue, counter)];

	ionic_tx_unmap(txq, slot, slot->skb, skb_shinfo(slot->skb)->nr_frags);
	return slot->skb;
}

/* Frees the frames that have been sent, and returns the number of completions consumed. */
u32 ionic_txq_poll(struct ionic_txq *txq, int budget)
{
	struct netdev_queue *stack = ionic_stack_queue(txq);
	struct ionic_lif_queue *queue = &txq->queue;
	u32 tail = queue->tail, polled = 0, bytes = 0;
	struct ionic_eth_tx_done done;

	while (polled < queue->size && ionic_queue_poll(queue, &done)) {
		u32 count = ionic_queue_slot(queue, le16_to_cpu(done.index) - tail) + 1;

		polled++;
		/* Pairs with ionic_transmit(). */
		if (unlikely(count > smp_load_acquire(&queue->head) - tail)) {
			weft_device_fail(&queue->dev->wdev, "it sent a frame that it never had");
			break;
		}
		while (count--) {
			struct sk_buff *skb = ionic_tx_retire(txq, tail++);

			bytes += skb->len;
			napi_consume_skb(skb, budget);
		}
	}
	if (tail == queue->tail)
		return polled;

	netdev_tx_completed_queue(stack, tail - queue->tail, bytes);
	/* Pairs with ionic_txq_room(). */
	smp_store_release(&queue->tail, tail);
	/* Pairs with ionic_txq_stop_if_full(). */
	smp_mb();
	if (unlikely(netif_tx_queue_stopped(stack)) && ionic_txq_room(txq) >= queue->size / 4)
		netif_tx_wake_queue(stack);
	return polled;
}

/* From NAPI. The lock keeps an older index from reaching the device after a newer one. */
void ionic_txq_ring_again(struct ionic_txq *txq)
{
	__netif_tx_lock(ionic_stack_queue(txq), smp_processor_id());
	if (txq->queue.head != txq->queue.tail)
		ionic_queue_ring(&txq->queue);
	__netif_tx_unlock(ionic_stack_queue(txq));
}

struct ionic_txq *ionic_txq_create(struct ionic_dev *dev, u32 size)
{
	struct ionic_txq *txq = kzalloc_obj(*txq);

	if (!txq)
		return NULL;
	txq->slots = kvzalloc_objs(*txq->slots, size);
	if (!txq->slots || ionic_queue_alloc(&txq->queue, dev, IONIC_QTYPE_TX, size)) {
		ionic_txq_destroy(txq);
		return NULL;
	}
	txq->max_frags = min_t(u32, txq->queue.sg_stride, IONIC_TX_MAX_BUFFERS - 1);
	return txq;
}

/* The device has let go of the queue, or never had it. */
void ionic_txq_destroy(struct ionic_txq *txq)
{
	while (txq->queue.tail != txq->queue.head)
		dev_kfree_skb(ionic_tx_retire(txq, txq->queue.tail++));
	ionic_queue_free(&txq->queue);
	kvfree(txq->slots);
	kfree(txq);
}
