// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Delivers each event to the object that it names, from the interrupt handler.
 */
#include "rdma.h"

static void ionic_cq_error_event(struct ionic_rdma *rdma, u32 cqn)
{
	if (cqn == rdma->admin.cq.number)
		ionic_rdma_fail_soon(rdma, "its admin completion queue failed");
	else
		weft_object_event(ionic_number_find(rdma, &rdma->cqs, cqn), IB_EVENT_CQ_ERR);
}

static void ionic_qp_event(struct ionic_rdma *rdma, u32 qpn, enum ib_event_type type)
{
	weft_object_event(ionic_number_find(rdma, &rdma->qps, qpn), type);
}

/* FIELD_PREP() cannot be a case label. */
#define IONIC_EVENT(type, code)					\
	(IONIC_EQE_##type << __bf_shf(IONIC_EQE_TYPE) |		\
	 IONIC_EVENT_##code << __bf_shf(IONIC_EQE_CODE))

void ionic_handle_event(struct ionic_eq *eq, u32 event)
{
	u32 number = FIELD_GET(IONIC_EQE_QUEUE, event);
	struct ionic_rdma *rdma = eq->rdma;

	switch (event & (IONIC_EQE_TYPE | IONIC_EQE_CODE)) {
	case IONIC_EVENT(CQ, COMPLETION):
		return weft_eq_completion(&eq->core, number);
	case IONIC_EVENT(CQ, CQ_ERROR):
		return ionic_cq_error_event(rdma, number);
	case IONIC_EVENT(QP, SQ_DRAINED):
		return ionic_qp_event(rdma, number, IB_EVENT_SQ_DRAINED);
	case IONIC_EVENT(QP, ESTABLISHED):
		return ionic_qp_event(rdma, number, IB_EVENT_COMM_EST);
	case IONIC_EVENT(QP, LAST_WQE):
		return ionic_qp_event(rdma, number, IB_EVENT_QP_LAST_WQE_REACHED);
	case IONIC_EVENT(QP, QP_FATAL):
		return ionic_qp_event(rdma, number, IB_EVENT_QP_FATAL);
	case IONIC_EVENT(QP, BAD_REQUEST):
		return ionic_qp_event(rdma, number, IB_EVENT_QP_REQ_ERR);
	case IONIC_EVENT(QP, BAD_ACCESS):
		return ionic_qp_event(rdma, number, IB_EVENT_QP_ACCESS_ERR);
	default:
		weft_count(&rdma->wdev, WEFT_COUNT_BAD_ENTRIES);
		ionic_err(rdma, "unexpected event %#010x\n", event);
	}
}
