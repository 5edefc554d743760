/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A fake device. It knows the rings by their bits, and not by the library's names. */
#ifndef CDMA_TEST_FAKE_H
#define CDMA_TEST_FAKE_H

#include "cdma/libcdma/native.h"
#include "check.h"
#include "unit.h"
#include "util.h"

#define FAKE_FLUSH_DONE 0x80

struct fake_jfc {
	struct cdma_jfc *jfc;
	uint32_t produced;
};

/* Each starts as it would be after @start entries or blocks, a multiple of twice its size. */
void fake_jfc_open(struct fake_jfc *fake, struct cdma_jfc *jfc, uint32_t entries, uint32_t stride,
		   uint32_t start);
void fake_jfs_open(struct cdma_jfs *jfs, uint32_t id, uint32_t blocks, uint32_t requests,
		   uint32_t start);

uint32_t fake_room(const struct fake_jfc *fake);
/* The user data is always random. */
void fake_complete(struct fake_jfc *fake, uint32_t id, uint32_t block, uint32_t flags);
uint32_t fake_doorbell(const struct cdma_jfs *jfs);
/* Word @n of the request that starts at block @start. */
uint32_t fake_word(const struct cdma_jfs *jfs, uint32_t start, uint32_t n);

#endif
