// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The control commands that ask about a device, or change what is reported of it. */
#include <inttypes.h>
#include <stdio.h>

#include "control/command.h"
#include "pci/pci.h"

/* Reads "NAME". Returns NULL, or why it names no device. */
static const char *find_device(char *args, struct device **device)
{
	const char *name = next_word(&args);

	if (!*name || *next_word(&args))
		return "it takes a NAME";
	*device = device_find(name);
	return *device ? NULL : "no such device";
}

static const char *query_census(int fd, char *args)
{
	struct device *device;
	const char *error = find_device(args, &device);

	if (!error)
		dprintf(fd, "objects=%" PRIu64 " mapped=%" PRIu64 " refused=%u wild=%u muted=%u\n",
			device->model->count_objects(device), mappings_size(&device->pci->mappings),
			device->refusals, device->wild_entries, device->pci->interrupts_lost);
	return error;
}

static const char *query_effort(int fd, char *args)
{
	struct device *device;
	const char *error = find_device(args, &device);

	if (!error)
		dprintf(fd,
			"reads=%" PRIu64 " writes=%" PRIu64 " interrupts=%" PRIu64
			" commands=%" PRIu64 "\n",
			device->effort.reads, device->effort.writes, device->effort.interrupts,
			device->effort.commands);
	return error;
}

static const char *query_faults(int fd, char *args)
{
	struct device *device;
	const char *error = find_device(args, &device);
	const struct fault *first;

	if (error)
		return error;

	first = device->model->faults;
	for (const struct fault *fault = first; fault && fault->command; fault++)
		dprintf(fd, "%s%s", fault == first ? "" : " ", fault->command->name);
	dprintf(fd, "\n");
	return NULL;
}

static const char *control_tolerate(char *args)
{
	struct device *device = device_find(next_word(&args));
	const char *bug = next_word(&args);

	if (!*bug || *next_word(&args))
		return "usage: tolerate NAME BUG|DRIVER|none";
	if (!device)
		return "no such device";
	return violations_tolerate(device, bug) ? NULL : "no such known bug or driver";
}

const struct control_command device_commands[] = {
	{ "census", "NAME: count its objects and mapped bytes, and the faults that took effect",
	  .query = query_census },
	{ "effort", "NAME: count its register accesses, interrupts and commands",
	  .query = query_effort },
	{ "faults", "NAME: list the faults that it takes beyond those of every device",
	  .query = query_faults },
	{ "tolerate", "NAME BUG|DRIVER|none: let known bugs pass from now on, or stop doing so",
	  .run = control_tolerate },
	{},
};
