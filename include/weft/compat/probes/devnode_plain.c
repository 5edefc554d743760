// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/device.h>

char *devnode(struct device *device, umode_t *mode);
struct class probe = { .devnode = devnode };
