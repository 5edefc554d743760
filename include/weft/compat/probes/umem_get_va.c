// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <rdma/ib_verbs.h>
#include <rdma/ib_umem.h>

struct ib_umem *(*probe)(struct ib_device *, unsigned long, size_t, int) = ib_umem_get_va;
