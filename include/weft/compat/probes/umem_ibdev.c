// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Needs: pinned memory that belongs to a device, as in Linux 5.6 (ib_umem.ibdev) */
#include <rdma/ib_verbs.h>
#include <rdma/ib_umem.h>

struct ib_umem probe = { .ibdev = NULL };
