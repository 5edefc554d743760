// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The form of rdma-core 44. */
#include <infiniband/driver.h>

int (*probe)(struct ibv_pd *, uint64_t, size_t, uint64_t, int, int,
	     struct verbs_mr *) = ibv_cmd_reg_dmabuf_mr;
