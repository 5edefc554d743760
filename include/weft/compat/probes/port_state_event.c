// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <rdma/ib_verbs.h>

void (*probe)(struct ib_device *, struct net_device *) = ib_dispatch_port_state_event;
