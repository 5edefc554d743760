/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The ionic provider's objects.
 *
 * A work queue's posters exclude each other and so do a CQ's pollers, but neither takes the
 * other's lock: they meet at the queue's head and tail. So a program may post, arm a CQ or fail a
 * QP between ibv_start_poll() and ibv_end_poll().
 *
 * Locks nest in this order: a context's qp_lock, a CQ's poll_lock, a work queue's lock, a CQ's
 * side_lock.
 */
#ifndef WEFT_IONIC_PROVIDER_H
#define WEFT_IONIC_PROVIDER_H

#include <endian.h>
#include <errno.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include <linux/bitfield.h>
#include <linux/compiler.h>
#include <uapi/weft/ionic-abi.h>
#include <util/mmio.h>
#include <util/udma_barrier.h>
#include <weft/hw/ionic_queue.h>
#include <weft/hw/ionic_regs.h>

#include "verbs/common.h"
#include "verbs/lock.h"

#define CACHE_LINE 64

/* Nothing declared here is exported, so calls need not go through a table. */
#pragma GCC visibility push(hidden)

/* The resource_type that a parent domain's allocator is given for each kind of ring. */
#define IONIC_RESOURCE(kind) ((uint64_t)IONIC_UVERBS_DRIVER_ID << 32 | (kind))
#define IONIC_RESOURCE_CQ IONIC_RESOURCE(1)
#define IONIC_RESOURCE_SQ IONIC_RESOURCE(2)
#define IONIC_RESOURCE_RQ IONIC_RESOURCE(3)

enum ionic_side {
	IONIC_SEND,
	IONIC_RECV,
	IONIC_SIDES
};

/*
 * Leads from the QP number in a completion to a work queue. A poller may follow @wq only if
 * @ring is the one it polls: any other queue could be destroyed under its feet.
 */
struct ionic_route {
	_Atomic(struct ionic_pipe_cq *) ring;
	struct ionic_wq *wq;
};

#define IONIC_ROUTE_SHIFT 12
#define IONIC_ROUTE_PAGES ((FIELD_MAX(IONIC_CQE_QUEUE) + 1) >> IONIC_ROUTE_SHIFT)

struct ionic_route_page {
	struct ionic_route routes[1 << IONIC_ROUTE_SHIFT][IONIC_SIDES];
};

struct ionic_context {
	struct verbs_context verbs;
	struct ionic_context_response device;
	void *doorbell_page;
	/* NULL if the device has no clock. */
	const struct ionic_clock_page *clock;
	/* Keeps a QP's number from being routed anew until its last owner's entries are gone. */
	pthread_mutex_t qp_lock;
	/* Pollers read this without a lock, so a page stays until the context is closed. */
	_Atomic(struct ionic_route_page *) route_pages[IONIC_ROUTE_PAGES];
};

struct ionic_td {
	struct ibv_td verbs;
	atomic_uint users;
};

/* Where the queues of a domain go. */
struct ionic_placement {
	uint8_t pipe_mask;
	uint8_t cmb[IONIC_SIDES];
};

/* A protection domain, or a parent domain, which has @parent.pd set. */
struct ionic_pd {
	struct ibv_pd verbs;
	struct ibv_parent_domain_init_attr parent;
	struct ionic_placement placement;
	/* The rings and parent domains that point here. */
	atomic_uint users;
};

struct ionic_ah {
	struct ibv_ah verbs;
	__be32 number;
};

/* Memory that is shared with the device, in slots. */
struct ionic_ring {
	void *memory;
	uint32_t mask;
	uint32_t stride_shift;
	void *doorbell;
	/* The queue's number, placed for the doorbell. */
	uint64_t db_qid;

	struct ionic_pd *pd;
	/* 0 unless @memory came from the allocator of @pd. */
	uint64_t resource;
};

/* The part of a CQ that is on one pipe. */
struct ionic_pipe_cq {
	struct ionic_ring ring;
	/* Entries ever consumed; only the poller writes it. */
	atomic_uint consumed;
	/* Past this count the device needs a new consumer index: @doorbell_ci + @credits. */
	atomic_uint ci_limit;
	/* A CQ's rings form a circle, which only ever grows. */
	_Atomic(struct ionic_pipe_cq *) next;
	struct ionic_cq *cq;

	/* These are under the CQ's side_lock. */
	uint32_t doorbell_ci;
	/* The slots that no request can be waiting to fill. Negative if the CQ is overcommitted. */
	int64_t credits;
	uint32_t arms[IONIC_DB_RING_ARM_SOLICITED + 1];
	/* The slots that are promised neither to the program nor to a work queue. */
	uint32_t room;
};

/* Another of the kernel's CQs, whose completions and events pass for those of the program's. */
struct ionic_cq_extension {
	/* Only its context and handle are set, for creating QPs. */
	struct ibv_cq verbs;
	struct ionic_pipe_cq rings[IONIC_MAX_PIPES];
	struct ionic_cq_extension *next;
};

/* A new work queue's room, in one of @rings for each pipe of the mask. */
struct ionic_reservation {
	uint32_t entries;
	uint8_t pipe_mask;
	struct ionic_pipe_cq *rings;
	/* What the kernel knows those rings as. */
	struct ibv_cq *verbs;
};

struct ionic_cq {
	struct verbs_cq verbs;
	struct ionic_context *context;

	struct weft_lock poll_lock;
	/* The ring that the next poll begins with, so that a busy pipe cannot starve the other. */
	_Atomic(struct ionic_pipe_cq *) poll_first;
	/* An entry made no sense, and no poll has said so yet. */
	bool bad_cqe;
	/* Whether a poll has more to look at than the rings: @bad_cqe or @flushing. */
	atomic_bool slow_path;
	/* Between ibv_start_poll() and ibv_end_poll(). */
	struct ibv_wc current;
	/* The word with the timestamp, from the last entry that was polled. */
	__le64 index_time;

	struct ionic_pipe_cq rings[IONIC_MAX_PIPES];
	/* These three hold for its extensions too. The first is a parent domain, or NULL. */
	struct ionic_pd *pd;
	uint8_t pipe_mask;
	uint32_t comp_vector;
	/* It is larger than a ring can be, so every work queue reserves its room. */
	bool large;
	/* How many work queues complete here. */
	atomic_uint queues;

	/* Orders the doorbells and protects what follows. Posters take it too, but seldom. */
	pthread_spinlock_t side_lock;
	struct ionic_cq_extension *extensions;
	/* Failed work queues that may have requests left. */
	struct list_head flushing;
	/* The program may be waiting for an event. One that the device sends does not clear this. */
	bool armed;
	enum ionic_db_ring armed_with;
};

/* A large CQ has no limit of its own, but programs need one. libfabric fits 4,096 peers in it. */
#define IONIC_MAX_CQ_ENTRIES (1 << 20)

/* In ionic_request.flags. */
#define IONIC_COUNTED BIT(0) /* it completes by MSN; adding this counts it */
#define IONIC_SIGNALED IBV_SEND_SIGNALED
#define IONIC_DONE BIT(2) /* an entry has given its index */
#define IONIC_FAILED BIT(3) /* and @length holds the device's status */
#define IONIC_SKIPPED BIT(4) /* it failed only with the others of a queue that works again */

/* What is kept of a request until it completes. A receive needs only @wr_id and IONIC_DONE. */
struct ionic_request {
	uint64_t wr_id;
	uint32_t length;
	/* The counted requests so far, this one included. */
	uint16_t msn;
	uint8_t wc_opcode;
	uint8_t flags;
};

struct ionic_wq {
	struct ionic_ring ring;
	struct ionic_request *requests;
	struct ionic_pipe_cq *cq_ring;
	/* The ring's copy in controller memory, which is what the device reads, or NULL. */
	void *cmb;
	/* The fixed bits of an express doorbell, or 0. */
	uint64_t express;
	uint32_t qpn;
	/* Its share of the room in @cq_ring. */
	uint32_t reserved;
	uint32_t max_sges;
	uint32_t max_inline;
	enum ionic_side side;
	uint8_t spec_sges;
	bool datagram;
	/* The rest of the queue is flushed by software. It changes under the poll_lock. */
	atomic_bool failed;

	alignas(CACHE_LINE) struct weft_lock lock;
	/* Requests ever posted. */
	atomic_uint head;
	/* The most that were ever outstanding, and so the CQ credits that this queue has taken. */
	uint32_t cq_credits;

	/* Requests ever retired. This and what follows are the poller's. */
	alignas(CACHE_LINE) atomic_uint tail;
	/* The counted requests that the device has finished. */
	uint16_t msn;
	/* The CQ's oldest entry is this queue's, and has been read but not used up. */
	bool resuming;
	/* In the CQ's flushing list, under its side_lock. */
	struct list_node flush_node;
	/* It is listed only for its skipped requests. */
	bool recovered;
};

/* One kind of send request, as a QP's transport and its device's version have it. */
struct ionic_operation {
	uint8_t opcode;
	uint8_t wc_opcode;
	/* IONIC_COUNTED or 0. */
	uint8_t counted;
	/* The ibv_send_flags that mean something; 0 if the QP cannot do this. */
	uint8_t send_flags;
};

#define IONIC_OPERATIONS (IBV_WR_SEND_WITH_INV + 1)

/* Between ibv_wr_start() and ibv_wr_complete(), under the send queue's lock. */
struct ionic_batch {
	struct ionic_wqe *wqe;
	struct ionic_request *request;
	uint32_t head;
	/* The setters that the last request may or must still have. */
	uint32_t open;
	int error;
};

struct ionic_qp {
	struct verbs_qp verbs;
	struct ionic_operation operations[IONIC_OPERATIONS];
	/* IBV_SEND_SIGNALED if every request is. */
	uint8_t forced_flags;
	uint8_t version;
	struct ionic_batch batch;
	struct ionic_wq queues[IONIC_SIDES];
};

static inline struct ionic_context *to_context(struct ibv_context *context)
{
	return container_of(context, struct ionic_context, verbs.context);
}

static inline struct ionic_pd *to_pd(struct ibv_pd *pd)
{
	return container_of(pd, struct ionic_pd, verbs);
}

static inline struct ionic_cq *to_cq(struct ibv_cq *cq)
{
	return container_of(cq, struct ionic_cq, verbs.cq);
}

static inline struct ionic_cq *to_cq_ex(struct ibv_cq_ex *cq)
{
	return container_of(cq, struct ionic_cq, verbs.cq_ex);
}

static inline struct ionic_qp *to_qp(struct ibv_qp *qp)
{
	return container_of(qp, struct ionic_qp, verbs.qp);
}

static inline uint8_t ionic_all_pipes(const struct ionic_context *context)
{
	return BIT(context->device.pipes) - 1;
}

static inline size_t ionic_ring_size(const struct ionic_ring *ring)
{
	return (size_t)(ring->mask + 1) << ring->stride_shift;
}

static inline void *ionic_ring_slot(const struct ionic_ring *ring, uint32_t counter)
{
	return ring->memory + ((counter & ring->mask) << ring->stride_shift);
}

/* The colour of the lap that @counter is on. */
static inline bool ionic_ring_color(const struct ionic_ring *ring, uint32_t counter)
{
	return !(counter & (ring->mask + 1));
}

static inline void ionic_ring_doorbell(const struct ionic_ring *ring, enum ionic_db_ring which,
				       uint32_t counter)
{
	mmio_write64(ring->doorbell,
		     ring->db_qid | FIELD_PREP(IONIC_DB_RING, which) | (counter & ring->mask));
}

static inline struct ionic_route *ionic_route(struct ionic_context *context, uint32_t qpn,
					      enum ionic_side side)
{
	struct ionic_route_page *page = atomic_load_explicit(
		&context->route_pages[qpn >> IONIC_ROUTE_SHIFT], memory_order_acquire);

	return page ? &page->routes[qpn % BIT(IONIC_ROUTE_SHIFT)][side] : NULL;
}

/* Which of a QP's queues an entry with this last word is about. */
static inline enum ionic_side ionic_cqe_side(uint32_t owner)
{
	return FIELD_GET(IONIC_CQE_TYPE, owner) == IONIC_CQE_RECEIVE ? IONIC_RECV : IONIC_SEND;
}

static inline struct ionic_pipe_cq *ionic_next_ring(struct ionic_pipe_cq *ring)
{
	/* Pairs with the store that adds a ring, which is complete by then. */
	return atomic_load_explicit(&ring->next, memory_order_acquire);
}

static inline struct ionic_cqe *ionic_cqe_at(const struct ionic_pipe_cq *ring, uint32_t counter)
{
	return (struct ionic_cqe *)ring->ring.memory + (counter & ring->ring.mask);
}

/* Whether the device has written the entry at @counter. */
static inline bool ionic_cqe_written(const struct ionic_pipe_cq *ring, uint32_t counter)
{
	__be32 owner = __atomic_load_n(&ionic_cqe_at(ring, counter)->owner, __ATOMIC_RELAXED);

	return !!(owner & htobe32(IONIC_CQE_COLOR)) == ionic_ring_color(&ring->ring, counter);
}

/* A poller that has a stream of entries checks its @ci_limit once in so many. */
#define IONIC_CI_CHECK_INTERVAL 16

/*
 * Slots that are neither credits nor room: for a poller that passes its @ci_limit between two
 * checks, and as many again for one that has not yet seen a poster lower the limit.
 */
#define IONIC_CQ_MARGIN (2 * IONIC_CI_CHECK_INTERVAL)
static_assert(IONIC_CQ_MARGIN < IONIC_CQ_GRACE);

/* context.c */
bool ionic_owns(struct ibv_context *context);

/* clock.c */
int ionic_clock_map(struct ionic_context *context);
void ionic_clock_describe(const struct ionic_context *context, struct ibv_device_attr_ex *attr,
			  size_t size);
uint64_t ionic_read_completion_ts(struct ibv_cq_ex *cq);
uint64_t ionic_read_completion_wallclock_ns(struct ibv_cq_ex *cq);

/* buf.c */
void *ionic_map_shared(struct ionic_context *context, size_t size, uint64_t offset);
int ionic_ring_create(struct ionic_ring *ring, struct ionic_pd *pd, uint64_t resource,
		      uint32_t entries, uint32_t stride_shift);
void ionic_ring_destroy(struct ionic_ring *ring);
struct ionic_user_ring ionic_ring_describe(const struct ionic_ring *ring);
void ionic_ring_set_doorbell(struct ionic_ring *ring, struct ionic_context *context, uint8_t qtype,
			     uint32_t number);

/* pd.c */
struct ibv_td *ionic_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr);
int ionic_dealloc_td(struct ibv_td *td);
struct ibv_pd *ionic_alloc_pd(struct ibv_context *context);
struct ibv_pd *ionic_alloc_parent_domain(struct ibv_context *context,
					 struct ibv_parent_domain_init_attr *attr);
int ionic_dealloc_pd(struct ibv_pd *pd);

/* mr.c */
struct ibv_mr *ionic_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
				   int fd, int access);
struct ibv_mw *ionic_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type);
int ionic_dealloc_mw(struct ibv_mw *mw);

/* ah.c */
struct ibv_ah *ionic_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr);
int ionic_destroy_ah(struct ibv_ah *ah);

/* cq.c */
struct ibv_cq *ionic_create_cq(struct ibv_context *context, int entries,
			       struct ibv_comp_channel *channel, int vector);
struct ibv_cq_ex *ionic_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr);
int ionic_destroy_cq(struct ibv_cq *cq);
int ionic_req_notify_cq(struct ibv_cq *cq, int solicited_only);
void ionic_cq_update_ci(struct ionic_pipe_cq *ring);
void ionic_cq_take_credits(struct ionic_pipe_cq *ring, int entries);
void ionic_cq_clean(struct ionic_wq *wq);
int ionic_cq_create_rings(struct ionic_cq *cq, struct ionic_pipe_cq *rings, uint32_t promised,
			  uint32_t spare, struct ionic_cq_request *request);
int ionic_cq_add_rings(struct ionic_cq *cq, struct ionic_pipe_cq *rings,
		       const struct ionic_cq_response *response);
void ionic_cq_destroy_rings(struct ionic_pipe_cq *rings);

/* cq_room.c */
int ionic_cq_reserve(struct ionic_cq *cq, struct ionic_reservation *reservation);
void ionic_cq_unreserve(struct ionic_pipe_cq *ring, uint32_t entries);
int ionic_cq_destroy_extensions(struct ionic_cq *cq);
void ionic_cq_free_extensions(struct ionic_cq *cq);

/* poll.c */
int ionic_poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *wc);
void ionic_set_poll_ops(struct ibv_cq_ex *cq);

/* flush.c */
void ionic_flush_schedule(struct ionic_wq *wq);
void ionic_flush_notify(struct ionic_cq *cq);
void ionic_flush_cancel(struct ionic_wq *wq);
void ionic_flush_recover_sq(struct ionic_wq *sq);
int ionic_flush(struct ionic_cq *cq, struct ibv_wc *wc, int count);
void ionic_report_failure(struct ibv_wc *wc, const struct ionic_wq *wq, uint64_t wr_id,
			  uint32_t status);

/* wq.c */
int ionic_wq_create(struct ionic_wq *wq, enum ionic_side side, struct ionic_pd *pd,
		    const struct ibv_qp_cap *cap, uint8_t *cmb);
int ionic_wq_place(struct ionic_wq *wq, struct ionic_context *context,
		   const struct ionic_qp_response *response, uint8_t requested);
void ionic_wq_reset(struct ionic_wq *wq);
void ionic_wq_destroy(struct ionic_wq *wq);
bool ionic_wq_take_credit(struct ionic_wq *wq);

/* cmb.c */
uint32_t ionic_express_strides(const struct ionic_context *context, enum ionic_side side);
void ionic_cmb_push(struct ionic_wq *wq, uint32_t from, uint32_t to);

/* qp.c */
struct ibv_qp *ionic_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
struct ibv_qp *ionic_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);
int ionic_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		   struct ibv_qp_init_attr *init);
int ionic_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask);
int ionic_modify_qp_rate_limit(struct ibv_qp *qp, struct ibv_qp_rate_limit_attr *limit);
int ionic_destroy_qp(struct ibv_qp *qp);

/* wqe.c */
void ionic_set_operations(struct ionic_qp *qp);

/* post.c */
int ionic_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
int ionic_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
int ionic_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind);

/* batch.c */
void ionic_set_batch_ops(struct ibv_qp_ex *qp);

#pragma GCC visibility pop

#endif
