/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the simulator knows of an adapter, whatever its family. */
#ifndef WEFT_SIM_DEVICE_H
#define WEFT_SIM_DEVICE_H

#include <sys/queue.h>

#include "util.h"
#include "violation.h"

struct pci_function;

/* Ways for firmware or a chip to misbehave short of dying, each with an amount. */
enum device_fault {
	FAULT_DELAY, /* each command takes that many milliseconds */
	FAULT_HANG, /* the heartbeat stops, and commands go unanswered */
	FAULT_RESTART, /* the firmware announces a restart, and then restarts */
	FAULT_MISS, /* that many doorbells are overlooked */
	FAULT_STALL, /* the transmit queue stops until it is set up again */
	FAULT_VECTORS, /* the next driver is offered only that many vectors */
	FAULT_STATUS, /* the next request ends with status amount >> 8 and substatus amount & 255 */
	FAULT_BOARD, /* the chip says that it is on that kind of board */
	FAULT_REVISION, /* the chip says that it is of that revision */
};

/**
 * struct model - one kind of adapter that --device can name
 * @name: as on the command line
 * @profile: for @create, where several models share it
 * @known_bugs: NULL, or at most 32, ended by an empty entry
 * @create: allocates a device, and calls device_init() on it before anything else
 * @set_link: plugs or pulls a port's cable; false if there is no such port
 * @fail: has the firmware die
 * @inject: NULL, or gives the device a fault; false if it cannot have that one
 * @count_objects: how many queues, regions and the like the driver has given it
 * @without_firmware: it takes no commands
 */
struct model {
	const char *name;
	const void *profile;
	const struct known_bug *known_bugs;
	void (*create)(const struct device *settings);
	bool (*set_link)(struct device *device, unsigned int port, bool up);
	void (*fail)(struct device *device);
	bool (*inject)(struct device *device, enum device_fault fault, unsigned int amount);
	u64 (*count_objects)(struct device *device);
	bool without_firmware;
};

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
	unsigned int index; /* position on the command line, from which addresses derive */
	struct violations violations;
	struct pci_function *pci;
	struct effort effort;

	unsigned int refusal_in; /* which command from now will be refused, or 0 */
	unsigned int refusals;
	unsigned int wild_entries_due;
	unsigned int wild_entries;
	unsigned int room; /* for so many queues of each kind, or 0 for all that the model has */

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
