// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdio.h>
#include <stdlib.h>

#include "fault.h"

static void inject(const struct rig *rig, const char *fault, const char *arguments)
{
	const char *node = getenv("WEFT_NODE"), *first = getenv("WEFT_DEVICE");
	char command[128];

	if (!node || !first || strcmp(first, ibv_get_device_name(rig->context->device)))
		skip("only the first adapter of a lab guest can be given a fault");
	snprintf(command, sizeof(command), "weft-fault %s node%d.0 %s >/dev/null", fault,
		 atoi(node), arguments);
	check_eq(system(command), 0);
}

void fault_status(const struct rig *rig, uint16_t status)
{
	char pair[8];

	snprintf(pair, sizeof(pair), "%u %u", status >> 8, status & 0xff);
	inject(rig, "status", pair);
}

void fault_stall(const struct rig *rig)
{
	inject(rig, "stall", "");
}

void fault_fatal(const struct rig *rig)
{
	inject(rig, "fatal", "");
}
