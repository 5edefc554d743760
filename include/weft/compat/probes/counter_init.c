// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <rdma/ib_verbs.h>

typedef void verb(struct rdma_counter *);
const struct ib_device_ops probe = { .counter_init = (verb *)NULL };
