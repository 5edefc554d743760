/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Building work requests in their slots, for ibv_post_send() and for ibv_wr_*() alike. The caller
 * holds the queue's lock. Nothing counts as posted before ionic_wq_commit().
 */
#ifndef WEFT_IONIC_WQE_H
#define WEFT_IONIC_WQE_H

#include "ionic.h"

#define ATOMIC_SIZE 8
#define IONIC_SEND_FLAGS (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED | IBV_SEND_INLINE)

static inline uint32_t ionic_wq_head(struct ionic_wq *wq)
{
	return atomic_load_explicit(&wq->head, memory_order_relaxed);
}

static inline bool ionic_wq_has_room(struct ionic_wq *wq, uint32_t head)
{
	/* Pairs with the poller's store: a slot is reused only after its request has been read. */
	uint32_t outstanding = head - atomic_load_explicit(&wq->tail, memory_order_acquire);

	return likely(outstanding < wq->cq_credits) || ionic_wq_take_credit(wq);
}

/* Posts everything before @head. */
static inline void ionic_wq_commit(struct ionic_wq *wq, uint32_t head)
{
	uint32_t from = ionic_wq_head(wq);

	if (unlikely(head == from))
		return;
	/* The poller must know of a request before the device does, or it rejects the completion. */
	atomic_store_explicit(&wq->head, head, memory_order_release);

	if (wq->cmb) {
		ionic_cmb_push(wq, from, head);
	} else {
		/* The device reads the slots as soon as it is told. */
		udma_to_device_barrier();
		ionic_ring_doorbell(&wq->ring, IONIC_DB_RING_INDEX, head);
	}
	if (unlikely(atomic_load_explicit(&wq->failed, memory_order_relaxed))) {
		ionic_flush_schedule(wq);
		ionic_flush_notify(wq->cq_ring->cq);
	}
}

static inline struct ionic_wqe *ionic_wqe_clear(struct ionic_wq *wq, uint32_t head)
{
	struct ionic_wqe *wqe = ionic_ring_slot(&wq->ring, head);

	/* The device reads the rest of a longer slot only as far as this part says. */
	*wqe = (struct ionic_wqe){ .index = htole64(head & wq->ring.mask) };
	return wqe;
}

static inline struct ionic_request *ionic_request_at(struct ionic_wq *wq, uint32_t head)
{
	return &wq->requests[head & wq->ring.mask];
}

/* Starts a send request that has no data yet. */
static inline struct ionic_wqe *ionic_wqe_begin(struct ionic_qp *qp, uint32_t head,
						const struct ionic_operation *operation,
						uint64_t wr_id, unsigned int send_flags)
{
	/* Indexed by ibv_send_flags. */
	static const uint8_t wqe_flags[] = {
		0,
		IONIC_WQE_FENCE,
		IONIC_WQE_SIGNALED,
		IONIC_WQE_SIGNALED | IONIC_WQE_FENCE,
		IONIC_WQE_SOLICITED,
		IONIC_WQE_SOLICITED | IONIC_WQE_FENCE,
		IONIC_WQE_SOLICITED | IONIC_WQE_SIGNALED,
		IONIC_WQE_SOLICITED | IONIC_WQE_SIGNALED | IONIC_WQE_FENCE,
	};
	struct ionic_wq *sq = &qp->queues[IONIC_SEND];
	uint16_t color = ionic_ring_color(&sq->ring, head) ? IONIC_WQE_COLOR : 0;
	struct ionic_request *request = ionic_request_at(sq, head);
	/* The slot before is never reused while this one is free, so abandoning one loses no count. */
	uint16_t msn = ionic_request_at(sq, head - 1)->msn;
	struct ionic_wqe *wqe = ionic_wqe_clear(sq, head);

	send_flags = (send_flags & operation->send_flags) | qp->forced_flags;
	wqe->opcode = operation->opcode;
	wqe->flags = htobe16(wqe_flags[send_flags] | color);

	request->wr_id = wr_id;
	request->length = 0;
	request->msn = msn + operation->counted;
	request->wc_opcode = operation->wc_opcode;
	request->flags = operation->counted | (send_flags & IONIC_SIGNALED);
	return wqe;
}

static inline void ionic_put_sge(struct ionic_sge *sge, uint64_t address, uint32_t length,
				 uint32_t key)
{
	sge->address = htobe64(address);
	sge->length = htobe32(length);
	sge->key = htobe32(key);
}

int64_t ionic_put_long_list(const struct ionic_wq *wq, struct ionic_wqe *wqe,
			    const struct ibv_sge *list, size_t count);

/* Returns the length of the list, or a negative number if it is not valid. */
static inline int64_t ionic_put_list(const struct ionic_wq *wq, struct ionic_wqe *wqe,
				     const struct ibv_sge *list, size_t count)
{
	if (count != 1)
		return ionic_put_long_list(wq, wqe, list, count);
	wqe->sge_count = 1;
	ionic_put_sge(wqe->transfer.payload.sges, list->addr, list->length, list->lkey);
	return likely(list->length <= IONIC_MAX_MESSAGE) ? (int64_t)list->length : -1;
}

/* Appends to the @length bytes of inline data so far. Returns the new length, or a negative one. */
static inline int64_t ionic_put_inline(const struct ionic_wq *sq, struct ionic_wqe *wqe,
				       int64_t length, const void *data, size_t size)
{
	if (unlikely(length < 0 || size > (size_t)(sq->max_inline - length)))
		return -1;
	if (size)
		memcpy((void *)wqe + IONIC_WQE_PAYLOAD_OFFSET + length, data, size);
	return length + size;
}

/* Takes the result of one of the two above. */
static inline int ionic_put_length(struct ionic_wqe *wqe, struct ionic_request *request,
				   int64_t length)
{
	wqe->transfer.length = htobe32(length);
	request->length = length;
	return unlikely(length < 0) ? EINVAL : 0;
}

static inline void ionic_put_remote(struct ionic_wqe *wqe, uint64_t address, uint32_t key)
{
	wqe->transfer.remote.address = htobe64(address);
	wqe->transfer.remote.key = htobe32(key);
}

static inline int ionic_put_destination(struct ionic_wqe *wqe, struct ibv_ah *ah, uint32_t qpn,
					uint32_t qkey)
{
	if (unlikely(!ah))
		return EINVAL;
	wqe->transfer.datagram.ah = container_of(ah, struct ionic_ah, verbs)->number;
	wqe->transfer.datagram.qpn = htobe32(qpn);
	wqe->transfer.datagram.qkey = htobe32(qkey);
	return 0;
}

static inline void ionic_put_atomic(struct ionic_wqe *wqe, uint64_t address, uint32_t key,
				    uint64_t swap_add, uint64_t compare)
{
	wqe->atomic.address = htobe64(address);
	wqe->atomic.key = htobe32(key);
	wqe->atomic.swap_add = htobe64(swap_add);
	wqe->atomic.compare = htobe64(compare);
}

/* Where an atomic leaves the old value. */
static inline int ionic_put_result(const struct ionic_qp *qp, struct ionic_wqe *wqe,
				   struct ionic_request *request, const struct ibv_sge *list,
				   size_t count)
{
	if (unlikely(count != 1 || list->length != ATOMIC_SIZE))
		return EINVAL;

	request->length = ATOMIC_SIZE;
	wqe->sge_count = 1;
	if (qp->version == 1) {
		wqe->atomic.local.v1.sge = (struct ionic_sge){
			.address = htobe64(list->addr),
			.length = htobe32(ATOMIC_SIZE),
			.key = htobe32(list->lkey),
		};
	} else {
		wqe->atomic.local.v2.address = htobe64(list->addr);
		wqe->atomic.local.v2.key = htobe32(list->lkey);
	}
	return 0;
}

int ionic_put_bind(struct ionic_wqe *wqe, const struct ibv_mw *mw, enum ibv_mw_type type,
		   uint32_t new_key, const struct ibv_mw_bind_info *info);

#endif
