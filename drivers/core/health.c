// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Notices a dead device, cuts it off from memory, and probes it afresh.
 */
#include <linux/module.h>
#include <linux/slab.h>
#include <weft/health.h>

#define WEFT_HEALTH_INTERVAL	HZ

/* Outlives the driver's state, which the probe frees. */
struct weft_recovery {
	struct work_struct work;
	struct device *dev;
	const struct device_driver *driver;
};

/* Our own, so that unloading this module waits for recoveries to end. */
static struct workqueue_struct *weft_health_wq;

static void weft_recover(struct work_struct *work)
{
	struct weft_recovery *recovery = container_of(work, struct weft_recovery, work);
	struct device *dev = recovery->dev;

	/* An administrator who has unbound the device meanwhile does not want it back. */
	if (READ_ONCE(dev->driver) == recovery->driver && device_reprobe(dev))
		dev_err(dev, "cannot probe the device again\n");
	put_device(dev);
	kfree(recovery);
}

static void weft_start_recovery(struct device *dev)
{
	struct weft_recovery *recovery = kzalloc_obj(*recovery);

	if (!recovery) {
		dev_err(dev, "no memory to recover; unbind and bind the device\n");
		return;
	}
	recovery->dev = get_device(dev);
	recovery->driver = dev->driver;
	INIT_WORK(&recovery->work, weft_recover);
	queue_work(weft_health_wq, &recovery->work);
}

static void weft_health_work(struct work_struct *work)
{
	struct weft_health *health = container_of(work, struct weft_health, work.work);
	bool recover;

	if (!weft_health_failed(health))
		health->ops->check(health);

	spin_lock_irq(&health->lock);
	recover = health->watching && health->failed;
	if (recover)
		health->watching = false;
	else if (health->watching)
		queue_delayed_work(weft_health_wq, &health->work,
				   round_jiffies_relative(WEFT_HEALTH_INTERVAL));
	spin_unlock_irq(&health->lock);

	if (recover) {
		health->ops->announce(health);
		weft_start_recovery(&health->pdev->dev);
	}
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

/**
 * weft_health_start() - start checking and recovering, as the last step of a probe
 * @health: the state
 */
void weft_health_start(struct weft_health *health)
{
	spin_lock_irq(&health->lock);
	health->watching = true;
	queue_delayed_work(weft_health_wq, &health->work, 0);
	spin_unlock_irq(&health->lock);
}
EXPORT_SYMBOL_GPL(weft_health_start);

/**
 * weft_health_stop() - stop checking and recovering, as the first step of a removal
 * @health: the state; weft_health_fail() still works afterwards
 */
void weft_health_stop(struct weft_health *health)
{
	spin_lock_irq(&health->lock);
	health->watching = false;
	spin_unlock_irq(&health->lock);
	cancel_delayed_work_sync(&health->work);

	/* Otherwise removing a device that has only just died would wait out a command. */
	if (!weft_health_failed(health))
		health->ops->check(health);
}
EXPORT_SYMBOL_GPL(weft_health_stop);

/**
 * weft_health_fail() - give up on a device
 * @health: the state
 * @reason: for the log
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
		WRITE_ONCE(health->failed, true);
		dev_err(&health->pdev->dev, "device stopped: %s\n", reason);
		if (health->watching)
			mod_delayed_work(weft_health_wq, &health->work, 0);
	}
	spin_unlock_irqrestore(&health->lock, flags);
}
EXPORT_SYMBOL_GPL(weft_health_fail);

static int __init weft_core_init(void)
{
	weft_health_wq = alloc_workqueue("weft_health", WQ_UNBOUND, 0);
	return weft_health_wq ? 0 : -ENOMEM;
}
module_init(weft_core_init);

static void __exit weft_core_exit(void)
{
	destroy_workqueue(weft_health_wq);
}
module_exit(weft_core_exit);

MODULE_DESCRIPTION("Library shared by the Weft RDMA drivers");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(WEFT_VERSION);
