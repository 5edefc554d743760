/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A bridge port for one of QEMU's own network cards, through "-netdev stream". */
#ifndef WEFT_SIM_FABRIC_NIC_H
#define WEFT_SIM_FABRIC_NIC_H

void nic_create(const char *bridge, const char *path);

#endif
