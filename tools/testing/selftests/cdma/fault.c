// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdio.h>

#include "fault.h"
#include "lab.h"

void fault_status(const struct rig *rig, uint16_t status)
{
	char pair[8];

	snprintf(pair, sizeof(pair), "%u %u", status >> 8, status & 0xff);
	lab_inject(rig, "status", pair);
}

void fault_stall(const struct rig *rig)
{
	lab_inject(rig, "stall", "");
}

void fault_fatal(const struct rig *rig)
{
	lab_inject(rig, "fatal", "");
}
