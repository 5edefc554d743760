// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>

int (*probe)(struct ib_udata *) = ib_is_udata_in_empty;
