// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The receives of a QP's queue or of its SRQ. A program posts straight into
 * these rings and can change any of it at any time, so each field is read once
 * and checked.
 */
#include "transport.h"

/* One of rdmavt's receive rings, whose consumer's lock is held. */
struct hfi_ring {
	struct rvt_rq *rq;
	u32 *shared_tail;
	u32 head;
	u32 tail;
};

static struct hfi_ring hfi_ring_open(struct rvt_rq *rq, bool mapped)
{
	u32 *shared_head = mapped ? &rq->wq->head.val : &rq->kwq->head;
	struct hfi_ring ring = {
		.rq = rq,
		.shared_tail = mapped ? &rq->wq->tail.val : &rq->kwq->tail,
	};

	/* Pairs with the poster's release, so that the entries before the head are complete. */
	ring.head = smp_load_acquire(shared_head);
	ring.tail = READ_ONCE(*ring.shared_tail);
	/* Whoever spoils the indexes has an empty queue. */
	if (ring.head >= rq->size || ring.tail >= rq->size)
		ring.head = ring.tail;
	return ring;
}

static u32 hfi_ring_count(const struct hfi_ring *ring)
{
	return rvt_get_rq_count(ring->rq, ring->head, ring->tail);
}

static void hfi_ring_pop(struct hfi_ring *ring)
{
	if (++ring->tail == ring->rq->size)
		ring->tail = 0;
	/* The poster may reuse the entry as soon as it sees this. */
	smp_store_release(ring->shared_tail, ring->tail);
}

static enum hfi_verdict hfi_copy_receive(struct hfi_qp *qp, const struct hfi_ring *ring)
{
	const struct rvt_rwqe *entry = rvt_get_rwqe_ptr(ring->rq, ring->tail);
	struct hfi_message *message = &qp->message;
	u8 count = READ_ONCE(entry->num_sge);
	u64 capacity = 0;

	/* With these two, rdmavt completes the receive if the QP fails. */
	qp->rvt.r_wr_id = READ_ONCE(entry->wr_id);
	set_bit(RVT_R_WRID_VALID, &qp->rvt.r_aflags);
	message->capacity = 0;
	if (count > ring->rq->max_sge)
		return HFI_RECEIVE_FAULTY;

	for (u32 i = 0; i < count; i++) {
		message->segments[i].addr = READ_ONCE(entry->sg_list[i].addr);
		message->segments[i].length = READ_ONCE(entry->sg_list[i].length);
		message->segments[i].key = READ_ONCE(entry->sg_list[i].lkey);
		capacity += message->segments[i].length;
	}
	message->capacity = min_t(u64, capacity, HFI_MAX_MESSAGE);
	return HFI_ACCEPTED;
}

/* Gives the QP a receive, unless it still has the one of a message that was dropped. */
enum hfi_verdict hfi_rq_take(struct hfi_qp *qp)
{
	struct rvt_srq *srq = qp->rvt.ibqp.srq ? ibsrq_to_rvtsrq(qp->rvt.ibqp.srq) : NULL;
	struct rvt_rq *rq = srq ? &srq->rq : &qp->rvt.r_rq;
	enum hfi_verdict verdict = HFI_NO_RECEIVE;
	bool below_limit = false;
	struct hfi_ring ring;

	if (test_bit(RVT_R_WRID_VALID, &qp->rvt.r_aflags))
		return HFI_ACCEPTED;

	spin_lock(&rq->kwq->c_lock);
	ring = hfi_ring_open(rq, srq ? srq->ip : qp->rvt.ip);
	if (hfi_ring_count(&ring)) {
		verdict = hfi_copy_receive(qp, &ring);
		hfi_ring_pop(&ring);
		below_limit = srq && hfi_ring_count(&ring) < srq->limit;
		if (below_limit)
			srq->limit = 0;
	}
	spin_unlock(&rq->kwq->c_lock);

	if (below_limit)
		weft_srq_event(&srq->ibsrq, IB_EVENT_SRQ_LIMIT_REACHED);
	return verdict;
}

struct hfi_span hfi_rq_span(struct hfi_qp *qp, u32 offset)
{
	struct ib_qp *ibqp = &qp->rvt.ibqp;

	return (struct hfi_span){
		.pd = ibqp->srq ? ibqp->srq->pd : ibqp->pd,
		.access = IB_ACCESS_LOCAL_WRITE,
		.segment = qp->message.segments,
		.offset = offset,
	};
}

/* Completes the QP's receive, adding to @wc what the message's last packet says. */
void hfi_rq_complete(struct hfi_qp *qp, const struct hfi_headers *h, struct ib_wc *wc)
{
	wc->wr_id = qp->rvt.r_wr_id;
	wc->opcode = h->traits & HFI_WRITE ? IB_WC_RECV_RDMA_WITH_IMM : IB_WC_RECV;
	wc->slid = h->slid;
	wc->sl = h->sl;
	wc->port_num = qp->rvt.port_num;
	if (h->traits & HFI_IMMEDIATE) {
		wc->wc_flags |= IB_WC_WITH_IMM;
		wc->ex.imm_data = h->immediate;
	} else if (h->traits & HFI_INVALIDATE) {
		wc->wc_flags |= IB_WC_WITH_INVALIDATE;
		wc->ex.invalidate_rkey = be32_to_cpu(h->immediate);
	}
	clear_bit(RVT_R_WRID_VALID, &qp->rvt.r_aflags);
	hfi_qp_complete(qp, qp->rvt.ibqp.recv_cq, wc, h->solicited);
}

/* Flushes the receives of the QP's own queue, or merely drops them. Returns how many. */
u32 hfi_rq_empty(struct hfi_qp *qp, bool complete)
{
	struct ib_qp *ibqp = &qp->rvt.ibqp;
	struct ib_wc wc = { .status = IB_WC_WR_FLUSH_ERR, .opcode = IB_WC_RECV, .qp = ibqp };
	struct rvt_rq *rq = &qp->rvt.r_rq;
	struct hfi_ring ring;
	u32 count;

	if (ibqp->srq)
		return 0;
	spin_lock(&rq->kwq->c_lock);
	ring = hfi_ring_open(rq, qp->rvt.ip);
	count = hfi_ring_count(&ring);
	for (u32 i = 0; i < count; i++) {
		wc.wr_id = READ_ONCE(rvt_get_rwqe_ptr(rq, ring.tail)->wr_id);
		hfi_ring_pop(&ring);
		if (complete)
			rvt_cq_enter(ibcq_to_rvtcq(ibqp->recv_cq), &wc, true);
	}
	spin_unlock(&rq->kwq->c_lock);
	return count;
}

/* Adds what it can of a list to a ring of the kernel's, and returns the rest. Needs p_lock. */
static const struct ib_recv_wr *hfi_ring_fill(struct rvt_rq *rq, const struct ib_recv_wr *wr)
{
	/* Pairs with hfi_ring_pop(), which has done with the entries before the tail. */
	u32 last = (smp_load_acquire(&rq->kwq->tail) ?: rq->size) - 1, head = rq->kwq->head;

	for (; wr && head != last && (u32)wr->num_sge <= rq->max_sge; wr = wr->next) {
		struct rvt_rwqe *entry = rvt_get_rwqe_ptr(rq, head);
		const struct ib_sge *sge = wr->sg_list;
		struct rvt_wqe_sge *to = entry->sg_list;
		int left = wr->num_sge;

		entry->wr_id = wr->wr_id;
		for (entry->num_sge = left; left; left--, sge++)
			*to++ = (struct rvt_wqe_sge){ sge->addr, sge->length, sge->lkey };
		if (++head == rq->size)
			head = 0;
	}
	/* Pairs with hfi_ring_open(). */
	smp_store_release(&rq->kwq->head, head);
	return wr;
}

static noinline void hfi_rq_flush(struct hfi_qp *qp)
{
	unsigned long flags = hfi_qp_lock(qp);

	if (qp->rvt.state == IB_QPS_ERR)
		hfi_rq_empty(qp, true);
	hfi_qp_unlock(qp, flags);
}

/* For the kernel alone. A post that races with the QP's failure is left to the sweep. */
int hfi_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct hfi_qp *qp = to_hfi_qp(ibqp_to_rvtqp(ibqp));
	struct rvt_rq *rq = &qp->rvt.r_rq;
	unsigned long flags;

	if (unlikely(ibqp->srq || READ_ONCE(qp->rvt.state) == IB_QPS_RESET)) {
		*bad = wr;
		return -EINVAL;
	}
	spin_lock_irqsave(&rq->kwq->p_lock, flags);
	wr = hfi_ring_fill(rq, wr);
	spin_unlock_irqrestore(&rq->kwq->p_lock, flags);

	if (unlikely(READ_ONCE(qp->rvt.state) == IB_QPS_ERR))
		hfi_rq_flush(qp);
	if (likely(!wr))
		return 0;
	*bad = wr;
	return (u32)wr->num_sge > rq->max_sge ? -EINVAL : -ENOMEM;
}
