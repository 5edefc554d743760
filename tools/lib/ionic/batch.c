// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The ibv_wr_*() calls. They write straight into the slots past the send queue's head, which only
 * ibv_wr_complete() moves, so a batch that is aborted or has an error leaves no trace.
 */
#include "wqe.h"

/* In ionic_batch.open. */
#define MAY_SET_LIST BIT(0)
#define MAY_SET_INLINE BIT(1)
#define MUST_SET_RESULT BIT(2)
#define MUST_SET_DESTINATION BIT(3)
#define REFUSED BIT(4)

#define MAY_SET_DATA (MAY_SET_LIST | MAY_SET_INLINE)
#define UNFINISHED (MUST_SET_RESULT | MUST_SET_DESTINATION | REFUSED)

static struct ionic_qp *from_ex(struct ibv_qp_ex *qp)
{
	return container_of(qp, struct ionic_qp, verbs.qp_ex);
}

/* The first error is the batch's, and turns the calls that follow into nothing. */
static inline void check(struct ionic_batch *batch, int error)
{
	if (unlikely(error) && !batch->error) {
		batch->error = error;
		batch->open = REFUSED;
	}
}

/* Returns NULL if the request is not to be built. */
static inline struct ionic_wqe *begin(struct ibv_qp_ex *ibqp, enum ibv_wr_opcode opcode,
				      uint32_t open)
{
	struct ionic_qp *qp = from_ex(ibqp);
	const struct ionic_operation *operation = &qp->operations[opcode];
	struct ionic_wq *sq = &qp->queues[IONIC_SEND];
	struct ionic_batch *batch = &qp->batch;
	uint32_t head = batch->head;

	if (unlikely(batch->open & UNFINISHED || !operation->send_flags ||
		     ibqp->wr_flags & ~IONIC_SEND_FLAGS)) {
		check(batch, EINVAL);
		return NULL;
	}
	if (!ionic_wq_has_room(sq, head)) {
		check(batch, ENOMEM);
		return NULL;
	}

	batch->head = head + 1;
	batch->open = open;
	batch->request = ionic_request_at(sq, head);
	batch->wqe = ionic_wqe_begin(qp, head, operation, ibqp->wr_id, ibqp->wr_flags);
	return batch->wqe;
}

/* @word is the immediate data, or the key to invalidate. */
static inline void begin_send(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode, __be32 word)
{
	bool datagram = from_ex(qp)->queues[IONIC_SEND].datagram;
	struct ionic_wqe *wqe =
		begin(qp, opcode, MAY_SET_DATA | (datagram ? MUST_SET_DESTINATION : 0));

	if (wqe)
		wqe->immediate = word;
}

static void wr_send(struct ibv_qp_ex *qp)
{
	begin_send(qp, IBV_WR_SEND, 0);
}

static void wr_send_imm(struct ibv_qp_ex *qp, __be32 immediate)
{
	begin_send(qp, IBV_WR_SEND_WITH_IMM, immediate);
}

static void wr_send_inv(struct ibv_qp_ex *qp, uint32_t key)
{
	begin_send(qp, IBV_WR_SEND_WITH_INV, htobe32(key));
}

static void wr_rdma_write(struct ibv_qp_ex *qp, uint32_t key, uint64_t address)
{
	struct ionic_wqe *wqe = begin(qp, IBV_WR_RDMA_WRITE, MAY_SET_DATA);

	if (wqe)
		ionic_put_remote(wqe, address, key);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *qp, uint32_t key, uint64_t address,
			      __be32 immediate)
{
	struct ionic_wqe *wqe = begin(qp, IBV_WR_RDMA_WRITE_WITH_IMM, MAY_SET_DATA);

	if (wqe) {
		ionic_put_remote(wqe, address, key);
		wqe->immediate = immediate;
	}
}

static void wr_rdma_read(struct ibv_qp_ex *qp, uint32_t key, uint64_t address)
{
	struct ionic_wqe *wqe = begin(qp, IBV_WR_RDMA_READ, MAY_SET_LIST);

	if (wqe)
		ionic_put_remote(wqe, address, key);
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *qp, uint32_t key, uint64_t address,
			      uint64_t compare, uint64_t swap)
{
	struct ionic_wqe *wqe = begin(qp, IBV_WR_ATOMIC_CMP_AND_SWP, MUST_SET_RESULT);

	if (wqe)
		ionic_put_atomic(wqe, address, key, swap, compare);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *qp, uint32_t key, uint64_t address, uint64_t add)
{
	struct ionic_wqe *wqe = begin(qp, IBV_WR_ATOMIC_FETCH_AND_ADD, MUST_SET_RESULT);

	if (wqe)
		ionic_put_atomic(wqe, address, key, add, 0);
}

static void wr_local_inv(struct ibv_qp_ex *qp, uint32_t key)
{
	struct ionic_wqe *wqe = begin(qp, IBV_WR_LOCAL_INV, 0);

	if (wqe)
		wqe->key = htobe32(key);
}

static void wr_bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t key,
		       const struct ibv_mw_bind_info *info)
{
	struct ionic_wqe *wqe = begin(qp, IBV_WR_BIND_MW, 0);

	if (wqe)
		check(&from_ex(qp)->batch, ionic_put_bind(wqe, mw, IBV_MW_TYPE_2, key, info));
}

/* Whether the last request is open to @setter. If so, it no longer is to those in @closed. */
static inline bool claim(struct ionic_batch *batch, uint32_t setter, uint32_t closed)
{
	if (unlikely(!(batch->open & setter))) {
		check(batch, EINVAL);
		return false;
	}
	batch->open &= ~closed;
	return true;
}

static inline void set_list(struct ionic_qp *qp, const struct ibv_sge *list, size_t count)
{
	struct ionic_batch *batch = &qp->batch;
	struct ionic_wqe *wqe = batch->wqe;

	if (batch->open & MUST_SET_RESULT) {
		batch->open = 0;
		check(batch, ionic_put_result(qp, wqe, batch->request, list, count));
	} else if (claim(batch, MAY_SET_LIST, MAY_SET_DATA)) {
		int64_t length = ionic_put_list(&qp->queues[IONIC_SEND], wqe, list, count);

		check(batch, ionic_put_length(wqe, batch->request, length));
	}
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t key, uint64_t address, uint32_t length)
{
	set_list(from_ex(qp), &(struct ibv_sge){ address, length, key }, 1);
}

static void wr_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *list)
{
	set_list(from_ex(qp), list, count);
}

static inline void set_inline(struct ionic_qp *qp, const struct ibv_data_buf *list, size_t count)
{
	struct ionic_batch *batch = &qp->batch;
	int64_t length = 0;

	if (!claim(batch, MAY_SET_INLINE, MAY_SET_DATA))
		return;
	batch->wqe->flags |= htobe16(IONIC_WQE_INLINE);
	for (size_t i = 0; i < count && length >= 0; i++)
		length = ionic_put_inline(&qp->queues[IONIC_SEND], batch->wqe, length, list[i].addr,
					  list[i].length);
	check(batch, ionic_put_length(batch->wqe, batch->request, length));
}

static void wr_set_inline_data(struct ibv_qp_ex *qp, void *data, size_t length)
{
	set_inline(from_ex(qp), &(struct ibv_data_buf){ data, length }, 1);
}

static void wr_set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
				    const struct ibv_data_buf *list)
{
	set_inline(from_ex(qp), list, count);
}

static void wr_set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
	struct ionic_batch *batch = &from_ex(qp)->batch;

	if (claim(batch, MUST_SET_DESTINATION, MUST_SET_DESTINATION))
		check(batch, ionic_put_destination(batch->wqe, ah, qpn, qkey));
}

static void wr_start(struct ibv_qp_ex *ibqp)
{
	struct ionic_qp *qp = from_ex(ibqp);
	struct ionic_wq *sq = &qp->queues[IONIC_SEND];

	weft_lock(&sq->lock);
	qp->batch.head = ionic_wq_head(sq);
	qp->batch.open = 0;
	qp->batch.error = 0;
	check(&qp->batch, ibqp->qp_base.state < IBV_QPS_RTS ? EINVAL : 0);
}

static int wr_complete(struct ibv_qp_ex *ibqp)
{
	struct ionic_qp *qp = from_ex(ibqp);
	struct ionic_wq *sq = &qp->queues[IONIC_SEND];
	int error = 0;

	if (unlikely(qp->batch.open & UNFINISHED))
		error = qp->batch.error ?: EINVAL;
	else
		ionic_wq_commit(sq, qp->batch.head);
	weft_unlock(&sq->lock);
	return error;
}

static void wr_abort(struct ibv_qp_ex *qp)
{
	weft_unlock(&from_ex(qp)->queues[IONIC_SEND].lock);
}

void ionic_set_batch_ops(struct ibv_qp_ex *qp)
{
	qp->wr_abort = wr_abort;
	qp->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
	qp->wr_atomic_fetch_add = wr_atomic_fetch_add;
	qp->wr_bind_mw = wr_bind_mw;
	qp->wr_complete = wr_complete;
	qp->wr_local_inv = wr_local_inv;
	qp->wr_rdma_read = wr_rdma_read;
	qp->wr_rdma_write = wr_rdma_write;
	qp->wr_rdma_write_imm = wr_rdma_write_imm;
	qp->wr_send = wr_send;
	qp->wr_send_imm = wr_send_imm;
	qp->wr_send_inv = wr_send_inv;
	qp->wr_set_inline_data = wr_set_inline_data;
	qp->wr_set_inline_data_list = wr_set_inline_data_list;
	qp->wr_set_sge = wr_set_sge;
	qp->wr_set_sge_list = wr_set_sge_list;
	qp->wr_set_ud_addr = wr_set_ud_addr;
	qp->wr_start = wr_start;
}
