// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Posting receives, to a QP or to an SRQ. */
#include "hfi.h"

static_assert(sizeof(struct rvt_wqe_sge) == sizeof(struct ibv_sge) &&
	      offsetof(struct rvt_wqe_sge, lkey) == offsetof(struct ibv_sge, lkey));

int hfi_rq_map(struct hfi_rq *rq, struct ibv_pd *pd, uint64_t offset, uint32_t max_wr,
	       uint32_t max_sge)
{
	/* An entry counts its SGEs in a byte. */
	if (max_sge > UINT8_MAX)
		return EPROTO;

	weft_spin_init(&rq->lock, weft_pd_needs_locks(to_weft_pd(pd)));
	rq->max_sge = max_sge;
	return hfi_ring_map(&rq->ring, pd->context, offset, max_wr,
			    sizeof(struct rvt_rwqe) + max_sge * sizeof(struct rvt_wqe_sge));
}

static inline struct rvt_rwqe *entry_at(const struct hfi_ring *ring, uint32_t index)
{
	return (void *)ring->rq->wq + (size_t)index * ring->stride;
}

static inline void put_header(struct rvt_rwqe *wqe, const struct ibv_recv_wr *wr, uint32_t sges)
{
	wqe->wr_id = wr->wr_id;
	wqe->num_sge = sges;
}

/* The kernel rewinds both indexes when it resets a QP, so neither can be kept here. */
static inline uint32_t load_head(const struct hfi_ring *ring)
{
	return atomic_load_explicit(&ring->rq->head, memory_order_relaxed);
}

/* Pairs with the kernel's release, before which it has done with the entries. */
static inline uint32_t load_tail(const struct hfi_ring *ring)
{
	return atomic_load_explicit(&ring->rq->tail, memory_order_acquire);
}

/* The kernel reads the entries as soon as it sees this. */
static inline void store_head(struct rvt_rwq *shared, uint32_t head)
{
	atomic_store_explicit(&shared->head, head, memory_order_release);
}

static int post_one(struct hfi_rq *rq, const struct ibv_recv_wr *wr)
{
	const struct hfi_ring *ring = &rq->ring;
	uint32_t head = load_head(ring), next = head + 1 == ring->size ? 0 : head + 1;
	uint32_t count = wr->num_sge;
	struct rvt_rwqe *wqe;

	if (head >= ring->size)
		return EIO;
	if (count > rq->max_sge)
		return EINVAL;
	if (next == load_tail(ring))
		return ENOMEM;

	wqe = entry_at(ring, head);
	put_header(wqe, wr, count);
	for (uint32_t i = 0; i < count; i++)
		memcpy(&wqe->sg_list[i], &wr->sg_list[i], sizeof(*wr->sg_list));
	store_head(ring->rq, next);
	return 0;
}

/* Posts any list, and releases the queue's lock. */
static noinline int post_rest(struct hfi_rq *rq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	int error = 0;

	for (; wr; wr = wr->next) {
		error = post_one(rq, wr);
		if (error) {
			*bad = wr;
			break;
		}
	}
	weft_spin_unlock(&rq->lock);
	return error;
}

/* Most receives have one SGE, and most lists end before the ring does. Those take no call. */
static __always_inline int post(struct hfi_rq *rq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	const struct hfi_ring *ring = &rq->ring;
	uint32_t head, end;
	void *wqe;

	weft_spin_lock(&rq->lock);
	head = load_head(ring);
	end = load_tail(ring);
	if (end <= head || end > ring->size)
		end = ring->size;
	if (unlikely(!wr || !rq->max_sge || head >= end))
		return post_rest(rq, wr, bad);

	for (wqe = entry_at(ring, head); likely(++head != end && wr->num_sge == 1);
	     wqe += ring->stride) {
		put_header(wqe, wr, 1);
		memcpy(((struct rvt_rwqe *)wqe)->sg_list, wr->sg_list, sizeof(*wr->sg_list));
		wr = wr->next;
		if (!wr) {
			store_head(ring->rq, head);
			weft_spin_unlock(&rq->lock);
			return 0;
		}
	}
	store_head(ring->rq, head - 1);
	return post_rest(rq, wr, bad);
}

int hfi_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	if (unlikely(qp->state == IBV_QPS_RESET || qp->srq)) {
		*bad = wr;
		return EINVAL;
	}
	return post(&to_qp(qp)->rq, wr, bad);
}

int hfi_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	return post(&to_srq(srq)->rq, wr, bad);
}
