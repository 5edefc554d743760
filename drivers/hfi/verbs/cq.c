// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * rdmavt raises IB_EVENT_CQ_ERR for each completion that does not fit. A consumer is due one.
 */
#include "transport.h"

static struct hfi_cq *to_hfi_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct hfi_cq, rvt.ibcq);
}

static void hfi_cq_event(struct ib_event *event, void *context)
{
	struct hfi_cq *cq = to_hfi_cq(event->element.cq);

	if (!atomic_xchg(&cq->failed, true))
		cq->event_handler(event, context);
}

/* For a CQ that is about to gain a QP, before which it can have no completion. */
void hfi_cq_filter_errors(struct ib_cq *ibcq)
{
	struct hfi_cq *cq = to_hfi_cq(ibcq);

	spin_lock_irq(&cq->rvt.lock);
	if (ibcq->event_handler && !cq->event_handler) {
		cq->event_handler = ibcq->event_handler;
		ibcq->event_handler = hfi_cq_event;
	}
	spin_unlock_irq(&cq->rvt.lock);
}
