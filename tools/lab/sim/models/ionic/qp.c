// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Queue pairs: their making and their end, their doorbells, and their ties to the engine. */
#include "models/ionic/rdma.h"

#define GSI_QPN 1
#define PRIVILEGES (IONIC_QP_PRIVILEGED | IONIC_QP_REMOTE_DMA_KEY)
#define DEFAULT_MTU_SHIFT 10

void rdma_qp_abort(struct rdma_qp *qp, const char *why)
{
	tp_abort(&qp->tp, qp->object.rdma->ionic->device.name, why);
}

static void event(struct tp_qp *tp, enum tp_event type)
{
	struct rdma_qp *qp = to_rdma_qp(tp);

	switch (type) {
	case TP_EVENT_ESTABLISHED:
		rdma_event(&qp->object, IONIC_EVENT_ESTABLISHED);
		break;
	case TP_EVENT_DRAINED:
		if (qp->flags & IONIC_QP_NOTIFY_DRAINED)
			rdma_event(&qp->object, IONIC_EVENT_SQ_DRAINED);
		break;
	case TP_EVENT_INVALID_REQUEST:
		rdma_count(qp, RDMA_INVALID_REQUESTS, 1);
		rdma_event(&qp->object, IONIC_EVENT_BAD_REQUEST);
		break;
	case TP_EVENT_ACCESS_ERROR:
		rdma_count(qp, RDMA_ACCESS_ERRORS, 1);
		rdma_event(&qp->object, IONIC_EVENT_BAD_ACCESS);
		break;
	case TP_EVENT_QKEY_MISMATCH:
		rdma_count(qp, RDMA_BAD_QKEYS, 1);
		break;
	case TP_EVENT_FATAL:
		rdma_event(&qp->object, IONIC_EVENT_QP_FATAL);
		break;
	case TP_EVENT_FLUSHED:
		rdma_complete_flush(qp);
		break;
	case TP_EVENT_MIGRATED: /* it is never armed */
		break;
	}
}

static bool invalidate(struct tp_qp *tp, u32 key)
{
	return rdma_key_invalidate(to_rdma_qp(tp), key, true);
}

static bool congested(struct tp_qp *tp)
{
	return pause_holds(&to_rdma_qp(tp)->pause);
}

static void resume(struct pause_sender *sender)
{
	tp_wake(&container_of(sender, struct rdma_qp, pause)->tp);
}

static void count(struct tp_qp *tp, enum tp_counter counter)
{
	rdma_count(to_rdma_qp(tp), counter, 1);
}

const struct tp_ops rdma_transport_ops = {
	.fetch_send = rdma_fetch_send,
	.fetch_recv = rdma_fetch_recv,
	.complete_send = rdma_complete_send,
	.complete_recv = rdma_complete_recv,
	.check = rdma_mr_check,
	.copy = rdma_mr_copy,
	.transmit = rdma_transmit,
	.event = event,
	.execute_local = rdma_execute_local,
	.invalidate = invalidate,
	.congested = congested,
	.count = count,
};

/* Software flushes a queue in error by itself, and so may lap the device there. */
void rdma_wq_doorbell(struct rdma_wq *wq, u16 index)
{
	struct rdma_qp *qp = wq->qp;
	bool sends = wq == &qp->sq;

	if (qp->tp.state == TP_RESET || qp->tp.state == TP_ERROR)
		return;

	if (!rdma_ring_produce(&wq->ring, index))
		rdma_qp_abort(qp, "a doorbell is out of step with its queue");
	else if (sends)
		tp_kick(&qp->tp);
}

void rdma_qp_reset(struct rdma_qp *qp)
{
	tp_reset(&qp->tp);
	pause_forget(&qp->pause);
	qp->tp = (struct tp_qp){};
	qp->settings = (struct ionic_admin_modify_qp){ .mtu_shift = DEFAULT_MTU_SHIFT };
	qp->flags &= ~(IONIC_QP_RIGHTS | IONIC_QP_NOTIFY_DRAINED);
	qp->sq.ring.producer = 0;
	qp->sq.ring.consumer = 0;
	qp->rq.ring.producer = 0;
	qp->rq.ring.consumer = 0;
	qp->msn = 0;
	qp->msn_reported = 0;
	if (qp->ah)
		rdma_free(&qp->ah->object);
	qp->ah = NULL;
}

static void wq_release(struct ionic_rdma *rdma, struct rdma_wq *wq)
{
	if (wq->cq)
		wq->cq->object.users--;
	if (wq->in_cmb)
		rdma_cmb_release(wq);
	rdma_pages_free(rdma, &wq->ring.pages);
}

void rdma_qp_destroy(struct rdma_object *object)
{
	struct rdma_qp *qp = (struct rdma_qp *)object;

	rdma_qp_reset(qp);
	wq_release(object->rdma, &qp->sq);
	wq_release(object->rdma, &qp->rq);
	rdma_free(object);
}

static bool wq_attach(struct rdma_wq *wq, const struct ionic_admin_queue *given, u32 doorbell_page,
		      bool in_cmb)
{
	struct rdma_object *qp = &wq->qp->object;
	struct ionic_rdma *rdma = qp->rdma;
	u32 cqn = le32toh(given->cqn);

	wq->cq = rdma_lookup(rdma, RDMA_CQ, cqn);
	if (!wq->cq)
		return false;
	wq->cq->object.users++;
	if (rdma_pipe(rdma, cqn) != rdma_pipe(rdma, qp->number))
		return refuse(rdma->ionic, false, "wrong-pipe", "QP %#x completes to CQ %#x",
			      qp->number, cqn);

	return rdma_ring_shape(&wq->ring, given->shape.depth_shift, given->shape.stride_shift,
			       IONIC_WQE_MIN_STRIDE_SHIFT, RDMA_MAX_STRIDE_SHIFT) &&
	       rdma_ring_place(qp, &wq->ring, &given->pages, given->shape.page_shift,
			       doorbell_page) &&
	       (!in_cmb || rdma_cmb_claim(wq));
}

enum ionic_admin_status rdma_cmd_create_qp(struct ionic_rdma *rdma,
					   const union rdma_command *command)
{
	const struct ionic_admin_create_qp *given = &command->create_qp;
	u32 qpn = le32toh(given->qpn), flags = be32toh(given->flags);
	u32 doorbell_page = le16toh(given->doorbell_page);
	struct rdma_qp *qp;

	if (flags & PRIVILEGES && doorbell_page != IONIC_DB_KERNEL_PAGE)
		return refuse(rdma->ionic, IONIC_ADMIN_BAD_ATTRIBUTE, "privilege",
			      "QP %#x is a program's, and may use the DMA key", qpn);
	if (given->type != IONIC_QP_UD && (given->type != IONIC_QP_RC || qpn == GSI_QPN))
		return IONIC_ADMIN_BAD_TYPE;

	qp = rdma_create(rdma, RDMA_QP, qpn, sizeof(*qp));
	if (!qp)
		return IONIC_ADMIN_BAD_INDEX;
	qp->service = given->type == IONIC_QP_RC ? TP_RC : TP_UD;
	qp->serial = ++rdma->qps_created;
	qp->pd = le32toh(given->pd);
	qp->flags = flags;
	qp->pause.resume = resume;
	qp->sq = (struct rdma_wq){ .qp = qp,
				   .qtype = RDMA_QTYPE_SQ,
				   .spec = flags & IONIC_QP_SQ_SPEC };
	qp->rq = (struct rdma_wq){ .qp = qp,
				   .qtype = RDMA_QTYPE_RQ,
				   .spec = flags & IONIC_QP_RQ_SPEC };
	rdma_qp_reset(qp);

	if (wq_attach(&qp->sq, &given->sq, doorbell_page, flags & IONIC_QP_SQ_CMB) &&
	    wq_attach(&qp->rq, &given->rq, doorbell_page, flags & IONIC_QP_RQ_CMB))
		return IONIC_ADMIN_OK;
	rdma_qp_destroy(&qp->object);
	return IONIC_ADMIN_BAD_ATTRIBUTE;
}

enum ionic_admin_status rdma_cmd_destroy_qp(struct ionic_rdma *rdma,
					    const union rdma_command *command)
{
	struct rdma_object *qp = rdma_lookup(rdma, RDMA_QP, le32toh(command->destroy.number));

	if (!qp)
		return IONIC_ADMIN_BAD_INDEX;
	rdma_qp_destroy(qp);
	return IONIC_ADMIN_OK;
}
