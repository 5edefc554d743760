// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Delivers completion events and asynchronous events to their consumers.
 */
#include <linux/export.h>
#include <weft/event.h>

/**
 * weft_notifier_fire() - call a CQ's completion handler, for an event from the device
 * @notifier: is disarmed; the handler is called whether or not it was armed
 *
 * Context: An interrupt handler that does not hold the CQ's lock.
 */
void weft_notifier_fire(struct weft_notifier *notifier)
{
	struct ib_cq *cq = notifier->cq;
	unsigned long flags;

	spin_lock_irqsave(&notifier->lock, flags);
	WRITE_ONCE(notifier->armed, false);
	WRITE_ONCE(notifier->calls, notifier->calls + 1);
	if (unlikely(!cq))
		notifier->handler(notifier);
	else if (cq->comp_handler)
		cq->comp_handler(cq, cq->cq_context);
	spin_unlock_irqrestore(&notifier->lock, flags);
}

static void weft_notifier_work(struct irq_work *work)
{
	struct weft_notifier *notifier = container_of(work, struct weft_notifier, work);

	/* A consumer that only ever polls takes a call for a driver's bug. */
	if (READ_ONCE(notifier->armed))
		weft_notifier_fire(notifier);
	atomic_dec(&notifier->runs);
}

/**
 * weft_notifier_schedule() - have the handler called for completions that software generates
 * @notifier: nothing is called unless it is armed by then
 *
 * The handler runs as it does for the device: from an interrupt, and so never
 * inside the consumer's own call to a verb.
 *
 * Context: Any.
 */
void weft_notifier_schedule(struct weft_notifier *notifier)
{
	bool busy = atomic_fetch_inc(&notifier->runs) || irq_work_is_busy(&notifier->work);

	if (!irq_work_queue(&notifier->work))
		atomic_dec(&notifier->runs);
	else if (busy)
		WRITE_ONCE(notifier->overlapped, true);
}
EXPORT_SYMBOL_GPL(weft_notifier_schedule);

/**
 * weft_notifier_init() - set up an unarmed notifier
 * @notifier: needs weft_notifier_stop() before it is freed
 * @cq: the CQ whose completion handler it calls, or NULL
 * @handler: what it calls if there is no @cq
 */
void weft_notifier_init(struct weft_notifier *notifier, struct ib_cq *cq,
			void (*handler)(struct weft_notifier *notifier))
{
	*notifier = (struct weft_notifier){ .cq = cq, .handler = handler };
	spin_lock_init(&notifier->lock);
	init_irq_work(&notifier->work, weft_notifier_work);
}
EXPORT_SYMBOL_GPL(weft_notifier_init);

/**
 * weft_notifier_stop() - wait for the last weft_notifier_schedule() to run
 * @notifier: one that nothing but its own handler schedules any more
 *
 * Context: May sleep.
 */
void weft_notifier_stop(struct weft_notifier *notifier)
{
	const struct ib_cq *cq = notifier->cq;
	bool running;

	/*
	 * ib_free_cq() has disabled its poller, but the last poll may still be about to arm the CQ.
	 * Only CQs from ib_alloc_cq() have a wc array; the others leave poll_ctx at this value too.
	 */
	if (cq && cq->wc && cq->poll_ctx == IB_POLL_SOFTIRQ)
		synchronize_rcu_expedited();

	irq_work_sync(&notifier->work);
	if (!READ_ONCE(notifier->overlapped))
		return;
	/*
	 * Of two CPUs that run an irq_work, the first to finish marks it idle. The other uses it
	 * until a little after our function has returned, but not beyond a grace period.
	 */
	do {
		running = atomic_read(&notifier->runs);
		synchronize_rcu();
	} while (running);
}
EXPORT_SYMBOL_GPL(weft_notifier_stop);

/**
 * weft_device_event() - dispatch an event of a port, or of the whole device, to every client
 * @ibdev: a device that is still registered
 * @port_num: the port, or 0 for the device
 * @type: an IB_EVENT_* of a port or a device
 *
 * Context: Any.
 */
void weft_device_event(struct ib_device *ibdev, u32 port_num, enum ib_event_type type)
{
	struct ib_event event = { .device = ibdev, .event = type, .element.port_num = port_num };

	ib_dispatch_event(&event);
}
EXPORT_SYMBOL_GPL(weft_device_event);

/**
 * weft_qp_event() - tell a QP's consumer of an asynchronous event
 * @qp: the QP, which the caller keeps from being destroyed
 * @type: an IB_EVENT_* of a QP
 *
 * Context: Any. The consumer's handler, if it has one, is called directly.
 */
void weft_qp_event(struct ib_qp *qp, enum ib_event_type type)
{
	struct ib_event event = { .device = qp->device, .event = type, .element.qp = qp };

	if (qp->event_handler)
		qp->event_handler(&event, qp->qp_context);
}
EXPORT_SYMBOL_GPL(weft_qp_event);

/**
 * weft_srq_event() - tell an SRQ's consumer of an asynchronous event
 * @srq: the SRQ, which the caller keeps from being destroyed
 * @type: an IB_EVENT_* of an SRQ
 *
 * Context: Any. The consumer's handler, if it has one, is called directly.
 */
void weft_srq_event(struct ib_srq *srq, enum ib_event_type type)
{
	struct ib_event event = { .device = srq->device, .event = type, .element.srq = srq };

	if (srq->event_handler)
		srq->event_handler(&event, srq->srq_context);
}
EXPORT_SYMBOL_GPL(weft_srq_event);

/**
 * weft_cq_error_event() - tell a CQ's consumer that it has overrun or failed
 * @notifier: the CQ's. Only the first call has an effect, as one CQ may be several of the device's.
 *
 * Context: Any. The consumer's handler, if it has one, is called directly.
 */
void weft_cq_error_event(struct weft_notifier *notifier)
{
	struct ib_cq *cq = notifier->cq;
	struct ib_event event = { .device = cq->device, .event = IB_EVENT_CQ_ERR };

	if (atomic_xchg(&notifier->failed, true))
		return;
	if (!cq->uobject)
		ibdev_err_ratelimited(cq->device, "CQ %u has overrun or failed\n", cq->res.id);
	event.element.cq = cq;
	if (cq->event_handler)
		cq->event_handler(&event, cq->cq_context);
}
EXPORT_SYMBOL_GPL(weft_cq_error_event);

/**
 * weft_object_event() - deliver a device's asynchronous event, and drop the object's reference
 * @object: from weft_table_get(), in the table for events of this kind; may be NULL, since an
 *	object can be destroyed while its event is in the queue
 * @type: an IB_EVENT_* of a QP, a CQ or an SRQ
 *
 * Context: Any.
 */
void weft_object_event(struct weft_object *object, enum ib_event_type type)
{
	if (!object)
		return;

	if (object->handler)
		object->handler(object);
	else if (type == IB_EVENT_CQ_ERR)
		weft_cq_error_event(object->notifier);
	else if (type == IB_EVENT_SRQ_ERR || type == IB_EVENT_SRQ_LIMIT_REACHED)
		weft_srq_event(object->srq, type);
	else
		weft_qp_event(object->qp, type);
	weft_object_put(object);
}
EXPORT_SYMBOL_GPL(weft_object_event);
