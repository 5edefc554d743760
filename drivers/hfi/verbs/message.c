// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Putting sends and writes together from their packets, which RC and UC do
 * alike, and the little else that there is to UC's receiver.
 */
#include "transport.h"

/* Whether the packet is of a kind and size that can follow what has arrived. */
static bool hfi_message_continues(struct hfi_qp *qp, const struct hfi_headers *h)
{
	u32 open = h->traits & HFI_FIRST ? 0 : h->traits & (HFI_SEND | HFI_WRITE);

	if (qp->message.kind != open)
		return false;
	return h->traits & HFI_LAST ? h->length <= qp->rvt.pmtu : h->length == qp->rvt.pmtu;
}

static enum hfi_verdict hfi_place_send(struct hfi_qp *qp, const struct hfi_headers *h)
{
	struct hfi_message *message = &qp->message;
	enum hfi_verdict verdict = hfi_rq_take(qp);

	if (verdict)
		return verdict;
	if (h->length > message->capacity - message->offset)
		return HFI_RECEIVE_TOO_SHORT;
	if (!hfi_span_write(hfi_rq_span(qp, message->offset), h->payload, h->length))
		return HFI_RECEIVE_FAULTY;
	if (h->traits & HFI_INVALIDATE &&
	    !hfi_region_invalidate(qp->rvt.ibqp.pd, be32_to_cpu(h->immediate)))
		return HFI_DENIED;
	return HFI_ACCEPTED;
}

static enum hfi_verdict hfi_place_write(struct hfi_qp *qp, const struct hfi_headers *h)
{
	struct hfi_message *message = &qp->message;
	struct hfi_span span = {
		.pd = qp->rvt.ibqp.pd,
		.access = IB_ACCESS_REMOTE_WRITE,
		.segment = &message->target,
		.offset = message->offset,
	};
	enum hfi_verdict verdict;
	u32 left;

	if (h->traits & HFI_FIRST)
		message->target = h->remote.memory;
	left = message->target.length - message->offset;
	if (left > HFI_MAX_MESSAGE ||
	    (h->traits & HFI_LAST ? h->length != left : h->length >= left))
		return HFI_MALFORMED;
	if (!(qp->rvt.qp_access_flags & IB_ACCESS_REMOTE_WRITE))
		return HFI_DENIED;

	/* The data must not be seen before it is certain that the packet is accepted. */
	verdict = h->traits & HFI_IMMEDIATE ? hfi_rq_take(qp) : HFI_ACCEPTED;
	if (verdict)
		return verdict;
	return hfi_span_write(span, h->payload, h->length) ? HFI_ACCEPTED : HFI_DENIED;
}

/* Takes the next packet, in sequence, of a send or a write. */
enum hfi_verdict hfi_message_receive(struct hfi_qp *qp, const struct hfi_headers *h)
{
	struct hfi_message *message = &qp->message;
	enum hfi_verdict verdict;

	if (!hfi_message_continues(qp, h))
		return HFI_MALFORMED;
	if (h->traits & HFI_FIRST)
		message->offset = 0;
	verdict = h->traits & HFI_SEND ? hfi_place_send(qp, h) : hfi_place_write(qp, h);
	if (verdict)
		return verdict;

	message->offset += h->length;
	message->kind = h->traits & HFI_LAST ? 0 : h->traits & (HFI_SEND | HFI_WRITE);
	qp->rvt.r_psn = (h->psn + 1) & HFI_PSN_MASK;
	if (!(h->traits & HFI_LAST))
		return HFI_ACCEPTED;

	qp->rvt.r_msn++;
	if (h->traits & (HFI_SEND | HFI_IMMEDIATE)) {
		struct ib_wc wc = { .byte_len = message->offset, .src_qp = qp->rvt.remote_qpn };

		hfi_rq_complete(qp, h, &wc);
	}
	return HFI_ACCEPTED;
}

/*
 * On UC a message with a packet missing or wrong is dropped, and any first packet starts afresh.
 * Only a fault of the consumer's own is an error.
 */
void hfi_unreliable_receive(struct hfi_qp *qp, const struct hfi_headers *h)
{
	enum hfi_verdict verdict;

	if (h->traits & HFI_FIRST || h->psn != qp->rvt.r_psn)
		qp->message.kind = 0;
	verdict = hfi_message_receive(qp, h);
	if (verdict)
		qp->message.kind = 0;
	if (verdict == HFI_RECEIVE_FAULTY)
		hfi_qp_fail(qp, IB_WC_LOC_PROT_ERR);
}
