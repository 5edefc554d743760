/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_EQ_H
#define WEFT_EQ_H

#include <linux/timer.h>
#include <linux/xarray.h>
#include <weft/event.h>
#include <weft/device.h>
#include <weft/irq.h>

/* An entry that has waited this long is taken to have lost its interrupt. */
#define WEFT_EQ_GRACE		(HZ / 4)
#define WEFT_EQ_WATCHDOG	(HZ / 2)

struct weft_eq;

/**
 * struct weft_eq_ops - what a family knows about its event queues
 * @interrupt: the handler, whose data is the &struct weft_eq. Under that queue's lock it consumes
 *	the entries that are waiting, and lets the device interrupt again. The core also calls it
 *	without an interrupt, and with interrupts on.
 * @ready: whether an entry is waiting; is called under the queue's lock
 */
struct weft_eq_ops {
	irq_handler_t interrupt;
	bool (*ready)(struct weft_eq *eq);
};

/**
 * struct weft_eq - an event queue, with its vector and its watchdog
 * @lock: held while events are delivered; protects @consumer, @stalled_at and @stalled_since
 * @consumer: entries ever consumed, which the family counts
 * @vector: its interrupt, as for pci_irq_vector(); queues may share one
 * @cqs: the &struct weft_notifier of each CQ that reports here, by the device's number for it
 * @wdev: the device's
 * @ops: the family's part
 * @stalled_at: @consumer when an entry was last seen waiting
 * @stalled_since: when that entry was first seen, in jiffies
 * @lost: how many of its interrupts have been lost
 * @watchdog: looks for such an entry for as long as the queue exists
 */
struct weft_eq {
	spinlock_t lock; /* taken before a notifier's */
	u32 consumer;
	u32 vector;
	struct xarray cqs;
	struct weft_device *wdev;
	const struct weft_eq_ops *ops;
	u64 stalled_at;
	unsigned long stalled_since;
	atomic_t lost;
	struct timer_list watchdog;
};

void weft_eq_init(struct weft_eq *eq, struct weft_device *wdev, const struct weft_eq_ops *ops,
		  u32 vector);
int weft_eq_start(struct weft_eq *eq, const char *name, unsigned int comp_vector);
void weft_eq_stop(struct weft_eq *eq);
void weft_eq_check(struct weft_eq *eq);
void weft_eq_synchronize(struct weft_eq *eq);
void weft_eq_overrun(struct weft_eq *eq);

int weft_eq_attach(struct weft_eq *eq, u32 cqn, struct weft_notifier *notifier);
void weft_eq_detach(struct weft_eq *eq, u32 cqn);
void weft_eq_completion(struct weft_eq *eq, u32 cqn);

#endif
