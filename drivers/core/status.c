// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Whether a card has a device and why not, in the folder "recovery" of its PCI function.
 */
#include <linux/export.h>
#include <linux/sysfs.h>

#include "card.h"

struct weft_card_status weft_status_get(struct weft_card *card)
{
	struct weft_card_status status;

	spin_lock(&card->status_lock);
	status = card->status;
	spin_unlock(&card->status_lock);
	return status;
}

void weft_status_set_stopping(struct weft_card *card, const char *reason)
{
	spin_lock(&card->status_lock);
	card->status.state = WEFT_CARD_STOPPING;
	card->status.stopped_at = jiffies;
	strscpy(card->status.reason, reason, sizeof(card->status.reason));
	spin_unlock(&card->status_lock);
}

/* @err is that of a start that has failed, or 0. */
void weft_status_set_waiting(struct weft_card *card, int err)
{
	spin_lock(&card->status_lock);
	card->status.state = WEFT_CARD_WAITING;
	card->status.error = err;
	if (err)
		card->status.failed_starts++;
	spin_unlock(&card->status_lock);
}

void weft_status_set_running(struct weft_card *card)
{
	spin_lock(&card->status_lock);
	card->status = (struct weft_card_status){ .state = WEFT_CARD_RUNNING };
	spin_unlock(&card->status_lock);
}

static ssize_t state_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	static const char * const names[] = {
		[WEFT_CARD_RUNNING] = "running",
		[WEFT_CARD_STOPPING] = "stopping",
		[WEFT_CARD_WAITING] = "waiting",
	};

	return sysfs_emit(buf, "%s\n", names[weft_status_get(dev_get_drvdata(dev)).state]);
}
static DEVICE_ATTR_RO(state);

static ssize_t reason_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct weft_card_status status = weft_status_get(dev_get_drvdata(dev));

	return sysfs_emit(buf, "%s\n", status.reason);
}
static DEVICE_ATTR_RO(reason);

static ssize_t seconds_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct weft_card_status status = weft_status_get(dev_get_drvdata(dev));
	bool running = status.state == WEFT_CARD_RUNNING;

	return sysfs_emit(buf, "%lu\n", running ? 0 : (jiffies - status.stopped_at) / HZ);
}
static DEVICE_ATTR_RO(seconds);

static ssize_t failed_starts_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", weft_status_get(dev_get_drvdata(dev)).failed_starts);
}
static DEVICE_ATTR_RO(failed_starts);

static ssize_t error_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", -weft_status_get(dev_get_drvdata(dev)).error);
}
static DEVICE_ATTR_RO(error);

static struct attribute *weft_status_attrs[] = {
	&dev_attr_state.attr,
	&dev_attr_reason.attr,
	&dev_attr_seconds.attr,
	&dev_attr_failed_starts.attr,
	&dev_attr_error.attr,
	NULL
};

static const struct attribute_group weft_status_group = {
	.name = "recovery",
	.attrs = weft_status_attrs,
};

const struct attribute_group *weft_card_groups[] = {
	&weft_status_group,
	NULL
};
EXPORT_SYMBOL_GPL(weft_card_groups);
