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
	struct weft_health *health = container_of(work, struct weft_health, work.work);

	if (!weft_health_failed(health))
		health->ops->check(health);

	spin_lock_irq(&health->lock);
	if (health->watching && health->failed) {
		health->watching = false;
		queue_work(weft_health_wq, health->on_failure);
	} else if (health->watching) {
		queue_delayed_work(weft_health_wq, &health->work,
				   round_jiffies_relative(WEFT_HEALTH_INTERVAL));
	}
	spin_unlock_irq(&health->lock);
}

/**
 * weft_health_init() - prepare to record a failure
 * @health: the state
 * @pdev: the device
 * @ops: the family's part
 */
void weft_health_init(struct weft_health *health, struct pci_dev *pdev,
		      const struct weft_health_ops *ops)
{
	*health = (struct weft_health){ .pdev = pdev, .ops = ops };
	spin_lock_init(&health->lock);
	INIT_DELAYED_WORK(&health->work, weft_health_work);
}
EXPORT_SYMBOL_GPL(weft_health_init);

/* Checks the device every second, until it fails or weft_health_stop() is called. */
void weft_health_start(struct weft_health *health, struct work_struct *on_failure)
{
	spin_lock_irq(&health->lock);
	health->on_failure = on_failure;
	health->watching = true;
	queue_delayed_work(weft_health_wq, &health->work, 0);
	spin_unlock_irq(&health->lock);
}

/*
 * Returns false if the checks had ended already, as they do when they queue the work for a
 * failure. weft_health_fail() still works afterwards.
 */
bool weft_health_stop(struct weft_health *health)
{
	bool was_watching;

	spin_lock_irq(&health->lock);
	was_watching = health->watching;
	health->watching = false;
	spin_unlock_irq(&health->lock);
	cancel_delayed_work_sync(&health->work);
	return was_watching;
}

void weft_health_check_now(struct weft_health *health)
{
	spin_lock_irq(&health->lock);
	if (health->watching)
		mod_delayed_work(weft_health_wq, &health->work, 0);
	spin_unlock_irq(&health->lock);
}

/**
 * weft_health_fail() - give up on a device
 * @health: the state
 * @reason: for the log and for sysfs
 *
 * On return the device can no longer reach memory, so whatever it was given may
 * be freed or unpinned without its consent.
 *
 * Context: Any.
 */
void weft_health_fail(struct weft_health *health, const char *reason)
{
	unsigned long flags;

	/* A second caller must not return before the first has stopped DMA. */
	spin_lock_irqsave(&health->lock, flags);
	if (!health->failed) {
		pci_clear_master(health->pdev);
		strscpy(health->reason, reason, sizeof(health->reason));
		WRITE_ONCE(health->failed, true);
		dev_err(&health->pdev->dev, "device stopped: %s\n", reason);
		trace_weft_failure(health->pdev, reason);
		if (health->watching)
			mod_delayed_work(weft_health_wq, &health->work, 0);
	}
	spin_unlock_irqrestore(&health->lock, flags);

	if (health->ops->abort)
		health->ops->abort(health);
}
EXPORT_SYMBOL_GPL(weft_health_fail);
