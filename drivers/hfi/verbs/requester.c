// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The RC requester: what may be outstanding, what the responses mean, and going
 * back to the oldest unacknowledged packet when one is lost or refused.
 */
#include "transport.h"

#define HFI_RNR_FOREVER		7

/* A message for which the responder has promised no receive goes alone, and may be refused. */
bool hfi_requester_may_start(struct hfi_qp *qp, const struct hfi_request *request)
{
	struct hfi_sq *sq = &qp->sq;

	return !(request->op->traits & (HFI_SEND | HFI_IMMEDIATE)) ||
	       qp->rvt.s_flags & RVT_S_UNLIMITED_CREDIT ||
	       hfi_psn_offset(qp->rvt.s_lsn, sq->ssn) > 0 || sq->unacked == sq->fresh;
}

bool hfi_requester_may_send(struct hfi_qp *qp, const struct hfi_request *request)
{
	struct hfi_sq *sq = &qp->sq;

	if (qp->rvt.s_flags & RVT_S_WAIT_RNR || sq->psn - sq->unacked >= sq->window)
		return false;
	return !(request->op->traits & HFI_FETCH) || !sq->fetches ||
	       sq->fetches < qp->rvt.s_max_rd_atomic;
}

/*
 * Moving a timer costs more than building a packet. So it is neither stopped nor put off when
 * packets are acknowledged, and hfi_requester_timeout() finds out whether it came too early.
 */
static void hfi_watch_deadline(struct hfi_qp *qp)
{
	qp->rvt.s_flags |= RVT_S_TIMER;
	timer_reduce(&qp->rvt.s_timer, qp->sq.deadline);
}

/* Starts the wait for the oldest unacknowledged packet afresh. */
void hfi_requester_await(struct hfi_qp *qp)
{
	/* A timeout of 0 is for ever. */
	if (!qp->rvt.timeout)
		return;
	qp->sq.deadline = jiffies + qp->rvt.timeout_jiffies + hfi_qp_ibdev(qp)->rdi.busy_jiffies;
	hfi_watch_deadline(qp);
}

/* Everything before @psn has arrived. */
static void hfi_advance(struct hfi_qp *qp, u32 psn)
{
	struct hfi_sq *sq = &qp->sq;
	struct rvt_qp *rvt = &qp->rvt;

	sq->window = min_t(u32, sq->window + (psn - sq->unacked), HFI_WINDOW);
	sq->unacked = psn;
	sq->recovering = false;
	hfi_sq_finish(sq);

	rvt->s_retry = rvt->s_retry_cnt;
	rvt->s_rnr_retry = rvt->s_rnr_retry_cnt;
	if (rvt->s_flags & RVT_S_WAIT_RNR)
		rvt_stop_rc_timers(rvt);
	if (psn != sq->fresh)
		hfi_requester_await(qp);
}

/*
 * Any response acknowledges the packets before it, but for reads and atomics, which need their
 * own. Returns false if one of those stands in the way, whose response must have been lost.
 */
static bool hfi_acknowledge(struct hfi_qp *qp, u32 psn)
{
	struct hfi_sq *sq = &qp->sq;

	while (hfi_before(sq->unacked, psn)) {
		const struct hfi_request *request = hfi_sq_entry(sq, sq->finished);
		u32 end = request->psn + request->packets;

		if (request->status || request->op->traits & HFI_FETCH)
			return false;
		hfi_advance(qp, hfi_before(psn, end) ? psn : end);
	}
	return true;
}

/* The window closes, since the likely cause of a loss is a full queue at the other end. */
static void hfi_rewind(struct hfi_qp *qp, u32 window)
{
	struct hfi_sq *sq = &qp->sq;

	sq->psn = sq->unacked;
	sq->cursor = sq->finished;
	sq->fetches = 0;
	sq->window = window;
	rvt_stop_rc_timers(&qp->rvt);
}

static void hfi_retry(struct hfi_qp *qp, u32 window)
{
	struct rvt_qp *rvt = &qp->rvt;

	atomic64_inc(&hfi_qp_ibport(qp)->retries);
	if (rvt->s_retry) {
		rvt->s_retry--;
	} else if (rvt->s_mig_state == IB_MIG_ARMED) {
		hfi_path_migrate(qp);
		rvt->s_retry = rvt->s_retry_cnt;
	} else {
		hfi_sq_fail(qp, IB_WC_RETRY_EXC_ERR);
		return;
	}
	hfi_rewind(qp, window);
	hfi_requester_await(qp);
}

/* All the responses that were on their way tell of the same loss, which is retried once. */
static void hfi_recover(struct hfi_qp *qp)
{
	if (qp->sq.recovering || qp->rvt.s_flags & RVT_S_WAIT_RNR)
		return;
	qp->sq.recovering = true;
	hfi_retry(qp, DIV_ROUND_UP(qp->sq.window, 2));
}

/* Called by rdmavt's timer, which holds both locks and then schedules the QP. */
void hfi_requester_timeout(struct rvt_qp *rvt, u32 psn, int wait)
{
	struct hfi_qp *qp = to_hfi_qp(rvt);

	if (!hfi_qp_may(qp, RVT_PROCESS_SEND_OK) || qp->sq.unacked == qp->sq.fresh || !rvt->timeout)
		return;
	if (time_before(jiffies, qp->sq.deadline))
		hfi_watch_deadline(qp);
	else
		hfi_retry(qp, 1);
}

static void hfi_back_off(struct hfi_qp *qp, u32 aeth)
{
	struct rvt_qp *rvt = &qp->rvt;

	if (rvt->s_flags & RVT_S_WAIT_RNR)
		return;
	if (!rvt->s_rnr_retry) {
		hfi_sq_fail(qp, IB_WC_RNR_RETRY_EXC_ERR);
		return;
	}
	if (rvt->s_rnr_retry != HFI_RNR_FOREVER)
		rvt->s_rnr_retry--;
	/* The path works, however many packets it loses during a long wait. */
	rvt->s_retry = rvt->s_retry_cnt;
	hfi_rewind(qp, 1);
	rvt_add_rnr_timer(rvt, aeth);
}

static void hfi_receive_nak(struct hfi_qp *qp, u32 psn, u32 code)
{
	static const enum ib_wc_status statuses[] = {
		[HFI_NAK_INVALID] = IB_WC_REM_INV_REQ_ERR,
		[HFI_NAK_ACCESS] = IB_WC_REM_ACCESS_ERR,
		[HFI_NAK_OPERATION] = IB_WC_REM_OP_ERR,
	};

	if (code >= ARRAY_SIZE(statuses))
		return;
	/* If a read stands in the way of an error, it fails too: nobody is left to repeat it. */
	hfi_acknowledge(qp, psn);
	if (code == HFI_NAK_SEQUENCE)
		hfi_recover(qp);
	else
		hfi_sq_fail(qp, statuses[code]);
}

/* @h brings the data of the oldest unacknowledged packet, which is at @index of @request. */
static enum ib_wc_status hfi_store_fetched(struct hfi_qp *qp, struct hfi_request *request,
					   u32 index, const struct hfi_headers *h)
{
	struct hfi_span span = {
		.pd = qp->rvt.ibqp.pd,
		.access = IB_ACCESS_LOCAL_WRITE,
		.segment = request->segments,
		.offset = index * qp->rvt.pmtu,
	};
	bool stored;

	if ((h->traits ^ request->op->traits) & HFI_FETCH)
		return IB_WC_BAD_RESP_ERR;
	if (h->traits & HFI_ATOMIC)
		stored = hfi_span_write(span, &h->original, sizeof(h->original));
	else if (h->length == min_t(u32, qp->rvt.pmtu, request->length - span.offset))
		stored = hfi_span_write(span, h->payload, h->length);
	else
		return IB_WC_BAD_RESP_ERR;
	return stored ? IB_WC_SUCCESS : IB_WC_LOC_PROT_ERR;
}

static void hfi_receive_fetched(struct hfi_qp *qp, const struct hfi_headers *h)
{
	struct hfi_sq *sq = &qp->sq;
	struct hfi_request *request = hfi_sq_entry(sq, sq->finished);
	u32 index = sq->unacked - request->psn;
	bool last = index + 1 == request->packets || (index + 1) % HFI_WINDOW == 0;
	enum ib_wc_status status = request->status ?: hfi_store_fetched(qp, request, index, h);

	if (status) {
		hfi_sq_fail(qp, status);
		return;
	}
	/* After a rewind, a fetch is not counted until it has been sent again. */
	if (last && sq->psn != sq->unacked)
		sq->fetches--;
	hfi_advance(qp, sq->unacked + 1);
}

void hfi_requester_receive(struct hfi_qp *qp, const struct hfi_headers *h)
{
	struct hfi_sq *sq = &qp->sq;
	u32 psn = sq->unacked + hfi_psn_offset(h->psn, sq->unacked);
	u32 kind = FIELD_GET(HFI_AETH_KIND, h->aeth);

	if (!hfi_qp_may(qp, RVT_PROCESS_SEND_OK) || !hfi_before(psn, sq->fresh))
		return;
	/* An ACK for old packets is how a responder offers more receives. */
	if (h->traits & HFI_AETH && kind == HFI_AETH_ACK)
		rvt_get_credit(&qp->rvt, h->aeth);
	if (hfi_before(psn, sq->unacked))
		return;

	if (h->traits & HFI_FETCH) {
		if (kind != HFI_AETH_ACK)
			return;
		if (hfi_acknowledge(qp, psn))
			hfi_receive_fetched(qp, h);
		else
			hfi_recover(qp);
	} else if (kind == HFI_AETH_ACK) {
		if (!hfi_acknowledge(qp, psn + 1))
			hfi_recover(qp);
	} else if (kind == HFI_AETH_NOT_READY) {
		if (hfi_acknowledge(qp, psn))
			hfi_back_off(qp, h->aeth);
		else
			hfi_recover(qp);
	} else if (kind == HFI_AETH_NAK) {
		hfi_receive_nak(qp, psn, FIELD_GET(HFI_AETH_CODE, h->aeth));
	}
}
