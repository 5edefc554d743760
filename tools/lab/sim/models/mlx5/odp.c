// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * On-demand paging. An event tells the driver of a request or of a remote access. The driver maps
 * the pages by UMR, and then has the QP try again.
 */
#include "models/mlx5/qp.h"

#define FAULT_TYPE GENMASK(31, 24)

static void describe_wqe(struct mlx5_eqe *eqe, enum wqe_page_fault_type type, u32 queue, u16 index,
			 u32 token)
{
	eqe->sub_type = MLX5_PFAULT_SUBTYPE_WQE;
	eqe->data.page_fault.wqe.pftype_wq = be32_field(FAULT_TYPE, type) | htobe32(queue);
	eqe->data.page_fault.wqe.wqe_index = htobe16(index);
	eqe->data.page_fault.wqe.token = htobe32(token);
}

static void describe_rdma(struct mlx5_eqe *eqe, const struct qp *qp, u32 token)
{
	u8 type = MLX5_PFAULT_RDMA | (tp_access_writes(qp->miss_access) ? MLX5_PFAULT_WRITE : 0);

	eqe->sub_type = MLX5_PFAULT_SUBTYPE_RDMA;
	eqe->data.page_fault.rdma.pftype_token = be32_field(FAULT_TYPE, type) | htobe32(token);
	eqe->data.page_fault.rdma.r_key = htobe32(qp->miss.key);
	eqe->data.page_fault.rdma.rdma_va = htobe64(qp->miss.address);
	eqe->data.page_fault.rdma.rdma_op_len = htobe32(qp->miss.len);
	eqe->data.page_fault.rdma.packet_length = htobe16(min(qp->miss.len, qp->tp.attr.mtu));
}

static bool raise_fault(struct qp *qp, const struct tp_send *wr, u32 token)
{
	struct mlx5_eqe eqe = { .type = MLX5_EVENT_TYPE_PAGE_FAULT };
	u64 recv = qp->tp.resp.recv.cookie;

	if (wr)
		describe_wqe(&eqe,
			     qp->miss_access == TP_LOCAL_READ ? MLX5_WQE_PF_TYPE_REQ_SEND_OR_WRITE :
								MLX5_WQE_PF_TYPE_REQ_READ_OR_ATOMIC,
			     qp->object.number, send_cookie(wr)->index, token);
	else if (qp->miss_access != TP_RECEIVE)
		describe_rdma(&eqe, qp, token);
	else if (recv & RECV_SRQN)
		describe_wqe(&eqe, MLX5_WQE_PF_TYPE_RMP, FIELD_GET(RECV_SRQN, recv), recv, token);
	else
		describe_wqe(&eqe, MLX5_WQE_PF_TYPE_RESP, qp->object.number, recv, token);
	return mlx5_event_raise(qp->object.hca, &eqe);
}

bool mlx5_odp_page_fault(struct tp_qp *tp, const struct tp_send *wr)
{
	struct qp *qp = to_qp(tp);
	struct page_fault *fault = wr ? &qp->requester_fault : &qp->responder_fault;
	struct hca *hca = qp->object.hca;

	if (!qp->missed)
		return false;
	if (fault->token)
		return true;
	if (fault->failed) {
		fault->failed = false;
		return false;
	}

	hca->last_fault_token = hca->last_fault_token % NUMBER_MASK + 1;
	if (!raise_fault(qp, wr, hca->last_fault_token))
		return false;
	fault->qp = qp;
	fault->token = hca->last_fault_token;
	LIST_INSERT_HEAD(&hca->page_faults, fault, entry);
	return true;
}

static void end_fault(struct page_fault *fault, bool failed)
{
	if (fault->token)
		LIST_REMOVE(fault, entry);
	fault->token = 0;
	fault->failed = failed;
}

void mlx5_odp_forget(struct qp *qp)
{
	end_fault(&qp->requester_fault, false);
	end_fault(&qp->responder_fault, false);
}

/* The QP may have been reset in the meantime, so an unknown token is no error. */
void mlx5_cmd_page_fault_resume(struct hca *hca, struct command *cmd)
{
	const void *info = MLX5_ADDR_OF(page_fault_resume_in, cmd->in, page_fault_info);
	struct page_fault *fault;

	LIST_FOREACH(fault, &hca->page_faults, entry)
		if (fault->token == MLX5_GET(trans_page_fault_info, info, fault_token))
			break;
	if (!fault)
		return;
	end_fault(fault, MLX5_GET(trans_page_fault_info, info, error));
	tp_page_fault_done(&fault->qp->tp);
}
