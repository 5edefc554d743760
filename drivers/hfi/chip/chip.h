/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The chip layer of the TrueScale driver, as the verbs, the management agents
 * and the user contexts see it. It moves packets, and knows nothing of queue
 * pairs or files.
 *
 * The chip layer holds none of its spinlocks when it calls upwards, unless the
 * call says so, and those that it takes when called are innermost.
 */
#ifndef HFI_CHIP_H
#define HFI_CHIP_H

#include <linux/mutex.h>
#include <linux/pci.h>
#include <linux/percpu.h>
#include <linux/sizes.h>
#include <linux/spinlock.h>
#include <linux/timer.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>
#include <weft/device.h>
#include <weft/hw/hfi_queue.h>
#include <weft/hw/hfi_regs.h>

/* Of one port, for its verbs packets */
#define HFI_MAX_KERNEL_CTXTS	7
#define HFI_MAX_MTU		4096
#define HFI_MAX_MESSAGE		SZ_2G
#define HFI_MAX_HEADER		96
#define HFI_MAX_SEGMENTS	32
#define HFI_DATA_VLS		2
#define HFI_MANAGEMENT_VL	15
#define HFI_ARBITRATION_ENTRIES	HFI_VL_TABLE_ENTRIES
#define HFI_SERIAL_LEN		16
#define HFI_GUIDS		8
#define HFI_SLS			16
#define HFI_DEFAULT_PREFIX	cpu_to_be64(0xfe80ULL << 48)

#define HFI_HDRQ_ENTRIES	4096
#define HFI_HDRQ_ENTRY_SIZE	(4 * HFI_HEADER_ENTRY_DWORDS)
#define HFI_HDRQ_SIZE		(HFI_HDRQ_ENTRIES * HFI_HDRQ_ENTRY_SIZE)
#define HFI_EAGER_SIZE		4096
#define HFI_EAGER_CHUNK_SIZE	SZ_32K
#define HFI_CTXT_TIDS		HFI_TIDS

struct hfi_dev;
struct hfi_port;
struct hfi_receive;

/**
 * struct hfi_ctxt - a receive context and, if it is a user's, its send buffers
 * @port: the port that it listens on
 * @index: its number in the chip
 * @owner: what was passed to hfi_ctxt_open()
 * @hdrq_page: the header queue, %HFI_HDRQ_SIZE contiguous bytes
 * @hdrq_dma: its bus address
 * @eager: the eager buffers, in pieces of %HFI_EAGER_CHUNK_SIZE bytes
 * @eager_count: the number of eager buffers
 * @eager_size: the size of each, which for a user is %HFI_EAGER_SIZE
 * @regs_phys: the physical address of its two pages of user registers
 * @first_buffer: the number of its first send buffer, as in the availability page
 * @buffer_count: how many it has
 * @buffer_size: how many bytes each holds, the PBC included
 * @buffer_stride: the distance from one to the next
 * @buffers_phys: the physical address of the first, to be mapped write-combining
 * @sharers: the number of processes that divide the send buffers among them
 *
 * All are constant while the context is open.
 */
struct hfi_ctxt {
	struct hfi_port *port;
	u32 index;
	void *owner;
	struct page *hdrq_page;
	dma_addr_t hdrq_dma;
	struct hfi_eager_chunk {
		struct page *page;
		dma_addr_t dma;
	} *eager;
	u32 eager_count;
	u32 eager_size;
	phys_addr_t regs_phys;
	u32 first_buffer;
	u32 buffer_count;
	u32 buffer_size;
	u32 buffer_stride;
	phys_addr_t buffers_phys;
	u32 sharers;
};

/**
 * struct hfi_port_config - what the subnet manager sets in the hardware
 * @lid: the base LID
 * @lmc: the number of its low bits that are path bits
 * @widths: enabled widths, a mask of IB_WIDTH_1X and IB_WIDTH_4X; used at the next training
 * @speeds: enabled speeds, a mask of IB_SPEED_SDR, _DDR and _QDR; likewise
 * @mtu: the neighbour's MTU
 * @vls: the number of operational data lanes, 1 to %HFI_DATA_VLS
 * @vl_high_limit: PortInfo:VLHighLimit
 * @phy_error_limit: PortInfo:LocalPhyErrors, 0 to 15
 * @overrun_limit: PortInfo:OverrunErrors, 0 to 15
 * @sleep_when_down: a link that went down sleeps rather than polls
 * @pkeys: the P_Key table, against which the chip checks packets in both directions
 * @sl_to_vl: the lane of each service level; nothing may be sent on one that has VL 15
 * @low: the low-priority arbitration table
 * @high: the high-priority one
 */
struct hfi_port_config {
	u16 lid;
	u8 lmc;
	u8 widths;
	u8 speeds;
	enum ib_mtu mtu;
	u8 vls;
	u8 vl_high_limit;
	u8 phy_error_limit;
	u8 overrun_limit;
	bool sleep_when_down;
	u16 pkeys[HFI_PKEYS];
	u8 sl_to_vl[HFI_SLS];
	struct hfi_arbitration {
		u8 vl;
		u8 weight;
	} low[HFI_ARBITRATION_ENTRIES], high[HFI_ARBITRATION_ENTRIES];
};

#define HFI_WIDTHS	(IB_WIDTH_1X | IB_WIDTH_4X)
#define HFI_SPEEDS	(IB_SPEED_SDR | IB_SPEED_DDR | IB_SPEED_QDR)

enum hfi_counter {
	HFI_SYMBOL_ERRORS,
	HFI_LINK_RECOVERIES,
	HFI_LINK_DOWNS,
	HFI_RCV_ERRORS,
	HFI_RCV_REMOTE_PHYS_ERRORS,
	HFI_XMIT_DISCARDS,
	HFI_XMIT_CONSTRAINT_ERRORS,
	HFI_RCV_CONSTRAINT_ERRORS,
	HFI_LINK_INTEGRITY_ERRORS,
	HFI_BUFFER_OVERRUNS,
	HFI_VL15_DROPS,
	HFI_XMIT_WORDS,
	HFI_RCV_WORDS,
	HFI_XMIT_PACKETS,
	HFI_RCV_PACKETS,
	HFI_XMIT_WAIT,
	/* Packets that found a kernel header queue or its eager buffers full */
	HFI_RCV_OVERFLOWS,
	/* The chip does not count these; see hfi_count(). */
	HFI_UNICAST_XMIT,
	HFI_MULTICAST_XMIT,
	HFI_UNICAST_RCV,
	HFI_MULTICAST_RCV,
	HFI_COUNTERS
};

/**
 * struct hfi_port - one InfiniBand port
 * @dev: its device
 * @index: 0 or 1
 * @num: @index + 1
 * @guid: its GUID, from the EEPROM
 * @gid_prefix: set by the subnet management agent; others read it with READ_ONCE()
 * @guids: likewise; the first is @guid
 * @config: changed only by hfi_port_configure(); others read single fields without a lock
 * @state: the link's state, which like the next three is read with READ_ONCE()
 * @phys_state: an &enum ib_port_phys_state
 * @width: the active width, an &enum ib_port_width
 * @speed: the active speed, an &enum ib_port_speed
 * @cable_since: when the cable was last reset or plugged in, in jiffies
 * @counts: what software adds to the chip's counters, by &enum hfi_counter
 */
struct hfi_port {
	struct hfi_dev *dev;
	u8 index;
	u8 num;
	__be64 guid;
	__be64 gid_prefix;
	__be64 guids[HFI_GUIDS];
	struct hfi_port_config config;
	enum ib_port_state state;
	u8 phys_state;
	u8 width;
	u8 speed;
	unsigned long cable_since;
	u64 __percpu *counts;

	/* private: each belongs to the file of that name */
	struct hfi_counters *counters;
	struct hfi_link *link;
	struct hfi_receive *receive[HFI_MAX_KERNEL_CTXTS];
	struct hfi_sdma *sdma;
};

enum hfi_port_event {
	/* port->state has changed. */
	HFI_EVENT_LINK,
	HFI_EVENT_LID,
	HFI_EVENT_LMC,
	HFI_EVENT_SL2VL,
	/* The chip has died, and is about to be replaced. */
	HFI_EVENT_FATAL,
};

/* A packet with the wrong P_Key or Q_Key, as a trap describes it. */
struct hfi_bad_key {
	bool is_qkey;
	u32 key;
	u16 slid;
	u16 dlid;
	u8 sl;
	u32 src_qpn;
	u32 dest_qpn;
	const struct ib_grh *grh;
};

/**
 * struct hfi_upcalls - all that the chip layer calls above itself, and only for a started port
 * @receive: takes up to @budget packets with hfi_receive_next(), and returns how many. It runs in
 *	a soft interrupt, on as many CPUs at once as the port has kernel contexts.
 * @send_room: follows an -EBUSY. Bottom halves are off, and it may run on two CPUs at once.
 * @port_event: may sleep, but not call the link's functions
 * @bad_key: passes on a report of the verbs, in their context
 * @ctxt_receive: a packet has come for a user context; see hfi_ctxt_arm()
 * @ctxt_send_error: one of its send buffers has failed
 *
 * The last two come at any time from within hfi_ctxt_open() to within hfi_ctxt_close(), under a
 * spinlock with interrupts off. They must not call downwards.
 */
struct hfi_upcalls {
	int (*receive)(struct hfi_port *port, struct hfi_receive *receive, int budget);
	void (*send_room)(struct hfi_port *port);
	void (*port_event)(struct hfi_port *port, enum hfi_port_event event);
	void (*bad_key)(struct hfi_port *port, const struct hfi_bad_key *report);
	void (*ctxt_receive)(struct hfi_ctxt *ctxt);
	void (*ctxt_send_error)(struct hfi_ctxt *ctxt);
};

/**
 * struct hfi_dev - one adapter
 * @pdev: its PCI function
 * @upcalls: see there
 * @unit: the N of qibN and /dev/ipathN
 * @board: "QLE7340" or "QLE7342"
 * @revision: the chip's revision register
 * @serial: the board's serial number
 * @special_trigger: a send buffer is launched by a magic word, not by its last word
 * @num_ports: the number of @ports
 * @ports: the ports; the first one's GUID is the node's
 * @sys_image_guid: is read with READ_ONCE()
 * @kernel_ctxts: the number of contexts that receive each port's verbs packets
 * @first_user_ctxt: the number of the context after those
 * @user_ctxts: the number of contexts that users can have
 * @avail_page: where the chip writes which send buffers are free
 * @avail_dma: its bus address
 * @wdev: says whether the chip has died
 * @ibdev: the verbs' RDMA device, whose driver data points back here
 * @agents: the management agents' part
 * @user: that of the user contexts
 *
 * It is freed when the device is removed, after all the layers have unregistered.
 */
struct hfi_dev {
	struct pci_dev *pdev;
	const struct hfi_upcalls *upcalls;
	int unit;
	const char *board;
	u64 revision;
	char serial[HFI_SERIAL_LEN + 1];
	bool special_trigger;
	u8 num_ports;
	struct hfi_port ports[HFI_MAX_PORTS];
	__be64 sys_image_guid;
	u32 kernel_ctxts;
	u32 first_user_ctxt;
	u32 user_ctxts;
	struct page *avail_page;
	dma_addr_t avail_dma;
	struct weft_device wdev;
	struct ib_device *ibdev;
	struct hfi_agents *agents;
	struct hfi_user *user;

	/* private: the registers below the send buffers, and those above */
	void __iomem *regs;
	void __iomem *high_regs;
	struct mutex serdes_lock; /* the window on the SerDes, which the ports share */
	struct mutex cable_lock; /* which cable is selected on the I2C bus */
	u32 ticks;
	u64 general_interrupts;
	u32 vectors;
	struct timer_list overflow_timer;
	/* Each belongs to the file of that name. */
	struct hfi_ctxts *ctxts;
	struct hfi_gpio *gpio;
	struct hfi_pio *pio;
};

static inline struct hfi_dev *to_hfi_dev(const struct ib_device *ibdev)
{
	return dev_get_drvdata(&ibdev->dev);
}

/* Unlike ib_mtu_enum_to_int() it takes @mtu on trust, and so costs the data path no branch. */
static inline u32 hfi_mtu_bytes(enum ib_mtu mtu)
{
	return SZ_128 << mtu;
}

static inline void hfi_count(struct hfi_port *port, enum hfi_counter counter)
{
	this_cpu_inc(port->counts[counter]);
}

/*
 * The adapter's life. hfi_chip_create() leaves the links disabled, and nothing is called upwards
 * until hfi_chip_start(). hfi_chip_stop() takes the links down and completes every queued packet.
 * All else in this file may be called from the first to the last.
 */
struct hfi_dev *hfi_chip_create(struct pci_dev *pdev, const struct hfi_upcalls *upcalls);
void hfi_chip_start(struct hfi_dev *dev);
void hfi_chip_stop(struct hfi_dev *dev);
void hfi_chip_destroy(struct hfi_dev *dev);
bool hfi_dma_is_translated(struct device *device);

/* For loops that start at dev->ports. Returns NULL after the last. */
static inline struct hfi_port *hfi_next_port(struct hfi_port *port)
{
	return port->num < port->dev->num_ports ? port + 1 : NULL;
}

/**
 * struct hfi_packet - a packet to send, which need not outlive the call that takes it
 * @header: from the LRH on, complete with packet length and pad count, aligned to 4 bytes
 * @header_len: a multiple of 4, at most %HFI_MAX_HEADER
 * @segments: the payload, in the kernel's linear map, of any alignment and length
 * @segment_count: at most %HFI_MAX_SEGMENTS
 * @payload_len: the sum of their lengths, at most %HFI_MAX_MTU; zeroes pad it to a multiple of 4
 * @vl: the virtual lane, as in the LRH
 * @rate: the destination's static rate, or IB_RATE_PORT_CURRENT
 * @delay: if not 0, the PBC's pause after the packet, in place of the one that @rate implies
 * @copy: the payload may be freed as soon as the packet is queued
 */
struct hfi_packet {
	const void *header;
	u32 header_len;
	const struct kvec *segments;
	u32 segment_count;
	u32 payload_len;
	u8 vl;
	enum ib_rate rate;
	u16 delay;
	bool copy;
};

/*
 * Sending, from any context. Packets leave in the order of the calls, but one sent by PIO may
 * overtake those of hfi_sdma_queue() that are not done. Both calls return 0 or:
 *
 * -EBUSY	no room; &hfi_upcalls.send_room will follow
 * -ENETDOWN	the link cannot carry the packet, which is as good as lost on the wire
 * -EINVAL	the packet breaks a limit above, or its lane is not operational
 * -ENOMEM	the payload could not be mapped (only hfi_sdma_queue())
 */

/* Stores a packet of up to 2 KiB into the chip; the only way onto the management lane. */
int hfi_pio_send(struct hfi_port *port, const struct hfi_packet *packet);

/*
 * Called once for each queued packet, in order, with bottom halves off, when the chip no longer
 * needs its payload. @status is -ENETDOWN if the packet may not have left, because the link went
 * down or the engine made no progress for ten seconds. It may send.
 */
typedef void hfi_sdma_done_t(void *owner, void *cookie, int status);

/* Touches no register, and @done may be NULL. Follow a series of these with hfi_sdma_kick(). */
int hfi_sdma_queue(struct hfi_port *port, const struct hfi_packet *packet, hfi_sdma_done_t *done,
		   void *owner, void *cookie);
void hfi_sdma_kick(struct hfi_port *port);
/* Sleeps after -EBUSY until it is worth trying again. Returns 0, or -ERESTARTSYS if killed. */
int hfi_sdma_wait_room(struct hfi_port *port);

/**
 * struct hfi_received - a packet that arrived, valid until the next is taken
 * @header: all its headers from the LRH on; %HFI_MAX_HEADER bytes may be read
 * @header_len: how many bytes the chip took for headers; the rest of the packet is in @payload
 * @payload: what follows them, all of which may be read, or NULL if there is nothing
 * @len: its length in bytes from the LRH to the ICRC inclusive, as the chip counted it
 * @corrupt: the chip has found fault with it, and the rest of this means nothing
 */
struct hfi_received {
	void *header;
	u32 header_len;
	void *payload;
	u32 len;
	bool corrupt;
};

/* For &hfi_upcalls.receive. Returns false if no packet is waiting. */
bool hfi_receive_next(struct hfi_receive *receive, struct hfi_received *packet);

/* The link. These sleep. */

enum hfi_link_command {
	/* Retrain, by way of the state that @sleep_when_down chooses. */
	HFI_LINK_DOWN,
	HFI_LINK_POLL,
	HFI_LINK_SLEEP,
	HFI_LINK_DISABLE,
	/* These two wait for the state, and fail with -EINVAL from the wrong one, or -ETIMEDOUT. */
	HFI_LINK_ARM,
	HFI_LINK_ACTIVATE,
};

int hfi_link_command(struct hfi_port *port, enum hfi_link_command command);
/* Callers exclude each other, and pass a changed copy of port->config with legal values. */
void hfi_port_configure(struct hfi_port *port, const struct hfi_port_config *config);
/* The counters start from 0 at probe and never go back. */
void hfi_counters_read(struct hfi_port *port, u64 values[HFI_COUNTERS]);

/* User contexts. Callers exclude each other on one context, and may sleep. */

/*
 * Returns a context that can send but does not yet receive, or -EBUSY or -ENOMEM. It can have
 * @large send buffers only with the special trigger; otherwise that is -EOPNOTSUPP.
 */
struct hfi_ctxt *hfi_ctxt_open(struct hfi_port *port, u32 sharers, bool large, void *owner);
/* No process may still have it mapped. Afterwards the chip reaches none of its TIDs' pages. */
void hfi_ctxt_close(struct hfi_ctxt *ctxt);
u32 hfi_ctxts_free(struct hfi_dev *dev);
/* Enabling empties both queues, and their sequence numbers start again from 1. */
void hfi_ctxt_enable(struct hfi_ctxt *ctxt, bool enable);
/* Points an expected TID at a mapped page of 4 KiB. */
void hfi_ctxt_set_tid(struct hfi_ctxt *ctxt, u32 tid, dma_addr_t page);
void hfi_ctxt_clear_tid(struct hfi_ctxt *ctxt, u32 tid);
/* Call between clearing TIDs and unmapping their pages. */
void hfi_ctxt_sync_tids(struct hfi_ctxt *ctxt);
/* Asks for one upcall when a packet arrives. Urgent packets always cause one. */
void hfi_ctxt_arm(struct hfi_ctxt *ctxt);
/* Whether the header queue holds anything, by reading the chip. */
bool hfi_ctxt_pending(struct hfi_ctxt *ctxt);
/* Frees those of its send buffers that &hfi_upcalls.ctxt_send_error was about. */
void hfi_ctxt_disarm(struct hfi_ctxt *ctxt);
/* Makes the chip write the availability page now. */
void hfi_pio_refresh(struct hfi_dev *dev);

#endif
