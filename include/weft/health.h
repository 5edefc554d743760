/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_HEALTH_H
#define WEFT_HEALTH_H

#include <linux/pci.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

#define WEFT_REASON_SIZE	80

struct weft_health;

/**
 * struct weft_health_ops - what a family knows about its device's death
 * @check: looks at the device, and calls weft_health_fail() if it is dead
 * @report_failure: tells the consumers, once, before the device is unregistered
 * @abort: optional; ends every wait for the device once it has failed
 *
 * All may sleep but @abort, which can be called from any context and more than once.
 */
struct weft_health_ops {
	void (*check)(struct weft_health *health);
	void (*report_failure)(struct weft_health *health);
	void (*abort)(struct weft_health *health);
};

enum weft_counter {
	WEFT_COUNT_COMMANDS,
	WEFT_COUNT_FAILED_COMMANDS,
	WEFT_COUNT_LOST_INTERRUPTS,
	WEFT_COUNT_BAD_ENTRIES,		/* of the device's queues, which were dropped */
	WEFT_COUNTERS
};

/**
 * struct weft_health - watches a device, and cuts it off from memory when it dies
 * @failed: the device is dead and can no longer reach memory; never cleared
 * @watching: @work may be queued
 * @lock: protects @failed and @watching
 * @pdev: the device
 * @ops: the family's part
 * @work: the periodic check
 * @on_failure: is queued when @work finds that the device has failed
 * @reason: why it failed
 * @counts: by &enum weft_counter
 */
struct weft_health {
	bool failed;
	bool watching;
	spinlock_t lock; /* taken in interrupts */
	struct pci_dev *pdev;
	const struct weft_health_ops *ops;
	struct delayed_work work;
	struct work_struct *on_failure;
	char reason[WEFT_REASON_SIZE];
	atomic64_t counts[WEFT_COUNTERS];
};

void weft_health_init(struct weft_health *health, struct pci_dev *pdev,
		      const struct weft_health_ops *ops);
void weft_health_fail(struct weft_health *health, const char *reason);

static inline void weft_count(struct weft_health *health, enum weft_counter counter)
{
	atomic64_inc(&health->counts[counter]);
}

static inline bool weft_health_failed(const struct weft_health *health)
{
	return unlikely(READ_ONCE(health->failed));
}

#endif
