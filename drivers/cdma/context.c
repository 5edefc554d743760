// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * User contexts, the doorbell pages that they map, and protection domains.
 */
#include "verbs.h"

/* A context's own arm page is at offset 0, and its QPs' pages are entries after that. */
#define CDMA_FIRST_ENTRY	1

int cdma_alloc_ucontext(struct ib_ucontext *ibcontext, struct ib_udata *udata)
{
	struct cdma_dev *dev = to_cdma_dev(ibcontext->device);
	const struct cdma_caps *caps = &dev->caps;
	struct cdma_context_response response = {
		.features = caps->direct_sqe ? CDMA_UVERBS_DIRECT_SQE : 0,
		.cqe_size = caps->cqe_size,
		.max_cqes = caps->max_cqes,
		.max_blocks = caps->max_blocks,
		.max_sges = caps->sges,
		.max_read_sges = ibcontext->device->attrs.max_sge_rd,
	};
	int err;

	if (cdma_failed(dev)) {
		ibdev_dbg(&dev->ibdev, "no new context: the device has failed\n");
		return -EIO;
	}
	err = ib_is_udata_in_empty(udata);
	if (err)
		return err;
	err = ib_respond_udata(udata, response);
	if (err)
		return err;
	return weft_table_reserve(&dev->arm_pages, &to_cdma_context(ibcontext)->arm_page);
}

/* The core has revoked or outlived every mapping of the page by now. */
void cdma_dealloc_ucontext(struct ib_ucontext *ibcontext)
{
	weft_table_release(&to_cdma_dev(ibcontext->device)->arm_pages,
			   to_cdma_context(ibcontext)->arm_page);
}

/* rdma_user_mmap_entry_remove() undoes this. */
struct cdma_doorbell *cdma_doorbell_create(struct ib_ucontext *ibcontext)
{
	struct cdma_dev *dev = to_cdma_dev(ibcontext->device);
	struct cdma_doorbell *doorbell = kzalloc_obj(*doorbell);
	int err;

	if (!doorbell)
		return ERR_PTR(-ENOMEM);
	err = weft_table_reserve(&dev->jfs_pages, &doorbell->page);
	if (err)
		goto err_free;
	err = rdma_user_mmap_entry_insert_range(ibcontext, &doorbell->entry, PAGE_SIZE,
						CDMA_FIRST_ENTRY, U32_MAX);
	if (err)
		goto err_release_page;
	return doorbell;

err_release_page:
	weft_table_release(&dev->jfs_pages, doorbell->page);
err_free:
	kfree(doorbell);
	return ERR_PTR(err);
}

void cdma_mmap_free(struct rdma_user_mmap_entry *entry)
{
	struct cdma_doorbell *doorbell = container_of(entry, struct cdma_doorbell, entry);

	weft_table_release(&to_cdma_dev(entry->ucontext->device)->jfs_pages, doorbell->page);
	kfree(doorbell);
}

static int cdma_map_page(struct ib_ucontext *ibcontext, struct vm_area_struct *vma, int bar,
			 u32 page, struct rdma_user_mmap_entry *entry)
{
	return rdma_user_mmap_io(ibcontext, vma,
				 cdma_doorbell_pfn(to_cdma_dev(ibcontext->device), bar, page),
				 PAGE_SIZE, pgprot_noncached(vma->vm_page_prot), entry);
}

int cdma_mmap(struct ib_ucontext *ibcontext, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry;
	int err;

	if (vma->vm_pgoff < CDMA_FIRST_ENTRY)
		return cdma_map_page(ibcontext, vma, CDMA_BAR_ARM,
				     to_cdma_context(ibcontext)->arm_page, NULL);

	entry = rdma_user_mmap_entry_get(ibcontext, vma);
	if (!entry) {
		ibdev_dbg(ibcontext->device, "nothing to map at page offset %#lx\n", vma->vm_pgoff);
		return -EINVAL;
	}
	err = cdma_map_page(ibcontext, vma, CDMA_BAR_JFS,
			    container_of(entry, struct cdma_doorbell, entry)->page, entry);
	rdma_user_mmap_entry_put(entry);
	return err;
}

/* The device has no record of a domain: it only compares the numbers in other objects. */
int cdma_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	int err;

	err = ib_no_udata_io(udata);
	if (err)
		return err;
	return weft_table_reserve(&to_cdma_dev(ibpd->device)->domains, &to_cdma_pd(ibpd)->domain);
}

int cdma_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	weft_table_release(&to_cdma_dev(ibpd->device)->domains, to_cdma_pd(ibpd)->domain);
	return 0;
}
