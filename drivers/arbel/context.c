// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * User contexts, their doorbell page, and protection domains.
 */
#include <rdma/mthca-abi.h>

#include "verbs.h"

int arbel_alloc_ucontext(struct ib_ucontext *ibcontext, struct ib_udata *udata)
{
	struct arbel_context *context = to_arbel_context(ibcontext);
	struct arbel_dev *dev = to_arbel_dev(ibcontext->device);
	struct mthca_alloc_ucontext_resp response = {
		.qp_tab_size = dev->icm[ARBEL_ICM_QPC].entries,
		.uarc_size = ARBEL_UARC_SIZE,
	};
	int err;

	if (weft_device_failed(&dev->wdev)) {
		ibdev_dbg(&dev->ibdev, "no new context: the device has failed\n");
		return -EIO;
	}

	xa_init(&context->queue_mrs);
	err = ib_respond_udata(udata, response);
	if (err)
		return err;
	return arbel_uar_create(dev, &context->uar);
}

void arbel_dealloc_ucontext(struct ib_ucontext *ibcontext)
{
	struct arbel_context *context = to_arbel_context(ibcontext);

	WARN_ON(!xa_empty(&context->queue_mrs));
	arbel_uar_destroy(to_arbel_dev(ibcontext->device), &context->uar);
}

/* The ABI has one mapping: the context's own doorbell page, at offset 0. */
int arbel_mmap(struct ib_ucontext *ibcontext, struct vm_area_struct *vma)
{
	struct arbel_dev *dev = to_arbel_dev(ibcontext->device);
	unsigned long pfn = PHYS_PFN(pci_resource_start(dev->pdev, ARBEL_BAR_UAR)) +
			    to_arbel_context(ibcontext)->uar.number;

	if (vma->vm_pgoff) {
		ibdev_dbg(&dev->ibdev, "nothing to map at page offset %#lx\n", vma->vm_pgoff);
		return -EINVAL;
	}
	return rdma_user_mmap_io(ibcontext, vma, pfn, PAGE_SIZE,
				 pgprot_noncached(vma->vm_page_prot), NULL);
}

int arbel_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct arbel_dev *dev = to_arbel_dev(ibpd->device);
	struct arbel_pd *pd = to_arbel_pd(ibpd);
	struct mthca_alloc_pd_resp response = {};
	int err;

	err = weft_table_reserve(&dev->pds, &pd->number);
	if (err || !udata)
		return err;

	response.pdn = pd->number;
	err = ib_respond_udata(udata, response);
	if (err)
		weft_table_release(&dev->pds, pd->number);
	return err;
}

int arbel_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	weft_table_release(&to_arbel_dev(ibpd->device)->pds, to_arbel_pd(ibpd)->number);
	return 0;
}
