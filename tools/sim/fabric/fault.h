/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Faults of the wire, which repeat from run to run. */
#ifndef WEFT_SIM_FABRIC_FAULT_H
#define WEFT_SIM_FABRIC_FAULT_H

#include "util.h"

/* Sets the probability of loss, from 0 to 1, and starts its sequence afresh. */
void fault_set_loss(double probability);

/* Whether to lose the next packet. */
bool fault_loses_packet(void);

#endif
