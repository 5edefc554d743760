/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The LIF's own queues, and the network interface that they serve.
 *
 * The interface lasts for as long as the driver is bound. A device is attached to it at each start
 * of the firmware, and is given the settings that the interface has then.
 */
#ifndef WEFT_IONIC_NET_H
#define WEFT_IONIC_NET_H

#include <linux/bpf.h>
#include <linux/etherdevice.h>
#include <linux/if_vlan.h>
#include <linux/ptp_clock_kernel.h>
#include <linux/seqlock.h>
#include <linux/sizes.h>
#include <weft/compat/ethernet.h>
#include <weft/hw/ionic_eth.h>

#include "dev.h"

/* Twice what the vendor's driver allows: giving up costs every RDMA connection. */
#define IONIC_CMD_TIMEOUT		(10 * HZ)

/* An entry of the RSS table is a byte. */
#define IONIC_MAX_CHANNELS		256U
#define IONIC_MAX_RSS_ENTRIES		512U

/* A large send takes a descriptor for each segment, and the stack cuts up any that has more. */
#define IONIC_TX_MAX_SEGMENTS		64

#define IONIC_MIN_RX_RING		16
#define IONIC_MIN_TX_RING		(2 * IONIC_TX_MAX_SEGMENTS)
#define IONIC_MAX_RING			8192
#define IONIC_DEFAULT_RING		1024

/* A received frame is scattered over buffers of this size, so none needs adjacent pages. */
#define IONIC_RX_BUFFER_SIZE		SZ_2K
#define IONIC_RX_MAX_BUFFERS		(1 + IONIC_ETH_SG_STRIDE)

/* For XDP they are larger, and a frame's first has room before and after its bytes. */
#define IONIC_XDP_BUFFER_SIZE		SZ_4K
#define IONIC_XDP_FIRST_BYTES \
	(SKB_WITH_OVERHEAD(IONIC_XDP_BUFFER_SIZE) - XDP_PACKET_HEADROOM)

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
 * @index: its number among that kind, which for an Ethernet queue is its channel's
 * @size: a power of two; one slot is never filled, or full would look like empty
 * @head: descriptors ever posted
 * @tail: descriptors ever retired
 * @completed: completions ever consumed
 * @completion_size: of a slot in @completions, which with a timestamp is longer
 * @first_completion: where the completion itself is in the first slot
 * @sg_stride: the elements in each scatter list, or 0 if there are no lists
 * @vector: the one that it raises
 * @qid: its number on the doorbell page
 * @hw_type: its doorbell there
 * @ring: the descriptors
 * @completions: the completions
 * @sg_lists: the scatter lists
 */
struct ionic_lif_queue {
	struct ionic_dev *dev;
	enum ionic_qtype type;
	u32 index;
	u32 size;
	u32 head;
	u32 tail;
	u32 completed;
	u32 completion_size;
	const u8 *first_completion;
	u32 sg_stride;
	u32 vector;
	u32 qid;
	u8 hw_type;
	struct ionic_coherent ring;
	struct ionic_coherent completions;
	struct ionic_coherent sg_lists;
};

enum ionic_tx_source {
	IONIC_TX_STACK,
	IONIC_TX_XDP_OWN,	/* its pages are mapped by the channel's pool */
	IONIC_TX_XDP_FOREIGN,
};

/**
 * struct ionic_tx_frame - what is kept for a frame, in the slot of its first descriptor
 * @skb: the frame
 * @xdpf: or this, for XDP
 * @source: which
 * @descs: how many descriptors it has
 * @dma: the bus address of each piece, which is not read back from a ring that the device can reach
 */
struct ionic_tx_frame {
	union {
		struct sk_buff *skb;
		struct xdp_frame *xdpf;
	};
	enum ionic_tx_source source;
	u32 descs;
	dma_addr_t dma[1 + MAX_SKB_FRAGS];
};

/**
 * struct ionic_txq - a transmit queue
 * @queue: its rings; the lock of @stack protects their head, and NAPI their tail
 * @stack: the kernel's side of it, which the queue for timestamps lacks
 * @lock: takes the place of its lock there
 * @frames: one for each slot
 * @max_sges: how many pieces a descriptor can have besides its own
 * @sent: descriptors that the device has ever completed, which may be ahead of the tail
 */
struct ionic_txq {
	struct ionic_lif_queue queue;
	struct netdev_queue *stack;
	spinlock_t lock; /* taken inside any channel's transmit lock */
	struct ionic_tx_frame *frames;
	u32 max_sges;
	u32 sent;
};

struct ionic_rx_buffer {
	struct page *page;
	unsigned int offset;
};

/**
 * struct ionic_rxq - a receive queue, which belongs to NAPI once it has started
 * @queue: its rings
 * @pool: its pages
 * @buffers: @buffers_per_slot for each slot; one that a frame left unused stays there
 * @buffers_per_slot: enough for the MTU
 * @buffer_size: of each
 * @headroom: what comes before the frame in the first, which is not 0 only for XDP
 * @first_bytes: how much of the frame fits there
 * @capacity: how much fits in all of them
 * @xdp_info: tells XDP where a frame came from
 */
struct ionic_rxq {
	struct ionic_lif_queue queue;
	struct page_pool *pool;
	struct ionic_rx_buffer *buffers;
	u32 buffers_per_slot;
	u32 buffer_size;
	u32 headroom;
	u32 first_bytes;
	u32 capacity;
	struct xdp_rxq_info xdp_info;
};

/* A large send counts as the packets and bytes that it becomes. */
enum ionic_tx_counter {
	IONIC_TX_PACKETS,
	IONIC_TX_BYTES,
	IONIC_TX_TSO,
	IONIC_TX_CSUM,
	IONIC_TX_LINEARIZED,
	IONIC_TX_XDP_FRAMES,
	IONIC_TX_COUNTERS
};

enum ionic_rx_counter {
	IONIC_RX_PACKETS,
	IONIC_RX_BYTES,
	IONIC_RX_CSUM_COMPLETE,
	IONIC_RX_XDP_DROP,
	IONIC_RX_XDP_ABORTED,
	IONIC_RX_XDP_PASS,
	IONIC_RX_XDP_TX,
	IONIC_RX_XDP_REDIRECT,
	IONIC_RX_COUNTERS
};

/**
 * struct ionic_channel - a pair of queues, with their vector
 * @napi: serves both queues; it exists for as long as the interface, whatever happens to them
 * @net: the interface
 * @index: its number there
 * @txq: the transmit queue, while it runs
 * @rxq: the receive queue, likewise
 * @stamp_txq: the first channel may also serve a queue for the frames that want a timestamp
 * @busy: NAPI has found work since the last tick
 * @ring_again: NAPI is to repeat the last doorbells
 * @xdp_sent: this poll has posted frames that wait for their doorbell
 * @xdp_redirected: this poll has redirected frames
 * @dim: adapts the coalescing time
 * @dim_events: the interrupts that it knows of
 * @dim_usecs: its choice
 * @rx_counts: by &enum ionic_rx_counter, written by NAPI
 * @tx_counts: by &enum ionic_tx_counter, written under the transmit lock
 */
struct ionic_channel {
	struct napi_struct napi;
	struct ionic_net *net;
	u32 index;
	struct ionic_txq *txq;
	struct ionic_rxq *rxq;
	struct ionic_txq *stamp_txq;
	bool busy;
	bool ring_again;
	bool xdp_sent;
	bool xdp_redirected;
	struct dim dim;
	u16 dim_events;
	u32 dim_usecs;
	u64 rx_counts[IONIC_RX_COUNTERS];
	u64 tx_counts[IONIC_TX_COUNTERS] ____cacheline_aligned_in_smp;
};

/* The settings that cannot change without new queues. */
struct ionic_net_config {
	u32 mtu;
	u32 channels;
	u32 tx_size;
	u32 rx_size;
	bool xdp;
	bool tx_stamps;
	bool rx_stamps;
};

/**
 * struct ionic_clock - the time, as the device's counter tells it
 * @info: its operations
 * @ptp: its PTP device, or NULL
 * @page: a &struct ionic_clock_page, or NULL until there has been a device with a counter
 * @lock: protects the page and the rest; @dev changes under the RTNL too
 * @dev: the attached device, if that has a counter
 * @cc: the counter's rate
 * @tc: the time at the last sample
 * @ticks: that sample
 * @sampled_at: the host's time since boot then, by which the clock goes on to the next device
 * @nominal_mult: the rate before it is corrected
 * @scaled_ppm: the correction
 */
struct ionic_clock {
	struct ptp_clock_info info;
	struct ptp_clock *ptp;
	struct page *page;
	seqlock_t lock;
	struct ionic_dev *dev;
	struct cyclecounter cc;
	struct timecounter tc;
	u64 ticks;
	u64 sampled_at;
	u32 nominal_mult;
	long scaled_ppm;
};

struct ionic_rss {
	u32 entries;
	u8 key[IONIC_RSS_KEY_SIZE];
	u8 table[IONIC_MAX_RSS_ENTRIES];
};

/* What only the device can count. */
enum ionic_lif_counter {
	IONIC_LIF_RX_MULTICAST,
	IONIC_LIF_RX_DROPPED,
	IONIC_LIF_RX_MISSED,
	IONIC_LIF_RX_ERRORS,
	IONIC_LIF_TX_DROPPED,
	IONIC_LIF_TX_ERRORS,
	IONIC_LIF_COUNTERS
};

/**
 * struct ionic_old_firmware - firmware that has announced a restart, and must not be started again
 * @remains: it has not been seen to go
 * @generation: how it names itself
 * @heartbeat: how far it had counted
 * @resets: weft_card_resets() in its time
 */
struct ionic_old_firmware {
	bool remains;
	u8 generation;
	u32 heartbeat;
	unsigned int resets;
};

/**
 * struct ionic_filters - which frames the LIF accepts
 * @installed: the filters that the device holds
 * @accept: its IONIC_ACCEPT_* mode, or 0 if that has yet to be set
 * @vlans: the VLANs that the stack wants
 * @macs: the addresses that it wants, the most important first
 * @mac_count: how many of them fit
 * @work: catches up with the stack, which cannot wait for commands
 */
struct ionic_filters {
	struct list_head installed;
	u16 accept;
	DECLARE_BITMAP(vlans, VLAN_N_VID);
	u64 macs[IONIC_MAX_MAC_FILTERS];
	u32 mac_count;
	struct work_struct work;
};

/* What the administrator has chosen for a VF, by &enum ionic_vf_attribute. */
struct ionic_vf {
	u64 settings[IONIC_VF_COUNTERS];
};

/**
 * struct ionic_net - the private part of the network device
 * @netdev: the rest of it
 * @devlink: the function's devlink instance, once that is registered
 * @lock: protects @filters, across the commands that change them
 * @dev: the attached device, or NULL; it changes under both @lock and the RTNL
 * @attachments: how many there have been, which changes with @dev
 * @fw_version: the last one's firmware
 * @old_firmware: belongs to whichever device is starting or failing
 * @rdma_memory: belongs to the RDMA half
 * @max_channels: how many the last device could run
 * @running_channels: how many have queues
 * @config: what those are, or will be, made for
 * @granted: the IONIC_FEATURE_* that the last device offered
 * @rss: which flows go to which channel
 * @xdp_prog: sees each received frame first, or is NULL
 * @port_settings: what the administrator has chosen, by &enum ionic_port_attribute
 * @port_chosen: a bit for each of those that is valid
 * @vfs: one for each VF that there can be
 * @num_vfs: how many of them are enabled
 * @link_lock: protects @open, and orders changes of the carrier
 * @open: the carrier follows the link
 * @coalesce_lock: protects the next two, and orders changes of the coalescing registers
 * @coalesce_usecs: the least time between a channel's interrupts
 * @adaptive: each channel chooses its own instead
 * @filters: the receive filters
 * @clock: outlasts the devices, so that its users need not find it again
 * @restart_work: replaces queues that have stalled
 * @lif_counts: by &enum ionic_lif_counter, as of the last tick
 * @earlier_lif_counts: how much of that is from earlier devices
 * @channels: one for each of @netdev's queues
 *
 * The RTNL protects the rest. A channel's queues change only while its NAPI and transmission
 * are off.
 */
struct ionic_net {
	struct net_device *netdev;
	struct devlink *devlink;
	struct mutex lock; /* taken inside the RTNL */
	struct ionic_dev *dev;
	unsigned int attachments;
	char fw_version[IONIC_INFO_TEXT_SIZE + 1];
	struct ionic_old_firmware old_firmware;
	struct ionic_rdma_memory rdma_memory;

	u32 max_channels;
	u32 running_channels;
	struct ionic_net_config config;
	u64 granted;
	struct ionic_rss rss;
	struct bpf_prog *xdp_prog;
	u32 port_settings[IONIC_NUM_PORT_ATTRIBUTES];
	unsigned long port_chosen;
	struct ionic_vf *vfs;
	u32 num_vfs;

	spinlock_t link_lock; /* taken in interrupts */
	bool open;
	struct mutex coalesce_lock; /* taken inside the RTNL */
	u32 coalesce_usecs;
	bool adaptive;
	struct ionic_filters filters;
	struct ionic_clock clock;
	struct work_struct restart_work;

	u64 lif_counts[IONIC_LIF_COUNTERS];
	u64 earlier_lif_counts[IONIC_LIF_COUNTERS];
	struct ionic_channel *channels;
};

/* A counter has one writer at a time, and the kernels that we run on read 64 bits at once. */
static inline void ionic_count(u64 *counter, u64 amount)
{
	WRITE_ONCE(*counter, *counter + amount);
}

static inline u32 ionic_channel_vector(const struct ionic_channel *channel)
{
	return IONIC_FIRST_CHANNEL_VECTOR + channel->index;
}

/* Returns the device if it can take a setting now. If not, the next one is given the setting. */
static inline struct ionic_dev *ionic_net_live_dev(const struct ionic_net *net)
{
	return net->dev && !weft_device_failed(&net->dev->wdev) ? net->dev : NULL;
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
	return queue->first_completion +
	       ionic_queue_slot(queue, queue->completed) * queue->completion_size;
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

static inline bool ionic_queue_has_stamps(const struct ionic_lif_queue *queue)
{
	return queue->completion_size != IONIC_COMPLETION_SIZE;
}

static inline bool ionic_stamps_frames(const struct ionic_net *net)
{
	return net->granted & IONIC_FEATURE_FRAME_STAMPS;
}

static inline bool ionic_link_is_up(const struct ionic_dev *dev)
{
	return !weft_device_failed(&dev->wdev) &&
	       le16_to_cpu(READ_ONCE(dev->lif_info->status.link)) == IONIC_LINK_UP;
}

static inline struct ionic_rx_buffer *ionic_slot_buffers(const struct ionic_rxq *rxq, u32 slot)
{
	return &rxq->buffers[slot * rxq->buffers_per_slot];
}

/* Takes a buffer out of its slot, for the processor to read @size bytes after @headroom. */
static inline struct page *ionic_rx_take(struct ionic_rxq *rxq, struct ionic_rx_buffer *buffer,
					 u32 headroom, u32 size)
{
	struct page *page = buffer->page;

	dma_sync_single_range_for_cpu(&rxq->queue.dev->pdev->dev, page_pool_get_dma_addr(page),
				      buffer->offset + headroom, size,
				      page_pool_get_dma_dir(rxq->pool));
	buffer->page = NULL;
	return page;
}

/* cmd.c */
int ionic_cmd_errno(struct ionic_dev *dev, const union ionic_cmd *cmd, u8 status);
int ionic_cmd_report(struct ionic_dev *dev, const union ionic_cmd *cmd, int err);
int ionic_mmio_exchange(struct ionic_dev *dev, const union ionic_cmd *cmd, const void *in,
			size_t in_size, void *out, size_t out_size);
int ionic_mmio_try(struct ionic_dev *dev, const union ionic_cmd *cmd, struct ionic_result *result);

/* health.c */
void ionic_health_init(struct ionic_dev *dev);
int ionic_await_firmware(struct ionic_dev *dev);
bool ionic_same_firmware(const struct ionic_dev *dev);
void ionic_expect_restart(struct ionic_dev *dev);

/* firmware.c */
int ionic_firmware_start(struct ionic_dev *dev);
void ionic_firmware_stop(struct ionic_dev *dev);

/* queue.c */
int ionic_queue_alloc(struct ionic_lif_queue *queue, struct ionic_dev *dev, enum ionic_qtype type,
		      u32 index, u32 size, bool stamps);
void ionic_queue_free(struct ionic_lif_queue *queue);
int ionic_queue_init(struct ionic_lif_queue *queue);
int ionic_queue_enable(struct ionic_lif_queue *queue, bool enable);

/* adminq.c */
int ionic_adminq_start(struct ionic_dev *dev);
void ionic_adminq_stop(struct ionic_dev *dev);

/* netdev.c */
int ionic_net_create(struct pci_dev *pdev);
struct ionic_net *ionic_net_of(struct pci_dev *pdev);
u32 ionic_net_wanted_channels(const struct ionic_dev *dev);
int ionic_net_attach(struct ionic_dev *dev);
void ionic_net_detach(struct ionic_dev *dev);
void ionic_net_update_link(struct ionic_dev *dev);
void ionic_net_tick(struct ionic_dev *dev);

/* lif.c */
int ionic_lif_set(struct ionic_dev *dev, enum ionic_lif_attribute attribute, const void *value,
		  size_t size);
int ionic_lif_set_mtu(struct ionic_dev *dev, u32 mtu);
int ionic_lif_set_tx_stamps(struct ionic_dev *dev, bool on);
int ionic_lif_start(struct ionic_dev *dev);
netdev_features_t ionic_fix_features(struct net_device *netdev, netdev_features_t features);
int ionic_set_features(struct net_device *netdev, netdev_features_t features);
int ionic_set_mac(struct net_device *netdev, void *data);

/* channel.c */
int ionic_channels_init(struct ionic_net *net);
int ionic_channels_request_irqs(struct ionic_dev *dev);
void ionic_channels_free_irqs(struct ionic_dev *dev);
int ionic_channels_start(struct ionic_net *net);
void ionic_channels_stop(struct ionic_net *net);
int ionic_channels_reconfigure(struct ionic_net *net, const struct ionic_net_config *config);
void ionic_channels_tick(struct ionic_dev *dev);

/* clock.c */
void ionic_clock_init(struct ionic_clock *clock);
u64 ionic_clock_features(const struct ionic_dev *dev);
int ionic_clock_attach(struct ionic_dev *dev);
void ionic_clock_update(struct ionic_clock *clock);
void ionic_clock_detach(struct ionic_clock *clock);
void ionic_clock_destroy(struct ionic_clock *clock);
ktime_t ionic_completion_time(const struct ionic_lif_queue *queue);

/* timestamp.c */
int ionic_get_ts_info(struct net_device *netdev, struct kernel_ethtool_ts_info *info);
int ionic_hwtstamp_get(struct net_device *netdev, struct kernel_hwtstamp_config *stamps);
int ionic_hwtstamp_set(struct net_device *netdev, struct kernel_hwtstamp_config *stamps,
		       struct netlink_ext_ack *extack);

/* coalesce.c */
void ionic_coalesce_init(struct ionic_channel *channel);
void ionic_coalesce_apply(struct ionic_channel *channel);
void ionic_coalesce_sample(struct ionic_channel *channel);
int ionic_get_coalesce(struct net_device *netdev, struct ethtool_coalesce *coalesce,
		       struct kernel_ethtool_coalesce *more, struct netlink_ext_ack *extack);
int ionic_set_coalesce(struct net_device *netdev, struct ethtool_coalesce *coalesce,
		       struct kernel_ethtool_coalesce *more, struct netlink_ext_ack *extack);

/* rss.c */
int ionic_rss_attach(struct ionic_dev *dev);
void ionic_rss_spread(struct ionic_net *net);
int ionic_rss_apply(struct ionic_net *net);
u32 ionic_get_rxfh_key_size(struct net_device *netdev);
u32 ionic_get_rxfh_indir_size(struct net_device *netdev);
int ionic_get_rxfh(struct net_device *netdev, struct ethtool_rxfh_param *rxfh);
int ionic_set_rxfh(struct net_device *netdev, struct ethtool_rxfh_param *rxfh,
		   struct netlink_ext_ack *extack);

/* filter.c */
void ionic_filters_init(struct ionic_net *net);
void ionic_filters_forget(struct ionic_net *net);
int ionic_filters_sync(struct ionic_net *net);
int ionic_filters_restart(struct ionic_net *net);
void ionic_set_rx_mode(struct net_device *netdev);
int ionic_add_vlan(struct net_device *netdev, __be16 proto, u16 vid);
int ionic_remove_vlan(struct net_device *netdev, __be16 proto, u16 vid);

/* tx.c */
struct ionic_txq *ionic_txq_create(struct ionic_dev *dev, u32 index, u32 size);
struct ionic_txq *ionic_stamp_txq_create(struct ionic_dev *dev);
void ionic_txq_destroy(struct ionic_txq *txq);
netdev_features_t ionic_features_check(struct sk_buff *skb, struct net_device *netdev,
				       netdev_features_t features);
netdev_tx_t ionic_transmit(struct sk_buff *skb, struct net_device *netdev);
bool ionic_transmit_xdp(struct ionic_channel *channel, struct xdp_frame *xdpf,
			enum ionic_tx_source source);
u32 ionic_txq_poll(struct ionic_txq *txq, int budget);
u32 ionic_stamp_txq_poll(struct ionic_txq *txq, int budget);
void ionic_txq_ring_again(struct ionic_txq *txq);
void ionic_stamp_txq_ring_again(struct ionic_txq *txq);

/* rx.c */
u32 ionic_rx_max_frame(const struct ionic_dev *dev);
struct ionic_rxq *ionic_rxq_create(struct ionic_dev *dev, u32 index,
				   const struct ionic_net_config *config);
void ionic_rxq_destroy(struct ionic_rxq *rxq);
u32 ionic_rxq_poll(struct ionic_channel *channel, int budget);

/* xdp.c */
struct sk_buff *ionic_xdp_run(struct ionic_channel *channel, struct bpf_prog *prog,
			      struct ionic_rx_buffer *buffer, u32 len);
void ionic_xdp_flush(struct ionic_channel *channel);
bool ionic_xdp_takes_mtu(const struct bpf_prog *prog, u32 mtu);
int ionic_bpf(struct net_device *netdev, struct netdev_bpf *bpf);
int ionic_xdp_xmit(struct net_device *netdev, int count, struct xdp_frame **frames, u32 flags);

/* counters.c */
u64 ionic_read_frames(const struct ionic_traffic *traffic);
void ionic_counters_update(struct ionic_dev *dev);
void ionic_counters_detach(struct ionic_dev *dev);
void ionic_get_stats64(struct net_device *netdev, struct rtnl_link_stats64 *stats);
int ionic_get_sset_count(struct net_device *netdev, int set);
void ionic_get_strings(struct net_device *netdev, u32 set, u8 *data);
void ionic_get_ethtool_stats(struct net_device *netdev, struct ethtool_stats *stats, u64 *data);

/* link.c */
u32 ionic_port_get(const struct ionic_dev *dev, enum ionic_port_attribute attribute);
int ionic_port_set(struct ionic_net *net, enum ionic_port_attribute attribute, u32 value);
bool ionic_pauses_by_priority(const struct ionic_dev *dev);
void ionic_link_restore(struct ionic_dev *dev);
int ionic_get_link_ksettings(struct net_device *netdev, struct ethtool_link_ksettings *link);
int ionic_set_link_ksettings(struct net_device *netdev, const struct ethtool_link_ksettings *link);
int ionic_get_fecparam(struct net_device *netdev, struct ethtool_fecparam *fec);
int ionic_set_fecparam(struct net_device *netdev, struct ethtool_fecparam *fec);
void ionic_get_pauseparam(struct net_device *netdev, struct ethtool_pauseparam *pause);
int ionic_set_pauseparam(struct net_device *netdev, struct ethtool_pauseparam *pause);
int ionic_get_module_eeprom(struct net_device *netdev, const struct ethtool_module_eeprom *page,
			    struct netlink_ext_ack *extack);

/* dcb.c, which is there only with CONFIG_DCB */
void ionic_dcb_init(struct net_device *netdev);

/* sriov.c */
int ionic_sriov_init(struct ionic_net *net, struct pci_dev *pdev);
void ionic_sriov_attach(struct ionic_dev *dev);
void ionic_sriov_detach(struct ionic_dev *dev);
int ionic_sriov_configure(struct pci_dev *pdev, int count);
int ionic_get_vf_config(struct net_device *netdev, int vf, struct ifla_vf_info *info);
int ionic_get_vf_stats(struct net_device *netdev, int vf, struct ifla_vf_stats *stats);
int ionic_set_vf_mac(struct net_device *netdev, int vf, u8 *mac);
int ionic_set_vf_vlan(struct net_device *netdev, int vf, u16 vlan, u8 priority, __be16 proto);
int ionic_set_vf_rate(struct net_device *netdev, int vf, int least, int most);
int ionic_set_vf_spoofchk(struct net_device *netdev, int vf, bool on);
int ionic_set_vf_trust(struct net_device *netdev, int vf, bool on);
int ionic_set_vf_link_state(struct net_device *netdev, int vf, int state);

/* ethtool.c */
extern const struct ethtool_ops ionic_ethtool_ops;

/* devlink.c */
int ionic_devlink_register(struct ionic_net *net);
void ionic_devlink_unregister(struct ionic_net *net);

#endif
