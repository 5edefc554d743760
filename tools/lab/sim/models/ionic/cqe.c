// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The completions of work requests. */
#include "models/ionic/rdma.h"

static const u8 statuses[] = {
	[TP_SUCCESS] = IONIC_CQE_OK,
	[TP_LOCAL_LENGTH_ERROR] = IONIC_CQE_LOCAL_LENGTH,
	[TP_LOCAL_OPERATION_ERROR] = IONIC_CQE_LOCAL_OPERATION,
	[TP_LOCAL_PROTECTION_ERROR] = IONIC_CQE_LOCAL_PROTECTION,
	[TP_FLUSHED] = IONIC_CQE_FLUSH,
	[TP_BAD_RESPONSE] = IONIC_CQE_BAD_RESPONSE,
	[TP_REMOTE_INVALID_REQUEST] = IONIC_CQE_REMOTE_REQUEST,
	[TP_REMOTE_ACCESS_ERROR] = IONIC_CQE_REMOTE_ACCESS,
	[TP_REMOTE_OPERATION_ERROR] = IONIC_CQE_REMOTE_OPERATION,
	[TP_RETRY_EXCEEDED] = IONIC_CQE_RETRIES,
	[TP_RNR_RETRY_EXCEEDED] = IONIC_CQE_RNR_RETRIES,
	[TP_LOCAL_ACCESS_ERROR] = IONIC_CQE_LOCAL_ACCESS,
	[TP_KEY_ERROR] = IONIC_CQE_MEMORY_MANAGEMENT,
};

static __le64 stamped(const struct rdma_qp *qp, u16 index)
{
	return htole64(FIELD_PREP(IONIC_CQE_TIMESTAMP, ionic_ticks(qp->object.rdma->ionic)) |
		       index);
}

static void push(struct rdma_wq *wq, struct ionic_cqe *cqe, enum ionic_cqe_type type,
		 enum tp_status status, bool solicited)
{
	cqe->owner = be32_field(IONIC_CQE_QUEUE, wq->qp->object.number) |
		     be32_field(IONIC_CQE_TYPE, type) |
		     be32_field(IONIC_CQE_ERROR, status != TP_SUCCESS);
	if (status != TP_SUCCESS)
		cqe->status_length = htobe32(statuses[status]);
	if (!rdma_cq_push(wq->cq, cqe, solicited))
		rdma_qp_abort(wq->qp, "its CQ has failed");
}

/* One entry stands for every message since the last. Software refuses one that stands for none. */
static void report_messages(struct rdma_qp *qp, enum tp_status status)
{
	struct ionic_cqe cqe = { .send = { .msn = htobe32(qp->msn & TP_PSN_MASK),
					   .index_time = stamped(qp, 0) } };

	if (qp->msn == qp->msn_reported)
		return;
	qp->msn_reported = qp->msn;
	push(&qp->sq, &cqe, IONIC_CQE_MESSAGES, status, false);
}

/* Software completes requests in order, so it must first hear of the unsignaled ones before. */
static void report_local(struct rdma_qp *qp, u16 index, enum tp_status status)
{
	struct ionic_cqe cqe = { .send.index_time = stamped(qp, index) };

	report_messages(qp, TP_SUCCESS);
	push(&qp->sq, &cqe, IONIC_CQE_LOCAL, status, false);
}

void rdma_complete_send(struct tp_qp *tp, const struct tp_send *wr)
{
	const struct rdma_cookie *cookie = (const struct rdma_cookie *)wr->cookie;
	struct rdma_qp *qp = to_rdma_qp(tp);

	if (wr->status == TP_FLUSHED)
		return;
	rdma_count(qp, RDMA_SEND_ERRORS, wr->status != TP_SUCCESS);

	/* A request that failed before it had a PSN never became a message. */
	if (tp->service == TP_UD || wr->first_psn == wr->end_psn) {
		report_local(qp, cookie->index, wr->status);
		return;
	}

	qp->msn++;
	if (cookie->signaled || wr->status != TP_SUCCESS)
		report_messages(qp, wr->status);
}

static enum ionic_receive_kind kind_of(u32 traits)
{
	if (traits & TP_HAS_IMM)
		return traits & TP_IS_WRITE ? IONIC_RECEIVED_WRITE_IMM : IONIC_RECEIVED_SEND_IMM;
	return traits & TP_HAS_IETH ? IONIC_RECEIVED_SEND_INV : IONIC_RECEIVED_SEND;
}

static void describe_source(const struct tp_qp *tp, const struct roce_parsed *frame,
			    struct ionic_cqe *cqe)
{
	const struct tp_header *header = &frame->header;
	u32 qpn = tp->service == TP_UD ? header->source_qpn : tp->attr.remote_qpn;

	cqe->receive.source = be32_field(IONIC_CQE_IPV4, !frame->layout.ipv6) |
			      be32_field(IONIC_CQE_VLAN, frame->layout.vlan) |
			      be32_field(IONIC_CQE_KIND, kind_of(header->traits)) |
			      be32_field(IONIC_CQE_SOURCE_QPN, qpn);
	memcpy(cqe->receive.mac, frame->source_mac, sizeof(cqe->receive.mac));
	cqe->receive.vlan = htobe16(frame->vlan_tag);
	cqe->receive.immediate =
		htobe32(header->traits & TP_HAS_IETH ? header->invalidate_key : header->immediate);
}

void rdma_complete_recv(struct tp_qp *tp, const struct tp_recv *wr, enum tp_status status, u32 len,
			const struct tp_arrival *last)
{
	struct rdma_qp *qp = to_rdma_qp(tp);
	struct ionic_cqe cqe = { .receive.index_time = stamped(qp, wr->cookie),
				 .status_length = htobe32(len) };

	if (status == TP_FLUSHED)
		return;
	if (status == TP_SUCCESS)
		describe_source(tp, last->link, &cqe);
	else
		rdma_count(qp, RDMA_RECEIVE_ERRORS, 1);
	push(&qp->rq, &cqe, IONIC_CQE_RECEIVE, status, last && last->header.solicited);
}

/* Each queue gets one entry, which belongs to no request and may find the queue empty. */
void rdma_complete_flush(struct rdma_qp *qp)
{
	struct ionic_cqe cqe = { .receive.index_time = stamped(qp, 0) };

	report_local(qp, 0, TP_FLUSHED);
	push(&qp->rq, &cqe, IONIC_CQE_RECEIVE, TP_FLUSHED, false);
}
