// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Posting lists of work requests. Each verb takes the commonest requests in a loop that makes no
 * call, and so keeps its state in registers. It hands the rest of the list to a function for all.
 */
#include "wqe.h"

static void *put_inline(const struct arbel_qp *qp, void *segment, const struct ibv_send_wr *wr)
{
	uint32_t total = 0;

	for (const struct ibv_sge *sge = wr->sg_list; sge < wr->sg_list + wr->num_sge; sge++)
		if (!arbel_add_inline(qp, segment, &total, (void *)(uintptr_t)sge->addr,
				      sge->length))
			return NULL;
	return arbel_put_inline_length(segment, total);
}

/* Writes all that follows the header, for any request. */
static void *put_request(const struct arbel_qp *qp, void *at, const struct ibv_send_wr *wr)
{
	/* The flag means nothing on a request whose data comes back. */
	bool inlined = wr->send_flags & IBV_SEND_INLINE;

	if (!weft_qp_can(&qp->core, wr->opcode) || wr->num_sge < 0)
		return NULL;

	switch (wr->opcode) {
	case IBV_WR_SEND:
	case IBV_WR_SEND_WITH_IMM:
		if (qp->core.verbs.qp.qp_type != IBV_QPT_UD)
			break;
		if (!wr->wr.ud.ah)
			return NULL;
		at = arbel_put_datagram(at, wr->wr.ud.ah, wr->wr.ud.remote_qpn,
					wr->wr.ud.remote_qkey);
		break;
	case IBV_WR_RDMA_READ:
		inlined = false;
		fallthrough;
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		at = arbel_put_remote(at, wr->wr.rdma.remote_addr, wr->wr.rdma.rkey);
		break;
	default:
		/* The smallest WQE has room for just one place to put the old value. */
		if (wr->num_sge != 1)
			return NULL;
		inlined = false;
		at = arbel_put_remote(at, wr->wr.atomic.remote_addr, wr->wr.atomic.rkey);
		at = arbel_put_atomic(at, wr->opcode, wr->wr.atomic.compare_add,
				      wr->wr.atomic.swap);
	}

	if (inlined)
		return put_inline(qp, at, wr);
	return arbel_put_sges(at, wr->sg_list, wr->num_sge, qp->core.cap.max_send_sge);
}

/*
 * Adds requests from @list on until @head reaches @end, and moves both past them. With @plain it
 * stops at any but a send or write of one SGE on a connected QP, and otherwise at a bad one.
 */
static __always_inline void add_sends(struct arbel_qp *qp, struct ibv_send_wr **list,
				      uint32_t *head, uint32_t end, bool plain)
{
	struct arbel_wq *sq = &qp->sq;
	struct arbel_wqe_header *previous = arbel_wqe(sq, *head - 1);
	struct ibv_send_wr *wr = *list;

	do {
		struct arbel_wqe_header *wqe = arbel_wqe(sq, *head);
		const struct ibv_sge *sge = wr->sg_list;
		enum ibv_wr_opcode opcode = wr->opcode;
		unsigned int flags = wr->send_flags;
		struct arbel_link link;
		void *at;

		sq->wr_ids[*head & sq->mask] = wr->wr_id;
		at = arbel_put_header(wqe, flags, wr->imm_data);
		if (!plain) {
			at = put_request(qp, at, wr);
			if (!at)
				break;
			link = arbel_describe(wqe, at, opcode, flags);
		} else if (unlikely(flags & IBV_SEND_INLINE) ||
			   !arbel_is_one_sge(sge, wr->num_sge)) {
			break;
		} else if (opcode == IBV_WR_SEND) {
			at = arbel_put_sge(at, sge, sge->length);
			link = arbel_describe(wqe, at, IBV_WR_SEND, flags);
		} else if (opcode == IBV_WR_RDMA_WRITE) {
			at = arbel_put_remote(at, wr->wr.rdma.remote_addr, wr->wr.rdma.rkey);
			at = arbel_put_sge(at, sge, sge->length);
			link = arbel_describe(wqe, at, IBV_WR_RDMA_WRITE, flags);
		} else {
			break;
		}

		arbel_set_link(previous, link);
		previous = wqe;
		wr = wr->next;
	} while (++*head != end && wr);
	*list = wr;
}

/* How far the head can move with one doorbell. */
static inline uint32_t doorbell_limit(struct arbel_wq *sq, uint32_t first)
{
	uint32_t room = arbel_wq_limit(sq) - first;

	return first + MIN(room, ARBEL_SEND_DB_MAX_COUNT);
}

/* Posts any list, after the requests that have been added up to @head. Releases the lock. */
static noinline int send_rest(struct arbel_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad,
			      uint32_t head)
{
	int error = 0;

	while (wr) {
		uint32_t first = arbel_wq_head(&qp->sq), end = doorbell_limit(&qp->sq, first);

		if (head != end)
			add_sends(qp, &wr, &head, end, false);
		/* A bad request further down the list is met again, as the first of the next turn. */
		if (head == first) {
			error = head == end ? ENOMEM : EINVAL;
			*bad = wr;
			break;
		}
		arbel_ring_sq(qp, first, head);
	}
	weft_spin_unlock(&qp->sq.lock);
	return error;
}

int arbel_post_send(struct ibv_qp *ibqp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	struct arbel_qp *qp = to_qp(ibqp);
	uint32_t head, end;

	/* The device would ignore the doorbell, and disagree with our counter ever after. */
	if (unlikely(ibqp->state < IBV_QPS_RTS)) {
		*bad = wr;
		return EINVAL;
	}

	weft_spin_lock(&qp->sq.lock);
	head = arbel_wq_head(&qp->sq);
	end = doorbell_limit(&qp->sq, head);
	if (unlikely(!wr || head == end || ibqp->qp_type == IBV_QPT_UD))
		return send_rest(qp, wr, bad, head);
	add_sends(qp, &wr, &head, end, true);
	if (unlikely(wr))
		return send_rest(qp, wr, bad, head);

	arbel_ring_sq(qp, arbel_wq_head(&qp->sq), head);
	weft_spin_unlock(&qp->sq.lock);
	return 0;
}

/* The device reads on to the end of the stride unless it meets this. */
static inline void end_scatter(struct arbel_data_segment *end)
{
	*end = (struct arbel_data_segment){ .lkey = htobe32(ARBEL_LKEY_END) };
}

static inline void put_one_sge(struct arbel_wqe_header *wqe, const struct ibv_sge *sge)
{
	end_scatter(arbel_put_sge((void *)(wqe + 1), sge, sge->length));
}

static inline bool put_scatter(struct arbel_wqe_header *wqe, uint32_t stride_shift,
			       uint32_t max_sge, const struct ibv_recv_wr *wr)
{
	void *end = arbel_put_sges((void *)(wqe + 1), wr->sg_list, wr->num_sge, max_sge);

	if (end && end < (void *)wqe + BIT(stride_shift))
		end_scatter(end);
	return end;
}

/* Posts any list, after the requests that have been added up to @head. Releases the lock. */
static noinline int receive_rest(struct arbel_qp *qp, struct ibv_recv_wr *wr,
				 struct ibv_recv_wr **bad, uint32_t head)
{
	struct arbel_wq *rq = &qp->rq;
	uint32_t end = arbel_wq_limit(rq);

	for (; wr && head != end; wr = wr->next, head++) {
		rq->wr_ids[head & rq->mask] = wr->wr_id;
		if (!put_scatter(arbel_wqe(rq, head), rq->stride_shift, qp->core.cap.max_recv_sge,
				 wr))
			break;
	}
	arbel_wq_publish(rq, head);
	weft_spin_unlock(&rq->lock);

	if (!wr)
		return 0;
	*bad = wr;
	return head == end ? ENOMEM : EINVAL;
}

int arbel_post_recv(struct ibv_qp *ibqp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	struct arbel_qp *qp = to_qp(ibqp);
	struct arbel_wq *rq = &qp->rq;
	uint32_t head, end;

	if (unlikely(ibqp->state == IBV_QPS_RESET || rq->srq)) {
		*bad = wr;
		return EINVAL;
	}

	weft_spin_lock(&rq->lock);
	head = arbel_wq_head(rq);
	for (end = arbel_wq_limit(rq); wr; wr = wr->next, head++) {
		const struct ibv_sge *sge = wr->sg_list;
		uint32_t slot = head & rq->mask;

		if (unlikely(head == end) || !arbel_is_one_sge(sge, wr->num_sge))
			return receive_rest(qp, wr, bad, head);
		put_one_sge(rq->wqes + (slot << rq->stride_shift), sge);
		rq->wr_ids[slot] = wr->wr_id;
	}
	arbel_wq_publish(rq, head);
	weft_spin_unlock(&rq->lock);
	return 0;
}

static inline int queue_srq_recv(struct arbel_srq *srq, const struct ibv_recv_wr *wr)
{
	struct arbel_srq_slot *slot = &srq->slots[srq->first_free];

	if (unlikely(srq->first_free == srq->last_free))
		return ENOMEM;
	if (!put_scatter(arbel_srq_wqe(srq, srq->first_free), srq->stride_shift, srq->max_sge, wr))
		return EINVAL;

	slot->wr_id = wr->wr_id;
	slot->posted = true;
	srq->first_free = slot->next;
	srq->counter++;
	return 0;
}

int arbel_post_srq_recv(struct ibv_srq *ibsrq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	struct arbel_srq *srq = to_srq(ibsrq);
	int error = 0;

	weft_spin_lock(&srq->lock);
	for (; wr; wr = wr->next) {
		error = queue_srq_recv(srq, wr);
		if (unlikely(error)) {
			*bad = wr;
			break;
		}
	}
	/* The device must not find the counter ahead of the WQEs. */
	udma_to_device_barrier();
	arbel_store(&srq->record->counter, htobe32(srq->counter));
	weft_spin_unlock(&srq->lock);
	return error;
}
