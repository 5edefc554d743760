// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The RC responder. Receiving only notes which responses are due, so one ACK
 * stands for all the packets that arrived together. Responses must keep the order
 * of the requests, so no ACK or NAK overtakes the answer to a read or an atomic.
 */
#include "qp.h"

#define HFI_MOST_CREDITS	SZ_32K

static_assert(BITS_PER_TYPE(u16) == HFI_MAX_RD_ATOMIC);

static void hfi_nak(struct hfi_responder *resp, u8 syndrome)
{
	resp->nak = syndrome;
	resp->nak_sent = true;
}

/* For a request that breaks the connection. */
static void hfi_fail_request(struct hfi_responder *resp, enum hfi_resp_status status)
{
	resp->failure = status;
	if (hfi_is_consumer_fault(status))
		hfi_nak(resp, IB_NAK_REMOTE_OPERATIONAL_ERROR);
	else if (status == HFI_RESP_ACCESS_ERROR)
		hfi_nak(resp, IB_NAK_REMOTE_ACCESS_ERROR);
	else
		hfi_nak(resp, IB_NAK_INVALID_REQUEST);
}

static struct hfi_sge_cursor hfi_resource_cursor(const struct hfi_qp *qp, struct hfi_resource *res)
{
	return (struct hfi_sge_cursor){
		.pd = qp->ibqp->pd,
		.access = res->mask & HFI_READ ? IB_ACCESS_REMOTE_READ : IB_ACCESS_REMOTE_ATOMIC,
		.sge = &res->source,
		.offset = res->sent * qp->attr.mtu,
	};
}

/* Lets the response of @res begin at the request in @rx, if the requester may have that. */
static enum hfi_resp_status hfi_resource_start(const struct hfi_qp *qp, struct hfi_resource *res,
					       const struct hfi_rx *rx)
{
	struct hfi_sge_cursor cursor;

	res->psn = rx->psn;
	res->sent = 0;
	/* An AtomicETH begins as a RETH does. */
	res->source = hfi_rx_reth(rx);
	if (res->mask & HFI_ATOMIC)
		res->source.length = sizeof(u64);
	/* Mellanox's requesters do not take the response for an ACK of what came before. */
	res->ack_first |= qp->resp.ack_due && res->psn == res->first_psn;

	cursor = hfi_resource_cursor(qp, res);
	if (!(qp->attr.access & cursor.access) || res->source.length > HFI_MAX_MESSAGE ||
	    (res->mask & HFI_ATOMIC && !IS_ALIGNED(res->source.addr, sizeof(u64))))
		return HFI_RESP_INVALID_REQUEST;
	return hfi_sge_check(&cursor) ? HFI_RESP_OK : HFI_RESP_ACCESS_ERROR;
}

static bool hfi_run_atomic(const struct hfi_qp *qp, struct hfi_resource *res,
			   const struct hfi_rx *rx)
{
	const struct hfi_sge_cursor cursor = hfi_resource_cursor(qp, res);
	bool swap = ib_bth_get_opcode(rx->ohdr) == IB_OPCODE_RC_COMPARE_SWAP;
	struct ib_atomic_eth *atomic = &rx->ohdr->u.atomic_eth;
	u64 compare = get_ib_ateth_compare(atomic);

	return hfi_sge_atomic(&cursor, get_ib_ateth_swap(atomic), swap ? &compare : NULL,
			      &res->original);
}

static enum hfi_resp_status hfi_accept_rd_atomic(struct hfi_qp *qp, const struct hfi_rx *rx)
{
	struct hfi_responder *resp = &qp->resp;
	struct hfi_resource *slot = &resp->resources[resp->oldest];
	struct hfi_resource res = {
		.mask = rx->mask & HFI_RD_ATOMIC,
		.first_psn = rx->psn,
		.msn = resp->msn + 1,
	};
	enum hfi_resp_status status;

	/* A response that is due only for a second time has arrived, if the requester goes on. */
	if (resp->message || !qp->attr.max_dest_rd_atomic ||
	    (resp->pending & BIT(resp->oldest) && !slot->answered))
		return HFI_RESP_INVALID_REQUEST;
	status = hfi_resource_start(qp, &res, rx);
	if (status)
		return status;
	if (res.mask & HFI_ATOMIC && !hfi_run_atomic(qp, &res, rx))
		return HFI_RESP_ACCESS_ERROR;

	res.packets = hfi_qp_packets(qp, res.source.length);
	*slot = res;
	resp->pending |= BIT(resp->oldest);
	resp->oldest = (resp->oldest + 1) % HFI_MAX_RD_ATOMIC;
	resp->psn = (rx->psn + res.packets) & HFI_PSN_MASK;
	resp->msn++;
	resp->ack_due = false;
	return HFI_RESP_OK;
}

/*
 * An atomic gets the same result again. A read is made afresh, from the packet that it names.
 * The fabric can repeat a request long after it was answered, so one that fails is no error.
 */
static void hfi_repeat_rd_atomic(struct hfi_qp *qp, const struct hfi_rx *rx)
{
	struct hfi_responder *resp = &qp->resp;

	for (u32 age = 1; age <= HFI_MAX_RD_ATOMIC; age++) {
		u32 index = (resp->oldest - age) % HFI_MAX_RD_ATOMIC;
		struct hfi_resource res = resp->resources[index];
		u32 skipped = (rx->psn - res.first_psn) & HFI_PSN_MASK;

		if (skipped >= res.packets)
			continue;
		if (!(res.mask & rx->mask) ||
		    (hfi_resource_start(qp, &res, rx) && res.mask & HFI_READ) ||
		    hfi_qp_packets(qp, res.source.length) > res.packets - skipped)
			return;
		resp->resources[index] = res;
		resp->pending |= BIT(index);
		return;
	}
}

static void hfi_receive_expected(struct hfi_qp *qp, const struct hfi_rx *rx)
{
	bool rd_atomic = rx->mask & HFI_RD_ATOMIC;
	struct hfi_responder *resp = &qp->resp;
	enum hfi_resp_status status;

	/* A NAK that has not gone yet is out of date, but the ACK that it stood for is not. */
	resp->nak = 0;
	resp->nak_sent = false;
	status = rd_atomic ? hfi_accept_rd_atomic(qp, rx) : hfi_message_receive(qp, rx);

	if (status == HFI_RESP_RNR)
		hfi_nak(resp, IB_RNR_NAK | qp->attr.min_rnr_timer);
	else if (status)
		hfi_fail_request(resp, status);
	else if (!rd_atomic)
		resp->ack_due |= ib_bth_get_ackreq(rx->ohdr);
}

void hfi_responder_receive(struct hfi_qp *qp, const struct hfi_rx *rx)
{
	struct hfi_responder *resp = &qp->resp;
	s32 offset = hfi_psn_offset(rx->psn, resp->psn);

	if (resp->failure)
		return;
	if (!offset)
		hfi_receive_expected(qp, rx);
	else if (offset < 0 && rx->mask & HFI_RD_ATOMIC)
		hfi_repeat_rd_atomic(qp, rx);
	else if (offset < 0)
		resp->ack_due |= ib_bth_get_ackreq(rx->ohdr);
	else if (!resp->nak_sent)
		hfi_nak(resp, IB_NAK_PSN_ERROR);
}

static void hfi_response_tx_done(void *owner, void *cookie, int status)
{
	struct hfi_qp *qp = owner;
	unsigned long flags;

	spin_lock_irqsave(&qp->lock, flags);
	if (cookie)
		hfi_mr_put(cookie);
	hfi_transmit_done(qp);
	spin_unlock_irqrestore(&qp->lock, flags);
}

/* An ACK's syndrome. Credits count from the latest message, so with an older MSN they err low. */
static u8 hfi_credit_code(const struct hfi_qp *qp)
{
	u32 tail, count, order;

	if (!qp->rq.ring)
		return IB_AETH_CREDIT_INVAL;
	count = min_t(u32, hfi_ring_count(qp->rq.ring, &tail), HFI_MOST_CREDITS);
	if (count < 2)
		return count;
	/* The inverse of hfi_aeth_decode(), rounded down. */
	order = ilog2(count);
	return 2 * order + (count >> (order - 1) & 1);
}

static void hfi_build_response(const struct hfi_qp *qp, struct hfi_tx *tx, u8 opcode, u32 psn,
			       u8 syndrome, u32 msn)
{
	hfi_tx_init(tx, &qp->attr.path, opcode, qp->attr.dest_qpn, psn);
	tx->ohdr->u.aeth = cpu_to_be32(FIELD_PREP(HFI_AETH_SYNDROME, syndrome) |
				       (msn & IB_MSN_MASK));
	if (opcode != IB_OPCODE_RC_RDMA_READ_RESPONSE_MIDDLE)
		tx->extended = sizeof(tx->ohdr->u.aeth);
}

static enum hfi_step hfi_send_aeth(struct hfi_qp *qp, u32 psn, u8 syndrome, u32 msn)
{
	struct hfi_tx tx __uninitialized;

	hfi_build_response(qp, &tx, IB_OPCODE_RC_ACKNOWLEDGE, psn, syndrome, msn);
	return hfi_transmit(qp, &tx, hfi_response_tx_done, NULL);
}

static u8 hfi_response_opcode(const struct hfi_resource *res, bool last)
{
	if (res->mask & HFI_ATOMIC)
		return IB_OPCODE_RC_ATOMIC_ACKNOWLEDGE;
	if (!res->sent)
		return last ? IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY :
			      IB_OPCODE_RC_RDMA_READ_RESPONSE_FIRST;
	return last ? IB_OPCODE_RC_RDMA_READ_RESPONSE_LAST : IB_OPCODE_RC_RDMA_READ_RESPONSE_MIDDLE;
}

/*
 * Returns %HFI_IDLE if the region has gone. A reference holds up a deregistration, but not an
 * invalidation. So a region that can be invalidated is copied from, under its lock.
 */
static enum hfi_step hfi_send_read_data(struct hfi_qp *qp, const struct hfi_sge_cursor *cursor,
					struct hfi_tx *tx)
{
	struct hfi_mr *mr = hfi_mr_find(cursor->pd, cursor->sge->key);
	enum hfi_step step = HFI_IDLE;

	if (!mr)
		return HFI_IDLE;
	tx->copy = !qp->user;
	read_lock(&mr->lock);
	if (hfi_mr_gather(mr, cursor, tx->length, &tx->payload))
		step = hfi_transmit(qp, tx, hfi_response_tx_done, tx->copy ? NULL : mr);
	if (tx->queued && !tx->copy)
		refcount_inc(&mr->refs);
	read_unlock(&mr->lock);
	return step;
}

/* The region has gone since the read was accepted. The NAK names the packet that cannot be had. */
static void hfi_abandon_read(struct hfi_responder *resp, u32 index)
{
	const struct hfi_resource *res = &resp->resources[index];

	resp->pending &= ~BIT(index);
	if (res->answered)
		return;
	resp->pending = 0;
	resp->psn = (res->psn + res->sent) & HFI_PSN_MASK;
	hfi_fail_request(resp, HFI_RESP_ACCESS_ERROR);
}

static enum hfi_step hfi_send_resource(struct hfi_qp *qp, u32 index)
{
	struct hfi_resource *res = &qp->resp.resources[index];
	const struct hfi_sge_cursor cursor = hfi_resource_cursor(qp, res);
	bool last = res->sent + 1 == hfi_qp_packets(qp, res->source.length);
	struct hfi_tx tx __uninitialized;
	enum hfi_step step;

	if (res->ack_first) {
		step = hfi_send_aeth(qp, res->first_psn - 1, hfi_credit_code(qp), res->msn - 1);
		res->ack_first = step == HFI_BLOCKED;
		return step;
	}

	hfi_build_response(qp, &tx, hfi_response_opcode(res, last), res->psn + res->sent,
			   hfi_credit_code(qp), last ? res->msn : res->msn - 1);
	if (res->mask & HFI_ATOMIC) {
		tx.ohdr->u.at.atomic_ack_eth = cpu_to_be64(res->original);
		tx.extended = sizeof(tx.ohdr->u.at);
	} else {
		tx.length = min(qp->attr.mtu, res->source.length - cursor.offset);
	}
	step = tx.length ? hfi_send_read_data(qp, &cursor, &tx) :
			   hfi_transmit(qp, &tx, hfi_response_tx_done, NULL);
	if (step == HFI_IDLE) {
		hfi_abandon_read(&qp->resp, index);
		return HFI_MOVED;
	}
	if (step == HFI_BLOCKED)
		return HFI_BLOCKED;

	res->sent++;
	if (last) {
		res->answered = true;
		qp->resp.pending &= ~BIT(index);
	}
	return HFI_MOVED;
}

/* A NAK names the expected packet, and acknowledges those before it as well as an ACK would. */
static enum hfi_step hfi_send_acknowledge(struct hfi_qp *qp)
{
	struct hfi_responder *resp = &qp->resp;
	enum hfi_step step = HFI_IDLE;

	if (resp->nak)
		step = hfi_send_aeth(qp, resp->psn, resp->nak, resp->msn);
	else if (resp->ack_due)
		step = hfi_send_aeth(qp, resp->psn - 1, hfi_credit_code(qp), resp->msn);
	if (step == HFI_MOVED) {
		resp->nak = 0;
		resp->ack_due = false;
	}
	return step;
}

/* The consumer hears of a failure from the receive that the request was using, or else by event. */
static void hfi_report_failure(struct hfi_qp *qp)
{
	enum hfi_resp_status status = qp->resp.failure;
	bool has_wqe = qp->resp.has_wqe;

	hfi_qp_error(qp, hfi_recv_status(status));
	if (!has_wqe)
		hfi_qp_event(qp, status == HFI_RESP_ACCESS_ERROR ? IB_EVENT_QP_ACCESS_ERR :
								   IB_EVENT_QP_REQ_ERR);
}

/* Sends one response. */
enum hfi_step hfi_responder_step(struct hfi_qp *qp)
{
	struct hfi_responder *resp = &qp->resp;
	enum hfi_step step;

	if (!hfi_qp_can_receive(qp))
		return HFI_IDLE;
	if (resp->pending) {
		u32 age = __ffs(ror16(resp->pending, resp->oldest));

		return hfi_send_resource(qp, (resp->oldest + age) % HFI_MAX_RD_ATOMIC);
	}

	step = hfi_send_acknowledge(qp);
	if (unlikely(resp->failure) && step != HFI_BLOCKED)
		hfi_report_failure(qp);
	return step;
}

/*
 * The QP is stopping. Its consumer may have seen the last receive complete and hung up, all
 * before the batch of packets has ended, and the sender must not be left without its ACK.
 */
void hfi_responder_close(struct hfi_qp *qp)
{
	struct hfi_responder *resp = &qp->resp;

	if (!resp->pending)
		hfi_send_acknowledge(qp);
	hfi_transmit_kick(qp);
	resp->pending = 0;
	resp->nak = 0;
	resp->ack_due = false;
}
