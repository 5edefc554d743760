// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The steps that a card's devices and their RDMA halves have in common.
 */
#include "card.h"

/* The wait between attempts doubles from one second. A card that is well again waits it out. */
#define WEFT_MAX_BACKOFF_SHIFT	3
/* A device that dies sooner than this counts as a failed attempt. */
#define WEFT_STABLE_TIME	(10 * HZ)

/* Freezable, because no device may be registered below one that is being suspended. */
struct workqueue_struct *weft_recovery_wq;

void weft_life_begin(struct weft_life *life, struct weft_device *wdev)
{
	life->wdev = wdev;
	life->started_at = jiffies;
	weft_status_set_running(life);
	weft_health_start(wdev, &life->unregister_work);
}

void weft_life_begin_unregister(struct weft_life *life)
{
	/* If the health check has ended by itself, it has queued the work. */
	if (life->wdev && weft_health_stop(life->wdev))
		queue_work(weft_health_wq, &life->unregister_work);
}

/* The first step of that work. */
void weft_life_announce_stop(struct weft_life *life)
{
	struct weft_device *wdev = life->wdev;

	/* Otherwise removing a device that has only just died would wait out a command. */
	if (!weft_device_failed(wdev))
		wdev->ops->check(wdev);

	if (weft_device_failed(wdev)) {
		weft_status_set_stopping(life, wdev->reason);
		wdev->ops->report_failure(wdev);
	} else {
		/* Of the orderly stops, only this one leaves anyone to read the status. */
		weft_status_set_stopping(life, "the machine was suspended");
	}
}

/* Its last step, from which on the next device can start. */
void weft_life_unregistered(struct weft_life *life)
{
	weft_status_set_waiting(life, 0);
	mod_delayed_work(weft_recovery_wq, &life->recovery_work, 0);
}

/* The device has been destroyed. */
void weft_life_end(struct weft_life *life)
{
	life->wdev = NULL;
	if (time_after(weft_status_get(life).stopped_at, life->started_at + WEFT_STABLE_TIME))
		life->failures = 0;
}

void weft_life_start_failed(struct weft_life *life, struct pci_dev *pdev, int err)
{
	if (err != weft_status_get(life).error)
		dev_err(&pdev->dev, "cannot restart the device (%pe), and will keep trying\n",
			ERR_PTR(err));
	weft_status_set_waiting(life, err);
}

/* Counts a failure. Returns how long to wait, which after the first is not at all. */
unsigned long weft_life_backoff(struct weft_life *life)
{
	unsigned int earlier = life->failures++;

	return earlier ? HZ << min_t(unsigned int, earlier - 1, WEFT_MAX_BACKOFF_SHIFT) : 0;
}
