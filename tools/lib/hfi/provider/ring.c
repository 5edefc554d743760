// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Mapping the kernel's rings. */
#include <sys/mman.h>

#include "hfi.h"

static_assert(sizeof(struct rvt_cq_wc) == sizeof(struct rvt_rwq));

/* The ABI does not pass the size: the kernel works out the same. A failure leaves @ring alone. */
int hfi_ring_map(struct hfi_ring *ring, struct ibv_context *context, uint64_t offset,
		 uint32_t entries, uint32_t stride)
{
	size_t bytes = sizeof(struct rvt_cq_wc) + ((size_t)entries + 1) * stride;
	void *memory =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, context->cmd_fd, offset);

	if (memory == MAP_FAILED)
		return errno;
	*ring = (struct hfi_ring){
		.memory = memory,
		.bytes = bytes,
		.size = entries + 1,
		.stride = stride,
	};
	return 0;
}

/*
 * Follows the kernel to a ring of another size, to which it has moved the entries. Using the old ring
 * would lose requests, so after a failure the queue fails its calls until it is resized again.
 */
int hfi_ring_remap(struct hfi_ring *ring, struct ibv_context *context, uint64_t offset,
		   uint32_t entries)
{
	struct hfi_ring old = *ring;
	int error = hfi_ring_map(ring, context, offset, entries, old.stride);

	if (error)
		ring->size = 0;
	else
		hfi_ring_unmap(&old);
	return error;
}

void hfi_ring_unmap(struct hfi_ring *ring)
{
	if (ring->memory)
		munmap(ring->memory, ring->bytes);
}
