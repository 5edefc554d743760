// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The completion and receive rings that rdmavt shares with a program. Each is
 * offered for one mmap(), when it is made or resized.
 *
 * A mapping holds the ring's pages and nothing else, so it may outlive the
 * queue, the context and the device. That is what lets the driver be unbound
 * while programs still run.
 */
#include <linux/mm.h>
#include <linux/vmalloc.h>
#include <weft/verbs.h>

#include "transport.h"

static void hfi_offer_release(struct kref *ref)
{
	struct rvt_mmap_info *offer = container_of(ref, struct rvt_mmap_info, ref);

	vfree(offer->obj);
	kfree(offer);
}

/* Returns the offer off its list, with a reference against the destruction of its queue. */
static struct rvt_mmap_info *hfi_offer_take(struct ib_ucontext *context, unsigned long pgoff,
					    unsigned long size)
{
	struct rvt_dev_info *rdi = ib_to_rvt(context->device);
	struct rvt_mmap_info *offer, *taken = NULL;

	spin_lock_irq(&rdi->pending_lock);
	list_for_each_entry(offer, &rdi->pending_mmaps, pending_mmaps) {
		if (offer->context == context && offer->offset >> PAGE_SHIFT == pgoff &&
		    size <= offer->size && kref_get_unless_zero(&offer->ref)) {
			list_del_init(&offer->pending_mmaps);
			taken = offer;
			break;
		}
	}
	spin_unlock_irq(&rdi->pending_lock);
	return taken;
}

int hfi_mmap(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	struct rvt_mmap_info *offer;
	int err;

	if (!(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	offer = hfi_offer_take(context, vma->vm_pgoff, vma->vm_end - vma->vm_start);
	if (!offer)
		return -EINVAL;
	err = remap_vmalloc_range(vma, offer->obj, 0);
	kref_put(&offer->ref, hfi_offer_release);
	return err;
}

/* Before its ring is replaced. That has to wait if another thread is mapping it just now. */
static int hfi_offer_withdraw(struct rvt_dev_info *rdi, struct rvt_mmap_info *offer)
{
	spin_lock_irq(&rdi->pending_lock);
	list_del_init(&offer->pending_mmaps);
	spin_unlock_irq(&rdi->pending_lock);
	return kref_read(&offer->ref) == 1 ? 0 : -EBUSY;
}

int hfi_resize_cq(struct ib_cq *ibcq, unsigned int entries, struct ib_udata *udata)
{
	struct rvt_mmap_info *offer = ibcq_to_rvtcq(ibcq)->ip;
	struct hfi_ibdev *ib = to_hfi_ibdev(ibcq->device);
	int err;

	if (!offer || udata->outlen < sizeof(offer->offset))
		return -EINVAL;
	mutex_lock(&ib->resize_lock);
	err = hfi_offer_withdraw(&ib->rdi, offer) ?:
	      ib->rvt_ops->resize_user_cq(ibcq, entries, udata);
	mutex_unlock(&ib->resize_lock);
	return err;
}

static size_t hfi_receive_size(const struct rvt_rq *rq)
{
	return sizeof(struct rvt_rwqe) + rq->max_sge * sizeof(struct rvt_wqe_sge);
}

/* Offers a new QP's ring, if it has one, beyond the 32 bits of rdmavt's offsets. */
int hfi_offer_receives(struct rvt_qp *qp, struct ib_udata *udata)
{
	struct rvt_dev_info *rdi = ib_to_rvt(qp->ibqp.device);
	struct rvt_rq *rq = &qp->r_rq;
	u64 offset = rq->wq ? SZ_4G + (u64)qp->ibqp.qp_num * PAGE_SIZE : 0;
	struct rvt_mmap_info *offer = offset ? kzalloc_obj(*offer) : NULL;

	if (offer) {
		offer->context = qp->ibqp.pd->uobject->context;
		offer->obj = rq->wq;
		offer->offset = offset;
		offer->size = PAGE_ALIGN(sizeof(*rq->wq) + rq->size * hfi_receive_size(rq));
		kref_init(&offer->ref);
		qp->ip = offer;
		spin_lock_irq(&rdi->pending_lock);
		list_add(&offer->pending_mmaps, &rdi->pending_mmaps);
		spin_unlock_irq(&rdi->pending_lock);
	} else if (offset) {
		/* Destroying the QP frees the ring only by way of its offer. */
		vfree(xchg(&rq->wq, NULL));
		return -ENOMEM;
	}
	return ib_respond_udata(udata, offset);
}

/* Moves the SRQ and its receives to @ring, of @size entries. Needs the consumer's lock. */
static int hfi_srq_move(struct rvt_rq *rq, struct rvt_rwq *ring, u32 size)
{
	u32 head = RDMA_READ_UAPI_ATOMIC(rq->wq->head), tail = RDMA_READ_UAPI_ATOMIC(rq->wq->tail);
	u32 count = rvt_get_rq_count(rq, head, tail);
	size_t stride = hfi_receive_size(rq);

	if (head >= rq->size || tail >= rq->size || count >= size)
		return -EINVAL;
	for (u32 i = 0; i < count; i++)
		memcpy((void *)ring + sizeof(*ring) + i * stride,
		       (void *)rq->kwq->curr_wq + (tail + i) % rq->size * stride, stride);
	RDMA_WRITE_UAPI_ATOMIC(ring->head, count);
	rq->wq = ring;
	rq->kwq->curr_wq = ring->wq;
	rq->size = size;
	return 0;
}

static int hfi_srq_replace(struct rvt_dev_info *rdi, struct rvt_srq *srq, u32 size, u32 limit)
{
	size_t bytes = PAGE_ALIGN(sizeof(struct rvt_rwq) + size * hfi_receive_size(&srq->rq));
	struct rvt_mmap_info *offer = srq->ip;
	void *ring = vmalloc_user(bytes);
	int err = ring ? hfi_offer_withdraw(rdi, offer) : -ENOMEM;

	if (!err) {
		spin_lock_irq(&srq->rq.kwq->c_lock);
		err = hfi_srq_move(&srq->rq, ring, size);
		if (!err)
			srq->limit = limit;
		spin_unlock_irq(&srq->rq.kwq->c_lock);
	}
	if (!err) {
		spin_lock_irq(&rdi->pending_lock);
		swap(offer->obj, ring);
		offer->size = bytes;
		list_add(&offer->pending_mmaps, &rdi->pending_mmaps);
		spin_unlock_irq(&rdi->pending_lock);
	}
	vfree(ring);
	return err;
}

/* The new ring is offered at the old offset, and the lock that rq.c takes stays where it is. */
int hfi_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		   struct ib_udata *udata)
{
	struct hfi_ibdev *ib = to_hfi_ibdev(ibsrq->device);
	struct rvt_srq *srq = ibsrq_to_rvtsrq(ibsrq);
	u32 limit = mask & IB_SRQ_LIMIT ? attr->srq_limit : READ_ONCE(srq->limit);
	u64 reply;
	int err;

	err = weft_check_modify_srq(ibsrq->device, mask);
	if (err)
		return err;
	if (!(mask & IB_SRQ_MAX_WR))
		return ib->rvt_ops->modify_srq(ibsrq, attr, mask, udata);
	if (!srq->ip)
		return -EOPNOTSUPP;
	if (!attr->max_wr || attr->max_wr > ibsrq->device->attrs.max_srq_wr ||
	    limit > attr->max_wr || udata->inlen < sizeof(reply))
		return -EINVAL;

	/* This command has no room for a reply, so it says where the offset is to be stored. */
	if (ib_copy_from_udata(&reply, udata, sizeof(reply)) ||
	    put_user(srq->ip->offset, (u64 __user *)u64_to_user_ptr(reply)))
		return -EFAULT;

	mutex_lock(&ib->resize_lock);
	err = hfi_srq_replace(&ib->rdi, srq, attr->max_wr + 1, limit);
	mutex_unlock(&ib->resize_lock);
	return err;
}
