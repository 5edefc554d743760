/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_EVENT_H
#define WEFT_EVENT_H

#include <linux/irq_work.h>
#include <linux/spinlock.h>
#include <rdma/ib_verbs.h>

/**
 * struct weft_notifier - calls a CQ's completion handler, for the device or for software
 * @cq: supplies the handler and its context
 * @lock: held around the handler, which must never run twice at once
 * @armed: a kernel consumer has asked for a call, and not had it yet
 * @work: makes the calls that no interrupt does
 */
struct weft_notifier {
	struct ib_cq *cq;
	spinlock_t lock; /* taken before the CQ's own */
	bool armed;
	struct irq_work work;
};

void weft_notifier_init(struct weft_notifier *notifier, struct ib_cq *cq);
void weft_notifier_fire(struct weft_notifier *notifier);
void weft_notifier_schedule(struct weft_notifier *notifier);
void weft_notifier_stop(struct weft_notifier *notifier);

/* For req_notify_cq, before it looks for requests that software must flush. */
static inline void weft_notifier_arm(struct weft_notifier *notifier)
{
	WRITE_ONCE(notifier->armed, true);
}

void weft_device_event(struct ib_device *ibdev, u32 port_num, enum ib_event_type type);
void weft_qp_event(struct ib_qp *qp, enum ib_event_type type);
void weft_srq_event(struct ib_srq *srq, enum ib_event_type type);
void weft_cq_error_event(struct ib_cq *cq);

#endif
