// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/netdevice.h>
#include <net/xdp.h>

void (*probe)(struct net_device *, xdp_features_t) = xdp_set_features_flag;
