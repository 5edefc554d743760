// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A card's life: probe, recovery, resets, bus errors, suspend, shutdown and removal.
 *
 * The driver stays bound through all but the last, and only the device that it makes of the card
 * is replaced. Devices start and are destroyed under the device lock, which the kernel holds for
 * each of its calls here. The recovery work never waits for that lock, so any of those calls can
 * cancel the work and then has the card to itself.
 *
 * Unregistering waits for consumers, and so is a work of its own that does not take the lock:
 * the kernel needs that to shut the card down.
 */
#include <linux/module.h>
#include <weft/irq.h>

#include "card.h"

#define WEFT_LOCK_RETRY_TIME	(HZ / 20)
#define WEFT_SHUTDOWN_TIMEOUT	(5 * HZ)

static void weft_card_unregister_work(struct work_struct *work)
{
	struct weft_card *card = container_of(work, struct weft_card, life.unregister_work);

	weft_life_announce_stop(&card->life);
	weft_card_stop_half(card);
	weft_identity_save(&card->identity);
	card->ops->unregister(card->life.wdev);

	complete(&card->unregistered);
	weft_life_unregistered(&card->life);
}

static int weft_card_start(struct weft_card *card)
{
	struct device *dev = &card->pdev->dev;
	struct weft_device *wdev;

	if (!devres_open_group(dev, card, GFP_KERNEL))
		return -ENOMEM;
	wdev = card->ops->start(card->pdev);
	weft_identity_end_restore(card, PTR_ERR_OR_ZERO(wdev));
	if (IS_ERR(wdev)) {
		devres_release_group(dev, card);
		return PTR_ERR(wdev);
	}

	card->life.wdev = wdev;
	weft_card_start_half(card);
	reinit_completion(&card->unregistered);
	weft_life_begin(&card->life, wdev);
	return 0;
}

static void weft_card_destroy_device(struct weft_card *card)
{
	card->ops->destroy(card->life.wdev);
	weft_life_end(&card->life);
	devres_release_group(&card->pdev->dev, card);
}

/* On return the card has no device, and no work that would start one. */
static void weft_card_stop(struct weft_card *card)
{
	weft_life_begin_unregister(&card->life);
	flush_work(&card->life.unregister_work);
	cancel_delayed_work_sync(&card->life.recovery_work);
	if (card->life.wdev)
		weft_card_destroy_device(card);
}

static void weft_card_restore_config(struct weft_card *card)
{
	pci_load_saved_state(card->pdev, card->config);
	pci_restore_state(card->pdev);
}

static int weft_card_restart(struct weft_card *card, int last_error)
{
	/* A card that is gone stays quiet, however long it is waited for. */
	if (!pci_device_is_present(pci_physfn(card->pdev)))
		return -ENODEV;
	/* It may have been off the bus, and have forgotten its BARs. */
	if (last_error)
		weft_card_restore_config(card);
	return weft_card_start(card);
}

static void weft_card_recover(struct weft_card *card)
{
	struct weft_card_status status = weft_status_get(&card->life);
	int err;

	if (status.state != WEFT_CARD_WAITING || card->link_frozen || card->shut_down)
		return;

	if (card->life.wdev) {
		weft_card_destroy_device(card);
	} else {
		err = weft_card_restart(card, status.error);
		if (!err)
			return;
		weft_life_start_failed(&card->life, card->pdev, err);
	}
	mod_delayed_work(weft_recovery_wq, &card->life.recovery_work,
			 weft_life_backoff(&card->life));
}

static void weft_card_recovery_work(struct work_struct *work)
{
	struct weft_card *card = container_of(work, struct weft_card, life.recovery_work.work);
	struct device *dev = &card->pdev->dev;

	if (!device_trylock(dev)) {
		queue_delayed_work(weft_recovery_wq, &card->life.recovery_work,
				   WEFT_LOCK_RETRY_TIME);
		return;
	}
	weft_card_recover(card);
	device_unlock(dev);
}

/* After a reset or a resume, earlier failures say nothing about the card. */
static void weft_card_recover_now(struct pci_dev *pdev)
{
	struct weft_card *card = pci_get_drvdata(pdev);

	card->link_frozen = false;
	if (weft_status_get(&card->life).state != WEFT_CARD_WAITING)
		return;
	card->resets++;
	card->life.failures = 0;
	mod_delayed_work(weft_recovery_wq, &card->life.recovery_work, 0);
}

/**
 * weft_card_probe() - start a card's first device, and keep it supplied with one from then on
 * @pdev: the function, whose driver data becomes the core's
 * @ops: the family's part
 *
 * Return: 0, or a negative errno. A first start that fails is not tried again.
 */
int weft_card_probe(struct pci_dev *pdev, const struct weft_card_ops *ops)
{
	struct weft_card *card = devm_kzalloc(&pdev->dev, sizeof(*card), GFP_KERNEL);
	int err;

	if (!card)
		return -ENOMEM;
	card->pdev = pdev;
	card->ops = ops;
	spin_lock_init(&card->life.status_lock);
	init_completion(&card->unregistered);
	INIT_WORK(&card->life.unregister_work, weft_card_unregister_work);
	INIT_DELAYED_WORK(&card->life.recovery_work, weft_card_recovery_work);
	weft_card_init_half(card);
	pci_set_drvdata(pdev, card);

	err = weft_card_start(card);
	if (err)
		goto err_remove;
	/* As weft_pci_open() saved it. The next save may be of a card that has lost it. */
	card->config = pci_store_saved_state(pdev);
	if (!card->config) {
		err = -ENOMEM;
		goto err_remove;
	}
	return 0;

err_remove:
	weft_card_remove(pdev);
	return err;
}
EXPORT_SYMBOL_GPL(weft_card_probe);

/**
 * weft_card_is_restarting() - tell a recovery or a resume from the probe
 * @pdev: the function, from &weft_card_ops.start
 *
 * Return: true if a start that fails will be tried again. It should then not wait long for the
 * card, because it holds up an unbind, a suspend and a reboot.
 */
bool weft_card_is_restarting(struct pci_dev *pdev)
{
	struct weft_card *card = pci_get_drvdata(pdev);

	return weft_status_get(&card->life).state == WEFT_CARD_WAITING;
}
EXPORT_SYMBOL_GPL(weft_card_is_restarting);

/**
 * weft_card_resets() - tell whether what an earlier device knew of a card may still hold
 * @pdev: the function, from &weft_card_ops.start
 *
 * Return: a number that changes whenever the kernel has reset or resumed the card.
 */
unsigned int weft_card_resets(struct pci_dev *pdev)
{
	struct weft_card *card = pci_get_drvdata(pdev);

	return card->resets;
}
EXPORT_SYMBOL_GPL(weft_card_resets);

void weft_card_remove(struct pci_dev *pdev)
{
	struct weft_card *card = pci_get_drvdata(pdev);

	weft_card_stop(card);
	/* Nobody else would give a card that has been off the bus its BARs again. */
	if (weft_status_get(&card->life).error && pci_device_is_present(pci_physfn(pdev)))
		weft_card_restore_config(card);
	weft_identity_destroy(&card->identity);
	kfree(card->config);
}
EXPORT_SYMBOL_GPL(weft_card_remove);

/* The next kernel or the boot ROM must find no queue running, whatever the consumers do. */
void weft_card_shutdown(struct pci_dev *pdev)
{
	struct weft_card *card = pci_get_drvdata(pdev);

	card->shut_down = true;
	weft_life_begin_unregister(&card->life);
	if (!card->life.wdev ||
	    wait_for_completion_timeout(&card->unregistered, WEFT_SHUTDOWN_TIMEOUT)) {
		weft_card_stop(card);
		return;
	}

	weft_device_fail(card->life.wdev, "a consumer is holding up the shutdown");
	if (pci_reset_function_locked(pdev))
		dev_warn(&pdev->dev, "cannot reset the card, but its DMA is off\n");
	else
		dev_info(&pdev->dev, "the card has been reset\n");
}
EXPORT_SYMBOL_GPL(weft_card_shutdown);

/* The kernel is about to reset the card, which the next device must wait for. */
static void weft_card_fail_and_unregister(struct weft_card *card, const char *reason)
{
	if (!card->life.wdev || card->shut_down)
		return;
	weft_device_fail(card->life.wdev, reason);
	weft_life_begin_unregister(&card->life);
	flush_work(&card->life.unregister_work);
}

static pci_ers_result_t weft_card_error_detected(struct pci_dev *pdev, pci_channel_state_t state)
{
	struct weft_card *card = pci_get_drvdata(pdev);

	/* The link still works. A card that cannot do without the lost transaction says so. */
	if (state == pci_channel_io_normal) {
		dev_warn(&pdev->dev, "the bus reports a non-fatal error; checking the device\n");
		if (card->life.wdev)
			weft_device_check_now(card->life.wdev);
		return PCI_ERS_RESULT_CAN_RECOVER;
	}

	weft_card_fail_and_unregister(card, "the bus reports an error");
	if (state == pci_channel_io_frozen) {
		card->link_frozen = true;
		return PCI_ERS_RESULT_NEED_RESET;
	}

	/* The kernel has given up, and will not call again. */
	weft_card_recover_now(pdev);
	return PCI_ERS_RESULT_DISCONNECT;
}

static pci_ers_result_t weft_card_slot_reset(struct pci_dev *pdev)
{
	struct weft_card *card = pci_get_drvdata(pdev);

	/* Another function can ask for this after a non-fatal error, and it would end our DMA. */
	if (weft_status_get(&card->life).state == WEFT_CARD_WAITING)
		weft_card_restore_config(card);
	return PCI_ERS_RESULT_RECOVERED;
}

static void weft_card_reset_prepare(struct pci_dev *pdev)
{
	weft_card_fail_and_unregister(pci_get_drvdata(pdev), "it is being reset");
}

const struct pci_error_handlers weft_card_error_handlers = {
	.error_detected = weft_card_error_detected,
	.slot_reset = weft_card_slot_reset,
	.resume = weft_card_recover_now,
	.reset_prepare = weft_card_reset_prepare,
	.reset_done = weft_card_recover_now,
};
EXPORT_SYMBOL_GPL(weft_card_error_handlers);

/* No card can save its queues, so the device goes as it does in an unbind. */
static int weft_card_suspend(struct device *dev)
{
	weft_card_stop(dev_get_drvdata(dev));
	return 0;
}

static int weft_card_resume(struct device *dev)
{
	weft_card_recover_now(to_pci_dev(dev));
	return 0;
}

const struct dev_pm_ops weft_card_pm_ops = {
	SYSTEM_SLEEP_PM_OPS(weft_card_suspend, weft_card_resume)
};
EXPORT_SYMBOL_GPL(weft_card_pm_ops);

static int __init weft_core_init(void)
{
	int err = -ENOMEM;

	weft_health_wq = alloc_workqueue("weft_health", WQ_UNBOUND, 0);
	if (!weft_health_wq)
		return -ENOMEM;
	weft_recovery_wq = alloc_workqueue("weft_recovery", WQ_UNBOUND | WQ_FREEZABLE, 0);
	if (!weft_recovery_wq)
		goto err_destroy_health_wq;
	err = weft_irq_init();
	if (err)
		goto err_destroy_recovery_wq;
	return 0;

err_destroy_recovery_wq:
	destroy_workqueue(weft_recovery_wq);
err_destroy_health_wq:
	destroy_workqueue(weft_health_wq);
	return err;
}
module_init(weft_core_init);

static void __exit weft_core_exit(void)
{
	weft_irq_exit();
	destroy_workqueue(weft_recovery_wq);
	destroy_workqueue(weft_health_wq);
}
module_exit(weft_core_exit);

MODULE_DESCRIPTION("Library shared by the Weft RDMA drivers");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(WEFT_VERSION);
