// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Notices a dead device, cuts it off from memory, and probes it afresh.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <weft/health.h>
#include <weft/irq.h>
#include <weft/trace.h>

#define WEFT_HEALTH_INTERVAL	HZ

/*
 * A reset holds the device's lock, which is not handed on in order. An unbind
 * that has been waiting for it would do nothing if a recovery overtook it.
 */
#define WEFT_RESET_GRACE_MS	500

/* Outlives the driver's state, which the probe frees. */
struct weft_recovery {
	struct work_struct work;
	struct device *dev;
	const struct device_driver *driver;
	unsigned int grace_ms;
	bool removed; /* by this work, and not by someone else */
};

/* Our own, so that unloading this module waits for recoveries to end. */
static struct workqueue_struct *weft_health_wq;

static void weft_recover(struct work_struct *work)
{
	struct weft_recovery *recovery = container_of(work, struct weft_recovery, work);
	struct device *dev = recovery->dev;

	msleep(recovery->grace_ms);
	/*
	 * An administrator who has unbound the device meanwhile does not want it
	 * back. That unbind may still be under way, with the driver still set.
	 */
	if (READ_ONCE(dev->driver) == recovery->driver)
		device_release_driver(dev);
	if (recovery->removed && device_attach(dev) <= 0)
		dev_err(dev, "cannot probe the device again\n");
	put_device(dev);
	kfree(recovery);
}

static void weft_start_recovery(struct pci_dev *pdev, unsigned int grace_ms)
{
	struct weft_recovery *recovery = kzalloc_obj(*recovery);
	struct device *dev = &pdev->dev;

	if (!recovery) {
		dev_err(dev, "no memory to recover; unbind and bind the device\n");
		return;
	}
	recovery->dev = get_device(dev);
	recovery->driver = dev->driver;
	recovery->grace_ms = grace_ms;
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
		weft_start_recovery(health->pdev, 0);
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

/* Returns false if the work had already ended, having announced a failure. */
static bool weft_health_unwatch(struct weft_health *health)
{
	bool was_watching;

	spin_lock_irq(&health->lock);
	was_watching = health->watching;
	health->watching = false;
	spin_unlock_irq(&health->lock);
	cancel_delayed_work_sync(&health->work);
	return was_watching;
}

/* The first step of a removal. weft_health_fail() still works afterwards. */
static void weft_health_stop(struct weft_health *health)
{
	weft_health_unwatch(health);

	/* Otherwise removing a device that has only just died would wait out a command. */
	if (!weft_health_failed(health))
		health->ops->check(health);
}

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
		trace_weft_failure(health->pdev, reason);
		if (health->watching)
			mod_delayed_work(weft_health_wq, &health->work, 0);
	}
	spin_unlock_irqrestore(&health->lock, flags);

	if (health->ops->abort)
		health->ops->abort(health);
}
EXPORT_SYMBOL_GPL(weft_health_fail);

/**
 * weft_health_remove() - a driver's remove, and its shutdown too
 * @pdev: the device
 *
 * After a shutdown, the next kernel or the boot ROM finds no queue running.
 */
void weft_health_remove(struct pci_dev *pdev)
{
	struct weft_health *health = pci_get_drvdata(pdev);
	struct work_struct *caller = current_work();

	/* A recovery that was already queued can follow the shutdown. */
	if (!health)
		return;
	if (caller && caller->func == weft_recover)
		container_of(caller, struct weft_recovery, work)->removed = true;
	weft_health_stop(health);
	health->ops->remove(health);
	pci_set_drvdata(pdev, NULL);
}
EXPORT_SYMBOL_GPL(weft_health_remove);

/* The PCI core is about to reset the device, which cannot be probed afresh until it has. */
static void weft_health_yield(struct pci_dev *pdev, const char *reason)
{
	struct weft_health *health = pci_get_drvdata(pdev);
	bool news;

	if (!health)
		return;
	news = weft_health_unwatch(health);
	weft_health_fail(health, reason);
	if (news)
		health->ops->announce(health);
}

/* Even an error that spares the link has cost a transaction, and nobody can tell which. */
static pci_ers_result_t weft_error_detected(struct pci_dev *pdev, pci_channel_state_t state)
{
	weft_health_yield(pdev, "the bus reports an error");
	if (state != pci_channel_io_perm_failure)
		return PCI_ERS_RESULT_NEED_RESET;

	/* The probe will fail, but the removal before it frees what the consumers hold. */
	weft_start_recovery(pdev, 0);
	return PCI_ERS_RESULT_DISCONNECT;
}

static pci_ers_result_t weft_slot_reset(struct pci_dev *pdev)
{
	/* As weft_pci_open() saved it: no bus mastering, for the device may not have been reset. */
	pci_restore_state(pdev);
	return PCI_ERS_RESULT_RECOVERED;
}

static void weft_reset_prepare(struct pci_dev *pdev)
{
	weft_health_yield(pdev, "it is being reset");
}

static void weft_reset_done(struct pci_dev *pdev)
{
	weft_start_recovery(pdev, WEFT_RESET_GRACE_MS);
}

const struct pci_error_handlers weft_error_handlers = {
	.error_detected = weft_error_detected,
	.slot_reset = weft_slot_reset,
	.resume = weft_reset_done,
	.reset_prepare = weft_reset_prepare,
	.reset_done = weft_reset_done,
};
EXPORT_SYMBOL_GPL(weft_error_handlers);

static int __init weft_core_init(void)
{
	int err;

	weft_health_wq = alloc_workqueue("weft_health", WQ_UNBOUND, 0);
	if (!weft_health_wq)
		return -ENOMEM;
	err = weft_irq_init();
	if (err)
		destroy_workqueue(weft_health_wq);
	return err;
}
module_init(weft_core_init);

static void __exit weft_core_exit(void)
{
	destroy_workqueue(weft_health_wq);
	weft_irq_exit();
}
module_exit(weft_core_exit);

MODULE_DESCRIPTION("Library shared by the Weft RDMA drivers");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(WEFT_VERSION);
