// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <rdma/ib_verbs.h>

/* Every kernel builds this, so a failure means the headers or compiler are broken. */
struct ib_device_attr probe;
