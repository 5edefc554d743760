// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A context's mappings. An offset names a region of the file's own context, so
 * there is no way to name another's.
 *
 * Pages are entered by faults, inside the group's SRCU. Entering them in mmap()
 * would escape a removal that runs before the new area is linked to the file.
 */
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "internal.h"

#define HFI_REGISTERS_SIZE	(2 * PAGE_SIZE)
#define HFI_REGION_OF(pgoff)	((pgoff) >> (HFI_REGION_SHIFT - PAGE_SHIFT))
#define HFI_OFFSET_OF(pgoff)	(((pgoff) << PAGE_SHIFT) & (BIT(HFI_REGION_SHIFT) - 1))

/* The shared regions lie in one allocation, in the order of their numbers. */
static size_t hfi_shared_start(const struct hfi_group *group, unsigned int region)
{
	size_t size = 0;

	if (region > HFI_REGION_SHARED_REGISTERS)
		size += PAGE_SIZE;
	if (region > HFI_REGION_SHARED_HEADERS)
		size += HFI_HDRQ_SIZE;
	if (region > HFI_REGION_SHARED_EAGER)
		size += group->eager_size;
	return size * group->sharers;
}

size_t hfi_shared_size(const struct hfi_group *group)
{
	return hfi_shared_start(group, HFI_REGION_SHARED_EAGER + 1);
}

/* Returns the region's size, which is 0 if there is no such region. */
static size_t hfi_region_limits(const struct hfi_file *file, unsigned long region,
				vm_flags_t *access)
{
	const struct hfi_group *group = file->group;

	*access = VM_READ;
	switch (region) {
	case HFI_REGION_REGISTERS:
		*access |= VM_WRITE;
		return HFI_REGISTERS_SIZE;
	case HFI_REGION_BUFFERS:
		*access = VM_WRITE;
		return (size_t)file->buffers.count * file->buffer_stride;
	case HFI_REGION_AVAILABILITY:
	case HFI_REGION_NOTICES:
		return PAGE_SIZE;
	case HFI_REGION_HEADERS:
		/* PSM asks for this when it shares. The driver never reads a user's queue. */
		if (group->sharers)
			*access |= VM_WRITE;
		return HFI_HDRQ_SIZE;
	case HFI_REGION_EAGER:
		return group->eager_size;
	case HFI_REGION_SHARED_REGISTERS ... HFI_REGION_SHARED_EAGER:
		*access |= VM_WRITE;
		return hfi_shared_start(group, region + 1) - hfi_shared_start(group, region);
	default:
		return 0;
	}
}

static phys_addr_t hfi_chip_address(const struct hfi_file *file, const struct hfi_ctxt *ctxt,
				    unsigned long region, size_t offset, pgprot_t *prot)
{
	switch (region) {
	case HFI_REGION_REGISTERS:
		*prot = pgprot_decrypted(pgprot_noncached(*prot));
		return ctxt->regs_phys + offset;
	case HFI_REGION_BUFFERS:
		*prot = pgprot_decrypted(pgprot_writecombine(*prot));
		return ctxt->buffers_phys + file->buffers.first * file->buffer_stride + offset;
	case HFI_REGION_AVAILABILITY:
		return page_to_phys(ctxt->port->dev->avail_page);
	case HFI_REGION_HEADERS:
		return page_to_phys(ctxt->hdrq_page) + offset;
	default:
		return page_to_phys(ctxt->eager[offset / HFI_EAGER_CHUNK_SIZE].page) +
		       offset % HFI_EAGER_CHUNK_SIZE;
	}
}

/* A process that has lost its adapter runs on until it looks at its notices, and is not killed. */
static phys_addr_t hfi_fault_address(const struct hfi_file *file, const struct hfi_ctxt *ctxt,
				     unsigned long region, size_t offset, pgprot_t *prot)
{
	const struct hfi_group *group = file->group;

	if (region >= HFI_REGION_SHARED_REGISTERS)
		return PFN_PHYS(vmalloc_to_pfn(group->shared + hfi_shared_start(group, region) +
					       offset));
	if (region == HFI_REGION_NOTICES)
		return virt_to_phys(&file->pages->notices);
	if (ctxt)
		return hfi_chip_address(file, ctxt, region, offset, prot);
	if (region == HFI_REGION_REGISTERS || region == HFI_REGION_BUFFERS)
		return virt_to_phys(file->pages->sink);
	return virt_to_phys(file->pages->blank);
}

static vm_fault_t hfi_user_fault(struct vm_fault *vmf)
{
	struct hfi_file *file = vmf->vma->vm_file->private_data;
	struct hfi_group *group = file->group;
	pgprot_t prot = vmf->vma->vm_page_prot;
	phys_addr_t address;
	vm_fault_t result;
	int index;

	index = srcu_read_lock(&group->srcu);
	address = hfi_fault_address(file, srcu_dereference(group->ctxt, &group->srcu),
				    HFI_REGION_OF(vmf->pgoff), HFI_OFFSET_OF(vmf->pgoff), &prot);
	result = vmf_insert_pfn_prot(vmf->vma, vmf->address, PHYS_PFN(address), prot);
	srcu_read_unlock(&group->srcu, index);
	return result;
}

static const struct vm_operations_struct hfi_user_vm_ops = {
	.fault = hfi_user_fault,
};

int hfi_user_mmap(struct file *filp, struct vm_area_struct *vma)
{
	struct hfi_file *file = filp->private_data;
	vm_flags_t access, never = VM_MAYEXEC;
	size_t size;

	if (!hfi_file_group(file) || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	size = hfi_region_limits(file, HFI_REGION_OF(vma->vm_pgoff), &access);
	if (HFI_OFFSET_OF(vma->vm_pgoff) + (vma->vm_end - vma->vm_start) > size)
		return -EINVAL;
	if (vma->vm_flags & VM_ACCESS_FLAGS & ~access)
		return -EPERM;

	if (!(access & VM_READ))
		never |= VM_MAYREAD;
	if (!(access & VM_WRITE))
		never |= VM_MAYWRITE;
	/* The faults rely on the check above, so the area must not grow. */
	vm_flags_mod(vma, VM_IO | VM_PFNMAP | VM_DONTEXPAND | VM_DONTCOPY | VM_DONTDUMP, never);
	vma->vm_ops = &hfi_user_vm_ops;
	return 0;
}
