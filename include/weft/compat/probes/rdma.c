// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <rdma/ib_verbs.h>

/* Every supported kernel builds this, so a failure means the headers or compiler are broken. */
const struct ib_device_ops probe = { .uverbs_no_driver_id_binding = 1 };
