/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The adapter below the verbs: commands, context memory, translation, doorbell
 * records and event queues.
 */
#ifndef ARBEL_H
#define ARBEL_H

#include <linux/bitfield.h>
#include <linux/genalloc.h>
#include <linux/idr.h>
#include <linux/mutex.h>
#include <linux/pci.h>
#include <linux/sizes.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_smi.h>
#include <rdma/ib_verbs.h>
#include <weft/buf.h>
#include <weft/cmd.h>
#include <weft/eq.h>
#include <weft/device.h>
#include <weft/hw/arbel_cmd.h>
#include <weft/hw/arbel_context.h>
#include <weft/hw/arbel_queue.h>
#include <weft/hw/arbel_regs.h>
#include <weft/report.h>
#include <weft/table.h>

#define arbel_err(adapter, ...)	dev_err_ratelimited(&(adapter)->pdev->dev, __VA_ARGS__)

/* The arm register's low word is the only part known to work. */
#define ARBEL_EQS		32

/* Each UAR's room for doorbell records. A QP or a CQ takes two of them. */
#define ARBEL_UARC_SIZE		SZ_256K
#define ARBEL_DBRECS		(ARBEL_UARC_SIZE / sizeof(struct arbel_dbrec))
#define ARBEL_DBREC_PAGES	(ARBEL_UARC_SIZE / ARBEL_PAGE_SIZE)

#define ARBEL_MGM_SIZE		256
#define ARBEL_MGM_MEMBERS	((ARBEL_MGM_SIZE - sizeof(struct arbel_mgm)) / sizeof(__be32))

/* MTTs are allocated in runs of this many bytes. */
#define ARBEL_MTT_SEGMENT	64

/**
 * struct arbel_cmd - a firmware command
 * @op: one of ARBEL_CMD_*
 * @op_modifier: ARBEL_OPMOD_* bits of that command
 * @in_modifier: usually the object's number
 * @in_param: the immediate input, for a command without an input mailbox
 * @in: the input mailbox's contents, or NULL
 * @in_size: their size
 * @out: receives the output mailbox's contents, or NULL
 * @out_size: their size
 * @result: receives the immediate output
 */
struct arbel_cmd {
	enum arbel_opcode op;
	u8 op_modifier;
	u32 in_modifier;
	u64 in_param;
	const void *in;
	size_t in_size;
	void *out;
	size_t out_size;
	u64 result;
};

/* The tables in the adapter's context memory (ICM). */
enum arbel_icm_kind {
	ARBEL_ICM_QPC,
	ARBEL_ICM_EQPC,
	ARBEL_ICM_RDB,
	ARBEL_ICM_CQC,
	ARBEL_ICM_SRQC,
	ARBEL_ICM_EQC,
	ARBEL_ICM_MPT,
	ARBEL_ICM_MTT,
	ARBEL_ICM_MGM,
	/* These have addresses, but icm.c gives them no memory. */
	ARBEL_ICM_EEC,
	ARBEL_ICM_EEEC,
	ARBEL_ICM_UAR_SCRATCH,
	ARBEL_ICM_UARC,
	ARBEL_ICM_KINDS
};

/**
 * struct arbel_icm_table - a table that gets host memory only where it is used
 * @entries: its length, a power of two
 * @entry_size: a power of two
 * @resident: how many entries at its start are backed for as long as it exists
 * @base: its ICM address
 * @chunk_shift: log2 of the bytes that are backed together
 * @lock: protects @chunks, their counts of users, and @idle
 * @chunks: the backed chunks, by index
 * @idle: the one chunk that is backed without having users, or NULL
 */
struct arbel_icm_table {
	u32 entries;
	u32 entry_size;
	u32 resident;
	u64 base;
	u32 chunk_shift;
	struct mutex lock; /* held across MAP_ICM and UNMAP_ICM */
	struct xarray chunks;
	struct arbel_icm_chunk *idle;
};

/* What firmware reports, checked and cut down to what the driver can use. */
struct arbel_limits {
	u32 caps;
	u32 ports;
	u32 gids;
	u32 pkeys;
	u32 mtu;
	u32 width;
	u32 vls;
	u32 ack_delay;
	u32 static_rates;
	u32 wqes;
	u32 srq_wqes;
	u32 cqes;
	u32 wqe_size;
	u32 sges;
	u32 requester_reads;
	u32 responder_reads;
	u32 group_members;
	u32 first_eq;
	u32 first_pd;
	u32 pds;
	u32 first_uar;
	u64 page_sizes;
	u64 mr_size;
	u64 icm_size;
};

#define ARBEL_FW_VERSION(major, minor, patch)	((u64)(major) << 32 | (u64)(minor) << 16 | (patch))

struct arbel_firmware {
	u64 version;
	u32 max_commands;
	u32 pages;
	bool local_memory;
	struct weft_buf area;
	struct weft_buf aux;
	void __iomem *clear_int;
	void __iomem *eq_arm;
	void __iomem *eq_ci;
	void __iomem *error_buffer;
	u32 error_words;
	bool error_buffer_valid;
	u8 inta_pin;
	char board_id[64];
};

/**
 * struct arbel_region - an MPT and its MTTs
 * @index: the MPT's place in its table
 * @key: the L_Key and R_Key
 * @mtt: the first MTT's offset in its table
 * @mtt_bytes: the room taken there; zero for an untranslated region
 * @invalid: firmware has given up the MPT and refused its replacement, so the key names nothing
 */
struct arbel_region {
	u32 index;
	u32 key;
	unsigned long mtt;
	size_t mtt_bytes;
	bool invalid;
};

/* The largest translation pages that ib_mthca gives a card. */
#define ARBEL_SAFE_PAGE_SHIFT	max_t(u32, ilog2(SZ_16K), PAGE_SHIFT)

/* Memory for a kernel queue, which the device addresses from zero through a key. */
struct arbel_queue_buf {
	struct weft_buf buf;
	struct arbel_region region;
};

/**
 * struct arbel_uar - a doorbell page, and the doorbell records that go with it
 * @number: the page's place in the UAR BAR
 * @lock: protects @pages
 * @pages: the pages of records that the device knows
 */
struct arbel_uar {
	u32 number;
	struct mutex lock; /* held across MAP_ICM and UNMAP_ICM */
	struct arbel_dbrec_page *pages[ARBEL_DBREC_PAGES];
};

/* A claimed doorbell record. Only the kernel's own have @record. */
struct arbel_db {
	u32 index;
	struct arbel_dbrec *record;
};

/**
 * struct arbel_eq - an event queue
 * @core: the core's part
 * @dev: its adapter, for the interrupt handler
 * @number: the EQN
 * @size: the number of entries, a power of two
 * @cq_count: how many CQs report to it
 * @memory: the entries
 */
struct arbel_eq {
	struct weft_eq core;
	struct arbel_dev *dev;
	u32 number;
	u32 size;
	atomic_t cq_count;
	struct arbel_queue_buf memory;
};

enum {
	ARBEL_EQ_ASYNC,
	ARBEL_EQ_COMMAND,
	ARBEL_EQ_FIRST_COMPLETION,
};

/**
 * struct arbel_port - one InfiniBand port
 * @open: its link is enabled, which is while QP0 can receive
 * @rate: its speed in units of 2.5 Gb/s
 * @lid: as the subnet manager last set it
 * @prefix: likewise
 * @trap_agents: send firmware's traps from QP0 and QP1
 */
struct arbel_port {
	bool open;
	u32 rate;
	__be16 lid;
	__be64 prefix;
	struct ib_mad_agent *trap_agents[2];
};

struct arbel_board {
	const char *name;
	u64 last_firmware;
	bool fast_keys;
	u32 static_rates;	/* for firmware that does not say */
};

struct arbel_dev {
	struct ib_device ibdev;
	struct pci_dev *pdev;
	const struct arbel_board *board;
	void __iomem *regs;
	void __iomem *doorbells;
	struct weft_device wdev;

	struct weft_cmdq cmdq;
	struct mutex hcr_lock;	/* protects the command register */

	struct arbel_firmware fw;
	struct arbel_limits limits;
	struct ib_node_info node;
	struct arbel_icm_table icm[ARBEL_ICM_KINDS];

	struct weft_table pds;
	struct weft_table uars;
	struct weft_table mpts;
	struct weft_table cqs;
	struct weft_table qps;
	struct weft_table srqs;
	struct weft_table mgms;
	struct gen_pool *mtts;
	atomic_t key_variant;

	/* What the kernel's own queues use */
	u32 pdn;
	struct arbel_uar uar;
	struct ida dbrec_ids[2];

	struct arbel_eq eqs[ARBEL_EQS];
	u32 eq_count;	/* without the overflow EQ */
	struct mutex overflow_lock;	/* protects overflowed */
	bool overflowed;

	struct mutex group_lock;	/* protects groups and firmware's copy of them */
	struct xarray groups;

	/* Protects the node description, and the ports' capabilities, addresses and agents. */
	struct mutex mad_lock;
	struct arbel_port ports[ARBEL_MAX_PORTS];
};

static inline struct arbel_dev *to_arbel_dev(struct ib_device *ibdev)
{
	return container_of(ibdev, struct arbel_dev, ibdev);
}

/* One store, so no lock is needed; writeq() keeps it behind earlier stores to memory. */
static inline void arbel_write_doorbell(struct arbel_dev *dev, unsigned int doorbell, u32 word0,
					u32 word1)
{
	writeq(swab64((u64)word0 << 32 | word1), dev->doorbells + doorbell);
}

static inline u32 arbel_mgm_buckets(const struct arbel_dev *dev)
{
	return dev->icm[ARBEL_ICM_MGM].resident;
}

/* cmd.c */
int arbel_cmd(struct arbel_dev *dev, struct arbel_cmd *cmd);
void arbel_cmd_release(struct arbel_dev *dev, struct arbel_cmd *cmd);
bool arbel_cmd_check(struct weft_cmdq *cmdq);
int arbel_cmd_use_events(struct arbel_dev *dev, struct weft_eq *eq);
void arbel_cmd_use_polling(struct arbel_dev *dev);

#define ARBEL_CMD(opcode, ...)	(&(struct arbel_cmd){ .op = ARBEL_CMD_##opcode, __VA_ARGS__ })
#define ARBEL_IN(mailbox)	.in = (mailbox), .in_size = sizeof((mailbox)[0])
#define ARBEL_OUT(mailbox)	.out = (mailbox), .out_size = sizeof((mailbox)[0])

/* firmware.c */
int arbel_firmware_start(struct arbel_dev *dev);
void arbel_firmware_stop(struct arbel_dev *dev);

/* resources.c */
int arbel_query_limits(struct arbel_dev *dev);
int arbel_resources_create(struct arbel_dev *dev);
void arbel_resources_destroy(struct arbel_dev *dev);

/* health.c */
void arbel_health_init(struct arbel_dev *dev);
void arbel_health_check(struct weft_device *wdev);

/* icm.c */
int arbel_map_memory(struct arbel_dev *dev, enum arbel_opcode op, struct weft_buf *buf,
		     size_t size, u64 icm);
int arbel_icm_start(struct arbel_dev *dev);
void arbel_icm_stop(struct arbel_dev *dev);
int arbel_icm_get(struct arbel_dev *dev, enum arbel_icm_kind kind, u32 first, u32 count);
void arbel_icm_put(struct arbel_dev *dev, enum arbel_icm_kind kind, u32 first, u32 count);
void *arbel_icm_at(struct arbel_dev *dev, enum arbel_icm_kind kind, u64 offset);
int arbel_number_get(struct arbel_dev *dev, struct weft_table *table, enum arbel_icm_kind kind,
		     u32 *number);
void arbel_number_put(struct arbel_dev *dev, struct weft_table *table, enum arbel_icm_kind kind,
		      u32 number);

/* region.c */
int arbel_region_physical(struct arbel_dev *dev, struct arbel_region *region, u32 pdn, u32 access);
int arbel_region_user(struct arbel_dev *dev, struct arbel_region *region, u32 pdn, u32 access,
		      struct ib_umem *umem, u64 iova);
int arbel_region_replace(struct arbel_dev *dev, struct arbel_region *region, u32 pdn, u32 access,
			 struct ib_umem *umem, u64 iova);
int arbel_region_trial(struct arbel_dev *dev, struct arbel_region *region, dma_addr_t area,
		       u32 page_shift);
void arbel_region_destroy(struct arbel_dev *dev, struct arbel_region *region);
int arbel_queue_buf_alloc(struct arbel_dev *dev, struct arbel_queue_buf *memory, u32 pdn,
			  u32 access, size_t size);
void arbel_queue_buf_free(struct arbel_dev *dev, struct arbel_queue_buf *memory);

/* page_size.c */
void arbel_try_huge_pages(struct arbel_dev *dev);

/* dbrec.c */
int arbel_uar_create(struct arbel_dev *dev, struct arbel_uar *uar);
void arbel_uar_destroy(struct arbel_dev *dev, struct arbel_uar *uar);
int arbel_db_alloc(struct arbel_dev *dev, struct arbel_db *db, enum arbel_dbrec_type type,
		   u32 queue);
int arbel_db_claim(struct arbel_dev *dev, struct arbel_uar *uar, struct arbel_db *db, u32 index,
		   u64 address);
void arbel_db_release(struct arbel_dev *dev, struct arbel_uar *uar, struct arbel_db *db);

/* eq.c */
int arbel_eqs_start(struct arbel_dev *dev);
void arbel_eqs_stop(struct arbel_dev *dev);
struct arbel_eq *arbel_eq_attach(struct arbel_dev *dev, u32 comp_vector, u32 cqn,
				 struct weft_notifier *notifier);
void arbel_eq_detach(struct arbel_eq *eq, u32 cqn);

/* event.c */
void arbel_handle_event(struct arbel_eq *eq, const struct arbel_eqe *eqe);

/* device.c */
extern struct ib_client arbel_trap_client;
int arbel_register(struct arbel_dev *dev);
void arbel_unregister(struct arbel_dev *dev);

#endif
