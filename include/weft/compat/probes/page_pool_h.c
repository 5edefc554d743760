// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/netdevice.h>
#include <net/page_pool.h>

struct page_pool_params probe;
