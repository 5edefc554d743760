// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Putting sends and writes together from their packets, which RC and UC do
 * alike, and the little else that there is to UC's receiver.
 */
#include "qp.h"

/* The status of the receive that a failed request was using. */
enum ib_wc_status hfi_recv_status(enum hfi_resp_status status)
{
	static const enum ib_wc_status statuses[] = {
		[HFI_RESP_INVALID_REQUEST] = IB_WC_REM_INV_REQ_ERR,
		[HFI_RESP_ACCESS_ERROR] = IB_WC_LOC_ACCESS_ERR,
		[HFI_RESP_LENGTH_ERROR] = IB_WC_LOC_LEN_ERR,
		[HFI_RESP_PROTECTION_ERROR] = IB_WC_LOC_PROT_ERR,
		[HFI_RESP_MALFORMED_WQE] = IB_WC_LOC_QP_OP_ERR,
	};

	return statuses[status];
}

/* Only the last packet of a message may be short, and only a lone one empty. */
static bool hfi_message_continues(const struct hfi_qp *qp, const struct hfi_rx *rx)
{
	u32 kind = rx->mask & (HFI_SEND | HFI_WRITE);

	if (!kind || qp->resp.message != (rx->mask & HFI_FIRST ? 0 : kind))
		return false;
	if (!(rx->mask & HFI_LAST))
		return rx->length == qp->attr.mtu;
	return rx->length <= qp->attr.mtu && (rx->length || rx->mask & HFI_FIRST);
}

static enum hfi_resp_status hfi_place_send(struct hfi_qp *qp, const struct hfi_rx *rx)
{
	enum hfi_resp_status status = hfi_rq_take(qp);
	struct hfi_responder *resp = &qp->resp;

	if (status)
		return status;
	if (rx->length > resp->capacity - resp->offset)
		return HFI_RESP_LENGTH_ERROR;
	if (!hfi_rq_write(qp, resp->offset, rx->payload, rx->length))
		return HFI_RESP_PROTECTION_ERROR;
	if (rx->mask & HFI_IETH && !hfi_mr_invalidate(qp->ibqp->pd, be32_to_cpu(rx->immediate)))
		return HFI_RESP_ACCESS_ERROR;
	return HFI_RESP_OK;
}

static enum hfi_resp_status hfi_place_write(struct hfi_qp *qp, const struct hfi_rx *rx)
{
	struct hfi_responder *resp = &qp->resp;
	struct hfi_sge_cursor cursor = {
		.pd = qp->ibqp->pd,
		.access = IB_ACCESS_REMOTE_WRITE,
		.sge = &resp->target,
		.offset = resp->offset,
	};
	enum hfi_resp_status status;
	u32 left;

	if (rx->mask & HFI_FIRST)
		resp->target = hfi_rx_reth(rx);
	left = resp->target.length - resp->offset;
	if (!(qp->attr.access & IB_ACCESS_REMOTE_WRITE) || left > HFI_MAX_MESSAGE ||
	    (rx->mask & HFI_LAST ? rx->length != left : rx->length >= left))
		return HFI_RESP_INVALID_REQUEST;

	/* The data must not be seen before it is certain that the packet is accepted. */
	status = rx->mask & HFI_IMMDT ? hfi_rq_take(qp) : HFI_RESP_OK;
	if (status)
		return status;
	return hfi_sge_write(&cursor, rx->payload, rx->length) ? HFI_RESP_OK :
								 HFI_RESP_ACCESS_ERROR;
}

/* Takes the next packet, in sequence, of a send or a write. */
enum hfi_resp_status hfi_message_receive(struct hfi_qp *qp, const struct hfi_rx *rx)
{
	struct hfi_responder *resp = &qp->resp;
	enum hfi_resp_status status;

	if (!hfi_message_continues(qp, rx))
		return HFI_RESP_INVALID_REQUEST;
	if (rx->mask & HFI_FIRST)
		resp->offset = 0;
	status = rx->mask & HFI_SEND ? hfi_place_send(qp, rx) : hfi_place_write(qp, rx);
	if (status)
		return status;

	resp->offset += rx->length;
	resp->message = rx->mask & HFI_LAST ? 0 : rx->mask & (HFI_SEND | HFI_WRITE);
	resp->psn = (rx->psn + 1) & HFI_PSN_MASK;
	if (!(rx->mask & HFI_LAST))
		return HFI_RESP_OK;

	resp->msn++;
	if (rx->mask & (HFI_SEND | HFI_IMMDT)) {
		struct ib_wc wc = { .byte_len = resp->offset, .src_qp = qp->attr.dest_qpn };

		hfi_rq_complete(qp, rx, &wc);
	}
	return HFI_RESP_OK;
}

/*
 * On UC a message with a packet missing or wrong is dropped, and any first packet starts afresh.
 * Only a fault of the consumer's own is an error.
 */
void hfi_uc_receive(struct hfi_qp *qp, const struct hfi_rx *rx)
{
	enum hfi_resp_status status;

	if (rx->mask & HFI_FIRST || rx->psn != qp->resp.psn)
		qp->resp.message = 0;
	status = hfi_message_receive(qp, rx);
	if (status)
		qp->resp.message = 0;
	if (hfi_is_consumer_fault(status))
		hfi_qp_error(qp, hfi_recv_status(status));
}
