// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Creating and destroying completion queues.
 *
 * A QP completes only on its own pipe, so a CQ that any QP can use is one of the
 * device's on each, every one large enough for all the completions.
 */
#include "verbs.h"

static int ionic_pipe_cq_hand_over(struct ionic_rdma *rdma, struct ionic_pipe_cq *pipe,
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
	if (!user)
		return ionic_ring_alloc(rdma, ring, entries + IONIC_CQ_GRACE, IONIC_CQE_SHIFT);
	return ionic_ring_adopt(ring, user, entries, IONIC_CQE_SHIFT, IONIC_CQE_SHIFT) ?:
	       ionic_ring_pin(rdma, ring, user->address, IB_ACCESS_LOCAL_WRITE);
}

static int ionic_pipe_cq_create(struct ionic_cq *cq, u32 index, const struct ib_cq_init_attr *attr,
				const struct ionic_user_ring *user, struct ib_udata *udata)
{
	struct ionic_rdma *rdma = to_ionic_rdma(cq->ibcq.device);
	struct ionic_pipe_cq *pipe = &cq->pipes[index];
	int err;

	pipe->cq = cq;
	err = ionic_pipe_cq_get_ring(rdma, &pipe->ring, attr->cqe, user);
	if (err)
		return err;
	err = ionic_number_reserve(rdma, &rdma->cqs, index, &pipe->object, &pipe->number);
	if (err)
		goto err_free_ring;
	err = ionic_eq_attach(rdma, pipe, attr->comp_vector, index);
	if (err)
		goto err_release_number;
	err = ionic_pipe_cq_hand_over(rdma, pipe, udata);
	if (err)
		goto err_detach;

	weft_table_publish(&rdma->cqs.pipes[index], &pipe->object);
	__set_bit(index, &cq->pipe_mask);
	return 0;

err_detach:
	ionic_eq_detach(pipe);
err_release_number:
	weft_table_release(&rdma->cqs.pipes[index], pipe->object.number);
err_free_ring:
	ionic_ring_free(rdma, &pipe->ring);
	return err;
}

int ionic_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct ionic_rdma *rdma = to_ionic_rdma(ibcq->device);
	struct ionic_cq *cq = to_ionic_cq(ibcq);
	u32 i;

	for_each_set_bit(i, &cq->pipe_mask, IONIC_MAX_PIPES) {
		ionic_admin_release(rdma, IONIC_ADMIN_DESTROY_CQ, cq->pipes[i].number, false);
		weft_table_unpublish(&rdma->cqs.pipes[i], &cq->pipes[i].object);
		ionic_eq_detach(&cq->pipes[i]);
	}
	weft_notifier_stop(&cq->notifier);

	/* Only now, since a handler for either pipe polls both. */
	for_each_set_bit(i, &cq->pipe_mask, IONIC_MAX_PIPES) {
		weft_table_release(&rdma->cqs.pipes[i], cq->pipes[i].object.number);
		ionic_ring_free(rdma, &cq->pipes[i].ring);
	}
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
	struct ionic_cq_request request;
	int err = 0;
	u32 i;

	err = weft_check_create_cq(ibcq->device, attr);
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
	spin_lock_init(&cq->lock);
	INIT_LIST_HEAD(&cq->owed);
	xa_init_flags(&cq->queues, XA_FLAGS_LOCK_IRQ);
	weft_notifier_init(&cq->notifier, ibcq);

	for_each_set_bit(i, &wanted, IONIC_MAX_PIPES) {
		err = ionic_pipe_cq_create(cq, i, attr, udata ? &request.rings[i] : NULL, udata);
		if (err)
			break;
		response.cqns[i] = cq->pipes[i].number;
	}
	response.pipe_mask = cq->pipe_mask;
	if (!err && udata)
		err = ib_respond_udata(udata, response);
	if (err)
		ionic_destroy_cq(ibcq, NULL);
	return err;
}
