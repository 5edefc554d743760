// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "device.h"

#define REGIONS_PER_QUEUE 4

static SLIST_HEAD(, device) devices;

void device_init(struct device *device, const struct device *settings)
{
	*device = *settings;
	SLIST_INSERT_HEAD(&devices, device, entry);
}

struct device *device_find(const char *name)
{
	struct device *device;

	SLIST_FOREACH(device, &devices, entry)
		if (!strcmp(device->name, name))
			return device;
	return NULL;
}

struct device *device_newest(void)
{
	return SLIST_FIRST(&devices);
}

bool device_refuses_command(struct device *device)
{
	device->effort.commands++;
	if (!device->refusal_in || --device->refusal_in)
		return false;
	device->refusals++;
	return true;
}

u32 device_queues(const struct device *device, u32 count)
{
	return device->queue_limit ? min(device->queue_limit, count) : count;
}

u32 device_regions(const struct device *device, u32 count)
{
	return device->queue_limit ? min(REGIONS_PER_QUEUE * device->queue_limit, count) : count;
}

unsigned int device_next_wild_entry(struct device *device)
{
	if (!device->wild_entries_due)
		return 0;
	device->wild_entries_due--;
	return ++device->wild_entries;
}

bool device_any_violation(void)
{
	struct device *device;

	SLIST_FOREACH(device, &devices, entry)
		if (device->violations.count)
			return true;
	return false;
}
