/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Stands in front of rdma-core's header, so that the fake device sees every doorbell. */
#ifndef PROVIDER_TEST_MMIO_H
#define PROVIDER_TEST_MMIO_H

#include_next <util/mmio.h>

void fake_doorbell(void *address, uint64_t value);
#define mmio_write64 fake_doorbell

#endif
