// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of a queue pair. */
#include <sys/param.h>

#include "ionic.h"

#define UD_OPERATIONS (IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define RC_OPERATIONS                                                               \
	(UD_OPERATIONS | IBV_QP_EX_WITH_SEND_WITH_INV | IBV_QP_EX_WITH_RDMA_WRITE | \
	 IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | IBV_QP_EX_WITH_RDMA_READ |            \
	 IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD |  \
	 IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_BIND_MW)

/* The entry that reports a queue's failure belongs to none of its requests. */
#define FLUSH_ENTRIES 1

#define for_each_queue(wq, qp) \
	for (struct ionic_wq *wq = (qp)->queues; wq < (qp)->queues + IONIC_SIDES; wq++)

static struct ibv_qp_cap capacity(const struct ionic_qp *qp)
{
	const struct ionic_wq *sq = &qp->queues[IONIC_SEND], *rq = &qp->queues[IONIC_RECV];

	return (struct ibv_qp_cap){
		.max_send_wr = sq->ring.mask,
		.max_recv_wr = rq->ring.mask,
		.max_send_sge = sq->max_sges,
		.max_recv_sge = rq->max_sges,
		.max_inline_data = sq->max_inline,
	};
}

static int check_attributes(struct ibv_context *context, const struct ibv_qp_init_attr_ex *attr)
{
	uint32_t mask = attr->comp_mask;

	if (!check_comp_mask(mask, IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS |
					   IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) ||
	    (attr->qp_type != IBV_QPT_RC && attr->qp_type != IBV_QPT_UD) || attr->srq ||
	    (mask & IBV_QP_INIT_ATTR_CREATE_FLAGS && attr->create_flags))
		return EOPNOTSUPP;
	if (mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS &&
	    !check_comp_mask(attr->send_ops_flags,
			     attr->qp_type == IBV_QPT_RC ? RC_OPERATIONS : UD_OPERATIONS))
		return EOPNOTSUPP;

	if (!(mask & IBV_QP_INIT_ATTR_PD) || !attr->pd || !attr->send_cq || !attr->recv_cq)
		return EINVAL;
	if (attr->pd->context != context || attr->send_cq->context != context ||
	    attr->recv_cq->context != context)
		return EINVAL;
	return 0;
}

/* Opens the way for the QP's completions. The caller holds the qp_lock. */
static int attach(struct ionic_qp *qp, struct ionic_context *context)
{
	uint32_t qpn = qp->queues->qpn;
	struct ionic_route *route;

	if (!ionic_route(context, qpn, IONIC_SEND))
		context->route_pages[qpn >> IONIC_ROUTE_SHIFT] =
			calloc(1, sizeof(struct ionic_route_page));
	route = ionic_route(context, qpn, IONIC_SEND);
	if (!route || route->ring)
		return route ? EPROTO : ENOMEM;

	for_each_queue(wq, qp) {
		wq->cq_ring->cq->queues++;
		ionic_cq_take_credits(wq->cq_ring, FLUSH_ENTRIES);
		route = ionic_route(context, qpn, wq->side);
		route->wq = wq;
		/* Pairs with the poller's load, which is followed by one of @wq. */
		atomic_store_explicit(&route->ring, wq->cq_ring, memory_order_release);
	}
	return 0;
}

static int place(struct ionic_qp *qp, const struct ionic_qp_request *request,
		 const struct ionic_qp_response *response, const struct ionic_reservation *rooms)
{
	struct ibv_qp *ibqp = &qp->verbs.qp;
	struct ionic_context *context = to_context(ibqp->context);
	int error;

	if (response->pipe >= IONIC_MAX_PIPES || !(request->pipe_mask & BIT(response->pipe)) ||
	    response->qpn > FIELD_MAX(IONIC_CQE_QUEUE))
		return EPROTO;

	for_each_queue(wq, qp) {
		bool sends = wq->side == IONIC_SEND;

		wq->datagram = ibqp->qp_type == IBV_QPT_UD;
		wq->cq_ring = &rooms[wq->side].rings[response->pipe];
		error = ionic_wq_place(wq, context, response,
				       sends ? request->sq_cmb : request->rq_cmb);
		if (error)
			return error;
	}

	pthread_mutex_lock(&context->qp_lock);
	error = attach(qp, context);
	pthread_mutex_unlock(&context->qp_lock);
	return error;
}

static int create_in_kernel(struct ionic_qp *qp, struct ibv_qp_init_attr_ex *attr,
			    const struct ionic_qp_request *driver,
			    const struct ionic_reservation *rooms)
{
	WEFT_MESSAGE(ibv_create_qp, ionic_qp_request) request = { .driver = *driver };
	WEFT_MESSAGE(ib_uverbs_create_qp_resp, ionic_qp_response) response = {};
	struct ibv_cq *send_cq = attr->send_cq, *recv_cq = attr->recv_cq;
	uint32_t mask = attr->comp_mask;
	int error;

	/* The flags are known to be zero, but the command refuses their bit even so. */
	attr->comp_mask &= ~IBV_QP_INIT_ATTR_CREATE_FLAGS;
	attr->send_cq = rooms[IONIC_SEND].verbs;
	attr->recv_cq = rooms[IONIC_RECV].verbs;
	error = ibv_cmd_create_qp_ex(attr->pd->context, &qp->verbs, attr, &request.core,
				     sizeof(request), &response.core, sizeof(response));
	attr->comp_mask = mask;
	attr->send_cq = qp->verbs.qp.send_cq = send_cq;
	attr->recv_cq = qp->verbs.qp.recv_cq = recv_cq;
	if (error)
		return error;

	error = place(qp, driver, &response.driver, rooms);
	if (error)
		ibv_cmd_destroy_qp(&qp->verbs.qp);
	return error;
}

static int reserve(struct ionic_wq *wq, struct ionic_cq *cq, bool unsignalled, uint8_t pipe_mask,
		   struct ionic_reservation *room)
{
	int error;

	room->entries = unsignalled || cq->large ? wq->ring.mask + FLUSH_ENTRIES : 0;
	room->pipe_mask = pipe_mask;
	error = ionic_cq_reserve(cq, room);
	wq->reserved = room->entries;
	return error;
}

/* Gives back the room on each pipe but that of @kept, which may be NULL. */
static void unreserve(const struct ionic_reservation *room, const struct ionic_pipe_cq *kept)
{
	for (int pipe = 0; pipe < IONIC_MAX_PIPES; pipe++)
		if (room->pipe_mask & BIT(pipe) && &room->rings[pipe] != kept)
			ionic_cq_unreserve(&room->rings[pipe], room->entries);
}

static int start(struct ionic_qp *qp, struct ibv_qp_init_attr_ex *attr)
{
	struct ionic_wq *sq = &qp->queues[IONIC_SEND], *rq = &qp->queues[IONIC_RECV];
	struct ionic_pd *pd = to_pd(attr->pd);
	struct ionic_reservation rooms[IONIC_SIDES];
	struct ionic_qp_request request = {};
	int error;

	/* Linux's own driver refuses a queue without segments. */
	attr->cap.max_send_sge = MAX(attr->cap.max_send_sge, 1);
	attr->cap.max_recv_sge = MAX(attr->cap.max_recv_sge, 1);

	error = ionic_wq_create(sq, IONIC_SEND, pd, &attr->cap, &request.sq_cmb);
	if (!error)
		error = ionic_wq_create(rq, IONIC_RECV, pd, &attr->cap, &request.rq_cmb);
	if (error)
		return error;

	error = reserve(sq, to_cq(attr->send_cq), !attr->sq_sig_all,
			pd->placement.pipe_mask & to_cq(attr->recv_cq)->pipe_mask,
			&rooms[IONIC_SEND]);
	if (error)
		return error;
	error = reserve(rq, to_cq(attr->recv_cq), false, rooms[IONIC_SEND].pipe_mask,
			&rooms[IONIC_RECV]);
	if (error) {
		unreserve(&rooms[IONIC_SEND], NULL);
		return error;
	}

	request.sq = ionic_ring_describe(&sq->ring);
	request.rq = ionic_ring_describe(&rq->ring);
	request.sq_spec_sges = sq->spec_sges;
	request.rq_spec_sges = rq->spec_sges;
	request.pipe_mask = rooms[IONIC_RECV].pipe_mask;
	error = create_in_kernel(qp, attr, &request, rooms);

	for_each_queue(wq, qp)
		unreserve(&rooms[wq->side], error ? NULL : wq->cq_ring);
	return error;
}

static void free_qp(struct ionic_qp *qp)
{
	for_each_queue(wq, qp)
		ionic_wq_destroy(wq);
	free(qp);
}

struct ibv_qp *ionic_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_qp_cap asked = attr->cap;
	int error = check_attributes(context, attr);
	struct ionic_qp *qp;

	if (error)
		return weft_refuse(error);
	qp = aligned_alloc(alignof(struct ionic_qp), sizeof(*qp));
	if (!qp)
		return NULL;
	memset(qp, 0, sizeof(*qp));

	error = start(qp, attr);
	if (error) {
		free_qp(qp);
		attr->cap = asked;
		return weft_refuse(error);
	}

	qp->version = to_context(context)->device.version;
	qp->forced_flags = attr->sq_sig_all ? IBV_SEND_SIGNALED : 0;
	ionic_set_operations(qp);
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) {
		ionic_set_batch_ops(&qp->verbs.qp_ex);
		qp->verbs.comp_mask |= VERBS_QP_EX;
	}
	attr->cap = capacity(qp);
	return &qp->verbs.qp;
}

struct ibv_qp *ionic_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex extended = { .comp_mask = IBV_QP_INIT_ATTR_PD, .pd = pd };
	struct ibv_qp *qp;

	/* The extended attributes begin with the plain ones. */
	memcpy(&extended, attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	qp = ionic_create_qp_ex(pd->context, &extended);
	attr->cap = extended.cap;
	return qp;
}

int ionic_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		   struct ibv_qp_init_attr *init)
{
	struct ibv_query_qp request;
	int error = ibv_cmd_query_qp(qp, attr, mask, init, &request, sizeof(request));

	if (!error)
		attr->cap = init->cap = capacity(to_qp(qp));
	return error;
}

/* Only the extended command has room for a rate limit. */
static int modify_in_kernel(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	struct ib_uverbs_ex_modify_qp_resp response = {};
	struct ibv_modify_qp_ex extended = {};
	struct ibv_modify_qp request = {};

	if (mask & IBV_QP_RATE_LIMIT)
		return ibv_cmd_modify_qp_ex(qp, attr, mask, &extended, sizeof(extended), &response,
					    sizeof(response));
	return ibv_cmd_modify_qp(qp, attr, mask, &request, sizeof(request));
}

int ionic_modify_qp_rate_limit(struct ibv_qp *qp, struct ibv_qp_rate_limit_attr *limit)
{
	struct ibv_qp_attr attr = { .rate_limit = limit->rate_limit };

	/* The device has no say in the size of a burst. */
	if (limit->comp_mask || limit->max_burst_sz || limit->typical_pkt_sz)
		return EOPNOTSUPP;
	return modify_in_kernel(qp, &attr, IBV_QP_RATE_LIMIT);
}

int ionic_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	int error = modify_in_kernel(qp, attr, mask);

	if (error || !(mask & IBV_QP_STATE))
		return error;

	for_each_queue(wq, to_qp(qp)) {
		struct ionic_cq *cq = wq->cq_ring->cq;

		if (attr->qp_state == IBV_QPS_ERR) {
			ionic_flush_schedule(wq);
		} else if (attr->qp_state == IBV_QPS_RESET) {
			weft_lock(&cq->poll_lock);
			ionic_cq_clean(wq);
			ionic_wq_reset(wq);
			weft_unlock(&cq->poll_lock);
		} else if (attr->qp_state == IBV_QPS_RTS && wq->side == IONIC_SEND &&
			   wq->datagram && wq->failed) {
			ionic_flush_recover_sq(wq);
		}
	}
	return 0;
}

static void detach(struct ionic_wq *wq)
{
	struct ionic_cq *cq = wq->cq_ring->cq;

	weft_lock(&cq->poll_lock);
	ionic_route(cq->context, wq->qpn, wq->side)->ring = NULL;
	ionic_cq_clean(wq);
	ionic_flush_cancel(wq);
	weft_unlock(&cq->poll_lock);
	ionic_cq_take_credits(wq->cq_ring, -(int)(wq->cq_credits + FLUSH_ENTRIES));
	ionic_cq_unreserve(wq->cq_ring, wq->reserved);
	cq->queues--;
}

int ionic_destroy_qp(struct ibv_qp *ibqp)
{
	struct ionic_context *context = to_context(ibqp->context);
	struct ionic_qp *qp = to_qp(ibqp);
	int error;

	pthread_mutex_lock(&context->qp_lock);
	error = ibv_cmd_destroy_qp(ibqp);
	if (!error)
		for_each_queue(wq, qp)
			detach(wq);
	pthread_mutex_unlock(&context->qp_lock);

	if (!error)
		free_qp(qp);
	return error;
}
