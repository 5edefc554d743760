// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Shared receive queues: an RMP serves the QPs that are given it, and an XRC SRQ a whole domain. */
#include "models/mlx5/qp.h"

#define LOG_OCTWORD 4

/* The caller has set the size and the stride. */
static bool srq_init(struct srq *srq, struct command *cmd, const struct buffer_source *source,
		     u32 pd)
{
	struct hca *hca = srq->object.hca;

	srq->pd = pd;
	return require(hca, cmd, srq->log_size <= LOG_MAX_WQES) &&
	       require(hca, cmd,
		       srq->log_stride > LOG_OCTWORD &&
			       BIT(srq->log_stride) <= MAX_RECV_WQE_SIZE) &&
	       mlx5_object_use(&srq->object, cmd, OBJECT_PD, pd) &&
	       mlx5_buffer_init(&srq->buffer, &srq->object, cmd, source,
				BIT(srq->log_size + srq->log_stride), false);
}

void mlx5_cmd_create_rmp(struct hca *hca, struct command *cmd)
{
	const void *context = MLX5_ADDR_OF(create_rmp_in, cmd->in, ctx);
	const void *wq = MLX5_ADDR_OF(rmpc, context, wq);
	const struct buffer_source source = mlx5_wq_source(wq);
	struct srq *srq = mlx5_object_create(hca, cmd, sizeof(*srq));

	if (!srq || !require(hca, cmd, MLX5_GET(wq, wq, wq_type) <= MLX5_WQ_TYPE_CYCLIC) ||
	    !require(hca, cmd, !MLX5_GET(wq, wq, wq_signature)) ||
	    !require(hca, cmd, !MLX5_GET(rmpc, context, basic_cyclic_rcv_wqe)))
		return;

	srq->cyclic = MLX5_GET(wq, wq, wq_type) == MLX5_WQ_TYPE_CYCLIC;
	srq->log_size = MLX5_GET(wq, wq, log_wq_sz);
	srq->log_stride = MLX5_GET(wq, wq, log_wq_stride);
	srq->limit = MLX5_GET(wq, wq, lwm);
	if (srq_init(srq, cmd, &source, MLX5_GET(wq, wq, pd)))
		srq->dbrec = mlx5_wq_dbrec(&srq->object, cmd, wq);
}

void mlx5_cmd_create_xrc_srq(struct hca *hca, struct command *cmd)
{
	const void *context = MLX5_ADDR_OF(create_xrc_srq_in, cmd->in, xrc_srq_context_entry);
	const struct buffer_source source = {
		.log_page_size = MLX5_GET(xrc_srqc, context, log_page_size),
		.page_offset = MLX5_GET(xrc_srqc, context, page_offset),
		.pages = MLX5_ADDR_OF(create_xrc_srq_in, cmd->in, pas),
	};
	struct srq *srq = mlx5_object_create(hca, cmd, sizeof(*srq));

	if (!srq || !require(hca, cmd, !MLX5_GET(create_xrc_srq_in, cmd->in, xrc_srq_umem_valid)) ||
	    !require(hca, cmd, !MLX5_GET(xrc_srqc, context, wq_signature)))
		return;

	srq->log_size = MLX5_GET(xrc_srqc, context, log_xrc_srq_size);
	srq->log_stride = LOG_OCTWORD + MLX5_GET(xrc_srqc, context, log_rq_stride);
	srq->limit = MLX5_GET(xrc_srqc, context, lwm);
	srq->xrcd = MLX5_GET(xrc_srqc, context, xrcd);
	srq->user_index = MLX5_GET(xrc_srqc, context, user_index);
	if (!srq_init(srq, cmd, &source, MLX5_GET(xrc_srqc, context, pd)) ||
	    !mlx5_object_use(&srq->object, cmd, OBJECT_XRCD, srq->xrcd))
		return;
	srq->cq = mlx5_object_use(&srq->object, cmd, OBJECT_CQ, MLX5_GET(xrc_srqc, context, cqn));
	srq->dbrec =
		mlx5_dbrec_address(&srq->object, cmd, false, 0,
				   be64_at(context, MLX5_BYTE_OFF(xrc_srqc, db_record_addr_h)));
}

void mlx5_srq_release(struct object *object)
{
	free(container_of(object, struct srq, object)->buffer.pages);
}

static void arm(struct srq *srq, struct command *cmd, u16 limit)
{
	if (require(srq->object.hca, cmd, limit < BIT(srq->log_size)))
		srq->limit = limit;
}

void mlx5_cmd_modify_rmp(struct hca *hca, struct command *cmd)
{
	if (require(hca, cmd, MLX5_GET(modify_rmp_in, cmd->in, ctx.state) == MLX5_RMPC_STATE_RDY) &&
	    MLX5_GET(modify_rmp_in, cmd->in, bitmask.lwm))
		arm(cmd->object, cmd, MLX5_GET(modify_rmp_in, cmd->in, ctx.wq.lwm));
}

void mlx5_cmd_arm_xrc_srq(struct hca *hca, struct command *cmd)
{
	arm(cmd->object, cmd, MLX5_GET(arm_xrc_srq_in, cmd->in, lwm));
}

void mlx5_cmd_query_rmp(struct hca *hca, struct command *cmd)
{
	void *context = MLX5_ADDR_OF(query_rmp_out, cmd->out, rmp_context);
	const struct srq *srq = cmd->object;

	MLX5_SET(rmpc, context, state, MLX5_RMPC_STATE_RDY);
	MLX5_SET(rmpc, context, wq.wq_type, srq->cyclic);
	MLX5_SET(rmpc, context, wq.log_wq_sz, srq->log_size);
	MLX5_SET(rmpc, context, wq.log_wq_stride, srq->log_stride);
	MLX5_SET(rmpc, context, wq.pd, srq->pd);
	MLX5_SET(rmpc, context, wq.lwm, srq->limit);
	MLX5_SET(rmpc, context, wq.hw_counter, srq->fetched);
}

void mlx5_cmd_query_xrc_srq(struct hca *hca, struct command *cmd)
{
	void *context = MLX5_ADDR_OF(query_xrc_srq_out, cmd->out, xrc_srq_context_entry);
	const struct srq *srq = cmd->object;

	MLX5_SET(xrc_srqc, context, log_xrc_srq_size, srq->log_size);
	MLX5_SET(xrc_srqc, context, log_rq_stride, srq->log_stride - LOG_OCTWORD);
	MLX5_SET(xrc_srqc, context, pd, srq->pd);
	MLX5_SET(xrc_srqc, context, xrcd, srq->xrcd);
	MLX5_SET(xrc_srqc, context, user_index, srq->user_index);
	MLX5_SET(xrc_srqc, context, lwm, srq->limit);
}

bool mlx5_srq_fetch(struct srq *srq, struct tp_recv *wr)
{
	struct {
		struct mlx5_wqe_srq_next_seg link;
		struct mlx5_wqe_data_seg list[MAX_RECV_WQE_SIZE / OCTWORD - 1];
	} wqe;
	u16 index = srq->next & (BIT(srq->log_size) - 1);
	struct hca *hca = srq->object.hca;
	u32 posted;

	if (!mlx5_dbrec_read(hca, srq->dbrec, 0, &posted) || (u16)posted == srq->fetched ||
	    !mlx5_buffer_read(hca, &srq->buffer, index << srq->log_stride, &wqe,
			      BIT(srq->log_stride)))
		return false;

	wr->cookie = FIELD_PREP(RECV_SRQN, srq->object.number) | index;
	mlx5_wqe_parse_scatter(wqe.list, BIT(srq->log_stride) / OCTWORD - 1, wr);
	srq->next = srq->cyclic ? index + 1 : be16toh(wqe.link.next_wqe_index);
	srq->fetched++;

	if ((u16)(posted - srq->fetched) < srq->limit) {
		srq->limit = 0;
		mlx5_event_for_queue(hca, MLX5_EVENT_TYPE_SRQ_RQ_LIMIT, srq->object.number);
	}
	return true;
}
