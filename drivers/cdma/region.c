// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Pins a process's memory, against its RLIMIT_MEMLOCK, and loads the translation table.
 * Every page that the device is given, of a ring or of data, goes through here.
 */
#include <linux/log2.h>
#include <linux/random.h>
#include <rdma/ib_umem.h>

#include "cdma.h"

#define CDMA_REGION_WRITES \
	(CDMA_REGION_LOCAL_WRITE | CDMA_REGION_REMOTE_WRITE | CDMA_REGION_REMOTE_ATOMIC)

union cdma_region_mailbox {
	struct cdma_region_context context;
	__le64 words[CDMA_REGION_MORE_PAGES];
};

/* @mailbox has the description, and is then used for the pages. */
static int cdma_region_send(struct cdma_dev *dev, struct cdma_region *region,
			    union cdma_region_mailbox *mailbox, unsigned long page_size)
{
	u32 used = CDMA_REGION_MORE_PAGES - CDMA_REGION_FIRST_PAGES;
	enum cdma_mailbox_opcode opcode = CDMA_CREATE_REGION;
	u64 left = le64_to_cpu(mailbox->context.page_count);
	struct ib_block_iter block;
	int err = -EINVAL;

	rdma_umem_for_each_dma_block(region->umem, &block, page_size) {
		mailbox->words[used++] = cpu_to_le64(rdma_block_iter_dma_address(&block));
		if (--left && used < CDMA_REGION_MORE_PAGES)
			continue;

		err = cdma_mailbox_write(dev, opcode, region->number, mailbox, sizeof(*mailbox));
		if (err || !left)
			break;
		memset(mailbox, 0, sizeof(*mailbox));
		opcode = CDMA_EXTEND_REGION;
		used = 0;
	}
	if (err && opcode == CDMA_EXTEND_REGION)
		cdma_mailbox_release(dev, CDMA_DESTROY_REGION, region->number);
	return err;
}

static int cdma_region_load(struct cdma_dev *dev, struct cdma_region *region,
			    const struct cdma_protection *protection)
{
	union cdma_region_mailbox *mailbox;
	struct cdma_region_context *context;
	unsigned long page_size;
	int err;

	page_size = ib_umem_find_best_pgsz(region->umem, dev->caps.page_sizes, protection->iova);
	if (!page_size) {
		ibdev_dbg(&dev->ibdev, "no page size suits the memory at IOVA %#llx\n",
			  protection->iova);
		return -EINVAL;
	}
	mailbox = kzalloc_obj(*mailbox);
	if (!mailbox)
		return -ENOMEM;

	context = &mailbox->context;
	context->address = cpu_to_le64(protection->iova);
	context->length = cpu_to_le64(region->umem->length);
	context->tid = cpu_to_le32(region->tid);
	context->token = cpu_to_le32(region->token);
	context->domain = cpu_to_le32(protection->domain);
	context->rights = cpu_to_le32(protection->rights);
	context->page_count = cpu_to_le64(ib_umem_num_dma_blocks(region->umem, page_size));
	context->page_shift = cpu_to_le32(__ffs(page_size));

	err = cdma_region_send(dev, region, mailbox, page_size);
	kfree(mailbox);
	return err;
}

/* A region without rights is pinned and charged like any other, but nothing can reach it. */
int cdma_region_create(struct cdma_dev *dev, struct cdma_region *region, u64 address, u64 length,
		       const struct cdma_protection *protection)
{
	/* A ring that the device only reads would be pinned as the zero page, and stay that. */
	bool writable = protection->rights & (CDMA_REGION_WRITES | CDMA_REGION_RING);
	int err;

	if (!length || protection->iova + length < protection->iova) {
		ibdev_dbg(&dev->ibdev, "region length %#llx is zero, or wraps the IOVA\n", length);
		return -EINVAL;
	}
	region->umem = ib_umem_get_va(&dev->ibdev, address, length,
				      writable ? IB_ACCESS_LOCAL_WRITE : 0);
	if (IS_ERR(region->umem))
		return PTR_ERR(region->umem);
	err = weft_table_reserve(&dev->regions, &region->number);
	if (err)
		goto err_unpin;

	region->tid = protection->tid ?: CDMA_FIRST_PRIVATE_TID + region->number;
	region->token = protection->token;
	/* A peer that knows one key should not know the next. */
	if (protection->rights & CDMA_REGION_KEYED)
		region->token = (get_random_u32() & CDMA_KEY_TAG) | region->tid;

	err = cdma_region_load(dev, region, protection);
	if (err)
		goto err_release_number;
	return 0;

err_release_number:
	weft_table_release(&dev->regions, region->number);
err_unpin:
	ib_umem_release(region->umem);
	return err;
}

void cdma_region_destroy(struct cdma_dev *dev, struct cdma_region *region)
{
	cdma_mailbox_release(dev, CDMA_DESTROY_REGION, region->number);
	weft_table_release(&dev->regions, region->number);
	ib_umem_release(region->umem);
}

/* Takes a ring only as a context can describe it, since rounding would reach past its pins. */
int cdma_ring_pin(struct cdma_dev *dev, struct cdma_region *region, u64 address, u32 entries,
		  u32 max_entries, u32 stride)
{
	const struct cdma_protection protection = { .iova = address, .rights = CDMA_REGION_RING };

	if (!address || !IS_ALIGNED(address, CDMA_PAGE_SIZE)) {
		ibdev_dbg(&dev->ibdev, "the ring's address is zero or unaligned\n");
		return -EINVAL;
	}
	if (!is_power_of_2(entries) || entries < CDMA_MIN_RING_ENTRIES || entries > max_entries) {
		ibdev_dbg(&dev->ibdev, "ring size %u is no power of two from %u to %u\n", entries,
			  (u32)CDMA_MIN_RING_ENTRIES, max_entries);
		return -EINVAL;
	}
	return cdma_region_create(dev, region, address, (u64)entries * stride, &protection);
}
