/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The device, and the objects that both front ends are made of. Nothing here knows
 * whether the verbs or the native node are asking.
 */
#ifndef CDMA_H
#define CDMA_H

#include <linux/bitfield.h>
#include <linux/mutex.h>
#include <linux/pci.h>
#include <rdma/ib_verbs.h>
#include <weft/cmd.h>
#include <weft/device.h>
#include <weft/eq.h>
#include <weft/hw/cdma_context.h>
#include <weft/hw/cdma_queue.h>
#include <weft/hw/cdma_regs.h>
#include <weft/report.h>
#include <weft/table.h>

/*
 * A mapping is a page of the host's, which may span several of the device's. So that it
 * reaches nobody else's doorbell, only the first of those is ever used.
 */
#define CDMA_PAGES_PER_MAPPING	(PAGE_SIZE / CDMA_PAGE_SIZE)

/* TIDs below this are handed out by ummu.c. Region n has this plus n for one of its own. */
#define CDMA_FIRST_PRIVATE_TID	0x80000

#define CDMA_MAX_RNR_RETRIES	FIELD_MAX(CDMA_JFS_RNR_RETRIES)
#define CDMA_LONGEST_TIMEOUT	FIELD_MAX(CDMA_JFS_TIMEOUT)

struct cdma_dev;
struct cdma_node;

struct cdma_endpoint {
	u32 eid;
	u32 upi;
};

/* What the device says of itself, once it has been checked. */
struct cdma_caps {
	u32 firmware;
	u32 sges;
	u32 max_blocks;
	u32 max_cqes;
	u32 cqe_size;
	u32 ceqs;
	unsigned long page_sizes;
	u16 transport_modes;
	u8 function;
	bool direct_sqe;
	u32 endpoint_count;
	struct cdma_endpoint endpoints[CDMA_MAX_EIDS];
};

struct cdma_cmd_ring {
	struct mutex lock; /* one command at a time; protects the rest */
	struct cdma_descriptor *descriptors;
	dma_addr_t dma;
	u32 tail;
};

struct cdma_eq {
	struct weft_eq core;
	struct cdma_dev *dev;
	struct cdma_eqe *entries;
	dma_addr_t dma;
	u8 type;
	u8 number;
};

/**
 * struct cdma_dev - one PCI function
 * @ibdev: the verbs front end; its allocation is also ours
 * @node: the native front end
 * @pdev: the PCI function, for DMA and messages
 * @regs: BAR 0
 * @wdev: whether it is still alive
 * @caps: what it can do
 * @ring: the command ring
 * @mailbox: a single slot, since the device runs one mailbox command at a time
 * @eqs: the AEQ, then the CEQs
 * @eq_count: how many of them exist
 * @domains: for PDs and native contexts, which must never share one
 * @arm_pages: host pages of the JFC doorbells' BAR
 * @jfs_pages: host pages of the JFSs' BAR, each of which stands for one id
 * @jfcs: the JFCs
 * @regions: the translation table's numbers
 */
struct cdma_dev {
	struct ib_device ibdev;
	struct cdma_node *node;
	struct pci_dev *pdev;
	void __iomem *regs;
	struct weft_device wdev;
	struct cdma_caps caps;

	struct cdma_cmd_ring ring;
	struct weft_cmdq mailbox;
	struct cdma_eq *eqs;
	u32 eq_count;

	struct weft_table domains;
	struct weft_table arm_pages;
	struct weft_table jfs_pages;
	struct weft_table jfcs;
	struct weft_table regions;
};

/* Pinned memory of a process, and its entry in the translation table. */
struct cdma_region {
	struct ib_umem *umem;
	u32 number;
	u32 tid;
	u32 token;
};

/**
 * struct cdma_protection - how a region is addressed, and by whom
 * @iova: the address that requests know its first byte by
 * @tid: 0 for one of its own
 * @token: ignored with CDMA_REGION_KEYED, which makes a key up
 * @domain: of the JFSs that may name it in an SGE
 * @rights: CDMA_REGION_*
 */
struct cdma_protection {
	u64 iova;
	u32 tid;
	u32 token;
	u32 domain;
	u32 rights;
};

/* Before creation, the front end says in @object and @notifier who gets its events. */
struct cdma_jfc {
	struct weft_object object;
	struct cdma_region ring;
	struct cdma_region doorbell;
	struct weft_notifier notifier;
	struct weft_eq *eq;
};

/* The addresses, @entries and @ceq may be straight from userspace: creation checks them. */
struct cdma_jfc_config {
	u64 ring;
	u64 doorbell;
	u32 entries;
	u32 ceq;
	u32 arm_page;
	bool verbs;
};

struct cdma_ctp {
	u32 source;
	u32 destination;
	u32 source_cna;
	u32 destination_cna;
	u32 tpn;			/* 0 while the device has none */
};

/**
 * struct cdma_jfs - a send ring, which the device may or may not be serving
 * @object: numbered by its doorbell's page, which the front end reserves and releases
 * @ring: the blocks
 * @address: where the process has them
 * @blocks: how many there are
 * @started: the device has a context for it
 */
struct cdma_jfs {
	struct weft_object object;
	struct cdma_region ring;
	u64 address;
	u32 blocks;
	bool started;
};

/* The front end has checked all of this. */
struct cdma_jfs_config {
	const struct cdma_jfc *jfc;
	const struct cdma_ctp *ctp;
	enum cdma_jfs_state state;
	enum cdma_jfs_type type;
	u64 user_data;
	u32 domain;
	u32 eid_index;
	u32 remote_tid;
	u32 peer;			/* with @verbs, the id of the JFS at the other end */
	u32 rights;			/* and the CDMA_REGION_REMOTE_* that it has here */
	u8 priority;
	u8 timeout;
	u8 rnr_retries;
	bool suspend_on_error;
	bool unordered;
	bool verbs;
};

struct cdma_jfs_status {
	enum cdma_jfs_state state;
	bool idle;
};

static inline bool cdma_failed(const struct cdma_dev *dev)
{
	return weft_device_failed(&dev->wdev);
}

/* A JFS's page in the BAR is the one after its id. */
static inline u32 cdma_jfs_id(const struct cdma_jfs *jfs)
{
	return jfs->object.number * CDMA_PAGES_PER_MAPPING - 1;
}

static inline u32 cdma_jfs_page(u32 id)
{
	return (id + 1) / CDMA_PAGES_PER_MAPPING;
}

static inline unsigned long cdma_doorbell_pfn(const struct cdma_dev *dev, int bar, u32 page)
{
	return PHYS_PFN(pci_resource_start(dev->pdev, bar)) + page;
}

/* cmd.c */
int cdma_cmd_start(struct cdma_dev *dev);
void cdma_cmd_free(struct cdma_dev *dev);
int cdma_cmd(struct cdma_dev *dev, enum cdma_cmd_opcode opcode, void *data, size_t size);
int cdma_mailbox_write(struct cdma_dev *dev, enum cdma_mailbox_opcode opcode, u32 number,
		       const void *in, size_t size);
int cdma_mailbox_read(struct cdma_dev *dev, enum cdma_mailbox_opcode opcode, u32 number, void *out,
		      size_t size);
void cdma_mailbox_release(struct cdma_dev *dev, enum cdma_mailbox_opcode opcode, u32 number);

/* eq.c */
int cdma_eqs_start(struct cdma_dev *dev);
void cdma_eqs_stop(struct cdma_dev *dev);

/* event.c */
void cdma_handle_event(struct cdma_eq *eq, const struct cdma_eqe *eqe);

/* firmware.c */
int cdma_firmware_start(struct cdma_dev *dev);
void cdma_firmware_stop(struct cdma_dev *dev);

/* health.c */
void cdma_health_init(struct cdma_dev *dev);
void cdma_check_status(struct cdma_dev *dev);

/* jfc.c */
int cdma_jfc_create(struct cdma_dev *dev, struct cdma_jfc *jfc,
		    const struct cdma_jfc_config *config);
void cdma_jfc_destroy(struct cdma_dev *dev, struct cdma_jfc *jfc);

/* jfs.c */
int cdma_ctp_create(struct cdma_dev *dev, struct cdma_ctp *ctp);
void cdma_ctp_destroy(struct cdma_dev *dev, struct cdma_ctp *ctp);
int cdma_jfs_create(struct cdma_dev *dev, struct cdma_jfs *jfs, u64 address, u32 blocks);
void cdma_jfs_destroy(struct cdma_dev *dev, struct cdma_jfs *jfs);
int cdma_jfs_start(struct cdma_dev *dev, struct cdma_jfs *jfs,
		   const struct cdma_jfs_config *config);
int cdma_jfs_update(struct cdma_dev *dev, struct cdma_jfs *jfs,
		    const struct cdma_jfs_config *config);
void cdma_jfs_stop(struct cdma_dev *dev, struct cdma_jfs *jfs);
int cdma_jfs_flush(struct cdma_dev *dev, struct cdma_jfs *jfs);
int cdma_jfs_query(struct cdma_dev *dev, struct cdma_jfs *jfs, struct cdma_jfs_status *status);

/* region.c */
int cdma_region_create(struct cdma_dev *dev, struct cdma_region *region, u64 address, u64 length,
		       const struct cdma_protection *protection);
void cdma_region_destroy(struct cdma_dev *dev, struct cdma_region *region);
int cdma_ring_pin(struct cdma_dev *dev, struct cdma_region *region, u64 address, u32 entries,
		  u32 max_entries, u32 stride);

/* resources.c */
int cdma_resources_create(struct cdma_dev *dev);
void cdma_resources_destroy(struct cdma_dev *dev);

/* The front ends, as probe and recovery see them: device.c, node.c and ummu.c */
int cdma_register(struct cdma_dev *dev);
int cdma_node_add(struct cdma_dev *dev);
void cdma_node_disconnect(struct cdma_node *node);
void cdma_node_remove(struct cdma_node *node);
int cdma_nodes_init(void);
void cdma_nodes_exit(void);
int cdma_ummu_init(void);
void cdma_ummu_exit(void);

#endif
