// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Shared receive queues. rq.c posts to them and takes from them.
 */
#include <linux/uaccess.h>

#include "qp.h"

static int hfi_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init,
			  struct ib_udata *udata)
{
	struct hfi_srq *srq = to_hfi_srq(ibsrq);
	int err;

	err = weft_check_create_srq(ibsrq->device, init);
	if (err)
		return err;
	err = hfi_count_object(ibsrq->device, HFI_SRQ);
	if (err)
		return err;

	spin_lock_init(&srq->lock);
	spin_lock_init(&srq->rq.post_lock);
	srq->rq.open = true;
	err = hfi_rq_create(&srq->rq, init->attr.max_wr, init->attr.max_sge, udata);
	if (err)
		hfi_uncount_object(ibsrq->device, HFI_SRQ);
	return err;
}

/* Returns a ring for a program's SRQ, and has told the program where it is. */
static struct hfi_ring *hfi_srq_new_ring(struct hfi_srq *srq, u32 max_wr, struct ib_udata *udata)
{
	const struct ib_srq_init_attr init = { .attr.max_wr = max_wr };
	struct hfi_ring *ring;
	u64 reply, offset;
	int err;

	if (!udata)
		return ERR_PTR(-EOPNOTSUPP);
	err = weft_check_create_srq(srq->ibsrq.device, &init);
	if (err)
		return ERR_PTR(err);
	/* This command has no room for a reply, so it says where the offset is to be stored. */
	if (udata->inlen < sizeof(reply))
		return ERR_PTR(-EINVAL);
	if (ib_copy_from_udata(&reply, udata, sizeof(reply)))
		return ERR_PTR(-EFAULT);

	ring = hfi_ring_create(max_wr, hfi_rwqe_size(srq->rq.max_sge), udata);
	if (!ring)
		return ERR_PTR(-ENOMEM);
	offset = rdma_user_mmap_get_offset(&ring->entry);
	if (put_user(offset, (u64 __user *)u64_to_user_ptr(reply))) {
		hfi_ring_destroy(ring);
		return ERR_PTR(-EFAULT);
	}
	return ring;
}

static int hfi_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr,
			  enum ib_srq_attr_mask mask, struct ib_udata *udata)
{
	struct hfi_srq *srq = to_hfi_srq(ibsrq);
	struct hfi_ring *ring = NULL;
	unsigned long flags;
	u32 limit;
	int err;

	err = weft_check_modify_srq(ibsrq->device, mask);
	if (err)
		return err;
	if (mask & IB_SRQ_MAX_WR) {
		ring = hfi_srq_new_ring(srq, attr->max_wr, udata);
		if (IS_ERR(ring))
			return PTR_ERR(ring);
	}

	spin_lock_irqsave(&srq->lock, flags);
	limit = mask & IB_SRQ_LIMIT ? attr->srq_limit : srq->limit;
	if (limit >= (ring ? ring : srq->rq.ring)->size)
		err = -EINVAL;
	else if (ring)
		err = hfi_ring_replace(&srq->rq.ring, &ring);
	if (!err)
		srq->limit = limit;
	spin_unlock_irqrestore(&srq->lock, flags);

	if (err)
		ibdev_dbg(ibsrq->device, "the SRQ would not hold its limit or its receives\n");
	hfi_ring_destroy(ring);
	return err;
}

static int hfi_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct hfi_srq *srq = to_hfi_srq(ibsrq);
	unsigned long flags;

	spin_lock_irqsave(&srq->lock, flags);
	attr->max_wr = srq->rq.ring->size - 1;
	attr->max_sge = srq->rq.max_sge;
	attr->srq_limit = srq->limit;
	spin_unlock_irqrestore(&srq->lock, flags);
	return 0;
}

static int hfi_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	hfi_ring_destroy(to_hfi_srq(ibsrq)->rq.ring);
	hfi_uncount_object(ibsrq->device, HFI_SRQ);
	return 0;
}

const struct ib_device_ops hfi_srq_ops = {
	INIT_RDMA_OBJ_SIZE(ib_srq, hfi_srq, ibsrq),
	.create_srq = hfi_create_srq,
	.modify_srq = hfi_modify_srq,
	.query_srq = hfi_query_srq,
	.post_srq_recv = hfi_post_srq_recv,
	.destroy_srq = hfi_destroy_srq,
};
