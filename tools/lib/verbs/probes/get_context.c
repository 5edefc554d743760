// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The form of rdma-core 44 and 56. */
#include <infiniband/driver.h>

int (*probe)(struct verbs_context *, struct ibv_get_context *, size_t,
	     struct ib_uverbs_get_context_resp *, size_t) = ibv_cmd_get_context;
