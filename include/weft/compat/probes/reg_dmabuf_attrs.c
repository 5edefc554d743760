// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <rdma/ib_verbs.h>

typedef struct ib_mr *verb(struct ib_pd *, u64, u64, u64, int, int, struct uverbs_attr_bundle *);
const struct ib_device_ops probe = { .reg_user_mr_dmabuf = (verb *)NULL };
