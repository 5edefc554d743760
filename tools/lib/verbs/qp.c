// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "qp.h"

static uint32_t operations_of(enum ibv_qp_type type, uint32_t rc_operations)
{
	switch (type) {
	case IBV_QPT_RC:
		return rc_operations;
	case IBV_QPT_UC:
		return WEFT_UC_OPERATIONS;
	case IBV_QPT_UD:
		return WEFT_UD_OPERATIONS;
	default:
		return 0;
	}
}

/* Checks all of @attr but the sizes. Devices differ only in their @rc_operations. */
int weft_qp_init(struct weft_qp *qp, struct ibv_context *context,
		 const struct ibv_qp_init_attr_ex *attr, uint32_t rc_operations)
{
	uint32_t mask = attr->comp_mask;

	qp->operations = operations_of(attr->qp_type, rc_operations);
	if (!qp->operations ||
	    !check_comp_mask(mask, IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS |
					   IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) ||
	    (mask & IBV_QP_INIT_ATTR_CREATE_FLAGS && attr->create_flags) ||
	    (weft_qp_wants_batches(attr) && !check_comp_mask(attr->send_ops_flags, qp->operations)))
		return EOPNOTSUPP;

	if (!(mask & IBV_QP_INIT_ATTR_PD) || !attr->pd || !attr->send_cq || !attr->recv_cq)
		return EINVAL;
	if (attr->pd->context != context || attr->send_cq->context != context ||
	    attr->recv_cq->context != context || (attr->srq && attr->srq->context != context))
		return EINVAL;
	return 0;
}

static struct ibv_qp_init_attr_ex extend(const void *plain, struct ibv_pd *pd)
{
	struct ibv_qp_init_attr_ex extended = { .comp_mask = IBV_QP_INIT_ATTR_PD, .pd = pd };

	/* The extended attributes begin with the plain ones. */
	memcpy(&extended, plain, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	return extended;
}

/* What to ask the kernel for. It overwrites the sizes, which a refused caller must keep. */
struct ibv_qp_init_attr_ex weft_qp_kernel_attr(const struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_qp_init_attr_ex copy = extend(attr, attr->pd);

	/* The verbs say that these are ignored beside an SRQ, but not every driver does so. */
	if (copy.srq) {
		copy.cap.max_recv_wr = 0;
		copy.cap.max_recv_sge = 0;
	}
	return copy;
}

struct ibv_qp *weft_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex extended = extend(attr, pd);
	struct ibv_qp *qp = verbs_get_ctx(pd->context)->create_qp_ex(pd->context, &extended);

	attr->cap = extended.cap;
	return qp;
}

int weft_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		  struct ibv_qp_init_attr *init)
{
	struct ibv_query_qp request;
	int error = ibv_cmd_query_qp(qp, attr, mask, init, &request, sizeof(request));

	if (!error)
		attr->cap = init->cap = container_of(qp, struct weft_qp, verbs.qp)->cap;
	return error;
}

int weft_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	struct ibv_modify_qp request = {};

	return ibv_cmd_modify_qp(qp, attr, mask, &request, sizeof(request));
}

int weft_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr)
{
	struct ibv_query_srq request;

	return ibv_cmd_query_srq(srq, attr, &request, sizeof(request));
}
