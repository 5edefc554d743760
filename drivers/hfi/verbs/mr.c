// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The life of memory regions. sge.c uses them.
 */
#include <linux/mm.h>
#include <linux/random.h>
#include <rdma/ib_umem.h>

#include "device.h"

static struct hfi_mr *to_hfi_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct hfi_mr, ibmr);
}

static void hfi_mr_free(struct hfi_mr *mr)
{
	ib_umem_release(mr->umem);
	kvfree(mr->pages);
	kfree_rcu(mr, rcu);
}

static struct hfi_mr *hfi_mr_alloc(struct ib_pd *pd, size_t pages)
{
	struct hfi_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);

	if (!mr)
		return NULL;
	mr->pd = pd;
	rwlock_init(&mr->lock);
	refcount_set(&mr->refs, 1);
	init_completion(&mr->idle);
	if (!pages)
		return mr;

	mr->pages = kvmalloc_array(pages, sizeof(*mr->pages), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!mr->pages) {
		kfree(mr);
		return NULL;
	}
	return mr;
}

/* Gives @mr its key, or frees it. Indexes go round, so that a stale key finds nothing for long. */
static struct ib_mr *hfi_mr_publish(struct hfi_mr *mr, bool valid)
{
	struct hfi_ibdev *ib = to_hfi_ibdev(mr->pd->device);
	u32 index;

	/* Index 0 is that of the kernel's local DMA key. */
	if (xa_alloc_cyclic(&ib->mrs, &index, mr, XA_LIMIT(1, HFI_MAX_MRS), &ib->next_mr,
			    GFP_KERNEL) < 0) {
		hfi_mr_free(mr);
		return ERR_PTR(-ENOMEM);
	}
	mr->ibmr.lkey = index << BITS_PER_BYTE | get_random_u8();
	mr->ibmr.rkey = mr->ibmr.lkey;

	write_lock_irq(&mr->lock);
	mr->key = mr->ibmr.lkey;
	mr->valid = valid;
	write_unlock_irq(&mr->lock);
	return &mr->ibmr;
}

static struct ib_mr *hfi_get_dma_mr(struct ib_pd *pd, int access)
{
	struct hfi_mr *mr = hfi_mr_alloc(pd, 0);

	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->access = access;
	mr->length = U64_MAX;
	return hfi_mr_publish(mr, true);
}

static struct ib_mr *hfi_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				     struct ib_dmah *dmah, struct ib_udata *udata)
{
	struct sg_page_iter iter;
	struct ib_umem *umem;
	struct hfi_mr *mr;
	size_t count = 0;
	int err;

	err = weft_check_reg_mr(pd->device, length, iova, access, dmah);
	if (err)
		return ERR_PTR(err);
	umem = ib_umem_get_va(pd->device, start, length, access);
	if (IS_ERR(umem))
		return ERR_CAST(umem);
	mr = hfi_mr_alloc(pd, ib_umem_num_pages(umem));
	if (!mr) {
		ib_umem_release(umem);
		return ERR_PTR(-ENOMEM);
	}

	mr->umem = umem;
	mr->access = access;
	mr->iova = iova;
	mr->length = length;
	mr->offset = ib_umem_offset(umem);
	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0)
		mr->pages[count++] = page_address(sg_page_iter_page(&iter));
	return hfi_mr_publish(mr, true);
}

/* Consumers map a region while its old key is still valid, so it has two lists of pages. */
static struct ib_mr *hfi_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 pages)
{
	struct hfi_mr *mr;

	if (type != IB_MR_TYPE_MEM_REG || !pages ||
	    pages > pd->device->attrs.max_fast_reg_page_list_len) {
		ibdev_dbg(pd->device, "no MR can have type %d and %u pages\n", type, pages);
		return ERR_PTR(-EINVAL);
	}
	mr = hfi_mr_alloc(pd, 2 * pages);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->mapped.pages = mr->pages + pages;
	mr->mapped.max = pages;
	return hfi_mr_publish(mr, false);
}

static int hfi_mr_add_page(struct ib_mr *ibmr, u64 address)
{
	struct hfi_mr *mr = to_hfi_mr(ibmr);

	if (mr->mapped.count == mr->mapped.max)
		return -ENOMEM;
	/* The device is registered without DMA, so this is the kernel's address. */
	mr->mapped.pages[mr->mapped.count++] = (void *)(uintptr_t)address;
	return 0;
}

static int hfi_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int nents,
			 unsigned int *offset)
{
	struct hfi_mr *mr = to_hfi_mr(ibmr);
	int mapped;

	if (ibmr->page_size != PAGE_SIZE) {
		ibdev_dbg(ibmr->device, "unsupported page size %u\n", ibmr->page_size);
		return -EINVAL;
	}
	mr->mapped.count = 0;
	mapped = ib_sg_to_pages(ibmr, sg, nents, offset, hfi_mr_add_page);
	mr->mapped.offset = offset_in_page(ibmr->iova);
	return mapped;
}

/* Carries out %IB_WR_REG_MR, under a QP's lock. */
bool hfi_mr_register(const struct ib_pd *pd, u32 key, u64 iova, u64 length, int access)
{
	struct hfi_mr *mr = hfi_mr_find(pd, key);
	bool possible;

	if (!mr)
		return false;
	write_lock(&mr->lock);
	possible = !mr->valid && mr->mapped.max &&
		   mr->mapped.offset + length <= (u64)mr->mapped.count * PAGE_SIZE;
	if (possible) {
		memcpy(mr->pages, mr->mapped.pages, mr->mapped.count * sizeof(*mr->pages));
		mr->offset = mr->mapped.offset;
		mr->iova = iova;
		mr->length = length;
		mr->access = access;
		mr->key = key;
		mr->valid = true;
	}
	write_unlock(&mr->lock);
	return possible;
}

/* Under a QP's lock. Nothing could make any but a region for fast registration valid again. */
bool hfi_mr_invalidate(const struct ib_pd *pd, u32 key)
{
	struct hfi_mr *mr = hfi_mr_find(pd, key);
	bool possible;

	if (!mr)
		return false;
	write_lock(&mr->lock);
	possible = mr->mapped.max && mr->key == key;
	if (possible)
		mr->valid = false;
	write_unlock(&mr->lock);
	return possible;
}

/* Waits only for the chip to read packets that are queued already, and never for a peer. */
static int hfi_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct hfi_mr *mr = to_hfi_mr(ibmr);

	write_lock_irq(&mr->lock);
	mr->valid = false;
	mr->mapped.max = 0;
	write_unlock_irq(&mr->lock);
	xa_erase(&to_hfi_ibdev(mr->pd->device)->mrs, mr->key >> BITS_PER_BYTE);

	if (!refcount_dec_and_test(&mr->refs))
		wait_for_completion(&mr->idle);
	hfi_mr_free(mr);
	return 0;
}

WEFT_ADAPT_REG_USER_MR(hfi_reg_user_mr)

const struct ib_device_ops hfi_mr_ops = {
	.get_dma_mr = hfi_get_dma_mr,
	.reg_user_mr = WEFT_ADAPTED(hfi_reg_user_mr),
	.alloc_mr = hfi_alloc_mr,
	.map_mr_sg = hfi_map_mr_sg,
	.dereg_mr = hfi_dereg_mr,
};
