// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The memory of work and completion queues, the kernel's or a process's.
 */
#include <rdma/ib_umem.h>

#include "rdma.h"

/* Makes a kernel ring that can hold @entries, which is at most IONIC_MAX_REQUESTS. */
int ionic_ring_alloc(struct ionic_rdma *rdma, struct ionic_ring *ring, u32 entries,
		     u8 stride_shift)
{
	ring->stride_shift = stride_shift;
	ring->depth_shift = max3(fls(entries), IONIC_MIN_RING_SHIFT - stride_shift, 1);
	ring->mask = BIT(ring->depth_shift) - 1;
	return weft_buf_alloc(&ring->buf, ionic_device(rdma), ionic_ring_size(ring));
}

/**
 * ionic_ring_adopt() - take on the shape of a process's ring
 * @ring: receives it
 * @user: the process's description, which the device would believe
 * @entries: how many it must hold
 * @min_stride_shift: log2 of the smallest slot that the queue can have
 * @max_stride_shift: and of the largest
 *
 * Return: 0 or -EINVAL.
 */
int ionic_ring_adopt(struct ionic_ring *ring, const struct ionic_user_ring *user, u32 entries,
		     u8 min_stride_shift, u8 max_stride_shift)
{
	if (user->stride_shift < min_stride_shift || user->stride_shift > max_stride_shift ||
	    !user->depth_shift || user->depth_shift > IONIC_MAX_DEPTH_SHIFT ||
	    user->depth_shift + user->stride_shift < IONIC_MIN_RING_SHIFT)
		return -EINVAL;

	ring->stride_shift = user->stride_shift;
	ring->depth_shift = user->depth_shift;
	ring->mask = BIT(ring->depth_shift) - 1;
	if (user->mask != ring->mask || entries > ring->mask ||
	    user->size < ionic_ring_size(ring) || !user->address || !PAGE_ALIGNED(user->address))
		return -EINVAL;
	return 0;
}

int ionic_ring_pin(struct ionic_rdma *rdma, struct ionic_ring *ring, u64 address, int access)
{
	struct ib_umem *umem = ib_umem_get_va(&rdma->ibdev, address, ionic_ring_size(ring), access);

	if (IS_ERR(umem))
		return PTR_ERR(umem);
	ring->umem = umem;
	return 0;
}

/* The ring may be all zeroes. */
void ionic_ring_free(struct ionic_rdma *rdma, struct ionic_ring *ring)
{
	ib_umem_release(ring->umem);
	weft_buf_free(&ring->buf, ionic_device(rdma));
}

/* The largest page that the device has and every host page is made of. */
static u8 ionic_ring_page_shift(struct ionic_rdma *rdma)
{
	return __fls(rdma->limits.page_sizes & (2 * PAGE_SIZE - 1));
}

static int ionic_pages_of_ring(struct ionic_rdma *rdma, struct ionic_pages *pages,
			       const struct ionic_ring *ring)
{
	/* A ring in one piece counts as one page, whose size does not matter. */
	u8 shift = ring->buf.count == 1 ? 0 : ionic_ring_page_shift(rdma);
	int err = ionic_pages_alloc(rdma, pages, shift ? ionic_ring_size(ring) >> shift : 1);

	if (err)
		return err;
	pages->shift = shift;
	for (; pages->count < pages->capacity; pages->count++)
		pages->addresses[pages->count] =
			cpu_to_le64(weft_buf_dma(&ring->buf, (size_t)pages->count << shift));
	return 0;
}

/**
 * ionic_ring_describe() - put a ring in host memory into a command
 * @rdma: the device
 * @ring: the ring
 * @pages: receives a list, to be freed once the command is over
 * @shape: the command's field for the ring's shape
 * @place: and for its pages
 *
 * Return: 0 or a negative errno.
 */
int ionic_ring_describe(struct ionic_rdma *rdma, const struct ionic_ring *ring,
			struct ionic_pages *pages, struct ionic_admin_shape *shape,
			struct ionic_admin_pages *place)
{
	int err = ring->umem ?
		  ionic_pages_of_umem(rdma, pages, ring->umem, ionic_ring_page_shift(rdma)) :
		  ionic_pages_of_ring(rdma, pages, ring);

	if (err)
		return err;
	shape->depth_shift = ring->depth_shift;
	shape->stride_shift = ring->stride_shift;
	shape->page_shift = pages->shift;
	*place = ionic_pages_describe(pages, 0);
	return 0;
}
