// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Asynchronous events. They all arise under a QP's lock, and are delivered outside it, because a
 * handler may use the QP: IPoIB posts a send when it hears that the last receive has been reached.
 */
#include "qp.h"

/* Needs the QP's lock. @type may also be an event of its SRQ, or of one of its CQs. */
void hfi_qp_event(struct hfi_qp *qp, enum ib_event_type type)
{
	set_bit(type, &qp->events);
	queue_work(hfi_qp_ibdev(qp)->wq, &qp->event_work);
}

static void hfi_report_overrun(struct ib_cq *ibcq)
{
	struct hfi_cq *cq = to_hfi_cq(ibcq);

	if (READ_ONCE(cq->overrun))
		weft_cq_error_event(&cq->notifier);
}

/* In the order of their numbers, an error comes before the last WQE that it leads to. */
void hfi_qp_event_work(struct work_struct *work)
{
	struct hfi_qp *qp = container_of(work, struct hfi_qp, event_work);
	unsigned long events = xchg(&qp->events, 0), type;
	struct ib_qp *ibqp = qp->ibqp;

	for_each_set_bit(type, &events, BITS_PER_LONG) {
		if (type == IB_EVENT_CQ_ERR) {
			hfi_report_overrun(ibqp->send_cq);
			hfi_report_overrun(ibqp->recv_cq);
		} else if (type == IB_EVENT_SRQ_LIMIT_REACHED) {
			weft_srq_event(ibqp->srq, type);
		} else {
			weft_qp_event(ibqp, type);
		}
	}
}
