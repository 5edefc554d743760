// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The kernel's data path, first half: posting work requests.
 *
 * A list costs one doorbell. While the queue runs, nothing here allocates, reads
 * from the device, or takes any lock but that of the queue itself.
 */
#include "verbs.h"

enum ionic_layout {
	IONIC_UNSUPPORTED,
	IONIC_LAYOUT_SEND,
	IONIC_LAYOUT_DATAGRAM,
	IONIC_LAYOUT_REMOTE,
	IONIC_LAYOUT_ATOMIC,
	IONIC_LAYOUT_REGISTER,
	IONIC_LAYOUT_INVALIDATE,
};

/**
 * struct ionic_operation - what a kind of work request becomes
 * @opcodes: for the device, in descriptor versions 1 and 2
 * @layout: the &enum ionic_layout of its body
 * @flags: the send flags that mean anything for it
 * @operand: it has an immediate value, or a key to invalidate
 * @wc_opcode: for its completion
 * @stage: the &enum ionic_send_stage that it starts in
 */
struct ionic_operation {
	u8 opcodes[2];
	u8 layout;
	u8 flags;
	enum { IONIC_NO_OPERAND, IONIC_IMMEDIATE, IONIC_OLD_KEY } __packed operand;
	u8 wc_opcode;
	u8 stage;
} __aligned(8);

#define IONIC_WR_OPCODES	(IB_WR_REG_MR + 1)

#define BASIC			(IB_SEND_FENCE | IB_SEND_SIGNALED)
#define OUTBOUND		(BASIC | IB_SEND_INLINE)
#define ANNOUNCED		(OUTBOUND | IB_SEND_SOLICITED)

#define OPERATION(opcode, layout, flags, operand, wc_opcode, stage)			\
	{ { IONIC_V1_##opcode, IONIC_V2_##opcode }, IONIC_LAYOUT_##layout, flags,	\
	  IONIC_##operand, IB_WC_##wc_opcode, IONIC_AWAITS_##stage }

static const struct ionic_operation ionic_rc_operations[IONIC_WR_OPCODES] = {
	[IB_WR_SEND] = OPERATION(SEND, SEND, ANNOUNCED, NO_OPERAND, SEND, COUNT),
	[IB_WR_SEND_WITH_IMM] = OPERATION(SEND_IMM, SEND, ANNOUNCED, IMMEDIATE, SEND, COUNT),
	[IB_WR_SEND_WITH_INV] = OPERATION(SEND_INV, SEND, ANNOUNCED, OLD_KEY, SEND, COUNT),
	[IB_WR_RDMA_WRITE] = OPERATION(WRITE, REMOTE, OUTBOUND, NO_OPERAND, RDMA_WRITE, COUNT),
	[IB_WR_RDMA_WRITE_WITH_IMM] =
		OPERATION(WRITE_IMM, REMOTE, ANNOUNCED, IMMEDIATE, RDMA_WRITE, COUNT),
	[IB_WR_RDMA_READ] = OPERATION(READ, REMOTE, BASIC, NO_OPERAND, RDMA_READ, COUNT),
	[IB_WR_ATOMIC_CMP_AND_SWP] =
		OPERATION(CMP_SWAP, ATOMIC, BASIC, NO_OPERAND, COMP_SWAP, COUNT),
	[IB_WR_ATOMIC_FETCH_AND_ADD] =
		OPERATION(FETCH_ADD, ATOMIC, BASIC, NO_OPERAND, FETCH_ADD, COUNT),
	[IB_WR_LOCAL_INV] = OPERATION(INVALIDATE, INVALIDATE, BASIC, OLD_KEY, LOCAL_INV, ENTRY),
	[IB_WR_REG_MR] = OPERATION(REGISTER, REGISTER, BASIC, NO_OPERAND, REG_MR, ENTRY),
};

static const struct ionic_operation ionic_ud_operations[IONIC_WR_OPCODES] = {
	[IB_WR_SEND] = OPERATION(SEND, DATAGRAM, ANNOUNCED, NO_OPERAND, SEND, ENTRY),
	[IB_WR_SEND_WITH_IMM] = OPERATION(SEND_IMM, DATAGRAM, ANNOUNCED, IMMEDIATE, SEND, ENTRY),
};

const struct ionic_operation *ionic_operations(enum ib_qp_type type)
{
	return type == IB_QPT_RC ? ionic_rc_operations : ionic_ud_operations;
}

/* The fence flag is the same for both. The verbs' other three are the device's, rotated. */
static u16 ionic_wqe_flags(u32 flags)
{
	static_assert(IB_SEND_FENCE == IONIC_WQE_FENCE);
	static_assert(IB_SEND_SOLICITED >> 1 == IONIC_WQE_SOLICITED);
	static_assert(IB_SEND_INLINE >> 1 == IONIC_WQE_INLINE);
	static_assert(IB_SEND_SIGNALED << 2 == IONIC_WQE_SIGNALED);

	return (flags & IB_SEND_FENCE) | (flags & (IB_SEND_SOLICITED | IB_SEND_INLINE)) >> 1 |
	       (flags & IB_SEND_SIGNALED) << 2;
}

/* The ionic_put_*() functions return the length of the message, or more than any for a bad one. */
#define IONIC_BAD_REQUEST	U64_MAX

static __always_inline void ionic_encode_sge(struct ionic_sge *to, const struct ib_sge *from)
{
	to->address = cpu_to_be64(from->addr);
	to->length = cpu_to_be32(from->length);
	to->key = cpu_to_be32(from->lkey);
}

/* Empty segments are left out, so that their keys do not matter. */
static noinline u64 ionic_put_list(const struct ionic_wq *wq, struct ionic_wqe *wqe,
				   const struct ib_sge *sges, u32 count)
{
	struct ionic_sge *to = (void *)wqe + IONIC_WQE_PAYLOAD_OFFSET;
	__be32 *table = NULL;
	u64 length = 0;
	u32 i;

	if (count > wq->max_sge)
		return IONIC_BAD_REQUEST;
	for (i = 0; i < count; i++)
		wqe->sge_count += !!sges[i].length;

	if (wqe->sge_count > IONIC_PLAIN_SGES) {
		wqe->flags |= cpu_to_be16(IONIC_WQE_LENGTHS32);
		table = wqe->transfer.payload.lengths32;
		to += IONIC_PLAIN_SGES;
	}
	for (i = 0; i < count; i++) {
		if (!sges[i].length)
			continue;
		ionic_encode_sge(to++, &sges[i]);
		if (table)
			*table++ = cpu_to_be32(sges[i].length);
		length += sges[i].length;
	}
	return length;
}

static __always_inline u64 ionic_put_sges(const struct ionic_wq *wq, struct ionic_wqe *wqe,
					  const struct ib_sge *sges, int count)
{
	if (unlikely(count != 1 || !sges->length))
		return ionic_put_list(wq, wqe, sges, count);

	wqe->sge_count = 1;
	ionic_encode_sge(wqe->transfer.payload.sges, sges);
	return sges->length;
}

static u64 ionic_put_inline(struct ionic_wqe *wqe, const struct ib_send_wr *wr, u32 room)
{
	void *payload = (void *)wqe + IONIC_WQE_PAYLOAD_OFFSET;
	u32 length = 0;
	int i;

	for (i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		if (sge->length > room - length)
			return IONIC_BAD_REQUEST;
		memcpy(payload + length, (void *)(uintptr_t)sge->addr, sge->length);
		length += sge->length;
	}
	return length;
}

static u64 ionic_put_atomic(struct ionic_qp *qp, struct ionic_wqe *wqe,
			    const struct ib_atomic_wr *wr)
{
	struct ionic_wqe_atomic *atomic = &wqe->atomic;
	const struct ib_sge *result = wr->wr.sg_list;

	if (wr->wr.num_sge != 1 || result->length != sizeof(u64))
		return IONIC_BAD_REQUEST;

	wqe->sge_count = 1;
	atomic->address = cpu_to_be64(wr->remote_addr);
	atomic->key = cpu_to_be32(wr->rkey);
	if (wr->wr.opcode == IB_WR_ATOMIC_CMP_AND_SWP) {
		atomic->swap_add = cpu_to_be64(wr->swap);
		atomic->compare = cpu_to_be64(wr->compare_add);
	} else {
		atomic->swap_add = cpu_to_be64(wr->compare_add);
	}

	if (qp->version == 1) {
		/* Version 1 has a whole segment where a transfer has its second. */
		ionic_encode_sge(&wqe->transfer.payload.sges[1], result);
	} else {
		atomic->local.v2.key = cpu_to_be32(result->lkey);
		atomic->local.v2.address = cpu_to_be64(result->addr);
	}
	return sizeof(u64);
}

static u64 ionic_put_register(struct ionic_wqe *wqe, const struct ib_reg_wr *wr)
{
	const struct ionic_mr *mr = to_ionic_mr(wr->mr);
	const struct ionic_pages *pages = &mr->pages;
	u64 iova = mr->ibmr.iova;

	if (!pages->count || ((wr->key ^ mr->key) & IONIC_KEY_INDEX))
		return IONIC_BAD_REQUEST;

	wqe->key = cpu_to_be32(mr->ibmr.lkey);
	wqe->new_tag = FIELD_GET(IONIC_KEY_TAG, wr->key);
	wqe->reg.iova = cpu_to_be64(iova);
	wqe->reg.length = cpu_to_be64(mr->ibmr.length);
	wqe->reg.offset = cpu_to_be64(pages->count > 1 ? ionic_page_offset(pages, iova) : 0);
	wqe->reg.pages = cpu_to_be64(ionic_pages_address(pages, iova));
	wqe->reg.page_count = cpu_to_be32(pages->count);
	wqe->reg.rights = cpu_to_be16(ionic_mr_rights(wr->access));
	wqe->reg.page_shift = pages->shift;
	return 0;
}

static __always_inline u64 ionic_put_body(struct ionic_qp *qp, struct ionic_wqe *wqe,
					  const struct ib_send_wr *wr, u8 layout, u32 flags)
{
	struct ionic_wqe_transfer *transfer = &wqe->transfer;
	u64 length;

	if (layout == IONIC_LAYOUT_REMOTE) {
		transfer->remote.address = cpu_to_be64(rdma_wr(wr)->remote_addr);
		transfer->remote.key = cpu_to_be32(rdma_wr(wr)->rkey);
	} else if (layout == IONIC_LAYOUT_DATAGRAM) {
		if (unlikely(!ud_wr(wr)->ah))
			return IONIC_BAD_REQUEST;
		transfer->datagram.ah = cpu_to_be32(to_ionic_ah(ud_wr(wr)->ah)->number);
		transfer->datagram.qpn = cpu_to_be32(ud_wr(wr)->remote_qpn);
		transfer->datagram.qkey = cpu_to_be32(ud_wr(wr)->remote_qkey);
	} else if (layout == IONIC_LAYOUT_REGISTER) {
		return ionic_put_register(wqe, reg_wr(wr));
	} else if (layout == IONIC_LAYOUT_ATOMIC) {
		return ionic_put_atomic(qp, wqe, atomic_wr(wr));
	} else if (layout != IONIC_LAYOUT_SEND) {
		return layout == IONIC_LAYOUT_INVALIDATE ? 0 : IONIC_BAD_REQUEST;
	}

	length = flags & IB_SEND_INLINE ? ionic_put_inline(wqe, wr, qp->max_inline) :
					  ionic_put_sges(&qp->sq, wqe, wr->sg_list, wr->num_sge);
	transfer->length = cpu_to_be32(length);
	return length;
}

/* The device takes a ring whose every slot is in use for an empty one. */
static __always_inline bool ionic_wq_full(const struct ionic_wq *wq)
{
	return wq->core.requests.head - weft_wr_fifo_tail(&wq->core.requests) == wq->ring.mask;
}

static __always_inline int ionic_queue_send(struct ionic_qp *qp, const struct ib_send_wr *wr)
{
	struct ionic_wq *sq = &qp->sq;
	u32 slot = sq->core.requests.head & sq->ring.mask;
	struct ionic_wqe *wqe = ionic_ring_at(&sq->ring, slot);
	const struct ionic_operation *operation;
	u64 length;
	u32 flags;

	if (unlikely(ionic_wq_full(sq)))
		return -ENOMEM;
	if (unlikely((u32)wr->opcode >= IONIC_WR_OPCODES))
		return -EINVAL;
	operation = &qp->operations[wr->opcode];
	flags = (wr->send_flags | qp->forced_flags) & operation->flags;

	memset(wqe, 0, sizeof(*wqe));
	wqe->index = cpu_to_le64(slot);
	wqe->opcode = operation->opcodes[qp->version - 1];
	wqe->flags = cpu_to_be16(ionic_wqe_flags(flags));
	if (operation->operand)
		wqe->immediate = operation->operand == IONIC_IMMEDIATE ?
				 wr->ex.imm_data : cpu_to_be32(wr->ex.invalidate_rkey);
	length = ionic_put_body(qp, wqe, wr, operation->layout, flags);
	if (unlikely(length > IONIC_MAX_MESSAGE))
		return -EINVAL;

	sq->sends[slot] = (struct ionic_send){
		.length = length,
		.wc_opcode = operation->wc_opcode,
		.signaled = flags & IB_SEND_SIGNALED,
		.stage = operation->stage,
	};
	WRITE_ONCE(sq->messages.posted,
		   sq->messages.posted + (operation->stage == IONIC_AWAITS_COUNT));
	weft_wr_fifo_push(&sq->core.requests, sq->core.requests.head, wr->wr_id);
	return 0;
}

static __always_inline int ionic_queue_recv(struct ionic_wq *rq, const struct ib_recv_wr *wr)
{
	u32 slot = rq->core.requests.head & rq->ring.mask;
	struct ionic_wqe *wqe = ionic_ring_at(&rq->ring, slot);
	u64 length;

	if (unlikely(ionic_wq_full(rq)))
		return -ENOMEM;
	/* A stopped device gives no slot back, and reads none. */
	if (unlikely(READ_ONCE(wqe->flags) & cpu_to_be16(IONIC_WQE_DEVICE_OWNS)) &&
	    !rq->core.stopped)
		return -EAGAIN;

	memset(wqe, 0, sizeof(*wqe));
	wqe->index = cpu_to_le64(slot);
	length = ionic_put_sges(rq, wqe, wr->sg_list, wr->num_sge);
	if (unlikely(length > IONIC_MAX_MESSAGE))
		return -EINVAL;
	wqe->capacity = cpu_to_be32(length);

	weft_wr_fifo_push(&rq->core.requests, rq->core.requests.head, wr->wr_id);
	return 0;
}

/* Rings for the requests from @start on, and drops the queue's lock. */
static __always_inline void ionic_post_end(struct ionic_qp *qp, struct ionic_wq *wq, u32 start,
					   unsigned long irq_flags)
{
	struct ionic_rdma *rdma = to_ionic_rdma(qp->ibqp.device);
	const struct ionic_rdma_identity *identity = ionic_identity(rdma);

	/* Also when stopped: a send queue that resumes must agree with us on its position. */
	if (likely(wq->core.requests.head != start))
		ionic_doorbell(rdma->dev, wq == &qp->sq ? identity->sq.qtype : identity->rq.qtype,
			       qp->ibqp.qp_num, IONIC_DB_RING_INDEX,
			       wq->core.requests.head & wq->ring.mask);
	spin_unlock_irqrestore(&wq->core.lock, irq_flags);
	weft_wq_posted(&wq->core);
}

int ionic_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		    const struct ib_send_wr **bad_wr)
{
	struct ionic_qp *qp = to_ionic_qp(ibqp);
	unsigned long flags;
	u32 start;
	int err;

	spin_lock_irqsave(&qp->sq.core.lock, flags);
	start = qp->sq.core.requests.head;
	err = likely(READ_ONCE(qp->state) >= IB_QPS_RTS) ? 0 : -EINVAL;
	while (wr && !err) {
		err = ionic_queue_send(qp, wr);
		if (likely(!err))
			wr = wr->next;
	}
	if (unlikely(err))
		*bad_wr = wr;
	ionic_post_end(qp, &qp->sq, start, flags);
	return err;
}

int ionic_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		    const struct ib_recv_wr **bad_wr)
{
	struct ionic_qp *qp = to_ionic_qp(ibqp);
	unsigned long flags;
	u32 start;
	int err;

	spin_lock_irqsave(&qp->rq.core.lock, flags);
	start = qp->rq.core.requests.head;
	err = likely(READ_ONCE(qp->state) != IB_QPS_RESET) ? 0 : -EINVAL;
	while (wr && !err) {
		err = ionic_queue_recv(&qp->rq, wr);
		if (likely(!err))
			wr = wr->next;
	}
	if (unlikely(err))
		*bad_wr = wr;
	ionic_post_end(qp, &qp->rq, start, flags);
	return err;
}
