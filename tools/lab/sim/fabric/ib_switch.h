/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An InfiniBand switch, which forwards nothing by LID until a subnet manager has routed it. */
#ifndef WEFT_SIM_FABRIC_IB_SWITCH_H
#define WEFT_SIM_FABRIC_IB_SWITCH_H

#include "fabric/ib_port.h"

#define IB_SWITCH_MAX_PORTS 254
#define IB_MAX_SWITCHES 256

/*
 * Locally administered, so no real node has one. Each node gets 256 for its ports. An SRP target
 * listens on its GUID as a service ID, and those that begin with 0x02 are reserved.
 */
#define IB_ADAPTER_GUID(index) (0x0657454600000000ULL + (((u64)(index) + 1) << 8))
#define IB_SWITCH_GUID(index) (IB_ADAPTER_GUID(index) + 0x01000000)

struct ib_node *ib_switch_create(unsigned int index, u8 num_ports);

/* topology.c. An adapter asks for its cables while its device is being created. */
void ib_fabric_add(struct ib_node *adapter);

/* Asks for a cable between two switches, and so for all switches up to their numbers. */
void ib_fabric_add_cable(unsigned int from, unsigned int to);

/* Makes the switches, deals the adapters' ports out to them in turn, and lays the other cables. */
void ib_fabric_build(void);

/* Finds an adapter by its device's name, or a switch by "switch" and its number. */
struct ib_node *ib_fabric_find(const char *name);

#endif
