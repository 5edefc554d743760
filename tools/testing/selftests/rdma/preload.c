// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "preload.h"

static struct device_node *nodes;

void register_node(struct device_node *node)
{
	node->next = nodes;
	nodes = node;
}

bool path_starts_with(int fd, const char *prefix)
{
	char link[32], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return readlink(link, path, sizeof(path) - 1) > 0 && !strncmp(path, prefix, strlen(prefix));
}

const struct device_node *node_of(int fd)
{
	for (const struct device_node *node = nodes; node; node = node->next)
		if (path_starts_with(fd, node->prefix))
			return node;
	return NULL;
}

struct command_buffer node_ioctl_payload(const struct device_node *node, unsigned long request,
					 const void *argument)
{
	if (!node || !node->ioctl_payload)
		return (struct command_buffer){};
	return node->ioctl_payload(request, argument);
}
