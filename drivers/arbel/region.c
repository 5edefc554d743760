// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Address translation: the MPT entry that a key names, and its list of pages.
 */
#include <linux/sched.h>
#include <rdma/ib_umem.h>

#include "arbel.h"

/* What an MPT describes, in the device's terms. */
struct arbel_extent {
	u32 pdn;
	u32 access;
	u64 start;
	u64 length;
	u32 page_shift;
};

/* Stores MTTs one after another, straight into context memory. */
struct arbel_mtt_writer {
	struct arbel_dev *dev;
	unsigned long offset;
	unsigned long end;
	__be64 *entry;
};

static int arbel_mtts_alloc(struct arbel_dev *dev, struct arbel_region *region, size_t pages,
			    struct arbel_mtt_writer *writer)
{
	size_t bytes = ALIGN(pages * sizeof(__be64), ARBEL_MTT_SEGMENT);
	int err;

	if (bytes > gen_pool_size(dev->mtts)) {
		ibdev_dbg(&dev->ibdev, "%zu pages are more than the MTT table holds\n", pages);
		return -ENOMEM;
	}
	region->mtt = gen_pool_alloc(dev->mtts, bytes);
	if (!region->mtt) {
		ibdev_dbg(&dev->ibdev, "the MTT table has no free run of %zu entries\n", pages);
		return -ENOMEM;
	}

	err = arbel_icm_get(dev, ARBEL_ICM_MTT, region->mtt / ARBEL_MTT_SEGMENT,
			    bytes / ARBEL_MTT_SEGMENT);
	if (err) {
		gen_pool_free(dev->mtts, region->mtt, bytes);
		return err;
	}

	region->mtt_bytes = bytes;
	*writer = (struct arbel_mtt_writer){
		.dev = dev,
		.offset = region->mtt,
		.end = region->mtt + pages * sizeof(__be64),
	};
	return 0;
}

static void arbel_mtts_free(struct arbel_dev *dev, struct arbel_region *region)
{
	if (!region->mtt_bytes)
		return;
	arbel_icm_put(dev, ARBEL_ICM_MTT, region->mtt / ARBEL_MTT_SEGMENT,
		      region->mtt_bytes / ARBEL_MTT_SEGMENT);
	gen_pool_free(dev->mtts, region->mtt, region->mtt_bytes);
}

static void arbel_mtt_write(struct arbel_mtt_writer *writer, dma_addr_t page)
{
	/* The next MTT belongs to somebody else's region. */
	if (WARN_ON_ONCE(writer->offset == writer->end))
		return;

	if (!writer->entry || PAGE_ALIGNED(writer->offset)) {
		cond_resched();
		writer->entry = arbel_icm_at(writer->dev, ARBEL_ICM_MTT, writer->offset);
	}
	*writer->entry++ = cpu_to_be64(page | ARBEL_MTT_PRESENT);
	writer->offset += sizeof(__be64);
}

static u32 arbel_new_key(struct arbel_dev *dev, u32 index)
{
	/* The variant keeps a stale key from working once its index comes round again. */
	u8 variant = atomic_inc_return(&dev->key_variant);

	if (dev->board->fast_keys && (index & ARBEL_KEY_FAST_SOURCE))
		index |= ARBEL_KEY_FAST_COPY;
	return index << ARBEL_KEY_ROTATION | variant;
}

static int arbel_sw2hw_mpt(struct arbel_dev *dev, const struct arbel_region *region,
			   const struct arbel_extent *extent)
{
	u32 flags = FIELD_PREP(ARBEL_MPT_STATUS, ARBEL_MPT_STATUS_SOFTWARE) |
		    ARBEL_MPT_MEMORY_SPACE | ARBEL_MPT_REGION | ARBEL_MPT_LOCAL_READ |
		    (region->mtt_bytes ? 0 : ARBEL_MPT_PHYSICAL) | extent->access;
	u64 mtt = region->mtt_bytes ? dev->icm[ARBEL_ICM_MTT].base + region->mtt : 0;
	const struct arbel_mpt mpt = {
		.flags = cpu_to_be32(flags),
		.page_size = cpu_to_be32(extent->page_shift - ARBEL_PAGE_SHIFT),
		.key = cpu_to_be32(ror32(region->key, ARBEL_KEY_ROTATION)),
		.pd = cpu_to_be32(extent->pdn),
		.start = cpu_to_be64(extent->start),
		.length = cpu_to_be64(extent->length),
		.mtt_hi = cpu_to_be32(upper_32_bits(mtt)),
		.mtt_lo = cpu_to_be32(lower_32_bits(mtt)),
	};

	return arbel_cmd(dev, ARBEL_CMD(SW2HW_MPT, .in_modifier = region->index, ARBEL_IN(&mpt)));
}

/* On return the device can no longer reach the region's pages. */
static void arbel_hw2sw_mpt(struct arbel_dev *dev, const struct arbel_region *region)
{
	if (!region->invalid)
		arbel_cmd_release(dev, ARBEL_CMD(HW2SW_MPT, .in_modifier = region->index,
						 .op_modifier = ARBEL_OPMOD_HW2SW_MPT_NO_OUTPUT));
}

static int arbel_mpt_create(struct arbel_dev *dev, struct arbel_region *region,
			    const struct arbel_extent *extent)
{
	int err;

	err = arbel_number_get(dev, &dev->mpts, ARBEL_ICM_MPT, &region->index);
	if (err)
		return err;
	region->key = arbel_new_key(dev, region->index);
	region->invalid = false;

	err = arbel_sw2hw_mpt(dev, region, extent);
	if (err)
		arbel_number_put(dev, &dev->mpts, ARBEL_ICM_MPT, region->index);
	return err;
}

/* A region of all memory, addressed as the bus does. */
int arbel_region_physical(struct arbel_dev *dev, struct arbel_region *region, u32 pdn, u32 access)
{
	const struct arbel_extent extent = {
		.pdn = pdn,
		.access = access,
		.length = U64_MAX,
		.page_shift = ARBEL_PAGE_SHIFT,
	};

	region->mtt_bytes = 0;
	return arbel_mpt_create(dev, region, &extent);
}

/* Gives @region MTTs for @umem, in the largest pages that it allows, and completes @extent. */
static int arbel_translate_umem(struct arbel_dev *dev, struct arbel_region *region,
				struct arbel_extent *extent, struct ib_umem *umem)
{
	unsigned long page_size = ib_umem_find_best_pgsz(umem, dev->limits.page_sizes & PAGE_MASK,
							 extent->start);
	struct arbel_mtt_writer writer;
	struct ib_block_iter block;
	int err;

	if (!page_size) {
		ibdev_dbg(&dev->ibdev, "no page size suits the memory at IOVA %#llx\n",
			  extent->start);
		return -EINVAL;
	}
	extent->length = umem->length;
	extent->page_shift = ilog2(page_size);

	err = arbel_mtts_alloc(dev, region, ib_umem_num_dma_blocks(umem, page_size), &writer);
	if (err)
		return err;
	rdma_umem_for_each_dma_block(umem, &block, page_size)
		arbel_mtt_write(&writer, rdma_block_iter_dma_address(&block));

	/* An MTT left unwritten would still point at its last owner's page. */
	if (writer.offset != writer.end) {
		arbel_mtts_free(dev, region);
		return -EINVAL;
	}
	return 0;
}

/* A region of pinned user memory. */
int arbel_region_user(struct arbel_dev *dev, struct arbel_region *region, u32 pdn, u32 access,
		      struct ib_umem *umem, u64 iova)
{
	struct arbel_extent extent = { .pdn = pdn, .access = access, .start = iova };
	int err;

	err = arbel_translate_umem(dev, region, &extent, umem);
	if (err)
		return err;
	err = arbel_mpt_create(dev, region, &extent);
	if (err)
		arbel_mtts_free(dev, region);
	return err;
}

/*
 * Makes @region what arbel_region_user() would, under the key that it has. A failure leaves it as
 * it was, unless firmware refuses the new MPT: by then it has given up the old one.
 */
int arbel_region_replace(struct arbel_dev *dev, struct arbel_region *region, u32 pdn, u32 access,
			 struct ib_umem *umem, u64 iova)
{
	struct arbel_extent extent = { .pdn = pdn, .access = access, .start = iova };
	struct arbel_region next = { .index = region->index, .key = region->key };
	int err;

	err = arbel_translate_umem(dev, &next, &extent, umem);
	if (err)
		return err;

	arbel_hw2sw_mpt(dev, region);
	err = arbel_sw2hw_mpt(dev, &next, &extent);
	if (err) {
		arbel_mtts_free(dev, &next);
		region->invalid = true;
		return err;
	}
	arbel_mtts_free(dev, region);
	*region = next;
	return 0;
}

/*
 * A region of two pages, both of which are the first half of @area. It is followed by MTTs of the
 * second half, enough to keep a device that takes the pages for smaller ones inside @area.
 */
int arbel_region_trial(struct arbel_dev *dev, struct arbel_region *region, dma_addr_t area,
		       u32 page_shift)
{
	const struct arbel_extent extent = {
		.pdn = dev->pdn,
		.access = ARBEL_MPT_LOCAL_WRITE,
		.length = 2 * BIT(page_shift),
		.page_shift = page_shift,
	};
	u32 mtts = extent.length >> ARBEL_PAGE_SHIFT;
	struct arbel_mtt_writer writer;
	u32 i;
	int err;

	err = arbel_mtts_alloc(dev, region, mtts, &writer);
	if (err)
		return err;
	for (i = 0; i < mtts; i++)
		arbel_mtt_write(&writer, i < 2 ? area : area + BIT(page_shift));

	err = arbel_mpt_create(dev, region, &extent);
	if (err)
		arbel_mtts_free(dev, region);
	return err;
}

/* On return the device can no longer reach the region's pages. */
void arbel_region_destroy(struct arbel_dev *dev, struct arbel_region *region)
{
	arbel_hw2sw_mpt(dev, region);
	arbel_number_put(dev, &dev->mpts, ARBEL_ICM_MPT, region->index);
	arbel_mtts_free(dev, region);
}

int arbel_queue_buf_alloc(struct arbel_dev *dev, struct arbel_queue_buf *memory, u32 pdn,
			  u32 access, size_t size)
{
	struct arbel_extent extent = { .pdn = pdn, .access = access };
	struct weft_buf *buf = &memory->buf;
	struct arbel_mtt_writer writer;
	u64 offset;
	int err;

	err = weft_buf_alloc(buf, &dev->pdev->dev, size);
	if (err)
		return err;
	extent.page_shift = min_t(u32, buf->shift, ARBEL_SAFE_PAGE_SHIFT);
	extent.length = (u64)buf->count << buf->shift;

	err = arbel_mtts_alloc(dev, &memory->region, extent.length >> extent.page_shift, &writer);
	if (err)
		goto err_free_buf;
	for (offset = 0; offset < extent.length; offset += BIT(extent.page_shift))
		arbel_mtt_write(&writer, weft_buf_dma(buf, offset));

	err = arbel_mpt_create(dev, &memory->region, &extent);
	if (err)
		goto err_free_mtts;
	return 0;

err_free_mtts:
	arbel_mtts_free(dev, &memory->region);
err_free_buf:
	weft_buf_free(buf, &dev->pdev->dev);
	return err;
}

void arbel_queue_buf_free(struct arbel_dev *dev, struct arbel_queue_buf *memory)
{
	arbel_region_destroy(dev, &memory->region);
	weft_buf_free(&memory->buf, &dev->pdev->dev);
}
