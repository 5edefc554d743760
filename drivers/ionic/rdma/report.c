// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What `rdma -dd resource` shows. Only kernel queues have positions here.
 */
#include "verbs.h"

static int ionic_fill_qp_entry(struct sk_buff *msg, struct ib_qp *ibqp)
{
	const struct ionic_qp *qp = to_ionic_qp(ibqp);
	const struct weft_res_attr details[] = {
		{ "pipe", qp->pipe },
		{ "sq_size", qp->sq.ring.mask },
		{ "sq_posted", READ_ONCE(qp->sq.core.requests.head) },
		{ "sq_completed", READ_ONCE(qp->sq.core.requests.tail) },
		{ "rq_size", qp->rq.ring.mask },
		{ "rq_posted", READ_ONCE(qp->rq.core.requests.head) },
		{ "rq_completed", READ_ONCE(qp->rq.core.requests.tail) },
	};

	return weft_fill_res_attrs(msg, details, ARRAY_SIZE(details));
}

static int ionic_fill_cq_entry(struct sk_buff *msg, struct ib_cq *ibcq)
{
	const struct ionic_cq *cq = to_ionic_cq(ibcq);
	const struct ionic_pipe_cq *first = &cq->pipes[__ffs(cq->pipe_mask)];
	const struct weft_res_attr details[] = {
		{ "number", first->number },
		{ "vector", first->eq->core.vector },
		{ "pipe_mask", cq->pipe_mask },
	};

	return weft_fill_res_attrs(msg, details, ARRAY_SIZE(details));
}

const struct ib_device_ops ionic_report_ops = {
	.fill_res_qp_entry = ionic_fill_qp_entry,
	.fill_res_cq_entry = ionic_fill_cq_entry,
};
