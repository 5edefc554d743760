// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The device nodes of TrueScale's user contexts, for the preloaded libraries. */
#include <stdint.h>
#include <uapi/weft/hfi-abi.h>

#include "rdma/preload.h"

static struct command_buffer write_reply(const void *buffer)
{
	const struct hfi_command *command = buffer;
	struct command_buffer reply = { .command = command->type };

	if (command->type == HFI_CMD_START) {
		reply.address = (void *)(uintptr_t)command->context.layout;
		reply.length = sizeof(struct hfi_context_layout);
	} else if (command->type == HFI_CMD_INFO) {
		reply.address = (void *)(uintptr_t)command->address;
		reply.length = sizeof(struct hfi_context_info);
	}
	return reply;
}

static struct device_node node = { .prefix = "/dev/ipath", .write_reply = write_reply };

__attribute__((__constructor__)) static void start(void)
{
	register_node(&node);
}
