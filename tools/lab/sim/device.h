/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the simulator knows of an adapter, whatever its family. */
#ifndef WEFT_SIM_DEVICE_H
#define WEFT_SIM_DEVICE_H

#include <sys/queue.h>

#include "fabric/meter.h"
#include "model.h"
#include "util.h"
#include "violation.h"

struct pci_function;

/* What a driver has cost the device so far. Each access of a BAR counts once, whatever its size. */
struct effort {
	u64 reads;
	u64 writes;
	u64 interrupts;
	u64 commands;
};

struct device {
	const struct model *model;
	const char *name;
	const char *socket;
	const char *fences; /* the file in which its guest's fences are counted, or NULL */
	unsigned int index; /* position on the command line, from which addresses derive */
	struct violations violations;
	struct pci_function *pci;
	struct effort effort;
	struct meter meter;

	unsigned int wild_entries_due;
	unsigned int wild_entries;

	/* The faults of firmware, for a model that registers them. */
	u64 command_delay_ns;
	bool hung;
	unsigned int refusal_in; /* which command from now will be refused, or 0 */
	unsigned int refusals;
	unsigned int queue_limit; /* for each kind, or 0 for all that the model has */

	SLIST_ENTRY(device) entry;
};

void device_init(struct device *device, const struct device *settings);
struct device *device_find(const char *name);

/* The device that is being created, or else the last that was. */
struct device *device_newest(void);

/* Called for each firmware command: whether it is to fail, and have no effect. */
bool device_refuses_command(struct device *device);

/* What firmware reports of a model that has room for @count. Most queues need a region too. */
u32 device_queues(const struct device *device, u32 count);
u32 device_regions(const struct device *device, u32 count);

/* Called for a queue that has room: 0, or the number of a wild entry to write to it, from 1. */
unsigned int device_next_wild_entry(struct device *device);

bool device_any_violation(void);

#endif
