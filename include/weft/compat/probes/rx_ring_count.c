// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/ethtool.h>

const struct ethtool_ops probe = { .get_rx_ring_count = NULL };
