// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Preloaded, this looks through the drivers' replies to a program for bytes that nobody has set.
 *
 * It knows them by their poison: that of slub_debug=P on the heap, and on the stack that of
 * -ftrivial-auto-var-init=pattern, with which the lab builds the drivers for its debug kernel.
 * Each reply adds a line to the file that INSPECT_LOG names.
 */
#include <fcntl.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload.h"

static int log_fd;

__attribute__((__constructor__)) static void start(void)
{
	log_fd = open(getenv("INSPECT_LOG") ?: "", O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
	if (log_fd < 0) {
		perror("INSPECT_LOG");
		exit(EXIT_FAILURE);
	}
}

/* A hole of fewer than @width bytes goes unseen. */
static void inspect(const char *what, unsigned int number, const void *address, size_t length,
		    size_t width)
{
	static const char *const poisons[] = { "\x6b\x6b\x6b\x6b", "\xfe\xfe\xfe\xfe" };

	for (size_t at = 0; at + width <= length; at += width) {
		for (size_t i = 0; i < sizeof(poisons) / sizeof(*poisons); i++) {
			if (memcmp(address + at, poisons[i], width))
				continue;
			dprintf(log_fd, "%s %#x has unset bytes at %zu\n", what, number, at);
			return;
		}
	}
	dprintf(log_fd, "%s %#x is clean\n", what, number);
}

/* The core's part echoes random numbers of the program's, which two bytes could match by chance. */
static void inspect_verb(const struct ib_uverbs_ioctl_hdr *header)
{
	for (const struct ib_uverbs_attr *attr = header->attrs;
	     attr < header->attrs + header->num_attrs; attr++)
		if (attr->flags & UVERBS_ATTR_F_VALID_OUTPUT)
			inspect("verb", header->object_id << 16 | header->method_id,
				(void *)(uintptr_t)attr->data, attr->len,
				attr->attr_id == UVERBS_ATTR_UHW_OUT ? 2 : 4);
}

int ioctl(int fd, unsigned long request, ...)
{
	const struct device_node *node;
	struct command_buffer payload;
	void *argument;
	va_list args;
	int result;

	va_start(args, request);
	argument = va_arg(args, void *);
	va_end(args);

	result = syscall(SYS_ioctl, fd, request, argument);
	if (result < 0)
		return result;
	if (request == RDMA_VERBS_IOCTL) {
		inspect_verb(argument);
		return result;
	}

	node = node_of(fd);
	payload = node_ioctl_payload(node, request, argument);
	if (payload.length)
		inspect("command", payload.command, payload.address, payload.length, 4);
	else if (node || path_starts_with(fd, "anon_inode:"))
		inspect("ioctl", request, argument, _IOC_SIZE(request), 4);
	return result;
}

ssize_t write(int fd, const void *buffer, size_t length)
{
	ssize_t result = syscall(SYS_write, fd, buffer, length);
	const struct device_node *node;
	struct command_buffer reply;

	if (result < 0)
		return result;
	node = node_of(fd);
	if (!node || !node->write_reply)
		return result;

	reply = node->write_reply(buffer);
	if (reply.length)
		inspect("written command", reply.command, reply.address, reply.length, 2);
	return result;
}
