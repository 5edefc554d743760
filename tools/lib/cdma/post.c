// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Work requests. */
#include "provider.h"

#define KNOWN_FLAGS (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED | IBV_SEND_INLINE)

static void start(const struct cdma_qp *qp, const struct ibv_send_wr *wr, struct cdma_sqe *sqe,
		  enum cdma_opcode opcode, uint64_t address, uint32_t rkey)
{
	uint32_t flags = qp->flags | (wr->send_flags & IBV_SEND_FENCE ? CDMA_SQE_FENCE : 0) |
			 (wr->send_flags & IBV_SEND_SIGNALED ? CDMA_SQE_SIGNALED : 0) |
			 (wr->send_flags & IBV_SEND_SOLICITED ? CDMA_SQE_SOLICITED : 0);

	cdma_sqe_start(sqe, opcode, flags, (struct cdma_target){ address, rkey, rkey });
}

static void add_list(const struct ibv_send_wr *wr, struct cdma_sqe *sqe)
{
	for (const struct ibv_sge *sge = wr->sg_list; sge < wr->sg_list + wr->num_sge; sge++)
		cdma_sqe_add(sqe, sqe->sges, sge->addr, sge->length, sge->lkey);
}

/* The QP is not full, so the next slot is free. */
static int add_inline(struct cdma_qp *qp, const struct ibv_send_wr *wr, struct cdma_sqe *sqe)
{
	struct cdma_staging *staging = &qp->staging;
	uint32_t size = qp->cap.max_inline_data, length = 0;
	size_t slot = (size_t)staging->next * size;

	for (const struct ibv_sge *sge = wr->sg_list; sge < wr->sg_list + wr->num_sge; sge++) {
		if (sge->length > size - length)
			return EINVAL;
		if (sge->length)
			memcpy(staging->slots + slot + length, (void *)(uintptr_t)sge->addr,
			       sge->length);
		length += sge->length;
	}
	if (!length)
		return 0;

	cdma_sqe_add(sqe, sqe->sges, (uintptr_t)staging->slots + slot, length, staging->mr->lkey);
	if (++staging->next == qp->cap.max_send_wr)
		staging->next = 0;
	return 0;
}

static int push_write(struct cdma_qp *qp, const struct ibv_send_wr *wr, struct cdma_sqe *sqe)
{
	start(qp, wr, sqe, CDMA_OP_WRITE, wr->wr.rdma.remote_addr, wr->wr.rdma.rkey);
	if (!(wr->send_flags & IBV_SEND_INLINE))
		add_list(wr, sqe);
	else if (add_inline(qp, wr, sqe))
		return EINVAL;
	return cdma_jfs_push(&qp->jfs, sqe, wr->wr_id, IBV_WC_RDMA_WRITE);
}

static int push_read(struct cdma_qp *qp, const struct ibv_send_wr *wr, struct cdma_sqe *sqe)
{
	if ((uint32_t)wr->num_sge > qp->max_read_sges)
		return EINVAL;
	start(qp, wr, sqe, CDMA_OP_READ, wr->wr.rdma.remote_addr, wr->wr.rdma.rkey);
	add_list(wr, sqe);
	return cdma_jfs_push(&qp->jfs, sqe, wr->wr_id, IBV_WC_RDMA_READ);
}

static int push_atomic(struct cdma_qp *qp, const struct ibv_send_wr *wr, struct cdma_sqe *sqe)
{
	bool swaps = wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP;
	uint64_t operand = wr->wr.atomic.compare_add;

	/* The device would take another length for another width. */
	if (wr->num_sge != 1 || wr->sg_list->length != sizeof(operand))
		return EINVAL;
	start(qp, wr, sqe, swaps ? CDMA_OP_CAS : CDMA_OP_FAA, wr->wr.atomic.remote_addr,
	      wr->wr.atomic.rkey);
	add_list(wr, sqe);
	cdma_sqe_set_operands(sqe, sizeof(operand), swaps ? wr->wr.atomic.swap : operand,
			      swaps ? operand : 0);
	return cdma_jfs_push(&qp->jfs, sqe, wr->wr_id, swaps ? IBV_WC_COMP_SWAP : IBV_WC_FETCH_ADD);
}

static int push(struct cdma_qp *qp, const struct ibv_send_wr *wr)
{
	struct cdma_sqe sqe;

	if (qp->verbs.state < IBV_QPS_RTS)
		return EINVAL;
	if ((uint32_t)wr->num_sge > qp->cap.max_send_sge || wr->send_flags & ~KNOWN_FLAGS)
		return EINVAL;
	if (cdma_jfs_is_full(&qp->jfs))
		return ENOMEM;

	switch (wr->opcode) {
	case IBV_WR_RDMA_WRITE:
		return push_write(qp, wr, &sqe);
	case IBV_WR_RDMA_READ:
		return push_read(qp, wr, &sqe);
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		return push_atomic(qp, wr, &sqe);
	default:
		return EOPNOTSUPP;
	}
}

int cdma_post_send(struct ibv_qp *ibqp, struct ibv_send_wr *list, struct ibv_send_wr **bad)
{
	struct cdma_qp *qp = to_qp(ibqp);
	struct ibv_send_wr *wr = list;
	int error = 0;

	pthread_spin_lock(&qp->jfs.lock);
	while (wr && !(error = push(qp, wr)))
		wr = wr->next;
	if (wr != list)
		cdma_jfs_ring(&qp->jfs);
	pthread_spin_unlock(&qp->jfs.lock);

	if (error)
		*bad = wr;
	return error;
}

int cdma_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	*bad = wr;
	return EOPNOTSUPP;
}
