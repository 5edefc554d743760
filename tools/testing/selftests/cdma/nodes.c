// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* CDMA's device nodes, for the preloaded libraries. */
#include <assert.h>
#include <stdint.h>
#include <uapi/weft/cdma.h>

#include "rdma/preload.h"

static_assert(CDMA_ABI_MAX_LENGTH <= LONGEST_INPUT, "the longest command must be mutated too");

static struct command_buffer ioctl_payload(unsigned long request, const void *argument)
{
	const struct cdma_abi_call *call = argument;

	if (request != CDMA_ABI_SYNC)
		return (struct command_buffer){};
	return (struct command_buffer){ call->command, (void *)(uintptr_t)call->address,
					call->length };
}

static struct device_node node = { .prefix = "/dev/cdma", .ioctl_payload = ioctl_payload };

__attribute__((__constructor__)) static void start(void)
{
	register_node(&node);
}
