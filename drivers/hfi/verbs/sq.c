// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The send queue of every transport: starting requests, cutting them into
 * packets and completing them. On UC and UD a packet counts as acknowledged
 * when it is sent; requester.c has what RC does instead.
 */
#include "transport.h"

static bool hfi_may_start(struct hfi_qp *qp, const struct hfi_request *request)
{
	bool invalidation = request->op->completion == IB_WC_LOCAL_INV;
	struct hfi_sq *sq = &qp->sq;

	if (!hfi_qp_may(qp, RVT_PROCESS_NEXT_SEND_OK))
		return false;
	/* An invalidation's fence waits for every request before it, any other only for fetches. */
	if (request->flags & IB_SEND_FENCE &&
	    (invalidation ? sq->completed != sq->cursor : sq->fetches))
		return false;
	return !hfi_qp_is_reliable(qp) || hfi_requester_may_start(qp, request);
}

static enum ib_wc_status hfi_run_local(struct ib_pd *pd, const struct hfi_request *request)
{
	if (request->op->completion == IB_WC_LOCAL_INV)
		return hfi_region_invalidate(pd, request->region.key) ? IB_WC_SUCCESS :
									IB_WC_LOC_PROT_ERR;
	return hfi_region_register(pd, request->region.key, request->region.iova,
				   request->region.access) ? IB_WC_SUCCESS : IB_WC_MW_BIND_ERR;
}

static void hfi_start(struct hfi_qp *qp, struct hfi_request *request)
{
	u32 traits = request->op->traits;
	struct hfi_sq *sq = &qp->sq;

	sq->started++;
	request->psn = sq->psn;
	if (!traits) {
		request->status = hfi_run_local(qp->rvt.ibqp.pd, request);
	} else if (hfi_qp_is_datagram(qp)) {
		u32 dlid = rdma_ah_get_dlid(&request->datagram.path);

		/* A switch does not return multicast to its sender, so that takes a second copy. */
		request->packets = hfi_lid_is_multicast(dlid) ? 2 : 1;
	} else {
		request->packets = traits & HFI_ATOMIC ? 1 : hfi_qp_packets(qp, request->length);
		sq->ssn += traits & HFI_READ ? DIV_ROUND_UP(request->packets, HFI_WINDOW) : 1;
	}
}

/* These three describe the packet at @index of a request, and return how many PSNs it takes. */

static u32 hfi_cut_datagram(struct hfi_qp *qp, const struct hfi_request *request, u32 index,
			    struct hfi_outbound *out)
{
	struct hfi_headers *h = &out->headers;

	out->path = &request->datagram.path;
	out->pkey_index = request->datagram.pkey_index;
	out->loop = index;
	h->opcode = request->op->only;
	h->solicited = request->flags & IB_SEND_SOLICITED;
	h->dest_qpn = request->datagram.qpn;
	h->qkey = request->datagram.qkey;
	h->source_qpn = qp->rvt.ibqp.qp_num;
	h->length = request->length;
	return 1;
}

static u32 hfi_cut_message(struct hfi_qp *qp, const struct hfi_request *request, u32 index,
			   struct hfi_outbound *out)
{
	const struct hfi_operation *op = request->op;
	bool last = index + 1 == request->packets;
	struct hfi_headers *h = &out->headers;
	struct hfi_sq *sq = &qp->sq;

	if (last)
		h->opcode = index ? op->last : op->only;
	else
		h->opcode = index ? op->middle : op->first;
	h->solicited = last && op->traits & (HFI_SEND | HFI_IMMEDIATE) &&
		       request->flags & IB_SEND_SOLICITED;
	/* Asking four times in a window keeps it open while a long message streams. */
	h->ack_wanted = hfi_qp_is_reliable(qp) &&
			(last || sq->psn + 1 - sq->unacked >= sq->window ||
			 (index + 1) % (HFI_WINDOW / 4) == 0);
	h->remote.memory = request->remote.memory;
	h->length = min_t(u32, qp->rvt.pmtu, request->length - index * qp->rvt.pmtu);
	return 1;
}

/*
 * Nothing acknowledges a read's responses, so a long read is made as several, which end on
 * multiples of the window. A repeated one then lies within the one that it repeats, as it must.
 */
static u32 hfi_cut_fetch(struct hfi_qp *qp, const struct hfi_request *request, u32 index,
			 struct hfi_outbound *out)
{
	u32 packets = min(HFI_WINDOW - index % HFI_WINDOW, request->packets - index);
	u32 offset = index * qp->rvt.pmtu;
	struct hfi_headers *h = &out->headers;

	h->opcode = request->op->only;
	h->ack_wanted = true;
	h->remote = request->remote;
	h->remote.memory.addr += offset;
	h->remote.memory.length = min(packets * qp->rvt.pmtu, request->length - offset);
	return packets;
}

static void hfi_request_release(struct hfi_request *request)
{
	if (!request->in_flight)
		hfi_segments_release(request->segments, request->segment_count);
}

static void hfi_request_landed(void *owner, void *cookie, int status)
{
	struct hfi_request *request = cookie;
	struct hfi_qp *qp = owner;
	unsigned long flags = hfi_qp_lock(qp);

	request->in_flight--;
	hfi_request_release(request);
	hfi_qp_landed(qp);
	/* A fenced invalidation waits for the completions that this allows. */
	if (!request->in_flight && hfi_qp_may(qp, RVT_PROCESS_OR_FLUSH_SEND))
		hfi_qp_progress(qp);
	hfi_qp_unlock(qp, flags);
}

static void hfi_sq_sent(struct hfi_qp *qp, const struct hfi_request *request, u32 packets)
{
	bool reliable = hfi_qp_is_reliable(qp);
	struct hfi_sq *sq = &qp->sq;

	/* The wait is for the oldest packet, so one that follows others does not prolong it. */
	if (reliable && (sq->unacked == sq->fresh || !(qp->rvt.s_flags & RVT_S_TIMER)))
		hfi_requester_await(qp);
	sq->psn += packets;
	if (hfi_before(sq->fresh, sq->psn))
		sq->fresh = sq->psn;
	if (request->op->traits & HFI_FETCH)
		sq->fetches++;
	if (!reliable)
		sq->unacked = sq->psn;
}

static enum hfi_step hfi_send_next(struct hfi_qp *qp, struct hfi_request *request)
{
	struct hfi_span span = { .pd = qp->rvt.ibqp.pd, .segment = request->segments };
	struct kvec pieces[HFI_MAX_SEGMENTS] __uninitialized;
	struct hfi_outbound out = {
		.headers.psn = qp->sq.psn,
		.headers.immediate = request->immediate,
		.done = hfi_request_landed,
		.cookie = request,
		.pieces = pieces,
	};
	u32 index = qp->sq.psn - request->psn, packets;
	enum hfi_step step = HFI_MOVED;

	if (hfi_qp_is_datagram(qp)) {
		packets = hfi_cut_datagram(qp, request, index, &out);
	} else if (request->op->traits & HFI_FETCH) {
		packets = hfi_cut_fetch(qp, request, index, &out);
	} else {
		packets = hfi_cut_message(qp, request, index, &out);
		span.offset = index * qp->rvt.pmtu;
	}
	out.headers.opcode |= qp->rvt.allowed_ops;

	if (hfi_span_gather(span, &out))
		step = hfi_transmit(qp, &out);
	else
		request->status = IB_WC_LOC_PROT_ERR;
	request->in_flight += out.queued;
	hfi_request_release(request);

	if (step == HFI_MOVED && !request->status)
		hfi_sq_sent(qp, request, packets);
	return step;
}

/* Sends one packet, or carries out one local request. The cursor must be at a posted one. */
enum hfi_step hfi_sq_step(struct hfi_qp *qp)
{
	struct hfi_sq *sq = &qp->sq;
	struct hfi_request *request = hfi_sq_entry(sq, sq->cursor);

	if (!hfi_qp_may(qp, RVT_PROCESS_SEND_OK) || request->status)
		return HFI_IDLE;
	if (sq->cursor == sq->started) {
		if (!hfi_may_start(qp, request))
			return HFI_IDLE;
		hfi_start(qp, request);
	}

	if (request->packets) {
		if (hfi_qp_is_reliable(qp) && !hfi_requester_may_send(qp, request))
			return HFI_IDLE;
		if (hfi_send_next(qp, request) == HFI_BLOCKED)
			return HFI_BLOCKED;
	}
	if (!request->status && sq->psn == request->psn + request->packets)
		sq->cursor++;
	if (sq->unacked == sq->psn)
		hfi_sq_finish(sq);
	return HFI_MOVED;
}

/* Moves past the requests that lie wholly before the oldest unacknowledged packet. */
void hfi_sq_finish(struct hfi_sq *sq)
{
	for (; sq->finished != sq->started; sq->finished++) {
		const struct hfi_request *request = hfi_sq_entry(sq, sq->finished);

		if (request->status || hfi_before(sq->unacked, request->psn + request->packets))
			break;
	}
	/* The first copy of a packet that was to be repeated may be acknowledged after all. */
	if (hfi_before(sq->psn, sq->unacked))
		sq->psn = sq->unacked;
	if (hfi_before(sq->cursor, sq->finished))
		sq->cursor = sq->finished;
}

static void hfi_sq_flush(struct hfi_sq *sq)
{
	for (; sq->finished != sq->posted; sq->finished++)
		hfi_sq_entry(sq, sq->finished)->status = IB_WC_WR_FLUSH_ERR;
	sq->cursor = sq->posted;
	sq->started = sq->posted;
}

/* A request's memory is the consumer's again only when the chip has done with it too. */
static void hfi_sq_complete(struct hfi_qp *qp)
{
	struct hfi_sq *sq = &qp->sq;

	while (sq->completed != sq->finished) {
		const struct hfi_request *request = hfi_sq_entry(sq, sq->completed);

		if (request->in_flight)
			return;
		sq->completed++;
		if (request->status || request->flags & IB_SEND_SIGNALED ||
		    !(qp->rvt.s_flags & RVT_S_SIGNAL_REQ_WR)) {
			struct ib_wc wc = {
				.wr_id = request->wr_id,
				.status = request->status,
				.opcode = request->op->completion,
				.byte_len = request->length,
			};

			hfi_qp_complete(qp, qp->rvt.ibqp.send_cq, &wc, false);
		}
	}
}

/* Writes the completions that are due, and stops the queue if a failed request's turn has come. */
void hfi_sq_settle(struct hfi_qp *qp)
{
	struct hfi_sq *sq = &qp->sq;

	if (hfi_qp_may(qp, RVT_PROCESS_SEND_OK) && sq->finished != sq->posted &&
	    hfi_sq_entry(sq, sq->finished)->status) {
		sq->finished++;
		if (hfi_qp_is_reliable(qp))
			hfi_qp_fail(qp, IB_WC_WR_FLUSH_ERR);
		else
			qp->rvt.state = IB_QPS_SQE;
	}
	if (hfi_qp_may(qp, RVT_FLUSH_SEND))
		hfi_sq_flush(sq);
	hfi_sq_complete(qp);

	if (sq->tell_drained && qp->rvt.state == IB_QPS_SQD && sq->completed == sq->started) {
		sq->tell_drained = false;
		weft_qp_event(&qp->rvt.ibqp, IB_EVENT_SQ_DRAINED);
	}
}

/* Fails the oldest unfinished request, which there must be, and with it the QP. */
void hfi_sq_fail(struct hfi_qp *qp, enum ib_wc_status status)
{
	struct hfi_request *request = hfi_sq_entry(&qp->sq, qp->sq.finished);

	request->status = request->status ?: status;
	hfi_sq_settle(qp);
}
