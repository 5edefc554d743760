/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What a family registers with the simulator: its models, and the faults that they take. */
#ifndef WEFT_SIM_MODEL_H
#define WEFT_SIM_MODEL_H

#include <sys/queue.h>

#include "util.h"
#include "violation.h"

#define FAULT_MAX_NUMBERS 2

/* For a number that has no limit of its own. */
#define FAULT_LIMIT 1000000

/**
 * struct fault_command - a control command that takes a device's name, and then numbers
 * @name: its first word
 * @numbers: what "help" calls each, with the largest value that it may have
 * @help: what it does
 * @check: NULL, or returns what else is wrong with the numbers, if anything
 */
struct fault_command {
	const char *name;
	struct fault_number {
		const char *name;
		unsigned int limit;
	} numbers[FAULT_MAX_NUMBERS];
	const char *help;
	const char *(*check)(const unsigned int *numbers);
};

typedef void fault_fn(struct device *device, const unsigned int *numbers);

struct fault {
	const struct fault_command *command;
	fault_fn *inject;
};

/**
 * struct model - one kind of adapter that --device can name
 * @name: as on the command line
 * @profile: for @create, where several models share it
 * @known_bugs: NULL, or at most 32, ended by an empty entry
 * @faults: NULL, or those beyond what every device takes, ended by an empty entry
 * @create: allocates a device, and calls device_init() on it before anything else
 * @set_link: plugs or pulls a port's cable; false if there is no such port
 * @fail: has the firmware die
 * @count_objects: how many queues, regions and the like the driver has given it
 * @entry: in @models
 */
struct model {
	const char *name;
	const void *profile;
	const struct known_bug *known_bugs;
	const struct fault *faults;
	void (*create)(const struct device *settings);
	bool (*set_link)(struct device *device, unsigned int port, bool up);
	void (*fail)(struct device *device);
	u64 (*count_objects)(struct device *device);

	SLIST_ENTRY(model) entry;
};

/* In the order of their names, whatever the order of linking. */
extern SLIST_HEAD(models, model) models;

void model_register(struct model *model);

/* Registers a struct model before main() starts. */
#define REGISTER_MODEL(model)                            \
	static __constructor void register_##model(void) \
	{                                                \
		model_register(&(model));                \
	}

/* These return NULL if there is none of that name. */
const struct model *model_find(const char *name);
const struct fault *fault_find(const struct fault *faults, const char *name);

#endif
