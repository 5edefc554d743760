/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Registered memory with a shadow copy of what it should hold.  A transfer is
 * replayed on the shadows, so that comparing finds stray bytes as well as
 * missing ones, also outside the registered part.
 */
#ifndef SELFTESTS_REGION_H
#define SELFTESTS_REGION_H

#include "rig.h"

struct region {
	uint8_t *mem;
	uint8_t *expected;
	size_t size;
	struct ibv_mr *mr;
	/* The address by which the device would know mem[0]. */
	uint64_t base;
	/* A transfer has been replayed since the last comparison. */
	bool dirty;
};

struct region *region_wrap(void *mem, size_t size);
void region_register(struct region *region, struct ibv_pd *pd, size_t offset, size_t length,
		     uint64_t iova, unsigned int access);
struct region *region_create(struct ibv_pd *pd, size_t size, unsigned int access);
void region_revoke(struct region *region);

void region_scramble(struct region *region, size_t offset, size_t length);
void region_accept(struct region *region, size_t offset, size_t length);
void region_verify(struct region *region);
void region_await(struct region *region);

#endif
