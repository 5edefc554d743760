// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The send queue of every transport: starting requests, cutting them into
 * packets and completing them. On UC and UD a packet counts as acknowledged
 * when it is sent; requester.c has what RC does instead.
 */
#include "qp.h"

static bool hfi_may_start(const struct hfi_qp *qp, const struct hfi_swqe *wqe)
{
	bool invalidation = wqe->info->wc_opcode == IB_WC_LOCAL_INV;
	const struct hfi_sq *sq = &qp->sq;

	if (qp->state != IB_QPS_RTS)
		return false;
	/* An invalidation's fence waits for every request, any other for reads and atomics. */
	if (wqe->flags & IB_SEND_FENCE &&
	    (invalidation ? sq->completed != sq->cursor : sq->rd_atomics))
		return false;
	/* A message for which the responder has promised no receive goes alone. */
	return sq->unacked == sq->next_psn || !(wqe->info->mask & (HFI_SEND | HFI_IMMDT)) ||
	       sq->unlimited_credit || hfi_psn_offset(sq->lsn, sq->ssn) > 0;
}

/* On UC and UD nothing is ever outstanding. */
static bool hfi_may_send(const struct hfi_qp *qp, const struct hfi_swqe *wqe)
{
	const struct hfi_sq *sq = &qp->sq;

	if (sq->rnr_wait || sq->psn - sq->unacked >= sq->window)
		return false;
	return !(wqe->info->mask & HFI_RD_ATOMIC) || !sq->rd_atomics ||
	       sq->rd_atomics < qp->attr.max_rd_atomic;
}

static enum ib_wc_status hfi_run_local(const struct ib_pd *pd, const struct hfi_swqe *wqe)
{
	if (wqe->info->wc_opcode == IB_WC_LOCAL_INV)
		return hfi_mr_invalidate(pd, wqe->reg.key) ? IB_WC_SUCCESS : IB_WC_LOC_PROT_ERR;
	return hfi_mr_register(pd, wqe->reg.key, wqe->reg.iova, wqe->reg.length, wqe->reg.access) ?
	       IB_WC_SUCCESS : IB_WC_MW_BIND_ERR;
}

static void hfi_start(struct hfi_qp *qp, struct hfi_swqe *wqe)
{
	u32 mask = wqe->info->mask;
	struct hfi_sq *sq = &qp->sq;

	sq->started++;
	wqe->psn = sq->psn;
	if (!mask) {
		wqe->status = hfi_run_local(qp->ibqp->pd, wqe);
	} else if (qp->transport == IB_OPCODE_UD) {
		/* A switch does not return multicast to its sender, so that takes a second copy. */
		wqe->packets = hfi_lid_is_multicast(hfi_path_dlid(&wqe->ud.path)) ? 2 : 1;
	} else {
		wqe->packets = mask & HFI_ATOMIC ? 1 : hfi_qp_packets(qp, wqe->length);
		sq->ssn += mask & HFI_READ ? DIV_ROUND_UP(wqe->packets, HFI_READ_PACKETS) : 1;
	}
}

static void hfi_tx_add_reth(struct hfi_tx *tx, u64 addr, u32 rkey, u32 length)
{
	struct ib_reth *reth = &tx->ohdr->u.rc.reth;

	put_ib_reth_vaddr(addr, reth);
	reth->rkey = cpu_to_be32(rkey);
	reth->length = cpu_to_be32(length);
	tx->extended = sizeof(*reth);
}

/* What the last packet of a send or a write tells the receiver. */
static __always_inline void hfi_tx_end_message(struct hfi_tx *tx, const struct hfi_swqe *wqe)
{
	if (wqe->flags & IB_SEND_SOLICITED && wqe->info->mask & (HFI_SEND | HFI_IMMDT))
		tx->ohdr->bth[0] |= cpu_to_be32(IB_BTH_SOLICITED);
	if (wqe->info->mask & (HFI_IMMDT | HFI_IETH)) {
		*(__be32 *)((void *)&tx->ohdr->u + tx->extended) = wqe->immediate;
		tx->extended += sizeof(wqe->immediate);
	}
}

/* These three describe the packet at @index of a request, and return how many PSNs it takes. */

static u32 hfi_build_datagram(const struct hfi_qp *qp, const struct hfi_swqe *wqe, u32 index,
			      struct hfi_tx *tx)
{
	hfi_tx_init(tx, &wqe->ud.path, IB_OPCODE_UD | wqe->info->only, wqe->ud.qpn, qp->sq.psn);
	tx->ohdr->u.ud.deth[0] = cpu_to_be32(wqe->ud.qkey);
	tx->ohdr->u.ud.deth[1] = cpu_to_be32(qp->ibqp->qp_num);
	tx->extended = IB_DETH_BYTES;
	tx->length = wqe->length;
	tx->loopback = index;
	hfi_tx_end_message(tx, wqe);
	return 1;
}

static u32 hfi_build_message(const struct hfi_qp *qp, const struct hfi_swqe *wqe, u32 index,
			     struct hfi_tx *tx)
{
	const struct hfi_wr_info *info = wqe->info;
	bool last = index + 1 == wqe->packets;
	const struct hfi_sq *sq = &qp->sq;
	u8 opcode;

	if (last)
		opcode = index ? info->last : info->only;
	else
		opcode = index ? info->middle : info->first;
	hfi_tx_init(tx, &qp->attr.path, qp->transport | opcode, qp->attr.dest_qpn, sq->psn);
	tx->length = min(qp->attr.mtu, wqe->length - index * qp->attr.mtu);
	if (info->mask & HFI_WRITE && !index)
		hfi_tx_add_reth(tx, wqe->remote.addr, wqe->remote.rkey, wqe->length);
	if (last)
		hfi_tx_end_message(tx, wqe);

	/* Asking in the middle of a long message keeps the window open while it streams. */
	if (qp->transport == IB_OPCODE_RC &&
	    (last || sq->psn + 1 - sq->unacked >= sq->window ||
	     (index + 1) % HFI_ACK_INTERVAL == 0))
		tx->ohdr->bth[2] |= cpu_to_be32(IB_BTH_REQ_ACK);
	return 1;
}

/*
 * Nothing acknowledges a read's responses, so a long read is made as several, which end on
 * fixed boundaries. A repeated one then lies within the one that it repeats, as it must.
 */
static u32 hfi_build_rd_atomic(const struct hfi_qp *qp, const struct hfi_swqe *wqe, u32 index,
			       struct hfi_tx *tx)
{
	u32 packets = min(HFI_READ_PACKETS - index % HFI_READ_PACKETS, wqe->packets - index);
	u32 offset = index * qp->attr.mtu;
	struct ib_atomic_eth *atomic;

	hfi_tx_init(tx, &qp->attr.path, wqe->info->only, qp->attr.dest_qpn, qp->sq.psn);
	tx->ohdr->bth[2] |= cpu_to_be32(IB_BTH_REQ_ACK);
	if (wqe->info->mask & HFI_READ) {
		hfi_tx_add_reth(tx, wqe->remote.addr + offset, wqe->remote.rkey,
				min(packets * qp->attr.mtu, wqe->length - offset));
		return packets;
	}

	atomic = &tx->ohdr->u.atomic_eth;
	put_ib_ateth_vaddr(wqe->remote.addr, atomic);
	atomic->rkey = cpu_to_be32(wqe->remote.rkey);
	put_ib_ateth_swap(wqe->remote.swap_add, atomic);
	put_ib_ateth_compare(wqe->remote.compare, atomic);
	tx->extended = sizeof(*atomic);
	return 1;
}

static bool hfi_find_data(const struct hfi_qp *qp, struct hfi_swqe *wqe, u32 offset,
			  struct hfi_tx *tx)
{
	struct hfi_sge_cursor cursor = { .pd = qp->ibqp->pd, .sge = wqe->sges, .offset = offset };

	if (!(wqe->flags & IB_SEND_INLINE))
		return hfi_sge_gather(&cursor, tx->length, &tx->payload);
	tx->payload.pieces[tx->payload.count++] =
		(struct kvec){ (void *)wqe->sges + offset, tx->length };
	/* The queue may be in virtual memory, which cannot be mapped for DMA. */
	tx->copy = true;
	return true;
}

static __always_inline void hfi_swqe_release(struct hfi_swqe *wqe)
{
	if (!wqe->in_flight)
		hfi_sge_release(wqe->sges, wqe->num_sge);
}

static void hfi_swqe_tx_done(void *owner, void *cookie, int status)
{
	struct hfi_swqe *wqe = cookie;
	struct hfi_qp *qp = owner;
	unsigned long flags;

	spin_lock_irqsave(&qp->lock, flags);
	wqe->in_flight--;
	hfi_swqe_release(wqe);
	hfi_transmit_done(qp);
	/* A fenced invalidation waits for the completions that this allows. */
	if (!wqe->in_flight)
		hfi_qp_progress(qp);
	spin_unlock_irqrestore(&qp->lock, flags);
}

static void hfi_sq_sent(struct hfi_qp *qp, const struct hfi_swqe *wqe, u32 packets)
{
	struct hfi_sq *sq = &qp->sq;

	/* The wait is for the oldest packet, so one that follows others does not prolong it. */
	if (qp->transport != IB_OPCODE_RC)
		sq->unacked = sq->psn + packets;
	else if (sq->unacked == sq->psn)
		hfi_requester_restart_timer(qp);
	sq->psn += packets;
	if (hfi_before(sq->next_psn, sq->psn))
		sq->next_psn = sq->psn;
	if (wqe->info->mask & HFI_RD_ATOMIC)
		sq->rd_atomics++;
}

static enum hfi_step hfi_send_next(struct hfi_qp *qp, struct hfi_swqe *wqe)
{
	u32 index = qp->sq.psn - wqe->psn, offset = 0, packets;
	struct hfi_tx tx __uninitialized;
	enum hfi_step step = HFI_MOVED;

	if (qp->transport == IB_OPCODE_UD) {
		packets = hfi_build_datagram(qp, wqe, index, &tx);
	} else if (wqe->info->mask & HFI_RD_ATOMIC) {
		packets = hfi_build_rd_atomic(qp, wqe, index, &tx);
	} else {
		packets = hfi_build_message(qp, wqe, index, &tx);
		offset = index * qp->attr.mtu;
	}

	if (hfi_find_data(qp, wqe, offset, &tx))
		step = hfi_transmit(qp, &tx, hfi_swqe_tx_done, wqe);
	else
		wqe->status = IB_WC_LOC_PROT_ERR;
	wqe->in_flight += tx.queued;
	hfi_swqe_release(wqe);

	if (step == HFI_MOVED && !wqe->status)
		hfi_sq_sent(qp, wqe, packets);
	return step;
}

/* Sends one packet, or carries out one local request. The cursor must be at a posted one. */
enum hfi_step hfi_sq_step(struct hfi_qp *qp)
{
	struct hfi_sq *sq = &qp->sq;
	struct hfi_swqe *wqe = hfi_swqe(qp, sq->cursor);

	if (!hfi_qp_can_send(qp) || wqe->status)
		return HFI_IDLE;
	if (sq->cursor == sq->started) {
		if (!hfi_may_start(qp, wqe))
			return HFI_IDLE;
		hfi_start(qp, wqe);
	}

	if (wqe->packets) {
		if (!hfi_may_send(qp, wqe))
			return HFI_IDLE;
		if (hfi_send_next(qp, wqe) == HFI_BLOCKED)
			return HFI_BLOCKED;
	}
	if (!wqe->status && sq->psn == wqe->psn + wqe->packets)
		sq->cursor++;
	if (sq->unacked == sq->psn)
		hfi_sq_finish(qp);
	return HFI_MOVED;
}

/* Moves past the requests that lie wholly before the oldest unacknowledged packet. */
void hfi_sq_finish(struct hfi_qp *qp)
{
	struct hfi_sq *sq = &qp->sq;

	for (; sq->finished != sq->started; sq->finished++) {
		const struct hfi_swqe *wqe = hfi_swqe(qp, sq->finished);

		if (wqe->status || hfi_before(sq->unacked, wqe->psn + wqe->packets))
			break;
	}
	/* The first copy of a packet that was to be repeated may be acknowledged after all. */
	if (hfi_before(sq->psn, sq->unacked))
		sq->psn = sq->unacked;
	if (hfi_before(sq->cursor, sq->finished))
		sq->cursor = sq->finished;
}

static void hfi_sq_flush(struct hfi_qp *qp)
{
	struct hfi_sq *sq = &qp->sq;

	for (; sq->finished != sq->posted; sq->finished++)
		hfi_swqe(qp, sq->finished)->status = IB_WC_WR_FLUSH_ERR;
	sq->cursor = sq->posted;
	sq->started = sq->posted;
}

/* A request's memory is the consumer's again only when the chip has done with it too. */
static void hfi_sq_report(struct hfi_qp *qp)
{
	struct hfi_sq *sq = &qp->sq;

	while (sq->completed != sq->finished) {
		const struct hfi_swqe *wqe = hfi_swqe(qp, sq->completed);

		if (wqe->in_flight)
			return;
		sq->completed++;
		if (wqe->status || wqe->flags & IB_SEND_SIGNALED || qp->signal_all) {
			struct ib_wc wc = {
				.wr_id = wqe->wr_id,
				.status = wqe->status,
				.opcode = wqe->info->wc_opcode,
				.byte_len = wqe->length,
			};

			hfi_qp_complete(qp, qp->ibqp->send_cq, &wc, false);
		}
	}
}

/* Writes the completions that are due, and stops the queue if a failed request's turn has come. */
void hfi_sq_complete(struct hfi_qp *qp)
{
	struct hfi_sq *sq = &qp->sq;

	if (hfi_qp_can_send(qp) && sq->finished != sq->posted &&
	    hfi_swqe(qp, sq->finished)->status) {
		sq->finished++;
		if (qp->transport == IB_OPCODE_RC)
			hfi_qp_error(qp, IB_WC_WR_FLUSH_ERR);
		else
			WRITE_ONCE(qp->state, IB_QPS_SQE);
	}
	if (hfi_qp_flushes_sends(qp))
		hfi_sq_flush(qp);
	hfi_sq_report(qp);

	if (sq->notify_drained && qp->state == IB_QPS_SQD && sq->completed == sq->started) {
		sq->notify_drained = false;
		hfi_qp_event(qp, IB_EVENT_SQ_DRAINED);
	}
}

/* Fails the oldest unfinished request, which there must be, and with it the QP. */
void hfi_sq_fail(struct hfi_qp *qp, enum ib_wc_status status)
{
	struct hfi_swqe *wqe = hfi_swqe(qp, qp->sq.finished);

	if (!wqe->status)
		wqe->status = status;
	hfi_sq_complete(qp);
}
