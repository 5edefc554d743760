// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The RC requester: what the responses mean, and going back to the oldest
 * unacknowledged packet when one is lost or refused.
 */
#include "qp.h"

/* Below this, so few packets follow a lost one that it would often take a timeout to notice. */
#define HFI_LEAST_THRESHOLD	16
#define HFI_RNR_FOREVER		7
#define HFI_RNR_UNIT_NS		(10 * NSEC_PER_USEC)
#define HFI_RNR_LONGEST_CODE	32
#define HFI_TIMEOUT_UNIT_NS	4096ULL
/* An ACK waits for this host's CPU too, for which no consumer's timeout allows. */
#define HFI_TIMEOUT_SLACK	DIV_ROUND_UP(HZ, 64)

/*
 * Starts the wait for the oldest unacknowledged packet afresh. Moving a timer costs more than
 * building a packet. So it is neither stopped nor put off, and finds out whether it came too early.
 */
void hfi_requester_restart_timer(struct hfi_qp *qp)
{
	u8 timeout = qp->attr.path.timeout;

	/* A timeout of 0 is for ever. */
	if (!timeout)
		return;
	qp->sq.deadline = jiffies + HFI_TIMEOUT_SLACK +
			  (HFI_TIMEOUT_UNIT_NS << timeout) / TICK_NSEC;
	/* The handler takes the QP's lock, so it sees the deadline even if it is about to run. */
	if (!timer_pending(&qp->ack_timer) ||
	    time_before(qp->sq.deadline, READ_ONCE(qp->ack_timer.expires)))
		mod_timer(&qp->ack_timer, qp->sq.deadline);
}

/* Past the threshold the window gains one packet a round trip, or it would soon overflow again. */
static void hfi_open_window(struct hfi_sq *sq, u32 acked)
{
	sq->acked += acked;
	if (sq->acked >= sq->threshold) {
		sq->acked = 0;
		sq->threshold = min_t(u32, sq->threshold + 1, HFI_MAX_WINDOW);
	}
	sq->window = min(sq->window + acked, sq->threshold);
}

/* Everything before @psn has arrived. */
static void hfi_advance(struct hfi_qp *qp, u32 psn)
{
	struct hfi_sq *sq = &qp->sq;

	hfi_open_window(sq, psn - sq->unacked);
	sq->unacked = psn;
	sq->recovering = false;
	sq->rnr_wait = false;
	sq->retries = qp->attr.retry_cnt;
	sq->rnr_retries = qp->attr.rnr_retry;
	hfi_sq_finish(qp);
	if (psn != sq->psn)
		hfi_requester_restart_timer(qp);
}

/*
 * Any response acknowledges the packets before it, but for reads and atomics, which need their
 * own. Returns false if one of those stands in the way, whose response must have been lost.
 */
static bool hfi_acknowledge(struct hfi_qp *qp, u32 psn)
{
	struct hfi_sq *sq = &qp->sq;

	while (hfi_before(sq->unacked, psn)) {
		const struct hfi_swqe *wqe = hfi_swqe(qp, sq->finished);
		u32 end = wqe->psn + wqe->packets;

		if (wqe->status || wqe->info->mask & HFI_RD_ATOMIC)
			return false;
		hfi_advance(qp, hfi_before(psn, end) ? psn : end);
	}
	return true;
}

/* The window closes, since the likely cause of a loss is a full queue at the other end. */
static void hfi_rewind(struct hfi_sq *sq, u32 window)
{
	sq->psn = sq->unacked;
	sq->cursor = sq->finished;
	sq->rd_atomics = 0;
	sq->window = window;
}

static void hfi_retry(struct hfi_qp *qp, u32 window)
{
	struct hfi_sq *sq = &qp->sq;

	atomic64_inc(&qp->ibport->retries);
	if (sq->retries) {
		sq->retries--;
	} else if (qp->attr.mig_state == IB_MIG_ARMED) {
		hfi_path_migrate(qp);
		sq->retries = qp->attr.retry_cnt;
	} else {
		hfi_sq_fail(qp, IB_WC_RETRY_EXC_ERR);
		return;
	}
	/* A window that a timeout has just closed says nothing about the size of the queue. */
	if (sq->window > HFI_LEAST_THRESHOLD)
		sq->threshold = max_t(u32, DIV_ROUND_UP(sq->window, 2), HFI_LEAST_THRESHOLD);
	hfi_rewind(sq, window);
}

/* All the responses that were on their way tell of the same loss, which is retried once. */
static void hfi_recover(struct hfi_qp *qp)
{
	if (qp->sq.recovering || qp->sq.rnr_wait)
		return;
	qp->sq.recovering = true;
	hfi_retry(qp, DIV_ROUND_UP(qp->sq.window, 2));
}

/* A packet that waits for its turn, or for the chip, has not been lost however busy the port is. */
static void hfi_ack_timeout(struct timer_list *timer)
{
	struct hfi_qp *qp = container_of(timer, struct hfi_qp, ack_timer);
	struct hfi_sq *sq = &qp->sq;
	unsigned long flags;

	spin_lock_irqsave(&qp->lock, flags);
	if (!hfi_qp_can_send(qp) || sq->unacked == sq->psn || !qp->attr.path.timeout)
		goto unlock;
	if (time_before(jiffies, sq->deadline)) {
		mod_timer(timer, sq->deadline);
	} else if (hfi_swqe(qp, sq->finished)->in_flight) {
		hfi_requester_restart_timer(qp);
	} else {
		hfi_retry(qp, 1);
		hfi_qp_progress(qp);
	}
unlock:
	spin_unlock_irqrestore(&qp->lock, flags);
}

static enum hrtimer_restart hfi_rnr_timeout(struct hrtimer *timer)
{
	struct hfi_qp *qp = container_of(timer, struct hfi_qp, rnr_timer);
	unsigned long flags;

	spin_lock_irqsave(&qp->lock, flags);
	/* If it is queued, another NAK has started it again while this call waited for the lock. */
	if (hfi_qp_can_send(qp) && qp->sq.rnr_wait && !hrtimer_is_queued(timer)) {
		qp->sq.rnr_wait = false;
		hfi_qp_schedule(qp);
	}
	spin_unlock_irqrestore(&qp->lock, flags);
	return HRTIMER_NORESTART;
}

void hfi_requester_init(struct hfi_qp *qp)
{
	timer_setup(&qp->ack_timer, hfi_ack_timeout, 0);
	hrtimer_setup(&qp->rnr_timer, hfi_rnr_timeout, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
}

static void hfi_receive_rnr_nak(struct hfi_qp *qp, u32 code)
{
	u64 delay = (u64)hfi_aeth_decode(code ? code : HFI_RNR_LONGEST_CODE) * HFI_RNR_UNIT_NS;
	struct hfi_sq *sq = &qp->sq;

	if (sq->rnr_wait)
		return;
	if (!sq->rnr_retries) {
		hfi_sq_fail(qp, IB_WC_RNR_RETRY_EXC_ERR);
		return;
	}
	if (sq->rnr_retries != HFI_RNR_FOREVER)
		sq->rnr_retries--;
	/* The path works, however many packets it loses during a long wait. */
	sq->retries = qp->attr.retry_cnt;
	hfi_rewind(sq, 1);
	sq->rnr_wait = true;
	hrtimer_start(&qp->rnr_timer, ns_to_ktime(delay), HRTIMER_MODE_REL);
}

static void hfi_receive_nak(struct hfi_qp *qp, u32 psn, u8 syndrome)
{
	static const enum ib_wc_status statuses[] = {
		[IB_NAK_INVALID_REQUEST & HFI_SYNDROME_CODE] = IB_WC_REM_INV_REQ_ERR,
		[IB_NAK_REMOTE_ACCESS_ERROR & HFI_SYNDROME_CODE] = IB_WC_REM_ACCESS_ERR,
		[IB_NAK_REMOTE_OPERATIONAL_ERROR & HFI_SYNDROME_CODE] = IB_WC_REM_OP_ERR,
	};
	u32 code = syndrome & HFI_SYNDROME_CODE;

	if (code >= ARRAY_SIZE(statuses))
		return;
	/* If a read stands in the way of an error, it fails too: nobody is left to repeat it. */
	hfi_acknowledge(qp, psn);
	if (syndrome == IB_NAK_PSN_ERROR)
		hfi_recover(qp);
	else
		hfi_sq_fail(qp, statuses[code]);
}

/* @rx brings the data of the oldest unacknowledged packet, which is at @index of @wqe. */
static enum ib_wc_status hfi_store_response(struct hfi_qp *qp, struct hfi_swqe *wqe, u32 index,
					    const struct hfi_rx *rx)
{
	struct hfi_sge_cursor cursor = {
		.pd = qp->ibqp->pd,
		.access = IB_ACCESS_LOCAL_WRITE,
		.sge = wqe->sges,
		.offset = index * qp->attr.mtu,
	};
	u64 original;
	bool stored;

	if ((rx->mask ^ wqe->info->mask) & HFI_RD_ATOMIC)
		return IB_WC_BAD_RESP_ERR;
	if (rx->mask & HFI_ATOMIC) {
		original = be64_to_cpu(rx->ohdr->u.at.atomic_ack_eth);
		stored = hfi_sge_write(&cursor, &original, sizeof(original));
	} else if (rx->length == min(qp->attr.mtu, wqe->length - cursor.offset)) {
		stored = hfi_sge_write(&cursor, rx->payload, rx->length);
	} else {
		return IB_WC_BAD_RESP_ERR;
	}
	return stored ? IB_WC_SUCCESS : IB_WC_LOC_PROT_ERR;
}

static void hfi_receive_data(struct hfi_qp *qp, const struct hfi_rx *rx)
{
	struct hfi_sq *sq = &qp->sq;
	struct hfi_swqe *wqe = hfi_swqe(qp, sq->finished);
	u32 index = sq->unacked - wqe->psn;
	bool last = index + 1 == wqe->packets || (index + 1) % HFI_READ_PACKETS == 0;
	enum ib_wc_status status = wqe->status;

	if (!status)
		status = hfi_store_response(qp, wqe, index, rx);
	if (status) {
		hfi_sq_fail(qp, status);
		return;
	}
	/* After a rewind, a read or an atomic is not counted until it has been sent again. */
	if (last && sq->psn != sq->unacked)
		sq->rd_atomics--;
	hfi_advance(qp, sq->unacked + 1);
}

static void hfi_take_credit(struct hfi_sq *sq, u32 aeth, u32 code)
{
	u32 lsn = (aeth + hfi_aeth_decode(code)) & IB_MSN_MASK;

	if (code == IB_AETH_CREDIT_INVAL)
		sq->unlimited_credit = true;
	else if (hfi_psn_offset(lsn, sq->lsn) > 0)
		sq->lsn = lsn;
}

void hfi_requester_receive(struct hfi_qp *qp, const struct hfi_rx *rx)
{
	u32 aeth = rx->mask & HFI_AETH ? be32_to_cpu(rx->ohdr->u.aeth) : 0;
	u8 syndrome = FIELD_GET(HFI_AETH_SYNDROME, aeth);
	u8 code = syndrome & HFI_SYNDROME_CODE, kind = syndrome - code;
	struct hfi_sq *sq = &qp->sq;
	u32 psn = sq->unacked + hfi_psn_offset(rx->psn, sq->unacked);

	if (!hfi_qp_can_send(qp) || !hfi_before(psn, sq->next_psn))
		return;
	/* An ACK for old packets is how a responder offers more receives. */
	if (rx->mask & HFI_AETH && !kind)
		hfi_take_credit(sq, aeth, code);
	if (hfi_before(psn, sq->unacked))
		return;

	if (rx->mask & HFI_RD_ATOMIC) {
		if (kind)
			return;
		if (hfi_acknowledge(qp, psn))
			hfi_receive_data(qp, rx);
		else
			hfi_recover(qp);
	} else if (!kind) {
		if (!hfi_acknowledge(qp, psn + 1))
			hfi_recover(qp);
	} else if (kind == IB_RNR_NAK) {
		if (hfi_acknowledge(qp, psn))
			hfi_receive_rnr_nak(qp, code);
		else
			hfi_recover(qp);
	} else if (kind == IB_NAK_PSN_ERROR) {
		hfi_receive_nak(qp, psn, syndrome);
	}
}
