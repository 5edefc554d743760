// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The control commands that give a device a fault: those of every device, and its model's own. */
#include <stdio.h>

#include "control/command.h"
#include "pci/pci.h"

static const struct fault_command fatal_command = {
	.name = "fatal",
	.help = "kill the device's firmware",
};

static void inject_fatal(struct device *device, const unsigned int *numbers)
{
	device->model->fail(device);
}

static const struct fault_command remove_command = {
	.name = "remove",
	.help = "pull the card out of its slot",
};

static void inject_remove(struct device *device, const unsigned int *numbers)
{
	pci_set_present(device->pci, false);
}

static const struct fault_command insert_command = {
	.name = "insert",
	.help = "put it back",
};

static void inject_insert(struct device *device, const unsigned int *numbers)
{
	pci_set_present(device->pci, true);
}

static const struct fault_command mute_command = {
	.name = "mute",
	.numbers = { { "COUNT", FAULT_LIMIT } },
	.help = "lose that many MSI-X interrupts",
};

static void inject_mute(struct device *device, const unsigned int *numbers)
{
	device->pci->interrupts_to_lose = numbers[0];
}

static const struct fault_command spurious_command = {
	.name = "spurious",
	.help = "raise each MSI-X vector for no reason",
};

static void inject_spurious(struct device *device, const unsigned int *numbers)
{
	pci_msix_raise_all(device->pci);
}

static const struct fault_command wild_command = {
	.name = "wild",
	.numbers = { { "COUNT", FAULT_LIMIT } },
	.help = "write that many queue entries for objects that do not exist",
};

static void inject_wild(struct device *device, const unsigned int *numbers)
{
	device->wild_entries_due = numbers[0];
}

static const struct fault common_faults[] = {
	{ &fatal_command, inject_fatal },
	{ &remove_command, inject_remove },
	{ &insert_command, inject_insert },
	{ &mute_command, inject_mute },
	{ &spurious_command, inject_spurious },
	{ &wild_command, inject_wild },
	{},
};

/* The fault of this name that @model takes, or NULL. */
static const struct fault *find_fault(const struct model *model, const char *name)
{
	const struct fault *fault = fault_find(common_faults, name);

	return fault ? fault : fault_find(model->faults, name);
}

/* The first model that takes the fault of this name, or NULL. */
static const struct model *first_model_with(const char *name)
{
	const struct model *model;

	SLIST_FOREACH(model, &models, entry)
		if (find_fault(model, name))
			return model;
	return NULL;
}

bool fault_command_exists(const char *name)
{
	return first_model_with(name);
}

static size_t count_numbers(const struct fault_command *command)
{
	size_t count = 0;

	while (count < FAULT_MAX_NUMBERS && command->numbers[count].name)
		count++;
	return count;
}

/* How the command is written. The text lasts until the next call. */
static const char *syntax(const struct fault_command *command)
{
	static char text[128];

	snprintf(text, sizeof(text), "%s NAME", command->name);
	for (size_t i = 0; i < count_numbers(command); i++)
		snprintf(text + strlen(text), sizeof(text) - strlen(text), " %s",
			 command->numbers[i].name);
	return text;
}

/* An error's text lasts until the next error. */
static char error_text[256];

static const char *usage_error(const struct fault_command *command)
{
	snprintf(error_text, sizeof(error_text), "usage: %s", syntax(command));
	return error_text;
}

/* Returns NULL, or what is wrong with @args. */
static const char *parse_numbers(const struct fault_command *command, char *args,
				 unsigned int *numbers)
{
	for (size_t i = 0; i < count_numbers(command); i++) {
		const struct fault_number *number = &command->numbers[i];

		if (parse_uint(next_word(&args), number->limit, &numbers[i]))
			continue;
		snprintf(error_text, sizeof(error_text), "usage: %s, with %s from 0 to %u",
			 syntax(command), number->name, number->limit);
		return error_text;
	}
	if (*next_word(&args))
		return usage_error(command);
	return command->check ? command->check(numbers) : NULL;
}

const char *fault_command_run(const char *name, char *args)
{
	const char *device_name = next_word(&args), *error;
	struct device *device = device_find(device_name);
	unsigned int numbers[FAULT_MAX_NUMBERS] = {};
	const struct fault *fault;

	if (!*device_name)
		return usage_error(find_fault(first_model_with(name), name)->command);
	if (!device)
		return "no such device";

	fault = find_fault(device->model, name);
	if (!fault) {
		snprintf(error_text, sizeof(error_text), "the model %s has no fault '%s'",
			 device->model->name, name);
		return error_text;
	}

	error = parse_numbers(fault->command, args, numbers);
	if (!error)
		fault->inject(device, numbers);
	return error;
}

static void print_help(int fd, const struct fault_command *command)
{
	dprintf(fd, "%s: %s\n", syntax(command), command->help);
}

void fault_commands_help(int fd)
{
	const struct model *model;

	for (const struct fault *fault = common_faults; fault->command; fault++)
		print_help(fd, fault->command);

	/* A fault that several models take is listed for the first. */
	SLIST_FOREACH(model, &models, entry)
		for (const struct fault *fault = model->faults; fault && fault->command; fault++)
			if (first_model_with(fault->command->name) == model)
				print_help(fd, fault->command);
}
