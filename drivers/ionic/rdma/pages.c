// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Page lists, which tell the device where a region or a ring lies.
 */
#include <linux/dma-mapping.h>
#include <linux/list_sort.h>
#include <rdma/ib_umem.h>

#include "rdma.h"

#define IONIC_BLOCK_PAGES	BIT(MAX_PAGE_ORDER)
#define IONIC_BLOCK_SIZE	(IONIC_BLOCK_PAGES << PAGE_SHIFT)

/* Looking for a run of blocks holds at most this many for each that is wanted. */
#define IONIC_BLOCK_SURPLUS	16

static size_t ionic_pages_size(const struct ionic_pages *pages)
{
	return pages->capacity * sizeof(*pages->addresses);
}

static int ionic_compare_blocks(void *unused, const struct list_head *a, const struct list_head *b)
{
	return page_to_pfn(list_entry(a, struct page, lru)) >
	       page_to_pfn(list_entry(b, struct page, lru));
}

/* Takes @wanted adjacent blocks off the list, and returns the first or NULL. */
static struct page *ionic_take_run(struct list_head *blocks, size_t wanted)
{
	struct page *block, *first = NULL;
	size_t run = 0;

	list_sort(NULL, blocks, ionic_compare_blocks);
	list_for_each_entry(block, blocks, lru) {
		if (!run || page_to_pfn(block) != page_to_pfn(first) + run * IONIC_BLOCK_PAGES ||
		    page_zone(block) != page_zone(first)) {
			first = block;
			run = 0;
		}
		if (++run < wanted)
			continue;
		while (run--)
			list_del(&pfn_to_page(page_to_pfn(first) + run * IONIC_BLOCK_PAGES)->lru);
		return first;
	}
	return NULL;
}

/*
 * The list for 4 GiB of small pages is twice the largest block that the page
 * allocator has, and not every kernel lets a module ask for more. Free blocks
 * mostly have free neighbours, though, so take them until enough are adjacent.
 */
static struct page *ionic_find_run(size_t wanted)
{
	struct page *block, *next, *first = NULL;
	LIST_HEAD(blocks);
	size_t tries;

	for (tries = wanted * IONIC_BLOCK_SURPLUS; tries && !first; tries--) {
		block = alloc_pages(GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN,
				    MAX_PAGE_ORDER);
		if (!block)
			break;
		list_add(&block->lru, &blocks);
		first = ionic_take_run(&blocks, wanted);
	}
	list_for_each_entry_safe(block, next, &blocks, lru) {
		list_del(&block->lru);
		__free_pages(block, MAX_PAGE_ORDER);
	}
	return first;
}

static void ionic_free_run(struct page *first, size_t size)
{
	size_t offset;

	for (offset = 0; offset < size; offset += IONIC_BLOCK_SIZE)
		__free_pages(pfn_to_page(page_to_pfn(first) + PHYS_PFN(offset)), MAX_PAGE_ORDER);
}

static int ionic_pages_alloc_run(struct device *dev, struct ionic_pages *pages, size_t size)
{
	struct page *first = ionic_find_run(DIV_ROUND_UP(size, IONIC_BLOCK_SIZE));

	if (!first)
		return -ENOMEM;
	pages->dma = dma_map_page_attrs(dev, first, 0, size, DMA_TO_DEVICE, DMA_ATTR_NO_WARN);
	if (dma_mapping_error(dev, pages->dma)) {
		ionic_free_run(first, size);
		return -ENOMEM;
	}
	dma_sync_single_for_cpu(dev, pages->dma, size, DMA_TO_DEVICE);
	pages->blocks = first;
	pages->addresses = page_address(first);
	return 0;
}

/* Makes an empty list, which must not be moved. */
int ionic_pages_alloc(struct ionic_rdma *rdma, struct ionic_pages *pages, size_t capacity)
{
	struct device *dev = ionic_device(rdma);
	size_t size;

	*pages = (struct ionic_pages){};
	if (!capacity || capacity > rdma->limits.mr_pages)
		return -EINVAL;
	pages->capacity = capacity;
	if (capacity == 1) {
		pages->addresses = &pages->only;
		return 0;
	}

	/* With an IOMMU or a CMA area this works for any size. */
	size = ionic_pages_size(pages);
	pages->addresses = dma_alloc_coherent(dev, size, &pages->dma, GFP_KERNEL | __GFP_NOWARN);
	if (pages->addresses)
		return 0;
	return size > IONIC_BLOCK_SIZE ? ionic_pages_alloc_run(dev, pages, size) : -ENOMEM;
}

/* The list may be all zeroes, or one whose allocation failed. */
void ionic_pages_free(struct ionic_rdma *rdma, struct ionic_pages *pages)
{
	size_t size = ionic_pages_size(pages);

	if (pages->blocks) {
		dma_unmap_page(ionic_device(rdma), pages->dma, size, DMA_TO_DEVICE);
		ionic_free_run(pages->blocks, size);
	} else if (pages->addresses && pages->capacity > 1) {
		dma_free_coherent(ionic_device(rdma), size, pages->addresses, pages->dma);
	}
}

int ionic_pages_of_umem(struct ionic_rdma *rdma, struct ionic_pages *pages, struct ib_umem *umem,
			u8 shift)
{
	int err = ionic_pages_alloc(rdma, pages, ib_umem_num_dma_blocks(umem, BIT(shift)));
	struct ib_block_iter block;

	if (err)
		return err;
	pages->shift = shift;
	rdma_umem_for_each_dma_block(umem, &block, BIT(shift)) {
		if (pages->count == pages->capacity)
			break;
		pages->addresses[pages->count++] = cpu_to_le64(rdma_block_iter_dma_address(&block));
	}
	return 0;
}

/* Hands a finished list to the device, for memory whose first byte is at @iova. */
struct ionic_admin_pages ionic_pages_publish(struct ionic_rdma *rdma,
					     const struct ionic_pages *pages, u64 iova)
{
	if (pages->blocks)
		dma_sync_single_for_device(ionic_device(rdma), pages->dma, ionic_pages_size(pages),
					   DMA_TO_DEVICE);

	return (struct ionic_admin_pages){
		.table = cpu_to_le32(IONIC_NO_TABLE),
		.count = cpu_to_le32(pages->count),
		.address = cpu_to_le64(pages->count ? ionic_pages_address(pages, iova) : 0),
	};
}
