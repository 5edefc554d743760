// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Creating and destroying completion queues.
 *
 * A QP completes only on its own pipe, so a CQ that any QP can use is one of the
 * device's on each, every one large enough for all the completions.
 *
 * The device also writes an entry for each UD send, registration and invalidation
 * that is not signalled, for which a consumer leaves no room. So a kernel send
 * queue reserves an entry for each of its slots. If the CQ cannot spare that many,
 * it gains another of the device's, which serves only such send queues.
 */
#include "verbs.h"

static int ionic_cmd_create_cq(struct ionic_rdma *rdma, struct ionic_pipe_cq *pipe,
			       struct ib_udata *udata)
{
	struct ionic_admin_create_cq body = {
		.eq = cpu_to_le32(pipe->eq->number),
		.cqn = cpu_to_le32(pipe->number),
		.doorbell_page = ionic_doorbell_page(udata),
	};
	struct ionic_pages pages;
	int err;

	err = ionic_ring_describe(rdma, &pipe->ring, &pages, &body.shape, &body.pages);
	if (err)
		return err;
	err = ionic_admin_cmd(rdma, IONIC_COMMAND(CREATE_CQ, body));
	ionic_pages_free(rdma, &pages);
	return err;
}

static int ionic_pipe_cq_get_ring(struct ionic_rdma *rdma, struct ionic_ring *ring, u32 entries,
				  const struct ionic_user_ring *user)
{
	/* The second half is the room for a send queue as long as the CQ to reserve. */
	if (!user)
		return ionic_ring_alloc(rdma, ring,
					min(2 * entries, IONIC_MAX_CQES) + IONIC_CQ_GRACE,
					IONIC_CQE_SHIFT);
	return ionic_ring_adopt(ring, user, entries, IONIC_CQE_SHIFT, IONIC_CQE_SHIFT) ?:
	       ionic_ring_pin(rdma, ring, user->address, IB_ACCESS_LOCAL_WRITE);
}

static int ionic_pipe_cq_create(struct ionic_cq *cq, struct ionic_pipe_cq *pipe, u32 index,
				u32 entries, const struct ionic_user_ring *user,
				struct ib_udata *udata)
{
	struct ionic_rdma *rdma = to_ionic_rdma(cq->ibcq.device);
	int err;

	pipe->pipe = index;
	pipe->object.notifier = &cq->core.notifier;
	err = ionic_pipe_cq_get_ring(rdma, &pipe->ring, entries, user);
	if (err)
		return err;
	err = ionic_number_reserve(rdma, &rdma->cqs, index, &pipe->object, &pipe->number);
	if (err)
		goto err_free_ring;
	err = ionic_eq_attach(rdma, pipe, cq->comp_vector);
	if (err)
		goto err_release_number;
	err = ionic_cmd_create_cq(rdma, pipe, udata);
	if (err)
		goto err_detach;
	weft_table_publish(&rdma->cqs.pipes[index], &pipe->object);

	spin_lock_irq(&cq->core.lock);
	if (!cq->first)
		cq->first = pipe;
	pipe->next = cq->first == pipe ? pipe : cq->first->next;
	cq->first->next = pipe;
	/* The consumer may be waiting for an event already. */
	if (READ_ONCE(cq->core.notifier.armed))
		ionic_cq_arm(rdma, pipe, false);
	spin_unlock_irq(&cq->core.lock);
	return 0;

err_detach:
	weft_eq_detach(&pipe->eq->core, pipe->number);
err_release_number:
	weft_table_release(&rdma->cqs.pipes[index], pipe->object.number);
err_free_ring:
	ionic_ring_free(rdma, &pipe->ring);
	return err;
}

/* Each is larger than the last, so that a poll never has many to look at. */
static struct ionic_pipe_cq *ionic_cq_extend(struct ionic_cq *cq, u32 index, u32 entries)
{
	struct ionic_pipe_cq *pipe = kzalloc_obj(*pipe);
	int err;

	if (!pipe)
		return ERR_PTR(-ENOMEM);
	err = ionic_pipe_cq_create(cq, pipe, index, entries, NULL, NULL);
	if (err) {
		kfree(pipe);
		return ERR_PTR(err);
	}
	pipe->room = pipe->ring.mask - IONIC_CQ_REPORT_EVERY;
	return pipe;
}

/* Chooses the one of the device's CQs on which a kernel work queue completes. */
int ionic_cq_reserve(struct ionic_cq *cq, const struct ionic_qp *qp, struct ionic_wq *wq)
{
	struct ionic_pipe_cq *start = &cq->pipes[qp->pipe], *pipe = start;
	u32 entries = 0, largest;

	/* The one more reports a flush. The very largest queues must make do with a whole ring. */
	if (wq->sends && !(qp->forced_flags & IB_SEND_SIGNALED))
		entries = min(wq->ring.mask + 1, IONIC_MAX_REQUESTS - IONIC_CQ_REPORT_EVERY);
	largest = entries;

	mutex_lock(&cq->room_lock);
	while (pipe->pipe != start->pipe || pipe->room < entries) {
		if (pipe->pipe == start->pipe && pipe != start)
			largest = max(largest, pipe->ring.mask / 2 + 1);
		pipe = pipe->next;
		if (pipe == start) {
			pipe = ionic_cq_extend(cq, start->pipe, largest);
			break;
		}
	}
	if (!IS_ERR(pipe)) {
		pipe->room -= entries;
		wq->pipe_cq = pipe;
		wq->reserved = entries;
	}
	mutex_unlock(&cq->room_lock);
	return PTR_ERR_OR_ZERO(pipe);
}

void ionic_cq_unreserve(struct ionic_cq *cq, struct ionic_wq *wq)
{
	mutex_lock(&cq->room_lock);
	wq->pipe_cq->room += wq->reserved;
	mutex_unlock(&cq->room_lock);
}

int ionic_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct ionic_rdma *rdma = to_ionic_rdma(ibcq->device);
	struct ionic_cq *cq = to_ionic_cq(ibcq);
	struct ionic_pipe_cq *start, *pipe, *next;

	if (!cq->pipe_mask)
		return 0;
	start = &cq->pipes[__ffs(cq->pipe_mask)];
	pipe = start;
	do {
		ionic_admin_release(rdma, IONIC_ADMIN_DESTROY_CQ, pipe->number, false);
		weft_table_unpublish(&rdma->cqs.pipes[pipe->pipe], &pipe->object);
		weft_eq_detach(&pipe->eq->core, pipe->number);
		pipe = pipe->next;
	} while (pipe != start);
	weft_notifier_stop(&cq->core.notifier);

	/* Only now, since a handler for any of them polls them all. */
	do {
		next = pipe->next;
		weft_table_release(&rdma->cqs.pipes[pipe->pipe], pipe->object.number);
		ionic_ring_free(rdma, &pipe->ring);
		if (pipe != &cq->pipes[pipe->pipe])
			kfree(pipe);
		pipe = next;
	} while (pipe != start);
	return 0;
}

int ionic_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		    struct uverbs_attr_bundle *attrs)
{
	struct ib_udata *udata = attrs ? &attrs->driver_udata : NULL;
	struct ionic_rdma *rdma = to_ionic_rdma(ibcq->device);
	unsigned long wanted = GENMASK(rdma->limits.pipes - 1, 0);
	struct ionic_cq *cq = to_ionic_cq(ibcq);
	struct ionic_cq_response response = {};
	struct ib_cq_init_attr plain = *attr;
	struct ionic_cq_request request;
	int err = 0;
	u32 i;

	/* Every entry has a timestamp, whether or not one is asked for. */
	if (udata && rdma->dev->clock_page)
		plain.flags &= ~IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION;
	err = weft_check_create_cq(ibcq->device, &plain);
	if (err)
		return err;
	if (udata) {
		/* The ABI has never asked for zeroes in the reserved bytes. */
		err = ib_copy_validate_udata_in(udata, request, reserved);
		if (err)
			return err;
		wanted &= request.pipe_mask;
	}
	if (!wanted)
		return -EINVAL;

	ibcq->cqe = attr->cqe;
	cq->comp_vector = attr->comp_vector;
	mutex_init(&cq->room_lock);
	weft_cq_init(&cq->core, &rdma->wdev, ibcq);

	for_each_set_bit(i, &wanted, IONIC_MAX_PIPES) {
		struct ionic_pipe_cq *pipe = &cq->pipes[i];

		err = ionic_pipe_cq_create(cq, pipe, i, attr->cqe,
					   udata ? &request.rings[i] : NULL, udata);
		if (err)
			break;
		if (!udata)
			pipe->room = pipe->ring.mask - attr->cqe - IONIC_CQ_REPORT_EVERY;
		__set_bit(i, &cq->pipe_mask);
		response.cqns[i] = pipe->number;
	}
	response.pipe_mask = cq->pipe_mask;
	if (!err && udata)
		err = ib_respond_udata(udata, response);
	if (err)
		ionic_destroy_cq(ibcq, NULL);
	else
		weft_notifier_publish(&cq->core.notifier);
	return err;
}
