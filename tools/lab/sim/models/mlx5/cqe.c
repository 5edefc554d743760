// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Writing completions. */
#include "models/mlx5/qp.h"

#define SHORT_INLINE_LEN 32

static const u8 syndromes[] = {
	[TP_LOCAL_LENGTH_ERROR] = MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR,
	[TP_LOCAL_OPERATION_ERROR] = MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR,
	[TP_LOCAL_PROTECTION_ERROR] = MLX5_CQE_SYNDROME_LOCAL_PROT_ERR,
	[TP_FLUSHED] = MLX5_CQE_SYNDROME_WR_FLUSH_ERR,
	[TP_BAD_RESPONSE] = MLX5_CQE_SYNDROME_BAD_RESP_ERR,
	[TP_REMOTE_INVALID_REQUEST] = MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR,
	[TP_REMOTE_ACCESS_ERROR] = MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR,
	[TP_REMOTE_OPERATION_ERROR] = MLX5_CQE_SYNDROME_REMOTE_OP_ERR,
	[TP_RETRY_EXCEEDED] = MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR,
	[TP_RNR_RETRY_EXCEEDED] = MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR,
	[TP_LOCAL_ACCESS_ERROR] = MLX5_CQE_SYNDROME_LOCAL_ACCESS_ERR,
	[TP_KEY_ERROR] = MLX5_CQE_SYNDROME_MW_BIND_ERR,
};

/* An error's syndrome takes the place of the time. */
void mlx5_cqe_set_outcome(struct mlx5_cqe64 *cqe, u8 opcode, enum tp_status status)
{
	u64 now = hca_timer();

	cqe->op_own |= FIELD_PREP(CQE_OPCODE, opcode);
	if (status != TP_SUCCESS) {
		((struct mlx5_err_cqe *)cqe)->syndrome = syndromes[status];
		return;
	}
	cqe->timestamp_h = htobe32(now >> 32);
	cqe->timestamp_l = htobe32(now);
}

/* The short form covers the fields that describe the sender. */
static void put_inline(struct mlx5_cqe128 *entry, u32 room, const void *data, u32 len)
{
	bool is_short = room == SHORT_INLINE_LEN;

	memcpy(is_short ? (void *)&entry->cqe64 : entry->inl_grh.inl, data, len);
	entry->cqe64.op_own |=
		FIELD_PREP(CQE_FORMAT, is_short ? MLX5_INLINE_DATA32_SEG : MLX5_INLINE_DATA64_SEG);
}

static void push(struct qp *qp, struct cq *cq, struct mlx5_cqe128 *entry, bool solicited)
{
	entry->cqe64.sop_drop_qpn |= htobe32(qp->object.number);
	if (!mlx5_cq_push(cq, entry, solicited))
		mlx5_qp_fatal(qp, "its CQ has failed");
}

void mlx5_cqe_complete_send(struct tp_qp *tp, const struct tp_send *wr)
{
	const struct send_cookie *cookie = send_cookie(wr);
	bool failed = wr->status != TP_SUCCESS;
	struct qp *qp = to_qp(tp);
	struct mlx5_cqe128 entry;

	if (!failed && !cookie->signaled)
		return;

	entry = (struct mlx5_cqe128){
		.cqe64.srqn = htobe32(qp->user_index),
		.cqe64.byte_cnt = failed ? 0 : htobe32(wr->len),
		.cqe64.sop_drop_qpn = be32_field(CQE_WQE_OPCODE, cookie->opcode),
		.cqe64.wqe_counter = htobe16(cookie->index),
	};
	mlx5_cqe_set_outcome(&entry.cqe64, failed ? MLX5_CQE_REQ_ERR : MLX5_CQE_REQ, wr->status);
	if (!failed && wr->inline_response)
		put_inline(&entry, qp->sq.max_inline, wr->inline_data, wr->len);
	push(qp, qp->sq.cq, &entry, failed);
}

static u8 receive_opcode(u32 traits)
{
	if (traits & TP_IS_WRITE)
		return MLX5_CQE_RESP_WR_IMM;
	if (traits & TP_HAS_IETH)
		return MLX5_CQE_RESP_SEND_INV;
	return traits & TP_HAS_IMM ? MLX5_CQE_RESP_SEND_IMM : MLX5_CQE_RESP_SEND;
}

static void describe_message(struct qp *qp, const struct tp_arrival *last, struct mlx5_cqe64 *cqe)
{
	const struct tp_header *header = &last->header;
	const struct origin *origin = last->link;
	bool datagram = header->service == TP_UD;

	cqe->flags_rqpn = htobe32(datagram ? header->source_qpn : qp->tp.attr.remote_qpn);
	if (datagram && last->grh)
		cqe->flags_rqpn |= htobe32(CQE_GRH_IN_BUFFER);
	cqe->flags_rqpn |= be32_field(CQE_SL, origin->ib ? origin->from.sl : origin->roce_type);
	cqe->l4_l3_hdr_type = origin->has_vlan ? CQE_VLAN : 0;
	cqe->vlan_info = htobe16(origin->vlan_tag);
	cqe->slid = htobe16(origin->from.lid);
	cqe->ml_path = origin->from.path_bits;

	if (header->traits & TP_HAS_IMM)
		cqe->immediate = htobe32(header->immediate);
	else if (header->traits & TP_HAS_IETH)
		cqe->inval_rkey = htobe32(header->invalidate_key);
	else if (qp->type == MLX5_QPC_ST_QP1)
		cqe->pkey = htobe32(header->pkey);
}

void mlx5_cqe_complete_recv(struct tp_qp *tp, const struct tp_recv *wr, enum tp_status status,
			    u32 len, const struct tp_arrival *last)
{
	struct mlx5_cqe128 entry = { .cqe64.wqe_counter =
					     htobe16(FIELD_GET(RECV_INDEX, wr->cookie)) };
	struct qp *qp = to_qp(tp);
	struct cq *cq = qp->rq.cq;

	entry.cqe64.srqn = htobe32(qp->user_index);
	if (tp->service == TP_XRC) {
		const struct srq *srq = mlx5_qp_xrc_srq(qp, FIELD_GET(RECV_SRQN, wr->cookie));

		/* It may have been destroyed in the middle of the message. */
		if (!srq)
			return;
		cq = srq->cq;
		entry.cqe64.srqn = htobe32(srq->user_index);
	}

	if (status != TP_SUCCESS) {
		mlx5_cqe_set_outcome(&entry.cqe64, MLX5_CQE_RESP_ERR, status);
		push(qp, cq, &entry, true);
		return;
	}

	mlx5_cqe_set_outcome(&entry.cqe64, receive_opcode(last->header.traits), status);
	entry.cqe64.byte_cnt = htobe32(len);
	describe_message(qp, last, &entry.cqe64);
	if (wr->inlined)
		put_inline(&entry, qp->rq.max_inline, last->header.payload, len);
	push(qp, cq, &entry, last->header.solicited);
}
