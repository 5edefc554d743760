// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * User contexts, their doorbell page, and protection domains.
 */
#include "verbs.h"

static void ionic_describe_express(const struct ionic_cmb *cmb,
				   struct ionic_context_response *response)
{
	enum ionic_cmb_view view;

	for (view = IONIC_CMB_EXPRESS_64; view < IONIC_NUM_CMB_VIEWS; view++)
		if (cmb->views[view])
			response->express_strides |= BIT(view - IONIC_CMB_EXPRESS_64);
	if (cmb->express_send)
		response->express_queues |= IONIC_EXPRESS_SQ;
	if (cmb->express_recv)
		response->express_queues |= IONIC_EXPRESS_RQ;
}

int ionic_alloc_ucontext(struct ib_ucontext *ibcontext, struct ib_udata *udata)
{
	struct ionic_rdma *rdma = to_ionic_rdma(ibcontext->device);
	const struct ionic_rdma_identity *identity = ionic_identity(rdma);
	struct ionic_context_response response = {
		.page_shift = PAGE_SHIFT,
		.version = rdma->limits.version,
		.qp_opcodes = identity->qp_opcodes,
		.admin_opcodes = identity->admin_opcodes,
		.sq_qtype = identity->sq.qtype,
		.rq_qtype = identity->rq.qtype,
		.cq_qtype = identity->cq.qtype,
		.admin_qtype = identity->aq.qtype,
		.max_stride_shift = rdma->limits.max_stride_shift,
		.max_spec_sges = rdma->limits.sges,
		.pipes = rdma->limits.pipes,
	};
	struct ionic_context_request request;

	if (ionic_rdma_failed(rdma))
		return -EIO;

	ionic_describe_express(&rdma->dev->cmb, &response);
	if (rdma->dev->clock_page)
		response.clock_offset = PFN_PHYS(IONIC_MMAP_CLOCK);
	/* The ABI has never asked for zeroes in the reserved words, so they are not checked. */
	return ib_copy_validate_udata_in(udata, request, reserved) ?:
	       ib_respond_udata(udata, response) ?:
	       weft_table_reserve(&rdma->doorbell_pages,
				  &to_ionic_context(ibcontext)->doorbell_page);
}

/* The core has revoked or outlived every mapping of the page by now. */
void ionic_dealloc_ucontext(struct ib_ucontext *ibcontext)
{
	weft_table_release(&to_ionic_rdma(ibcontext->device)->doorbell_pages,
			   to_ionic_context(ibcontext)->doorbell_page);
}

/* Every context shares the page, so none may write to it, even by way of mprotect(). */
static int ionic_mmap_clock(struct ionic_dev *dev, struct vm_area_struct *vma)
{
	if (!dev->clock_page || vma_pages(vma) != 1)
		return -EINVAL;
	if (vma->vm_flags & (VM_WRITE | VM_EXEC))
		return -EPERM;
	vm_flags_mod(vma, VM_DONTEXPAND, VM_MAYWRITE | VM_MAYEXEC);
	return vm_insert_page(vma, vma->vm_start, dev->clock_page);
}

int ionic_mmap(struct ib_ucontext *ibcontext, struct vm_area_struct *vma)
{
	struct ionic_dev *dev = to_ionic_rdma(ibcontext->device)->dev;
	unsigned long pfn = PHYS_PFN(dev->doorbells_phys) +
			    to_ionic_context(ibcontext)->doorbell_page;

	if (vma->vm_pgoff == IONIC_MMAP_CLOCK)
		return ionic_mmap_clock(dev, vma);
	if (vma->vm_pgoff >= IONIC_MMAP_FIRST_CMB)
		return ionic_cmb_mmap(ibcontext, vma);
	return rdma_user_mmap_io(ibcontext, vma, pfn, PAGE_SIZE,
				 pgprot_noncached(vma->vm_page_prot), NULL);
}

/* The device has no record of a domain: it only compares the numbers in other objects. */
int ionic_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	return ib_no_udata_io(udata) ?:
	       weft_table_reserve(&to_ionic_rdma(ibpd->device)->pds, &to_ionic_pd(ibpd)->number);
}

int ionic_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	weft_table_release(&to_ionic_rdma(ibpd->device)->pds, to_ionic_pd(ibpd)->number);
	return 0;
}
