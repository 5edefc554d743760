// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The send queue: segmentation, acknowledgements, and going back to retry. */
#include "transport/internal.h"

/* Unacknowledged packets allowed, and how often a long message asks for an acknowledgement. */
#define WINDOW 128
#define ACK_INTERVAL 32

/* Other QPs' packets share our one thread, so an answer can take this long with nothing lost. */
#define MIN_ACK_TIMEOUT_NS (4 * NSEC_PER_MSEC)
#define ACK_TIMEOUT_UNIT_NS 4096ULL
#define RNR_UNIT_NS (10 * NSEC_PER_USEC)

/* A request with this bit in its Q_Key means the QP's own. */
#define QKEY_USE_OWN BIT(31)

static bool is_atomic(const struct tp_send *wr)
{
	return wr->opcode == TP_WR_COMPARE_SWAP || wr->opcode == TP_WR_FETCH_ADD;
}

static bool awaits_data(const struct tp_send *wr)
{
	return wr->opcode == TP_WR_READ || is_atomic(wr);
}

static void restart_ack_timer(struct tp_qp *qp)
{
	struct tp_requester *req = &qp->req;

	if (req->unacked_psn == req->fresh_psn || !qp->attr.ack_timeout)
		timer_stop(&req->ack_timer);
	else
		timer_start(&req->ack_timer,
			    max(ACK_TIMEOUT_UNIT_NS << qp->attr.ack_timeout, MIN_ACK_TIMEOUT_NS));
}

static struct tp_send *fetch(struct tp_qp *qp)
{
	struct tp_send *wr = xmalloc(sizeof(*wr));

	memset(wr, 0, offsetof(struct tp_send, sges));
	if (!qp->ops->fetch_send(qp, wr)) {
		free(wr);
		return NULL;
	}
	STAILQ_INSERT_TAIL(&qp->req.queue, wr, entry);
	return wr;
}

static void complete_oldest(struct tp_qp *qp, enum tp_status status)
{
	struct tp_requester *req = &qp->req;
	struct tp_send *wr = STAILQ_FIRST(&req->queue);

	STAILQ_REMOVE_HEAD(&req->queue, entry);
	if (req->current == wr)
		req->current = STAILQ_FIRST(&req->queue);
	if (wr->started && awaits_data(wr))
		req->reads--;

	wr->status = status;
	qp->ops->complete_send(qp, wr);
	free(wr);
}

void tp_requester_stop(struct tp_qp *qp)
{
	work_cancel(&qp->req.work);
	timer_stop(&qp->req.ack_timer);
	timer_stop(&qp->req.rnr_timer);
	qp->req.faulted = false;
}

void tp_requester_flush(struct tp_qp *qp)
{
	tp_requester_stop(qp);
	while (!STAILQ_EMPTY(&qp->req.queue) || fetch(qp))
		complete_oldest(qp, TP_FLUSHED);
}

static void fail_oldest(struct tp_qp *qp, enum tp_status status)
{
	complete_oldest(qp, status);
	if (tp_is_reliable(qp->service)) {
		tp_fail(qp);
	} else {
		qp->state = TP_SQE;
		tp_requester_flush(qp);
	}
}

/* Completes what can be, in order. Returns false if that put the queue in error. */
static bool retire(struct tp_qp *qp)
{
	struct tp_send *wr;

	while ((wr = STAILQ_FIRST(&qp->req.queue)) && wr->started) {
		if (wr->status != TP_SUCCESS) {
			fail_oldest(qp, wr->status);
			return false;
		}
		if (wr->end_psn > qp->req.unacked_psn)
			return true;
		complete_oldest(qp, TP_SUCCESS);
	}

	if (qp->state == TP_DRAINING) {
		qp->state = TP_SQD;
		qp->ops->event(qp, TP_EVENT_DRAINED);
	}
	return true;
}

static enum tp_status validate(struct tp_qp *qp, const struct tp_send *wr)
{
	enum tp_access access = awaits_data(wr) ? TP_LOCAL_WRITE : TP_LOCAL_READ;
	u64 limit = qp->attr.max_message;

	if (((awaits_data(wr) || wr->invalidates) && !tp_is_reliable(qp->service)) ||
	    (awaits_data(wr) && !qp->attr.max_reads) ||
	    (wr->opcode == TP_WR_WRITE && qp->service == TP_UD))
		return TP_LOCAL_OPERATION_ERROR;

	if (qp->service == TP_UD)
		limit = min(limit, qp->attr.mtu);
	if (wr->len > limit || (is_atomic(wr) && wr->len != sizeof(u64)))
		return TP_LOCAL_LENGTH_ERROR;

	for (const struct tp_sge *sge = wr->sges; sge < wr->sges + wr->num_sges; sge++) {
		if (sge->is_inline && awaits_data(wr))
			return TP_LOCAL_OPERATION_ERROR;
		if (!sge->is_inline && sge->len &&
		    !qp->ops->check(qp, sge->key, sge->address, sge->len, access))
			return TP_LOCAL_PROTECTION_ERROR;
	}
	return TP_SUCCESS;
}

static bool must_wait(const struct tp_qp *qp, const struct tp_send *wr)
{
	const struct tp_requester *req = &qp->req;

	if (wr->reconnects && wr != STAILQ_FIRST(&req->queue))
		return true;
	/* Any earlier request may have to be sent again, with a key that a local one takes away. */
	if (wr->fence && (wr->opcode == TP_WR_LOCAL ? wr != STAILQ_FIRST(&req->queue) : req->reads))
		return true;
	return awaits_data(wr) && req->reads && req->reads >= qp->attr.max_reads;
}

/* One count for all initiators, so that a number is not repeated when a QP's is. */
static void dc_connect(struct tp_requester *req)
{
	static u32 connections;

	req->dc_connection = ++connections;
	req->dc_first_psn = req->send_psn;
}

/* Gives a request its PSNs, unless it must wait. */
static bool start(struct tp_qp *qp, struct tp_send *wr)
{
	struct tp_requester *req = &qp->req;

	if (qp->state != TP_RTS || must_wait(qp, wr))
		return false;

	wr->started = true;
	wr->len = tp_sges_len(wr->sges, wr->num_sges);
	req->reads += awaits_data(wr);
	if (wr->status == TP_SUCCESS)
		wr->status = validate(qp, wr);

	if (wr->reconnects)
		dc_connect(req);
	wr->first_psn = req->send_psn;
	wr->end_psn = req->send_psn;
	if (wr->status == TP_SUCCESS && wr->opcode == TP_WR_LOCAL)
		wr->status = qp->ops->execute_local(qp, wr);
	else if (wr->status == TP_SUCCESS && wr->opcode != TP_WR_NOP)
		wr->end_psn += packets_for(qp, wr->len);
	return true;
}

/* Sends and writes number their six kinds of packet alike. */
static enum tp_operation data_operation(const struct tp_send *wr, bool first, bool last)
{
	enum tp_operation operation;

	if (last && wr->invalidates)
		return first ? TP_SEND_ONLY_INV : TP_SEND_LAST_INV;
	if (last)
		operation = (first ? TP_SEND_ONLY : TP_SEND_LAST) + wr->has_immediate;
	else
		operation = first ? TP_SEND_FIRST : TP_SEND_MIDDLE;
	return wr->opcode == TP_WR_WRITE ? operation + TP_WRITE_FIRST : operation;
}

static struct packet *gather(struct tp_qp *qp, struct tp_send *wr, struct packet *packet,
			     u64 offset, u8 *buf, u32 len)
{
	if (tp_sges_copy(qp, wr->sges, wr->inline_data, offset, buf, len, TP_LOCAL_READ))
		return packet;
	free(packet);
	return NULL;
}

static void set_destination(const struct tp_qp *qp, const struct tp_send *wr,
			    struct tp_header *header)
{
	header->source_qpn = qp->attr.qpn;
	if (qp->service == TP_UD) {
		header->dest_qpn = wr->remote_qpn;
		header->qkey = wr->qkey & QKEY_USE_OWN ? qp->attr.qkey : wr->qkey;
	} else if (qp->service == TP_XRC) {
		header->xrc_srqn = wr->xrc_srqn;
	} else if (qp->service == TP_DC) {
		header->dest_qpn = wr->remote_qpn;
		header->dc_key = wr->dc_key;
		header->dc_connection = qp->req.dc_connection;
		header->dc_first_psn = qp->req.dc_first_psn;
	}
}

/* Returns the request's packet that has this PSN, or NULL if its memory is gone. */
static struct packet *build_request(struct tp_qp *qp, struct tp_send *wr, u64 psn)
{
	u64 index = psn - wr->first_psn, offset = index * qp->attr.mtu;
	struct tp_header header = header_for(qp, TP_READ_REQUEST, psn);
	bool last = psn + 1 == wr->end_psn;
	struct packet *packet;

	if (wr->opcode == TP_WR_RAW) {
		packet = packet_alloc(wr->len);
		return gather(qp, wr, packet, 0, packet->data, packet->len);
	}

	set_destination(qp, wr, &header);
	header.address = wr->remote_address + offset;
	header.rkey = wr->rkey;
	header.dma_len = wr->len - offset;
	if (is_atomic(wr)) {
		header.operation = wr->opcode == TP_WR_FETCH_ADD ? TP_FETCH_ADD : TP_COMPARE_SWAP;
		header.swap_add = wr->swap_add;
		header.compare = wr->compare;
	}
	if (awaits_data(wr))
		return tp_build(&header);

	header.operation = data_operation(wr, !index, last);
	header.len = min(wr->len - offset, qp->attr.mtu);
	header.immediate = wr->immediate;
	header.invalidate_key = wr->rkey;
	header.solicited = last && wr->solicited && (wr->opcode == TP_WR_SEND || wr->has_immediate);
	header.ack_request =
		tp_is_reliable(qp->service) && (last || (index + 1) % ACK_INTERVAL == 0);
	packet = tp_build(&header);
	return gather(qp, wr, packet, offset, header.payload, header.len);
}

static void send_packet(struct tp_qp *qp, struct tp_send *wr)
{
	struct tp_requester *req = &qp->req;
	struct packet *packet = build_request(qp, wr, req->send_psn);

	if (!packet) {
		req->faulted = page_fault(qp, wr);
		if (!req->faulted)
			wr->status = TP_LOCAL_PROTECTION_ERROR;
		return;
	}
	qp->ops->transmit(qp, packet, wr);
	if (req->send_psn < req->fresh_psn)
		tally(qp, TP_COUNT_RETRANSMITS);

	/* One read request stands for the PSNs of all its responses. */
	req->send_psn = awaits_data(wr) ? wr->end_psn : req->send_psn + 1;
	req->fresh_psn = max(req->fresh_psn, req->send_psn);
	if (!tp_is_reliable(qp->service))
		req->unacked_psn = req->send_psn;
	else if (!timer_running(&req->ack_timer))
		restart_ack_timer(qp);
}

/* Sends at most one packet. Returns false when there is something to wait for. */
static bool step(struct tp_qp *qp)
{
	struct tp_requester *req = &qp->req;
	struct tp_send *wr;

	if (timer_running(&req->rnr_timer) || req->send_psn - req->unacked_psn >= WINDOW ||
	    req->faulted || congested(qp))
		return false;
	if (!req->current && qp->state == TP_RTS)
		req->current = fetch(qp);

	wr = req->current;
	if (!wr || (!wr->started && !start(qp, wr)) || wr->status != TP_SUCCESS)
		return false;

	if (req->send_psn < wr->end_psn)
		send_packet(qp, wr);
	if (req->send_psn >= wr->end_psn)
		req->current = STAILQ_NEXT(wr, entry);
	return true;
}

static void requester_run(struct work *work)
{
	struct tp_qp *qp = container_of(work, struct tp_qp, req.work);

	for (int i = 0; i < TP_BURST; i++) {
		bool more = step(qp);

		if (!retire(qp) || !more)
			return;
	}
	work_queue(work);
}

static void go_back(struct tp_qp *qp)
{
	struct tp_requester *req = &qp->req;

	req->send_psn = req->unacked_psn;
	req->current = STAILQ_FIRST(&req->queue);
	req->recovering = true;
	timer_stop(&req->ack_timer);
	work_queue(&req->work);
}

/* Responses were dropped in the meantime, which costs no retry. */
void tp_page_fault_done(struct tp_qp *qp)
{
	if (qp->req.faulted && tp_is_reliable(qp->service))
		go_back(qp);
	qp->req.faulted = false;
	tp_wake(qp);
}

static void retry(struct tp_qp *qp)
{
	if (qp->req.retries_used < qp->attr.retries) {
		qp->req.retries_used++;
	} else if (qp->attr.migration == TP_ARMED) {
		qp->req.retries_used = 0;
		tp_migrate(qp);
	} else {
		fail_oldest(qp, TP_RETRY_EXCEEDED);
		return;
	}
	go_back(qp);
}

/* Every packet that was in flight behind a lost one tells of the same loss. */
static void retry_once(struct tp_qp *qp)
{
	if (!qp->req.recovering && !qp->req.faulted)
		retry(qp);
}

static void ack_timer_expired(struct timer *timer)
{
	struct tp_qp *qp = container_of(timer, struct tp_qp, req.ack_timer);

	/* The request may not have left yet, and another copy could only queue behind it. */
	if (qp->req.faulted || congested(qp)) {
		restart_ack_timer(qp);
		return;
	}
	tally(qp, TP_COUNT_TIMEOUTS);
	retry(qp);
}

static void rnr_timer_expired(struct timer *timer)
{
	struct tp_qp *qp = container_of(timer, struct tp_qp, req.rnr_timer);

	qp->req.recovering = false;
	work_queue(&qp->req.work);
}

/* The codes run 1, 2, 3, 4, 6, 8, 12... units, and 0 is the longest of all. */
static u64 rnr_delay(u8 code)
{
	if (!code)
		code = 32;
	if (code == 1)
		return RNR_UNIT_NS;
	return (2 + code % 2) * RNR_UNIT_NS << (code / 2 - 1);
}

static void receive_rnr_nak(struct tp_qp *qp, u8 timer_code)
{
	struct tp_requester *req = &qp->req;

	tally(qp, TP_COUNT_RNR_NAKS_RECEIVED);
	if (timer_running(&req->rnr_timer))
		return;
	if (qp->attr.rnr_retries != TP_RNR_FOREVER &&
	    req->rnr_retries_used++ >= qp->attr.rnr_retries) {
		fail_oldest(qp, TP_RNR_RETRY_EXCEEDED);
		return;
	}
	req->retries_used = 0;
	go_back(qp);
	timer_start(&req->rnr_timer, rnr_delay(timer_code));
}

/* Records that all before @psn is done. Returns false if the queue is now in error. */
static bool advance(struct tp_qp *qp, u64 psn)
{
	struct tp_requester *req = &qp->req;

	req->unacked_psn = psn;
	req->send_psn = max(req->send_psn, psn);
	req->retries_used = 0;
	req->rnr_retries_used = 0;
	req->recovering = false;
	restart_ack_timer(qp);
	work_queue(&req->work);
	return retire(qp);
}

/*
 * A response acknowledges all before it, but cannot replace the data of an
 * earlier read or atomic. Returns whether @psn is now the oldest unacknowledged.
 */
static bool acknowledge_before(struct tp_qp *qp, u64 psn)
{
	while (qp->req.unacked_psn < psn) {
		const struct tp_send *wr = STAILQ_FIRST(&qp->req.queue);

		if (awaits_data(wr)) {
			retry_once(qp);
			return false;
		}
		if (!advance(qp, min(psn, wr->end_psn)))
			return false;
	}
	return true;
}

static void sequence_broken(struct tp_qp *qp)
{
	tally(qp, TP_COUNT_SEQUENCE_NAKS_RECEIVED);
	retry_once(qp);
}

static void receive_nak(struct tp_qp *qp, u8 syndrome)
{
	u8 value = FIELD_GET(TP_SYNDROME_VALUE, syndrome);

	if (FIELD_GET(TP_SYNDROME_KIND, syndrome) == TP_RNR_NAK)
		receive_rnr_nak(qp, value);
	else if (FIELD_GET(TP_SYNDROME_KIND, syndrome) != TP_NAK || value > TP_NAK_OPERATION)
		fail_oldest(qp, TP_BAD_RESPONSE);
	else if (value == TP_NAK_SEQUENCE)
		sequence_broken(qp);
	else if (value == TP_NAK_INVALID_REQUEST)
		fail_oldest(qp, TP_REMOTE_INVALID_REQUEST);
	else if (value == TP_NAK_ACCESS)
		fail_oldest(qp, TP_REMOTE_ACCESS_ERROR);
	else
		fail_oldest(qp, TP_REMOTE_OPERATION_ERROR);
}

static void receive_data(struct tp_qp *qp, const struct tp_header *header, u64 psn)
{
	struct tp_send *wr = STAILQ_FIRST(&qp->req.queue);
	u64 offset = (psn - wr->first_psn) * qp->attr.mtu, original = header->original;
	u32 len = min(wr->len - offset, qp->attr.mtu);
	u8 *data = header->payload;
	bool expected;

	if (header->traits & TP_IS_ATOMIC) {
		expected = is_atomic(wr) && !header->len;
		data = (u8 *)&original;
	} else {
		expected = wr->opcode == TP_WR_READ && header->len == len &&
			   !!(header->traits & TP_IS_LAST) == (psn + 1 == wr->end_psn);
	}

	if (!expected) {
		fail_oldest(qp, TP_BAD_RESPONSE);
	} else if (wr->inline_response) {
		memcpy(wr->inline_data, data, len);
		advance(qp, psn + 1);
	} else if (tp_sges_copy(qp, wr->sges, NULL, offset, data, len, TP_LOCAL_WRITE)) {
		advance(qp, psn + 1);
	} else if (page_fault(qp, wr)) {
		qp->req.faulted = true;
	} else {
		fail_oldest(qp, TP_LOCAL_PROTECTION_ERROR);
	}
}

void tp_requester_receive(struct tp_qp *qp, const struct tp_header *header)
{
	u64 psn = psn_extend(header->psn, qp->req.unacked_psn);

	/* From here on, the oldest request in the queue is the one that has unacked_psn. */
	if (psn < qp->req.unacked_psn || psn >= qp->req.fresh_psn)
		return;

	if (header->operation != TP_ACKNOWLEDGE) {
		if (qp->attr.explicit_acks && !awaits_data(STAILQ_FIRST(&qp->req.queue)) &&
		    psn >= STAILQ_FIRST(&qp->req.queue)->end_psn)
			return;
		if (acknowledge_before(qp, psn))
			receive_data(qp, header, psn);
	} else if (FIELD_GET(TP_SYNDROME_KIND, header->syndrome) == TP_ACK) {
		acknowledge_before(qp, psn + 1);
	} else if (acknowledge_before(qp, psn)) {
		receive_nak(qp, header->syndrome);
	}
}

void tp_requester_init(struct tp_qp *qp)
{
	STAILQ_INIT(&qp->req.queue);
	qp->req.work.run = requester_run;
	qp->req.ack_timer.expire = ack_timer_expired;
	qp->req.rnr_timer.expire = rnr_timer_expired;
}
