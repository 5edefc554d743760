// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The rings of receives and completions, and mapping them.
 *
 * A mapping holds the ring's pages and nothing else, so it may outlive the
 * queue, the context and the device. That is what lets the driver be unbound
 * while programs still run.
 */
#include <linux/mm.h>
#include <linux/vmalloc.h>
#include <rdma/uverbs_ioctl.h>

#include "device.h"

static void hfi_mmap_free(struct rdma_user_mmap_entry *entry)
{
	struct hfi_ring *ring = container_of(entry, struct hfi_ring, entry);

	kvfree(ring->shared);
	kfree(ring);
}

/* The provider works out the size of its mapping, so a ring holds exactly @entries. */
struct hfi_ring *hfi_ring_create(u32 entries, u32 stride, struct ib_udata *udata)
{
	size_t bytes = sizeof(struct rvt_cq_wc) + (size_t)(entries + 1) * stride;
	struct hfi_ring *ring = kzalloc_obj(*ring);

	if (!ring)
		return NULL;
	ring->size = entries + 1;
	ring->stride = stride;
	ring->shared = udata ? vmalloc_user(bytes) : kvzalloc(bytes, GFP_KERNEL);
	if (!ring->shared)
		goto err_free;
	/* Offset 0 stands for no ring. */
	if (udata && rdma_user_mmap_entry_insert_range(weft_udata_attrs(udata)->context,
						       &ring->entry, bytes, 1, U32_MAX))
		goto err_free;
	return ring;

err_free:
	hfi_mmap_free(&ring->entry);
	return NULL;
}

void hfi_ring_destroy(struct hfi_ring *ring)
{
	if (ring && ring->entry.ucontext)
		rdma_user_mmap_entry_remove(&ring->entry);
	else if (ring)
		hfi_mmap_free(&ring->entry);
}

/* Tells a program where to map @ring, which may be NULL. */
int hfi_ring_respond(const struct hfi_ring *ring, struct ib_udata *udata)
{
	u64 offset = ring && udata ? rdma_user_mmap_get_offset(&ring->entry) : 0;

	if (!udata)
		return 0;
	if (udata->outlen < sizeof(offset))
		return -EINVAL;
	return ib_respond_udata(udata, offset);
}

/* Moves the entries of @ring to @other if they fit, and swaps the two. Needs the queue's lock. */
int hfi_ring_replace(struct hfi_ring **ring, struct hfi_ring **other)
{
	u32 tail, count = hfi_ring_count(*ring, &tail);

	if (count >= (*other)->size)
		return -EINVAL;
	for (u32 i = 0; i < count; i++, tail = hfi_ring_next(*ring, tail))
		memcpy(hfi_ring_entry(*other, i), hfi_ring_entry(*ring, tail), (*ring)->stride);
	(*other)->shared->head.val = count;
	swap(*ring, *other);
	return 0;
}

static int hfi_mmap(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry = rdma_user_mmap_entry_get(context, vma);
	int err;

	if (!entry) {
		ibdev_dbg(context->device, "no ring of that size at page %#lx\n", vma->vm_pgoff);
		return -EINVAL;
	}
	err = remap_vmalloc_range(vma, container_of(entry, struct hfi_ring, entry)->shared, 0);
	rdma_user_mmap_entry_put(entry);
	return err;
}

const struct ib_device_ops hfi_ring_ops = {
	.mmap = hfi_mmap,
	.mmap_free = hfi_mmap_free,
};
