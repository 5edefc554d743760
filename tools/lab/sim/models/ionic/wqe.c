// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Work requests, for the engine. Programs write them, so no fault here is a violation. */
#include "models/ionic/rdma.h"

#define MAX_STRIDE BIT(RDMA_MAX_STRIDE_SHIFT)
#define LENGTH_TABLES (IONIC_WQE_LENGTHS32 | IONIC_WQE_LENGTHS16)

static_assert(MAX_STRIDE / sizeof(struct ionic_sge) <= TP_MAX_SGES && MAX_STRIDE <= TP_MAX_INLINE);
static_assert(sizeof(struct rdma_cookie) <= sizeof(((struct tp_send *)0)->cookie));

union slot {
	struct ionic_wqe wqe;
	u8 bytes[MAX_STRIDE];
};

/* The rest of this file speaks version 1. Returns IONIC_V1_OPCODES for one that is unknown. */
static enum ionic_v1_opcode opcode_of(const struct rdma_qp *qp, const struct ionic_wqe *wqe)
{
	static const u8 version_2[IONIC_V1_OPCODES] = {
		[IONIC_V1_SEND] = IONIC_V2_SEND,
		[IONIC_V1_SEND_INV] = IONIC_V2_SEND_INV,
		[IONIC_V1_SEND_IMM] = IONIC_V2_SEND_IMM,
		[IONIC_V1_READ] = IONIC_V2_READ,
		[IONIC_V1_WRITE] = IONIC_V2_WRITE,
		[IONIC_V1_WRITE_IMM] = IONIC_V2_WRITE_IMM,
		[IONIC_V1_CMP_SWAP] = IONIC_V2_CMP_SWAP,
		[IONIC_V1_FETCH_ADD] = IONIC_V2_FETCH_ADD,
		[IONIC_V1_REGISTER] = IONIC_V2_REGISTER,
		[IONIC_V1_INVALIDATE] = IONIC_V2_INVALIDATE,
		[IONIC_V1_BIND] = IONIC_V2_BIND,
	};
	const u8 *found;

	if (qp->object.rdma->ionic->profile->rdma_version < 2)
		return min(wqe->opcode, IONIC_V1_OPCODES);
	found = memchr(version_2, wqe->opcode, sizeof(version_2));
	return found ? found - version_2 : IONIC_V1_OPCODES;
}

static bool read_next(struct rdma_wq *wq, union slot *slot)
{
	struct ionic_rdma *rdma = wq->qp->object.rdma;
	struct rdma_ring *ring = &wq->ring;

	if (ring->consumer == ring->producer)
		return false;

	if (wq->in_cmb) {
		u64 offset = (ring->consumer & ring->mask) << ring->stride_shift;

		memcpy(slot, rdma->cmb + ring->pages.start + offset, BIT(ring->stride_shift));
	} else if (!rdma_ring_read(rdma, ring, ring->consumer, slot, "a WQE")) {
		rdma_qp_abort(wq->qp, "its memory is gone");
		return false;
	}
	ring->consumer++;
	return true;
}

static struct tp_sge to_sge(const struct ionic_sge *sge)
{
	return (struct tp_sge){
		.address = be64toh(sge->address),
		.len = be32toh(sge->length),
		.key = be32toh(sge->key),
	};
}

static bool table_fits(const struct rdma_wq *wq, u16 table, u32 count)
{
	if (!wq->spec || count <= IONIC_PLAIN_SGES)
		return !table;
	return (table == IONIC_WQE_LENGTHS32 && count <= IONIC_LENGTHS32_SGES) ||
	       (table == IONIC_WQE_LENGTHS16 && count <= IONIC_LENGTHS16_SGES);
}

/* The chip may go by the list, the table of lengths or the @total, so all three must agree. */
static bool parse_list(const struct rdma_wq *wq, const union slot *slot, u32 total,
		       struct tp_sge *sges, u32 *num_sges)
{
	const union ionic_payload *payload = &slot->wqe.transfer.payload;
	u16 table = be16toh(slot->wqe.flags) & LENGTH_TABLES;
	u32 start = IONIC_WQE_PAYLOAD_OFFSET + (table ? sizeof(*payload) : 0);
	const struct ionic_sge *list = (const void *)(slot->bytes + start);
	u32 count = slot->wqe.sge_count;
	u64 sum = 0;

	*num_sges = 0;
	if (!table_fits(wq, table, count) ||
	    !range_fits(start, count * sizeof(*list), BIT(wq->ring.stride_shift)))
		return false;

	for (u32 i = 0; i < count; i++) {
		sges[i] = to_sge(&list[i]);
		sum += sges[i].len;
		if ((table == IONIC_WQE_LENGTHS32 &&
		     be32toh(payload->lengths32[i]) != sges[i].len) ||
		    (table == IONIC_WQE_LENGTHS16 && be16toh(payload->lengths16[i]) != sges[i].len))
			return false;
	}
	*num_sges = count;
	return sum == total;
}

static bool parse_payload(const struct rdma_qp *qp, const union slot *slot, struct tp_send *wr)
{
	u32 len = be32toh(slot->wqe.transfer.length);

	if (!(be16toh(slot->wqe.flags) & IONIC_WQE_INLINE))
		return parse_list(&qp->sq, slot, len, wr->sges, &wr->num_sges);

	if (!range_fits(IONIC_WQE_PAYLOAD_OFFSET, len, BIT(qp->sq.ring.stride_shift)))
		return false;
	memcpy(wr->inline_data, slot->bytes + IONIC_WQE_PAYLOAD_OFFSET, len);
	wr->sges[wr->num_sges++] = (struct tp_sge){ .len = len, .is_inline = true };
	return true;
}

static bool parse_atomic(const struct rdma_qp *qp, const struct ionic_wqe *wqe, struct tp_send *wr)
{
	struct ionic_sge local = wqe->atomic.local.v1.sge;

	if (qp->object.rdma->ionic->profile->rdma_version >= 2)
		local = (struct ionic_sge){ wqe->atomic.local.v2.address, htobe32(sizeof(u64)),
					    wqe->atomic.local.v2.key };

	wr->sges[wr->num_sges++] = to_sge(&local);
	wr->remote_address = be64toh(wqe->atomic.address);
	wr->rkey = be32toh(wqe->atomic.key);
	wr->swap_add = be64toh(wqe->atomic.swap_add);
	wr->compare = be64toh(wqe->atomic.compare);
	return wqe->sge_count == 1 && !(be16toh(wqe->flags) & IONIC_WQE_INLINE);
}

/* A datagram is one packet, which must fit the port as it is now. */
static bool parse_datagram(struct rdma_qp *qp, const struct ionic_wqe *wqe, struct tp_send *wr)
{
	struct rdma_cookie *cookie = (struct rdma_cookie *)wr->cookie;

	qp->tp.attr.mtu = roce_mtu(ionic_mtu(qp->object.rdma->ionic));
	cookie->ah = be32toh(wqe->transfer.datagram.ah);
	wr->remote_qpn = be32toh(wqe->transfer.datagram.qpn);
	wr->qkey = be32toh(wqe->transfer.datagram.qkey);
	return rdma_datagram_ah(qp, cookie->ah);
}

static bool parse_send(struct rdma_qp *qp, const union slot *slot, struct tp_send *wr)
{
	const struct ionic_wqe *wqe = &slot->wqe;
	enum ionic_v1_opcode opcode = opcode_of(qp, wqe);

	wr->has_immediate = opcode == IONIC_V1_SEND_IMM || opcode == IONIC_V1_WRITE_IMM;
	wr->immediate = be32toh(wqe->immediate);

	switch (opcode) {
	case IONIC_V1_SEND:
	case IONIC_V1_SEND_IMM:
	case IONIC_V1_SEND_INV:
		wr->opcode = TP_WR_SEND;
		wr->invalidates = opcode == IONIC_V1_SEND_INV;
		wr->rkey = be32toh(wqe->key);
		return (qp->service != TP_UD || parse_datagram(qp, wqe, wr)) &&
		       parse_payload(qp, slot, wr);
	case IONIC_V1_READ:
	case IONIC_V1_WRITE:
	case IONIC_V1_WRITE_IMM:
		wr->opcode = opcode == IONIC_V1_READ ? TP_WR_READ : TP_WR_WRITE;
		wr->remote_address = be64toh(wqe->transfer.remote.address);
		wr->rkey = be32toh(wqe->transfer.remote.key);
		return parse_payload(qp, slot, wr);
	case IONIC_V1_CMP_SWAP:
	case IONIC_V1_FETCH_ADD:
		wr->opcode = opcode == IONIC_V1_FETCH_ADD ? TP_WR_FETCH_ADD : TP_WR_COMPARE_SWAP;
		return parse_atomic(qp, wqe, wr);
	case IONIC_V1_REGISTER:
	case IONIC_V1_INVALIDATE:
	case IONIC_V1_BIND:
		wr->opcode = TP_WR_LOCAL;
		memcpy(wr->inline_data, wqe, sizeof(*wqe));
		return qp->service == TP_RC;
	default:
		return false;
	}
}

/* The doorbell alone says how far the queue goes. Programs do not keep the color right. */
bool rdma_fetch_send(struct tp_qp *tp, struct tp_send *wr)
{
	struct rdma_cookie *cookie = (struct rdma_cookie *)wr->cookie;
	struct rdma_qp *qp = to_rdma_qp(tp);
	union slot slot;
	u16 flags;

	/* Software makes up the completions of a flush. */
	if (tp->state == TP_ERROR || tp->state == TP_SQE)
		qp->sq.ring.consumer = qp->sq.ring.producer;
	if (!read_next(&qp->sq, &slot))
		return false;

	flags = be16toh(slot.wqe.flags);
	cookie->index = le64toh(slot.wqe.index);
	cookie->signaled = flags & IONIC_WQE_SIGNALED;
	wr->fence = flags & IONIC_WQE_FENCE;
	wr->solicited = flags & IONIC_WQE_SOLICITED;
	if (!parse_send(qp, &slot, wr))
		wr->status = TP_LOCAL_OPERATION_ERROR;
	return true;
}

enum tp_status rdma_execute_local(struct tp_qp *tp, const struct tp_send *wr)
{
	struct rdma_qp *qp = to_rdma_qp(tp);
	enum ionic_v1_opcode opcode;
	struct ionic_wqe wqe;
	bool done;

	memcpy(&wqe, wr->inline_data, sizeof(wqe));
	opcode = opcode_of(qp, &wqe);
	if (opcode == IONIC_V1_REGISTER)
		done = rdma_key_register(qp, &wqe);
	else if (opcode == IONIC_V1_BIND)
		done = rdma_key_bind(qp, &wqe);
	else
		done = rdma_key_invalidate(qp, be32toh(wqe.key), false);
	return done ? TP_SUCCESS : TP_KEY_ERROR;
}

bool rdma_fetch_recv(struct tp_qp *tp, struct tp_recv *wr)
{
	struct rdma_qp *qp = to_rdma_qp(tp);
	union slot slot;

	if (tp->state == TP_ERROR || !read_next(&qp->rq, &slot))
		return false;

	wr->cookie = (u16)le64toh(slot.wqe.index);
	wr->status = TP_SUCCESS;
	if (!parse_list(&qp->rq, &slot, be32toh(slot.wqe.capacity), wr->sges, &wr->num_sges))
		wr->status = TP_LOCAL_OPERATION_ERROR;
	return true;
}
