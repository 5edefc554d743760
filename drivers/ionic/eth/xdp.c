// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * XDP. Its frames share the stack's transmit queues, under their locks.
 */
#include <linux/bpf_trace.h>
#include <linux/filter.h>

#include "net.h"

static void ionic_xdp_gather(struct ionic_rxq *rxq, struct xdp_buff *xdp,
			     struct ionic_rx_buffer *buffer, u32 len)
{
	u32 part = min(len, rxq->first_bytes);
	struct page *page = ionic_rx_take(rxq, buffer, rxq->headroom, part);
	struct skb_shared_info *info;

	xdp_init_buff(xdp, rxq->buffer_size, &rxq->xdp_info);
	xdp_prepare_buff(xdp, page_address(page) + buffer->offset, rxq->headroom, part, false);
	len -= part;
	if (likely(!len))
		return;

	xdp_buff_set_frags_flag(xdp);
	info = xdp_get_shared_info_from_buff(xdp);
	info->nr_frags = 0;
	info->xdp_frags_size = len;
	for (buffer++; len; buffer++, len -= part) {
		part = min(len, rxq->buffer_size);
		page = ionic_rx_take(rxq, buffer, 0, part);
		skb_frag_fill_page_desc(&info->frags[info->nr_frags++], page, buffer->offset, part);
		if (page_is_pfmemalloc(page))
			xdp_buff_set_frag_pfmemalloc(xdp);
	}
}

/* The program may have cut some off. */
static u32 ionic_xdp_frag_count(struct xdp_buff *xdp)
{
	return xdp_buff_has_frags(xdp) ? xdp_get_shared_info_from_buff(xdp)->nr_frags : 0;
}

static void ionic_xdp_recycle(struct ionic_rxq *rxq, struct xdp_buff *xdp)
{
	const skb_frag_t *frags = xdp_get_shared_info_from_buff(xdp)->frags;
	u32 i;

	for (i = 0; i < ionic_xdp_frag_count(xdp); i++)
		page_pool_recycle_direct(rxq->pool, skb_frag_page(&frags[i]));
	page_pool_recycle_direct(rxq->pool, virt_to_page(xdp->data_hard_start));
}

static struct sk_buff *ionic_xdp_pass(struct ionic_channel *channel, struct xdp_buff *xdp)
{
	const skb_frag_t *frags = xdp_get_shared_info_from_buff(xdp)->frags;
	struct sk_buff *skb = napi_get_frags(&channel->napi);
	u32 i;

	if (unlikely(!skb))
		return NULL;
	skb_add_rx_frag(skb, 0, virt_to_page(xdp->data), offset_in_page(xdp->data),
			xdp->data_end - xdp->data, xdp->frame_sz);
	for (i = 0; i < ionic_xdp_frag_count(xdp); i++)
		skb_add_rx_frag(skb, 1 + i, skb_frag_page(&frags[i]), skb_frag_off(&frags[i]),
				skb_frag_size(&frags[i]), xdp->frame_sz);
	return skb;
}

static bool ionic_xdp_bounce(struct ionic_channel *channel, struct xdp_buff *xdp)
{
	struct xdp_frame *xdpf = xdp_convert_buff_to_frame(xdp);
	struct netdev_queue *stack = channel->txq->stack;
	bool posted;

	if (unlikely(!xdpf))
		return false;
	__netif_tx_lock(stack, smp_processor_id());
	posted = ionic_transmit_xdp(channel, xdpf, IONIC_TX_XDP_OWN);
	__netif_tx_unlock(stack);
	channel->xdp_sent |= posted;
	return posted;
}

/* Takes the frame's buffers. Returns NAPI's next packet if the frame is for the stack, or NULL. */
struct sk_buff *ionic_xdp_run(struct ionic_channel *channel, struct bpf_prog *prog,
			      struct ionic_rx_buffer *buffer, u32 len)
{
	struct net_device *netdev = channel->napi.dev;
	u64 *counts = channel->rx_counts;
	struct xdp_buff xdp;
	struct sk_buff *skb;
	u32 action;

	ionic_xdp_gather(channel->rxq, &xdp, buffer, len);
	action = bpf_prog_run_xdp(prog, &xdp);

	switch (action) {
	case XDP_PASS:
		skb = ionic_xdp_pass(channel, &xdp);
		if (unlikely(!skb))
			break;
		ionic_count(&counts[IONIC_RX_XDP_PASS], 1);
		return skb;
	case XDP_TX:
		if (unlikely(!ionic_xdp_bounce(channel, &xdp)))
			break;
		ionic_count(&counts[IONIC_RX_XDP_TX], 1);
		return NULL;
	case XDP_REDIRECT:
		if (unlikely(xdp_do_redirect(netdev, &xdp, prog)))
			break;
		channel->xdp_redirected = true;
		ionic_count(&counts[IONIC_RX_XDP_REDIRECT], 1);
		return NULL;
	case XDP_DROP:
		ionic_xdp_recycle(channel->rxq, &xdp);
		ionic_count(&counts[IONIC_RX_XDP_DROP], 1);
		return NULL;
	case XDP_ABORTED:
		break;
	default:
		bpf_warn_invalid_xdp_action(netdev, prog, action);
	}

	trace_xdp_exception(netdev, prog, action);
	ionic_xdp_recycle(channel->rxq, &xdp);
	ionic_count(&counts[IONIC_RX_XDP_ABORTED], 1);
	return NULL;
}

/* At the end of a poll. */
void ionic_xdp_flush(struct ionic_channel *channel)
{
	if (channel->xdp_sent)
		ionic_txq_ring_again(channel->txq);
	if (channel->xdp_redirected)
		xdp_do_flush();
	channel->xdp_sent = false;
	channel->xdp_redirected = false;
}

int ionic_xdp_xmit(struct net_device *netdev, int count, struct xdp_frame **frames, u32 flags)
{
	struct ionic_net *net = netdev_priv(netdev);
	u32 index = smp_processor_id() % READ_ONCE(netdev->real_num_tx_queues);
	struct netdev_queue *stack = netdev_get_tx_queue(netdev, index);
	struct ionic_channel *channel = &net->channels[index];
	int sent = 0;

	if (unlikely(flags & ~XDP_XMIT_FLAGS_MASK))
		return -EINVAL;

	__netif_tx_lock(stack, smp_processor_id());
	/* A channel's queues come and go only while this is stopped. */
	if (unlikely(netif_tx_queue_stopped(stack) || !netif_carrier_ok(netdev) || !channel->txq)) {
		__netif_tx_unlock(stack);
		return -ENETDOWN;
	}
	while (sent < count && ionic_transmit_xdp(channel, frames[sent], IONIC_TX_XDP_FOREIGN))
		sent++;
	/* The call that flushes may find the queue stopped, and then cannot. */
	if (flags & XDP_XMIT_FLUSH || netif_tx_queue_stopped(stack))
		ionic_queue_ring(&channel->txq->queue);
	__netif_tx_unlock(stack);
	return sent;
}

bool ionic_xdp_takes_mtu(const struct bpf_prog *prog, u32 mtu)
{
	return !prog || prog->aux->xdp_has_frags || mtu + VLAN_ETH_HLEN <= IONIC_XDP_FIRST_BYTES;
}

static int ionic_xdp_setup(struct ionic_net *net, struct bpf_prog *prog,
			   struct netlink_ext_ack *extack)
{
	struct ionic_net_config config = net->config;
	struct bpf_prog *old = net->xdp_prog;
	int err = 0;

	if (!ionic_xdp_takes_mtu(prog, config.mtu)) {
		NL_SET_ERR_MSG_MOD(extack, "this MTU needs a program that takes frames in pieces");
		return -EINVAL;
	}

	/* Queues that are made for XDP also work without it, so a program can always be removed. */
	config.xdp = prog;
	if (config.xdp != net->config.xdp)
		err = ionic_channels_reconfigure(net, &config);
	if (err && prog)
		return err;

	WRITE_ONCE(net->xdp_prog, prog);
	if (old)
		bpf_prog_put(old);
	return 0;
}

int ionic_bpf(struct net_device *netdev, struct netdev_bpf *bpf)
{
	if (bpf->command != XDP_SETUP_PROG)
		return -EINVAL;
	return ionic_xdp_setup(netdev_priv(netdev), bpf->prog, bpf->extack);
}
