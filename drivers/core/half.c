// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The RDMA half of a network card, which is replaced while the rest of the device goes on.
 *
 * Nothing here takes the device lock. Whatever the kernel does to the card begins with the
 * device's unregistration, and that stops the half and its works first.
 */
#include "card.h"

static void weft_half_unregister_work(struct work_struct *work)
{
	struct weft_card *card = container_of(work, struct weft_card, half.unregister_work);

	weft_life_announce_stop(&card->half);
	weft_identity_save(&card->identity);
	card->ops->half->unregister(card->half.wdev);
	weft_life_unregistered(&card->half);
}

static void weft_half_destroy(struct weft_card *card)
{
	card->ops->half->destroy(card->half.wdev);
	weft_life_end(&card->half);
}

static int weft_half_start(struct weft_card *card)
{
	struct weft_device *half = card->ops->half->start(card->life.wdev);

	weft_identity_end_restore(card, PTR_ERR_OR_ZERO(half));
	if (IS_ERR(half))
		return PTR_ERR(half);
	if (half)
		weft_life_begin(&card->half, half);
	else
		weft_status_set_running(&card->half);
	return 0;
}

/* Makes the attempts that are due at once, and leaves any other to the work. */
static void weft_half_retry(struct weft_card *card, bool due)
{
	struct weft_life *life = &card->half;
	unsigned long delay = due ? 0 : weft_life_backoff(life);
	int err;

	while (!delay) {
		if (weft_device_failed(card->life.wdev))
			return;
		err = weft_half_start(card);
		if (!err)
			return;
		weft_life_start_failed(life, card->pdev, err);
		delay = weft_life_backoff(life);
	}
	mod_delayed_work(weft_recovery_wq, &life->recovery_work, delay);
}

static void weft_half_recovery_work(struct work_struct *work)
{
	struct weft_card *card = container_of(work, struct weft_card, half.recovery_work.work);
	bool has_waited;

	if (!READ_ONCE(card->half_wanted))
		return;
	has_waited = !card->half.wdev;
	if (!has_waited)
		weft_half_destroy(card);
	weft_half_retry(card, has_waited);
}

void weft_card_init_half(struct weft_card *card)
{
	spin_lock_init(&card->half.status_lock);
	INIT_WORK(&card->half.unregister_work, weft_half_unregister_work);
	INIT_DELAYED_WORK(&card->half.recovery_work, weft_half_recovery_work);
}

/* The card has a new device, which nothing else knows of yet. */
void weft_card_start_half(struct weft_card *card)
{
	if (!card->ops->half)
		return;

	card->half.failures = 0;
	WRITE_ONCE(card->half_wanted, true);
	weft_status_set_running(&card->half);
	weft_status_set_stopping(&card->half, "its RDMA half has not started");
	weft_half_retry(card, true);
}

/* On return the device has no half, and no work that would start one. */
void weft_card_stop_half(struct weft_card *card)
{
	struct weft_life *life = &card->half;

	WRITE_ONCE(card->half_wanted, false);
	cancel_delayed_work_sync(&life->recovery_work);
	weft_life_begin_unregister(life);
	flush_work(&life->unregister_work);
	cancel_delayed_work_sync(&life->recovery_work);
	if (life->wdev)
		weft_half_destroy(card);
}
