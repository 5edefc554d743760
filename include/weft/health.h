/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_HEALTH_H
#define WEFT_HEALTH_H

#include <linux/pci.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

struct weft_health;

/**
 * struct weft_health_ops - what a family knows about its device's death
 * @check: looks at the device, and calls weft_health_fail() if it is dead
 * @announce: tells the consumers, once, before the device is probed afresh
 *
 * Both may sleep.
 */
struct weft_health_ops {
	void (*check)(struct weft_health *health);
	void (*announce)(struct weft_health *health);
};

/**
 * struct weft_health - watches a device, and replaces it when it dies
 * @failed: the device is dead and can no longer reach memory; never cleared
 * @watching: @work may be queued
 * @lock: protects @failed and @watching
 * @pdev: the device
 * @ops: the family's part
 * @work: the periodic check, and the start of recovery
 */
struct weft_health {
	bool failed;
	bool watching;
	spinlock_t lock; /* taken in interrupts */
	struct pci_dev *pdev;
	const struct weft_health_ops *ops;
	struct delayed_work work;
};

void weft_health_init(struct weft_health *health, struct pci_dev *pdev,
		      const struct weft_health_ops *ops);
void weft_health_start(struct weft_health *health);
void weft_health_stop(struct weft_health *health);
void weft_health_fail(struct weft_health *health, const char *reason);

static inline bool weft_health_failed(const struct weft_health *health)
{
	return unlikely(READ_ONCE(health->failed));
}

#endif
