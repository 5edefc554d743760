// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Whether a card has a device and why not, in the folder "recovery" of its PCI function.
 */
#include <linux/export.h>
#include <linux/sysfs.h>

#include "card.h"

struct weft_card_status weft_status_get(struct weft_life *life)
{
	struct weft_card_status status;

	spin_lock(&life->status_lock);
	status = life->status;
	spin_unlock(&life->status_lock);
	return status;
}

void weft_status_set_stopping(struct weft_life *life, const char *reason)
{
	spin_lock(&life->status_lock);
	life->status.state = WEFT_CARD_STOPPING;
	life->status.stopped_at = jiffies;
	strscpy(life->status.reason, reason, sizeof(life->status.reason));
	spin_unlock(&life->status_lock);
}

/* @err is that of a start that has failed, or 0. */
void weft_status_set_waiting(struct weft_life *life, int err)
{
	spin_lock(&life->status_lock);
	life->status.state = WEFT_CARD_WAITING;
	life->status.error = err;
	if (err)
		life->status.failed_starts++;
	spin_unlock(&life->status_lock);
}

void weft_status_set_running(struct weft_life *life)
{
	spin_lock(&life->status_lock);
	life->status = (struct weft_card_status){ .state = WEFT_CARD_RUNNING };
	spin_unlock(&life->status_lock);
}

/* While a device runs, what counts is whether its RDMA half does. */
static struct weft_card_status weft_status_shown(struct device *dev)
{
	struct weft_card *card = dev_get_drvdata(dev);
	struct weft_card_status status = weft_status_get(&card->life);

	return status.state == WEFT_CARD_RUNNING ? weft_status_get(&card->half) : status;
}

static ssize_t state_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	static const char * const names[] = {
		[WEFT_CARD_RUNNING] = "running",
		[WEFT_CARD_STOPPING] = "stopping",
		[WEFT_CARD_WAITING] = "waiting",
	};

	return sysfs_emit(buf, "%s\n", names[weft_status_shown(dev).state]);
}
static DEVICE_ATTR_RO(state);

static ssize_t reason_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct weft_card_status status = weft_status_shown(dev);

	return sysfs_emit(buf, "%s\n", status.reason);
}
static DEVICE_ATTR_RO(reason);

static ssize_t seconds_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct weft_card_status status = weft_status_shown(dev);
	bool running = status.state == WEFT_CARD_RUNNING;

	return sysfs_emit(buf, "%lu\n", running ? 0 : (jiffies - status.stopped_at) / HZ);
}
static DEVICE_ATTR_RO(seconds);

static ssize_t failed_starts_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", weft_status_shown(dev).failed_starts);
}
static DEVICE_ATTR_RO(failed_starts);

static ssize_t error_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", -weft_status_shown(dev).error);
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
