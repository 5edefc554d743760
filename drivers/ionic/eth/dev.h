/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The PCI function from one start of its firmware to the next, and all that RDMA may use of it.
 */
#ifndef WEFT_IONIC_H
#define WEFT_IONIC_H

#include <linux/bitfield.h>
#include <linux/io.h>
#include <linux/mutex.h>
#include <linux/netdevice.h>
#include <linux/pci.h>
#include <uapi/weft/ionic-abi.h>
#include <weft/eq.h>
#include <weft/device.h>
#include <weft/hw/ionic_cmd.h>
#include <weft/hw/ionic_regs.h>
#include <weft/report.h>

/* A function has one LIF that matters, and commands know it by this index. */
#define IONIC_LIF_INDEX		0

/* Each Ethernet channel has a vector, and RDMA's follow them. */
enum {
	IONIC_ADMIN_VECTOR,
	IONIC_FIRST_CHANNEL_VECTOR,
};

struct ionic_adminq;
struct ionic_net;

/* For each pipe, where the rotation through the QP numbers has come to. */
struct ionic_rdma_memory {
	u32 next_qp[IONIC_MAX_PIPES];
};

/**
 * struct ionic_cmb - memory on the adapter that queues can be placed in
 * @size: in bytes, or 0 if there is none
 * @views: its physical address in each enum ionic_cmb_view, or 0 if that is not offered
 * @express_send: send queues may use the express views
 * @express_recv: receive queues may
 */
struct ionic_cmb {
	resource_size_t size;
	phys_addr_t views[IONIC_NUM_CMB_VIEWS];
	bool express_send;
	bool express_recv;
};

/**
 * struct ionic_dev - one function of an adapter
 * @pdev: the function
 * @net: its network interface, which outlasts this
 * @netdev: the same, as the kernel knows it
 * @rdma_memory: what each RDMA half leaves to the next, which outlasts this too
 * @wdev: whether it still lives
 * @regs: the register BAR
 * @doorbells: the kernel's doorbell page, which is the LIF's first
 * @doorbells_phys: that page's physical address; the LIF's others follow it
 * @doorbell_pages: how many the LIF has
 * @channels: how many pairs of Ethernet queues it has a vector for
 * @rdma_vectors: how many vectors follow those
 * @hw_lif: the hardware's number for the LIF
 * @asic: enum ionic_asic
 * @asic_revision: the chip's revision
 * @fw_version: the firmware's name for itself
 * @serial: the card's serial number
 * @fw_generation: changes when the firmware restarts
 * @restart_expected: the firmware has announced a restart
 * @heartbeat: its count when last seen to move
 * @heartbeat_time: when that was, in jiffies
 * @heartbeat_stopped: that has been logged
 * @identity: what the function can do
 * @lif_identity: what the LIF can do
 * @queues: what each type of its queues can do
 * @cmb: controller memory
 * @cmd_lock: protects the command registers
 * @adminq: the admin and notify queues
 * @port_info: where the device reports on the port
 * @port_info_dma: its bus address
 * @lif_info: where the device reports on the LIF
 * @lif_info_dma: its bus address
 * @rss_table: where it reads which queue each hash goes to, or NULL
 * @rss_table_dma: its bus address
 * @vf_counters: where it reports on each VF, or NULL
 * @vf_counters_dma: their bus address
 * @clock_page: lets programs convert the timestamps of RDMA completions, or is NULL
 */
struct ionic_dev {
	struct pci_dev *pdev;
	struct ionic_net *net;
	struct net_device *netdev;
	struct ionic_rdma_memory *rdma_memory;
	struct weft_device wdev;

	void __iomem *regs;
	void __iomem *doorbells;
	phys_addr_t doorbells_phys;
	u32 doorbell_pages;
	u32 channels;
	u32 rdma_vectors;
	u16 hw_lif;

	u8 asic;
	u8 asic_revision;
	char fw_version[IONIC_INFO_TEXT_SIZE + 1];
	char serial[IONIC_INFO_TEXT_SIZE + 1];
	u8 fw_generation;
	bool restart_expected;
	u32 heartbeat;
	unsigned long heartbeat_time;
	bool heartbeat_stopped;

	struct ionic_dev_identity identity;
	struct ionic_lif_identity lif_identity;
	struct ionic_queue_identity queues[IONIC_NUM_QTYPES];
	struct ionic_cmb cmb;

	struct mutex cmd_lock; /* held until the firmware answers */
	struct ionic_adminq *adminq;
	struct ionic_port_info *port_info;
	dma_addr_t port_info_dma;
	struct ionic_lif_info *lif_info;
	dma_addr_t lif_info_dma;
	u8 *rss_table;
	dma_addr_t rss_table_dma;
	struct ionic_lif_counters *vf_counters;
	dma_addr_t vf_counters_dma;
	struct page *clock_page;
};

static inline u32 ionic_first_rdma_vector(const struct ionic_dev *dev)
{
	return IONIC_FIRST_CHANNEL_VECTOR + dev->channels;
}

/* writeq() orders the doorbell after earlier stores to the queue. */
static inline void ionic_doorbell(const struct ionic_dev *dev, u8 qtype, u32 qid,
				  enum ionic_db_ring ring, u16 index)
{
	writeq(FIELD_PREP(IONIC_DB_QID, qid) | FIELD_PREP(IONIC_DB_RING, ring) | index,
	       dev->doorbells + qtype * IONIC_DB_STRIDE);
}

/* Such a chip can overlook a doorbell. Ringing the same index again is harmless. */
static inline bool ionic_misses_doorbells(const struct ionic_dev *dev)
{
	return dev->asic == IONIC_ASIC_UNNAMED || dev->asic == IONIC_ASIC_ELBA;
}

static inline void __iomem *ionic_vector_regs(const struct ionic_dev *dev, unsigned int vector)
{
	return dev->regs + IONIC_REG_VECTORS + vector * IONIC_VECTOR_STRIDE;
}

static inline void ionic_vector_mask(const struct ionic_dev *dev, unsigned int vector, bool masked)
{
	writel(masked, ionic_vector_regs(dev, vector) + IONIC_VECTOR_MASK);
}

/* Whether each interrupt masks the vector, until IONIC_CREDITS_UNMASK. */
static inline void ionic_vector_automask(const struct ionic_dev *dev, unsigned int vector, bool on)
{
	writel(on, ionic_vector_regs(dev, vector) + IONIC_VECTOR_AUTOMASK);
}

static inline void ionic_vector_coalesce(const struct ionic_dev *dev, unsigned int vector,
					 u32 units)
{
	writel(units, ionic_vector_regs(dev, vector) + IONIC_VECTOR_COALESCE);
}

/* Reports @count entries as handled, at most IONIC_CREDITS_MAX. @flags are IONIC_CREDITS_*. */
static inline void ionic_vector_credit(const struct ionic_dev *dev, unsigned int vector, u32 count,
				       u32 flags)
{
	writel(count | flags, ionic_vector_regs(dev, vector) + IONIC_VECTOR_CREDITS);
}

/* Leaves the vector masked, masking itself, without coalescing, and with no credits owed. */
static inline void ionic_vector_reset(const struct ionic_dev *dev, unsigned int vector)
{
	u32 owed;

	ionic_vector_mask(dev, vector, true);
	ionic_vector_automask(dev, vector, true);
	ionic_vector_coalesce(dev, vector, 0);
	owed = readl(ionic_vector_regs(dev, vector) + IONIC_VECTOR_CREDITS) & IONIC_CREDITS_COUNT;
	ionic_vector_credit(dev, vector, owed, IONIC_CREDITS_RESTART);
}

/*
 * These sleep, and return 0 or a negative errno; @result may be NULL. A command
 * that goes unanswered fails the device, and then each returns -EIO at once.
 */
int ionic_adminq_cmd(struct ionic_dev *dev, const union ionic_cmd *cmd,
		     struct ionic_result *result);
int ionic_mmio_cmd(struct ionic_dev *dev, const union ionic_cmd *cmd,
		   struct ionic_result *result);

/* Fails the device if its firmware has stopped or restarted. */
bool ionic_firmware_lives(struct ionic_dev *dev);

#endif
