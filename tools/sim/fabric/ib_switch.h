/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An InfiniBand switch, which forwards nothing by LID until a subnet manager has routed it. */
#ifndef WEFT_SIM_FABRIC_IB_SWITCH_H
#define WEFT_SIM_FABRIC_IB_SWITCH_H

#include "fabric/ib_port.h"

#define IB_SWITCH_MAX_PORTS 254

/* Locally administered, so no real node has one. Each node gets 256 for its ports. */
#define IB_ADAPTER_GUID(index) (0x0257454600000000ULL + (((u64)(index) + 1) << 8))
#define IB_SWITCH_GUID(index) (IB_ADAPTER_GUID(index) + 0x01000000)

struct ib_node *ib_switch_create(unsigned int index, u8 num_ports);

/* Adapters ask for cables as they are created. Then one switch is made that takes them all. */
void ib_fabric_add(struct ib_node *adapter);
void ib_fabric_build(void);

#endif
