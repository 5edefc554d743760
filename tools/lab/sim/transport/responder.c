// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Incoming requests: their sequence, their rights, and where their data goes. */
#include "transport/internal.h"

/* What became of a request packet. Each service answers these in its own way. */
enum outcome {
	DONE,
	NO_RECEIVE,
	PAGE_FAULT,
	INVALID,
	DENIED,
	RECEIVE_TOO_SHORT, /* these three have completed the receive request in error */
	RECEIVE_DENIED,
	INVALIDATE_DENIED,
};

static bool claim_recv(struct tp_qp *qp)
{
	struct tp_responder *resp = &qp->resp;

	if (!resp->has_recv)
		resp->has_recv = qp->ops->fetch_recv(qp, &resp->recv);
	resp->recv.inlined = false;
	return resp->has_recv;
}

static void complete_recv(struct tp_qp *qp, enum tp_status status, const struct tp_arrival *last)
{
	qp->resp.has_recv = false;
	qp->ops->complete_recv(qp, &qp->resp.recv, status, qp->resp.received, last);
}

void tp_responder_flush(struct tp_qp *qp)
{
	while (claim_recv(qp))
		complete_recv(qp, TP_FLUSHED, NULL);
}

static enum outcome denied(struct tp_qp *qp)
{
	return page_fault(qp, NULL) ? PAGE_FAULT : DENIED;
}

static enum outcome scatter(struct tp_qp *qp, u64 offset, const void *data, u32 len)
{
	const struct tp_recv *wr = &qp->resp.recv;

	if (wr->status != TP_SUCCESS) {
		complete_recv(qp, wr->status, NULL);
		return RECEIVE_DENIED;
	}
	if (!range_fits(offset, len, tp_sges_len(wr->sges, wr->num_sges))) {
		complete_recv(qp, TP_LOCAL_LENGTH_ERROR, NULL);
		return RECEIVE_TOO_SHORT;
	}
	if (!tp_sges_copy(qp, wr->sges, NULL, offset, (u8 *)data, len, TP_RECEIVE)) {
		if (page_fault(qp, NULL))
			return PAGE_FAULT;
		complete_recv(qp, TP_LOCAL_PROTECTION_ERROR, NULL);
		return RECEIVE_DENIED;
	}
	return DONE;
}

/* Software copies such data without looking at the key, so a doubtful buffer takes the long way. */
static bool fits_in_completion(struct tp_qp *qp, const struct tp_header *header)
{
	const struct tp_recv *wr = &qp->resp.recv;
	const struct tp_sge *sge = wr->sges;

	return header->len && header->len <= qp->attr.max_inline_recv &&
	       header->traits & TP_IS_FIRST && wr->status == TP_SUCCESS && wr->num_sges &&
	       header->len <= sge->len &&
	       qp->ops->check(qp, sge->key, sge->address, header->len, TP_RECEIVE);
}

static enum outcome execute_send(struct tp_qp *qp, const struct tp_header *header)
{
	bool invalidates = header->traits & TP_HAS_IETH;
	enum outcome outcome = DONE;

	if (invalidates && !qp->ops->invalidate)
		return INVALID;
	if (!claim_recv(qp))
		return NO_RECEIVE;

	/* The data goes first, because its buffer may be under the very key. */
	qp->resp.recv.inlined = fits_in_completion(qp, header);
	if (!qp->resp.recv.inlined)
		outcome = scatter(qp, qp->resp.received, header->payload, header->len);
	if (outcome != DONE || !invalidates || qp->ops->invalidate(qp, header->invalidate_key))
		return outcome;
	complete_recv(qp, TP_LOCAL_ACCESS_ERROR, NULL);
	return INVALIDATE_DENIED;
}

/* A transfer of no bytes touches no memory, so its key is not looked at. */
static enum outcome check_remote(struct tp_qp *qp, const struct tp_header *header, u64 len,
				 enum tp_access access)
{
	if (!(qp->attr.access & access) || len > qp->attr.max_message)
		return INVALID;
	if (len && !qp->ops->check(qp, header->rkey, header->address, len, access))
		return denied(qp);
	return DONE;
}

static enum outcome execute_write(struct tp_qp *qp, const struct tp_header *header)
{
	struct tp_responder *resp = &qp->resp;
	struct tp_sge *target = &resp->target;
	u64 left;

	if (header->traits & TP_IS_FIRST) {
		enum outcome outcome = check_remote(qp, header, header->dma_len, TP_REMOTE_WRITE);

		if (outcome != DONE)
			return outcome;
		target->address = header->address;
		target->len = header->dma_len;
		target->key = header->rkey;
	}

	left = target->len - resp->received;
	if (header->traits & TP_IS_LAST ? header->len != left : header->len >= left)
		return INVALID;
	if (header->traits & TP_HAS_IMM && !claim_recv(qp))
		return NO_RECEIVE;
	if (!tp_sges_copy(qp, target, NULL, resp->received, header->payload, header->len,
			  TP_REMOTE_WRITE))
		return denied(qp);
	return DONE;
}

static enum outcome execute_read(struct tp_qp *qp, const struct tp_header *header)
{
	enum outcome outcome = check_remote(qp, header, header->dma_len, TP_REMOTE_READ);

	if (outcome == DONE)
		tp_reply_read(qp, header, qp->resp.expected_psn);
	return outcome;
}

/* The word is in the host's byte order, and atomic only among this simulator's operations. */
static enum outcome execute_atomic(struct tp_qp *qp, const struct tp_header *header)
{
	u64 original, value = header->swap_add;
	enum outcome outcome;

	if (header->address % sizeof(value))
		return INVALID;
	outcome = check_remote(qp, header, sizeof(value), TP_REMOTE_ATOMIC);
	if (outcome != DONE)
		return outcome;

	if (!qp->ops->copy(qp, header->rkey, header->address, &original, sizeof(original),
			   TP_ATOMIC_FETCH))
		return denied(qp);
	if (header->operation == TP_FETCH_ADD)
		value += original;
	if ((header->operation == TP_FETCH_ADD || original == header->compare) &&
	    !qp->ops->copy(qp, header->rkey, header->address, &value, sizeof(value),
			   TP_REMOTE_ATOMIC))
		return DENIED;

	tp_reply_atomic(qp, original, qp->resp.expected_psn);
	return DONE;
}

/* Only the last packet of a message may be short, and only a lone one empty. */
static bool in_sequence(const struct tp_qp *qp, const struct tp_header *header)
{
	u32 traits = header->traits, kind = traits & (TP_IS_SEND | TP_IS_WRITE);

	if (!traits || qp->resp.message != (traits & TP_IS_FIRST ? 0 : kind))
		return false;
	if (!kind)
		return !header->len;
	if (!(traits & TP_IS_LAST))
		return header->len == qp->attr.mtu;
	return header->len <= qp->attr.mtu && (header->len || traits & TP_IS_FIRST);
}

/* Executes the expected packet of a connection, and if it succeeds expects the next. */
static enum outcome execute(struct tp_qp *qp, const struct tp_header *header)
{
	struct tp_responder *resp = &qp->resp;
	u32 traits = header->traits;
	enum outcome outcome;

	resp->xrc_srqn = header->xrc_srqn;
	if (!in_sequence(qp, header) || (traits & TP_HAS_XRCETH && !qp->ops->has_srq(qp)))
		return INVALID;
	if (traits & TP_IS_FIRST)
		resp->received = 0;

	if (traits & TP_IS_SEND)
		outcome = execute_send(qp, header);
	else if (traits & TP_IS_WRITE)
		outcome = execute_write(qp, header);
	else if (!tp_reply_has_room(qp))
		outcome = INVALID;
	else
		outcome =
			traits & TP_IS_READ ? execute_read(qp, header) : execute_atomic(qp, header);
	if (outcome != DONE)
		return outcome;

	resp->expected_psn += traits & TP_IS_READ ? packets_for(qp, header->dma_len) : 1;
	resp->received += header->len;
	resp->message = traits & TP_IS_LAST ? 0 : traits & (TP_IS_SEND | TP_IS_WRITE);
	resp->msn += !!(traits & TP_IS_LAST);
	return DONE;
}

static void finish_message(struct tp_qp *qp, const struct tp_arrival *arrival)
{
	u32 traits = arrival->header.traits;

	if (traits & TP_IS_LAST && traits & (TP_IS_SEND | TP_HAS_IMM))
		complete_recv(qp, TP_SUCCESS, arrival);
}

static void rc_receive_expected(struct tp_qp *qp, const struct tp_arrival *arrival)
{
	const struct tp_header *header = &arrival->header;
	u64 psn = qp->resp.expected_psn;
	enum outcome outcome = execute(qp, header);

	qp->resp.nak_sent = outcome == NO_RECEIVE || outcome == PAGE_FAULT;
	switch (outcome) {
	case DONE:
		if (header->ack_request && header->traits & (TP_IS_SEND | TP_IS_WRITE))
			tp_reply_ack(qp, TP_ACK, TP_NO_CREDITS, psn);
		finish_message(qp, arrival);
		break;
	case NO_RECEIVE:
		tally(qp, TP_COUNT_NO_RECEIVE);
		fallthrough;
	case PAGE_FAULT:
		tp_reply_ack(qp, TP_RNR_NAK, qp->attr.min_rnr_timer, psn);
		break;
	case INVALID:
	case RECEIVE_TOO_SHORT:
		tp_reply_fatal(qp, TP_NAK_INVALID_REQUEST, psn, outcome == RECEIVE_TOO_SHORT);
		break;
	case DENIED:
	case INVALIDATE_DENIED:
		tp_reply_fatal(qp, TP_NAK_ACCESS, psn, outcome == INVALIDATE_DENIED);
		break;
	case RECEIVE_DENIED:
		tp_reply_fatal(qp, TP_NAK_OPERATION, psn, true);
		break;
	}
}

static void rc_receive(struct tp_qp *qp, const struct tp_arrival *arrival)
{
	const struct tp_header *header = &arrival->header;
	struct tp_responder *resp = &qp->resp;
	u64 psn = psn_extend(header->psn, resp->expected_psn);

	if (resp->failing)
		return;

	if (psn != resp->expected_psn)
		tally(qp,
		      psn > resp->expected_psn ? TP_COUNT_OUT_OF_SEQUENCE : TP_COUNT_DUPLICATES);

	if (psn == resp->expected_psn) {
		rc_receive_expected(qp, arrival);
	} else if (psn > resp->expected_psn) {
		if (!resp->nak_sent)
			tp_reply_ack(qp, TP_NAK, TP_NAK_SEQUENCE, resp->expected_psn);
		resp->nak_sent = true;
	} else if (header->traits & (TP_IS_READ | TP_IS_ATOMIC)) {
		tp_reply_again(qp, header, psn);
	} else if (header->ack_request) {
		tp_reply_ack(qp, TP_ACK, TP_NO_CREDITS, resp->expected_psn - 1);
	}
}

/* A broken message is dropped in silence, and its receive request serves the next. */
static void uc_receive(struct tp_qp *qp, const struct tp_arrival *arrival)
{
	const struct tp_header *header = &arrival->header;
	struct tp_responder *resp = &qp->resp;
	enum outcome outcome = INVALID;

	if (header->traits & TP_IS_FIRST) {
		resp->message = 0;
		resp->expected_psn = psn_initial(header->psn);
	}
	if (header->psn == (resp->expected_psn & TP_PSN_MASK))
		outcome = execute(qp, header);

	if (outcome == DONE)
		finish_message(qp, arrival);
	else if (outcome == RECEIVE_TOO_SHORT || outcome == RECEIVE_DENIED)
		tp_fail(qp);
	else
		resp->message = 0;
}

static void ud_receive(struct tp_qp *qp, const struct tp_arrival *arrival)
{
	const struct tp_header *header = &arrival->header;
	const struct tp_recv *wr = &qp->resp.recv;
	enum outcome outcome;

	if (!header->traits || header->len > qp->attr.mtu)
		return;
	if (header->qkey != qp->attr.qkey) {
		qp->ops->event(qp, TP_EVENT_QKEY_MISMATCH);
		return;
	}
	if (!claim_recv(qp)) {
		tally(qp, TP_COUNT_NO_RECEIVE);
		return;
	}

	/* The GRH has its room in the buffer whether it came or not. */
	qp->resp.received = TP_GRH_LEN + header->len;
	/* Anyone may send a datagram, so one that does not fit must cost the receiver nothing. */
	if (wr->status == TP_SUCCESS && qp->resp.received > tp_sges_len(wr->sges, wr->num_sges))
		return;
	outcome = scatter(qp, TP_GRH_LEN, header->payload, header->len);
	if (outcome == DONE && arrival->grh)
		outcome = scatter(qp, 0, arrival->grh, TP_GRH_LEN);

	if (outcome == DONE)
		finish_message(qp, arrival);
	else if (outcome != PAGE_FAULT)
		tp_fail(qp);
}

void tp_responder_receive(struct tp_qp *qp, const struct tp_arrival *arrival)
{
	if (qp->service == TP_UD) {
		ud_receive(qp, arrival);
		return;
	}

	if (qp->state == TP_RTR && !qp->resp.established) {
		qp->resp.established = true;
		qp->ops->event(qp, TP_EVENT_ESTABLISHED);
	}
	if (tp_is_reliable(qp->service))
		rc_receive(qp, arrival);
	else
		uc_receive(qp, arrival);
}
