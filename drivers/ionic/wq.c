// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The life of a kernel work queue: running, stopped by an error, and reset.
 *
 * The device does not flush. It stops, and the poller makes up a completion for
 * each request that was outstanding then or is posted later.
 */
#include "verbs.h"

/* The queue's ring has its shape. */
int ionic_wq_create(struct ionic_wq *wq, struct ionic_qp *qp, struct ib_cq *ibcq)
{
	u32 slots = wq->ring.mask + 1;
	bool send = wq == &qp->sq;
	int err;

	spin_lock_init(&wq->lock);
	INIT_LIST_HEAD(&wq->owed);
	wq->qp = qp;
	wq->key = weft_wq_key(qp->ibqp.qp_num, send);

	err = weft_wr_fifo_init(&wq->requests, slots);
	if (err)
		return err;
	if (send)
		wq->sends = kvzalloc_objs(*wq->sends, slots);
	else
		wq->early = bitmap_zalloc(slots, GFP_KERNEL);
	if (!wq->sends && !wq->early)
		return -ENOMEM;
	err = ionic_cq_reserve(to_ionic_cq(ibcq), wq);
	if (err)
		return err;
	wq->cq = to_ionic_cq(ibcq);
	return xa_insert_irq(&wq->cq->queues, wq->key, wq, GFP_KERNEL);
}

/* Drops all that the CQ has of the queue's past. The device adds nothing for it meanwhile. */
static void ionic_wq_forget(struct ionic_wq *wq)
{
	lockdep_assert_held(&wq->cq->lock);
	ionic_cq_purge(wq);
	list_del_init(&wq->owed);
	if (wq->cq->unfinished == wq)
		wq->cq->unfinished = NULL;
}

/* The queue may be all zeroes, or one whose creation failed. On return no poller has it. */
void ionic_wq_destroy(struct ionic_wq *wq)
{
	struct ionic_cq *cq = wq->cq;

	if (cq) {
		spin_lock_irq(&cq->lock);
		ionic_wq_forget(wq);
		xa_erase(&cq->queues, wq->key);
		cq->recent = NULL;
		spin_unlock_irq(&cq->lock);
		ionic_cq_unreserve(cq, wq);
	}
	bitmap_free(wq->early);
	kvfree(wq->sends);
	weft_wr_fifo_destroy(&wq->requests);
}

static void ionic_wq_owe(struct ionic_wq *wq)
{
	lockdep_assert_held(&wq->cq->lock);
	if (weft_wr_fifo_empty(&wq->requests))
		return;
	if (list_empty(&wq->owed))
		list_add_tail(&wq->owed, &wq->cq->owed);
	weft_notifier_schedule(&wq->cq->notifier);
}

/* Under the CQ's lock. A poster either has its requests seen afterwards, or sees the flag. */
void ionic_wq_stop_locked(struct ionic_wq *wq)
{
	spin_lock(&wq->lock);
	WRITE_ONCE(wq->stopped, true);
	spin_unlock(&wq->lock);
}

/* For a stop that no completion reports. Those still in the CQ are polled before the flush. */
void ionic_wq_stop(struct ionic_wq *wq)
{
	spin_lock_irq(&wq->cq->lock);
	ionic_wq_stop_locked(wq);
	ionic_wq_owe(wq);
	spin_unlock_irq(&wq->cq->lock);
}

/* For a poster that found the queue stopped, and has let go of its lock. */
void ionic_wq_flush_late(struct ionic_wq *wq)
{
	unsigned long flags;

	spin_lock_irqsave(&wq->cq->lock, flags);
	ionic_wq_owe(wq);
	spin_unlock_irqrestore(&wq->cq->lock, flags);
}

/* Takes a stopped send queue out of the SQE state. What was posted before is still flushed. */
void ionic_wq_resume(struct ionic_wq *sq)
{
	u32 i;

	spin_lock_irq(&sq->cq->lock);
	spin_lock(&sq->lock);
	ionic_wq_forget(sq);
	for (i = sq->requests.tail; i != sq->requests.head; i++) {
		sq->sends[i & sq->ring.mask].stage = IONIC_SETTLED;
		sq->sends[i & sq->ring.mask].status = IONIC_CQE_FLUSH;
	}
	sq->stopped = false;
	sq->flushing = false;
	ionic_wq_owe(sq);
	spin_unlock(&sq->lock);
	spin_unlock_irq(&sq->cq->lock);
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
	spin_lock_irq(&wq->cq->lock);
	ionic_wq_forget(wq);
	spin_lock(&wq->lock);
	if (!wq->sends)
		ionic_rq_clear(wq);
	weft_wr_fifo_reset(&wq->requests);
	wq->messages = (struct ionic_messages){};
	wq->stopped = false;
	wq->flushing = false;
	spin_unlock(&wq->lock);
	spin_unlock_irq(&wq->cq->lock);
}
