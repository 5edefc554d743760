// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Native doorbell mappings.
 *
 * A mapping is filled when it is first touched, with whatever the file has at its offset
 * then. Removing an mmap entry is therefore only a zap. A program that rings a doorbell which
 * it no longer has is given a page of memory, where a signal would kill it without cause.
 */
#include <linux/mm.h>

#include "native.h"

int cdma_mmap_insert(struct cdma_file *file, pgoff_t offset, int bar, u32 page)
{
	void *pfn = xa_mk_value(cdma_doorbell_pfn(file->dev, bar, page));
	int err;

	mutex_lock(&file->map_lock);
	err = xa_insert(&file->pages, offset, pfn, GFP_KERNEL_ACCOUNT);
	mutex_unlock(&file->map_lock);
	return err;
}

/* On return no process reaches the page through this file. */
void cdma_mmap_remove(struct cdma_file *file, pgoff_t offset)
{
	/* The lock waits out a fault that has seen the entry and not yet mapped it. */
	mutex_lock(&file->map_lock);
	xa_erase(&file->pages, offset);
	mutex_unlock(&file->map_lock);
	/* Other files of the node lose their page at this offset too, and fault it back in. */
	unmap_mapping_range(file->mapping, (loff_t)offset << PAGE_SHIFT, PAGE_SIZE, true);
}

static vm_fault_t cdma_map_dummy(struct cdma_file *file, struct vm_fault *fault)
{
	if (!file->dummy)
		file->dummy = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	if (!file->dummy)
		return VM_FAULT_OOM;
	/* Memory must be mapped cached, as it is in the kernel. */
	return vmf_insert_pfn_prot(fault->vma, fault->address, page_to_pfn(file->dummy),
				   vm_get_page_prot(fault->vma->vm_flags));
}

static vm_fault_t cdma_fault(struct vm_fault *fault)
{
	struct cdma_file *file = fault->vma->vm_file->private_data;
	vm_fault_t result;
	void *pfn;

	mutex_lock(&file->map_lock);
	pfn = xa_load(&file->pages, fault->pgoff);
	if (pfn)
		result = vmf_insert_pfn(fault->vma, fault->address, xa_to_value(pfn));
	else
		result = cdma_map_dummy(file, fault);
	mutex_unlock(&file->map_lock);
	return result;
}

static const struct vm_operations_struct cdma_vm_ops = {
	.fault = cdma_fault,
};

int cdma_native_mmap(struct file *filp, struct vm_area_struct *vma)
{
	struct cdma_file *file = filp->private_data;
	int err = 0;

	/* Only for the error's sake: each fault looks again. */
	mutex_lock(&file->map_lock);
	if (file->disconnected)
		err = -ENODEV;
	else if (vma_pages(vma) != 1 || !(vma->vm_flags & VM_SHARED) ||
		 !xa_load(&file->pages, vma->vm_pgoff))
		err = -EINVAL;
	mutex_unlock(&file->map_lock);
	if (err)
		return err;

	vm_flags_mod(vma, VM_IO | VM_PFNMAP | VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP, 0);
	vma->vm_page_prot = pgprot_noncached(vma->vm_page_prot);
	vma->vm_ops = &cdma_vm_ops;
	return 0;
}
