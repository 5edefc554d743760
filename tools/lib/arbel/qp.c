// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of a queue pair. */
#include "arbel.h"

/* A link cannot describe a longer WQE. The kernel knows the device's own limit, which is lower. */
#define LONGEST_WQE (FIELD_MAX(ARBEL_NEXT_SIZE) * ARBEL_WQE_UNIT)

/* The bytes of a send WQE that cannot hold the payload or pointers to it. */
static uint32_t send_overhead(enum ibv_qp_type type)
{
	return sizeof(struct arbel_wqe_header) + (type == IBV_QPT_UD ?
							  sizeof(struct arbel_ud_segment) :
							  sizeof(struct arbel_remote_segment));
}

static bool is_possible(const struct ibv_device_attr *limits, const struct ibv_qp_cap *cap)
{
	return MAX(cap->max_send_wr, cap->max_recv_wr) <= (uint32_t)limits->max_qp_wr &&
	       MAX(cap->max_send_sge, cap->max_recv_sge) <= (uint32_t)limits->max_sge &&
	       cap->max_inline_data <= LONGEST_WQE;
}

static int wq_create(struct arbel_wq *wq, const struct ibv_qp_init_attr_ex *attr, struct ibv_cq *cq,
		     uint32_t wqes, uint32_t wqe_size)
{
	weft_spin_init(&wq->lock, weft_pd_needs_locks(to_weft_pd(attr->pd)));
	wq->cq = to_cq(cq);
	wq->size = arbel_round_up(wqes);
	wq->mask = wq->size ? wq->size - 1 : 0;
	wq->stride_shift = arbel_stride_shift(wqe_size);
	wq->wr_ids = calloc(wq->mask + 1, sizeof(*wq->wr_ids));
	return wq->wr_ids ? 0 : ENOMEM;
}

/*
 * The ABI does not pass the geometry, so this must come out exactly as the kernel's does: the
 * receive queue first, then the send queue, aligned to its stride.
 */
static int create_queues(struct arbel_qp *qp, const struct ibv_qp_init_attr_ex *attr)
{
	const struct ibv_qp_cap *cap = &attr->cap;
	uint32_t payload = MAX(cap->max_send_sge * sizeof(struct arbel_data_segment),
			       cap->max_inline_data + sizeof(struct arbel_inline_segment));
	struct arbel_wq *sq = &qp->sq, *rq = &qp->rq;
	int error;

	error = wq_create(rq, attr, attr->recv_cq, cap->max_recv_wr,
			  arbel_recv_wqe_size(cap->max_recv_sge));
	if (error)
		return error;
	error = wq_create(sq, attr, attr->send_cq, cap->max_send_wr,
			  send_overhead(attr->qp_type) + payload);
	if (error)
		return error;
	rq->srq = attr->srq ? to_srq(attr->srq) : NULL;
	sq->offset = roundup(rq->size << rq->stride_shift, 1U << sq->stride_shift);

	return arbel_queue_memory_alloc(&qp->memory, to_weft_pd(attr->pd), ARBEL_RESOURCE_QP,
					sq->offset + (sq->size << sq->stride_shift), attr->pd);
}

/* The device prefetches along the links, so the ring is closed before anything is posted. */
static void link_ring(struct arbel_qp *qp, struct arbel_wq *wq, uint32_t wqe_size)
{
	wq->wqes = qp->memory.buf.memory + wq->offset;
	for (uint32_t i = 0; i < wq->size; i++) {
		struct arbel_wqe_header *wqe = arbel_wqe(wq, i);

		wqe->next = htobe32(wq->offset + (((i + 1) & wq->mask) << wq->stride_shift));
		wqe->next_size = htobe32(wqe_size / ARBEL_WQE_UNIT);
	}
}

/* Rounding often makes room for more than was asked, but a kernel must not grant more than that. */
static bool fits(const struct arbel_qp *qp, const struct ibv_qp_cap *cap)
{
	uint64_t room = BIT(qp->sq.stride_shift) - send_overhead(qp->core.verbs.qp.qp_type);
	uint64_t segment = sizeof(struct arbel_data_segment);

	return cap->max_send_wr == qp->sq.size && cap->max_recv_wr == qp->rq.size &&
	       cap->max_send_sge * segment <= room &&
	       cap->max_inline_data + (uint64_t)sizeof(struct arbel_inline_segment) <= room &&
	       sizeof(struct arbel_wqe_header) + cap->max_recv_sge * segment <=
		       BIT(qp->rq.stride_shift);
}

static struct arbel_qp_entry *table_entry(struct arbel_qp *qp)
{
	struct arbel_context *context = to_context(qp->core.verbs.qp.context);

	return &context->qps[qp->core.verbs.qp.qp_num & context->qp_mask];
}

/* Readies a QP that the kernel has created, and lets pollers find it. */
static int attach(struct arbel_qp *qp, const struct ibv_qp_cap *granted)
{
	struct arbel_context *context = to_context(qp->core.verbs.qp.context);
	uint32_t qpn = qp->core.verbs.qp.qp_num;
	int error = 0;

	if (!fits(qp, granted))
		return EPROTO;
	qp->core.cap = *granted;
	if (qp->rq.srq)
		qp->core.cap.max_recv_sge = 0;

	/* A send WQE's size is known only when it is posted. */
	link_ring(qp, &qp->sq, 0);
	link_ring(qp, &qp->rq, arbel_recv_wqe_size(granted->max_recv_sge));
	arbel_dbrec_set_queue(qp->sq.record, ARBEL_DBREC_SQ, qpn);
	arbel_dbrec_set_queue(qp->rq.record, ARBEL_DBREC_RQ, qpn);
	qp->doorbell = context->uar + ARBEL_UAR_SEND;

	pthread_mutex_lock(&context->qp_lock);
	if (table_entry(qp)->qp)
		error = EPROTO;
	else
		table_entry(qp)->qp = qp;
	pthread_mutex_unlock(&context->qp_lock);
	return error;
}

static int start(struct arbel_qp *qp, struct arbel_context *context,
		 struct ibv_qp_init_attr_ex attr)
{
	WEFT_MESSAGE(ibv_create_qp, mthca_create_qp) request = {};
	struct mthca_create_qp *driver = &request.driver;
	struct ib_uverbs_create_qp_resp response;
	int error;

	if (!is_possible(&context->limits, &attr.cap))
		return EINVAL;
	error = create_queues(qp, &attr);
	if (error)
		return error;

	qp->sq.record = arbel_dbrec_alloc(context, ARBEL_DBREC_SQ, &driver->sq_db_index,
					  &driver->sq_db_page);
	qp->rq.record = arbel_dbrec_alloc(context, ARBEL_DBREC_RQ, &driver->rq_db_index,
					  &driver->rq_db_page);
	if (!qp->sq.record || !qp->rq.record)
		return ENOMEM;

	driver->lkey = qp->memory.mr->lkey;
	error = ibv_cmd_create_qp_ex(&context->verbs.context, &qp->core.verbs, &attr, &request.core,
				     sizeof(request), &response, sizeof(response));
	if (error)
		return error;
	error = attach(qp, &attr.cap);
	if (error)
		ibv_cmd_destroy_qp(&qp->core.verbs.qp);
	return error;
}

static void free_qp(struct arbel_context *context, struct arbel_qp *qp)
{
	arbel_dbrec_free(context, qp->rq.record);
	arbel_dbrec_free(context, qp->sq.record);
	arbel_queue_memory_free(&qp->memory);
	free(qp->rq.wr_ids);
	free(qp->sq.wr_ids);
	free(qp);
}

struct ibv_qp *arbel_create_qp_ex(struct ibv_context *ibctx, struct ibv_qp_init_attr_ex *attr)
{
	struct arbel_context *context = to_context(ibctx);
	bool atomics = context->limits.atomic_cap != IBV_ATOMIC_NONE;
	struct arbel_qp *qp = calloc(1, sizeof(*qp));
	int error;

	if (!qp)
		return NULL;
	error = weft_qp_init(&qp->core, ibctx, attr,
			     WEFT_RC_OPERATIONS | (atomics ? WEFT_ATOMIC_OPERATIONS : 0));
	if (!error)
		error = start(qp, context, weft_qp_kernel_attr(attr));
	if (error) {
		free_qp(context, qp);
		return weft_refuse(error);
	}

	if (weft_qp_wants_batches(attr))
		arbel_enable_batches(qp);
	attr->cap = qp->core.cap;
	return &qp->core.verbs.qp;
}

/* Forgets the requests and unread completions of a queue that the device has stopped using. */
static void wq_reset(struct arbel_qp *qp, struct arbel_wq *wq)
{
	weft_spin_lock(&wq->cq->core.lock);
	arbel_cq_clean(qp, wq);

	weft_spin_lock(&wq->lock);
	wq->head = 0;
	wq->tail = 0;
	arbel_store(&wq->record->counter, 0);
	weft_spin_unlock(&wq->lock);
	weft_spin_unlock(&wq->cq->core.lock);
}

int arbel_modify_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask)
{
	struct arbel_qp *qp = to_qp(ibqp);
	int error = weft_modify_qp(ibqp, attr, mask);

	if (!error && mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RESET) {
		wq_reset(qp, &qp->sq);
		wq_reset(qp, &qp->rq);
	}
	return error;
}

int arbel_destroy_qp(struct ibv_qp *ibqp)
{
	struct arbel_context *context = to_context(ibqp->context);
	struct arbel_qp *qp = to_qp(ibqp);
	int error;

	pthread_mutex_lock(&context->qp_lock);
	error = ibv_cmd_destroy_qp(ibqp);
	if (!error) {
		/* Until both CQs are clean, a poller may still have to look the QP up. */
		wq_reset(qp, &qp->sq);
		wq_reset(qp, &qp->rq);
		table_entry(qp)->qp = NULL;
	}
	pthread_mutex_unlock(&context->qp_lock);

	if (!error)
		free_qp(context, qp);
	return error;
}
