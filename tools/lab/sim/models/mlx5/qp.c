// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating and destroying QPs, and their events. */
#include "models/mlx5/qp.h"

/* Receives have no doorbell, so a failed QP looks for them, ever less often. */
#define FIRST_FLUSH_INTERVAL_NS (100 * NSEC_PER_USEC)
#define LAST_FLUSH_INTERVAL_NS (20 * NSEC_PER_MSEC)

static bool is_special(const struct qp *qp)
{
	return qp->type == MLX5_QPC_ST_QP0 || qp->type == MLX5_QPC_ST_QP1;
}

static struct qp **special_slot(struct qp *qp)
{
	return &qp->object.hca->special_qps[qp->type == MLX5_QPC_ST_QP1];
}

enum tp_service mlx5_qp_service(const struct qp *qp)
{
	switch (qp->type) {
	case MLX5_QPC_ST_RC:
	case MLX5_QPC_ST_REG_UMR:
		return TP_RC;
	case MLX5_QPC_ST_UC:
		return TP_UC;
	case MLX5_QPC_ST_XRC:
		return TP_XRC;
	case MLX5_QPC_ST_DCI:
		return TP_DC;
	default:
		return TP_UD;
	}
}

static void flush_again(struct timer *timer)
{
	struct qp *qp = container_of(timer, struct qp, flush_timer);
	u16 fetched = qp->rq.fetched;

	tp_kick(&qp->tp);
	qp->flush_interval = qp->rq.fetched != fetched ?
				     FIRST_FLUSH_INTERVAL_NS :
				     min(2 * qp->flush_interval, LAST_FLUSH_INTERVAL_NS);
	timer_start(timer, qp->flush_interval);
}

static void link_has_room(struct pause_sender *sender)
{
	tp_wake(&container_of(sender, struct qp, pause)->tp);
}

/* From RESET to INIT, with empty queues. */
void mlx5_qp_start(struct qp *qp, enum tp_service service)
{
	tp_init(&qp->tp, service, &mlx5_qp_transport_ops);
	qp->pause.resume = link_has_room;
	qp->flush_timer.expire = flush_again;
	qp->sq.fetched = 0;
	qp->rq.fetched = 0;
	qp->rung = 0;
	qp->dc_connected = false;
}

void mlx5_qp_stop(struct qp *qp)
{
	if (qp->tp.state != TP_RESET)
		tp_reset(&qp->tp);
	pause_forget(&qp->pause);
	timer_stop(&qp->flush_timer);
	mlx5_odp_forget(qp);
}

static bool type_is_allowed(struct qp *qp, const struct command *cmd)
{
	switch (qp->type) {
	case MLX5_QPC_ST_RC:
	case MLX5_QPC_ST_UC:
	case MLX5_QPC_ST_UD:
	case MLX5_QPC_ST_XRC:
	case MLX5_QPC_ST_DCI:
		return true;
	case MLX5_QPC_ST_REG_UMR:
		return !cmd->uid;
	case MLX5_QPC_ST_QP0:
		return !cmd->uid && !*special_slot(qp) && qp->object.hca->node;
	case MLX5_QPC_ST_QP1:
		return !cmd->uid && !*special_slot(qp);
	default:
		return false;
	}
}

static bool features_are_allowed(struct hca *hca, struct command *cmd, const void *context)
{
	bool privileged = MLX5_GET(qpc, context, fre) || MLX5_GET(qpc, context, deth_sqpn);
	bool managed = MLX5_GET(qpc, context, cd_master) || MLX5_GET(qpc, context, cd_slave_send) ||
		       MLX5_GET(qpc, context, cd_slave_receive);

	return require(hca, cmd, !privileged || !cmd->uid) && require(hca, cmd, !managed) &&
	       require(hca, cmd, !MLX5_GET(qpc, context, wq_signature)) &&
	       require(hca, cmd, !MLX5_GET(qpc, context, offload_type)) &&
	       require(hca, cmd, !MLX5_GET(qpc, context, log_num_dci_stream_channels));
}

/* Both directions code 32 and 64 bytes in the low two bits. */
static u8 inline_limit(const struct cq *cq, u8 code)
{
	return min(code % 4 * 32, mlx5_cq_inline_room(cq));
}

/* An XRC request names its own SRQ, and a DC initiator receives nothing. */
static bool init_receive_side(struct qp *qp, struct command *cmd)
{
	u8 rq_type = MLX5_GET(qpc, qp->context, rq_type);
	struct work_queue *rq = &qp->rq;
	struct hca *hca = qp->object.hca;

	if (rq_type == MLX5_NON_ZERO_RQ) {
		rq->size = BIT(MLX5_GET(qpc, qp->context, log_rq_size));
		rq->stride = OCTWORD << MLX5_GET(qpc, qp->context, log_rq_stride);
	}
	if (!require(hca, cmd, rq->stride <= MAX_RECV_WQE_SIZE) ||
	    !require(hca, cmd, rq_type <= MLX5_SRQ_RQ || rq_type == MLX5_ZERO_LEN_RQ))
		return false;
	if (qp->type == MLX5_QPC_ST_XRC)
		return require(hca, cmd, !rq->size) &&
		       mlx5_object_use(&qp->object, cmd, OBJECT_XRCD,
				       MLX5_GET(qpc, qp->context, xrcd));
	if (rq_type == MLX5_ZERO_LEN_RQ || (rq_type == MLX5_SRQ_RQ && qp->type == MLX5_QPC_ST_DCI))
		return true;

	if (rq_type == MLX5_SRQ_RQ)
		qp->srq = mlx5_object_use(&qp->object, cmd, OBJECT_RMP,
					  MLX5_GET(qpc, qp->context, srqn_rmpn_xrqn));
	rq->cq = mlx5_object_use(&qp->object, cmd, OBJECT_CQ, MLX5_GET(qpc, qp->context, cqn_rcv));
	if (rq->cq)
		rq->max_inline = inline_limit(rq->cq, MLX5_GET(qpc, qp->context, cs_res));
	return !cmd->status;
}

static bool init_send_side(struct qp *qp, struct command *cmd)
{
	struct work_queue *sq = &qp->sq;

	if (MLX5_GET(qpc, qp->context, no_sq))
		return true;

	sq->size = BIT(MLX5_GET(qpc, qp->context, log_sq_size));
	sq->stride = MLX5_SEND_WQE_BB;
	sq->offset = qp->rq.size * qp->rq.stride;
	sq->cq = mlx5_object_use(&qp->object, cmd, OBJECT_CQ, MLX5_GET(qpc, qp->context, cqn_snd));
	if (!sq->cq)
		return false;
	/* libmlx5 can find the buffers of no other kind of request. */
	if (qp->type == MLX5_QPC_ST_RC)
		sq->max_inline = inline_limit(sq->cq, MLX5_GET(qpc, qp->context, cs_req));
	return mlx5_object_lookup(qp->object.hca, cmd, OBJECT_UAR,
				  MLX5_GET(qpc, qp->context, uar_page));
}

/* The kernel's UMR QP is given its domain only by RST2INIT_QP. */
static bool use_pd(struct qp *qp, struct command *cmd)
{
	return qp->type == MLX5_QPC_ST_REG_UMR ||
	       mlx5_object_use(&qp->object, cmd, OBJECT_PD, qp->pd);
}

void mlx5_cmd_create_qp(struct hca *hca, struct command *cmd)
{
	const void *context = MLX5_ADDR_OF(create_qp_in, cmd->in, qpc);
	const struct buffer_source source = {
		.in_umem = MLX5_GET(create_qp_in, cmd->in, wq_umem_valid),
		.umem_id = MLX5_GET(create_qp_in, cmd->in, wq_umem_id),
		.umem_offset = MLX5_GET64(create_qp_in, cmd->in, wq_umem_offset),
		.log_page_size = MLX5_GET(qpc, context, log_page_size),
		.page_offset = MLX5_GET(qpc, context, page_offset),
		.pages = MLX5_ADDR_OF(create_qp_in, cmd->in, pas),
	};
	struct qp *qp = mlx5_object_create(hca, cmd, sizeof(*qp));
	u64 size;

	if (!qp)
		return;

	memcpy(qp->context, context, sizeof(qp->context));
	qp->type = MLX5_GET(qpc, context, st);
	qp->pd = MLX5_GET(qpc, context, pd);
	qp->user_index = MLX5_GET(qpc, context, user_index);
	if (!require(hca, cmd, type_is_allowed(qp, cmd)) ||
	    !features_are_allowed(hca, cmd, context) || !use_pd(qp, cmd) ||
	    !init_receive_side(qp, cmd) || !init_send_side(qp, cmd))
		return;

	size = qp->rq.size * qp->rq.stride + qp->sq.size * qp->sq.stride;
	if (size && mlx5_buffer_init(&qp->buffer, &qp->object, cmd, &source, size, false))
		qp->dbrec = mlx5_dbrec_address(
			&qp->object, cmd, MLX5_GET(qpc, context, dbr_umem_valid),
			be32_at(context, QPC_DBR_UMEM_ID), MLX5_GET64(qpc, context, dbr_addr));
	if (is_special(qp))
		*special_slot(qp) = qp;
}

void mlx5_qp_release(struct object *object)
{
	struct qp *qp = container_of(object, struct qp, object);

	mlx5_qp_stop(qp);
	mlx5_mcast_leave_all(qp);
	if (*special_slot(qp) == qp)
		*special_slot(qp) = NULL;
	free(qp->buffer.pages);
}

void mlx5_cmd_query_qp(struct hca *hca, struct command *cmd)
{
	static const u8 states[] = {
		[TP_RESET] = MLX5_QPC_STATE_RST, [TP_INIT] = MLX5_QPC_STATE_INIT,
		[TP_RTR] = MLX5_QPC_STATE_RTR,	 [TP_RTS] = MLX5_QPC_STATE_RTS,
		[TP_SQE] = MLX5_QPC_STATE_SQER,	 [TP_ERROR] = MLX5_QPC_STATE_ERR,
	};
	void *context = MLX5_ADDR_OF(query_qp_out, cmd->out, qpc);
	struct qp *qp = cmd->object;

	mlx5_qp_save_migration(qp);
	memcpy(context, qp->context, sizeof(qp->context));
	MLX5_SET(qpc, context, state, states[qp->tp.state]);
	MLX5_SET64(qpc, context, dbr_addr, 0);
	if (qp->tp.state == TP_RESET)
		return;
	MLX5_SET(qpc, context, next_send_psn, qp->tp.req.fresh_psn);
	MLX5_SET(qpc, context, next_rcv_psn, qp->tp.resp.expected_psn);
	MLX5_SET(qpc, context, hw_sq_wqebb_counter, qp->sq.fetched);
	MLX5_SET(qpc, context, sw_sq_wqebb_counter, qp->rung);
	MLX5_SET(qpc, context, hw_rq_counter, qp->rq.fetched);
}

void mlx5_qp_fatal(struct qp *qp, const char *why)
{
	tp_abort(&qp->tp, qp->object.hca->device.name, why);
}

static void migrate(struct qp *qp)
{
	memcpy(MLX5_ADDR_OF(qpc, qp->context, primary_address_path),
	       MLX5_ADDR_OF(qpc, qp->context, secondary_address_path), MLX5_ST_SZ_BYTES(ads));
	mlx5_qp_save_migration(qp);
	mlx5_qp_apply_context(qp);
}

void mlx5_qp_event(struct tp_qp *tp, enum tp_event event)
{
	static const u8 types[] = {
		[TP_EVENT_ESTABLISHED] = MLX5_EVENT_TYPE_COMM_EST,
		[TP_EVENT_MIGRATED] = MLX5_EVENT_TYPE_PATH_MIG,
		[TP_EVENT_INVALID_REQUEST] = MLX5_EVENT_TYPE_WQ_INVAL_REQ_ERROR,
		[TP_EVENT_ACCESS_ERROR] = MLX5_EVENT_TYPE_WQ_ACCESS_ERROR,
		[TP_EVENT_FATAL] = MLX5_EVENT_TYPE_WQ_CATAS_ERROR,
		[TP_EVENT_FLUSHED] = MLX5_EVENT_TYPE_SRQ_LAST_WQE,
	};
	struct qp *qp = to_qp(tp);

	/* A DC target outlives the errors of its initiators, and says nothing of them. */
	if (qp->object.kind == OBJECT_DCT || event == TP_EVENT_QKEY_MISMATCH)
		return;

	if (event == TP_EVENT_MIGRATED)
		migrate(qp);
	if (event == TP_EVENT_FLUSHED && qp->rq.size) {
		qp->flush_interval = FIRST_FLUSH_INTERVAL_NS;
		timer_start(&qp->flush_timer, qp->flush_interval);
	}
	if (event != TP_EVENT_FLUSHED || qp->srq)
		mlx5_event_for_queue(qp->object.hca, types[event], qp->object.number);
}
