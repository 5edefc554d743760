// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/netdevice.h>

const struct net_device_ops probe = { .ndo_hwtstamp_set = NULL };
