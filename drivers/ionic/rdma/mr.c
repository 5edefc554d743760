// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Memory regions and windows, which share the keys.
 */
#include <linux/random.h>
#include <linux/sizes.h>
#include <rdma/ib_umem.h>

#include "verbs.h"

/* Keeps the list within what dma_alloc_coherent() finds on any machine. */
#define IONIC_MAX_FAST_REG_PAGES	(SZ_512K / sizeof(__le64))

#define IONIC_REMOTE_ACCESS \
	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)

/* With the largest pages. */
u64 ionic_max_mr_size(const struct ionic_rdma *rdma)
{
	u64 size;

	if (check_shl_overflow(rdma->limits.mr_pages, __fls(rdma->limits.page_sizes), &size))
		return U64_MAX;
	return size;
}

u32 ionic_max_fast_reg_pages(const struct ionic_rdma *rdma)
{
	return min_t(u32, rdma->limits.mr_pages, IONIC_MAX_FAST_REG_PAGES);
}

/* Chooses a key, and makes the region or window that @body otherwise describes. */
static int ionic_key_create(struct ib_pd *ibpd, struct ionic_admin_create_mr *body, u32 *key)
{
	struct ionic_rdma *rdma = to_ionic_rdma(ibpd->device);
	u32 index;
	int err;

	err = weft_table_reserve(&rdma->keys, &index);
	if (err)
		return err;
	/* A peer that knows one key should not know the next. */
	*key = FIELD_PREP(IONIC_KEY_INDEX, index) | get_random_u8();
	body->key = cpu_to_le32(*key);
	body->pd = cpu_to_le32(to_ionic_pd(ibpd)->number);
	body->pages.table = cpu_to_le32(IONIC_NO_TABLE);

	err = ionic_admin_cmd(rdma, IONIC_COMMAND(CREATE_MR, *body));
	if (err)
		weft_table_release(&rdma->keys, index);
	return err;
}

static void ionic_key_release(struct ionic_rdma *rdma, u32 key)
{
	weft_table_release(&rdma->keys, FIELD_GET(IONIC_KEY_INDEX, key));
}

static struct ib_mr *ionic_mr_with_keys(struct ionic_mr *mr)
{
	mr->ibmr.lkey = mr->key;
	mr->ibmr.rkey = mr->key;
	return &mr->ibmr;
}

static void ionic_mr_free(struct ionic_rdma *rdma, struct ionic_mr *mr)
{
	ionic_pages_free(rdma, &mr->pages);
	ib_umem_release(mr->umem);
	kfree(mr);
}

/* The device has one such key, whose rights are those of the QP that meets it. */
struct ib_mr *ionic_get_dma_mr(struct ib_pd *ibpd, int access)
{
	struct ionic_mr *mr;

	if ((access & IONIC_REMOTE_ACCESS) && !(ibpd->flags & IB_PD_UNSAFE_GLOBAL_RKEY))
		return ERR_PTR(-EOPNOTSUPP);
	mr = kzalloc_obj(*mr);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->key = IONIC_DMA_KEY;
	return ionic_mr_with_keys(mr);
}

static int ionic_cmd_create_mr(struct ib_pd *ibpd, struct ionic_mr *mr, u64 iova, int access)
{
	struct ionic_rdma *rdma = to_ionic_rdma(ibpd->device);
	unsigned long page_size = ib_umem_find_best_pgsz(mr->umem, rdma->limits.page_sizes, iova);
	struct ionic_admin_create_mr body = {
		.iova = cpu_to_le64(iova),
		.length = cpu_to_le64(mr->umem->length),
		.flags = cpu_to_le16(ionic_mr_rights(access)),
	};
	struct ionic_pages pages;
	int err;

	if (!page_size)
		return -EINVAL;
	err = ionic_pages_of_umem(rdma, &pages, mr->umem, __ffs(page_size));
	if (err)
		return err;
	body.pages = ionic_pages_describe(&pages, iova);
	body.page_shift = pages.shift;

	err = ionic_key_create(ibpd, &body, &mr->key);
	ionic_pages_free(rdma, &pages);
	return err;
}

/* Takes over @umem, even if it fails. */
static struct ib_mr *ionic_mr_of_umem(struct ib_pd *ibpd, struct ib_umem *umem, u64 iova,
				      int access)
{
	struct ionic_mr *mr = kzalloc_obj(*mr);
	int err;

	if (!mr) {
		ib_umem_release(umem);
		return ERR_PTR(-ENOMEM);
	}
	mr->umem = umem;
	err = ionic_cmd_create_mr(ibpd, mr, iova, access);
	if (err) {
		ionic_mr_free(to_ionic_rdma(ibpd->device), mr);
		return ERR_PTR(err);
	}
	return ionic_mr_with_keys(mr);
}

struct ib_mr *ionic_reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length, u64 iova, int access,
				struct ib_dmah *dmah, struct ib_udata *udata)
{
	struct ib_umem *umem;
	int err;

	err = ib_no_udata_io(udata);
	if (err)
		return ERR_PTR(err);
	err = weft_check_reg_mr(ibpd->device, length, iova, access & ~IB_ZERO_BASED, dmah);
	if (err)
		return ERR_PTR(err);
	umem = ib_umem_get_va(ibpd->device, start, length, access);
	return IS_ERR(umem) ? ERR_CAST(umem) : ionic_mr_of_umem(ibpd, umem, iova, access);
}

struct ib_mr *ionic_reg_user_mr_dmabuf(struct ib_pd *ibpd, u64 offset, u64 length, u64 iova, int fd,
				       int access, struct ib_dmah *dmah,
				       struct uverbs_attr_bundle *attrs)
{
	int err = weft_check_reg_mr(ibpd->device, length, iova, access & ~IB_ZERO_BASED, dmah);
	struct ib_umem_dmabuf *dmabuf;

	if (err)
		return ERR_PTR(err);
	dmabuf = ib_umem_dmabuf_get_pinned(ibpd->device, offset, length, fd, access);
	return IS_ERR(dmabuf) ? ERR_CAST(dmabuf) :
				ionic_mr_of_umem(ibpd, &dmabuf->umem, iova, access);
}

struct ib_mr *ionic_alloc_mr(struct ib_pd *ibpd, enum ib_mr_type type, u32 max_pages)
{
	struct ionic_rdma *rdma = to_ionic_rdma(ibpd->device);
	struct ionic_admin_create_mr body = {
		.flags = cpu_to_le16(IONIC_MR_OWN_TAG | IONIC_MR_INVALIDATES),
	};
	struct ionic_mr *mr;
	int err;

	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(-EOPNOTSUPP);
	if (max_pages > ionic_max_fast_reg_pages(rdma))
		return ERR_PTR(-EINVAL);

	mr = kzalloc_obj(*mr);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	err = ionic_pages_alloc(rdma, &mr->pages, max_pages) ?:
	      ionic_key_create(ibpd, &body, &mr->key);
	if (err) {
		ionic_mr_free(rdma, mr);
		return ERR_PTR(err);
	}
	return ionic_mr_with_keys(mr);
}

static int ionic_mr_add_page(struct ib_mr *ibmr, u64 address)
{
	struct ionic_pages *pages = &to_ionic_mr(ibmr)->pages;

	if (unlikely(pages->count == pages->capacity))
		return -ENOMEM;
	pages->addresses[pages->count++] = cpu_to_le64(address);
	return 0;
}

int ionic_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int count, unsigned int *offset)
{
	struct ionic_pages *pages = &to_ionic_mr(ibmr)->pages;

	pages->count = 0;
	if (unlikely(!is_power_of_2(ibmr->page_size) ||
		     !(ibmr->page_size & to_ionic_rdma(ibmr->device)->limits.page_sizes)))
		return -EINVAL;
	pages->shift = __ffs(ibmr->page_size);
	return ib_sg_to_pages(ibmr, sg, count, offset, ionic_mr_add_page);
}

/* The device keeps a region that a window is bound to, which is no fault of its own. */
static bool ionic_cmd_destroy_user_mr(struct ionic_rdma *rdma, struct ionic_mr *mr)
{
	const struct ionic_admin_destroy body = { cpu_to_le32(mr->key) };

	return !ionic_admin_cmd(rdma, IONIC_COMMAND(DESTROY_MR, body)) || ionic_rdma_failed(rdma);
}

int ionic_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct ionic_rdma *rdma = to_ionic_rdma(ibmr->device);
	struct ionic_mr *mr = to_ionic_mr(ibmr);

	if (mr->key != IONIC_DMA_KEY) {
		if (!mr->umem)
			ionic_admin_release(rdma, IONIC_ADMIN_DESTROY_MR, mr->key, false);
		else if (!ionic_cmd_destroy_user_mr(rdma, mr))
			return -EBUSY;
		ionic_key_release(rdma, mr->key);
	}
	ionic_mr_free(rdma, mr);
	return 0;
}

int ionic_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct ionic_admin_create_mr body = {
		.flags = cpu_to_le16(IONIC_MR_WINDOW | IONIC_MR_OWN_TAG |
				     (ibmw->type == IB_MW_TYPE_2 ? IONIC_MR_INVALIDATES : 0)),
	};
	struct ionic_mw *mw = to_ionic_mw(ibmw);
	int err;

	err = ib_no_udata_io(udata) ?: ionic_key_create(ibmw->pd, &body, &mw->key);
	ibmw->rkey = mw->key;
	return err;
}

int ionic_dealloc_mw(struct ib_mw *ibmw)
{
	struct ionic_rdma *rdma = to_ionic_rdma(ibmw->device);
	u32 key = to_ionic_mw(ibmw)->key;

	ionic_admin_release(rdma, IONIC_ADMIN_DESTROY_MR, key, false);
	ionic_key_release(rdma, key);
	return 0;
}
