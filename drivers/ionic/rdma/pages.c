// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Page lists, which tell the device where a region or a ring lies.
 */
#include <linux/dma-mapping.h>
#include <rdma/ib_umem.h>

#include "rdma.h"

static size_t ionic_pages_size(const struct ionic_pages *pages)
{
	return pages->capacity * sizeof(*pages->addresses);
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

	size = ionic_pages_size(pages);
	pages->addresses = dma_alloc_coherent(dev, size, &pages->dma, GFP_KERNEL | __GFP_NOWARN);
	if (pages->addresses)
		return 0;

	if (size > PAGE_SIZE)
		dev_warn_ratelimited(dev,
				     "no %zu KiB in one piece for a list of %zu pages; use huge pages, smaller regions, an IOMMU or cma=\n",
				     size / SZ_1K, capacity);
	return -ENOMEM;
}

/* The list may be all zeroes, or one whose allocation failed. */
void ionic_pages_free(struct ionic_rdma *rdma, struct ionic_pages *pages)
{
	if (pages->addresses && pages->capacity > 1)
		dma_free_coherent(ionic_device(rdma), ionic_pages_size(pages), pages->addresses,
				  pages->dma);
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

/* Puts a finished list into a command, for memory whose first byte is at @iova. */
struct ionic_admin_pages ionic_pages_describe(const struct ionic_pages *pages, u64 iova)
{
	return (struct ionic_admin_pages){
		.table = cpu_to_le32(IONIC_NO_TABLE),
		.count = cpu_to_le32(pages->count),
		.address = cpu_to_le64(pages->count ? ionic_pages_address(pages, iova) : 0),
	};
}
