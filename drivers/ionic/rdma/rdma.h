/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The RDMA half below the verbs: limits, numbers, rings, events and commands.
 */
#ifndef IONIC_RDMA_H
#define IONIC_RDMA_H

#include <linux/idr.h>
#include <rdma/ib_verbs.h>
#include <uapi/weft/ionic-abi.h>
#include <weft/card.h>
#include <weft/cmd.h>
#include <weft/hw/ionic_admin.h>
#include <weft/hw/ionic_queue.h>
#include <weft/table.h>

#include "../eth/dev.h"

#define IONIC_PORT		1

/* The identity is silent on these. They are what firmware has always been given. */
#define IONIC_MAX_PDS		1024
#define IONIC_MAX_READS		16
#define IONIC_MAX_SGES		IONIC_LENGTHS32_SGES
#define IONIC_MIN_EQS		4
#define IONIC_MAX_EQS		32

#define IONIC_MIN_RING_SHIFT	12
#define IONIC_MAX_REQUESTS	((1U << IONIC_MAX_DEPTH_SHIFT) - 1)
#define IONIC_MAX_CQES		(IONIC_MAX_REQUESTS - IONIC_CQ_GRACE)

/* The device hears of consumed entries this seldom, which uses up a third of a CQ's grace. */
#define IONIC_CQ_REPORT_EVERY	32

#define ionic_err(rdma, ...)	dev_err_ratelimited(ionic_device(rdma), __VA_ARGS__)

/**
 * struct ionic_limits - the RDMA identity, checked and in the host's byte order
 * @version: of the descriptors, 1 or 2
 * @pipes: 1 or 2
 * @pipe_shift: the bit of a QP's or CQ's number that names its pipe, if there are two
 * @max_stride_shift: log2 of the largest slot in a work queue
 * @sges: the most segments in a request
 * @ahs: address handles, of which each RC QP takes one
 * @mr_pages: the most pages in a region
 * @page_sizes: one bit for each size that they may have
 */
struct ionic_limits {
	u8 version;
	u8 pipes;
	u8 pipe_shift;
	u8 max_stride_shift;
	u32 sges;
	u32 ahs;
	u32 mr_pages;
	u64 page_sizes;
};

/**
 * struct ionic_numbers - the numbers of QPs or of CQs
 * @pipes: for each pipe, its numbers less @base and with the pipe's bit squeezed out
 * @base: the first
 * @avoided: how many of them are never used
 */
struct ionic_numbers {
	struct weft_table pipes[IONIC_MAX_PIPES];
	u32 base;
	u32 avoided;
};

/**
 * struct ionic_ring - the memory of a queue
 * @buf: the kernel's own
 * @umem: or a process's
 * @depth_shift: log2 of the number of slots
 * @stride_shift: log2 of their size
 * @mask: one less than the number of slots, and so the most that can be in use
 */
struct ionic_ring {
	struct weft_buf buf;
	struct ib_umem *umem;
	u8 depth_shift;
	u8 stride_shift;
	u32 mask;
};

/**
 * struct ionic_pages - a list of pages, in one piece as the device needs it
 * @addresses: the list
 * @dma: its bus address
 * @capacity: the room in it; a list of one is @only, and the device never reads it
 * @count: how much of that is used
 * @shift: log2 of the pages' size
 * @only: see @capacity
 */
struct ionic_pages {
	__le64 *addresses;
	dma_addr_t dma;
	u32 capacity;
	u32 count;
	u8 shift;
	__le64 only;
};

/**
 * struct ionic_pipe_cq - one of the device's completion queues
 * @ring: its entries
 * @consumer: entries ever consumed
 * @reported: @consumer as the device last heard it
 * @arms: how often each arming doorbell has been rung, the solicited one second
 * @number: the device's name for it
 * @eq: where its events go
 * @object: its entry in the table of numbers
 * @pipe: the pipe that it is on
 * @next: the next of the verbs CQ that it is part of; they form a circle
 * @room: in a kernel CQ, the entries that are not promised to anyone
 *
 * Its owner's lock protects the three counters.
 */
struct ionic_pipe_cq {
	struct ionic_ring ring;
	u32 consumer;
	u32 reported;
	u32 arms[2];
	u32 number;
	struct ionic_eq *eq;
	struct weft_object object;
	u32 pipe;
	struct ionic_pipe_cq *next;
	u32 room;
};

enum ionic_eq_state {
	IONIC_EQ_IN_STEP,	/* the unread entries start at the consumer index */
	IONIC_EQ_LAPPED,	/* the ring must be emptied */
	IONIC_EQ_SEARCHING,	/* it has been, and the next entry will show where the device is */
};

/**
 * struct ionic_eq - an event queue, with an interrupt vector of its own
 * @core: the core's part, whose lock also protects @state
 * @rdma: the device
 * @entries: the ring
 * @dma: its bus address
 * @number: the device's name for it
 * @state: how far the recovery from an overrun has come
 */
struct ionic_eq {
	struct weft_eq core;
	struct ionic_rdma *rdma;
	__be32 *entries;
	dma_addr_t dma;
	u32 number;
	enum ionic_eq_state state;
};

/* Ethernet, VLAN, IPv6 and UDP, and room for the transport headers that are packed with them. */
#define IONIC_TEMPLATE_ROOM	128

struct ionic_template {
	u8 bytes[IONIC_TEMPLATE_ROOM];
	u8 length;
	enum ionic_template_kind kind;
};

/**
 * struct ionic_command - an admin command
 * @opcode: which
 * @body: its parameters
 * @length: their size
 * @template: headers for the device to fetch, or NULL
 * @template_field: where in @body their bus address goes
 * @atomic: the caller cannot sleep
 */
struct ionic_command {
	enum ionic_admin_opcode opcode;
	const void *body;
	size_t length;
	const struct ionic_template *template;
	size_t template_field;
	bool atomic;
};

#define IONIC_COMMAND(op, in, ...) \
	(&(struct ionic_command){ IONIC_ADMIN_##op, &(in), sizeof(in), __VA_ARGS__ })

#define IONIC_ADMIN_DEPTH	64

/* The device answers a query into a command slot's mailboxes. */
#define IONIC_ANSWER_SIZE	4096

/**
 * struct ionic_admin_entry - a command that is in the ring
 * @cmdq: the queue of @slot
 * @slot: receives the answer, or is NULL if nobody wants it
 * @abandoned: its holder has given up waiting, so the answer frees @slot
 * @opcode: the command
 * @span: how many of the ring's slots it takes
 */
struct ionic_admin_entry {
	struct weft_cmdq *cmdq;
	struct weft_cmd_slot *slot;
	bool abandoned;
	u8 opcode;
	u8 span;
};

/**
 * struct ionic_admin - the RDMA admin queue
 * @lock: protects the members down to @cq
 * @head: slots of the ring ever filled
 * @tail: and ever completed
 * @deadline: when the device will have made no progress for too long, in jiffies
 * @entries: the command that starts in each
 * @ring: the commands
 * @cq: the completions
 * @notifier: has them reaped
 * @cmdq: the command slots of callers that can sleep
 * @atomic_cmdq: and of those that cannot
 */
struct ionic_admin {
	spinlock_t lock; /* taken in interrupts */
	u32 head;
	u32 tail;
	unsigned long deadline;
	struct ionic_admin_entry entries[IONIC_ADMIN_DEPTH];
	struct ionic_ring ring;
	struct ionic_pipe_cq cq;
	struct weft_notifier notifier;
	struct weft_cmdq cmdq;
	struct weft_cmdq atomic_cmdq;
};

/**
 * struct ionic_rdma - the RDMA half of a function
 * @ibdev: the core's part
 * @dev: the function
 * @wdev: whether this half still lives
 * @reset_lock: held while the half is cut off from memory, until @wdev says so
 * @fault: why that is to be done, if it was found where nobody could wait for it; or NULL
 * @limits: what it can do
 * @admin: the way to ask it
 * @eqs: one for each pipe for asynchronous events, then as many for each completion vector
 * @eq_count: how many in all
 * @qps: the QPs' numbers
 * @cqs: the CQs'
 * @keys: the indexes of regions and windows
 * @pds: the protection domains'
 * @ahs: the address handles', which are taken in any context
 * @doorbell_pages: those of the user contexts
 * @next_pipe: counts QPs, to deal them out to the pipes
 * @cmb: the free pages of controller memory, or NULL
 * @stats: the hardware counters, or NULL
 * @port_watch: sends port events where the RDMA core does not
 */
struct ionic_rdma {
	struct ib_device ibdev;
	struct ionic_dev *dev;
	struct weft_device wdev;
	struct mutex reset_lock; /* taken last */
	const char *fault;
	struct ionic_limits limits;
	struct ionic_admin admin;
	struct ionic_eq *eqs;
	u32 eq_count;
	struct ionic_numbers qps;
	struct ionic_numbers cqs;
	struct weft_table keys;
	struct weft_table pds;
	struct ida ahs;
	struct weft_table doorbell_pages;
	atomic_t next_pipe;
	struct gen_pool *cmb;
	struct ionic_stats *stats;
	struct weft_port_watch port_watch;
};

#define to_ionic_rdma(ptr)	container_of(ptr, struct ionic_rdma, ibdev)

static inline struct device *ionic_device(const struct ionic_rdma *rdma)
{
	return &rdma->dev->pdev->dev;
}

static inline const struct ionic_rdma_identity *ionic_identity(const struct ionic_rdma *rdma)
{
	return &rdma->dev->lif_identity.rdma;
}

static inline bool ionic_rdma_failed(const struct ionic_rdma *rdma)
{
	return weft_device_failed(&rdma->wdev);
}

static inline size_t ionic_ring_size(const struct ionic_ring *ring)
{
	return BIT(ring->depth_shift + ring->stride_shift);
}

static inline void *ionic_ring_at(const struct ionic_ring *ring, u32 counter)
{
	return weft_buf_at(&ring->buf, (size_t)(counter & ring->mask) << ring->stride_shift);
}

/* Returns entry number @counter if the device has written it, else NULL. */
static inline struct ionic_cqe *ionic_cqe_ready(const struct ionic_pipe_cq *pipe, u32 counter)
{
	struct ionic_cqe *cqe = ionic_ring_at(&pipe->ring, counter);
	bool color = READ_ONCE(cqe->owner) & cpu_to_be32(IONIC_CQE_COLOR);

	if (color == (bool)(counter & (pipe->ring.mask + 1)))
		return NULL;
	/* The rest of the entry is valid only once its colour says so. */
	dma_rmb();
	return cqe;
}

/* Lets the device reuse the consumed entries, if there are at least @enough. */
static inline void ionic_cq_report(struct ionic_rdma *rdma, struct ionic_pipe_cq *pipe, u32 enough)
{
	if (pipe->consumer - pipe->reported < enough)
		return;
	pipe->reported = pipe->consumer;
	/* The entries must have been read before the device may overwrite them. */
	dma_rmb();
	ionic_doorbell(rdma->dev, ionic_identity(rdma)->cq.qtype, pipe->number,
		       IONIC_DB_RING_INDEX, pipe->consumer & pipe->ring.mask);
}

/* The event comes at once if there are entries beyond those reported as consumed. */
static inline void ionic_cq_arm(struct ionic_rdma *rdma, struct ionic_pipe_cq *pipe, bool solicited)
{
	ionic_cq_report(rdma, pipe, 1);
	ionic_doorbell(rdma->dev, ionic_identity(rdma)->cq.qtype, pipe->number,
		       solicited ? IONIC_DB_RING_ARM_SOLICITED : IONIC_DB_RING_ARM,
		       ++pipe->arms[solicited] & pipe->ring.mask);
}

/* firmware.c */
extern const struct weft_half_ops ionic_rdma_half_ops;
void ionic_rdma_fail(struct ionic_rdma *rdma, const char *reason);
void ionic_rdma_fail_soon(struct ionic_rdma *rdma, const char *reason);
bool ionic_rdma_lives(struct ionic_rdma *rdma);
int ionic_rdma_queue_cmd(struct ionic_rdma *rdma, enum ionic_opcode opcode, u32 number, u32 parent,
			 dma_addr_t ring, u8 depth_shift, u8 stride_shift);

/* resources.c */
unsigned int ionic_rdma_vectors(const struct ionic_dev *dev);
bool ionic_rdma_is_usable(const struct ionic_dev *dev);
int ionic_resources_create(struct ionic_rdma *rdma);
void ionic_resources_destroy(struct ionic_rdma *rdma);
int ionic_number_reserve(struct ionic_rdma *rdma, struct ionic_numbers *numbers, u32 pipe,
			 struct weft_object *object, u32 *number);
struct weft_object *ionic_number_find(struct ionic_rdma *rdma, struct ionic_numbers *numbers,
				      u32 number);

/* ring.c */
int ionic_ring_alloc(struct ionic_rdma *rdma, struct ionic_ring *ring, u32 entries,
		     u8 stride_shift);
int ionic_ring_adopt(struct ionic_ring *ring, const struct ionic_user_ring *user, u32 entries,
		     u8 min_stride_shift, u8 max_stride_shift);
int ionic_ring_pin(struct ionic_rdma *rdma, struct ionic_ring *ring, u64 address, int access);
void ionic_ring_free(struct ionic_rdma *rdma, struct ionic_ring *ring);
int ionic_ring_describe(struct ionic_rdma *rdma, const struct ionic_ring *ring,
			struct ionic_pages *pages, struct ionic_admin_shape *shape,
			struct ionic_admin_pages *place);

/* pages.c */
int ionic_pages_alloc(struct ionic_rdma *rdma, struct ionic_pages *pages, size_t capacity);
int ionic_pages_of_umem(struct ionic_rdma *rdma, struct ionic_pages *pages, struct ib_umem *umem,
			u8 shift);
void ionic_pages_free(struct ionic_rdma *rdma, struct ionic_pages *pages);
struct ionic_admin_pages ionic_pages_describe(const struct ionic_pages *pages, u64 iova);

static inline u64 ionic_page_offset(const struct ionic_pages *pages, u64 iova)
{
	return iova & (BIT_ULL(pages->shift) - 1);
}

/* The device takes a single page's address in the place of a list's. */
static inline u64 ionic_pages_address(const struct ionic_pages *pages, u64 iova)
{
	if (pages->count == 1)
		return le64_to_cpu(pages->addresses[0]) + ionic_page_offset(pages, iova);
	return pages->dma;
}

/* eq.c */
int ionic_eqs_create(struct ionic_rdma *rdma);
void ionic_eqs_destroy(struct ionic_rdma *rdma);
int ionic_eq_attach(struct ionic_rdma *rdma, struct ionic_pipe_cq *cq, u32 comp_vector);

/* event.c */
void ionic_handle_event(struct ionic_eq *eq, u32 event);

/* cmd.c */
int ionic_admin_alloc(struct ionic_rdma *rdma);
int ionic_admin_start(struct ionic_rdma *rdma);
void ionic_admin_drain(struct ionic_rdma *rdma);
void ionic_admin_free(struct ionic_rdma *rdma);
int ionic_admin_run(struct ionic_rdma *rdma, struct weft_cmd_slot *slot,
		    const struct ionic_command *command);
int ionic_admin_cmd(struct ionic_rdma *rdma, const struct ionic_command *command);
void ionic_admin_release(struct ionic_rdma *rdma, enum ionic_admin_opcode opcode, u32 number,
			 bool atomic);

/* device.c */
int ionic_register(struct ionic_rdma *rdma);
void ionic_unregister(struct ionic_rdma *rdma);

#endif
