// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The receives of a QP's queue or of its SRQ. A program posts straight into
 * these rings and can change any of it at any time, so each field is read once
 * and checked.
 */
#include "qp.h"

int hfi_rq_create(struct hfi_rq *rq, u32 max_wr, u32 max_sge, struct ib_udata *udata)
{
	struct hfi_ring *ring = hfi_ring_create(max_wr, hfi_rwqe_size(max_sge), udata);
	int err;

	if (!ring)
		return -ENOMEM;
	err = hfi_ring_respond(ring, udata);
	if (err) {
		hfi_ring_destroy(ring);
		return err;
	}
	rq->max_sge = max_sge;
	rq->ring = ring;
	return 0;
}

/* Once it is closed, whatever was posted is in the ring. Interrupts must be off. */
void hfi_rq_set_open(struct hfi_rq *rq, bool open)
{
	spin_lock(&rq->post_lock);
	rq->open = open && rq->ring;
	spin_unlock(&rq->post_lock);
}

static_assert(sizeof(struct rvt_wqe_sge) == sizeof(struct ib_sge) &&
	      offsetof(struct rvt_wqe_sge, lkey) == offsetof(struct ib_sge, lkey));

static __always_inline void hfi_rwqe_set_sge(struct rvt_rwqe *wqe, const struct ib_recv_wr *wr,
					     u32 index)
{
	memcpy(&wqe->sg_list[index], &wr->sg_list[index], sizeof(*wr->sg_list));
}

/* Returns the first request that does not fit, or NULL. */
static __always_inline const struct ib_recv_wr *hfi_rq_fill(const struct hfi_rq *rq,
							    const struct ib_recv_wr *wr)
{
	const struct hfi_ring *ring = rq->ring;

	for (; wr; wr = wr->next) {
		struct rvt_cq_wc *shared = ring->shared;
		u32 head = shared->head.val, count = wr->num_sge;
		struct rvt_rwqe *wqe = hfi_ring_entry(ring, head);

		head = hfi_ring_next(ring, head);
		/* Pairs with hfi_rq_pop(), which has done with the entries before the tail. */
		if (unlikely(head == smp_load_acquire(&shared->tail.val) || count > rq->max_sge))
			break;
		wqe->wr_id = wr->wr_id;
		wqe->num_sge = count;
		/* Most receives have one SGE, for which a loop costs more than the copy. */
		if (likely(count == 1))
			hfi_rwqe_set_sge(wqe, wr, 0);
		else
			while (count--)
				hfi_rwqe_set_sge(wqe, wr, count);
		/* Pairs with hfi_ring_count(). */
		smp_store_release(&shared->head.val, head);
	}
	return wr;
}

/* For the kernel's consumers alone. Returns the first request that was not posted, or NULL. */
static __always_inline const struct ib_recv_wr *hfi_rq_post(struct hfi_rq *rq,
							    const struct ib_recv_wr *wr)
{
	unsigned long flags;

	spin_lock_irqsave(&rq->post_lock, flags);
	if (likely(rq->open))
		wr = hfi_rq_fill(rq, wr);
	spin_unlock_irqrestore(&rq->post_lock, flags);
	return wr;
}

static void hfi_rq_pop(const struct hfi_ring *ring, u32 tail)
{
	/* The poster may reuse the entry as soon as it sees this. */
	smp_store_release(&ring->shared->tail.val, hfi_ring_next(ring, tail));
}

/* Takes the oldest receive of @rq, and says how many are @left. */
static enum hfi_resp_status hfi_rq_take_from(struct hfi_responder *resp, const struct hfi_rq *rq,
					     u32 *left)
{
	u32 tail, waiting = hfi_ring_count(rq->ring, &tail);
	const struct rvt_rwqe *wqe;
	u64 capacity = 0;
	u8 count;

	if (!waiting)
		return HFI_RESP_RNR;
	wqe = hfi_ring_entry(rq->ring, tail);
	count = READ_ONCE(wqe->num_sge);
	for (u32 i = 0; i < min_t(u32, count, rq->max_sge); i++) {
		resp->sges[i].addr = READ_ONCE(wqe->sg_list[i].addr);
		resp->sges[i].length = READ_ONCE(wqe->sg_list[i].length);
		resp->sges[i].key = READ_ONCE(wqe->sg_list[i].lkey);
		capacity += resp->sges[i].length;
	}
	resp->capacity = min_t(u64, capacity, HFI_MAX_MESSAGE);
	resp->wr_id = READ_ONCE(wqe->wr_id);
	resp->has_wqe = true;
	hfi_rq_pop(rq->ring, tail);

	*left = waiting - 1;
	return count > rq->max_sge ? HFI_RESP_MALFORMED_WQE : HFI_RESP_OK;
}

/* Gives the QP a receive, unless it still has the one of a message that was dropped. */
enum hfi_resp_status hfi_rq_take(struct hfi_qp *qp)
{
	enum hfi_resp_status status;
	struct hfi_srq *srq;
	u32 left = U32_MAX;

	if (qp->resp.has_wqe)
		return HFI_RESP_OK;
	if (qp->rq.ring)
		return hfi_rq_take_from(&qp->resp, &qp->rq, &left);

	srq = to_hfi_srq(qp->ibqp->srq);
	spin_lock(&srq->lock);
	status = hfi_rq_take_from(&qp->resp, &srq->rq, &left);
	if (left < srq->limit) {
		srq->limit = 0;
		hfi_qp_event(qp, IB_EVENT_SRQ_LIMIT_REACHED);
	}
	spin_unlock(&srq->lock);
	return status;
}

/* Stores into the receive that the QP has taken, which must have room. */
bool hfi_rq_write(struct hfi_qp *qp, u32 offset, const void *data, u32 length)
{
	struct hfi_sge_cursor cursor = {
		.pd = qp->rq.ring ? qp->ibqp->pd : qp->ibqp->srq->pd,
		.access = IB_ACCESS_LOCAL_WRITE,
		.sge = qp->resp.sges,
		.offset = offset,
	};

	return hfi_sge_write(&cursor, data, length);
}

/* Completes the QP's receive, adding to @wc what the message's last packet says. */
void hfi_rq_complete(struct hfi_qp *qp, const struct hfi_rx *rx, struct ib_wc *wc)
{
	wc->wr_id = qp->resp.wr_id;
	wc->opcode = rx->mask & HFI_WRITE ? IB_WC_RECV_RDMA_WITH_IMM : IB_WC_RECV;
	wc->slid = ib_get_slid(rx->hdr);
	wc->sl = ib_get_sl(rx->hdr);
	wc->port_num = qp->ibport->port->num;
	if (rx->mask & HFI_IMMDT) {
		wc->wc_flags |= IB_WC_WITH_IMM;
		wc->ex.imm_data = rx->immediate;
	} else if (rx->mask & HFI_IETH) {
		wc->wc_flags |= IB_WC_WITH_INVALIDATE;
		wc->ex.invalidate_rkey = be32_to_cpu(rx->immediate);
	}
	qp->resp.has_wqe = false;
	hfi_qp_complete(qp, qp->ibqp->recv_cq, wc, ib_bth_is_solicited(rx->ohdr));
}

static void hfi_rq_fail(struct hfi_qp *qp, u64 wr_id, enum ib_wc_status status)
{
	struct ib_wc wc = { .wr_id = wr_id, .status = status, .opcode = IB_WC_RECV };

	hfi_qp_complete(qp, qp->ibqp->recv_cq, &wc, false);
}

/* Ends the receive that was taken with @taken_status. Returns how many others were flushed. */
u32 hfi_rq_flush(struct hfi_qp *qp, enum ib_wc_status taken_status)
{
	const struct hfi_ring *ring = qp->rq.ring;
	u32 tail, count = ring ? hfi_ring_count(ring, &tail) : 0;

	if (qp->resp.has_wqe) {
		qp->resp.has_wqe = false;
		hfi_rq_fail(qp, qp->resp.wr_id, taken_status);
	}
	for (u32 i = 0; i < count; i++, tail = hfi_ring_next(ring, tail)) {
		const struct rvt_rwqe *wqe = hfi_ring_entry(ring, tail);
		u64 wr_id = READ_ONCE(wqe->wr_id);

		hfi_rq_pop(ring, tail);
		hfi_rq_fail(qp, wr_id, IB_WC_WR_FLUSH_ERR);
	}
	return count;
}

/* Flushes the requests from @wr on if the QP has failed, and otherwise says what is wrong. */
static noinline int hfi_qp_refuse_recv(struct hfi_qp *qp, const struct ib_recv_wr *wr,
				       const struct ib_recv_wr **bad)
{
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&qp->lock, flags);
	for (; wr && !err; wr = wr->next) {
		if (!qp->rq.ring || qp->state == IB_QPS_RESET || (u32)wr->num_sge > qp->rq.max_sge)
			err = -EINVAL;
		else if (qp->state != IB_QPS_ERR)
			err = -ENOMEM;
		else
			hfi_rq_fail(qp, wr->wr_id, IB_WC_WR_FLUSH_ERR);
		if (err)
			*bad = wr;
	}
	spin_unlock_irqrestore(&qp->lock, flags);
	return err;
}

int hfi_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct hfi_qp *qp = to_hfi_qp(ibqp);

	wr = hfi_rq_post(&qp->rq, wr);
	return likely(!wr) ? 0 : hfi_qp_refuse_recv(qp, wr, bad);
}

int hfi_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		      const struct ib_recv_wr **bad)
{
	struct hfi_rq *rq = &to_hfi_srq(ibsrq)->rq;

	wr = hfi_rq_post(rq, wr);
	if (likely(!wr))
		return 0;
	*bad = wr;
	return (u32)wr->num_sge > rq->max_sge ? -EINVAL : -ENOMEM;
}
