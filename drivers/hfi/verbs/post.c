// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Posting to the send queue. rdmavt's own post_send looks up keys and registers
 * regions during the call, ahead of the requests still in the queue, so the
 * driver has a queue of its own whose entries are checked in their turn.
 */
#include "transport.h"

#define HFI_RC		BIT(IB_QPT_RC)
#define HFI_CONNECTED	(HFI_RC | BIT(IB_QPT_UC))
#define HFI_ANY_QP	(HFI_CONNECTED | BIT(IB_QPT_UD) | BIT(IB_QPT_GSI) | BIT(IB_QPT_SMI))

static const struct hfi_operation hfi_operations[] = {
	[IB_WR_SEND] = {
		HFI_SEND, HFI_ANY_QP, IB_WC_SEND,
		IB_OPCODE_SEND_ONLY, IB_OPCODE_SEND_FIRST,
		IB_OPCODE_SEND_MIDDLE, IB_OPCODE_SEND_LAST,
	},
	[IB_WR_SEND_WITH_IMM] = {
		HFI_SEND | HFI_IMMEDIATE, HFI_ANY_QP, IB_WC_SEND,
		IB_OPCODE_SEND_ONLY_WITH_IMMEDIATE, IB_OPCODE_SEND_FIRST,
		IB_OPCODE_SEND_MIDDLE, IB_OPCODE_SEND_LAST_WITH_IMMEDIATE,
	},
	[IB_WR_SEND_WITH_INV] = {
		HFI_SEND | HFI_INVALIDATE, HFI_RC, IB_WC_SEND,
		IB_OPCODE_SEND_ONLY_WITH_INVALIDATE, IB_OPCODE_SEND_FIRST,
		IB_OPCODE_SEND_MIDDLE, IB_OPCODE_SEND_LAST_WITH_INVALIDATE,
	},
	[IB_WR_RDMA_WRITE] = {
		HFI_WRITE, HFI_CONNECTED, IB_WC_RDMA_WRITE,
		IB_OPCODE_RDMA_WRITE_ONLY, IB_OPCODE_RDMA_WRITE_FIRST,
		IB_OPCODE_RDMA_WRITE_MIDDLE, IB_OPCODE_RDMA_WRITE_LAST,
	},
	[IB_WR_RDMA_WRITE_WITH_IMM] = {
		HFI_WRITE | HFI_IMMEDIATE, HFI_CONNECTED, IB_WC_RDMA_WRITE,
		IB_OPCODE_RDMA_WRITE_ONLY_WITH_IMMEDIATE, IB_OPCODE_RDMA_WRITE_FIRST,
		IB_OPCODE_RDMA_WRITE_MIDDLE, IB_OPCODE_RDMA_WRITE_LAST_WITH_IMMEDIATE,
	},
	[IB_WR_RDMA_READ] = { HFI_READ, HFI_RC, IB_WC_RDMA_READ, IB_OPCODE_RDMA_READ_REQUEST },
	[IB_WR_ATOMIC_CMP_AND_SWP] = {
		HFI_ATOMIC, HFI_RC, IB_WC_COMP_SWAP, IB_OPCODE_COMPARE_SWAP,
	},
	[IB_WR_ATOMIC_FETCH_AND_ADD] = { HFI_ATOMIC, HFI_RC, IB_WC_FETCH_ADD, IB_OPCODE_FETCH_ADD },
	[IB_WR_LOCAL_INV] = { 0, HFI_CONNECTED, IB_WC_LOCAL_INV },
	[IB_WR_REG_MR] = { 0, HFI_CONNECTED, IB_WC_REG_MR },
};

static int hfi_check_request(struct hfi_qp *qp, const struct ib_send_wr *wr)
{
	struct ib_qp *ibqp = &qp->rvt.ibqp;
	const struct hfi_operation *op;

	if (!hfi_qp_may(qp, RVT_POST_SEND_OK) || (u32)wr->opcode >= ARRAY_SIZE(hfi_operations))
		return -EINVAL;
	op = &hfi_operations[wr->opcode];
	if (!(op->qp_types & BIT(ibqp->qp_type)) ||
	    (op->traits && (u32)wr->num_sge > qp->sq.max_sge))
		return -EINVAL;
	if (op->traits & HFI_FETCH && !qp->rvt.s_max_rd_atomic)
		return -EINVAL;
	if (hfi_qp_is_datagram(qp) &&
	    (ud_wr(wr)->ah->pd != ibqp->pd || hfi_qpn_is_psm(ud_wr(wr)->remote_qpn)))
		return -EINVAL;
	/* Or the removal would wait while queries to the subnet administrator are retried. */
	if (ibqp->qp_type == IB_QPT_GSI && READ_ONCE(hfi_qp_ibdev(qp)->leaving))
		return -ENODEV;
	return qp->sq.posted - qp->sq.completed < qp->sq.depth ? 0 : -ENOMEM;
}

/* Returns the length of the message. */
static u64 hfi_take_segments(struct hfi_request *request, const struct ib_send_wr *wr)
{
	u64 length = 0;

	request->segment_count = request->op->traits ? wr->num_sge : 0;
	for (u32 i = 0; i < request->segment_count; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		request->segments[i] = (struct hfi_segment){ sge->addr, sge->length, sge->lkey };
		length += sge->length;
	}
	return length;
}

/* The handle may be destroyed before the request is sent, so its contents are kept. */
static void hfi_take_destination(struct hfi_qp *qp, struct hfi_request *request,
				 const struct ib_ud_wr *wr)
{
	bool general_services = qp->rvt.ibqp.qp_type == IB_QPT_GSI;

	request->datagram.path = ibah_to_rvtah(wr->ah)->attr;
	request->datagram.path.grh.sgid_attr = NULL;
	request->datagram.qpn = wr->remote_qpn;
	/* A controlled Q_Key can only be the QP's own, whose setting the RDMA core restricts. */
	request->datagram.qkey = wr->remote_qkey & BIT(31) ? qp->rvt.qkey : wr->remote_qkey;
	request->datagram.pkey_index = general_services ? wr->pkey_index : qp->rvt.s_pkey_index;
}

static void hfi_take_operands(struct hfi_request *request, const struct ib_send_wr *wr)
{
	u32 traits = request->op->traits;

	if (traits & HFI_IMMEDIATE)
		request->immediate = wr->ex.imm_data;
	else if (traits & HFI_INVALIDATE)
		request->immediate = cpu_to_be32(wr->ex.invalidate_rkey);

	if (traits & (HFI_WRITE | HFI_READ)) {
		request->remote.memory.addr = rdma_wr(wr)->remote_addr;
		request->remote.memory.key = rdma_wr(wr)->rkey;
		request->remote.memory.length = request->length;
	} else if (traits & HFI_ATOMIC) {
		const struct ib_atomic_wr *atomic = atomic_wr(wr);
		bool swap = wr->opcode == IB_WR_ATOMIC_CMP_AND_SWP;

		request->remote.memory.addr = atomic->remote_addr;
		request->remote.memory.key = atomic->rkey;
		request->remote.swap_add = swap ? atomic->swap : atomic->compare_add;
		request->remote.compare = swap ? atomic->compare_add : 0;
	} else if (wr->opcode == IB_WR_REG_MR) {
		request->region.iova = reg_wr(wr)->mr->iova;
		request->region.key = reg_wr(wr)->key;
		request->region.access = reg_wr(wr)->access;
	} else if (wr->opcode == IB_WR_LOCAL_INV) {
		request->region.key = wr->ex.invalidate_rkey;
	}
}

static bool hfi_length_is_legal(struct hfi_qp *qp, const struct hfi_operation *op, u64 length)
{
	if (hfi_qp_is_datagram(qp))
		return length <= ib_mtu_enum_to_int(READ_ONCE(hfi_qp_ibport(qp)->port->config.mtu));
	return length <= HFI_MAX_MESSAGE && (!(op->traits & HFI_ATOMIC) || length >= sizeof(u64));
}

static int hfi_post_one(struct hfi_qp *qp, const struct ib_send_wr *wr)
{
	struct hfi_request *request = hfi_sq_entry(&qp->sq, qp->sq.posted);
	int err = hfi_check_request(qp, wr);
	u64 length;

	if (err)
		return err;
	/* The operands are most of an entry, and only those that are set get used. */
	memset(request, 0, offsetof(struct hfi_request, remote));
	request->wr_id = wr->wr_id;
	request->op = &hfi_operations[wr->opcode];
	request->flags = wr->send_flags;
	length = hfi_take_segments(request, wr);
	/* No QP is granted room for inline data. */
	if (length && wr->send_flags & IB_SEND_INLINE)
		return -EINVAL;
	if (hfi_length_is_legal(qp, request->op, length))
		request->length = length;
	else
		request->status = IB_WC_LOC_LEN_ERR;

	hfi_take_operands(request, wr);
	if (hfi_qp_is_datagram(qp))
		hfi_take_destination(qp, request, ud_wr(wr));
	qp->sq.posted++;
	return 0;
}

/*
 * A program that sends to its own port delivers the packets in the same system call. A kernel
 * consumer cannot, since it may hold locks that the receiver's event handler takes.
 */
static struct hfi_ibport *hfi_claim_for_loop(struct hfi_qp *qp)
{
	const struct rdma_ah_attr *path = &qp->rvt.remote_ah_attr;
	struct hfi_ibport *ibport = hfi_qp_ibport(qp);

	if (hfi_qp_is_datagram(qp))
		path = &hfi_sq_entry(&qp->sq, qp->sq.posted - 1)->datagram.path;
	if (!hfi_lid_is_own(ibport->port, rdma_ah_get_dlid(path)))
		return NULL;
	return hfi_port_claim(ibport) ? ibport : NULL;
}

int hfi_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct hfi_qp *qp = to_hfi_qp(ibqp_to_rvtqp(ibqp));
	unsigned long flags = hfi_qp_lock(qp);
	struct hfi_ibport *claimed = NULL;
	u32 before = qp->sq.posted;
	int err = 0;

	for (; wr && !err; wr = wr->next) {
		err = hfi_post_one(qp, wr);
		if (err)
			*bad = wr;
	}
	if (qp->sq.posted != before) {
		claimed = rvt_is_user_qp(&qp->rvt) ? hfi_claim_for_loop(qp) : NULL;
		hfi_qp_progress(qp);
	}
	hfi_qp_unlock(qp, flags);

	if (claimed)
		hfi_port_serve(claimed);
	return err;
}
