// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <rdma/ib_verbs.h>

typedef int verb(struct ib_cq *, int, struct ib_udata *);
const struct ib_device_ops probe = { .resize_cq = (verb *)NULL };
