/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_DEVICE_H
#define WEFT_DEVICE_H

#include <linux/pci.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

#define WEFT_REASON_SIZE	80

struct weft_device;

/**
 * struct weft_device_ops - what a family knows about its device's death
 * @check: looks at the device, and calls weft_device_fail() if it is dead
 * @report_failure: tells the consumers, once, before the device is unregistered
 * @abort: optional; ends every wait for the device once it has failed
 *
 * All may sleep but @abort, which can be called from any context and more than once.
 */
struct weft_device_ops {
	void (*check)(struct weft_device *wdev);
	void (*report_failure)(struct weft_device *wdev);
	void (*abort)(struct weft_device *wdev);
};

enum weft_counter {
	WEFT_COUNT_COMMANDS,
	WEFT_COUNT_FAILED_COMMANDS,
	WEFT_COUNT_LOST_INTERRUPTS,
	WEFT_COUNT_BAD_ENTRIES,		/* of the device's queues, which were dropped */
	WEFT_COUNTERS
};

/**
 * struct weft_device - the part of a family's device that the core knows
 * @failed: the device is dead and can no longer reach memory; never cleared
 * @watching: @work may be queued
 * @lock: protects @failed, @watching, @wqs and @half
 * @wqs: the kernel work queues, which software flushes when the device fails
 * @half: the RDMA half that fails with this device, or NULL
 * @pdev: the device
 * @ops: the family's part
 * @work: the periodic check
 * @on_failure: is queued when @work finds that the device has failed
 * @reason: why it failed
 * @counts: by &enum weft_counter
 */
struct weft_device {
	bool failed;
	bool watching;
	spinlock_t lock; /* taken in interrupts, and before a CQ's */
	struct list_head wqs;
	struct weft_device *half;
	struct pci_dev *pdev;
	const struct weft_device_ops *ops;
	struct delayed_work work;
	struct work_struct *on_failure;
	char reason[WEFT_REASON_SIZE];
	atomic64_t counts[WEFT_COUNTERS];
};

void weft_device_init(struct weft_device *wdev, struct pci_dev *pdev,
		      const struct weft_device_ops *ops);
void weft_device_fail(struct weft_device *wdev, const char *reason);
void weft_device_check_now(struct weft_device *wdev);

void weft_half_init(struct weft_device *half, struct weft_device *wdev,
		    const struct weft_device_ops *ops);
void weft_half_exit(struct weft_device *wdev);
void weft_half_fail(struct weft_device *half, const char *reason);

static inline void weft_count(struct weft_device *wdev, enum weft_counter counter)
{
	atomic64_inc(&wdev->counts[counter]);
}

static inline bool weft_device_failed(const struct weft_device *wdev)
{
	return unlikely(READ_ONCE(wdev->failed));
}

#endif
