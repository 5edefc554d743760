// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fabric/fault.h"

static u64 loss_threshold; /* out of 2^32 */
static u64 loss_state;

void fault_set_loss(double probability)
{
	loss_threshold = probability * BIT_ULL(32);
	loss_state = 0;
}

bool fault_loses_packet(void)
{
	return loss_threshold && (u32)random_next(&loss_state) < loss_threshold;
}
