// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The life of a kernel work queue: running, stopped by an error, and reset.
 *
 * The device does not flush. It only stops, and the core has the poller do the rest.
 */
#include "verbs.h"

static struct ionic_cq *ionic_wq_cq(struct ionic_wq *wq)
{
	return container_of(wq->core.cq, struct ionic_cq, core);
}

/* The queue's ring has its shape. */
int ionic_wq_create(struct ionic_wq *wq, struct ionic_qp *qp, struct ib_cq *ibcq)
{
	struct ionic_cq *cq = to_ionic_cq(ibcq);
	u32 slots = wq->ring.mask + 1;
	bool send = wq == &qp->sq;
	int err;

	if (send)
		wq->sends = kvzalloc_objs(*wq->sends, slots);
	else
		wq->early = bitmap_zalloc(slots, GFP_KERNEL);
	if (!wq->sends && !wq->early)
		return -ENOMEM;
	err = ionic_cq_reserve(cq, qp, wq);
	if (err)
		return err;
	err = weft_wq_create(&wq->core, &qp->ibqp, &cq->core, weft_wq_key(qp->ibqp.qp_num, send),
			     slots);
	if (err)
		ionic_cq_unreserve(cq, wq);
	return err;
}

/* Drops all that the CQ has of the queue's past. The device adds nothing for it meanwhile. */
static void ionic_wq_restart_locked(struct ionic_wq *wq)
{
	struct ionic_cq *cq = ionic_wq_cq(wq);

	ionic_cq_purge(wq);
	if (cq->unfinished == wq)
		cq->unfinished = NULL;
	wq->flushing = false;
	weft_wq_restart_locked(&wq->core);
}

/* Takes a stopped send queue out of the SQE state. What was posted before is still flushed. */
void ionic_wq_resume(struct ionic_wq *sq)
{
	u32 i;

	spin_lock_irq(&sq->core.cq->lock);
	spin_lock(&sq->core.lock);
	ionic_wq_restart_locked(sq);
	for (i = sq->core.requests.tail; i != sq->core.requests.head; i++) {
		sq->sends[i & sq->ring.mask].stage = IONIC_SETTLED;
		sq->sends[i & sq->ring.mask].status = IONIC_CQE_FLUSH;
	}
	spin_unlock(&sq->core.lock);
	spin_unlock_irq(&sq->core.cq->lock);
	weft_wq_schedule_flush(&sq->core);
}

static void ionic_rq_clear(struct ionic_wq *rq)
{
	u32 i;

	/* The device will never give back the slots that it held. */
	for (i = 0; i <= rq->ring.mask; i++)
		((struct ionic_wqe *)ionic_ring_at(&rq->ring, i))->flags = 0;
	bitmap_zero(rq->early, rq->ring.mask + 1);
	rq->early_count = 0;
}

/* The QP is in reset, where the device starts again from the first slot. */
void ionic_wq_reset(struct ionic_wq *wq)
{
	spin_lock_irq(&wq->core.cq->lock);
	spin_lock(&wq->core.lock);
	ionic_wq_restart_locked(wq);
	if (!wq->sends)
		ionic_rq_clear(wq);
	weft_wr_fifo_reset(&wq->core.requests);
	wq->messages = (struct ionic_messages){};
	spin_unlock(&wq->core.lock);
	spin_unlock_irq(&wq->core.cq->lock);
}

/* The queue may be all zeroes, or one whose creation failed. On return no poller has it. */
void ionic_wq_destroy(struct ionic_wq *wq)
{
	if (wq->core.cq) {
		/* With no request left, no entry can make it the CQ's unfinished queue again. */
		ionic_wq_reset(wq);
		weft_wq_destroy(&wq->core);
		ionic_cq_unreserve(ionic_wq_cq(wq), wq);
	}
	bitmap_free(wq->early);
	kvfree(wq->sends);
}
