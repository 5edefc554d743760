// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <rdma/ib_verbs.h>

typedef int verb(struct rdma_counter *, struct ib_qp *);
const struct ib_device_ops probe = { .counter_bind_qp = (verb *)NULL };
