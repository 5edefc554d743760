/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The LIF's own queues, and the network device that two of them make.
 */
#ifndef WEFT_IONIC_NET_H
#define WEFT_IONIC_NET_H

#include <linux/etherdevice.h>
#include <linux/if_vlan.h>
#include <linux/sizes.h>
#include <weft/hw/ionic_eth.h>

#include "dev.h"

/* Twice what the vendor's driver allows: giving up costs every RDMA connection. */
#define IONIC_CMD_TIMEOUT		(10 * HZ)

#define IONIC_NET_MIN_RING		16
#define IONIC_NET_MAX_RING		4096
#define IONIC_NET_DEFAULT_RING		512

/* A received frame is scattered over buffers of this size, so none needs adjacent pages. */
#define IONIC_RX_BUFFER_SIZE		SZ_2K
#define IONIC_RX_MAX_BUFFERS		(1 + IONIC_ETH_SG_STRIDE)
#define IONIC_TX_MAX_BUFFERS		IONIC_ETH_SG_STRIDE_WIDE

/* More addresses than this are not worth a command each. */
#define IONIC_MAX_MAC_FILTERS		128

struct ionic_coherent {
	void *cpu;
	dma_addr_t dma;
	size_t size;
};

/**
 * struct ionic_lif_queue - a ring of descriptors, and the ring that completes them
 * @dev: the function
 * @type: its kind
 * @size: a power of two; one slot is never filled, or full would look like empty
 * @head: descriptors ever posted
 * @tail: descriptors ever retired
 * @completed: completions ever consumed
 * @sg_stride: the elements in each scatter list, or 0 if there are no lists
 * @qid: its number on the doorbell page
 * @hw_type: its doorbell there
 * @ring: the descriptors
 * @completions: the completions
 * @sg_lists: the scatter lists
 */
struct ionic_lif_queue {
	struct ionic_dev *dev;
	enum ionic_qtype type;
	u32 size;
	u32 head;
	u32 tail;
	u32 completed;
	u32 sg_stride;
	u32 qid;
	u8 hw_type;
	struct ionic_coherent ring;
	struct ionic_coherent completions;
	struct ionic_coherent sg_lists;
};

/* The addresses are kept here because the rings are within the device's reach. */
struct ionic_tx_slot {
	struct sk_buff *skb;
	dma_addr_t dma[IONIC_TX_MAX_BUFFERS];
};

/* The transmit lock protects @queue.head, and NAPI @queue.tail. */
struct ionic_txq {
	struct ionic_lif_queue queue;
	struct ionic_tx_slot *slots;
	u32 max_frags;
};

struct ionic_rx_buffer {
	struct page *page;
	unsigned int offset;
};

/* Once started, it belongs to NAPI. A buffer that a frame left unused stays in its slot. */
struct ionic_rxq {
	struct ionic_lif_queue queue;
	struct page_pool *pool;
	struct ionic_rx_buffer *buffers;
	u32 buffers_per_slot;
};

/**
 * struct ionic_filters - which frames the LIF accepts
 * @lock: protects the rest, across the commands that change it
 * @installed: the filters that the device holds
 * @accept: its IONIC_ACCEPT_* mode, or 0 if that has yet to be set
 * @vlans: the VLANs that the stack wants
 * @macs: the addresses that it wants, the most important first
 * @mac_count: how many of them fit
 * @work: catches up with the stack, which cannot wait for commands
 */
struct ionic_filters {
	struct mutex lock; /* taken inside the RTNL */
	struct list_head installed;
	u16 accept;
	DECLARE_BITMAP(vlans, VLAN_N_VID);
	u64 macs[IONIC_MAX_MAC_FILTERS];
	u32 mac_count;
	struct work_struct work;
};

/**
 * struct ionic_net - the private part of the network device
 * @dev: the function, which lives exactly as long
 * @napi: serves both queues; it exists from probe to removal, whatever happens to them
 * @txq: the transmit queue, while the interface is up
 * @rxq: the receive queue, likewise
 * @tx_size: the size that @txq has or will have
 * @rx_size: that of @rxq
 * @rx_starved: @rxq found no memory, and may see no frame that would make it try again
 * @ring_again: NAPI is to repeat the last doorbells
 * @link_lock: protects @open, and orders changes of the carrier
 * @open: the carrier follows the link
 * @filters: the receive filters
 * @restart_work: replaces queues that have stalled
 *
 * The RTNL protects the queues' pointers and sizes. They change only while NAPI
 * and transmission are off.
 */
struct ionic_net {
	struct ionic_dev dev;
	struct napi_struct napi;
	struct ionic_txq *txq;
	struct ionic_rxq *rxq;
	u32 tx_size;
	u32 rx_size;
	bool rx_starved;
	bool ring_again;
	spinlock_t link_lock; /* taken in interrupts */
	bool open;
	struct ionic_filters filters;
	struct work_struct restart_work;
};

static inline struct ionic_net *to_ionic_net(struct ionic_dev *dev)
{
	return container_of(dev, struct ionic_net, dev);
}

static inline u32 ionic_queue_slot(const struct ionic_lif_queue *queue, u32 counter)
{
	return counter & (queue->size - 1);
}

static inline void ionic_queue_ring(const struct ionic_lif_queue *queue)
{
	ionic_doorbell(queue->dev, queue->hw_type, queue->qid, IONIC_DB_RING_INDEX,
		       ionic_queue_slot(queue, queue->head));
}

static inline struct ionic_eth_sge *ionic_queue_sg_list(const struct ionic_lif_queue *queue,
							u32 slot)
{
	return (struct ionic_eth_sge *)queue->sg_lists.cpu + slot * queue->sg_stride;
}

static inline const u8 *ionic_queue_next(const struct ionic_lif_queue *queue)
{
	return queue->completions.cpu +
	       ionic_queue_slot(queue, queue->completed) * IONIC_COMPLETION_SIZE;
}

static inline bool ionic_queue_ready(const struct ionic_lif_queue *queue)
{
	u8 last = READ_ONCE(ionic_queue_next(queue)[IONIC_COMPLETION_SIZE - 1]);

	return (bool)(last & IONIC_COMPLETION_COLOR) == !(queue->completed & queue->size);
}

/* Consumes the next completion, if there is one. The copy cannot change once checked. */
static inline bool ionic_queue_poll(struct ionic_lif_queue *queue, void *completion)
{
	const u8 *entry = ionic_queue_next(queue);

	if (!ionic_queue_ready(queue))
		return false;

	/* The rest of the entry, and the frame that it announces, are older than its color. */
	dma_rmb();
	memcpy(completion, entry, IONIC_COMPLETION_SIZE);
	queue->completed++;
	return true;
}

static inline bool ionic_link_is_up(const struct ionic_dev *dev)
{
	return !weft_device_failed(&dev->wdev) &&
	       le16_to_cpu(READ_ONCE(dev->lif_info->status.link)) == IONIC_LINK_UP;
}

/* cmd.c. The first is as ionic_adminq_cmd(), but goes through the registers. */
int ionic_mmio_cmd(struct ionic_dev *dev, const union ionic_cmd *cmd,
		   struct ionic_result *result);
int ionic_cmd_errno(struct ionic_dev *dev, const union ionic_cmd *cmd, u8 status);
int ionic_cmd_report(struct ionic_dev *dev, const union ionic_cmd *cmd, int err);
int ionic_mmio_exchange(struct ionic_dev *dev, const union ionic_cmd *cmd, const void *in,
			size_t in_size, void *out, size_t out_size);

/* health.c */
void ionic_health_init(struct ionic_dev *dev);
int ionic_await_firmware(struct ionic_dev *dev);
void ionic_expect_restart(struct ionic_dev *dev);

/* firmware.c */
int ionic_firmware_start(struct ionic_dev *dev);
void ionic_firmware_stop(struct ionic_dev *dev);

/* queue.c */
int ionic_queue_alloc(struct ionic_lif_queue *queue, struct ionic_dev *dev, enum ionic_qtype type,
		      u32 size);
void ionic_queue_free(struct ionic_lif_queue *queue);
int ionic_queue_init(struct ionic_lif_queue *queue);
int ionic_queue_enable(struct ionic_lif_queue *queue, bool enable);

/* adminq.c */
int ionic_adminq_start(struct ionic_dev *dev);
void ionic_adminq_stop(struct ionic_dev *dev);

/* netdev.c */
struct ionic_dev *ionic_net_alloc(struct pci_dev *pdev);
int ionic_net_register(struct ionic_dev *dev);
void ionic_net_unregister(struct ionic_dev *dev);
void ionic_net_update_link(struct ionic_dev *dev);
void ionic_net_tick(struct ionic_dev *dev);
int ionic_net_reconfigure(struct ionic_net *net, u32 mtu, u32 tx_size, u32 rx_size);

/* filter.c */
void ionic_filters_init(struct ionic_net *net);
void ionic_filters_destroy(struct ionic_net *net);
int ionic_filters_sync(struct ionic_net *net);
int ionic_filters_restart(struct ionic_net *net);
void ionic_set_rx_mode(struct net_device *netdev);
int ionic_add_vlan(struct net_device *netdev, __be16 proto, u16 vid);
int ionic_remove_vlan(struct net_device *netdev, __be16 proto, u16 vid);

/* tx.c */
struct ionic_txq *ionic_txq_create(struct ionic_dev *dev, u32 size);
void ionic_txq_destroy(struct ionic_txq *txq);
netdev_tx_t ionic_transmit(struct sk_buff *skb, struct net_device *netdev);
u32 ionic_txq_poll(struct ionic_txq *txq, int budget);
void ionic_txq_ring_again(struct ionic_txq *txq);

/* rx.c */
u32 ionic_rx_max_frame(const struct ionic_dev *dev);
struct ionic_rxq *ionic_rxq_create(struct ionic_dev *dev, u32 size, u32 mtu);
void ionic_rxq_destroy(struct ionic_rxq *rxq);
u32 ionic_rxq_poll(struct ionic_rxq *rxq, int budget);

/* ethtool.c */
extern const struct ethtool_ops ionic_ethtool_ops;

#endif
