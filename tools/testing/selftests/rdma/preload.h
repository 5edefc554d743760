/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * For the libraries that stand between a program and the drivers. They know uverbs. A family that
 * has device nodes of its own describes them in a file that its tests.mk adds to NODE_SOURCES.
 */
#ifndef SELFTESTS_PRELOAD_H
#define SELFTESTS_PRELOAD_H

#include <stdbool.h>
#include <stddef.h>

/* A longer command reaches the driver as it is. */
#define LONGEST_INPUT 8192

/* Memory that a command points to. @length is 0 if there is none. */
struct command_buffer {
	unsigned int command;
	void *address;
	size_t length;
};

/**
 * struct device_node - a kind of device file
 * @prefix: how its path starts
 * @ioctl_payload: optional; what the argument of an ioctl points to, as both input and reply
 * @write_reply: set if write() and writev() carry commands; where a command's reply went
 * @next: for register_node()
 */
struct device_node {
	const char *prefix;
	struct command_buffer (*ioctl_payload)(unsigned long request, const void *argument);
	struct command_buffer (*write_reply)(const void *command);
	struct device_node *next;
};

/* For a constructor to call. */
void register_node(struct device_node *node);

/* Returns the description of the open file, or NULL. */
const struct device_node *node_of(int fd);

/* @node may be NULL. */
struct command_buffer node_ioctl_payload(const struct device_node *node, unsigned long request,
					 const void *argument);

bool path_starts_with(int fd, const char *prefix);

#endif
