// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Creating and destroying queue pairs.
 */
#include "verbs.h"

#define IONIC_GSI_QPN	1
#define IONIC_QP_TYPES	(BIT(IB_QPT_RC) | BIT(IB_QPT_UD) | BIT(IB_QPT_GSI))

static u32 ionic_payload_room(u8 stride_shift)
{
	return BIT(stride_shift) - IONIC_WQE_PAYLOAD_OFFSET;
}

static bool ionic_wq_express(const struct ionic_wq *wq)
{
	return wq->cmb && (wq->cmb->granted & IONIC_USE_EXPRESS);
}

/* Rounding the stride up often makes room for more than was asked. @spec_sges may be 0. */
static void ionic_wq_measure(struct ionic_rdma *rdma, struct ionic_wq *wq, u32 spec_sges)
{
	u32 sges = ionic_payload_room(wq->ring.stride_shift) / sizeof(struct ionic_sge);

	sges -= ionic_wq_express(wq);
	if (spec_sges > IONIC_PLAIN_SGES && sges > IONIC_PLAIN_SGES)
		sges = max_t(u32, sges - IONIC_PLAIN_SGES, IONIC_PLAIN_SGES);
	wq->spec = spec_sges;
	wq->max_sge = min(sges, spec_sges ?: rdma->limits.sges);
}

void ionic_qp_caps(const struct ionic_qp *qp, struct ib_qp_cap *cap)
{
	cap->max_send_wr = qp->sq.ring.mask;
	cap->max_recv_wr = qp->rq.ring.mask;
	cap->max_send_sge = qp->sq.max_sge;
	cap->max_recv_sge = qp->rq.max_sge;
	cap->max_inline_data = qp->max_inline;
}

static int ionic_wq_setup_kernel(struct ionic_rdma *rdma, struct ionic_wq *wq, u32 requests,
				 u32 sges, u32 inline_bytes)
{
	bool table = sges > IONIC_PLAIN_SGES;
	u32 payload = (IONIC_PLAIN_SGES + (table ? sges : 0)) * sizeof(struct ionic_sge);
	u8 stride_shift = order_base_2(IONIC_WQE_PAYLOAD_OFFSET + max(payload, inline_bytes));
	int err = ionic_ring_alloc(rdma, &wq->ring, requests, stride_shift);

	ionic_wq_measure(rdma, wq, table ? rdma->limits.sges : IONIC_PLAIN_SGES);
	return err;
}

static int ionic_qp_setup_kernel(struct ionic_rdma *rdma, struct ionic_qp *qp,
				 const struct ib_qp_init_attr *init)
{
	const struct ib_qp_cap *cap = &init->cap;

	qp->operations = ionic_operations(init->qp_type);
	qp->version = rdma->limits.version;
	qp->flags = IONIC_QP_PRIVILEGED;
	if (qp->ibqp.pd->flags & IB_PD_UNSAFE_GLOBAL_RKEY)
		qp->flags |= IONIC_QP_REMOTE_DMA_KEY;

	return ionic_wq_setup_kernel(rdma, &qp->sq, cap->max_send_wr, cap->max_send_sge,
				     cap->max_inline_data) ?:
	       ionic_wq_setup_kernel(rdma, &qp->rq, cap->max_recv_wr, cap->max_recv_sge, 0) ?:
	       ionic_wq_create(&qp->sq, qp, init->send_cq) ?:
	       ionic_wq_create(&qp->rq, qp, init->recv_cq);
}

static int ionic_wq_setup_user(struct ionic_context *context, struct ionic_qp *qp,
			       struct ionic_wq *wq, const struct ionic_user_ring *user,
			       u32 requests, u8 spec_sges, u8 cmb_flags)
{
	struct ionic_rdma *rdma = to_ionic_rdma(qp->ibqp.device);
	struct ionic_cmb_piece *piece;
	int err;

	if (spec_sges > IONIC_LENGTHS16_SGES)
		return -EINVAL;
	err = ionic_ring_adopt(&wq->ring, user, requests, IONIC_WQE_MIN_STRIDE_SHIFT,
			       rdma->limits.max_stride_shift);
	if (err)
		return err;

	piece = ionic_cmb_claim(context, &wq->ring, cmb_flags, wq == &qp->sq);
	if (IS_ERR(piece))
		return PTR_ERR(piece);
	wq->cmb = piece;
	ionic_wq_measure(rdma, wq, spec_sges);
	if (piece)
		return 0;
	/* The device marks a receive slot that it keeps. */
	return ionic_ring_pin(rdma, &wq->ring, user->address,
			      wq == &qp->rq ? IB_ACCESS_LOCAL_WRITE : 0);
}

static int ionic_qp_setup_user(struct ionic_qp *qp, const struct ib_qp_cap *cap,
			       const struct ionic_qp_request *request, struct ib_udata *udata)
{
	struct ionic_qp_response response = { .qpn = qp->ibqp.qp_num, .pipe = qp->pipe };
	struct ionic_context *context = ionic_udata_context(udata);
	int err;

	err = ionic_wq_setup_user(context, qp, &qp->sq, &request->sq, cap->max_send_wr,
				  request->sq_spec_sges, request->sq_cmb) ?:
	      ionic_wq_setup_user(context, qp, &qp->rq, &request->rq, cap->max_recv_wr,
				  request->rq_spec_sges, request->rq_cmb);
	if (err)
		return err;

	if (qp->sq.cmb) {
		qp->flags |= IONIC_QP_SQ_CMB;
		response.sq_cmb = qp->sq.cmb->granted;
		response.sq_cmb_offset = rdma_user_mmap_get_offset(&qp->sq.cmb->entry);
	}
	if (qp->rq.cmb) {
		qp->flags |= IONIC_QP_RQ_CMB;
		response.rq_cmb = qp->rq.cmb->granted;
		response.rq_cmb_offset = rdma_user_mmap_get_offset(&qp->rq.cmb->entry);
	}
	return ib_respond_udata(udata, response);
}

/* Undoes as much of either set-up as has been done. */
static void ionic_wq_teardown(struct ionic_rdma *rdma, struct ionic_wq *wq)
{
	ionic_wq_destroy(wq);
	if (wq->cmb)
		rdma_user_mmap_entry_remove(&wq->cmb->entry);
	ionic_ring_free(rdma, &wq->ring);
}

static int ionic_wq_describe(struct ionic_rdma *rdma, struct ionic_wq *wq, u32 cqn,
			     struct ionic_pages *pages, struct ionic_admin_queue *queue)
{
	queue->cqn = cpu_to_le32(wq->pipe_cq ? wq->pipe_cq->number : cqn);
	if (!wq->cmb)
		return ionic_ring_describe(rdma, &wq->ring, pages, &queue->shape, &queue->pages);

	queue->shape.depth_shift = wq->ring.depth_shift;
	queue->shape.stride_shift = wq->ring.stride_shift;
	queue->pages.table = cpu_to_le32(IONIC_NO_TABLE);
	queue->pages.count = cpu_to_le32(1);
	queue->pages.address = cpu_to_le64(ionic_cmb_offset(rdma, wq->cmb));
	return 0;
}

static int ionic_cmd_create_qp(struct ionic_rdma *rdma, struct ionic_qp *qp,
			       const struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct ionic_admin_create_qp body = {
		.pd = cpu_to_le32(to_ionic_pd(qp->ibqp.pd)->number),
		.flags = cpu_to_be32(qp->flags),
		.qpn = cpu_to_le32(qp->ibqp.qp_num),
		.doorbell_page = ionic_doorbell_page(udata),
		.type = init->qp_type == IB_QPT_RC ? IONIC_QP_RC : IONIC_QP_UD,
	};
	struct ionic_pages sq_pages = {}, rq_pages = {};
	int err;

	err = ionic_wq_describe(rdma, &qp->sq, to_ionic_cq(init->send_cq)->pipes[qp->pipe].number,
				&sq_pages, &body.sq) ?:
	      ionic_wq_describe(rdma, &qp->rq, to_ionic_cq(init->recv_cq)->pipes[qp->pipe].number,
				&rq_pages, &body.rq) ?:
	      ionic_admin_cmd(rdma, IONIC_COMMAND(CREATE_QP, body));
	ionic_pages_free(rdma, &rq_pages);
	ionic_pages_free(rdma, &sq_pages);
	return err;
}

/* QPs take the allowed pipes in turn, unless one has no numbers left. */
static int ionic_qp_choose_number(struct ionic_rdma *rdma, struct ionic_qp *qp, unsigned long pipes)
{
	u32 turn = atomic_inc_return(&rdma->next_pipe);
	int err = -EINVAL;
	u32 i;

	if (qp->ibqp.qp_type == IB_QPT_GSI) {
		qp->ibqp.qp_num = IONIC_GSI_QPN;
		qp->object.number = IONIC_GSI_QPN;
		return weft_table_reserve_at(&rdma->qps.pipes[0], IONIC_GSI_QPN);
	}

	for (i = 0; i < IONIC_MAX_PIPES && err; i++) {
		qp->pipe = (turn + i) % IONIC_MAX_PIPES;
		if (pipes & BIT(qp->pipe))
			err = ionic_number_reserve(rdma, &rdma->qps, qp->pipe, &qp->object,
						   &qp->ibqp.qp_num);
	}
	return err;
}

static int ionic_qp_get_numbers(struct ionic_rdma *rdma, struct ionic_qp *qp, unsigned long pipes)
{
	int err = ionic_qp_choose_number(rdma, qp, pipes);

	if (err || qp->ibqp.qp_type != IB_QPT_RC)
		return err;
	err = ionic_ah_reserve(rdma, &qp->ah, GFP_KERNEL);
	if (err)
		weft_table_release(&rdma->qps.pipes[qp->pipe], qp->object.number);
	return err;
}

/* Undoes everything but CREATE_QP. */
static void ionic_qp_teardown(struct ionic_rdma *rdma, struct ionic_qp *qp)
{
	ionic_wq_teardown(rdma, &qp->rq);
	ionic_wq_teardown(rdma, &qp->sq);
	if (qp->ibqp.qp_type == IB_QPT_RC)
		ida_free(&rdma->ahs, qp->ah);
	weft_table_release(&rdma->qps.pipes[qp->pipe], qp->object.number);
}

int ionic_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct ionic_rdma *rdma = to_ionic_rdma(ibqp->device);
	struct ionic_qp *qp = to_ionic_qp(ibqp);
	struct ionic_qp_request request = {};
	struct ib_qp_cap granted = init->cap;
	int err;

	err = weft_check_create_qp(ibqp->device, init, IONIC_QP_TYPES, udata);
	if (err)
		return err;
	if (init->cap.max_inline_data > ionic_payload_room(rdma->limits.max_stride_shift)) {
		ibdev_dbg(ibqp->device, "max_inline_data %u fits no slot\n",
			  init->cap.max_inline_data);
		return -EINVAL;
	}
	if (udata) {
		err = ib_copy_validate_udata_in(udata, request, ignored);
		if (err)
			return err;
	}
	err = ionic_qp_get_numbers(rdma, qp, to_ionic_cq(init->send_cq)->pipe_mask &
					     to_ionic_cq(init->recv_cq)->pipe_mask &
					     (request.pipe_mask ?: U8_MAX));
	if (err)
		return err;

	mutex_init(&qp->state_lock);
	qp->forced_flags = init->sq_sig_type == IB_SIGNAL_ALL_WR ? IB_SEND_SIGNALED : 0;
	err = udata ? ionic_qp_setup_user(qp, &init->cap, &request, udata) :
		      ionic_qp_setup_kernel(rdma, qp, init);
	if (err)
		goto err_teardown;

	qp->max_inline = ionic_payload_room(qp->sq.ring.stride_shift) -
			 (ionic_wq_express(&qp->sq) ? IONIC_EXPRESS_BYTES : 0);
	ionic_qp_caps(qp, &granted);
	err = weft_check_qp_granted(ibqp->device, &init->cap, &granted);
	if (err)
		goto err_teardown;

	qp->flags |= (qp->sq.spec ? IONIC_QP_SQ_SPEC : 0) | (qp->rq.spec ? IONIC_QP_RQ_SPEC : 0);
	err = ionic_cmd_create_qp(rdma, qp, init, udata);
	if (err)
		goto err_teardown;

	qp->object.qp = ibqp;
	weft_table_publish(&rdma->qps.pipes[qp->pipe], &qp->object);
	init->cap = granted;
	return 0;

err_teardown:
	ionic_qp_teardown(rdma, qp);
	return err;
}

int ionic_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct ionic_rdma *rdma = to_ionic_rdma(ibqp->device);
	struct ionic_qp *qp = to_ionic_qp(ibqp);

	weft_qp_flush_mad_work(ibqp);
	ionic_admin_release(rdma, IONIC_ADMIN_DESTROY_QP, ibqp->qp_num, false);
	weft_table_unpublish(&rdma->qps.pipes[qp->pipe], &qp->object);
	ionic_qp_teardown(rdma, qp);
	return 0;
}
