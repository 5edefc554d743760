// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of a queue pair. */
#include "hfi.h"

#define RC_OPERATIONS (WEFT_RC_OPERATIONS | WEFT_ATOMIC_OPERATIONS | IBV_QP_EX_WITH_SEND_WITH_INV)

static int set_up(struct hfi_qp *qp, uint64_t offset, bool batches)
{
	const struct ibv_qp_cap *cap = &qp->core.cap;
	struct ibv_qp *ibqp = &qp->core.verbs.qp;
	int error;

	if (!ibqp->srq) {
		error = hfi_rq_map(&qp->rq, ibqp->pd, offset, cap->max_recv_wr, cap->max_recv_sge);
		if (error)
			return error;
	}
	return batches ? hfi_batch_create(qp) : 0;
}

static int start(struct hfi_qp *qp, struct ibv_context *context,
		 const struct ibv_qp_init_attr_ex *wanted)
{
	HFI_RING_RESPONSE(ib_uverbs_create_qp_resp) response = {};
	struct ibv_qp_init_attr_ex attr;
	struct ibv_create_qp request;
	int error;

	error = weft_qp_init(&qp->core, context, wanted, RC_OPERATIONS);
	if (error)
		return error;

	attr = weft_qp_kernel_attr(wanted);
	/* Inline data reaches the kernel as an SGE. */
	if (attr.cap.max_inline_data && !attr.cap.max_send_sge)
		attr.cap.max_send_sge = 1;
	error = ibv_cmd_create_qp_ex(context, &qp->core.verbs, &attr, &request, sizeof(request),
				     &response.core, sizeof(response));
	if (error)
		return error;

	qp->core.cap = attr.cap;
	error = set_up(qp, response.offset, weft_qp_wants_batches(wanted));
	if (error)
		ibv_cmd_destroy_qp(&qp->core.verbs.qp);
	return error;
}

static void free_qp(struct hfi_qp *qp)
{
	hfi_batch_destroy(qp);
	hfi_ring_unmap(&qp->rq.ring);
	free(qp);
}

struct ibv_qp *hfi_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	struct hfi_qp *qp = calloc(1, sizeof(*qp));
	int error;

	if (!qp)
		return NULL;
	error = start(qp, context, attr);
	if (error) {
		free_qp(qp);
		return weft_refuse(error);
	}
	attr->cap = qp->core.cap;
	return &qp->core.verbs.qp;
}

int hfi_destroy_qp(struct ibv_qp *qp)
{
	int error = ibv_cmd_destroy_qp(qp);

	if (!error)
		free_qp(to_qp(qp));
	return error;
}
