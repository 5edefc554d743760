/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* For the libraries that stand between a program and the drivers. */
#ifndef SELFTESTS_PRELOAD_H
#define SELFTESTS_PRELOAD_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Whether the name of the open file starts with @prefix. */
static inline bool is_node(int fd, const char *prefix)
{
	char link[32], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return readlink(link, path, sizeof(path) - 1) > 0 && !strncmp(path, prefix, strlen(prefix));
}

#endif
