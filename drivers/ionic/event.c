// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Delivers each event to the object that it names, from the interrupt handler.
 *
 * An event for an object that is not there is no error: it may have been queued
 * just before the object was destroyed.
 */
#include "verbs.h"

static void ionic_completion_event(struct ionic_eq *eq, u32 cqn)
{
	/* No reference is needed: destroying a CQ waits for its EQ's interrupt. */
	struct ionic_pipe_cq *pipe = xa_load(&eq->cqs, cqn);

	if (unlikely(!pipe))
		return;
	if (pipe->cq)
		weft_notifier_fire(&pipe->cq->notifier);
	else
		ionic_admin_event(eq->rdma);
}

static void ionic_cq_error_event(struct ionic_rdma *rdma, u32 cqn)
{
	struct weft_object *object;
	struct ib_cq *ibcq;

	if (cqn == rdma->admin.cq.number)
		return ionic_rdma_fail(rdma, "its admin completion queue failed");

	object = ionic_number_find(rdma, &rdma->cqs, cqn);
	if (!object)
		return;
	ibcq = &container_of(object, struct ionic_pipe_cq, object)->cq->ibcq;
	if (!ibcq->uobject)
		ionic_err(rdma, "CQ %#x has overrun or failed\n", cqn);
	weft_cq_error_event(ibcq);
	weft_object_put(object);
}

static void ionic_qp_event(struct ionic_rdma *rdma, u32 qpn, enum ib_event_type type)
{
	struct weft_object *object = ionic_number_find(rdma, &rdma->qps, qpn);

	if (!object)
		return;
	weft_qp_event(&container_of(object, struct ionic_qp, object)->ibqp, type);
	weft_object_put(object);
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
		return ionic_completion_event(eq, number);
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
		weft_count(&rdma->dev->health, WEFT_COUNT_BAD_ENTRIES);
		ionic_err(rdma, "unexpected event %#010x\n", event);
	}
}
