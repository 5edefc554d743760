// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Notices a dead device, and cuts it off from memory.
 */
#include <linux/export.h>
#include <weft/trace.h>

#include "card.h"

#define WEFT_HEALTH_INTERVAL	HZ

struct workqueue_struct *weft_health_wq;

static void weft_health_work(struct work_struct *work)
{
	struct weft_device *wdev = container_of(work, struct weft_device, work.work);

	if (!weft_device_failed(wdev))
		wdev->ops->check(wdev);

	spin_lock_irq(&wdev->lock);
	if (wdev->watching && wdev->failed) {
		wdev->watching = false;
		queue_work(weft_health_wq, wdev->on_failure);
	} else if (wdev->watching) {
		queue_delayed_work(weft_health_wq, &wdev->work,
				   round_jiffies_relative(WEFT_HEALTH_INTERVAL));
	}
	spin_unlock_irq(&wdev->lock);
}

/**
 * weft_device_init() - prepare to record a failure
 * @wdev: the state
 * @pdev: the device
 * @ops: the family's part
 */
void weft_device_init(struct weft_device *wdev, struct pci_dev *pdev,
		      const struct weft_device_ops *ops)
{
	*wdev = (struct weft_device){ .pdev = pdev, .ops = ops };
	spin_lock_init(&wdev->lock);
	INIT_LIST_HEAD(&wdev->wqs);
	INIT_DELAYED_WORK(&wdev->work, weft_health_work);
}
EXPORT_SYMBOL_GPL(weft_device_init);

/* Checks the device every second, until it fails or weft_health_stop() is called. */
void weft_health_start(struct weft_device *wdev, struct work_struct *on_failure)
{
	spin_lock_irq(&wdev->lock);
	wdev->on_failure = on_failure;
	wdev->watching = true;
	queue_delayed_work(weft_health_wq, &wdev->work, 0);
	spin_unlock_irq(&wdev->lock);
}

/*
 * Returns false if the checks had ended already, as they do when they queue the work for a
 * failure. weft_device_fail() still works afterwards.
 */
bool weft_health_stop(struct weft_device *wdev)
{
	bool was_watching;

	spin_lock_irq(&wdev->lock);
	was_watching = wdev->watching;
	wdev->watching = false;
	spin_unlock_irq(&wdev->lock);
	cancel_delayed_work_sync(&wdev->work);
	return was_watching;
}

/**
 * weft_device_check_now() - have &weft_device_ops.check called without waiting for its turn
 * @wdev: the state; nothing happens while it is being started or unregistered
 *
 * Context: As for weft_device_fail().
 */
void weft_device_check_now(struct weft_device *wdev)
{
	unsigned long flags;

	spin_lock_irqsave(&wdev->lock, flags);
	if (wdev->watching)
		mod_delayed_work(weft_health_wq, &wdev->work, 0);
	spin_unlock_irqrestore(&wdev->lock, flags);
}
EXPORT_SYMBOL_GPL(weft_device_check_now);

/* The device can no longer reach memory. */
static void weft_device_set_failed(struct weft_device *wdev, const char *reason)
{
	lockdep_assert_held(&wdev->lock);
	strscpy(wdev->reason, reason, sizeof(wdev->reason));
	WRITE_ONCE(wdev->failed, true);
	weft_stop_all_wqs(wdev);
	if (wdev->watching)
		mod_delayed_work(weft_health_wq, &wdev->work, 0);
}

/* The caller holds the lock of @wdev, which has failed. */
static void weft_device_pass_on_failure(struct weft_device *wdev)
{
	if (!wdev->half)
		return;
	spin_lock_nested(&wdev->half->lock, SINGLE_DEPTH_NESTING);
	if (!wdev->half->failed)
		weft_device_set_failed(wdev->half, wdev->reason);
	spin_unlock(&wdev->half->lock);
}

/**
 * weft_device_fail() - give up on a device
 * @wdev: the state
 * @reason: for the log and for sysfs
 *
 * On return the device can no longer reach memory, so whatever it was given may
 * be freed or unpinned without its consent. Kernel consumers' requests are flushed.
 *
 * Context: Any, without the lock of a CQ or a work queue.
 */
void weft_device_fail(struct weft_device *wdev, const char *reason)
{
	unsigned long flags;

	/* A second caller must not return before the first has stopped DMA. */
	spin_lock_irqsave(&wdev->lock, flags);
	if (!wdev->failed) {
		pci_clear_master(wdev->pdev);
		dev_err(&wdev->pdev->dev, "device stopped: %s\n", reason);
		trace_weft_failure(wdev->pdev, reason);
		weft_device_set_failed(wdev, reason);
		weft_device_pass_on_failure(wdev);
	}
	spin_unlock_irqrestore(&wdev->lock, flags);

	if (wdev->ops->abort)
		wdev->ops->abort(wdev);
}
EXPORT_SYMBOL_GPL(weft_device_fail);

/**
 * weft_half_init() - prepare to record the failure of a device's RDMA half
 * @half: the state, which stands for the device in all that concerns the verbs
 * @wdev: the whole device's; its failure is that of @half too, until weft_half_exit()
 * @ops: the family's part, without &weft_device_ops.abort
 */
void weft_half_init(struct weft_device *half, struct weft_device *wdev,
		    const struct weft_device_ops *ops)
{
	weft_device_init(half, wdev->pdev, ops);
	spin_lock_irq(&wdev->lock);
	wdev->half = half;
	if (wdev->failed)
		weft_device_pass_on_failure(wdev);
	spin_unlock_irq(&wdev->lock);
}
EXPORT_SYMBOL_GPL(weft_half_init);

/**
 * weft_half_exit() - undo weft_half_init()
 * @wdev: the whole device's state
 */
void weft_half_exit(struct weft_device *wdev)
{
	spin_lock_irq(&wdev->lock);
	wdev->half = NULL;
	spin_unlock_irq(&wdev->lock);
}
EXPORT_SYMBOL_GPL(weft_half_exit);

/**
 * weft_half_fail() - give up on a device's RDMA half, and let the rest go on
 * @half: the state of a half that the family has already cut off from memory
 * @reason: for the log and for sysfs
 *
 * Context: As for weft_device_fail().
 */
void weft_half_fail(struct weft_device *half, const char *reason)
{
	unsigned long flags;

	spin_lock_irqsave(&half->lock, flags);
	if (!half->failed) {
		dev_err(&half->pdev->dev, "RDMA device stopped: %s\n", reason);
		trace_weft_failure(half->pdev, reason);
		weft_device_set_failed(half, reason);
	}
	spin_unlock_irqrestore(&half->lock, flags);
}
EXPORT_SYMBOL_GPL(weft_half_fail);
