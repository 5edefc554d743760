// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The work requests that change a key, with the checks of InfiniBand's memory management
 * extensions. Each returns false, and changes nothing, if it may not.
 */
#include "models/ionic/rdma.h"

#define MR_KIND (IONIC_MR_WINDOW | IONIC_MR_INVALIDATES)
#define REMOTE_CHANGES (IONIC_MR_REMOTE_WRITE | IONIC_MR_REMOTE_ATOMIC)
#define WINDOW_RIGHTS (REMOTE_CHANGES | IONIC_MR_REMOTE_READ | IONIC_MR_ZERO_BASED)

static void grant(struct rdma_mr *mr, u8 tag, u16 rights, u64 iova, u64 length)
{
	mr->key = (mr->key & IONIC_KEY_INDEX) | tag;
	mr->flags = (mr->flags & ~IONIC_MR_RIGHTS) | rights;
	mr->iova = iova;
	mr->length = length;
	mr->valid = length;
}

/* A peer may change only what the owner may. */
static bool rights_agree(u16 remote, u16 local)
{
	return !(remote & REMOTE_CHANGES) || local & IONIC_MR_LOCAL_WRITE;
}

/* The request holds bus addresses, so it is the kernel's alone. */
bool rdma_key_register(struct rdma_qp *qp, const struct ionic_wqe *wqe)
{
	struct rdma_mr *mr = rdma_mr_indexed(qp, be32toh(wqe->key));
	const struct ionic_wqe_register *reg = &wqe->reg;
	u16 rights = be16toh(reg->rights) & IONIC_MR_RIGHTS;
	u32 count = be32toh(reg->page_count);
	struct ionic_rdma *rdma = qp->object.rdma;
	const char *error;

	if (!(qp->flags & IONIC_QP_PRIVILEGED) || !mr || mr->valid ||
	    (mr->flags & MR_KIND) != IONIC_MR_INVALIDATES || !rights_agree(rights, rights) ||
	    !reg->length || !rdma_pages_fit(rdma, count))
		return false;

	error = rdma_pages_load(rdma, &mr->pages, be64toh(reg->pages), count, reg->page_shift,
				be64toh(reg->offset), be64toh(reg->length));
	if (error)
		return refuse(rdma->ionic, false, "page-table", "that of MR %#x %s",
			      mr->object.number, error);
	grant(mr, wqe->new_tag, rights, be64toh(reg->iova), be64toh(reg->length));
	return true;
}

/* Returns the region that a window may be bound to as asked, or NULL. */
static struct rdma_mr *bindable(struct rdma_qp *qp, const struct ionic_wqe_bind *bind, u64 *offset)
{
	struct rdma_mr *region = rdma_mr_indexed(qp, be32toh(bind->region));

	if (!region || !region->valid || region->key != be32toh(bind->region) ||
	    (region->flags & (IONIC_MR_WINDOW | IONIC_MR_ZERO_BASED | IONIC_MR_BIND)) !=
		    IONIC_MR_BIND ||
	    !rights_agree(be16toh(bind->flags), region->flags) ||
	    !rdma_mr_covers(region, be64toh(bind->address), be64toh(bind->length), offset))
		return NULL;
	return region;
}

bool rdma_key_bind(struct rdma_qp *qp, const struct ionic_wqe *wqe)
{
	struct rdma_mr *window = rdma_mr_indexed(qp, be32toh(wqe->key)), *region = NULL;
	const struct ionic_wqe_bind *bind = &wqe->bind;
	u16 flags = be16toh(bind->flags);
	u64 offset = 0;

	if (!window || !(flags & IONIC_MR_WINDOW) || (window->flags ^ flags) & MR_KIND)
		return false;

	/* Type 2 must be invalidated first. Type 1 is simply bound again, or to no bytes at all. */
	if (flags & IONIC_MR_INVALIDATES ? window->valid || !bind->length :
					   flags & IONIC_MR_ZERO_BASED)
		return false;
	if (bind->length) {
		region = bindable(qp, bind, &offset);
		if (!region)
			return false;
		region->object.users++;
	}

	rdma_mr_clear(window);
	window->region = region;
	window->region_offset = offset;
	window->qp_serial = qp->serial;
	grant(window, wqe->new_tag, flags & WINDOW_RIGHTS, be64toh(bind->address),
	      be64toh(bind->length));
	return true;
}

/* A key that is already invalid may be invalidated again. */
bool rdma_key_invalidate(struct rdma_qp *qp, u32 key, bool remote)
{
	struct rdma_mr *mr = rdma_mr_indexed(qp, key);

	if (!mr || mr->key != key || !(mr->flags & IONIC_MR_INVALIDATES) || mr->object.users ||
	    (remote && mr->region && mr->qp_serial != qp->serial))
		return false;
	rdma_mr_clear(mr);
	return true;
}
