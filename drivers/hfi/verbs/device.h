/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The RDMA device, and all its objects but QPs. The ABI is that of rvt-abi.h.
 *
 * The data path finds QPs, regions and multicast members under RCU. Each is made unusable under a
 * lock and then freed after a grace period, so that destroying one need not wait for that.
 *
 * Spinlocks nest in this order: a QP, an SRQ or a region, and then any one of the others.
 */
#ifndef HFI_VERBS_DEVICE_H
#define HFI_VERBS_DEVICE_H

#include <linux/hashtable.h>
#include <linux/xarray.h>
#include <rdma/rvt-abi.h>
#include <weft/event.h>
#include <weft/verbs.h>

#include "verbs.h"

#define HFI_MAX_QPS		SZ_16K
#define HFI_MAX_MRS		SZ_128K
#define HFI_MAX_SGE		16
#define HFI_MAX_INLINE		512
/* Reads and atomics in flight on a QP, in each direction */
#define HFI_MAX_RD_ATOMIC	16
#define HFI_MCAST_HASH_BITS	10

/* Within one packet, each SGE lies on at most two pages. */
static_assert(2 * HFI_MAX_SGE <= HFI_MAX_SEGMENTS && HFI_MAX_MTU <= PAGE_SIZE);

/* Objects that are only host memory, so that nothing but a count bounds their number. */
enum hfi_object { HFI_PD, HFI_AH, HFI_CQ, HFI_SRQ, HFI_QP, HFI_OBJECTS };

/* What a QP with packets to send is waiting for. */
enum hfi_wait {
	HFI_WAIT_TURN,
	HFI_WAIT_LOOPBACK,
	HFI_WAIT_DATA_LANE,
	HFI_WAIT_MANAGEMENT_LANE,
	HFI_WAITS
};

/**
 * struct hfi_scheduler - the sending that a port could not do in the caller's context
 * @work: serves the port when nobody else does
 * @waiting: QPs, by what they wait for
 * @due: a bit for each of those lists whose first QP should be tried again
 * @wakeups: counts the times that room came free, so that none is missed on the way to a list
 * @claimed: somebody serves the port, and will look at @due before leaving it
 * @loopback: a ring of the packets that the port has sent to itself
 * @queued: the number put on that ring
 * @delivered: the number taken off it
 */
struct hfi_scheduler {
	struct work_struct work;
	struct list_head waiting[HFI_WAITS];
	unsigned long due;
	u32 wakeups;
	bool claimed;
	struct hfi_loopback *loopback;
	u32 queued;
	u32 delivered;
};

struct hfi_ibport {
	struct hfi_port *port;
	struct hfi_qp __rcu *special_qps[2];
	struct hfi_scheduler scheduler;
	atomic64_t retries;
	/* What the consumers were last told */
	bool active;
};

/**
 * struct hfi_ibdev - the RDMA device
 * @ibdev: the RDMA core's part
 * @ports: as many as the adapter has
 * @wq: runs the schedulers
 * @schedule_lock: protects the ports' schedulers and the QPs' places in them
 * @qps: by number, but for QP 0 and QP 1
 * @next_qpn: where to look for a free one
 * @mrs: by the upper 24 bits of their keys
 * @next_mr: where to look for a free index
 * @used: how many objects of each kind there are
 * @mcast_lock: protects @mcast and @mcast_groups from other writers
 * @mcast: the members of all multicast groups, by the group's GID
 * @mcast_groups: the number of those groups
 * @unregistering: the links are down for good
 */
struct hfi_ibdev {
	struct ib_device ibdev;
	struct hfi_ibport ports[HFI_MAX_PORTS];
	struct workqueue_struct *wq;
	spinlock_t schedule_lock; /* see above */
	struct xarray qps;
	u32 next_qpn;
	struct xarray mrs;
	u32 next_mr;
	atomic_t used[HFI_OBJECTS];
	struct mutex mcast_lock; /* see above */
	DECLARE_HASHTABLE(mcast, HFI_MCAST_HASH_BITS);
	u32 mcast_groups;
	bool unregistering;
};

struct hfi_pd {
	struct ib_pd ibpd;
	bool user;
};

struct hfi_ah {
	struct ib_ah ibah;
	struct rdma_ah_attr attr;
};

/**
 * struct hfi_mr - a memory region
 * @ibmr: the RDMA core's part
 * @pd: set before the region can be found, as that of @ibmr is not
 * @lock: protects from @valid to @pages. The CPU holds it for reading while it touches the memory,
 *	so once a writer has cleared @valid, no packet of any QP is still being copied.
 * @valid: the key can be used
 * @key: its lkey and rkey
 * @access: IB_ACCESS_*
 * @iova: of the first byte
 * @length: in bytes
 * @offset: of the first byte in its page
 * @pages: their kernel addresses, or NULL if an IOVA is itself such an address
 * @umem: pins a program's pages
 * @mapped: for fast registration, what ib_map_mr_sg() has left for the next %IB_WR_REG_MR
 * @refs: one until it is deregistered, and one for each user whose packets are queued
 * @idle: signalled when @refs reaches zero
 * @rcu: for freeing it
 */
struct hfi_mr {
	struct ib_mr ibmr;
	const struct ib_pd *pd;
	rwlock_t lock;
	bool valid;
	u32 key;
	int access;
	u64 iova;
	u64 length;
	u32 offset;
	void **pages;
	struct ib_umem *umem;
	struct {
		void **pages;
		u32 count;
		u32 max;
		u32 offset;
	} mapped;
	refcount_t refs;
	struct completion idle;
	struct rcu_head rcu;
};

/**
 * struct hfi_ring - receives or completions in memory that a program may have mapped
 * @entry: lets it do so
 * @shared: the head, the tail and the entries. The program can change all at any time.
 *	Receives are in a struct rvt_rwq, whose head and tail are in the same places.
 * @size: the number of entries, one of which is always free
 * @stride: the size of each
 */
struct hfi_ring {
	struct rdma_user_mmap_entry entry;
	struct rvt_cq_wc *shared;
	u32 size;
	u32 stride;
};

/**
 * struct hfi_cq - a completion queue
 * @ibcq: the RDMA core's part
 * @lock: protects all that follows, but the kernel's @tail
 * @ring: a program's entries
 * @entries: or else the kernel's
 * @mask: their number, less one
 * @head: counts those that were added
 * @tail: counts those that were polled
 * @armed: %IB_CQ_NEXT_COMP, %IB_CQ_SOLICITED, both or neither
 * @overrun: an entry did not fit, so no more are added
 * @notifier: calls the completion handler
 */
struct hfi_cq {
	struct ib_cq ibcq;
	spinlock_t lock; /* see above */
	struct hfi_ring *ring;
	struct ib_wc *entries;
	u32 mask;
	u32 head;
	u32 tail;
	u32 armed;
	bool overrun;
	struct weft_notifier notifier;
};

/* The receives of a QP, which takes them under its own lock, or of an SRQ. */
struct hfi_rq {
	spinlock_t post_lock; /* protects @open, and excludes the kernel's other posters */
	bool open; /* it has a ring, and is not that of a QP in the RESET or the error state */
	struct hfi_ring *ring;
	u32 max_sge;
};

struct hfi_srq {
	struct ib_srq ibsrq;
	spinlock_t lock; /* protects @limit, and the ring from other takers and from a resize */
	struct hfi_rq rq;
	u32 limit;
};

/* An SGE, or a peer's address and key. @held keeps its pages while packets from them are queued. */
struct hfi_sge {
	u64 addr;
	u32 length;
	u32 key;
	struct hfi_mr *held;
};

/* A place in a list of SGEs, and the rights with which to use them. */
struct hfi_sge_cursor {
	const struct ib_pd *pd;
	int access;
	struct hfi_sge *sge;
	u32 offset;
};

/* The payload of a packet, in the kernel's linear map. */
struct hfi_payload {
	u32 count;
	struct kvec pieces[HFI_MAX_SEGMENTS];
};

#define to_hfi_ibdev(device)	container_of(device, struct hfi_ibdev, ibdev)
#define to_hfi_pd(pd)		container_of(pd, struct hfi_pd, ibpd)
#define to_hfi_ah(ah)		container_of(ah, struct hfi_ah, ibah)
#define to_hfi_cq(cq)		container_of(cq, struct hfi_cq, ibcq)
#define to_hfi_srq(srq)		container_of(srq, struct hfi_srq, ibsrq)

static inline struct hfi_ibport *to_hfi_ibport(const struct hfi_port *port)
{
	return &to_hfi_ibdev(port->dev->ibdev)->ports[port->index];
}

static inline bool hfi_lid_is_multicast(u32 lid)
{
	return lid >= be16_to_cpu(IB_MULTICAST_LID_BASE) && lid < be16_to_cpu(IB_LID_PERMISSIVE);
}

static inline void *hfi_ring_entry(const struct hfi_ring *ring, u32 index)
{
	return (void *)(ring->shared + 1) + index * ring->stride;
}

static inline u32 hfi_ring_next(const struct hfi_ring *ring, u32 index)
{
	return unlikely(index + 1 == ring->size) ? 0 : index + 1;
}

/* Returns how many entries wait, from @tail on. A ring whose indexes are corrupt has none. */
static inline u32 hfi_ring_count(const struct hfi_ring *ring, u32 *tail)
{
	/* Pairs with the producer's release, so that the entries before the head are complete. */
	u32 head = smp_load_acquire(&ring->shared->head.val);

	*tail = READ_ONCE(ring->shared->tail.val);
	if (head >= ring->size || *tail >= ring->size)
		return 0;
	return head - *tail + (head < *tail ? ring->size : 0);
}

/* The region that has the index of @key, whatever its state. Needs a spinlock, or RCU. */
static inline struct hfi_mr *hfi_mr_find(const struct ib_pd *pd, u32 key)
{
	struct hfi_mr *mr = xa_load(&to_hfi_ibdev(pd->device)->mrs, key >> BITS_PER_BYTE);

	return mr && mr->pd == pd ? mr : NULL;
}

static inline void hfi_mr_put(struct hfi_mr *mr)
{
	if (refcount_dec_and_test(&mr->refs))
		complete(&mr->idle);
}

static inline void hfi_sge_release(struct hfi_sge *sge, u32 count)
{
	for (; count; count--, sge++) {
		if (sge->held)
			hfi_mr_put(sge->held);
		sge->held = NULL;
	}
}

/* device.c */
int hfi_count_object(struct ib_device *ibdev, enum hfi_object kind);
void hfi_uncount_object(struct ib_device *ibdev, enum hfi_object kind);

/* ah.c */
int hfi_check_ah_attr(struct ib_device *ibdev, const struct rdma_ah_attr *attr);
extern const struct ib_device_ops hfi_ah_ops;

/* cq.c */
bool hfi_cq_add(struct ib_cq *ibcq, const struct ib_wc *wc, bool solicited);
extern const struct ib_device_ops hfi_cq_ops;

/* mr.c */
bool hfi_mr_register(const struct ib_pd *pd, u32 key, u64 iova, u64 length, int access);
bool hfi_mr_invalidate(const struct ib_pd *pd, u32 key);
extern const struct ib_device_ops hfi_mr_ops;

/* ring.c */
struct hfi_ring *hfi_ring_create(u32 entries, u32 stride, struct ib_udata *udata);
void hfi_ring_destroy(struct hfi_ring *ring);
int hfi_ring_respond(const struct hfi_ring *ring, struct ib_udata *udata);
int hfi_ring_replace(struct hfi_ring **ring, struct hfi_ring **other);
extern const struct ib_device_ops hfi_ring_ops;

/* sge.c */
bool hfi_sge_check(const struct hfi_sge_cursor *cursor);
bool hfi_sge_write(struct hfi_sge_cursor *cursor, const void *data, u32 length);
bool hfi_sge_gather(struct hfi_sge_cursor *cursor, u32 length, struct hfi_payload *payload);
bool hfi_mr_gather(const struct hfi_mr *mr, const struct hfi_sge_cursor *cursor, u32 length,
		   struct hfi_payload *payload);
bool hfi_sge_atomic(const struct hfi_sge_cursor *cursor, u64 operand, const u64 *compare,
		    u64 *original);

/* srq.c and report.c */
extern const struct ib_device_ops hfi_srq_ops;
extern const struct ib_device_ops hfi_report_ops;

#endif
