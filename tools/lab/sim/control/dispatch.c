// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Finds the command that a line names. Those about the run as a whole are here. */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "control/command.h"
#include "control/control.h"
#include "record.h"
#include "sched.h"

static const char *query_clock(int fd, char *args)
{
	struct timespec busy;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &busy);
	dprintf(fd, "now=%" PRIu64 " busy=%" PRIu64 "\n", time_now(),
		(u64)(busy.tv_sec * NSEC_PER_SEC + busy.tv_nsec));
	return NULL;
}

static const char *control_mark(char *args)
{
	if (!*args)
		return "usage: mark TEXT";
	record_mark(args);
	return NULL;
}

static const struct control_command run_commands[] = {
	{ "clock", "- print the host's time and the simulator's processor time, in ns",
	  .query = query_clock },
	{ "mark", "TEXT: write a mark to the command record", .run = control_mark },
	{},
};

static const struct control_command *const tables[] = { fabric_commands, device_commands,
							run_commands };

static const struct control_command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct control_command *command = tables[i]; command->name; command++)
			if (!strcmp(command->name, name))
				return command;
	return NULL;
}

static void help(int fd)
{
	fault_commands_help(fd);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct control_command *command = tables[i]; command->name; command++)
			dprintf(fd, "%s %s\n", command->name, command->help);
}

const char *control_run(int fd, char *line)
{
	const char *name = next_word(&line);
	const struct control_command *command = find_command(name);

	if (command)
		return command->run ? command->run(line) : command->query(fd, line);
	if (fault_command_exists(name))
		return fault_command_run(name, line);
	if (strcmp(name, "help"))
		return "unknown command; try help";
	help(fd);
	return NULL;
}
