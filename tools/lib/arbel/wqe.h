/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Writing WQEs, for both ways of posting. The arbel_put_*() functions return the end of what they
 * wrote, or NULL for a bad request.
 */
#ifndef WEFT_ARBEL_WQE_H
#define WEFT_ARBEL_WQE_H

#include <asm/byteorder.h>

#include "arbel.h"

#define ARBEL_MAX_SGE_LENGTH BIT(31)

static const __be32 arbel_opcodes[] = {
	[IBV_WR_RDMA_WRITE] = __cpu_to_be32(ARBEL_WQE_WRITE),
	[IBV_WR_RDMA_WRITE_WITH_IMM] = __cpu_to_be32(ARBEL_WQE_WRITE_IMM),
	[IBV_WR_SEND] = __cpu_to_be32(ARBEL_WQE_SEND),
	[IBV_WR_SEND_WITH_IMM] = __cpu_to_be32(ARBEL_WQE_SEND_IMM),
	[IBV_WR_RDMA_READ] = __cpu_to_be32(ARBEL_WQE_READ),
	[IBV_WR_ATOMIC_CMP_AND_SWP] = __cpu_to_be32(ARBEL_WQE_CMP_SWAP),
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = __cpu_to_be32(ARBEL_WQE_FETCH_ADD),
};

#define ARBEL_SEND_FLAGS (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED)

/* What a request's flags put in its own header, and in the link to it. */
struct arbel_flags {
	__be32 header;
	__be32 link;
};

#define ARBEL_FLAGS(flags)                                                         \
	{ __cpu_to_be32(ARBEL_WQE_ALWAYS_SET |                                     \
			((flags) & IBV_SEND_SIGNALED ? ARBEL_WQE_SIGNALED : 0) |   \
			((flags) & IBV_SEND_SOLICITED ? ARBEL_WQE_SOLICITED : 0)), \
	  __cpu_to_be32(ARBEL_NEXT_RUNG | ((flags) & IBV_SEND_FENCE ? ARBEL_NEXT_FENCE : 0)) }

static const struct arbel_flags arbel_flags[ARBEL_SEND_FLAGS + 1] = {
	ARBEL_FLAGS(0), ARBEL_FLAGS(1), ARBEL_FLAGS(2), ARBEL_FLAGS(3),
	ARBEL_FLAGS(4), ARBEL_FLAGS(5), ARBEL_FLAGS(6), ARBEL_FLAGS(7),
};

/* Leaves the link alone, which belongs to the next request. Other opcodes ignore @immediate. */
static inline void *arbel_put_header(struct arbel_wqe_header *wqe, unsigned int flags,
				     __be32 immediate)
{
	wqe->flags = arbel_flags[flags & ARBEL_SEND_FLAGS].header;
	wqe->immediate = immediate;
	return wqe + 1;
}

static inline void *arbel_put_remote(struct arbel_remote_segment *segment, uint64_t address,
				     uint32_t rkey)
{
	segment->address = htobe64(address);
	segment->rkey = htobe32(rkey);
	segment->reserved = 0;
	return segment + 1;
}

static inline void *arbel_put_atomic(struct arbel_atomic_segment *segment,
				     enum ibv_wr_opcode opcode, uint64_t compare_add, uint64_t swap)
{
	bool swaps = opcode == IBV_WR_ATOMIC_CMP_AND_SWP;

	segment->swap_add = htobe64(swaps ? swap : compare_add);
	segment->compare = htobe64(swaps ? compare_add : 0);
	return segment + 1;
}

static inline void *arbel_put_datagram(struct arbel_ud_segment *segment, struct ibv_ah *ah,
				       uint32_t qpn, uint32_t qkey)
{
	segment->av = to_ah(ah)->av;
	segment->remote_qpn = htobe32(qpn);
	segment->qkey = htobe32(qkey);
	memset(segment->reserved, 0, sizeof(segment->reserved));
	return segment + 1;
}

static inline void *arbel_put_sge(struct arbel_data_segment *segment, const struct ibv_sge *sge,
				  uint32_t length)
{
	segment->length = htobe32(length);
	segment->lkey = htobe32(sge->lkey);
	segment->address = htobe64(sge->addr);
	return segment + 1;
}

/* Every WQE has room for such a list, and it needs none of the care of arbel_put_sges(). */
static inline bool arbel_is_one_sge(const struct ibv_sge *list, size_t count)
{
	return likely(count == 1 && (int32_t)list->length > 0);
}

static inline void *arbel_put_sges(struct arbel_data_segment *segment, const struct ibv_sge *sge,
				   size_t count, uint32_t max_sge)
{
	if (count > max_sge)
		return NULL;
	for (; count; count--, sge++) {
		if (sge->length > ARBEL_MAX_SGE_LENGTH)
			return NULL;
		/* To the device a length of zero means 2 GiB, so empty entries are left out. */
		if (sge->length)
			segment = arbel_put_sge(segment, sge, sge->length & ARBEL_DATA_LENGTH);
	}
	return segment;
}

/* Adds a piece to the @total bytes that @segment has. Returns false if there is no room for it. */
static inline bool arbel_add_inline(const struct arbel_qp *qp, struct arbel_inline_segment *segment,
				    uint32_t *total, const void *data, size_t length)
{
	if (length > qp->core.cap.max_inline_data - *total)
		return false;
	if (length)
		memcpy(segment->data + *total, data, length);
	*total += length;
	return true;
}

static inline void *arbel_put_inline_length(struct arbel_inline_segment *segment, uint32_t total)
{
	if (!total)
		return segment;
	segment->length = htobe32(ARBEL_DATA_INLINE | total);
	return (void *)segment + roundup(sizeof(*segment) + total, ARBEL_WQE_UNIT);
}

static inline struct arbel_link arbel_describe(const void *wqe, const void *end,
					       enum ibv_wr_opcode opcode, unsigned int flags)
{
	return (struct arbel_link){
		.opcode = arbel_opcodes[opcode],
		.size = htobe32((end - wqe) >> ARBEL_WQE_UNIT_SHIFT) |
			arbel_flags[flags & ARBEL_SEND_FLAGS].link,
	};
}

/* Even the first of a list is linked to, since retransmission walks the chain. */
static inline void arbel_set_link(struct arbel_wqe_header *previous, struct arbel_link link)
{
	arbel_store(&previous->next, (previous->next & htobe32(ARBEL_NEXT_ADDRESS)) | link.opcode);
	/* The size makes the link valid, and the device may be reading that WQE now. */
	udma_ordering_write_barrier();
	arbel_store(&previous->next_size, link.size);
}

/* The value of the head at which the queue is full. */
static inline uint32_t arbel_wq_limit(struct arbel_wq *wq)
{
	/* Pairs with the poller's release, before which it has read the wr_ids. */
	return atomic_load_explicit(&wq->tail, memory_order_acquire) + wq->size;
}

static inline uint32_t arbel_wq_head(struct arbel_wq *wq)
{
	return atomic_load_explicit(&wq->head, memory_order_relaxed);
}

/* Receives need no more than this: the device reads the record when a packet needs a buffer. */
static inline void arbel_wq_publish(struct arbel_wq *wq, uint32_t head)
{
	/* A poller must know of a request before it can find its completion. */
	atomic_store_explicit(&wq->head, head, memory_order_release);
	/* The device may act on the record alone, so the WQEs must be there first. */
	udma_to_device_barrier();
	arbel_store(&wq->record->counter, htobe32(head & ARBEL_DBREC_WQE_COUNTER));
}

/* Submits 1 to ARBEL_SEND_DB_MAX_COUNT requests. The doorbell describes only the first. */
static __always_inline void arbel_ring_sq(struct arbel_qp *qp, uint32_t first, uint32_t head)
{
	const struct arbel_wqe_header *link = arbel_wqe(&qp->sq, first - 1);
	uint32_t opcode = FIELD_GET(ARBEL_NEXT_OPCODE, be32toh(link->next));
	uint32_t size = be32toh(link->next_size);

	arbel_wq_publish(&qp->sq, head);
	arbel_ring_doorbell(qp->doorbell,
			    FIELD_PREP(ARBEL_SEND_DB_COUNT, head - first) |
				    FIELD_PREP(ARBEL_SEND_DB_FIRST, first) |
				    (size & ARBEL_NEXT_FENCE ? ARBEL_SEND_DB_FENCE : 0) | opcode,
			    FIELD_PREP(ARBEL_SEND_DB_QPN, qp->core.verbs.qp.qp_num) |
				    (size & ARBEL_NEXT_SIZE));
	/* A lock does not order MMIO, and the device needs the doorbells of a queue in turn. */
	mmio_flush_writes();
}

#endif
