// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Ethernet transmission. A frame takes one descriptor, however many pieces it has, and a large send
 * takes one for each segment.
 */
#include <linux/dma-mapping.h>
#include <linux/tcp.h>
#include <net/ip6_checksum.h>
#include <net/vxlan.h>

#include "net.h"

#define IONIC_STAMP_RING	IONIC_MIN_TX_RING

/* A frame's pieces, of which an skb and an XDP frame have the same. */
struct ionic_tx_pieces {
	void *head;
	u32 head_size;
	u32 frag_count;
	const skb_frag_t *frags;
};

/* How far a large send has been described. */
struct ionic_tx_cursor {
	const dma_addr_t *next_dma;
	const skb_frag_t *next_frag;
	dma_addr_t dma;
	u32 left;
};

static struct ionic_tx_pieces ionic_skb_pieces(const struct sk_buff *skb)
{
	const struct skb_shared_info *info = skb_shinfo(skb);

	return (struct ionic_tx_pieces){ skb->data, skb_headlen(skb), info->nr_frags, info->frags };
}

static struct ionic_tx_pieces ionic_xdp_pieces(struct xdp_frame *xdpf)
{
	const struct skb_shared_info *info = xdp_get_shared_info_from_frame(xdpf);

	return (struct ionic_tx_pieces){
		xdpf->data, xdpf->len, xdp_frame_has_frags(xdpf) ? info->nr_frags : 0, info->frags
	};
}

static struct device *ionic_txq_device(const struct ionic_txq *txq)
{
	return &txq->queue.dev->pdev->dev;
}

static struct ionic_tx_frame *ionic_txq_frame(const struct ionic_txq *txq, u32 counter)
{
	return &txq->frames[ionic_queue_slot(&txq->queue, counter)];
}

static u32 ionic_txq_room(const struct ionic_txq *txq)
{
	/* Pairs with ionic_txq_poll(): a slot is reused only after it was emptied. */
	u32 tail = smp_load_acquire(&txq->queue.tail);

	return txq->queue.size - 1 - (READ_ONCE(txq->queue.head) - tail);
}

static __always_inline void ionic_tx_unmap(struct ionic_txq *txq, const dma_addr_t *dma,
					   struct ionic_tx_pieces pieces)
{
	struct device *device = ionic_txq_device(txq);
	u32 i;

	dma_unmap_single(device, dma[0], pieces.head_size, DMA_TO_DEVICE);
	for (i = 0; i < pieces.frag_count; i++)
		dma_unmap_page(device, dma[1 + i], skb_frag_size(&pieces.frags[i]), DMA_TO_DEVICE);
}

static __always_inline bool ionic_tx_map(struct ionic_txq *txq, dma_addr_t *dma,
					 struct ionic_tx_pieces pieces)
{
	struct device *device = ionic_txq_device(txq);
	u32 i;

	dma[0] = dma_map_single(device, pieces.head, pieces.head_size, DMA_TO_DEVICE);
	if (dma_mapping_error(device, dma[0]))
		return false;

	for (i = 0; i < pieces.frag_count; i++) {
		const skb_frag_t *frag = &pieces.frags[i];

		dma[1 + i] = skb_frag_dma_map(device, frag, 0, skb_frag_size(frag), DMA_TO_DEVICE);
		if (dma_mapping_error(device, dma[1 + i])) {
			pieces.frag_count = i;
			ionic_tx_unmap(txq, dma, pieces);
			return false;
		}
	}
	return true;
}

static dma_addr_t ionic_tx_share_page(struct ionic_txq *txq, struct page *page, u32 offset,
				      u32 size)
{
	dma_addr_t dma = page_pool_get_dma_addr(page);

	dma_sync_single_range_for_device(ionic_txq_device(txq), dma, offset, size,
					 DMA_BIDIRECTIONAL);
	return dma + offset;
}

/* In the place of ionic_tx_map(), for pages that the receive queue's pool keeps mapped. */
static void ionic_tx_share(struct ionic_txq *txq, dma_addr_t *dma, struct ionic_tx_pieces pieces)
{
	const skb_frag_t *frag;

	*dma++ = ionic_tx_share_page(txq, virt_to_page(pieces.head), offset_in_page(pieces.head),
				     pieces.head_size);
	for (frag = pieces.frags; frag < pieces.frags + pieces.frag_count; frag++)
		*dma++ = ionic_tx_share_page(txq, skb_frag_page(frag), skb_frag_off(frag),
					     skb_frag_size(frag));
}

/* @desc has all but the buffers, and is stored at the head. */
static __always_inline void ionic_tx_describe(struct ionic_txq *txq, struct ionic_eth_tx desc,
					      const dma_addr_t *dma, struct ionic_tx_pieces pieces)
{
	u32 i, slot = ionic_queue_slot(&txq->queue, txq->queue.head);
	struct ionic_eth_tx *ring = txq->queue.ring.cpu;

	for (i = 0; i < pieces.frag_count; i++) {
		struct ionic_eth_sge *sge = &ionic_queue_sg_list(&txq->queue, slot)[i];

		sge->address = cpu_to_le64(dma[1 + i]);
		sge->length = cpu_to_le16(skb_frag_size(&pieces.frags[i]));
	}
	desc.control |= cpu_to_le64(FIELD_PREP(IONIC_ETH_TX_ADDRESS, dma[0]) |
				    FIELD_PREP(IONIC_ETH_TX_SGES, pieces.frag_count));
	desc.length = cpu_to_le16(pieces.head_size);
	ring[slot] = desc;
}

/* Takes as many as are adjacent of the next @wanted bytes, and returns their number. */
static __always_inline u32 ionic_tx_advance(struct ionic_tx_cursor *at, u32 wanted, dma_addr_t *dma)
{
	while (!at->left) {
		at->dma = *at->next_dma++;
		at->left = skb_frag_size(at->next_frag++);
	}
	wanted = min(wanted, at->left);
	*dma = at->dma;
	at->dma += wanted;
	at->left -= wanted;
	return wanted;
}

/* As ionic_tx_describe(). Returns false if a segment has more pieces than a descriptor. */
static bool ionic_tx_describe_segments(struct ionic_txq *txq, struct ionic_eth_tx desc,
				       const dma_addr_t *dma, const struct sk_buff *skb)
{
	struct ionic_tx_cursor at = { dma + 1, skb_shinfo(skb)->frags, dma[0], skb_headlen(skb) };
	u32 mss = le16_to_cpu(desc.mss), wanted = le16_to_cpu(desc.header_length) + mss;
	u64 common = le64_to_cpu(desc.control), control = common | IONIC_ETH_TX_TSO_FIRST;
	struct ionic_eth_tx *ring = txq->queue.ring.cpu;
	u32 counter = txq->queue.head, left = skb->len;

	for (; left; counter++, wanted = mss, control = common) {
		u32 size, sges, slot = ionic_queue_slot(&txq->queue, counter);
		dma_addr_t address;

		wanted = min(wanted, left);
		left -= wanted;
		size = ionic_tx_advance(&at, wanted, &address);
		control |= FIELD_PREP(IONIC_ETH_TX_ADDRESS, address);
		desc.length = cpu_to_le16(size);

		for (sges = 0; (wanted -= size); sges++) {
			struct ionic_eth_sge *sge = &ionic_queue_sg_list(&txq->queue, slot)[sges];

			if (unlikely(sges == txq->max_sges))
				return false;
			size = ionic_tx_advance(&at, wanted, &address);
			sge->address = cpu_to_le64(address);
			sge->length = cpu_to_le16(size);
		}

		if (!left)
			control |= IONIC_ETH_TX_TSO_LAST;
		desc.control = cpu_to_le64(control | FIELD_PREP(IONIC_ETH_TX_SGES, sges));
		ring[slot] = desc;
	}
	return true;
}

static u32 ionic_tx_header_length(const struct sk_buff *skb)
{
	return skb->encapsulation ? skb_inner_tcp_all_headers(skb) : skb_tcp_all_headers(skb);
}

/* Not the skb's own count, which may be a guest's word. */
static u32 ionic_tx_segments(const struct sk_buff *skb)
{
	return DIV_ROUND_UP(skb->len - ionic_tx_header_length(skb), skb_shinfo(skb)->gso_size);
}

/* Whether this is an IP header alone. Nothing says that the device can skip IPv6's extensions. */
static bool ionic_tx_is_bare_ip(const u8 *header, u32 length)
{
	const struct iphdr *ip = (const struct iphdr *)header;

	return length == (ip->version == 6 ? sizeof(struct ipv6hdr) : ip->ihl * 4);
}

/* The device must find the inner IP header by itself, and is said to in IP, GRE and UDP. */
static bool ionic_tx_knows_tunnel(const struct sk_buff *skb, u32 type)
{
	const u8 *outer = skb_network_header(skb);
	const u8 *inner = skb_inner_network_header(skb);

	if (!ionic_tx_is_bare_ip(inner, skb_inner_network_header_len(skb)))
		return false;
	/* With IP in IP, the transport header is still the inner one. */
	if (type & (SKB_GSO_IPXIP4 | SKB_GSO_IPXIP6))
		return ionic_tx_is_bare_ip(outer, inner - outer);
	if (!ionic_tx_is_bare_ip(outer, skb_network_header_len(skb)))
		return false;
	if (type & (SKB_GSO_UDP_TUNNEL | SKB_GSO_UDP_TUNNEL_CSUM))
		return skb->inner_protocol_type == ENCAP_TYPE_ETHER &&
		       skb->inner_protocol == htons(ETH_P_TEB) &&
		       inner - skb_transport_header(skb) == VXLAN_HLEN + ETH_HLEN;
	return type & (SKB_GSO_GRE | SKB_GSO_GRE_CSUM) &&
	       (skb->inner_protocol == htons(ETH_P_IP) || skb->inner_protocol == htons(ETH_P_IPV6));
}

static bool ionic_tx_finds_tcp(const struct sk_buff *skb, u32 type)
{
	if (skb->encapsulation)
		return ionic_tx_knows_tunnel(skb, type);
	return ionic_tx_is_bare_ip(skb_network_header(skb), skb_network_header_len(skb));
}

static bool ionic_tx_can_segment(const struct sk_buff *skb, u32 type)
{
	u32 segments;

	if (!ionic_tx_finds_tcp(skb, type))
		return false;
	segments = ionic_tx_segments(skb);
	return segments && segments <= IONIC_TX_MAX_SEGMENTS;
}

netdev_features_t ionic_features_check(struct sk_buff *skb, struct net_device *netdev,
				       netdev_features_t features)
{
	u32 type = skb_is_gso(skb) ? skb_shinfo(skb)->gso_type : 0;

	if (type & (SKB_GSO_TCPV4 | SKB_GSO_TCPV6) && !ionic_tx_can_segment(skb, type))
		features &= ~NETIF_F_GSO_MASK;
	return vlan_features_check(skb, features);
}

/* The device adds each segment's length and bytes to these. */
static void ionic_tx_seed_checksums(void *network, struct tcphdr *tcp, bool is_ipv6)
{
	struct ipv6hdr *ipv6 = network;
	struct iphdr *ipv4 = network;

	if (is_ipv6) {
		ipv6->payload_len = 0;
		tcp->check = ~tcp_v6_check(0, &ipv6->saddr, &ipv6->daddr, 0);
	} else {
		ipv4->check = 0;
		tcp->check = ~csum_tcpudp_magic(ipv4->saddr, ipv4->daddr, 0, IPPROTO_TCP, 0);
	}
}

static int ionic_tx_prepare_tso(struct sk_buff *skb, struct ionic_eth_tx *desc)
{
	int err = skb_cow_head(skb, 0);

	if (unlikely(err))
		return err;

	if (skb->encapsulation) {
		ionic_tx_seed_checksums(skb_inner_network_header(skb), inner_tcp_hdr(skb),
					skb_is_gso_v6(skb));
		desc->control |= cpu_to_le64(IONIC_ETH_TX_TUNNEL);
	} else {
		ionic_tx_seed_checksums(skb_network_header(skb), tcp_hdr(skb), skb_is_gso_v6(skb));
	}
	desc->control |= le64_encode_bits(IONIC_ETH_OFFLOAD_TSO, IONIC_ETH_TX_OFFLOAD);
	desc->header_length = cpu_to_le16(ionic_tx_header_length(skb));
	desc->mss = cpu_to_le16(skb_shinfo(skb)->gso_size);
	return 0;
}

static noinline bool ionic_tx_linearize(struct ionic_channel *channel, struct sk_buff *skb)
{
	ionic_count(&channel->tx_counts[IONIC_TX_LINEARIZED], 1);
	return !skb_linearize(skb);
}

/* These three map the skb and write its descriptors, or return false. @channel counts it. */

static bool ionic_tx_post_large(struct ionic_channel *channel, struct ionic_txq *txq,
				struct ionic_tx_frame *frame, struct ionic_eth_tx desc)
{
	struct sk_buff *skb = frame->skb;

	if (ionic_tx_prepare_tso(skb, &desc))
		return false;

	/* The second time, there is only one piece. */
	for (;;) {
		if (!ionic_tx_map(txq, frame->dma, ionic_skb_pieces(skb)))
			return false;
		if (likely(ionic_tx_describe_segments(txq, desc, frame->dma, skb)))
			break;
		ionic_tx_unmap(txq, frame->dma, ionic_skb_pieces(skb));
		if (!ionic_tx_linearize(channel, skb))
			return false;
	}

	ionic_count(&channel->tx_counts[IONIC_TX_TSO], 1);
	ionic_count(&channel->tx_counts[IONIC_TX_BYTES],
		    (frame->descs - 1) * le16_to_cpu(desc.header_length));
	return true;
}

static __always_inline bool ionic_tx_post_single(struct ionic_channel *channel,
						 struct ionic_txq *txq,
						 struct ionic_tx_frame *frame,
						 struct ionic_eth_tx desc)
{
	struct sk_buff *skb = frame->skb;
	struct ionic_tx_pieces pieces;

	if (unlikely(skb_shinfo(skb)->nr_frags > txq->max_sges) &&
	    !ionic_tx_linearize(channel, skb))
		return false;
	pieces = ionic_skb_pieces(skb);
	if (!ionic_tx_map(txq, frame->dma, pieces))
		return false;

	if (skb->ip_summed == CHECKSUM_PARTIAL) {
		desc.control |= le64_encode_bits(IONIC_ETH_OFFLOAD_CSUM, IONIC_ETH_TX_OFFLOAD);
		desc.csum_start = cpu_to_le16(skb_checksum_start_offset(skb));
		desc.csum_offset = cpu_to_le16(skb->csum_offset);
		ionic_count(&channel->tx_counts[IONIC_TX_CSUM], 1);
	}
	ionic_tx_describe(txq, desc, frame->dma, pieces);
	return true;
}

static __always_inline bool ionic_tx_post(struct ionic_channel *channel, struct ionic_txq *txq,
					  struct sk_buff *skb, u32 descs)
{
	struct ionic_tx_frame *frame = ionic_txq_frame(txq, txq->queue.head);
	struct ionic_eth_tx desc = {};

	if (skb_vlan_tag_present(skb)) {
		desc.control = cpu_to_le64(IONIC_ETH_TX_INSERT_VLAN);
		desc.vlan_tci = cpu_to_le16(skb_vlan_tag_get(skb));
	}
	frame->skb = skb;
	frame->source = IONIC_TX_STACK;
	frame->descs = descs;
	if (skb_is_gso(skb))
		return ionic_tx_post_large(channel, txq, frame, desc);
	return ionic_tx_post_single(channel, txq, frame, desc);
}

/* The queue runs only while it has room for any frame. */
static void ionic_txq_stop_if_full(struct ionic_txq *txq)
{
	if (likely(ionic_txq_room(txq) >= IONIC_TX_MAX_SEGMENTS))
		return;

	netif_tx_stop_queue(txq->stack);
	/* Pairs with ionic_txq_poll(): either it sees the stop, or we see the room. */
	smp_mb__after_atomic();
	if (ionic_txq_room(txq) >= IONIC_TX_MAX_SEGMENTS)
		netif_tx_start_queue(txq->stack);
}

static void ionic_tx_commit(struct ionic_channel *channel, struct ionic_lif_queue *queue, u32 descs,
			    u32 bytes)
{
	ionic_count(&channel->tx_counts[IONIC_TX_PACKETS], descs);
	ionic_count(&channel->tx_counts[IONIC_TX_BYTES], bytes);
	/* Pairs with ionic_txq_poll(), which reads the frame's slot. */
	smp_store_release(&queue->head, queue->head + descs);
}

/*
 * Every channel shares the queue for timestamps, which so cannot stop any of them. Returns false
 * if it has no room, and the frame is to go without a timestamp.
 */
static noinline bool ionic_transmit_stamped(struct ionic_channel *channel, struct sk_buff *skb,
					    u32 descs)
{
	struct ionic_txq *txq = channel->net->channels[0].stamp_txq;
	bool posted;

	if (!txq)
		return false;

	spin_lock(&txq->lock);
	posted = ionic_txq_room(txq) >= descs && ionic_tx_post(channel, txq, skb, descs);
	if (posted) {
		skb_shinfo(skb)->tx_flags |= SKBTX_IN_PROGRESS;
		skb_tx_timestamp(skb);
		ionic_tx_commit(channel, &txq->queue, descs, skb->len);
		ionic_queue_ring(&txq->queue);
	}
	spin_unlock(&txq->lock);
	return posted;
}

netdev_tx_t ionic_transmit(struct sk_buff *skb, struct net_device *netdev)
{
	struct ionic_net *net = netdev_priv(netdev);
	struct ionic_channel *channel = &net->channels[skb_get_queue_mapping(skb)];
	struct ionic_txq *txq = channel->txq;
	u32 len = skb->len, descs = skb_is_gso(skb) ? ionic_tx_segments(skb) : 1;

	if (unlikely(skb_shinfo(skb)->tx_flags & SKBTX_HW_TSTAMP) &&
	    ionic_transmit_stamped(channel, skb, descs))
		goto ring;

	/* NAPI can wake the queue on the strength of room that has been used up since. */
	if (unlikely(ionic_txq_room(txq) < descs)) {
		ionic_txq_stop_if_full(txq);
		ionic_queue_ring(&txq->queue);
		return NETDEV_TX_BUSY;
	}

	if (unlikely(!ionic_tx_post(channel, txq, skb, descs))) {
		dev_core_stats_tx_dropped_inc(netdev);
		dev_kfree_skb_any(skb);
		goto ring;
	}

	skb_tx_timestamp(skb);
	ionic_tx_commit(channel, &txq->queue, descs, len);
	ionic_txq_stop_if_full(txq);
	if (!__netdev_tx_sent_queue(txq->stack, len, netdev_xmit_more()))
		return NETDEV_TX_OK;
ring:
	/* Even without this frame, since earlier ones may have left their doorbell to it. */
	ionic_queue_ring(&txq->queue);
	return NETDEV_TX_OK;
}

/* The caller holds the transmit lock, and rings the doorbell. It keeps a frame that is refused. */
bool ionic_transmit_xdp(struct ionic_channel *channel, struct xdp_frame *xdpf,
			enum ionic_tx_source source)
{
	struct ionic_tx_pieces pieces = ionic_xdp_pieces(xdpf);
	struct ionic_txq *txq = channel->txq;
	struct ionic_tx_frame *frame = ionic_txq_frame(txq, txq->queue.head);

	if (unlikely(!ionic_txq_room(txq) || pieces.frag_count > txq->max_sges))
		return false;
	if (source == IONIC_TX_XDP_OWN)
		ionic_tx_share(txq, frame->dma, pieces);
	else if (!ionic_tx_map(txq, frame->dma, pieces))
		return false;

	frame->xdpf = xdpf;
	frame->source = source;
	frame->descs = 1;
	ionic_tx_describe(txq, (struct ionic_eth_tx){}, frame->dma, pieces);
	ionic_count(&channel->tx_counts[IONIC_TX_XDP_FRAMES], 1);
	/* Otherwise the watchdog would take a queue that XDP keeps full for a stalled one. */
	txq_trans_cond_update(txq->stack);
	ionic_tx_commit(channel, &txq->queue, 1, xdp_get_frame_len(xdpf));
	ionic_txq_stop_if_full(txq);
	return true;
}

/* Frees a frame, and returns its length if it counts against the stack's limit on bytes. */
static u32 ionic_tx_retire(struct ionic_txq *txq, struct ionic_tx_frame *frame, int budget)
{
	u32 len;

	if (frame->source != IONIC_TX_STACK) {
		if (frame->source == IONIC_TX_XDP_FOREIGN)
			ionic_tx_unmap(txq, frame->dma, ionic_xdp_pieces(frame->xdpf));
		xdp_return_frame(frame->xdpf);
		return 0;
	}

	len = frame->skb->len;
	ionic_tx_unmap(txq, frame->dma, ionic_skb_pieces(frame->skb));
	napi_consume_skb(frame->skb, budget);
	return len;
}

/* Returns false if there is none that makes sense. */
static __always_inline bool ionic_txq_read_completion(struct ionic_txq *txq)
{
	struct ionic_lif_queue *queue = &txq->queue;
	struct ionic_eth_tx_done done;
	u32 count;

	if (!ionic_queue_poll(queue, &done))
		return false;
	count = ionic_queue_slot(queue, le16_to_cpu(done.index) - txq->sent) + 1;
	/* Pairs with ionic_tx_commit(). */
	if (unlikely(count > smp_load_acquire(&queue->head) - txq->sent)) {
		weft_device_fail(&queue->dev->wdev, "it sent a frame that it never had");
		return false;
	}
	txq->sent += count;
	return true;
}

/* Frees the frames that have been sent, and returns the number of completions consumed. */
u32 ionic_txq_poll(struct ionic_txq *txq, int budget)
{
	struct ionic_lif_queue *queue = &txq->queue;
	u32 tail = queue->tail, polled = 0, frames = 0, bytes = 0;

	while (polled < queue->size && ionic_txq_read_completion(txq))
		polled++;

	while (tail != txq->sent) {
		struct ionic_tx_frame *frame = ionic_txq_frame(txq, tail);

		/* A large send may be only partly done, and netpoll must not touch a page pool. */
		if (frame->descs > txq->sent - tail || (!budget && frame->source != IONIC_TX_STACK))
			break;
		tail += frame->descs;
		bytes += ionic_tx_retire(txq, frame, budget);
		frames++;
	}
	if (!frames)
		return polled;

	netdev_tx_completed_queue(txq->stack, frames, bytes);
	/* Pairs with ionic_txq_room(). */
	smp_store_release(&queue->tail, tail);
	/* Pairs with ionic_txq_stop_if_full(). */
	smp_mb();
	if (unlikely(netif_tx_queue_stopped(txq->stack)) &&
	    ionic_txq_room(txq) >= IONIC_TX_MAX_SEGMENTS + queue->size / 8)
		netif_tx_wake_queue(txq->stack);
	return polled;
}

/* As ionic_txq_poll(). A completion has the time of only the last frame that it covers. */
u32 ionic_stamp_txq_poll(struct ionic_txq *txq, int budget)
{
	struct ionic_lif_queue *queue = &txq->queue;
	u32 polled, tail = queue->tail;

	for (polled = 0; polled < queue->size && ionic_txq_read_completion(txq); polled++) {
		struct skb_shared_hwtstamps stamps = { .hwtstamp = ionic_completion_time(queue) };

		while (tail != txq->sent && ionic_txq_frame(txq, tail)->descs <= txq->sent - tail) {
			struct ionic_tx_frame *frame = ionic_txq_frame(txq, tail);

			tail += frame->descs;
			if (tail == txq->sent && stamps.hwtstamp)
				skb_tstamp_tx(frame->skb, &stamps);
			ionic_tx_retire(txq, frame, budget);
		}
	}
	/* Pairs with ionic_txq_room(). */
	smp_store_release(&queue->tail, tail);
	return polled;
}

/* From NAPI. The lock keeps an older index from reaching the device after a newer one. */
void ionic_txq_ring_again(struct ionic_txq *txq)
{
	__netif_tx_lock(txq->stack, smp_processor_id());
	if (txq->queue.head != txq->queue.tail)
		ionic_queue_ring(&txq->queue);
	__netif_tx_unlock(txq->stack);
}

void ionic_stamp_txq_ring_again(struct ionic_txq *txq)
{
	spin_lock(&txq->lock);
	if (txq->queue.head != txq->queue.tail)
		ionic_queue_ring(&txq->queue);
	spin_unlock(&txq->lock);
}

static struct ionic_txq *ionic_txq_alloc(struct ionic_dev *dev, u32 index, u32 size, bool stamps)
{
	struct ionic_txq *txq = kzalloc_obj(*txq);

	if (!txq)
		return NULL;
	txq->frames = kvzalloc_objs(*txq->frames, size);
	if (!txq->frames ||
	    ionic_queue_alloc(&txq->queue, dev, IONIC_QTYPE_TX, index, size, stamps)) {
		ionic_txq_destroy(txq);
		return NULL;
	}
	txq->max_sges = min_t(u32, txq->queue.sg_stride, FIELD_MAX(IONIC_ETH_TX_SGES));
	return txq;
}

struct ionic_txq *ionic_txq_create(struct ionic_dev *dev, u32 index, u32 size)
{
	struct ionic_txq *txq = ionic_txq_alloc(dev, index, size, false);

	if (txq)
		txq->stack = netdev_get_tx_queue(dev->netdev, index);
	return txq;
}

/* Its number follows those of all the channels that there can be. */
struct ionic_txq *ionic_stamp_txq_create(struct ionic_dev *dev)
{
	struct ionic_txq *txq = ionic_txq_alloc(dev, dev->channels, IONIC_STAMP_RING, true);

	if (!txq)
		return NULL;
	spin_lock_init(&txq->lock);
	txq->queue.vector = IONIC_FIRST_CHANNEL_VECTOR;
	return txq;
}

/* The device has let go of the queue, or never had it. */
void ionic_txq_destroy(struct ionic_txq *txq)
{
	while (txq->queue.tail != txq->queue.head) {
		struct ionic_tx_frame *frame = ionic_txq_frame(txq, txq->queue.tail);

		txq->queue.tail += frame->descs;
		ionic_tx_retire(txq, frame, 0);
	}
	ionic_queue_free(&txq->queue);
	kvfree(txq->frames);
	kfree(txq);
}
