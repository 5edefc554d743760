// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Posting to the send queue. As in hardware, a request's keys are looked at only in its turn.
 */
#include <linux/uaccess.h>

#include "qp.h"

#define HFI_RC		BIT(IB_QPT_RC)
#define HFI_CONNECTED	(HFI_RC | BIT(IB_QPT_UC))

static const struct hfi_wr_info hfi_wr_infos[] = {
	[IB_WR_SEND] = {
		HFI_SEND, WEFT_QPT_ALL_IB, IB_WC_SEND,
		IB_OPCODE_SEND_ONLY, IB_OPCODE_SEND_FIRST,
		IB_OPCODE_SEND_MIDDLE, IB_OPCODE_SEND_LAST,
	},
	[IB_WR_SEND_WITH_IMM] = {
		HFI_SEND | HFI_IMMDT, WEFT_QPT_ALL_IB, IB_WC_SEND,
		IB_OPCODE_SEND_ONLY_WITH_IMMEDIATE, IB_OPCODE_SEND_FIRST,
		IB_OPCODE_SEND_MIDDLE, IB_OPCODE_SEND_LAST_WITH_IMMEDIATE,
	},
	[IB_WR_SEND_WITH_INV] = {
		HFI_SEND | HFI_IETH, HFI_RC, IB_WC_SEND,
		IB_OPCODE_SEND_ONLY_WITH_INVALIDATE, IB_OPCODE_SEND_FIRST,
		IB_OPCODE_SEND_MIDDLE, IB_OPCODE_SEND_LAST_WITH_INVALIDATE,
	},
	[IB_WR_RDMA_WRITE] = {
		HFI_WRITE, HFI_CONNECTED, IB_WC_RDMA_WRITE,
		IB_OPCODE_RDMA_WRITE_ONLY, IB_OPCODE_RDMA_WRITE_FIRST,
		IB_OPCODE_RDMA_WRITE_MIDDLE, IB_OPCODE_RDMA_WRITE_LAST,
	},
	[IB_WR_RDMA_WRITE_WITH_IMM] = {
		HFI_WRITE | HFI_IMMDT, HFI_CONNECTED, IB_WC_RDMA_WRITE,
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

static noinline int hfi_refuse_wr(const struct hfi_qp *qp, int err, const char *why)
{
	ibdev_dbg(qp->ibqp->device, "QP %u refuses a request: %s\n", qp->ibqp->qp_num, why);
	return err;
}

static int hfi_check_ud_wr(const struct hfi_qp *qp, const struct ib_ud_wr *wr)
{
	if (wr->ah->pd != qp->ibqp->pd || hfi_qpn_is_psm(wr->remote_qpn))
		return hfi_refuse_wr(qp, -EINVAL, "the AH is another PD's, or the QP is PSM's");
	if (qp->ibqp->qp_type != IB_QPT_GSI)
		return 0;
	if (wr->pkey_index >= HFI_PKEYS)
		return hfi_refuse_wr(qp, -EINVAL, "the P_Key index is beyond the table");
	/* Or the removal would wait while queries to the subnet administrator are retried. */
	return READ_ONCE(hfi_qp_ibdev(qp)->unregistering) ? -ENODEV : 0;
}

static __always_inline int hfi_check_wr(const struct hfi_qp *qp, const struct ib_send_wr *wr)
{
	const struct hfi_wr_info *info;

	if (unlikely(qp->state < IB_QPS_RTS || (u32)wr->opcode >= ARRAY_SIZE(hfi_wr_infos)))
		return hfi_refuse_wr(qp, -EINVAL, "it is not ready to send, or lacks the opcode");
	info = &hfi_wr_infos[wr->opcode];
	if (unlikely(!(info->qp_types & BIT(qp->ibqp->qp_type))))
		return hfi_refuse_wr(qp, -EINVAL, "the opcode does not suit its type");
	if (unlikely(info->mask && (u32)wr->num_sge > qp->cap.max_send_sge))
		return hfi_refuse_wr(qp, -EINVAL, "there are too many SGEs");
	if (unlikely(info->mask & HFI_RD_ATOMIC && !qp->attr.max_rd_atomic))
		return hfi_refuse_wr(qp, -EINVAL, "its max_rd_atomic is 0");
	if (unlikely(qp->sq.posted - qp->sq.completed >= qp->cap.max_send_wr))
		return -ENOMEM;
	return qp->transport == IB_OPCODE_UD ? hfi_check_ud_wr(qp, ud_wr(wr)) : 0;
}

/* The handle may be destroyed before the request is sent, so its contents are kept. */
static void hfi_set_destination(const struct hfi_qp *qp, struct hfi_swqe *wqe,
				const struct ib_ud_wr *wr)
{
	enum ib_qp_type type = qp->ibqp->qp_type;

	wqe->ud.path.ah = to_hfi_ah(wr->ah)->attr;
	if (type == IB_QPT_SMI)
		rdma_ah_set_ah_flags(&wqe->ud.path.ah, 0);
	wqe->ud.path.pkey_index = type == IB_QPT_GSI ? wr->pkey_index : qp->attr.path.pkey_index;
	wqe->ud.qpn = wr->remote_qpn;
	/* A controlled Q_Key can only be the QP's own, whose setting the RDMA core restricts. */
	wqe->ud.qkey = wr->remote_qkey & BIT(31) ? qp->attr.qkey : wr->remote_qkey;
}

static __always_inline void hfi_set_operands(struct hfi_swqe *wqe, const struct ib_send_wr *wr)
{
	u32 mask = wqe->info->mask;

	wqe->immediate = mask & HFI_IETH ? cpu_to_be32(wr->ex.invalidate_rkey) : wr->ex.imm_data;
	if (mask & HFI_SEND)
		return;

	if (mask & (HFI_WRITE | HFI_READ)) {
		wqe->remote.addr = rdma_wr(wr)->remote_addr;
		wqe->remote.rkey = rdma_wr(wr)->rkey;
	} else if (mask & HFI_ATOMIC) {
		const struct ib_atomic_wr *atomic = atomic_wr(wr);
		bool swap = wr->opcode == IB_WR_ATOMIC_CMP_AND_SWP;

		wqe->remote.addr = atomic->remote_addr;
		wqe->remote.rkey = atomic->rkey;
		wqe->remote.swap_add = swap ? atomic->swap : atomic->compare_add;
		wqe->remote.compare = swap ? atomic->compare_add : 0;
	} else if (wr->opcode == IB_WR_REG_MR) {
		wqe->reg.iova = reg_wr(wr)->mr->iova;
		wqe->reg.length = reg_wr(wr)->mr->length;
		wqe->reg.key = reg_wr(wr)->key;
		wqe->reg.access = reg_wr(wr)->access;
	} else {
		wqe->reg.key = wr->ex.invalidate_rkey;
	}
}

static bool hfi_length_is_legal(const struct hfi_qp *qp, u32 mask, u64 length)
{
	if (qp->transport == IB_OPCODE_UD)
		return length <= hfi_port_mtu(qp->ibport->port);
	return length <= HFI_MAX_MESSAGE && (!(mask & HFI_ATOMIC) || length >= sizeof(u64));
}

/* If there is @inline_data, it stands for the SGEs. */
static __always_inline int hfi_post_one(struct hfi_qp *qp, const struct ib_send_wr *wr,
					const struct kvec *inline_data)
{
	struct hfi_swqe *wqe = hfi_swqe(qp, qp->sq.posted);
	int err = hfi_check_wr(qp, wr);
	u64 length = 0;

	if (err)
		return err;
	wqe->wr_id = wr->wr_id;
	wqe->info = &hfi_wr_infos[wr->opcode];
	wqe->flags = wr->send_flags & ~IB_SEND_INLINE;
	wqe->packets = 0;
	wqe->in_flight = 0;
	wqe->num_sge = wqe->info->mask && !inline_data ? wr->num_sge : 0;
	for (u32 i = 0; i < wqe->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		wqe->sges[i].addr = sge->addr;
		wqe->sges[i].length = sge->length;
		wqe->sges[i].key = sge->lkey;
		wqe->sges[i].held = NULL;
		length += sge->length;
	}
	if (inline_data) {
		wqe->flags |= IB_SEND_INLINE;
		length = inline_data->iov_len;
		memcpy(wqe->sges, inline_data->iov_base, length);
	}

	wqe->status = hfi_length_is_legal(qp, wqe->info->mask, length) ? IB_WC_SUCCESS :
									 IB_WC_LOC_LEN_ERR;
	wqe->length = length;
	hfi_set_operands(wqe, wr);
	if (qp->transport == IB_OPCODE_UD)
		hfi_set_destination(qp, wqe, ud_wr(wr));
	qp->sq.posted++;
	return 0;
}

/* The flag means nothing on any other request. */
static bool hfi_wr_is_inline(const struct ib_send_wr *wr)
{
	return wr->send_flags & IB_SEND_INLINE && (u32)wr->opcode < ARRAY_SIZE(hfi_wr_infos) &&
	       hfi_wr_infos[wr->opcode].mask & (HFI_SEND | HFI_WRITE);
}

static int hfi_gather_inline(const struct hfi_qp *qp, const struct ib_send_wr *wr,
			     struct kvec *data)
{
	for (int i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];
		void *to = data->iov_base + data->iov_len;

		if (sge->length > qp->cap.max_inline_data - data->iov_len)
			return hfi_refuse_wr(qp, -EINVAL, "there is too much inline data");
		if (!qp->user)
			memcpy(to, (void *)(uintptr_t)sge->addr, sge->length);
		else if (copy_from_user(to, u64_to_user_ptr(sge->addr), sge->length))
			return hfi_refuse_wr(qp, -EFAULT, "the inline data cannot be read");
		data->iov_len += sge->length;
	}
	return 0;
}

/*
 * The provider passes inline data by its address, and reading that can sleep. The caller's @flags
 * stay valid, since the lock is taken again in the state to which they restore.
 */
static noinline int hfi_post_inline(struct hfi_qp *qp, const struct ib_send_wr *wr,
				    unsigned long flags)
	__must_hold(&qp->lock)
{
	u8 buffer[HFI_MAX_INLINE] __uninitialized;
	struct kvec data = { buffer };
	int err;

	spin_unlock_irqrestore(&qp->lock, flags);
	err = hfi_gather_inline(qp, wr, &data);
	spin_lock_irqsave(&qp->lock, flags);
	if (err)
		return err;
	return hfi_post_one(qp, wr, &data);
}

/*
 * A program that sends to its own port delivers the packets in the same system call. A kernel
 * consumer cannot, since it may hold locks that the receiver's event handler takes.
 */
static struct hfi_ibport *hfi_claim_for_loopback(struct hfi_qp *qp)
{
	const struct hfi_path *path = &qp->attr.path;

	if (qp->transport == IB_OPCODE_UD)
		path = &hfi_swqe(qp, qp->sq.posted - 1)->ud.path;
	if (!hfi_lid_is_own(qp->ibport->port, hfi_path_dlid(path)))
		return NULL;
	return hfi_port_claim(qp->ibport) ? qp->ibport : NULL;
}

/*
 * Datagrams have no window to gather them, so each would have its own doorbell and interrupt.
 * Those that follow a packet in flight wait for hfi_swqe_tx_done(), or until they make a burst.
 */
static bool hfi_datagrams_can_wait(const struct hfi_qp *qp)
{
	return qp->transport == IB_OPCODE_UD && qp->in_flight &&
	       qp->sq.posted - qp->sq.cursor < HFI_BURST - 1;
}

int hfi_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct hfi_qp *qp = to_hfi_qp(ibqp);
	struct hfi_ibport *claimed = NULL;
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&qp->lock, flags);
	for (; wr; wr = wr->next) {
		err = hfi_wr_is_inline(wr) ? hfi_post_inline(qp, wr, flags) :
					     hfi_post_one(qp, wr, NULL);
		if (unlikely(err)) {
			*bad = wr;
			break;
		}
	}
	if (qp->user && !err)
		claimed = hfi_claim_for_loopback(qp);
	if (!hfi_datagrams_can_wait(qp))
		hfi_qp_progress(qp);
	spin_unlock_irqrestore(&qp->lock, flags);

	if (claimed)
		hfi_port_serve(claimed);
	return err;
}
