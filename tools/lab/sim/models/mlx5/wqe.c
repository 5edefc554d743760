// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Reading WQEs. Programs write these, their doorbells and their records, so no fault is a violation. */
#include "models/mlx5/qp.h"

#define LONGEST_SEGMENT BIT(31)

static_assert(MAX_WQE_UNITS <= TP_MAX_SGES && MLX5_SEND_WQE_MAX_SIZE <= TP_MAX_INLINE);

/* The part of a WQE that has not been parsed yet. */
struct cursor {
	const u8 *at;
	u32 left;
};

static const void *take(struct cursor *cursor, u32 len)
{
	const void *segment = cursor->at;

	if (len > cursor->left)
		return NULL;
	cursor->at += len;
	cursor->left -= len;
	return segment;
}

static struct tp_sge pointer_sge(const struct mlx5_wqe_data_seg *segment)
{
	return (struct tp_sge){
		.address = be64toh(segment->addr),
		.len = (be32toh(segment->byte_count) & ~MLX5_INLINE_SEG) ?: LONGEST_SEGMENT,
		.key = be32toh(segment->lkey),
	};
}

static bool parse_gather(struct cursor *cursor, struct tp_send *wr)
{
	u32 inlined = 0;

	while (cursor->left) {
		const struct mlx5_wqe_inline_seg *segment = (const void *)cursor->at;
		u32 len = be32toh(segment->byte_count) & MLX5_WQE_INLINE_SEG_BYTE_COUNT_MASK;
		struct tp_sge *sge = &wr->sges[wr->num_sges++];

		if (!(be32toh(segment->byte_count) & MLX5_INLINE_SEG)) {
			*sge = pointer_sge(take(cursor, sizeof(struct mlx5_wqe_data_seg)));
			continue;
		}

		*sge = (struct tp_sge){ .address = inlined, .len = len, .is_inline = true };
		if (!take(cursor, ALIGN(sizeof(*segment) + len, OCTWORD)))
			return false;
		memcpy(wr->inline_data + inlined, segment->data, len);
		inlined += len;
	}
	return true;
}

bool mlx5_wqe_parse_gather(const void *segments, u32 len, struct tp_send *wr)
{
	return parse_gather(&(struct cursor){ segments, len }, wr);
}

/* A DC initiator keeps its connection for as long as its requests have one target. */
static void follow_target(struct qp *qp, struct tp_send *wr, const struct address *to)
{
	wr->reconnects = !qp->dc_connected || wr->remote_qpn != qp->dc_target ||
			 wr->dc_key != qp->dc_key || memcmp(to, &qp->peer, sizeof(*to));
	qp->dc_connected = true;
	qp->dc_target = wr->remote_qpn;
	qp->dc_key = wr->dc_key;
	memcpy(&qp->peer, to, sizeof(*to));
}

/* An address in the same subnet may leave out all but its first 16 bytes. */
static bool parse_address(struct qp *qp, struct cursor *cursor, struct tp_send *wr)
{
	const struct mlx5_av *av = take(cursor, sizeof(struct mlx5_base_av));
	struct address *to = &((struct send_cookie *)wr->cookie)->to;
	bool ethernet = qp->object.hca->eth;

	if (!av)
		return false;

	wr->remote_qpn = be32toh(av->dqp_dct) & NUMBER_MASK;
	wr->qkey = be32toh(av->key.qkey.qkey);
	wr->dc_key = be64toh(av->key.dc_key);
	to->lid = be16toh(av->rlid);
	to->sl = FIELD_GET(ethernet ? AV_PRIORITY : AV_SL, av->stat_rate_sl);
	to->path_bits = FIELD_GET(AV_PATH_BITS, av->fl_mlid);

	if (be32toh(av->dqp_dct) & MLX5_EXTENDED_UD_AV) {
		if (!take(cursor, sizeof(*av) - sizeof(struct mlx5_base_av)))
			return false;
		to->global = ethernet || be32toh(av->grh_gid_fl) & AV_GRH;
	}
	if (to->global) {
		to->gid_index = be32_get(av->grh_gid_fl, AV_GID_INDEX);
		to->flow_label = be32_get(av->grh_gid_fl, AV_FLOW_LABEL);
		to->hop_limit = av->hop_limit;
		to->tclass = av->tclass;
		memcpy(to->gid, av->rgid, sizeof(to->gid));
		memcpy(to->mac, av->rmac, sizeof(to->mac));
	}

	if (qp->tp.service == TP_DC)
		follow_target(qp, wr, to);
	return true;
}

static bool parse_destination(struct qp *qp, struct cursor *cursor, struct tp_send *wr)
{
	const struct mlx5_wqe_xrc_seg *xrc;

	if (qp->tp.service == TP_UD || qp->tp.service == TP_DC)
		return parse_address(qp, cursor, wr);
	if (qp->tp.service != TP_XRC)
		return qp->type != MLX5_QPC_ST_REG_UMR;

	xrc = take(cursor, sizeof(*xrc));
	if (xrc)
		wr->xrc_srqn = be32toh(xrc->xrc_srqn);
	return xrc;
}

static bool parse_remote(struct cursor *cursor, struct tp_send *wr)
{
	const struct mlx5_wqe_raddr_seg *remote = take(cursor, sizeof(*remote));

	if (!remote)
		return false;
	wr->remote_address = be64toh(remote->raddr);
	wr->rkey = be32toh(remote->rkey);
	return true;
}

static bool parse_atomic(struct cursor *cursor, struct tp_send *wr)
{
	const struct mlx5_wqe_atomic_seg *atomic = take(cursor, sizeof(*atomic));

	if (!atomic)
		return false;
	wr->swap_add = be64toh(atomic->swap_add);
	wr->compare = be64toh(atomic->compare);
	return true;
}

static bool parse_operation(u8 opcode, struct cursor *cursor, struct tp_send *wr)
{
	wr->has_immediate = opcode == MLX5_OPCODE_SEND_IMM || opcode == MLX5_OPCODE_RDMA_WRITE_IMM;
	switch (opcode) {
	case MLX5_OPCODE_SEND_INVAL:
		wr->invalidates = true;
		wr->rkey = wr->immediate;
		fallthrough;
	case MLX5_OPCODE_SEND:
	case MLX5_OPCODE_SEND_IMM:
		wr->opcode = TP_WR_SEND;
		return true;
	case MLX5_OPCODE_RDMA_WRITE:
	case MLX5_OPCODE_RDMA_WRITE_IMM:
		wr->opcode = TP_WR_WRITE;
		return parse_remote(cursor, wr);
	case MLX5_OPCODE_RDMA_READ:
		wr->opcode = TP_WR_READ;
		return parse_remote(cursor, wr);
	case MLX5_OPCODE_ATOMIC_CS:
	case MLX5_OPCODE_ATOMIC_FA:
		wr->opcode = opcode == MLX5_OPCODE_ATOMIC_FA ? TP_WR_FETCH_ADD : TP_WR_COMPARE_SWAP;
		return parse_remote(cursor, wr) && parse_atomic(cursor, wr);
	default:
		return false;
	}
}

static bool response_fits_in_cqe(const struct qp *qp, const struct tp_send *wr)
{
	return wr->opcode != TP_WR_SEND && wr->opcode != TP_WR_WRITE && send_cookie(wr)->signaled &&
	       wr->num_sges == 1 && wr->sges[0].len <= qp->sq.max_inline;
}

static bool parse_send(struct qp *qp, const struct mlx5_wqe_ctrl_seg *control, struct tp_send *wr)
{
	const struct send_cookie *cookie = send_cookie(wr);
	struct cursor cursor = { (const u8 *)(control + 1), (cookie->units - 1) * OCTWORD };
	u8 fence = control->fm_ce_se & WQE_FENCE_MODE;

	wr->solicited = control->fm_ce_se & MLX5_WQE_CTRL_SOLICITED;
	wr->immediate = be32toh(control->imm);
	/* The small fence only waits for UMRs, which here never take time. */
	wr->fence = fence > MLX5_FENCE_MODE_INITIATOR_SMALL;

	if (cookie->opcode == MLX5_OPCODE_NOP) {
		wr->opcode = TP_WR_NOP;
		return true;
	}
	if (cookie->opcode == MLX5_OPCODE_UMR) {
		wr->opcode = TP_WR_LOCAL;
		memcpy(wr->inline_data, control, cookie->units * OCTWORD);
		return true;
	}

	if (!parse_destination(qp, &cursor, wr) || !parse_operation(cookie->opcode, &cursor, wr) ||
	    !parse_gather(&cursor, wr))
		return false;
	wr->inline_response = response_fits_in_cqe(qp, wr);
	return true;
}

/* A size that is too large counts as none. */
u32 mlx5_wqe_units(const struct mlx5_wqe_ctrl_seg *wqe)
{
	u8 units = be32toh(wqe->qpn_ds);

	return units <= MAX_WQE_UNITS ? units : 0;
}

/* Returns how many blocks the next WQE has, or 0 if its memory is gone. It may wrap round. */
u32 mlx5_wqe_read(struct hca *hca, const struct buffer *buffer, const struct work_queue *sq,
		  struct mlx5_wqe_ctrl_seg wqe[MAX_WQE_UNITS])
{
	u32 blocks = 1;

	for (u32 i = 0; i < blocks; i++) {
		u32 offset = sq->offset + ((sq->fetched + i) & (sq->size - 1)) * sq->stride;

		if (!mlx5_buffer_read(hca, buffer, offset, (u8 *)wqe + i * sq->stride, sq->stride))
			return 0;
		blocks = max(1, DIV_ROUND_UP(mlx5_wqe_units(wqe), MLX5_SEND_WQEBB_NUM_DS));
	}
	return blocks;
}

bool mlx5_wqe_fetch_send(struct tp_qp *tp, struct tp_send *wr)
{
	struct mlx5_wqe_ctrl_seg wqe[MAX_WQE_UNITS] __aligned(8);
	struct send_cookie *cookie = (struct send_cookie *)wr->cookie;
	struct qp *qp = to_qp(tp);
	u16 announced = qp->rung - qp->sq.fetched;
	u32 blocks;

	if (!announced)
		return false;
	blocks = mlx5_wqe_read(qp->object.hca, &qp->buffer, &qp->sq, wqe);
	if (!blocks) {
		mlx5_qp_fatal(qp, "its send queue is gone");
		return false;
	}

	cookie->index = qp->sq.fetched;
	cookie->opcode = be32toh(wqe->opmod_idx_opcode) & MLX5_WQE_CTRL_OPCODE_MASK;
	cookie->units = mlx5_wqe_units(wqe);
	cookie->signaled = wqe->fm_ce_se & WQE_CQ_UPDATE;
	qp->sq.fetched += min(blocks, announced);

	/* A WQE says where it belongs, which shows up one that is left from an earlier lap. */
	if (!cookie->units || blocks > announced ||
	    be32_get(wqe->opmod_idx_opcode, MLX5_WQE_CTRL_WQE_INDEX_MASK) != cookie->index ||
	    be32toh(wqe->qpn_ds) >> MLX5_WQE_CTRL_QPN_SHIFT != qp->object.number ||
	    !parse_send(qp, wqe, wr))
		wr->status = TP_LOCAL_OPERATION_ERROR;
	return true;
}

/* The doorbell only names the QP. Its record says how far software has got. */
void mlx5_send_doorbell(struct hca *hca, u32 uar, u32 qpn)
{
	struct qp *qp = mlx5_object_find(hca, OBJECT_QP, qpn);
	u32 posted;

	if (!qp || !qp->sq.size || qp->tp.state == TP_RESET ||
	    MLX5_GET(qpc, qp->context, uar_page) != uar)
		return;

	if (!mlx5_dbrec_read(hca, qp->dbrec, MLX5_SND_DBR, &posted) ||
	    (u16)(posted - qp->sq.fetched) > qp->sq.size) {
		mlx5_qp_fatal(qp, "bad send doorbell record");
		return;
	}
	qp->rung = posted;
	tp_kick(&qp->tp);
}

void mlx5_wqe_parse_scatter(const struct mlx5_wqe_data_seg *list, u32 count, struct tp_recv *wr)
{
	for (wr->num_sges = 0; count-- && list->lkey != MLX5_TERMINATE_SCATTER_LIST_LKEY; list++)
		wr->sges[wr->num_sges++] = pointer_sge(list);
}

/* Takes the next WQE of a receive queue that is known to have one. */
bool mlx5_wqe_read_recv(struct hca *hca, const struct buffer *buffer, struct work_queue *rq,
			struct tp_recv *wr)
{
	struct mlx5_wqe_data_seg list[MAX_RECV_WQE_SIZE / OCTWORD];

	if (!mlx5_buffer_read(hca, buffer, (rq->fetched & (rq->size - 1)) * rq->stride, list,
			      rq->stride))
		return false;
	wr->cookie = rq->fetched++;
	mlx5_wqe_parse_scatter(list, rq->stride / OCTWORD, wr);
	return true;
}

static bool fetch_own_recv(struct qp *qp, struct tp_recv *wr)
{
	struct work_queue *rq = &qp->rq;
	struct hca *hca = qp->object.hca;
	u32 posted;

	if (!mlx5_dbrec_read(hca, qp->dbrec, MLX5_RCV_DBR, &posted) ||
	    (u16)(posted - rq->fetched) > rq->size) {
		mlx5_qp_fatal(qp, "bad receive doorbell record");
		return false;
	}
	return (u16)posted != rq->fetched && mlx5_wqe_read_recv(hca, &qp->buffer, rq, wr);
}

bool mlx5_wqe_fetch_recv(struct tp_qp *tp, struct tp_recv *wr)
{
	struct qp *qp = to_qp(tp);
	struct srq *srq = tp->service == TP_XRC ? mlx5_qp_xrc_srq(qp, tp->resp.xrc_srqn) : qp->srq;

	if (qp->rq.size)
		return fetch_own_recv(qp, wr);
	return srq && tp->state != TP_ERROR && mlx5_srq_fetch(srq, wr);
}
