// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The kernel's data path, first half: posting work requests.
 *
 * Nothing here allocates, reads from the device, or takes any lock but that of
 * the queue itself.
 */
#include <rdma/ib_cache.h>
#include <rdma/ib_pack.h>

#include "verbs.h"

#define ARBEL_MAX_SGE_LENGTH	BIT(31)
#define ARBEL_ICRC_SIZE		4
#define ARBEL_SMP_VL		15

static const u8 arbel_wqe_opcodes[] = {
	[IB_WR_RDMA_WRITE] = ARBEL_WQE_WRITE,
	[IB_WR_RDMA_WRITE_WITH_IMM] = ARBEL_WQE_WRITE_IMM,
	[IB_WR_SEND] = ARBEL_WQE_SEND,
	[IB_WR_SEND_WITH_IMM] = ARBEL_WQE_SEND_IMM,
	[IB_WR_RDMA_READ] = ARBEL_WQE_READ,
	[IB_WR_ATOMIC_CMP_AND_SWP] = ARBEL_WQE_CMP_SWAP,
	[IB_WR_ATOMIC_FETCH_AND_ADD] = ARBEL_WQE_FETCH_ADD,
};

/* The arbel_put_*() functions return the end of what they wrote, or NULL for a bad request. */

static __always_inline void *arbel_put_sges(struct arbel_data_segment *segment,
					    const struct ib_sge *sge, int count)
{
	for (; count; count--, sge++) {
		/* To the device a length of zero means 2 GiB, so empty entries are left out. */
		if (unlikely(sge->length - 1 >= ARBEL_MAX_SGE_LENGTH)) {
			if (sge->length)
				return NULL;
			continue;
		}
		segment->length = cpu_to_be32(sge->length & ARBEL_DATA_LENGTH);
		segment->lkey = cpu_to_be32(sge->lkey);
		segment->address = cpu_to_be64(sge->addr);
		segment++;
	}
	return segment;
}

static void *arbel_put_inline(struct arbel_inline_segment *segment, const struct ib_send_wr *wr,
			      u32 room)
{
	u32 length = 0;
	int i;

	for (i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		if (sge->length > room - length)
			return NULL;
		memcpy(segment->data + length, (void *)(uintptr_t)sge->addr, sge->length);
		length += sge->length;
	}
	if (!length)
		return segment;

	segment->length = cpu_to_be32(ARBEL_DATA_INLINE | length);
	return (void *)segment + ALIGN(sizeof(*segment) + length, ARBEL_WQE_UNIT);
}

static __always_inline void *arbel_put_payload(struct arbel_qp *qp, void *at,
					       const struct ib_send_wr *wr)
{
	if (wr->send_flags & IB_SEND_INLINE)
		return arbel_put_inline(at, wr, qp->max_inline);
	return arbel_put_sges(at, wr->sg_list, wr->num_sge);
}

static void *arbel_put_remote(struct arbel_remote_segment *segment, u64 address, u32 rkey)
{
	segment->address = cpu_to_be64(address);
	segment->rkey = cpu_to_be32(rkey);
	segment->reserved = 0;
	return segment + 1;
}

static void *arbel_put_atomic(void *at, const struct ib_atomic_wr *wr)
{
	struct arbel_atomic_segment *segment = arbel_put_remote(at, wr->remote_addr, wr->rkey);
	bool swap = wr->wr.opcode == IB_WR_ATOMIC_CMP_AND_SWP;

	/* The smallest WQE has room for just one place to put the old value. */
	if (wr->wr.num_sge != 1 || (wr->wr.send_flags & IB_SEND_INLINE))
		return NULL;
	segment->swap_add = cpu_to_be64(swap ? wr->swap : wr->compare_add);
	segment->compare = cpu_to_be64(swap ? wr->compare_add : 0);
	return arbel_put_sges((void *)(segment + 1), wr->wr.sg_list, 1);
}

static void *arbel_put_datagram(struct arbel_ud_segment *segment, const struct ib_ud_wr *wr)
{
	segment->av = to_arbel_ah(wr->ah)->av;
	segment->remote_qpn = cpu_to_be32(wr->remote_qpn);
	segment->qkey = cpu_to_be32(wr->remote_qkey);
	memset(segment->reserved, 0, sizeof(segment->reserved));
	return segment + 1;
}

static __always_inline void *arbel_put_request(struct arbel_qp *qp, struct arbel_wqe_header *wqe,
					       const struct ib_send_wr *wr)
{
	void *at = wqe + 1;

	wqe->flags = cpu_to_be32(ARBEL_WQE_ALWAYS_SET |
				 (wr->send_flags & IB_SEND_SIGNALED ? ARBEL_WQE_SIGNALED : 0) |
				 (wr->send_flags & IB_SEND_SOLICITED ? ARBEL_WQE_SOLICITED : 0));
	wqe->immediate = 0;

	switch (wr->opcode) {
	case IB_WR_SEND_WITH_IMM:
		wqe->immediate = wr->ex.imm_data;
		fallthrough;
	case IB_WR_SEND:
		if (qp->service == ARBEL_SERVICE_UD)
			at = arbel_put_datagram(at, ud_wr(wr));
		break;
	case IB_WR_RDMA_WRITE_WITH_IMM:
		wqe->immediate = wr->ex.imm_data;
		fallthrough;
	case IB_WR_RDMA_WRITE:
		at = arbel_put_remote(at, rdma_wr(wr)->remote_addr, rdma_wr(wr)->rkey);
		break;
	case IB_WR_RDMA_READ:
		if (wr->send_flags & IB_SEND_INLINE)
			return NULL;
		at = arbel_put_remote(at, rdma_wr(wr)->remote_addr, rdma_wr(wr)->rkey);
		break;
	default:
		return arbel_put_atomic(at, atomic_wr(wr));
	}
	return arbel_put_payload(qp, at, wr);
}

/* Writes LRH to DETH for a packet from QP0 or QP1. Returns their length, or a negative errno. */
static int arbel_pack_mlx_headers(struct arbel_qp *qp, const struct ib_ud_wr *wr, void *buffer)
{
	const struct arbel_av *av = &to_arbel_ah(wr->ah)->av;
	bool global = av->grh_path_bits & ARBEL_PATH_GRH;
	bool immediate = wr->wr.opcode == IB_WR_SEND_WITH_IMM;
	bool smi = qp->ibqp.qp_type == IB_QPT_SMI;
	struct ib_ud_header header;
	u64 length = 0;
	u16 pkey;
	int i, err;

	for (i = 0; i < wr->wr.num_sge; i++)
		length += wr->wr.sg_list[i].length;
	/* The device sends the bytes as they are, without padding them. */
	if (length > ib_mtu_enum_to_int(IB_MTU_2048) || !IS_ALIGNED(length, sizeof(u32)))
		return -EINVAL;

	err = ib_get_cached_pkey(qp->ibqp.device, qp->mlx.port,
				 smi ? qp->mlx.pkey_index : wr->pkey_index, &pkey) ?:
	      ib_ud_header_init(length, 1, 0, 0, global, 0, 0, immediate, &header);
	if (err)
		return err;

	header.lrh.virtual_lane = smi ? ARBEL_SMP_VL : 0;
	header.lrh.service_level = be32_get_bits(av->sl_tclass_flow, ARBEL_PATH_SL);
	header.lrh.destination_lid = av->dlid;
	/* Unless told to keep it, the device completes this with the port's LID. */
	header.lrh.source_lid = av->dlid == IB_LID_PERMISSIVE ? IB_LID_PERMISSIVE :
				cpu_to_be16(av->grh_path_bits & ARBEL_PATH_BITS);
	if (global) {
		header.grh.traffic_class = be32_get_bits(av->sl_tclass_flow, ARBEL_PATH_TCLASS);
		header.grh.flow_label = av->sl_tclass_flow & cpu_to_be32(ARBEL_PATH_FLOW_LABEL);
		header.grh.hop_limit = av->hop_limit;
		header.grh.source_gid = wr->ah->sgid_attr->gid;
		memcpy(&header.grh.destination_gid, av->dgid, sizeof(av->dgid));
	}
	header.bth.solicited_event = !!(wr->wr.send_flags & IB_SEND_SOLICITED);
	header.bth.pkey = cpu_to_be16(pkey);
	header.bth.destination_qpn = cpu_to_be32(wr->remote_qpn);
	header.bth.psn = cpu_to_be32(qp->mlx.psn++ & ARBEL_QPC_PSN);
	header.deth.qkey = cpu_to_be32(wr->remote_qkey & IB_QP_SET_QKEY ? qp->mlx.qkey :
									  wr->remote_qkey);
	header.deth.source_qpn = cpu_to_be32(qp->ibqp.qp_num);
	header.immediate_data = wr->wr.ex.imm_data;

	return ib_ud_header_pack(&header, buffer);
}

static noinline void *arbel_put_mlx_request(struct arbel_qp *qp, struct arbel_wqe_header *wqe,
					    const struct ib_ud_wr *wr)
{
	u32 offset = arbel_mlx_header_offset(qp, weft_ring_slot(&qp->sq.ring, qp->sq.ring.head));
	const struct arbel_av *av = &to_arbel_ah(wr->ah)->av;
	struct ib_sge headers = { .addr = offset, .lkey = arbel_queue_lkey(&qp->memory) };
	struct arbel_inline_segment *icrc;
	int length;

	length = arbel_pack_mlx_headers(qp, wr, arbel_queue_at(&qp->memory, offset));
	if (length < 0)
		return NULL;
	headers.length = length;

	wqe->flags = cpu_to_be32((wr->wr.send_flags & IB_SEND_SIGNALED ? ARBEL_WQE_SIGNALED : 0) |
				 (qp->ibqp.qp_type == IB_QPT_SMI ? ARBEL_MLX_VL15 : 0) |
				 (av->dlid == IB_LID_PERMISSIVE ? ARBEL_MLX_KEEP_SLID : 0) |
				 FIELD_PREP(ARBEL_MLX_SL,
					    be32_get_bits(av->sl_tclass_flow, ARBEL_PATH_SL)));
	wqe->mlx.dlid = av->dlid;
	wqe->mlx.vcrc = 0;

	icrc = arbel_put_payload(qp, arbel_put_sges((void *)(wqe + 1), &headers, 1), &wr->wr);
	if (!icrc)
		return NULL;
	/* The device puts the invariant CRC in place of these bytes. */
	icrc->length = cpu_to_be32(ARBEL_DATA_INLINE | ARBEL_ICRC_SIZE);
	memset(icrc->data, 0, ARBEL_ICRC_SIZE);
	return (void *)icrc + ARBEL_WQE_UNIT;
}

/* The requests that one doorbell will announce. It describes the first; links do the rest. */
struct arbel_batch {
	u32 count;
	u32 word0;
	u32 word1;
};

static __always_inline void arbel_ring_send(struct arbel_qp *qp, struct arbel_batch *batch)
{
	/* The device may act on the record alone, so the WQEs must be there first. */
	dma_wmb();
	WRITE_ONCE(qp->sq.db.record->counter,
		   cpu_to_be32(qp->sq.ring.head & ARBEL_DBREC_WQE_COUNTER));
	arbel_ring(to_arbel_dev(qp->ibqp.device), ARBEL_UAR_SEND,
		   batch->word0 | FIELD_PREP(ARBEL_SEND_DB_COUNT, batch->count), batch->word1);
	batch->count = 0;
}

static __always_inline int arbel_queue_send(struct arbel_qp *qp, const struct ib_send_wr *wr,
					    struct arbel_batch *batch)
{
	struct arbel_wq *sq = &qp->sq;
	bool fence = wr->send_flags & IB_SEND_FENCE;
	struct arbel_wqe_header *wqe, *previous;
	u32 counter = sq->ring.head;
	u32 offset, opcode, size;
	void *end;

	if (unlikely((u32)wr->opcode >= ARRAY_SIZE(arbel_wqe_opcodes) ||
		     !(qp->opcodes & BIT(wr->opcode)) || (u32)wr->num_sge > sq->max_sge))
		return -EINVAL;
	if (unlikely(weft_ring_full(&sq->ring)))
		return -ENOMEM;

	offset = arbel_wqe_offset(sq, counter);
	wqe = arbel_queue_at(&qp->memory, offset);
	if (unlikely(qp->service == ARBEL_SERVICE_MLX))
		end = arbel_put_mlx_request(qp, wqe, ud_wr(wr));
	else
		end = arbel_put_request(qp, wqe, wr);
	if (unlikely(!end))
		return -EINVAL;

	opcode = arbel_wqe_opcodes[wr->opcode];
	size = (end - (void *)wqe) >> ARBEL_WQE_UNIT_SHIFT;
	weft_ring_push(&sq->ring, wr->wr_id);

	/* Even the first of a batch is linked to: retransmission walks the chain. */
	previous = arbel_queue_at(&qp->memory, arbel_wqe_offset(sq, counter - 1));
	WRITE_ONCE(previous->next, cpu_to_be32(offset | opcode));
	/* The size makes the link valid, and the device may be reading that WQE now. */
	dma_wmb();
	WRITE_ONCE(previous->next_size,
		   cpu_to_be32(ARBEL_NEXT_RUNG | (fence ? ARBEL_NEXT_FENCE : 0) | size));

	if (!batch->count++) {
		batch->word0 = FIELD_PREP(ARBEL_SEND_DB_FIRST, (u16)counter) |
			       (fence ? ARBEL_SEND_DB_FENCE : 0) | opcode;
		batch->word1 = FIELD_PREP(ARBEL_SEND_DB_QPN, qp->object.number) | size;
	}
	return 0;
}

/* A dead device still takes requests, for consumers drain queues by posting to them. */
static __always_inline void arbel_flush_if_dead(struct ib_qp *ibqp)
{
	struct arbel_dev *dev = to_arbel_dev(ibqp->device);

	if (weft_health_failed(&dev->health))
		arbel_flush_soon(dev);
}

int arbel_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		    const struct ib_send_wr **bad_wr)
{
	struct arbel_qp *qp = to_arbel_qp(ibqp);
	struct arbel_batch batch = {};
	unsigned long flags;
	int err;

	spin_lock_irqsave(&qp->sq.lock, flags);
	/* The device would ignore the doorbell, and disagree with our counter ever after. */
	err = likely(READ_ONCE(qp->state) >= IB_QPS_RTS) ? 0 : -EINVAL;

	while (wr && !err) {
		if (unlikely(batch.count == ARBEL_SEND_DB_MAX_COUNT))
			arbel_ring_send(qp, &batch);
		err = arbel_queue_send(qp, wr, &batch);
		if (likely(!err))
			wr = wr->next;
	}
	if (likely(batch.count))
		arbel_ring_send(qp, &batch);
	spin_unlock_irqrestore(&qp->sq.lock, flags);

	if (unlikely(err))
		*bad_wr = wr;
	arbel_flush_if_dead(ibqp);
	return err;
}

static __always_inline bool arbel_put_scatter(struct arbel_wqe_header *wqe, u32 stride_shift,
					      u32 max_sge, const struct ib_recv_wr *wr)
{
	struct arbel_data_segment *end;

	if (unlikely((u32)wr->num_sge > max_sge))
		return false;
	end = arbel_put_sges((void *)(wqe + 1), wr->sg_list, wr->num_sge);
	if (unlikely(!end))
		return false;

	/* The device reads on to the end of the stride unless it meets this key. */
	if ((void *)end < (void *)wqe + BIT(stride_shift))
		*end = (struct arbel_data_segment){ .lkey = cpu_to_be32(ARBEL_LKEY_END) };
	return true;
}

/* Receives have no doorbell: the device reads the record when a packet needs a buffer. */
static void arbel_publish_receives(struct arbel_db *db, u16 counter)
{
	/* It must not find the counter ahead of the WQEs. */
	dma_wmb();
	WRITE_ONCE(db->record->counter, cpu_to_be32(counter));
}

static __always_inline int arbel_queue_recv(struct arbel_qp *qp, const struct ib_recv_wr *wr)
{
	struct arbel_wq *rq = &qp->rq;

	if (unlikely(weft_ring_full(&rq->ring)))
		return -ENOMEM;
	if (!arbel_put_scatter(arbel_queue_at(&qp->memory, arbel_wqe_offset(rq, rq->ring.head)),
			       rq->stride_shift, rq->max_sge, wr))
		return -EINVAL;
	weft_ring_push(&rq->ring, wr->wr_id);
	return 0;
}

int arbel_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		    const struct ib_recv_wr **bad_wr)
{
	struct arbel_qp *qp = to_arbel_qp(ibqp);
	unsigned long flags;
	int err;

	spin_lock_irqsave(&qp->rq.lock, flags);
	err = likely(READ_ONCE(qp->state) != IB_QPS_RESET && !ibqp->srq) ? 0 : -EINVAL;

	while (wr && !err) {
		err = arbel_queue_recv(qp, wr);
		if (likely(!err))
			wr = wr->next;
	}
	arbel_publish_receives(&qp->rq.db, qp->rq.ring.head);
	spin_unlock_irqrestore(&qp->rq.lock, flags);

	if (unlikely(err))
		*bad_wr = wr;
	arbel_flush_if_dead(ibqp);
	return err;
}

static int arbel_queue_srq_recv(struct arbel_srq *srq, const struct ib_recv_wr *wr)
{
	struct arbel_srq_slot *slot = &srq->slots[srq->first_free];

	if (unlikely(srq->first_free == srq->last_free))
		return -ENOMEM;
	if (!arbel_put_scatter(arbel_srq_wqe(srq, srq->first_free), srq->stride_shift,
			       srq->max_sge, wr))
		return -EINVAL;

	slot->wr_id = wr->wr_id;
	slot->posted = true;
	srq->first_free = slot->next;
	srq->counter++;
	return 0;
}

int arbel_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			const struct ib_recv_wr **bad_wr)
{
	struct arbel_srq *srq = to_arbel_srq(ibsrq);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&srq->lock, flags);
	for (; wr; wr = wr->next) {
		err = arbel_queue_srq_recv(srq, wr);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}
	arbel_publish_receives(&srq->db, srq->counter);
	spin_unlock_irqrestore(&srq->lock, flags);
	return err;
}
