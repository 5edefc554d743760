// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <rdma/ib_verbs.h>

typedef int verb(struct ib_cq *, const struct ib_cq_init_attr *, struct ib_udata *);
const struct ib_device_ops probe = { .create_cq = (verb *)NULL };
