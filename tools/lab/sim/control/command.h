/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the control commands share. */
#ifndef WEFT_SIM_CONTROL_COMMAND_H
#define WEFT_SIM_CONTROL_COMMAND_H

#include "model.h"

/* Both functions return NULL, or why they failed. Tables end with an empty entry. */
struct control_command {
	const char *name;
	const char *help;
	const char *(*run)(char *args);
	/* Instead of @run, for one that writes an answer to @fd. */
	const char *(*query)(int fd, char *args);
};

extern const struct control_command fabric_commands[], device_commands[];

/* Takes the next word from @rest, which is "" once there is none. */
static inline const char *next_word(char **rest)
{
	const char *word = strtok_r(NULL, " \t", rest);

	return word ? word : "";
}

/* fault_commands.c: the faults that every device takes, and those that models register. */
bool fault_command_exists(const char *name);
const char *fault_command_run(const char *name, char *args);
void fault_commands_help(int fd);

#endif
