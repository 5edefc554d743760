// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Needs: the RDMA core of Linux 5.19 (ib_device_attr.kernel_cap_flags) */
#include <rdma/ib_verbs.h>

struct ib_device_attr probe = { .kernel_cap_flags = IBK_LOCAL_DMA_LKEY };
