// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * DC targets. The card's protocol is not public, so this one is invented: every request names its
 * initiator and its connection, and the first that arrives from a newer connection starts it.
 */
#include "models/mlx5/qp.h"

#define MAX_RESPONDERS 4096

/* The target's end of the latest connection from one initiator. */
struct responder {
	struct qp qp;
	u32 connection;

	TAILQ_ENTRY(responder) entry;
};

struct dct {
	struct object object;
	u8 context[MLX5_ST_SZ_BYTES(dctc)] __aligned(8);
	struct srq *srq;
	struct cq *cq;

	TAILQ_HEAD(responders, responder) responders; /* the most recently used first */
	unsigned int num_responders;
};

void mlx5_cmd_create_dct(struct hca *hca, struct command *cmd)
{
	const void *context = MLX5_ADDR_OF(create_dct_in, cmd->in, dct_context_entry);
	u8 mtu = MLX5_GET(dctc, context, mtu);
	struct dct *dct = mlx5_object_create(hca, cmd, sizeof(*dct));

	if (!dct)
		return;

	TAILQ_INIT(&dct->responders);
	if (!require(hca, cmd, mtu >= MLX5_DCTC_MTU_256_BYTES && mtu <= MLX5_DCTC_MTU_4K_BYTES) ||
	    !require(hca, cmd, MLX5_GET(dctc, context, port) == 1) ||
	    !require(hca, cmd, MLX5_GET(dctc, context, pkey_index) < NUM_PKEYS) ||
	    !mlx5_object_use(&dct->object, cmd, OBJECT_PD, MLX5_GET(dctc, context, pd)))
		return;

	memcpy(dct->context, context, sizeof(dct->context));
	MLX5_SET(dctc, dct->context, state, MLX5_DCTC_STATE_ACTIVE);
	dct->srq =
		mlx5_object_use(&dct->object, cmd, OBJECT_RMP, MLX5_GET(dctc, context, srqn_xrqn));
	dct->cq = mlx5_object_use(&dct->object, cmd, OBJECT_CQ, MLX5_GET(dctc, context, cqn));
}

/* With @flush, a receive that it was filling is completed in error. */
static void disconnect(struct dct *dct, struct responder *responder, bool flush)
{
	if (flush)
		tp_fail(&responder->qp.tp);
	mlx5_qp_stop(&responder->qp);
	TAILQ_REMOVE(&dct->responders, responder, entry);
	dct->num_responders--;
	free(responder);
}

void mlx5_dct_release(struct object *object)
{
	struct dct *dct = container_of(object, struct dct, object);

	while (dct->num_responders)
		disconnect(dct, TAILQ_FIRST(&dct->responders), false);
}

void mlx5_cmd_drain_dct(struct hca *hca, struct command *cmd)
{
	struct dct *dct = cmd->object;

	while (dct->num_responders)
		disconnect(dct, TAILQ_FIRST(&dct->responders), true);
	MLX5_SET(dctc, dct->context, state, MLX5_DCTC_STATE_DRAINED);
	mlx5_event_for_queue(hca, MLX5_EVENT_TYPE_DCT_DRAINED, dct->object.number);
}

void mlx5_cmd_query_dct(struct hca *hca, struct command *cmd)
{
	const struct dct *dct = cmd->object;

	memcpy(MLX5_ADDR_OF(query_dct_out, cmd->out, dct_context_entry), dct->context,
	       sizeof(dct->context));
}

static struct responder *accept_connection(struct dct *dct, const struct tp_arrival *arrival)
{
	const struct origin *origin = arrival->link;
	struct responder *responder = xzalloc(sizeof(*responder));
	const void *context = dct->context;
	struct qp *qp = &responder->qp;

	if (dct->num_responders == MAX_RESPONDERS)
		disconnect(dct, TAILQ_LAST(&dct->responders, responders), true);
	TAILQ_INSERT_HEAD(&dct->responders, responder, entry);
	dct->num_responders++;
	responder->connection = arrival->header.dc_connection;

	qp->object = (struct object){ .hca = dct->object.hca,
				      .kind = OBJECT_DCT,
				      .number = dct->object.number };
	qp->type = MLX5_QP_ST_DCT;
	qp->pd = MLX5_GET(dctc, context, pd);
	qp->user_index = MLX5_GET(dctc, context, user_index);
	qp->pkey_index = MLX5_GET(dctc, context, pkey_index);
	qp->peer = origin->from;
	qp->peer.hop_limit = MLX5_GET(dctc, context, hop_limit);
	qp->srq = dct->srq;
	qp->rq.cq = dct->cq;
	/* Data in the short form would cover the name of the sender. */
	if (MLX5_GET(dctc, context, cs_res) &&
	    mlx5_cq_inline_room(dct->cq) == sizeof(union mlx5_ext_cqe))
		qp->rq.max_inline = mlx5_cq_inline_room(dct->cq);

	mlx5_qp_start(qp, TP_DC);
	qp->tp.attr = (struct tp_attr){
		.qpn = dct->object.number,
		.remote_qpn = arrival->header.source_qpn,
		.mtu = 128 << MLX5_GET(dctc, context, mtu),
		.max_message = BIT(LOG_MAX_MESSAGE),
		.access = (MLX5_GET(dctc, context, rre) ? TP_REMOTE_READ : 0) |
			  (MLX5_GET(dctc, context, rwe) ? TP_REMOTE_WRITE : 0) |
			  (MLX5_GET(dctc, context, rae) ? TP_REMOTE_ATOMIC : 0),
		.max_remote_reads = BIT(LOG_MAX_READS),
		.min_rnr_timer = MLX5_GET(dctc, context, min_rnr_nak),
		.max_inline_recv = qp->rq.max_inline,
	};
	tp_ready_to_receive(&qp->tp, arrival->header.dc_first_psn);
	return responder;
}

/* NULL for a late packet of a connection that has been replaced. */
static struct responder *find_responder(struct dct *dct, const struct tp_arrival *arrival)
{
	const struct origin *origin = arrival->link;
	struct responder *responder;
	s32 newer;

	TAILQ_FOREACH(responder, &dct->responders, entry)
		if (responder->qp.tp.attr.remote_qpn == arrival->header.source_qpn &&
		    mlx5_same_port(dct->object.hca, &responder->qp.peer, &origin->from))
			break;
	if (!responder)
		return accept_connection(dct, arrival);

	newer = arrival->header.dc_connection - responder->connection;
	if (newer < 0)
		return NULL;
	if (newer) {
		disconnect(dct, responder, true);
		return accept_connection(dct, arrival);
	}
	TAILQ_REMOVE(&dct->responders, responder, entry);
	TAILQ_INSERT_HEAD(&dct->responders, responder, entry);
	return responder;
}

void mlx5_dct_receive(struct hca *hca, const struct tp_arrival *arrival)
{
	struct dct *dct = mlx5_object_find(hca, OBJECT_DCT, arrival->header.dest_qpn);
	struct responder *responder;

	if (!dct || !arrival->header.traits ||
	    MLX5_GET(dctc, dct->context, state) != MLX5_DCTC_STATE_ACTIVE ||
	    !mlx5_pkey_admits(hca, MLX5_GET(dctc, dct->context, pkey_index), arrival))
		return;

	if (arrival->header.dc_key != MLX5_GET64(dctc, dct->context, dc_access_key)) {
		MLX5_SET(dctc, dct->context, dc_access_key_violation_count,
			 MLX5_GET(dctc, dct->context, dc_access_key_violation_count) + 1);
		return;
	}

	responder = find_responder(dct, arrival);
	if (responder)
		tp_receive(&responder->qp.tp, arrival);
}
