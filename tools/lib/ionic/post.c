// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Posting lists of work requests. */
#include "wqe.h"

static inline int put_data(struct ionic_wq *sq, struct ionic_wqe *wqe,
			   struct ionic_request *request, const struct ibv_send_wr *wr)
{
	int64_t length = 0;

	/* A negative count becomes one that is too large. */
	if (!(wr->send_flags & IBV_SEND_INLINE))
		return ionic_put_length(wqe, request,
					ionic_put_list(sq, wqe, wr->sg_list, wr->num_sge));

	if (unlikely(wr->num_sge < 0 || wr->opcode == IBV_WR_RDMA_READ))
		return EINVAL;
	wqe->flags |= htobe16(IONIC_WQE_INLINE);
	for (int i = 0; i < wr->num_sge && length >= 0; i++)
		length = ionic_put_inline(sq, wqe, length, (void *)(uintptr_t)wr->sg_list[i].addr,
					  wr->sg_list[i].length);
	return ionic_put_length(wqe, request, length);
}

static inline int put_atomic(struct ionic_qp *qp, struct ionic_wqe *wqe,
			     struct ionic_request *request, const struct ibv_send_wr *wr)
{
	bool adds = wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;

	if (wr->send_flags & IBV_SEND_INLINE)
		return EINVAL;
	ionic_put_atomic(wqe, wr->wr.atomic.remote_addr, wr->wr.atomic.rkey,
			 adds ? wr->wr.atomic.compare_add : wr->wr.atomic.swap,
			 adds ? 0 : wr->wr.atomic.compare_add);
	return ionic_put_result(qp, wqe, request, wr->sg_list, wr->num_sge);
}

static inline int build_send(struct ionic_qp *qp, uint32_t head, const struct ibv_send_wr *wr)
{
	struct ionic_wq *sq = &qp->queues[IONIC_SEND];
	struct ionic_request *request = ionic_request_at(sq, head);
	uint32_t opcode = wr->opcode;
	struct ionic_wqe *wqe;

	if (unlikely(opcode >= IONIC_OPERATIONS || !qp->operations[opcode].send_flags))
		return EINVAL;
	if (unlikely(wr->send_flags & ~IONIC_SEND_FLAGS))
		return EINVAL;
	if (!ionic_wq_has_room(sq, head))
		return ENOMEM;
	wqe = ionic_wqe_begin(qp, head, &qp->operations[opcode], wr->wr_id, wr->send_flags);

	switch (opcode) {
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		wqe->immediate = wr->imm_data;
		fallthrough;
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_READ:
		ionic_put_remote(wqe, wr->wr.rdma.remote_addr, wr->wr.rdma.rkey);
		break;
	case IBV_WR_SEND_WITH_IMM:
		wqe->immediate = wr->imm_data;
		fallthrough;
	case IBV_WR_SEND:
		if (sq->datagram && ionic_put_destination(wqe, wr->wr.ud.ah, wr->wr.ud.remote_qpn,
							  wr->wr.ud.remote_qkey))
			return EINVAL;
		break;
	case IBV_WR_SEND_WITH_INV:
		wqe->key = htobe32(wr->invalidate_rkey);
		break;
	case IBV_WR_LOCAL_INV:
		wqe->key = htobe32(wr->invalidate_rkey);
		return 0;
	case IBV_WR_BIND_MW:
		return ionic_put_bind(wqe, wr->bind_mw.mw, IBV_MW_TYPE_2, wr->bind_mw.rkey,
				      &wr->bind_mw.bind_info);
	default:
		return put_atomic(qp, wqe, request, wr);
	}
	return put_data(sq, wqe, request, wr);
}

int ionic_post_send(struct ibv_qp *ibqp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	struct ionic_qp *qp = to_qp(ibqp);
	struct ionic_wq *sq = &qp->queues[IONIC_SEND];
	uint32_t head;
	int error = 0;

	if (unlikely(ibqp->state < IBV_QPS_RTS)) {
		*bad = wr;
		return EINVAL;
	}

	weft_lock(&sq->lock);
	for (head = ionic_wq_head(sq); wr; wr = wr->next, head++) {
		error = build_send(qp, head, wr);
		if (unlikely(error)) {
			*bad = wr;
			break;
		}
	}
	ionic_wq_commit(sq, head);
	weft_unlock(&sq->lock);
	return error;
}

static inline int build_receive(struct ionic_wq *rq, uint32_t head, const struct ibv_recv_wr *wr)
{
	struct ionic_wqe *wqe = ionic_ring_slot(&rq->ring, head);
	int64_t length;

	if (!ionic_wq_has_room(rq, head))
		return ENOMEM;
	if (unlikely(__atomic_load_n(&wqe->flags, __ATOMIC_RELAXED) &
		     htobe16(IONIC_WQE_DEVICE_OWNS)))
		return EAGAIN;

	ionic_wqe_clear(rq, head);
	length = ionic_put_list(rq, wqe, wr->sg_list, wr->num_sge);
	wqe->capacity = htobe32(length);
	ionic_request_at(rq, head)->wr_id = wr->wr_id;
	return unlikely(length < 0) ? EINVAL : 0;
}

int ionic_post_recv(struct ibv_qp *ibqp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	struct ionic_wq *rq = &to_qp(ibqp)->queues[IONIC_RECV];
	uint32_t head;
	int error = 0;

	if (unlikely(ibqp->state == IBV_QPS_RESET)) {
		*bad = wr;
		return EINVAL;
	}

	weft_lock(&rq->lock);
	for (head = ionic_wq_head(rq); wr; wr = wr->next, head++) {
		error = build_receive(rq, head, wr);
		if (unlikely(error)) {
			*bad = wr;
			break;
		}
	}
	ionic_wq_commit(rq, head);
	weft_unlock(&rq->lock);
	return error;
}

int ionic_bind_mw(struct ibv_qp *ibqp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct ionic_qp *qp = to_qp(ibqp);
	struct ionic_wq *sq = &qp->queues[IONIC_SEND];
	uint32_t key = bind->bind_info.length ? ibv_inc_rkey(mw->rkey) : mw->rkey;
	int error = ENOMEM;
	uint32_t head;

	if (sq->datagram || ibqp->state < IBV_QPS_RTS || bind->send_flags & ~IONIC_SEND_FLAGS)
		return EINVAL;

	weft_lock(&sq->lock);
	head = ionic_wq_head(sq);
	if (ionic_wq_has_room(sq, head)) {
		struct ionic_wqe *wqe = ionic_wqe_begin(qp, head, &qp->operations[IBV_WR_BIND_MW],
							bind->wr_id, bind->send_flags);

		error = ionic_put_bind(wqe, mw, IBV_MW_TYPE_1, key, &bind->bind_info);
	}
	if (!error) {
		mw->rkey = key;
		ionic_wq_commit(sq, head + 1);
	}
	weft_unlock(&sq->lock);
	return error;
}
