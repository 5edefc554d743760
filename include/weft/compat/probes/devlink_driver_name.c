// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <net/devlink.h>

int (*probe)(struct devlink_info_req *, const char *) = devlink_info_driver_name_put;
