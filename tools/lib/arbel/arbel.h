/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The objects of the provider for InfiniHost III, which speaks the ABI of Linux's ib_mthca.
 *
 * Locks nest in this order: a context's qp_lock, a CQ's, and a work queue's or an SRQ's. Pollers do
 * not take a work queue's lock: only they move its tail, and only posters move its head.
 */
#ifndef WEFT_ARBEL_PROVIDER_H
#define WEFT_ARBEL_PROVIDER_H

#include <endian.h>
#include <sys/param.h>

#include <linux/bitfield.h>
#include <linux/compiler.h>
#include <weft/hw/arbel_context.h>
#include <weft/hw/arbel_queue.h>
#include <weft/hw/arbel_regs.h>

#include "verbs/cq.h"
#include "verbs/qp.h"

#include <rdma/mthca-abi.h>
#include <util/mmio.h>
#include <util/udma_barrier.h>

#pragma GCC visibility push(hidden)

/* What a parent domain's allocator is told that the memory is for. */
#define ARBEL_RESOURCE(number) ((uint64_t)RDMA_DRIVER_MTHCA << 32 | (number))
#define ARBEL_RESOURCE_CQ ARBEL_RESOURCE(1)
#define ARBEL_RESOURCE_QP ARBEL_RESOURCE(2)
#define ARBEL_RESOURCE_SRQ ARBEL_RESOURCE(3)

/* The doorbell records of a context. The kernel pins a page once a record in it is used. */
struct arbel_dbrec_table {
	pthread_mutex_t lock;
	struct weft_buf buf;
	uint32_t size;
	/* One bit for each record. */
	uint8_t *used;
	/* For each end of the table, a distance from it below which no record is free. */
	uint32_t first_free[2];
};

struct arbel_qp_entry {
	_Atomic(struct arbel_qp *) qp;
};

struct arbel_context {
	struct verbs_context verbs;
	struct ibv_device_attr limits;
	/* The size of a port's GID table, or 0 until it is needed. */
	atomic_uint gids;
	void *uar;
	struct arbel_dbrec_table dbrecs;
	/* The device reaches a CQ through a PD, though the verbs give it none. */
	struct ibv_pd *cq_pd;

	/* Keeps a QP's number from being entered anew until its last owner has left no trace. */
	pthread_mutex_t qp_lock;
	/* By the low bits of their numbers. Pollers read it without a lock. */
	struct arbel_qp_entry *qps;
	uint32_t qp_mask;
};

/* The device reads and writes every queue through a region whose addresses begin at zero. */
struct arbel_queue_memory {
	struct weft_buf buf;
	struct ibv_mr *mr;
};

struct arbel_ah {
	struct ibv_ah verbs;
	struct arbel_av av;
};

struct arbel_cq {
	struct weft_cq core;
	struct arbel_context *context;
	struct arbel_queue_memory memory;
	uint32_t mask;
	/* Entries ever consumed. Arming reads it without the lock. */
	atomic_uint consumer;
	struct arbel_dbrec *ci_record;
	struct arbel_dbrec *arm_record;
	uint32_t number;
	/* Events ever fetched, by which the device tells a stale arm. */
	atomic_uint events;
};

struct arbel_srq_slot {
	uint64_t wr_id;
	uint32_t next;
	bool posted;
};

/* Requests complete in any order, so the device follows links instead of going round a ring. */
struct arbel_srq {
	struct ibv_srq verbs;
	struct weft_spinlock lock;
	struct arbel_queue_memory memory;
	struct arbel_dbrec *record;
	struct arbel_srq_slot *slots;
	uint32_t size;
	uint32_t stride_shift;
	uint32_t max_sge;
	uint32_t first_free;
	/* The end of the free list, which stays empty so that it can be linked to. */
	uint32_t last_free;
	uint16_t counter;
};

struct arbel_wq {
	struct weft_spinlock lock;
	void *wqes;
	uint64_t *wr_ids;
	/* A power of two, or zero. */
	uint32_t size;
	uint32_t mask;
	uint32_t stride_shift;
	/* Where @wqes is in the QP's memory. */
	uint32_t offset;
	/* Requests ever posted, and ever retired. */
	atomic_uint head;
	atomic_uint tail;
	struct arbel_dbrec *record;
	struct arbel_cq *cq;
	/* The SRQ that takes its place, or NULL. */
	struct arbel_srq *srq;
};

/* What the device must know of a send WQE before it reads it, as the WQE before it has that. */
struct arbel_link {
	__be32 opcode;
	__be32 size;
};

/* The requests of ibv_wr_*(), which lie beyond the send queue's head until they are committed. */
struct arbel_batch {
	uint32_t head;
	struct arbel_link first;
	/* The latest request, and where its next segment goes. */
	struct arbel_wqe_header *wqe;
	enum ibv_wr_opcode opcode;
	unsigned int flags;
	void *end;
};

struct arbel_qp {
	struct weft_qp core;
	struct arbel_wq sq;
	struct arbel_wq rq;
	struct arbel_batch batch;
	struct arbel_queue_memory memory;
	void *doorbell;
};

static inline struct arbel_context *to_context(struct ibv_context *context)
{
	return container_of(context, struct arbel_context, verbs.context);
}

static inline struct arbel_ah *to_ah(struct ibv_ah *ah)
{
	return container_of(ah, struct arbel_ah, verbs);
}

static inline struct arbel_cq *to_cq(struct ibv_cq *cq)
{
	return container_of(cq, struct arbel_cq, core.verbs.cq);
}

static inline struct arbel_srq *to_srq(struct ibv_srq *srq)
{
	return container_of(srq, struct arbel_srq, verbs);
}

static inline struct arbel_qp *to_qp(struct ibv_qp *qp)
{
	return container_of(qp, struct arbel_qp, core.verbs.qp);
}

/* For a word that the device may read at any moment, and so must never be seen half written. */
static inline void arbel_store(__be32 *word, __be32 value)
{
	*(volatile __be32 *)word = value;
}

static inline void arbel_ring_doorbell(void *doorbell, uint32_t word0, uint32_t word1)
{
	/* The device reads the record as soon as it hears this. */
	udma_to_device_barrier();
	mmio_write64_be(doorbell, htobe64((uint64_t)word0 << 32 | word1));
}

static inline uint32_t arbel_round_up(uint32_t entries)
{
	return entries > 1 ? 2U << (31 - __builtin_clz(entries - 1)) : entries;
}

static inline uint32_t arbel_stride_shift(uint32_t wqe_size)
{
	return __builtin_ctz(arbel_round_up(MAX(wqe_size, ARBEL_WQE_MIN_STRIDE)));
}

static inline uint32_t arbel_recv_wqe_size(uint32_t sges)
{
	return sizeof(struct arbel_wqe_header) + sges * sizeof(struct arbel_data_segment);
}

static inline struct arbel_wqe_header *arbel_wqe(const struct arbel_wq *wq, uint32_t counter)
{
	return wq->wqes + ((counter & wq->mask) << wq->stride_shift);
}

static inline struct arbel_wqe_header *arbel_srq_wqe(const struct arbel_srq *srq, uint32_t index)
{
	return srq->memory.buf.memory + (index << srq->stride_shift);
}

static inline struct arbel_cqe *arbel_cqe(const struct arbel_cq *cq, uint32_t counter)
{
	return (struct arbel_cqe *)cq->memory.buf.memory + (counter & cq->mask);
}

/* If so, the rest of the entry may be read after udma_from_device_barrier(). */
static inline bool arbel_cqe_ready(const struct arbel_cqe *cqe)
{
	return !(*(const volatile uint8_t *)&cqe->owner & ARBEL_OWNER_HARDWARE);
}

/* memory.c */
struct ibv_mr *arbel_reg_mr(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
			    int access);
int arbel_queue_memory_alloc(struct arbel_queue_memory *memory, struct weft_pd *allocator,
			     uint64_t resource, size_t size, struct ibv_pd *pd);
void arbel_queue_memory_free(struct arbel_queue_memory *memory);
int arbel_dbrecs_create(struct arbel_dbrec_table *table, size_t bytes);
void arbel_dbrecs_destroy(struct arbel_dbrec_table *table);
struct arbel_dbrec *arbel_dbrec_alloc(struct arbel_context *context, enum arbel_dbrec_type type,
				      __u32 *index, __u64 *page);
void arbel_dbrec_set_queue(struct arbel_dbrec *record, enum arbel_dbrec_type type, uint32_t number);
void arbel_dbrec_free(struct arbel_context *context, struct arbel_dbrec *record);

/* ah.c */
struct ibv_ah *arbel_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr);
int arbel_destroy_ah(struct ibv_ah *ah);

/* cq.c */
struct ibv_cq_ex *arbel_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr);
struct ibv_cq *arbel_create_cq(struct ibv_context *context, int entries,
			       struct ibv_comp_channel *channel, int vector);
int arbel_resize_cq(struct ibv_cq *cq, int entries);
int arbel_destroy_cq(struct ibv_cq *cq);
int arbel_req_notify_cq(struct ibv_cq *cq, int solicited_only);
void arbel_cq_event(struct ibv_cq *cq);

/* poll.c */
int arbel_poll_locked(struct weft_cq *cq, int count, struct ibv_wc *wc);
int arbel_poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *wc);
void arbel_cq_clean(struct arbel_qp *qp, struct arbel_wq *wq);

/* qp.c */
struct ibv_qp *arbel_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);
int arbel_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask);
int arbel_destroy_qp(struct ibv_qp *qp);

/* srq.c */
struct ibv_srq *arbel_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr);
int arbel_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask);
int arbel_destroy_srq(struct ibv_srq *srq);
bool arbel_srq_retire(struct arbel_srq *srq, uint32_t address, uint64_t *wr_id);

/* post.c */
int arbel_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
int arbel_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
int arbel_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);

/* batch.c */
void arbel_enable_batches(struct arbel_qp *qp);

#pragma GCC visibility pop

/* Its address is not null in a program that has libfabric. */
void fi_getinfo(void);
#pragma weak fi_getinfo

#endif
