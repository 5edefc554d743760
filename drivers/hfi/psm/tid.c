// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Expected TIDs: pages of a process into which the chip writes payloads directly. */
#include <linux/dma-mapping.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>

#include "internal.h"

static_assert(PAGE_SIZE == SZ_4K);
static_assert(HFI_TID_MAP_WORDS * 64 == HFI_CTXT_TIDS);

/* The same account as memory regions use, so the limit holds for both together. */
static int hfi_tids_charge(struct hfi_file *file, u32 count)
{
	if (atomic64_add_return(count, &file->mm->pinned_vm) <=
		    rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT ||
	    capable(CAP_IPC_LOCK))
		return 0;
	atomic64_sub(count, &file->mm->pinned_vm);
	return -ENOMEM;
}

static void hfi_tids_unpin(struct hfi_file *file, struct page **pages, u32 count)
{
	unpin_user_pages_dirty_lock(pages, count, true);
	atomic64_sub(count, &file->mm->pinned_vm);
}

/* Ignores the bits of @map that are not the file's own TIDs in use, and clears them. */
static void hfi_tids_release(struct hfi_file *file, struct hfi_ctxt *ctxt, unsigned long *map)
{
	struct hfi_group *group = file->group;
	unsigned int tid;

	mutex_lock(&group->lock);
	for_each_set_bit(tid, map, HFI_CTXT_TIDS) {
		if (tid - file->tids.first < file->tids.count && group->tids[tid].page)
			hfi_ctxt_clear_tid(ctxt, tid);
		else
			__clear_bit(tid, map);
	}
	hfi_ctxt_sync_tids(ctxt);

	for_each_set_bit(tid, map, HFI_CTXT_TIDS) {
		struct hfi_tid *entry = &group->tids[tid];

		dma_unmap_page(&ctxt->port->dev->pdev->dev, entry->dma, PAGE_SIZE, DMA_FROM_DEVICE);
		hfi_tids_unpin(file, &entry->page, 1);
		entry->page = NULL;
	}
	mutex_unlock(&group->lock);
}

/* They are taken in turn, so that a late packet is unlikely to find its TID in use again. */
static int hfi_tid_take(struct hfi_file *file, struct hfi_ctxt *ctxt, struct page *page)
{
	struct device *device = &ctxt->port->dev->pdev->dev;

	for (u32 tries = 0; tries < file->tids.count; tries++) {
		u32 tid = file->tids.first + file->next_tid;
		struct hfi_tid *entry = &file->group->tids[tid];

		file->next_tid = (file->next_tid + 1) % file->tids.count;
		if (entry->page)
			continue;

		entry->dma = dma_map_page(device, page, 0, PAGE_SIZE, DMA_FROM_DEVICE);
		if (dma_mapping_error(device, entry->dma))
			return -ENOMEM;
		/*
		 * Nothing tells the driver when to copy a payload out of a bounce buffer. An IOMMU
		 * never bounces a whole page, though old kernels say that it needs syncs.
		 */
		if (dma_need_sync(device, entry->dma) && !hfi_dma_is_translated(device)) {
			dma_unmap_page(device, entry->dma, PAGE_SIZE, DMA_FROM_DEVICE);
			return -EOPNOTSUPP;
		}
		entry->page = page;
		hfi_ctxt_set_tid(ctxt, tid, entry->dma);
		return tid;
	}
	return -ENOSPC;
}

/* Takes over the pinned @pages, and on failure releases them all. */
static int hfi_tids_program(struct hfi_file *file, struct hfi_ctxt *ctxt,
			    const struct hfi_tid_request *request, struct page **pages, u16 *list)
{
	DECLARE_BITMAP(map, HFI_CTXT_TIDS) = {};
	int tid = 0, err;
	u32 taken;

	mutex_lock(&file->group->lock);
	for (taken = 0; taken < request->count; taken++) {
		tid = hfi_tid_take(file, ctxt, pages[taken]);
		if (tid < 0)
			break;
		list[taken] = tid;
		__set_bit(tid, map);
	}
	mutex_unlock(&file->group->lock);

	if (tid < 0)
		err = tid;
	else if (copy_to_user(u64_to_user_ptr(request->list), list, taken * sizeof(*list)) ||
		 copy_to_user(u64_to_user_ptr(request->map), map, sizeof(map)))
		err = -EFAULT;
	else
		return 0;

	hfi_tids_release(file, ctxt, map);
	hfi_tids_unpin(file, pages + taken, request->count - taken);
	return err;
}

int hfi_tids_pin(struct hfi_file *file, struct hfi_ctxt *ctxt,
		 const struct hfi_tid_request *request)
{
	u32 count = request->count;
	struct page **pages;
	int pinned, err;

	if (!count || count > file->tids.count || !PAGE_ALIGNED(request->address))
		return -EINVAL;

	/* The list of TIDs follows the pages. */
	pages = kmalloc_array(count, sizeof(*pages) + sizeof(u16), GFP_KERNEL);
	if (!pages)
		return -ENOMEM;
	err = hfi_tids_charge(file, count);
	if (err)
		goto out_free;

	pinned = pin_user_pages_fast(request->address, count, FOLL_WRITE | FOLL_LONGTERM, pages);
	if (pinned == count) {
		err = hfi_tids_program(file, ctxt, request, pages, (u16 *)(pages + count));
	} else {
		err = pinned < 0 ? pinned : -EFAULT;
		unpin_user_pages(pages, max(pinned, 0));
		atomic64_sub(count, &file->mm->pinned_vm);
	}

out_free:
	kfree(pages);
	return err;
}

int hfi_tids_free(struct hfi_file *file, struct hfi_ctxt *ctxt,
		  const struct hfi_tid_request *request)
{
	DECLARE_BITMAP(map, HFI_CTXT_TIDS);

	if (copy_from_user(map, u64_to_user_ptr(request->map), sizeof(map)))
		return -EFAULT;
	hfi_tids_release(file, ctxt, map);
	return 0;
}

void hfi_tids_free_all(struct hfi_file *file, struct hfi_ctxt *ctxt)
{
	DECLARE_BITMAP(map, HFI_CTXT_TIDS);

	bitmap_fill(map, HFI_CTXT_TIDS);
	hfi_tids_release(file, ctxt, map);
}
