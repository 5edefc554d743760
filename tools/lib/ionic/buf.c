// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The memory that the provider shares with the device. */
#include <unistd.h>

#include "ionic.h"

/* Maps the mmap entry at @offset. Returns NULL and sets errno if it cannot. */
void *ionic_map_shared(struct ionic_context *context, size_t size, uint64_t offset)
{
	void *memory =
		mmap(NULL, size, PROT_WRITE, MAP_SHARED, context->verbs.context.cmd_fd, offset);

	return memory == MAP_FAILED ? NULL : memory;
}

static int allocate_pages(struct ionic_ring *ring, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return errno;
	/* For programs that asked with ibv_fork_init() to keep such memory from a child. */
	if (ibv_dontfork_range(memory, size)) {
		munmap(memory, size);
		return ENOMEM;
	}
	ring->memory = memory;
	return 0;
}

static int allocate(struct ionic_ring *ring, uint64_t resource)
{
	struct ionic_pd *pd = ring->pd;
	size_t size = ionic_ring_size(ring);
	void *memory = IBV_ALLOCATOR_USE_DEFAULT;

	if (pd && pd->parent.alloc)
		memory = pd->parent.alloc(&pd->verbs, pd->parent.pd_context, size, getpagesize(),
					  resource);
	if (memory == IBV_ALLOCATOR_USE_DEFAULT)
		return allocate_pages(ring, size);
	if (!memory)
		return ENOMEM;

	ring->memory = memory;
	ring->resource = resource;
	if ((uintptr_t)memory % getpagesize())
		return EINVAL;
	/* A stray bit would pass for a completion. */
	memset(memory, 0, size);
	return 0;
}

/*
 * Makes a ring with room for at least @entries, from the allocator of @pd if there is one.
 * @ring starts zeroed, and needs ionic_ring_destroy() even if this fails.
 */
int ionic_ring_create(struct ionic_ring *ring, struct ionic_pd *pd, uint64_t resource,
		      uint32_t entries, uint32_t stride_shift)
{
	if (entries >= BIT(IONIC_MAX_DEPTH_SHIFT))
		return EINVAL;

	ring->stride_shift = stride_shift;
	ring->mask = 1;
	while (ring->mask < entries || ionic_ring_size(ring) < (size_t)getpagesize())
		ring->mask = 2 * ring->mask + 1;

	ring->pd = pd;
	if (pd)
		pd->users++;
	return allocate(ring, resource);
}

void ionic_ring_destroy(struct ionic_ring *ring)
{
	struct ionic_pd *pd = ring->pd;

	if (ring->resource) {
		pd->parent.free(&pd->verbs, pd->parent.pd_context, ring->memory, ring->resource);
	} else if (ring->memory) {
		ibv_dofork_range(ring->memory, ionic_ring_size(ring));
		munmap(ring->memory, ionic_ring_size(ring));
	}
	if (pd)
		pd->users--;
}

struct ionic_user_ring ionic_ring_describe(const struct ionic_ring *ring)
{
	return (struct ionic_user_ring){
		.address = (uintptr_t)ring->memory,
		.size = ionic_ring_size(ring),
		.mask = ring->mask,
		.depth_shift = __builtin_popcount(ring->mask),
		.stride_shift = ring->stride_shift,
	};
}

/* Gives @ring its doorbell, once the kernel has numbered it. */
void ionic_ring_set_doorbell(struct ionic_ring *ring, struct ionic_context *context, uint8_t qtype,
			     uint32_t number)
{
	ring->doorbell = context->doorbell_page + context->device.doorbell_offset % getpagesize() +
			 qtype * IONIC_DB_STRIDE;
	ring->db_qid = FIELD_PREP(IONIC_DB_QID, number);
}
