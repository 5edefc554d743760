// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "region.h"

/* Fill @mem with random bytes and start to shadow it. */
struct region *region_wrap(void *mem, size_t size)
{
	struct region *region = zalloc(1, sizeof(*region));

	region->mem = mem;
	region->size = size;
	region->expected = zalloc(1, size);
	region_scramble(region, 0, size);
	return region;
}

/* Register a part of @region, whose first byte the device is to know as @iova. */
void region_register(struct region *region, struct ibv_pd *pd, size_t offset, size_t length,
		     uint64_t iova, unsigned int access)
{
	region->mr = check_ptr(try_mr_create(pd, region->mem + offset, length, iova, access));
	region->base = iova - offset;
}

struct region *region_create(struct ibv_pd *pd, size_t size, unsigned int access)
{
	struct region *region = region_wrap(map_pages(size), size);

	region_register(region, pd, 0, size, (uintptr_t)region->mem, access);
	return region;
}

/* Deregister the region but go on using its keys. */
void region_revoke(struct region *region)
{
	struct ibv_mr *stale_mr = zalloc(1, sizeof(*stale_mr));

	*stale_mr = *region->mr;
	release(region->mr);
	region->mr = stale_mr;
}

void region_scramble(struct region *region, size_t offset, size_t length)
{
	check(offset + length <= region->size);
	random_fill(region->mem + offset, length);
	region_accept(region, offset, length);
}

/* For bytes whose value is undefined: expect whatever they hold now. */
void region_accept(struct region *region, size_t offset, size_t length)
{
	memcpy(region->expected + offset, region->mem + offset, length);
}

void region_verify(struct region *region)
{
	size_t first = 0, wrong = 0;

	region->dirty = false;
	if (!memcmp(region->mem, region->expected, region->size))
		return;

	for (size_t i = 0; i < region->size; i++)
		if (region->mem[i] != region->expected[i] && !wrong++)
			first = i;
	fail("%zu of %zu bytes are wrong; the first, at %#zx, is %#x instead of %#x", wrong,
	     region->size, first, region->mem[first], region->expected[first]);
}

/* For data whose arrival no completion announces. */
void region_await(struct region *region)
{
	struct waiter waiter = {};
	size_t arrived = 0;

	check(region->size % sizeof(long) == 0);

	/* Not memcmp(), which can call two buffers equal if one changes while it looks. */
	do {
		while (arrived < region->size &&
		       *(long *)(region->mem + arrived) == *(long *)(region->expected + arrived))
			arrived += sizeof(long);
	} while (arrived < region->size && keep_waiting(&waiter));
	region_verify(region);
}
