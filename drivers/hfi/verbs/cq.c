// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Completion queues. A program polls its own ring, and the kernel's consumers poll without a lock.
 */
#include <rdma/uverbs_ioctl.h>

#include "device.h"

/* What follows is only for RoCE, and counts only if wc_flags says so. */
struct hfi_wc_prefix {
	u64 words[offsetof(struct ib_wc, smac) / sizeof(u64)];
};

static_assert(sizeof(struct hfi_wc_prefix) == offsetof(struct ib_wc, smac));

static void hfi_wc_copy(struct ib_wc *to, const struct ib_wc *from)
{
	*(struct hfi_wc_prefix *)to = *(const struct hfi_wc_prefix *)from;
}

static bool hfi_cq_add_user(struct hfi_ring *ring, const struct ib_wc *wc)
{
	u32 head = READ_ONCE(ring->shared->head.val), next = hfi_ring_next(ring, head);

	/* Pairs with the program's store, before which it has done with the entries. */
	if (head >= ring->size || next == smp_load_acquire(&ring->shared->tail.val))
		return false;
	*(struct ib_uverbs_wc *)hfi_ring_entry(ring, head) = (struct ib_uverbs_wc){
		.wr_id = wc->wr_id,
		.status = wc->status,
		.opcode = wc->opcode,
		.byte_len = wc->byte_len,
		.ex.imm_data = wc->ex.imm_data,
		.qp_num = wc->qp->qp_num,
		.src_qp = wc->src_qp,
		.wc_flags = wc->wc_flags,
		.pkey_index = wc->pkey_index,
		.slid = wc->slid,
		.sl = wc->sl,
		.dlid_path_bits = wc->dlid_path_bits,
		.port_num = wc->port_num,
	};
	/* The program reads the entry as soon as it sees this. */
	smp_store_release(&ring->shared->head.val, next);
	return true;
}

static bool hfi_cq_add_kernel(struct hfi_cq *cq, const struct ib_wc *wc)
{
	/* Pairs with the exchange in hfi_poll_cq(), before which it has copied the entries. */
	if (cq->head - smp_load_acquire(&cq->tail) > cq->mask)
		return false;
	hfi_wc_copy(&cq->entries[cq->head & cq->mask], wc);
	/* Pairs with hfi_poll_cq(). */
	smp_store_release(&cq->head, cq->head + 1);
	return true;
}

/* Returns false if the CQ has overrun. Interrupts must be off. */
bool hfi_cq_add(struct ib_cq *ibcq, const struct ib_wc *wc, bool solicited)
{
	struct hfi_cq *cq = to_hfi_cq(ibcq);
	bool added = false;

	spin_lock(&cq->lock);
	if (likely(!cq->overrun)) {
		added = cq->ring ? hfi_cq_add_user(cq->ring, wc) : hfi_cq_add_kernel(cq, wc);
		WRITE_ONCE(cq->overrun, !added);
	}
	if (added && cq->armed && (cq->armed & IB_CQ_NEXT_COMP || solicited || wc->status)) {
		cq->armed = 0;
		weft_notifier_arm(&cq->notifier);
		weft_notifier_schedule(&cq->notifier);
	}
	spin_unlock(&cq->lock);
	return added;
}

/* An entry stays as it is until the tail has passed it, so a copy is good if the tail is ours. */
static int hfi_poll_cq(struct ib_cq *ibcq, int entries, struct ib_wc *wc)
{
	struct hfi_cq *cq = to_hfi_cq(ibcq);
	/* The head is read after this, so that it cannot be the older of the two. */
	u32 tail = smp_load_acquire(&cq->tail), count;

	if (unlikely(entries <= 0))
		return 0;
	do {
		/* Pairs with hfi_cq_add_kernel(). */
		count = min_t(u32, smp_load_acquire(&cq->head) - tail, entries);
		for (u32 i = 0; i < count; i++)
			hfi_wc_copy(&wc[i], &cq->entries[(tail + i) & cq->mask]);
	} while (count && !try_cmpxchg(&cq->tail, &tail, tail + count));
	return count;
}

static int hfi_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags notify)
{
	struct hfi_cq *cq = to_hfi_cq(ibcq);
	unsigned long flags;
	bool unread;

	spin_lock_irqsave(&cq->lock, flags);
	cq->armed |= notify & IB_CQ_SOLICITED_MASK;
	unread = cq->head != READ_ONCE(cq->tail);
	spin_unlock_irqrestore(&cq->lock, flags);
	return notify & IB_CQ_REPORT_MISSED_EVENTS && unread;
}

static int hfi_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct hfi_cq *cq = to_hfi_cq(ibcq);

	weft_notifier_stop(&cq->notifier);
	hfi_ring_destroy(cq->ring);
	kvfree(cq->entries);
	hfi_uncount_object(ibcq->device, HFI_CQ);
	return 0;
}

static int hfi_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
			 struct uverbs_attr_bundle *attrs)
{
	struct ib_udata *udata = attrs ? &attrs->driver_udata : NULL;
	struct ib_device *ibdev = ibcq->device;
	struct hfi_cq *cq = to_hfi_cq(ibcq);
	int err;

	err = weft_check_create_cq(ibdev, attr);
	if (err)
		return err;
	err = hfi_count_object(ibdev, HFI_CQ);
	if (err)
		return err;
	spin_lock_init(&cq->lock);
	weft_notifier_init(&cq->notifier, ibcq, NULL);

	if (udata) {
		ibcq->cqe = attr->cqe;
		cq->ring = hfi_ring_create(ibcq->cqe, sizeof(struct ib_uverbs_wc), udata);
	} else {
		ibcq->cqe = roundup_pow_of_two(attr->cqe);
		cq->mask = ibcq->cqe - 1;
		cq->entries = kvzalloc_objs(*cq->entries, ibcq->cqe);
	}
	err = cq->ring || cq->entries ? hfi_ring_respond(cq->ring, udata) : -ENOMEM;
	if (err)
		hfi_destroy_cq(ibcq, udata);
	return err;
}

static int hfi_resize_user_cq(struct ib_cq *ibcq, unsigned int entries, struct ib_udata *udata)
{
	const struct ib_cq_init_attr attr = { .cqe = entries };
	struct hfi_cq *cq = to_hfi_cq(ibcq);
	struct hfi_ring *ring;
	int err;

	err = weft_check_create_cq(ibcq->device, &attr);
	if (err)
		return err;
	ring = hfi_ring_create(entries, sizeof(struct ib_uverbs_wc), udata);
	if (!ring)
		return -ENOMEM;

	err = hfi_ring_respond(ring, udata);
	if (!err) {
		spin_lock_irq(&cq->lock);
		err = hfi_ring_replace(&cq->ring, &ring);
		ibcq->cqe = cq->ring->size - 1;
		spin_unlock_irq(&cq->lock);
	}
	hfi_ring_destroy(ring);
	return err;
}

WEFT_ADAPT_CREATE_CQ(hfi_create_cq)
WEFT_ADAPT_RESIZE_USER_CQ(hfi_resize_user_cq)

const struct ib_device_ops hfi_cq_ops = {
	INIT_RDMA_OBJ_SIZE(ib_cq, hfi_cq, ibcq),
	.create_cq = WEFT_ADAPTED(hfi_create_cq),
	.resize_user_cq = WEFT_ADAPTED(hfi_resize_user_cq),
	.poll_cq = hfi_poll_cq,
	.req_notify_cq = hfi_req_notify_cq,
	.destroy_cq = hfi_destroy_cq,
};
