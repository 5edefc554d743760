// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <rdma/ib_verbs.h>
#include <rdma/iter.h>

struct ib_block_iter probe;
