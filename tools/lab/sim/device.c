// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdarg.h>
#include <stdio.h>

#include "device.h"
#include "log.h"
#include "pci/pci.h"

/* A broken driver repeats its mistake for every packet, and the first few say it all. */
#define MAX_VIOLATIONS_LOGGED 100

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

/* The model's lapses that have @name as their kind or driver. */
static u32 lapses_named(const struct model *model, const char *name)
{
	u32 found = 0;

	for (int i = 0; model->lapses[i].kind; i++)
		if (!strcmp(model->lapses[i].kind, name) || !strcmp(model->lapses[i].driver, name))
			found |= BIT(i);
	return found;
}

bool device_tolerate(struct device *device, const char *name)
{
	u32 lapses = lapses_named(device->model, name);

	device->tolerated |= lapses;
	/* Every family has an in-tree driver to compare with, even one with a clean record. */
	return lapses || !strcmp(name, "in-tree");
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
	return device->room ? min(device->room, count) : count;
}

u32 device_regions(const struct device *device, u32 count)
{
	return device->room ? min(REGIONS_PER_QUEUE * device->room, count) : count;
}

unsigned int device_next_wild_entry(struct device *device)
{
	if (!device->wild_entries_due)
		return 0;
	device->wild_entries_due--;
	return ++device->wild_entries;
}

void violation(struct device *device, const char *kind, const char *format, ...)
{
	u32 lapse = lapses_named(device->model, kind) & device->tolerated;
	char text[256];
	va_list args;

	if (device->pci && device->pci->cut_off)
		return;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	if (lapse) {
		if (!(device->lapses_seen & lapse))
			log_line("lapse: %s: %s: %s", device->name, kind, text);
		device->lapses_seen |= lapse;
	} else if (device->violations < MAX_VIOLATIONS_LOGGED) {
		log_line("%s: %s: %s: %s", __func__, device->name, kind, text);
		if (++device->violations == MAX_VIOLATIONS_LOGGED)
			log_line("%s: further violations are not logged", device->name);
	}
}

bool violation_seen(void)
{
	struct device *device;

	SLIST_FOREACH(device, &devices, entry)
		if (device->violations)
			return true;
	return false;
}
