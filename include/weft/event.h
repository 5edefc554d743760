/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_EVENT_H
#define WEFT_EVENT_H

#include <linux/irq_work.h>
#include <linux/spinlock.h>
#include <rdma/ib_verbs.h>
#include <weft/table.h>

/**
 * struct weft_notifier - calls a CQ's completion handler, for the device or for software
 * @cq: supplies the handler and its context; NULL for a queue that the verbs do not know
 * @handler: is called instead for such a queue
 * @lock: held around the handler, which must never run twice at once
 * @calls: how often it has been called
 * @armed: a kernel consumer has asked for a call, and not had it yet
 * @arms_unseen: the owner arms the queue without the driver, so it may be armed at any time
 * @failed: the consumer has had its %IB_EVENT_CQ_ERR
 * @work: makes the calls that no interrupt does
 * @runs: how often that has been queued and has not yet returned
 * @overlapped: it was once queued while it ran, and so may have run on two CPUs at once
 */
struct weft_notifier {
	struct ib_cq *cq;
	void (*handler)(struct weft_notifier *notifier);
	spinlock_t lock; /* taken before the CQ's own */
	u32 calls;
	bool armed;
	bool arms_unseen;
	atomic_t failed;
	struct irq_work work;
	atomic_t runs;
	bool overlapped;
};

void weft_notifier_init(struct weft_notifier *notifier, struct ib_cq *cq,
			void (*handler)(struct weft_notifier *notifier));
void weft_notifier_fire(struct weft_notifier *notifier);
void weft_notifier_schedule(struct weft_notifier *notifier);
void weft_notifier_stop(struct weft_notifier *notifier);

/* For req_notify_cq, before it looks for requests that software must flush. */
static inline void weft_notifier_arm(struct weft_notifier *notifier)
{
	/* Either the caller sees a queue that has just stopped, or the work for it sees this. */
	smp_store_mb(notifier->armed, true);
}

/* The last step of creating a CQ. Until then uverbs could not take back an event for it. */
static inline void weft_notifier_publish(struct weft_notifier *notifier)
{
	WRITE_ONCE(notifier->arms_unseen, !notifier->cq || notifier->cq->uobject);
}

void weft_object_event(struct weft_object *object, enum ib_event_type type);
void weft_device_event(struct ib_device *ibdev, u32 port_num, enum ib_event_type type);
void weft_cq_error_event(struct weft_notifier *notifier);
void weft_qp_event(struct ib_qp *qp, enum ib_event_type type);
void weft_srq_event(struct ib_srq *srq, enum ib_event_type type);

#endif
