// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Doorbell records: counters in host memory, which the device finds through the
 * part of ICM that belongs to a UAR. A process picks its own records and brings
 * the pages; the kernel's are allocated here.
 */
#include <linux/nospec.h>
#include <rdma/ib_umem.h>

#include "arbel.h"

struct arbel_dbrec_page {
	DECLARE_BITMAP(claimed, ARBEL_DBRECS_PER_PAGE);
	struct ib_umem *umem;	/* a process's page */
	struct weft_buf buf;	/* or the kernel's */
};

int arbel_uar_create(struct arbel_dev *dev, struct arbel_uar *uar)
{
	mutex_init(&uar->lock);
	return weft_table_reserve(&dev->uars, &uar->number);
}

void arbel_uar_destroy(struct arbel_dev *dev, struct arbel_uar *uar)
{
	WARN_ON(memchr_inv(uar->pages, 0, sizeof(uar->pages)));
	weft_table_release(&dev->uars, uar->number);
}

static u64 arbel_page_icm(struct arbel_dev *dev, struct arbel_uar *uar, u32 position)
{
	return dev->icm[ARBEL_ICM_UARC].base + (u64)uar->number * ARBEL_UARC_SIZE +
	       position * ARBEL_PAGE_SIZE;
}

static int arbel_page_pin(struct arbel_dev *dev, struct arbel_dbrec_page *page, u64 address,
			  u64 icm)
{
	struct arbel_map_entry entry = { .icm = cpu_to_be64(icm) };
	int err;

	/* The device only reads it, but a page pinned read-only could be copied on write. */
	page->umem = ib_umem_get_va(&dev->ibdev, address, ARBEL_PAGE_SIZE, IB_ACCESS_LOCAL_WRITE);
	if (IS_ERR(page->umem))
		return PTR_ERR(page->umem);

	entry.dma_size = cpu_to_be64(sg_dma_address(page->umem->sgt_append.sgt.sgl) +
				     ib_umem_offset(page->umem));
	err = arbel_cmd(dev, ARBEL_CMD(MAP_ICM, .in_modifier = 1, ARBEL_IN(&entry)));
	if (err)
		ib_umem_release(page->umem);
	return err;
}

static int arbel_page_create(struct arbel_dev *dev, struct arbel_uar *uar, u32 position,
			     u64 address)
{
	struct arbel_dbrec_page *page = kzalloc_obj(*page);
	u64 icm = arbel_page_icm(dev, uar, position);
	int err;

	if (!page)
		return -ENOMEM;
	if (uar == &dev->uar)
		err = arbel_map_memory(dev, ARBEL_CMD_MAP_ICM, &page->buf, ARBEL_PAGE_SIZE, icm);
	else
		err = arbel_page_pin(dev, page, address, icm);
	if (err) {
		kfree(page);
		return err;
	}
	uar->pages[position] = page;
	return 0;
}

static void arbel_page_destroy(struct arbel_dev *dev, struct arbel_uar *uar, u32 position)
{
	struct arbel_dbrec_page *page = uar->pages[position];

	arbel_cmd_release(dev, ARBEL_CMD(UNMAP_ICM, .in_param = arbel_page_icm(dev, uar, position),
					 .in_modifier = 1));
	ib_umem_release(page->umem);
	weft_buf_free(&page->buf, &dev->pdev->dev);
	kfree(page);
	uar->pages[position] = NULL;
}

/*
 * Records grow from both ends of the table towards the middle, and the device
 * may scan them from the ends. So a page is given up only when it leaves no hole.
 */
static void arbel_pages_trim(struct arbel_dev *dev, struct arbel_uar *uar, bool top)
{
	u32 depth = ARBEL_DBREC_PAGES / 2;

	while (depth--) {
		u32 position = top ? ARBEL_DBREC_PAGES - 1 - depth : depth;
		struct arbel_dbrec_page *page = uar->pages[position];

		if (!page)
			continue;
		if (!bitmap_empty(page->claimed, ARBEL_DBRECS_PER_PAGE))
			break;
		arbel_page_destroy(dev, uar, position);
	}
}

/**
 * arbel_db_claim() - claim a record, and let the device see its page
 * @dev: maps the page, if this is its first record
 * @uar: the records' owner
 * @db: receives the record
 * @index: its place in the UAR's table, straight from userspace
 * @address: the process's page that holds it, likewise; 0 for the kernel's UAR
 *
 * Return: 0, -EINVAL for a record that the caller may not have, or another errno.
 */
int arbel_db_claim(struct arbel_dev *dev, struct arbel_uar *uar, struct arbel_db *db, u32 index,
		   u64 address)
{
	u32 slot = index % ARBEL_DBRECS_PER_PAGE;
	struct arbel_dbrec_page *page;
	u32 position;
	int err = 0;

	if (index >= ARBEL_DBRECS || !IS_ALIGNED(address, ARBEL_PAGE_SIZE)) {
		ibdev_dbg(&dev->ibdev,
			  "doorbell record %u is out of range, or its page is unaligned\n", index);
		return -EINVAL;
	}
	position = array_index_nospec(index / ARBEL_DBRECS_PER_PAGE, ARBEL_DBREC_PAGES);

	mutex_lock(&uar->lock);
	if (!uar->pages[position]) {
		err = arbel_page_create(dev, uar, position, address);
		if (err)
			goto out;
	}
	page = uar->pages[position];
	if ((page->umem && page->umem->address != address) || test_bit(slot, page->claimed)) {
		ibdev_dbg(&dev->ibdev, "doorbell record %u is in use, or is in another page\n",
			  index);
		err = -EINVAL;
		goto out;
	}

	__set_bit(slot, page->claimed);
	db->index = index;
	db->record = page->umem ? NULL : weft_buf_at(&page->buf, slot * sizeof(*db->record));
out:
	mutex_unlock(&uar->lock);
	return err;
}

/* Turns a record's distance from one end of the table into its index, and back. */
static u32 arbel_db_mirror(u32 value, bool top)
{
	return top ? ARBEL_DBRECS - 1 - value : value;
}

/* Allocates a record for the kernel's queue number @queue. */
int arbel_db_alloc(struct arbel_dev *dev, struct arbel_db *db, enum arbel_dbrec_type type,
		   u32 queue)
{
	bool top = type != ARBEL_DBREC_CQ_ARM && type != ARBEL_DBREC_SQ;
	int id, err;

	id = ida_alloc_max(&dev->dbrec_ids[top], ARBEL_DBRECS / 2 - 1, GFP_KERNEL);
	if (id < 0) {
		ibdev_dbg(&dev->ibdev, "no free doorbell record\n");
		return -ENOMEM;
	}
	err = arbel_db_claim(dev, &dev->uar, db, arbel_db_mirror(id, top), 0);
	if (err) {
		ida_free(&dev->dbrec_ids[top], id);
		return err;
	}

	db->record->queue = cpu_to_be32(FIELD_PREP(ARBEL_DBREC_NUMBER, queue) |
					FIELD_PREP(ARBEL_DBREC_TYPE, type));
	return 0;
}

/* Undoes arbel_db_claim() or arbel_db_alloc(), once the device is done with the queue. */
void arbel_db_release(struct arbel_dev *dev, struct arbel_uar *uar, struct arbel_db *db)
{
	bool top = db->index >= ARBEL_DBRECS / 2;

	if (db->record)
		*db->record = (struct arbel_dbrec){};

	mutex_lock(&uar->lock);
	__clear_bit(db->index % ARBEL_DBRECS_PER_PAGE,
		    uar->pages[db->index / ARBEL_DBRECS_PER_PAGE]->claimed);
	arbel_pages_trim(dev, uar, top);
	mutex_unlock(&uar->lock);

	if (db->record)
		ida_free(&dev->dbrec_ids[top], arbel_db_mirror(db->index, top));
}
