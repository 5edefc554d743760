/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Management of the ports, as the PCI driver sees it. The chip has no firmware, so the subnet and
 * performance management agents are the driver's.
 */
#ifndef HFI_AGENTS_H
#define HFI_AGENTS_H

#include "chip/chip.h"

/* Has the agents send traps while their RDMA device is registered. */
extern struct ib_client hfi_trap_client;

/* Adds the verbs of management to dev->ibdev, which is not registered yet. Needs no undoing. */
int hfi_agents_init(struct hfi_dev *dev);

/* For &struct hfi_upcalls */
void hfi_trap_bad_key(struct hfi_port *port, const struct hfi_bad_key *report);

#endif
